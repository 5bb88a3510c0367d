"""Runs ATmega code, for counterexamples, self-tests and cycle counts.

Memory is as large as addresses allow, so that code which is too big for its part can still be measured.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..architecture import Outcome, Timing
from ..image import Image
from ..interpreter import FAULTS, INTERRUPTS_NOT_RESTORED, SP_NOT_RESTORED, Interpreter
from . import core
from .core import FILL, READABLE, STACK_BOTTOM, STACK_TOP, WRITABLE, Op, Stop
from .decode import DATA, FLAGS
from .rows import row_of
from .timing import cycles_of

if TYPE_CHECKING:
    from . import ATmega

BUFFERS, BUFFER_SPACE = 0x4000, 0x1000
REGISTERS = [f"r{i}" for i in range(32)]


class Emulator(Interpreter):
    faults: ClassVar = FAULTS | {"BAD_FLASH_READ": "it reads flash that holds neither code nor a constant"}

    def __init__(self, part: ATmega, image: Image, traced: int = 0) -> None:
        """Each call keeps a record of its first `traced` instructions."""
        self.part, self.image = part, image
        in_flash = [each for each in image.segments if each.address < DATA]
        self._code_end = max((each.address + len(each.data) for each in in_flash), default=0)
        self._flash = np.full(self._code_end, -1, np.int16)
        self._initial, self._rights = np.full(1 << 16, FILL, np.uint8), np.zeros(1 << 16, np.uint8)
        self._rights[STACK_BOTTOM : STACK_TOP + 1] = READABLE | WRITABLE
        for each in image.segments:
            content, start = np.frombuffer(each.data, np.uint8), each.address % DATA
            if each.address < DATA:
                self._flash[start : start + len(content)] = content
            elif each.address + len(content) <= DATA + BUFFERS:
                self._initial[start : start + len(content)] = content
                self._rights[start : start + len(content)] = READABLE | WRITABLE * each.writable
        self._rows = np.zeros((len(self._flash) // 2, 8), np.int32)
        self._trace = np.zeros((traced, 3), np.int64)
        self.cpu, self.data = np.zeros(core.CPU_SIZE, np.int64), self._initial.copy()
        self.cpu[core.LITERALS :] = range(256)

    def address_of(self, buffer: int) -> int:
        # Just below a multiple of 256, so that a pointer that steps through it has to carry.
        return BUFFERS + buffer * BUFFER_SPACE + 0xFF - buffer

    def load_table(self, data: bytes) -> int:
        """Well above the code, and across as large a boundary as the part's addresses have."""
        code = self._flash[: self._code_end]
        boundary = 1 << 16 if self.part.has_banks else 1 << 8
        start = (len(code) + len(data) + 2 * boundary) // boundary * boundary - (len(data) + 1) // 2
        self._flash = np.full(start + len(data), -1, np.int16)
        self._flash[: len(code)], self._flash[start:] = code, np.frombuffer(data, np.uint8)
        return start

    @property
    def trace(self) -> list[tuple[int, int, int]]:
        """For each instruction of the last call: its address, its cycles, and the last data address up to it."""
        words, cycles, addresses = self._trace[: self.cpu[core.STEPS]].T
        return list(zip((2 * words).tolist(), np.diff(cycles, prepend=0).tolist(), addresses.tolist()))

    def call(
        self,
        symbol: str,
        buffers: Sequence[bytes],
        registers: Mapping[str, int],
        timed: bool = False,
        stacked: bytes = b"",
    ) -> Outcome:
        top = STACK_TOP - len(stacked)
        self._enter(self.image.functions[symbol].address, registers, stacked)
        self._granted = rights = self._rights.copy()
        spans = [slice(self.address_of(i), self.address_of(i) + len(data)) for i, data in enumerate(buffers)]
        for span, data in zip(spans, buffers):
            self.data[span], rights[span] = np.frombuffer(data, np.uint8), READABLE | WRITABLE
        fault, cpu = self._run(timed), self.cpu.tolist()
        final = dict(zip(REGISTERS, cpu)) | {flag: cpu[core.FLAGS] >> bit & 1 for bit, flag in enumerate(FLAGS)}
        final["sp"] = cpu[core.SP_LOW] | cpu[core.SP_HIGH] << 8
        fault = fault or _broken_rule(registers, final, top)
        timing = self._amended(Timing(cpu[core.CYCLES], 0, top - cpu[core.LOWEST_SP])) if timed and not fault else None
        return Outcome(final, [self.data[span].tobytes() for span in spans], fault, timing)

    def _enter(self, address: int, registers: Mapping[str, int], stacked: bytes) -> None:
        cpu, sp = self.cpu, STACK_TOP - len(stacked) - self.part.return_size
        self.data[:] = self._initial
        self.data[sp + 1 : STACK_TOP + 1] = [0xFF] * self.part.return_size + [*stacked]
        cpu[: core.LITERALS] = 0
        cpu[:32] = [registers.get(name, 0) for name in REGISTERS]
        cpu[core.FLAGS] = sum(registers.get(flag, 0) << bit for bit, flag in enumerate(FLAGS))
        cpu[core.SP_HIGH], cpu[core.SP_LOW] = divmod(sp, 256)
        cpu[core.SETTLED_SP] = cpu[core.LOWEST_SP] = sp
        cpu[core.PC] = address // 2

    @property
    def _pc(self) -> int:
        return 2 * int(self.cpu[core.PC])

    @property
    def _cycles(self) -> int:
        return int(self.cpu[core.CYCLES])

    def _resume(self, limit: int) -> Stop:
        arrays = self._rows, self._flash, self.data, self._granted, self.cpu, self._trace
        return Stop(core.run(*arrays, self.part.return_size, limit))

    def _is_new(self, address: int) -> bool:
        return 0 <= address // 2 < len(self._rows) and self._rows[address // 2, 0] == Op.UNDECODED

    def _translate(self, address: int) -> int:
        decoded = self.part.decoded(self.image, address)
        row = row_of(decoded, lambda: self.part.decoded(self.image, address + decoded.size))
        self._rows[address // 2, :7] = *row, decoded.size // 2, cycles_of(decoded.name, self.part.return_size)
        return address + decoded.size


def _broken_rule(before: Mapping[str, int], after: Mapping[str, int], top: int) -> str:
    if after["sp"] != top:
        return SP_NOT_RESTORED
    if after["r1"]:
        return "it returns with r1 not zero"
    return INTERRUPTS_NOT_RESTORED if after["I"] != before.get("I", 0) else ""
