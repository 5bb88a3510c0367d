"""What each instruction of a function costs, and what it is there for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .image import Image

Role = Literal["multiply", "arithmetic", "load", "store", "spill", "reload", "call"]
"""`load` and `store` go through a pointer; `call` saves registers, moves the stack pointer or returns."""
Kind = Literal["multiply", "multiplier", "arithmetic", "load", "store", "branch", "stall"]
"""The classes of instructions in a profile, which docs/profile.md defines."""
KIND_OF_ROLE: Mapping[Role, Kind] = {
    "multiply": "multiply",
    "arithmetic": "arithmetic",
    "load": "load",
    "reload": "load",
    "store": "store",
    "spill": "store",
    "call": "branch",
}
Expense = tuple[int, Kind, int]
"""The address of an instruction, a class, and the cycles that a whole call spends there in that class."""
Spending = Mapping[tuple[str, Kind], int]
"""The cycles of a call, by function or subroutine and by class."""


class Share(NamedTuple):
    """What an instruction spends on one of its roles."""

    role: Role
    cycles: int
    words: int


@dataclass(frozen=True)
class InstructionCost:
    address: int
    size: int
    cycles: int
    """Modelled, with the stalls and overlaps that its neighbours cause."""
    role: Role
    words: int
    """How many words it moves to or from memory in that role."""
    folded: tuple[Share, ...] = ()
    """The loads that it does on the way, where any instruction can take an operand from memory."""

    @property
    def shares(self) -> list[Share]:
        return [Share(self.role, self.cycles - sum(each.cycles for each in self.folded), self.words), *self.folded]


def by_operation(image: Image, expenses: Iterable[Expense]) -> Spending:
    spent = Counter[tuple[str, Kind]]()
    for address, kind, cycles in expenses:
        spent[image.symbol_at(address).partition("+")[0], kind] += cycles
    return +spent


def mean_of(spendings: Iterable[Spending]) -> Spending:
    """Whole cycles that add up to the mean of the totals, rounded down. The largest remainders are rounded up."""
    listed = [Counter(each) for each in spendings]
    sums, count = sum(listed, Counter[tuple[str, Kind]]()), len(listed)
    mean = Counter({key: cycles // count for key, cycles in sums.items()})
    mean.update(sorted(sums, key=lambda key: (-(sums[key] % count), key))[: sums.total() // count - mean.total()])
    return +mean
