"""What the project's own emulators share: a compiled loop runs the code, and stops at each instruction that is new."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import ClassVar, Protocol

from .architecture import Architecture, Emulator, Outcome, Timing, Trace
from .errors import Unproved, Unsupported

MAX_CYCLES = 400_000_000
MAX_TRACED = 200_000
PIECE = 1 << 16
"""How many cycles to run before the trace is handed on."""
ARGUMENTS, ARGUMENT_SIZE = 4, 2048
FAULTS = {
    "RETURNED": "",
    "OUT_OF_CYCLES": "it does not return",
    "BAD_READ": "it reads outside its arguments",
    "BAD_WRITE": "it writes outside its arguments",
    "BELOW_SP": "it uses memory below SP, which an interrupt may overwrite",
    "BAD_SP": "it moves SP out of its own stack",
}
"""By the name of the reason for which a loop stops."""
SP_NOT_RESTORED = "it does not restore SP"
INTERRUPTS_NOT_RESTORED = "it does not restore the interrupt flag"


class Interpreter(ABC):
    faults: ClassVar[Mapping[str, str]] = FAULTS

    @abstractmethod
    def call(
        self,
        symbol: str,
        buffers: Sequence[bytes],
        registers: Mapping[str, int],
        timed: bool = False,
        stacked: bytes = b"",
    ) -> Outcome:
        """Raises `Unsupported` if the run reaches something that has no model, such as a symbol that is not defined."""

    @abstractmethod
    def address_of(self, buffer: int) -> int: ...

    @abstractmethod
    def load_table(self, data: bytes) -> int: ...

    @property
    @abstractmethod
    def trace(self) -> Sequence[tuple[int, ...]]:
        """For each instruction of the last call: its address, its cycles, and the addresses of its data."""

    @property
    @abstractmethod
    def _pc(self) -> int:
        """In bytes."""

    @property
    @abstractmethod
    def _cycles(self) -> int: ...

    @abstractmethod
    def _resume(self, limit: int) -> IntEnum:
        """Run until `limit` cycles have passed since the call, or something else stops the loop."""

    @abstractmethod
    def _is_new(self, address: int) -> bool:
        """Whether it lies in the code, and has not been translated."""

    @abstractmethod
    def _translate(self, address: int) -> int:
        """Prepare an instruction for the loop, and return where the next one is. Raises `Unproved`."""

    def _advance(self, limit: int) -> IntEnum:
        """As `_resume`. A subclass may do that in pieces."""
        return self._resume(limit)

    def _begin(self, timed: bool) -> None:  # noqa: B027
        """For a subclass that counts more than cycles: a call is about to run."""

    def _amended(self, timing: Timing) -> Timing:
        """With what such a subclass has counted."""
        return timing

    def _run(self, timed: bool) -> str:
        """The fault, if there is one."""
        self._begin(timed)
        while (stop := self._advance(MAX_CYCLES)).name == "UNDECODED":
            try:
                self._translate_from(self._pc)
            except Unsupported:
                raise
            except Unproved as error:
                return f"it {error.reason}"
        return self.faults[stop.name]

    def _translate_from(self, address: int) -> None:
        """Only the first instruction is sure to run. What follows it may be data."""
        if not self._is_new(address):
            raise Unproved(f"jumps to {address:#x}, where there is no code")
        address = self._translate(address)
        with suppress(Unproved):
            while self._is_new(address):
                address = self._translate(address)


class Tracer(Interpreter):
    follow: Callable[[Trace], None]

    @abstractmethod
    def take_trace(self) -> Trace:
        """Of the instructions since the last time."""

    def _advance(self, limit: int) -> IntEnum:
        """A piece at a time, so that a long run takes no more memory than a short one."""
        while True:
            stop = self._resume(min(limit, self._cycles + PIECE))
            self.follow(self.take_trace())
            if stop.name != "OUT_OF_CYCLES" or self._cycles >= limit:
                return stop


class Counting(Tracer):
    """Follows the calls that are timed, to add to their timing."""

    def _begin(self, timed: bool) -> None:
        self.follow = self._count if timed else lambda _: None

    @abstractmethod
    def _count(self, trace: Trace) -> None: ...


class Tracing(Emulator, Protocol):
    @property
    def trace(self) -> Sequence[tuple[int, ...]]:
        """As `Interpreter.trace`."""


def fixed_path(part: Architecture, emulator: Tracing, symbol: str) -> Sequence[tuple[int, ...]]:
    """The trace of a function. Raises `Unproved` if two runs on different data take different paths."""
    trace, other = (_trace(part, emulator, symbol, random.Random(seed)) for seed in range(2))
    if [each[:2] for each in trace] != [each[:2] for each in other]:
        raise Unproved(f"the path through {symbol} depends on its arguments")
    return trace


def _trace(part: Architecture, emulator: Tracing, symbol: str, draw: random.Random) -> Sequence[tuple[int, ...]]:
    """Every argument is given a pointer, which serves as a word too."""
    pointers, _ = part.passing([emulator.address_of(i) for i in range(ARGUMENTS)])
    if fault := emulator.call(symbol, [draw.randbytes(ARGUMENT_SIZE) for _ in range(ARGUMENTS)], pointers).fault:
        raise Unproved(f"{symbol} fails its test: {fault}")
    if len(trace := emulator.trace) > MAX_TRACED:
        raise Unproved(f"{symbol} runs more than {MAX_TRACED:,} instructions")
    return trace
