"""Runs MSP430 code, for counterexamples, self-tests and cycle counts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..architecture import Outcome, Timing, Trace
from ..errors import Unsupported
from ..image import Image
from ..interpreter import FAULTS, INTERRUPTS_NOT_RESTORED, PIECE, SP_NOT_RESTORED, Counting, Interpreter, Tracer
from . import core
from .core import END, FILL, GIE, MULTIPLIER, READABLE, WRITABLE, Stop
from .decode import STATUS_BITS
from .room import AMPLE_STACK, MEMORY, Room
from .timing import cycles_of

if TYPE_CHECKING:
    from . import MSP430

REGISTERS = {f"r{i}": i for i in range(4, 16)}
LATENCIES = {
    16: [(3, 3, 3, 3, 3)] * 4,
    32: [(3, 3, 4, 4, 3), (3, 5, 6, 7, 7), (3, 8, 10, 11, 11), (0, 3, 5, 6, 6)],
}
"""Cycles until RES0 to RES3 and SUMEXT are ready: after OP2 with 16 and 32 bits in operand 1, after OP2L, after OP2H.

Those of the MPY32 are from TI's SLAU367P, table 5-5. A 16x32 product is given the time of a 32x32.
"""
_SPACE = core.CONTROL + 2


class Steps(NamedTuple):
    """Instructions in the order of execution."""

    addresses: NDArray[np.int64]
    cycles: NDArray[np.int64]
    sources: NDArray[np.int64]
    destinations: NDArray[np.int64]


class Emulator(Interpreter):
    faults: ClassVar = FAULTS | {
        "UNALIGNED": "it uses a word at an odd address",
        "EARLY_READ": "it reads a result of the multiplier before that is ready",
        "EARLY_WRITE": "it writes to the multiplier while that is at work",
        "UNMASKED": "it uses the multiplier while an interrupt may come",
        "UNMASKS": "it enables interrupts that its caller had disabled",
        "BAD_MODE": "it stops the processor or one of its clocks",
    }

    def __init__(self, part: MSP430, image: Image, traced: int = 0) -> None:
        """Each call keeps a record of its first `traced` instructions."""
        self.part, self.image = part, image
        self.multiplier = range(part.multiplier_base, part.multiplier_base + part.multiplier_size)
        # The loop may write to all of the larger multiplier's registers.
        reserved = range(part.multiplier_base, part.multiplier_base + _SPACE)
        segments = [each for each in image.segments if each.span.stop <= MEMORY]
        self.room = Room([reserved, *(each.span for each in segments)])
        self._is_in_the_way = any(each.address < reserved.stop and reserved.start < each.span.stop for each in segments)
        self._initial, self._fixed_rights = np.full(MEMORY, FILL & 255, np.uint8), np.zeros(MEMORY, np.uint8)
        self._fixed_rights[_part(self.multiplier)] = MULTIPLIER
        for each in segments:
            self._initial[_part(each.span)] = np.frombuffer(each.data, np.uint8)
            self._fixed_rights[_part(each.span)] = READABLE | WRITABLE * each.writable
        self._is_code = self._fixed_rights == READABLE
        self._costs, self._trace = np.zeros(MEMORY, np.uint8), np.zeros((traced, 4), np.uint32)
        self._latencies = np.array(LATENCIES[part.multiplier_bits], np.int64)
        self.cpu, self.data, self._rights = np.zeros(core.CPU_SIZE, np.int64), self._initial.copy(), self._fixed_rights

    def address_of(self, buffer: int) -> int:
        return self.room.address_of(buffer)

    def load_table(self, data: bytes) -> int:
        span = self.room.place_table(len(data))
        self._fixed_rights[_part(self.room.free)] = 0
        self._initial[_part(span)], self._fixed_rights[_part(span)] = np.frombuffer(data, np.uint8), READABLE
        return span.start

    @property
    def trace(self) -> list[tuple[int, int, int, int]]:
        """For each instruction of the last call: its address, its cycles, and where its source and destination are."""
        return list(zip(*(each.tolist() for each in _steps_of(self._trace[: self.cpu[core.STEPS]], 0))))

    def call(
        self,
        symbol: str,
        buffers: Sequence[bytes],
        registers: Mapping[str, int],
        timed: bool = False,
        stacked: bytes = b"",
    ) -> Outcome:
        """GIE is set unless it is given, and always in a call that is timed."""
        if (address := self.image.functions[symbol].address) >= MEMORY:
            raise Unsupported(f"{symbol} lies above 64 KB, where a classic CALL cannot reach it")
        if self._is_in_the_way:
            raise Unsupported(f"the image has code or data at {self.multiplier.start:#x}, where the multiplier is")
        spans, stack = self.room.place([*map(len, buffers)])
        self.data[:], self._rights = self._initial, self._fixed_rights.copy()
        for span, data in zip([*spans, stack], [*buffers, bytes([FILL & 255]) * len(stack)]):
            self.data[_part(span)], self._rights[_part(span)] = np.frombuffer(data, np.uint8), READABLE | WRITABLE
        registers = {**registers, "GIE": 1 if timed else registers.get("GIE", 1)}
        top = self._enter(address, registers, stack, stacked)
        fault, cpu = self._run(timed), self.cpu.tolist()
        if len(stack) < AMPLE_STACK and 0 < stack.start - cpu[core.SP] < AMPLE_STACK:
            raise self.room.shortage(f"a stack of more than {len(stack):,} bytes")
        final = {name: cpu[number] for name, number in REGISTERS.items()} | {"sp": cpu[core.SP]}
        final |= {flag: cpu[core.SR] >> bit & 1 for flag, bit in STATUS_BITS.items()}
        fault = fault or SP_NOT_RESTORED * (final["sp"] != top)
        fault = fault or INTERRUPTS_NOT_RESTORED * (final["GIE"] != registers["GIE"])
        timing = Timing(cpu[core.CYCLES], 0, top - cpu[core.LOWEST_SP], cpu[core.LONGEST_MASKED])
        after = [self.data[_part(span)].tobytes() for span in spans]
        return Outcome(final, after, fault, self._amended(timing) if timed and not fault else None)

    def _enter(self, address: int, registers: Mapping[str, int], stack: range, stacked: bytes) -> int:
        """Returns the caller's SP."""
        cpu, top = self.cpu, stack.stop - len(stacked)
        self.data[top - 2 : stack.stop] = [*END.to_bytes(2, "little"), *stacked]
        cpu[:] = 0
        cpu[4:16] = [registers.get(name, 0) for name in REGISTERS]
        cpu[core.SR] = sum(registers.get(flag, 0) << bit for flag, bit in STATUS_BITS.items())
        cpu[core.PC], cpu[core.STACK_BOTTOM], cpu[core.STACK_TOP] = address, stack.start, stack.stop
        cpu[core.SP] = cpu[core.LOWEST_SP] = top - 2
        cpu[core.ALLOWED] = cpu[core.EXPOSED] = cpu[core.SR] & GIE
        cpu[core.BASE], cpu[core.MUST_MASK] = self.multiplier.start, self.part.masks_interrupts
        return top

    @property
    def _pc(self) -> int:
        return int(self.cpu[core.PC]) % MEMORY

    @property
    def _cycles(self) -> int:
        return int(self.cpu[core.CYCLES])

    def _resume(self, limit: int) -> Stop:
        arrays = self._costs, self.data.view("<u2"), self._rights, self.cpu, self._trace, self._latencies
        if (stop := Stop(core.run(*arrays, limit))) == Stop.UNMODELLED:
            raise Unsupported(
                "it uses the multiplier in a way that has no model: by bytes, through MPY32CTL0, with an OP2H that "
                "follows no OP2L, or by what a 16x16 product leaves in RES2 and RES3",
                self.image.where(self._pc - 2),
            )
        return stop

    def _is_new(self, address: int) -> bool:
        return address < MEMORY and self._is_code[address] and not self._costs[address]

    def _translate(self, address: int) -> int:
        decoded = self.part.decoded(self.image, address)
        self._costs[address] = cycles_of(decoded)
        return address + decoded.size


class TracingEmulator(Tracer, Emulator):
    def take_trace(self) -> Trace:
        count, self.cpu[core.STEPS] = self.cpu[core.STEPS], 0
        return self._trace[:count]


class CountingEmulator(Counting, TracingEmulator):
    def __init__(self, part: MSP430, image: Image) -> None:
        super().__init__(part, image, traced=PIECE)

    def _begin(self, timed: bool) -> None:
        super()._begin(timed)
        self._counted = 0

    def _count(self, trace: Trace) -> None:
        self._count_steps(_steps_of(trace, self._counted))
        self._counted = self._cycles

    @abstractmethod
    def _count_steps(self, steps: Steps) -> None: ...


def _steps_of(trace: Trace, cycles_before: int) -> Steps:
    places, sources, destinations, totals = trace.astype(np.int64).T
    return Steps(places % MEMORY, np.diff(totals, prepend=cycles_before), sources, destinations)


def _part(span: range) -> slice:
    return slice(span.start, span.stop)
