"""The cycles and the role of each instruction in straight-line Thumb-2 code."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from functools import cache

from ..architecture import RETURN
from ..costs import InstructionCost, Role
from ..errors import Unproved
from ..image import Image
from .cores import Core
from .decode import Memory
from .timing import Profile, profile

MULTIPLIES = ("mul", "mla", "mls", "umull", "umlal", "umaal", "smull", "smlal", "vmull.u32", "vmlal.u32")


def instruction_costs(image: Image, symbol: str, core: Core) -> list[InstructionCost]:
    """Raises `Unproved` if the function branches anywhere but at its end."""
    function = image.functions[symbol]
    at = cache(lambda address: profile(core.parse(image.read(address, 4), address)))
    run = [at(function.address)]
    while not run[-1].refill:
        run.append(at(run[-1].decoded.address + run[-1].decoded.size))
    if run[-1].decoded.address + run[-1].decoded.size != function.address + function.size:
        raise Unproved(f"{symbol} is not straight-line code")
    costs, (roles, _) = [], roles_of(run)
    for each, cycles, role in zip(run, core.cycles_of(run, None, RETURN, at), roles):
        decoded = each.decoded
        words = sum(isinstance(operand, str) for operand in decoded.operands) if _memory(each) else 0
        costs.append(InstructionCost(decoded.address, decoded.size, cycles, role, words))
    return costs


def roles_of(run: Sequence[Profile], trivial: frozenset[str] = frozenset()) -> tuple[list[Role], frozenset[str]]:
    """Of straight code. It takes the registers that hold 0 or 1 before it, and returns those that do after it."""
    roles, in_frame = list[Role](), {"sp"}
    for each in run:
        decoded = each.decoded
        roles.append(_role(each, trivial, in_frame))
        in_frame = in_frame | each.results if decoded.operands[1:2] == ("sp",) else in_frame - (each.results - {"sp"})
        sets_trivial = decoded.name == "mov" and decoded.operands[-1] in (0, 1)
        trivial = trivial | each.results if sets_trivial else trivial - each.results
    return roles, trivial


def _memory(instruction: Profile) -> Memory | None:
    return next((each for each in instruction.decoded.operands if isinstance(each, Memory)), None)


def _role(instruction: Profile, trivial: Set[str], in_frame: Set[str]) -> Role:
    """`trivial` are the registers that hold 0 or 1. A product with one of them is an addition in disguise.

    Those `in_frame` point into the stack.
    """
    decoded, memory = instruction.decoded, _memory(instruction)
    if instruction.refill or "sp" in instruction.results | instruction.written_back:
        return "call"
    if memory and instruction.unit.startswith("load"):
        return "reload" if memory.base in in_frame else "load"
    if memory:
        return "spill" if memory.base in in_frame else "store"
    if decoded.name == "vmov" and decoded.text.count(",") == 1 and not re.search(r"\bd\d", decoded.text):
        return "spill" if str(decoded.operands[0]).startswith("s") else "reload"
    if decoded.name in MULTIPLIES:
        factors = decoded.operands[len(instruction.results) :][:2]
        return "arithmetic" if any(each in trivial for each in factors) else "multiply"
    return "arithmetic"
