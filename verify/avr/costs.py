"""The cycles and the role of each instruction that an AVR function executes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from ..costs import InstructionCost, Kind, Role
from ..image import Image
from ..interpreter import MAX_TRACED, fixed_path
from .core import STACK_BOTTOM
from .decode import SPH, SPL, Decoded
from .emulator import Emulator
from .timing import MULTIPLIES

if TYPE_CHECKING:
    from . import ATmega

_LOADS, _STORES = ("ld", "lds", "pop", "lpm", "elpm"), ("st", "sts", "push")
_LINKAGE = ("call", "rcall", "icall", "eicall", "ret", "in", "out")
_STEERING = ("brbs", "brbc", "cpse", "sbrc", "sbrs", "rjmp", "jmp", "ijmp", "eijmp", "push", "pop")


def instruction_costs(part: ATmega, image: Image, symbol: str) -> list[InstructionCost]:
    """In the order of execution. Raises `Unproved` if two runs on different data take different paths."""
    trace = fixed_path(part, Emulator(part, image, traced=MAX_TRACED + 1), symbol)
    at = cache(lambda address: part.decoded(image, address))
    run = [at(address) for address, _, _ in trace]
    roles = list(_roles(part, run, [accessed for _, _, accessed in trace]))
    for i in _frame_arithmetic(run):
        roles[i] = "call"
    return [
        InstructionCost(each.address, each.size, cycles, role, int(each.name in _LOADS + _STORES))
        for each, (_, cycles, _), role in zip(run, trace, roles)
    ]


def kind_of(decoded: Decoded) -> Kind:
    """In a profile, which goes by the instruction alone."""
    if (name := decoded.name) in ("in", "out"):
        return "branch" if {SPL, SPH} & {*decoded.operands} else "arithmetic"
    if name in _LINKAGE + _STEERING:
        return "branch"
    if name in _LOADS + _STORES:
        return "load" if name in _LOADS else "store"
    return "multiply" if name in MULTIPLIES else "arithmetic"


def _roles(part: ATmega, run: Sequence[Decoded], addresses: Sequence[int]) -> Iterator[Role]:
    """The first push of a callee-saved register saves it for the caller. Any other push is a spill."""
    unsaved: set[object] = {*part.callee_saved}
    saves: set[int] = set()
    for each, address in zip(run, addresses):
        in_frame = address >= STACK_BOTTOM and "lpm" not in each.name
        if each.name == "push" and each.operands[0] in unsaved:
            unsaved.remove(each.operands[0])
            saves.add(address)
            yield "call"
        elif each.name == "pop" and address in saves:
            saves.remove(address)
            yield "call"
        elif each.name in _LOADS:
            yield "reload" if in_frame else "load"
        elif each.name in _STORES:
            yield "spill" if in_frame else "store"
        else:
            yield "call" if each.name in _LINKAGE else "multiply" if each.name in MULTIPLIES else "arithmetic"


def _frame_arithmetic(run: Sequence[Decoded]) -> Iterator[int]:
    """The places of the instructions that lead up to a write of SP."""
    for end, each in enumerate(run):
        if each.name == "out" and each.operands[0] in (SPL, SPH):
            low = int(str(each.operands[1])[1:]) & ~1
            for i in reversed(range(end)):
                name, first = run[i].name, run[i].operands[:1]
                moves = name in ("adiw", "sbiw", "subi", "sbci", "sbc") and first[0] in (f"r{low}", f"r{low + 1}")
                if not moves and name not in ("in", "out", "bclr"):
                    break
                yield i
