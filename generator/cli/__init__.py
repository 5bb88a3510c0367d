"""The `limbsmith` command."""

from __future__ import annotations

import _thread
import sys

FAILED, REFUSED = 1, 2
INTERRUPTED = "limbsmith: interrupted. Nothing was written."


def main() -> None:
    sys.unraisablehook = _keep_interrupts
    try:
        from .app import app

        app()
    except KeyboardInterrupt:
        print(INTERRUPTED, file=sys.stderr)
        sys.exit(REFUSED)


def _keep_interrupts(unraisable: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that arrives in a callback from C, as in the emulator. Send it again."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        _thread.interrupt_main()
    else:
        sys.__unraisablehook__(unraisable)
