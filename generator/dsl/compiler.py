"""What turns formulas into the steps of a routine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..fields.field import Field
from .divsteps import Divsteps
from .formula import Element
from .program import Step
from .words import Array

PRODUCTS = ("mul", "sqr", "square-run")


class Compiler(ABC):
    """Compiles formulas that share their subroutines. Call `finish` after the last."""

    works_in_place: ClassVar[bool] = False
    """Whether it gains by a formula that is ordered to need few temporaries."""
    is_compact: ClassVar[bool] = False
    """Whether the code around its formulas should give up cycles for a few bytes too."""

    def __init__(self, field: Field, symbol: str, goal: str) -> None:
        """Subroutines are named after `symbol`. The `goal` is that of `--optimize`."""
        self.field, self.symbol, self.goal = field, symbol, goal
        self.divsteps: Divsteps | None = None
        """What inverts in place of Fermat's power, if anything."""

    def power(self, base: Element, exponent: int) -> Element:
        if self.divsteps and exponent == self.field.prime - 2:
            return base.inverse()
        return base**exponent

    def _inversion(self, element: Element, result: Array, source: Array) -> list[Step]:
        assert self.divsteps
        return self.divsteps.invert(element.name, result, element.operands[0].name, source)

    def array(self, name: str) -> Array:
        return Array(name, self.field.words)

    def working(self, array: Array) -> Array:
        """Where a loop had best keep the number of this array. `compile` copies it there and back."""
        return array

    @abstractmethod
    def compile(
        self,
        inputs: dict[Element, Array],
        outputs: Sequence[tuple[Element, Array]],
        fused: bool = False,
        hot: bool = False,
    ) -> list[Step]:
        """Steps that compute `outputs`, each then known to the verifier by its array's name.

        An input's array keeps its number unless it is also an output's. `fused` asks for code in line.
        """

    @abstractmethod
    def finish(self) -> None:
        """Settle what has to wait until all formulas are known."""
