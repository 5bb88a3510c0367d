"""Takes a batch's w - 1 divsteps on the low words of f and g, which gives their matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...verify.divsteps import ENTRIES, newton_turns
from .block import Block
from .divstep_rows import Numbers
from .program import Hint, Step, counted, piece
from .words import Array, Number, Variable, Word

UNIT = dict(zip(ENTRIES, (1, 0, 0, 1)))
SCRATCH = 3
"""The registers that a step needs beside its variables."""
ColumnStep = Callable[[Word, Word], tuple[Word, Word]]
"""What a step does to (f, g), or to a column of the matrix. Where it has subtracted the top from the bottom, adding the
new bottom to the top gives the old bottom."""


@dataclass(frozen=True)
class Processor:
    """What the steps need to know of a target."""

    registers: int | None
    """None where a compiler chooses them."""
    multiplies_and_adds: bool
    multiplies_at_once: bool


class LowSteps:
    """The variables that registers cannot hold wait in the frame."""

    def __init__(self, width: int, processor: Processor, numbers: Numbers, hot: bool) -> None:
        self.width, self.steps, self.processor, self.numbers, self.hot = width, width - 1, processor, numbers, hot
        self.zeta_words = numbers["zeta"].words
        self.kept = ENTRIES[1::2] if processor.multiplies_at_once and hot else ENTRIES
        """The entries that go through the steps."""
        low = [*(f"zeta[{i}]" for i in range(self.zeta_words)), "f", "2g"]
        held = [*low, "steps", *(each for each in "uqvr" if each in self.kept)]
        held = held[: processor.registers - SCRATCH] if processor.registers else held
        *self.low, self.counter = (
            Variable(name) if name in held else Variable.in_frame(name) for name in (*low, *self.kept, "steps")
        )

    def taken(self, together: int, use: Callable[[Block, Number], None]) -> list[Step]:
        """So many steps go `together` in one turn of their loop. `use` gets the four entries."""
        turns, rest = divmod(self.steps, together)
        return [
            piece("The low words of f and g, and the unit matrix", self.width, self._load),
            *counted("divstep", self.width, self.counter, turns, self._some(together), self.hot),
            *self._some(rest),
            piece("The size and the sign of each entry", self.width, lambda block: use(block, self._matrix(block))),
        ]

    def _load(self, block: Block) -> None:
        f, g = (block.load(self.numbers[each], 0) for each in "fg")
        entries = [block.constant(UNIT[each]) for each in self.kept]
        block.write(self.low, [*block.read(self.numbers["zeta"]), f, block.add(g, g, "2g"), *entries])

    def _some(self, count: int) -> list[Step]:
        def advance(block: Block) -> None:
            words = self._step(block, block.read(self.low))
            block.claim("name", "_low", words)
            block.write(self.low, words)

        steps: list[Step] = []
        for _ in range(count):
            steps += [piece("", self.width, advance, self.hot, "divstep"), Hint("divsteps step")]
        return steps

    def _matrix(self, block: Block) -> Number:
        block.write(self.numbers["zeta"], block.read(self.low[: self.zeta_words]))
        if self.kept == ENTRIES:
            return block.read(self.low[-len(ENTRIES) :])
        return self._whole_matrix(block, self.numbers["f"], self.numbers["g"], *block.read(self.low[-3:]))

    def _step(self, block: Block, low: Number) -> Number:
        """If g is odd, f is added to it. With a positive delta too, f is subtracted instead, and becomes the old g."""
        zeta, (f, twice_g, *matrix) = low[: self.zeta_words], low[self.zeta_words :]
        g = block.shift_right(twice_g, 1)
        g.name = "g"
        swap, column = (self._by_products if self.processor.multiplies_at_once else _by_masks)(block, g, zeta[-1])
        inverted = [block.xor(word, swap, "~zeta on a swap") for word in zeta]
        zeta = block.subtract_chain(inverted, [block.constant(1)], "zeta = -delta - 1/2")
        half = len(matrix) // 2
        (f, *top), (twice_g, *bottom) = zip(*map(column, [f, *matrix[:half]], [g, *matrix[half:]]))
        return [*zeta, f, twice_g, *(block.add(x, x, f"2{old.name}") for x, old in zip(top, matrix)), *bottom]

    def _whole_matrix(self, block: Block, f: Array, g: Array, twice_new_g: Word, v: Word, r: Word) -> Number:
        """Modulo 2^w, the right column and -g/f give the left one. That is quicker than taking it through the steps."""
        low = block.load(f, 0)
        newton = [block.subtract(block.constant(0), low, "x = -f")]
        for _ in range(newton_turns(self.width)):
            factor = self._plus_product(block, block.constant(2), newton[-1], low, "2 + x*f")
            newton += [factor, block.multiply_low(newton[-1], factor, "x, with twice the bits of -1/f")]
        block.claim("name", "_newton", newton)
        top_bit = block.constant(1 << self.steps)
        taken = block.and_(block.load(g, 0), block.constant((1 << self.steps) - 1), "the bits of g that the steps took")
        ratio = block.multiply_low(newton[-1], taken, "-g/f")
        parity = block.and_(top_bit, block.shift_left(twice_new_g, self.steps - 1), "the new g's low bit, at the top")
        u, q = self._plus_product(block, top_bit, v, ratio, "u"), self._plus_product(block, parity, r, ratio, "q")
        block.claim("name", "_left", [ratio, u, q])
        return [u, v, q, r]

    def _plus_product(self, block: Block, x: Word, y: Word, z: Word, note: str) -> Word:
        if self.processor.multiplies_and_adds:
            return block.multiply_add(x, y, z, note)
        return block.add(x, block.multiply_low(y, z), note)

    def _by_products(self, block: Block, g: Word, zeta: Word) -> tuple[Word, ColumnStep]:
        odd = block.and_(g, block.constant(1), "odd")
        swap = block.and_(odd, block.shift_right(zeta, self.width - 1), "swap")
        (sign,) = block.subtract_chain([odd], [block.shift_left(swap, 1)], "sign")

        def plus_product(x: Word, y: Word, z: Word) -> Word:
            word = self._plus_product(block, x, y, z, f"{x.name} += {z.name}*{y.name}")
            word.name = x.name
            return word

        def column(top: Word, bottom: Word) -> tuple[Word, Word]:
            bottom = plus_product(bottom, top, sign)
            return plus_product(top, bottom, swap), bottom

        return block.top_bit_mask(sign), column


def _by_masks(block: Block, g: Word, zeta: Word) -> tuple[Word, ColumnStep]:
    odd = block.low_bit_mask(g, "all ones if g is odd")
    swap = block.and_(odd, block.top_bit_mask(zeta), "all ones on a swap")

    def column(top: Word, bottom: Word) -> tuple[Word, Word]:
        signed = block.subtract(block.xor(block.and_(top, odd), swap), swap, f"0, {top.name} or -{top.name}")
        bottom = block.add(bottom, signed, f"new {bottom.name}")
        return block.add(top, block.and_(bottom, swap), f"new {top.name}"), bottom

    return swap, column
