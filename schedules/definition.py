"""What a schedule is: a sort key on the word products of a multiplication."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, overload

Key = tuple[int, ...]
Order = Callable[..., Any]
"""A function from a `Site`, and any parameters, to a number or a tuple. Lower keys go first."""


@dataclass(frozen=True)
class Site:
    """One operation of an `n`-word multiplication, as a schedule sees it.

    A `product` is a[i]*b[j]. In a square only i <= j occurs; if it doubles its sum and not its operand,
    a[i]^2 is a `diagonal`, and a `double` shifts column i + j.
    """

    kind: Literal["product", "diagonal", "double"]
    i: int
    j: int
    n: int
    registers: int
    """The register budget."""
    cached: int
    """How many words of each operand fit in that budget beside the running sum."""
    operation: Literal["mul", "sqr"] = "mul"

    @property
    def column(self) -> int:
        return self.i + self.j


@dataclass(frozen=True)
class Schedule:
    """An order of word products. The first entry of a key is the product's row."""

    name: str
    order: Callable[..., Key]
    flush: bool = False
    """Whether each row loads its operands afresh."""
    square: str | None = None
    """The way of squaring that the schedule prescribes, if any."""
    strict: bool = False
    """Whether a product that finds too few addends goes ahead all the same, at the price of additions later."""


@overload
def schedule(name: Order, /) -> Schedule: ...
@overload
def schedule(
    name: str = "", flush: bool = False, square: str | None = None, strict: bool = False
) -> Callable[[Order], Schedule]: ...
def schedule(
    name: str | Order = "", flush: bool = False, square: str | None = None, strict: bool = False
) -> Schedule | Callable[[Order], Schedule]:
    """Decorator, with or without arguments, that makes a `Schedule` of a function from a `Site` to a sort key."""
    if callable(name):
        return Schedule(name.__name__, name)
    return lambda order: Schedule(name or order.__name__, order, flush, square, strict)
