"""Fields of order 2^k - c, where c is small and bit k is the top bit of the top word.

Reduction follows Lenngren: fold the top word first, and split it at bit k. What is left of that word
has a spare bit, so a single pass of carries finishes the job.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..dsl.words import Block, Column, Number, Word, results
from .field import Build, Field, Method
from .products import Multiplier


class PseudoMersenne(Field):
    reduction = "pseudo-mersenne"

    def __init__(self, prime: int, width: int, multiplier: Multiplier) -> None:
        super().__init__(prime, width, multiplier)
        self.bits = prime.bit_length()
        self.c = (1 << self.bits) - prime
        self.loose = (2 << self.bits) - 1
        self.tight = self._after_fold(2 * self.c)

    @staticmethod
    def suits(prime: int, width: int) -> bool:
        c = (1 << prime.bit_length()) - prime
        return prime.bit_length() % width == width - 1 and prime >> 2 * width > 0 and 8 * c * c < 1 << width

    def _after_fold(self, factor: int) -> int:
        """The largest result when words times `factor` carry into a top word whose top bit is clear."""
        spill = (factor + 2).bit_length() + self.width * (self.words - 1)
        return (1 << self.bits) + (1 << spill) - 1

    def methods(self, op: str, factor: int) -> list[Method]:
        loose, twice = self.loose, 2 * self.prime
        roomy = 3 << self.bits - 1

        def one(name: str, limits: tuple[int, ...], maximum: int, build: Build) -> Method:
            return Method(name, limits, maximum, {"": build})

        match op:
            case "mul":
                return [Method(op, (loose, loose), self.tight, self._reduced(self.multiplier.multiplies()))]
            case "sqr":
                return [Method(op, (loose,), self.tight, self._reduced(self.multiplier.squares()))]
            case "add":
                general = partial(self._scale_add, factor=1)
                return [
                    one("add", (roomy - self.c, roomy - self.c), loose, self._add_tight),
                    one("add loose", (loose, loose), self.tight, general),
                ]
            case "sub":
                return [
                    one("sub", (loose, twice), loose, self._subtract_tight),
                    one("sub loose", (loose, loose), loose, self._subtract_loose),
                ]
            case "neg":
                return [one(op, (loose,), loose, self._negate)]
            case "scale-add" if 2 * (factor + 1) * self.c < 1 << self.width:
                build = partial(self._scale_add, factor=factor)
                return [one(f"add {factor} times", (loose, loose), self._after_fold(factor), build)]
            case "reduce":
                return [one(op, (loose,), self.tight, self._reduce)]
            case "freeze":
                return [one(op, (twice - 1,), self.prime - 1, self._freeze)]
        return []

    # Products

    def _reduced(self, products: dict[str, Callable[..., list[Column]]]) -> dict[str, Build]:
        """Each way to form the wide product, with each way to fold its top word."""
        folds = {"doubled-top": self._fold_doubled_top, "joined-top": self._fold_joined_top}

        def build(product: Callable[..., list[Column]], fold: str, block: Block, *operands: Number) -> Number:
            columns = product(block, *operands)
            wide, n = results(columns), self.words
            return self._finish(block, wide[: n - 1], wide[n:-1], 2 * self.c, *folds[fold](block, columns))

        return {
            f"{name} {fold}".strip(): partial(build, product, fold)
            for name, product in products.items()
            for fold in folds
        }

    def _fold_doubled_top(self, block: Block, wide: list[Column]) -> tuple[Word, Word]:
        """Form twice the top word's sum, so that the multiplier itself splits it at bit k."""
        low, high = block.sum(2, "2*top")
        block.add_term(low, wide[self.words - 1].result)
        block.add_term(low, wide[self.words - 1].result)
        block.add_product(low, block.constant(4 * self.c), wide[-1].result)
        return low.result, high.result

    def _fold_joined_top(self, block: Block, wide: list[Column]) -> tuple[Word, Word]:
        """Let the highest word join the column that it folds into, with a carry of its own."""
        top = wide[self.words - 1]
        (overflow,) = block.sum(1, "overflow")
        node = block.add_product(top, block.constant(2 * self.c), wide[-1].result, carry=overflow)
        node.position = overflow.position
        return self._split_top(block, top.result, overflow.result)

    def _split_top(self, block: Block, low: Word, high: Word) -> tuple[Word, Word]:
        """Twice the bits below k, and the bits from k up."""
        below, above = block.add_chain([low, high], [low, high], f"split the top at bit {self.bits}")
        return below, above

    def _finish(self, block: Block, x: Number, y: Number, factor: int, twice_top: Word, above: Word) -> Number:
        """x + factor*y in all words but the top one, with the bits from k up brought round to word 0."""
        folded = block.multiply_low(above, block.constant(self.c), f"{self.c} * the bits from {self.bits} up")
        columns = block.sum(self.words, "folded")
        block.add_term(columns[0], folded)
        for column, addend, multiplicand in zip(columns, x, y):
            block.add_term(column, addend)
            block.add_product(column, block.constant(factor), multiplicand)
        block.add_term(columns[-1], block.shift_right(twice_top, 1))
        return results(columns)

    def _scale_add(self, block: Block, x: Number, y: Number, factor: int) -> Number:
        low, high = block.sum(2, "top")
        block.add_term(low, x[-1])
        block.add_product(low, block.constant(factor), y[-1])
        return self._finish(block, x[:-1], y[:-1], factor, *self._split_top(block, low.result, high.result))

    def multiply_by_word(self, block: Block, a: Number, factor: Number) -> Number:
        columns = block.sum(self.words + 1, "wide")
        for column, word in zip(columns, a):
            block.add_product(column, word, factor[0])
        *low, top, above = results(columns)
        folded = block.sum(2, "folded")
        block.add_term(folded[0], self._c_if_top_bit(block, top))
        block.add_product(folded[0], block.constant(2 * self.c), above)
        return block.add_chain(low + [self._without_top_bit(block, top)], results(folded), "carry into word {i}")

    # Sums and differences

    def _c_if_top_bit(self, block: Block, word: Word) -> Word:
        note = f"{self.c} if bit {self.bits} is set"
        return block.and_(block.constant(self.c), block.top_bit_mask(word), note)

    def _without_top_bit(self, block: Block, word: Word) -> Word:
        return block.and_(word, block.constant(block.ones >> 1), f"clear bit {self.bits}")

    def _add_tight(self, block: Block, x: Number, y: Number) -> Number:
        """Subtract p beforehand if either top bit is set. Neither operand is far above 2^k, so the sum fits."""
        c = self._c_if_top_bit(block, block.or_(x[-1], y[-1], "either top bit"))
        columns = block.sum(self.words, "sum")
        for column, left, right in zip(columns, x, y):
            block.add_term(column, left)
            block.add_term(column, right)
        block.add_term(columns[0], c)
        # c is odd, so shifting it up leaves just the top bit, and adding that takes 2^k away.
        block.add_term(columns[-1], block.shift_left(c, self.width - 1))
        return results(columns)

    def _repay_borrow(self, block: Block, x: Number) -> Number:
        """A borrow has added 2^(k+1). Taking 2c away makes that 2p."""
        owed = block.and_(block.borrow_mask(), block.constant(2 * self.c), f"{2 * self.c} on borrow")
        return block.subtract_chain(x, [owed], "add 2p on borrow, word {i}")

    def _subtract_tight(self, block: Block, x: Number, y: Number) -> Number:
        """y is at most 2p, so adding 2p once is enough."""
        return self._repay_borrow(block, block.subtract_chain(x, y, "difference, word {i}"))

    def _subtract_loose(self, block: Block, x: Number, y: Number) -> Number:
        """A second borrow leaves word 0 nearly full, so repaying it goes no further than that word."""
        first, *rest = self._subtract_tight(block, x, y)
        return self._repay_borrow(block, [first]) + rest

    def _negate(self, block: Block, x: Number) -> Number:
        return self._subtract_loose(block, block.constants(0, self.words), x)

    def _reduce(self, block: Block, x: Number) -> Number:
        low = x[:-1] + [self._without_top_bit(block, x[-1])]
        return block.add_chain(low, [self._c_if_top_bit(block, x[-1])], "carry into word {i}")

    def _freeze(self, block: Block, x: Number) -> Number:
        """x + c reaches bit k exactly when x >= p, and is then x - p once that bit is cleared."""
        trial = block.add_chain(x, [block.constant(self.c)], "compare with p, word {i}")
        *low, top = block.add_chain(x, [self._c_if_top_bit(block, trial[-1])], "subtract p, word {i}")
        return low + [self._without_top_bit(block, top)]
