"""Cortex-M4 cycles with no wait states, from Arm's Technical Reference Manual and jnk0le's pipeline tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .decode import Decoded, Memory
from .semantics import Instruction

BRANCHES = ("b", "bl", "bx", "blx", "cbz", "cbnz")
SLOW = {"sdiv": 12, "udiv": 12}
"""Their worst case."""


@dataclass(frozen=True)
class Profile:
    """What the pipeline rules need to know of one instruction."""

    decoded: Decoded
    unit: str
    """`alu`, `branch`, `load` or `store`; `loads` or `stores` for several words."""
    alone: int
    refill: int
    """Further cycles when it changes the PC; 0 if it cannot."""
    address: frozenset[str]
    results: frozenset[str]
    written_back: frozenset[str]

    @property
    def store_waits(self) -> int:
        return self.unit.startswith("store") + (self.decoded.name == "strd")


def profile(decoded: Decoded) -> Profile:
    name, results = decoded.name, frozenset(Instruction(decoded).results)
    registers = [each for each in decoded.operands if isinstance(each, str)]
    memory = next((each for each in decoded.operands if isinstance(each, Memory)), None)
    nothing: frozenset[str] = frozenset()
    if name in BRANCHES:
        through = frozenset(registers if name in ("bx", "blx") else ())
        return Profile(decoded, "branch", 1, 2 if through - {"lr"} else 1, through, nothing, nothing)
    if not memory:
        cycles = 2 if name == "vmov" and len(registers) > 2 else SLOW.get(name, 1)
        return Profile(decoded, "alu", cycles, 2 * ("pc" in results), nothing, results, nothing)
    unit = "store" if name.lstrip("v").startswith(("st", "push")) else "load"
    words = len(registers)
    if words > 1 or decoded.operands[0] is memory:
        unit, cycles = unit + "s", 1 + words
    else:
        cycles = 1 if unit == "store" and not memory.index and name != "vstr" else 2
    address = frozenset({memory.base, memory.index} - {""})
    written_back = nothing if memory.step is None else frozenset([memory.base])
    return Profile(decoded, unit, cycles, 3 * ("pc" in results), address, results, written_back)


def cycles_after(previous: Profile | None, this: Profile) -> int:
    """The cycles that an instruction adds when it directly follows `previous`, without any refill."""
    cycles = this.alone + ("pc" in this.address and not this.refill)
    if previous is None:
        return cycles
    if this.decoded.name == "it":
        return int(previous.decoded.size == 4)
    if this.decoded.name == "nop":
        return int(previous.unit not in ("load", "store") or previous.alone == 1)
    waits_for_result, waits_for_base = this.address & previous.results, this.address & previous.written_back
    if previous.unit == "load" and this.unit in ("load", "store"):
        return cycles - (not (waits_for_result or waits_for_base or this.refill))
    return cycles + bool((previous.unit == "alu" and waits_for_result) or (previous.unit == "store" and waits_for_base))


def cycles_of(run: Sequence[Profile], before: Profile | None, then: int, at: Callable[[int], Profile]) -> list[int]:
    """The cycles of each instruction in a straight run that follows `before` and leaves for address `then`."""
    counts = []
    for previous, this in zip([before, *run], run):
        cycles, follows = cycles_after(previous, this), this.decoded.address + this.decoded.size
        if not this.refill:
            cycles += cycles > 1 and _starves_fetch(this, at)
        elif then == follows and this.decoded.name not in ("bl", "bx", "blx"):
            cycles = 1
        else:
            cycles += this.refill + (then % 4 == 2 and at(then).decoded.size == 4)
        counts.append(cycles)
    return counts


def _starves_fetch(slow: Profile, at: Callable[[int], Profile]) -> bool:
    """After a slow instruction, three quick ones that straddle word boundaries empty the prefetch buffer."""
    previous, address = slow, slow.decoded.address + slow.decoded.size
    for i in range(3 if address % 4 else 0):
        this = at(address + 4 * i)
        if this.decoded.size == 2 or (i < 2 and (this.refill or cycles_after(previous, this) > 1)):
            return False
        previous = this
    return bool(address % 4)
