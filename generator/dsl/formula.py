"""Formulas over a field. Bounds are inferred as a formula is written, and reductions inserted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...verify.expressions import describe_number
from ..errors import RequestError
from ..fields.chains import addition_chain
from ..fields.field import Field, Method, constant_method, select_method
from .words import Condition

CLAIMS = {
    "mul": "{0} * {1}{over_r}",
    "sqr": "{0}^2{over_r}",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "neg": "-{0}",
    "scale-add": "{0} + {count}*{1}",
    "select": "select({condition}, {0}, {1})",
    "reduce": "{0}",
    "freeze": "{0}",
    "constant": "{count}",
}
"""What each operation computes modulo p, in the words of the verifier's hints."""


@dataclass(eq=False)
class Element:
    """A field element that is at most `maximum`. Combine elements with `+`, `-`, `*` and `**`."""

    formula: Formula
    name: str
    maximum: int
    op: str = "input"
    operands: tuple[Element, ...] = ()
    method: Method | None = None
    count: int = 0
    """A constant's value, a small factor, or the length of a run of squarings."""
    condition: Condition | None = None

    def named(self, name: str) -> Element:
        """Give it the name that comments and hints will use."""
        if any(element.name == name for element in self.formula.elements):
            raise RequestError(f"the formula already has an element named {name}")
        self.name = name
        return self

    @property
    def claim(self) -> str:
        return self.claim_with([operand.name for operand in self.operands])

    def claim_with(self, names: list[str]) -> str:
        """The claim about operands with these names. It is about the words held, not the elements they stand for."""
        field = self.formula.field
        over_r = f" / {describe_number(field.montgomery_r)}" * (field.montgomery_r != 1)
        count = describe_number(field.represent(self.count)) if self.op == "constant" else self.count
        condition = self.condition and self.condition.name
        return CLAIMS[self.op].format(*names, count=count, condition=condition, over_r=over_r)

    def __add__(self, other: Element | Multiple) -> Element:
        if isinstance(other, Multiple):
            return self.formula.apply("scale-add", self, other.element, count=other.factor)
        return self.formula.apply("add", self, other)

    def __sub__(self, other: Element) -> Element:
        return self.formula.apply("sub", self, other)

    def __neg__(self) -> Element:
        return self.formula.apply("neg", self)

    def __mul__(self, other: Element) -> Element:
        return self.formula.apply("sqr", self) if other is self else self.formula.apply("mul", self, other)

    def __rmul__(self, factor: int) -> Multiple:
        return Multiple(factor, self)

    def __pow__(self, exponent: int) -> Element:
        if exponent == 2:
            return self * self
        powers = {1: self}
        for link in addition_chain(exponent):
            power = powers[link.base]
            if link.squarings:
                power = self.formula.apply("square-run", power, count=link.squarings)
            powers[link.exponent] = power * powers[link.addend] if link.addend else power
        return powers[exponent]

    def reduced(self) -> Element:
        """The same element, no larger than the field's tight bound."""
        return self if self.maximum <= self.formula.field.tight else self.formula.apply("reduce", self)

    def frozen(self) -> Element:
        """The same element, below p."""
        return self.formula.apply("freeze", self)


@dataclass(frozen=True)
class Multiple:
    """A small constant times an element, waiting to be added to another."""

    factor: int
    element: Element


class Formula:
    """A straight-line computation. Elements are computed in the order in which they are written."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.elements: list[Element] = []

    def _add(self, element: Element) -> Element:
        element.name = element.name or f"t{len(self.elements)}"
        self.elements.append(element)
        return element

    def input(self, name: str, maximum: int | None = None) -> Element:
        return self._add(Element(self, name, self.field.loose if maximum is None else maximum))

    def constant(self, value: int) -> Element:
        method = constant_method(value, self.field)
        return self._add(Element(self, "", method.maximum, "constant", (), method, value))

    def select(self, condition: Condition, if_set: Element, if_clear: Element) -> Element:
        method = select_method(condition, max(if_set.maximum, if_clear.maximum))
        return self._add(Element(self, "", method.maximum, "select", (if_set, if_clear), method, 0, condition))

    def apply(self, op: str, *operands: Element, count: int = 0) -> Element:
        """The result of `op`, reducing the operands first if no method takes them as they are."""

        def method_for(elements: Iterable[Element]) -> Method | None:
            maxima = [element.maximum for element in elements]
            return self.field.method("sqr" if op == "square-run" else op, maxima, count)

        if not method_for(operands):
            operands = tuple(operand.reduced() for operand in operands)
        if not (method := method_for(operands)):
            raise RequestError(f"this field has no way to do {op}" + (f" with {count}" if count else ""))
        return self._add(Element(self, "", method.maximum, op, operands, method, count))

    def needed_for(self, outputs: Iterable[Element]) -> list[Element]:
        """The operations that these outputs depend on, in order."""
        needed = set(outputs)
        for element in reversed(self.elements):
            if element in needed:
                needed.update(element.operands)
        return [element for element in self.elements if element in needed and element.method]
