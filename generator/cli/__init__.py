"""The `limbsmith` command."""

from __future__ import annotations

import _thread
import signal
import sys
import time
from io import TextIOWrapper
from typing import NoReturn

FAILED, REFUSED = 1, 2
PATIENCE = 0.5
"""Seconds after which a Ctrl-C that has not ended the command is raised again."""


def main() -> None:
    interrupt = _Interrupt()
    # A folder's name may have letters that the output's encoding lacks.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from .app import app

        app()
    except BaseException as error:
        # Libraries turn an interrupt into errors of their own: ImportError, SystemError, ctypes.ArgumentError.
        finished = isinstance(error, SystemExit) and not error.code
        if finished or not (interrupt.pressed or isinstance(error, KeyboardInterrupt)):
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("limbsmith: interrupted. Nothing was written.", file=sys.stderr)
        sys.exit(REFUSED)


class _Interrupt:
    """Remembers Ctrl-C, and insists on it: Python drops one that arrives in a destructor or in a callback from C."""

    def __init__(self) -> None:
        self.pressed = False
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._raise)
        sys.unraisablehook = self._report

    def _raise(self, *_: object) -> NoReturn:
        self.pressed = True
        # Not threading.Timer: the interrupted code may hold one of that module's locks.
        _thread.start_new_thread(self._repeat, ())
        raise KeyboardInterrupt

    def _repeat(self) -> None:
        time.sleep(PATIENCE)
        _thread.interrupt_main()

    def _report(self, unraisable: sys.UnraisableHookArgs) -> None:
        if not self.pressed:
            sys.__unraisablehook__(unraisable)
