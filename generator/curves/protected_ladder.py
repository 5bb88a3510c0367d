"""A ladder that takes every bit of a scalar of any length, and can start from random projective coordinates."""

from __future__ import annotations

from functools import cached_property

from ...verify.expressions import describe_number
from ..dsl.block import Block
from ..dsl.compiler import Compiler
from ..dsl.formula import Element, Formula
from ..dsl.program import Hint, Step, piece
from ..dsl.transfers import Strings
from ..dsl.words import Array, Condition, Pointer, Variable
from .blinding import force_factor
from .ladder import Ladder
from .montgomery import STATE, MontgomeryCurve, coordinates

PLAIN, STARTING_POINTS, BASE_POINT_TOO = range(3)
"""How much is randomised."""
FACTORS = ("l", "m")


class ProtectedLadder(Ladder):
    """Writes `int f(uint8_t *shared, const uint8_t *secret, const uint8_t *peer, const uint8_t *factors)`.

    It starts from (l : 0) and (m*u : m). The latter may stand for the base point too, at one more product a step.
    """

    def __init__(self, curve: MontgomeryCurve, compiler: Compiler, swap: Condition, bits: int, randomised: int) -> None:
        super().__init__(curve, compiler, swap, bits, STATE | ({"Z1": "z1"} if randomised == BASE_POINT_TOO else {}))
        self.randomised, self._lowest = randomised, Variable.in_frame("lowest bit")
        self._u, self._random = self.state["X1"], Pointer("factors")
        self._factors = [compiler.array(name.upper()) for name in FACTORS] if randomised else []
        self.parameters += [self._random] * bool(randomised)
        self.summary = f"the Montgomery ladder on all {bits} bits of a scalar, to the canonical output"
        if randomised == BASE_POINT_TOO:
            self._u, self.maxima["X1"] = compiler.array("U"), self.field.loose

    @cached_property
    def opening(self) -> list[Step]:
        width, words, u, most = self.width, self.field.words, self._u, (1 << self.curve.bits) - 1
        strings = [Array(name, words, self._random, start=i * self.field.bytes) for i, name in enumerate(FACTORS)]
        read = Strings(width, by_bytes=False).read_together
        return [
            *read((self.swaps, Array("secret", self.swaps.words, self.secret)), name="read_secret"),
            *read((u, Array("peer", words, self.peer))),
            *(read(*zip(self._factors, strings), name="read_factors") if self._factors else []),
            piece("Keep the scalar's lowest bit, for the swap after the last step", width, self._prepare),
            *self._mark_swaps(),
            self._claim(u, "u", most),
            *(self._claim(array, name, most >> 1) for array, name in zip(self._factors, FACTORS)),
            *(self._random_start() if self._factors else self.start()),
        ]

    def _claim(self, array: Array, value: str, most: int) -> Hint:
        return Hint(f"claim {array.name}[{array.words}] = {value} < {describe_number(most + 1)} at {{at}}", array)

    def _prepare(self, block: Block) -> None:
        top, spare = self.field.words - 1, -self.curve.bits % self.width
        block.set(self._lowest, block.load(self.swaps, 0))
        if spare:
            below = block.and_(block.load(self._u, top), block.constant(block.ones >> spare), "ignore the bits above u")
            block.store(self._u, top, below)
        for each in self._factors:
            for at, word in zip((0, top), force_factor(block, block.read(each), self.curve.prime)):
                block.store(each, at, word)

    def _random_start(self) -> list[Step]:
        formula, most = Formula(self.field), (1 << self.curve.bits) - 1
        homes = {formula.input(each.name, most >> (each is not self._u)): each for each in (self._u, *self._factors)}
        u, first, z = homes
        x = (u * z).named("X3")
        values = {"A": first, "B": first, "C": (x + z).named("C"), "D": (x - z).named("D")}
        values |= {"X1": x, "Z1": z} if self.randomised == BASE_POINT_TOO else {}
        steps = self.compiler.compile(homes, [(value, self.state[name]) for name, value in values.items()])
        return [*steps, self.invariant]

    def quotient(self, result: Array) -> list[Step]:
        def choose(block: Block) -> None:
            block.set_condition(self.swap, block.get(self._lowest))

        return [piece("swap = the scalar's lowest bit", self.width, choose), *super().quotient(result)]

    def fraction(self) -> tuple[Element, Element, dict[Element, Array]]:
        elements, homes = self._inputs(*"ABCD")
        a, b, c, d = elements.values()
        total, difference = (a.formula.select(self.swap, *pair) for pair in ((c, a), (d, b)))
        return *coordinates(total.named("P"), difference.named("M")), homes
