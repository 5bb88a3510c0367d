"""The cycles and the role of each instruction that an MSP430 function executes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ..costs import InstructionCost, Share
from ..image import Image
from ..interpreter import MAX_TRACED, fixed_path
from . import core
from .decode import Constant, Decoded, Memory
from .emulator import Emulator
from .timing import reading_cycle

if TYPE_CHECKING:
    from . import MSP430


def instruction_costs(part: MSP430, image: Image, symbol: str) -> list[InstructionCost]:
    """In the order of execution. Raises `Unproved` if two runs on different data take different paths."""
    emulator = Emulator(part, image, traced=MAX_TRACED + 1)
    trace = fixed_path(part, emulator, symbol)
    at = cache(lambda address: part.decoded(image, address))
    roles = Roles(part, range(emulator.cpu[core.STACK_BOTTOM], emulator.cpu[core.STACK_TOP]), emulator.multiplier)
    return [roles.cost(at(address), cycles, source, destination) for address, cycles, source, destination in trace]


class Roles:
    """An instruction may load, compute and store at once. A load has the cycles that it adds to that instruction.

    Writing an operand to the multiplier is the multiplication. Reading a result is arithmetic, and so is waiting.
    """

    def __init__(self, part: MSP430, stack: range, multiplier: range) -> None:
        self._stack, self._multiplier = stack, multiplier
        self._unsaved: set[object] = {*part.callee_saved}
        self._saves: set[int] = set()

    def cost(self, decoded: Decoded, cycles: int, source: int, destination: int) -> InstructionCost:
        """Instructions have to come in the order of execution."""
        as_role = partial(InstructionCost, decoded.address, decoded.size, cycles)
        if not decoded.operands:
            return as_role("arithmetic", 0)
        first, last = decoded.operands[0], decoded.operands[-1]
        read = source if isinstance(first, Memory) else None
        written = destination if isinstance(last, Memory) or decoded.name == "push" else None
        if self._is_linkage(decoded, read, written):
            return as_role("call", int(read is not None or written is not None))
        loads = tuple(self._loads(decoded, read, written))
        if written is None or decoded.name in ("cmp", "bit"):
            return as_role(loads[0].role, 1) if loads and decoded.name == "mov" else as_role("arithmetic", 0, loads)
        if written in self._multiplier:
            return as_role("multiply", 0, loads)
        return as_role("spill" if written in self._stack else "store", 1, loads)

    def _loads(self, decoded: Decoded, read: int | None, written: int | None) -> Iterator[Share]:
        """Of the source, and of a destination in memory that is an operand too."""
        first, *rest = decoded.operands
        places = [(read, reading_cycle(first) - 1)] if isinstance(first, Memory) else []
        places += [(written, 1)] if rest and decoded.name != "mov" else []
        for address, cycles in places:
            if address is not None and address not in self._multiplier:
                yield Share("reload" if address in self._stack else "load", cycles, 1)

    def _is_linkage(self, decoded: Decoded, read: int | None, written: int | None) -> bool:
        """The first push of a callee-saved register saves it for the caller. Masking interrupts counts here too."""
        first, last = decoded.operands[0], decoded.operands[-1]
        if written is not None and decoded.name == "push" and first in self._unsaved:
            self._unsaved.remove(first)
            self._saves.add(written)
            return True
        if read in self._saves:
            self._saves.remove(read)
            return True
        changes_gie = last == "sr" and (decoded.name == "mov" or first == Constant(core.GIE, is_generated=True))
        return decoded.name == "call" or last in ("pc", "sp") or changes_gie or (first == "sr" and written is not None)
