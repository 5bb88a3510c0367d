"""What every kind of field offers to formulas."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..dsl.words import Block, Condition, Number
from .products import Multiplier

Build = Callable[..., Number]
"""Takes a block and the operands' words, and returns the result's words."""


@dataclass(frozen=True, eq=False)
class Method:
    """One way to do a field operation, valid while no operand exceeds its limit."""

    name: str
    limits: tuple[int, ...]
    maximum: int
    """The largest result."""
    variants: dict[str, Build]


class Field(ABC):
    """Integers modulo `prime`, held in `words` little-endian words and only partly reduced."""

    loose: int
    """The largest value that every operation accepts, and that none exceeds."""
    tight: int
    """The largest value after a `reduce`."""
    reduction: str
    """The name of its way to reduce."""
    montgomery_r: int = 1

    def __init__(self, prime: int, width: int, multiplier: Multiplier) -> None:
        self.prime = prime
        self.width = width
        self.words = -(-prime.bit_length() // width)
        self.multiplier = multiplier

    @property
    def bytes(self) -> int:
        return self.words * self.width // 8

    def represent(self, value: int) -> int:
        """The number that stands for an element."""
        return value * self.montgomery_r % self.prime

    @abstractmethod
    def methods(self, op: str, factor: int) -> list[Method]:
        """The ways to do `op`, cheapest first. `factor` is the small constant of a `scale-add`."""

    @abstractmethod
    def multiply_by_word(self, block: Block, a: Number, factor: Number) -> Number:
        """`a` times a number of one word."""

    def method(self, op: str, maxima: Sequence[int], factor: int = 0) -> Method | None:
        """The cheapest way to do `op` on operands this large, if there is one."""
        for method in self.methods(op, factor):
            if all(maximum <= limit for maximum, limit in zip(maxima, method.limits)):
                return method
        return None


def select_method(condition: Condition, maximum: int) -> Method:
    def build(block: Block, if_set: Number, if_clear: Number) -> Number:
        return [block.select(condition, x, y) for x, y in zip(if_set, if_clear)]

    return Method(f"select on {condition.name}", (maximum, maximum), maximum, {"": build})


def constant_method(value: int, field: Field) -> Method:
    def build(block: Block) -> Number:
        return block.constants(field.represent(value), field.words)

    return Method(f"constant {value}", (), field.tight, {"": build})
