"""Applies the matrix of a batch of divsteps: to f and g, and to d and e modulo p. All four are signed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ...verify.divsteps import ENTRIES
from ..fields.field import Field
from ..fields.numbers import add_row, digits, length_of, masked
from .block import Block
from .procedures import by_pointer
from .program import Call, Hint, Routine, Step, piece
from .transfers import bits_from
from .words import Array, Column, Number, Word, results

Numbers = Mapping[str, Array]
"""zeta, f, g, d and e."""


class Rows(ABC):
    """A row is an array: a sum, and behind it the size and the sign of each of its two entries."""

    def __init__(self, field: Field) -> None:
        self.field, self.prime, self.width, self.steps = field, field.prime, field.width, field.width - 1
        self.length = signed_length(field)
        self.words = self.length + 5

    @abstractmethod
    def update(self, numbers: Numbers, rows: Sequence[Array]) -> list[Step]: ...

    @abstractmethod
    def finish(self, result: Array, f: Array, d: Array, row: Array) -> list[Step]:
        """f is now 1 or -1, and the result is f*d, below p."""

    def fill(self, block: Block, rows: Sequence[Array], entries: Number) -> None:
        """An entry may be 2^steps, but not its negative. So its sign is taken from one less."""
        sizes = []
        for i, (name, entry) in enumerate(zip(ENTRIES, entries)):
            mask = block.top_bit_mask(block.subtract(entry, block.constant(1)))
            mask.tags.append(f"_minus_{name}")
            sizes.append(block.subtract(block.xor(entry, mask), mask, f"|{name}|"))
            self._store_entry(block, rows[i // 2], i % 2, name, sizes[-1], mask)
        block.claim("name", "_sizes", sizes)

    def _entry_at(self, column: int) -> int:
        return self.length + 1 + 2 * column

    def _store_entry(self, block: Block, row: Array, column: int, name: str, size: Word, mask: Word) -> None:
        block.store(row, self._entry_at(column), size, f"|{name}|")
        block.store(row, self._entry_at(column) + 1, mask, f"the sign of {name}")

    def _row_sum(self, block: Block, row: Array, a: Array, b: Array, entries: str = "xy") -> Number:
        columns = block.sum(self.length + 1, "sum")
        return _without(block, results(columns), self._add_row(block, columns, row, a, b, entries))

    def _add_row(self, block: Block, columns: Sequence[Column], row: Array, a: Array, b: Array, entries: str) -> Number:
        """A negative entry times a is its size times (not a) + 1.

        Words count as unsigned. It returns what that has added to the top column.
        """
        excess = []
        for name, at, array in zip(entries, map(self._entry_at, (0, 1)), (a, b)):
            size, mask = block.load(row, at), block.load(row, at + 1)
            size.name, mask.name = f"|{name}|", f"the sign of {name}"
            words = [block.xor(word, mask, f"signed {word.name}") for word in block.read(array)]
            block.add_term(columns[0], block.and_(size, mask, f"|{name}| if negative"))
            for column, word in zip(columns, words):
                block.add_product(column, size, word)
            sign = block.xor(mask, block.top_bit_mask(block.load(array, self.length - 1)))
            excess.append(block.and_(size, sign, "what the sign bit has added"))
        return excess

    def _add_multiple(self, block: Block, columns: Sequence[Column], lowest: Word, name: str) -> None:
        """Clear the lowest word with (2^(w-1) - m)*p. A factor of either sign keeps the result below p in size."""
        half, length = 1 << self.steps, len(columns)
        ratio = block.multiply_low(lowest, block.constant(pow(self.prime, -1, 2 * half)), "sum[0] / p")
        m = block.add(ratio, block.constant(half), "m")
        for column, constant in zip(columns, block.constants(half * self.prime, length)):
            if constant.constant:
                block.add_term(column, constant)
        add_row(block, columns, 0, 1, m, digits(-self.prime % (1 << self.width * length), self.width))
        block.claim("name", name, [m, columns[0].result])

    def _sign(self, block: Block, f: Array) -> Word:
        return block.top_bit_mask(block.load(f, self.length - 1))

    def _canonical(self, block: Block, result: Array, words: Number) -> None:
        owed = masked(block, block.top_bit_mask(words[-1]), self.prime, "p if negative")
        inverse = block.add_chain(words[: self.field.words], owed, "the inverse, word {i}")
        block.claim("name", "_inverse", inverse)
        block.write(result, inverse)


class RowsInLine(Rows):
    """Both rows advance together, so that each word is loaded once."""

    def update(self, numbers: Numbers, rows: Sequence[Array]) -> list[Step]:
        f, g, d, e = (numbers[each] for each in "fgde")
        named_rows = list(zip(rows, (ENTRIES[:2], ENTRIES[2:])))

        def divide(block: Block) -> None:
            top, bottom = (self._row_sum(block, row, f, g, entries) for row, entries in named_rows)
            block.claim("name", "_sum_f", top)
            block.claim("name", "_sum_g", bottom)
            # Only one of the rows can have the carry flag, if they are to advance together.
            block.write(f, _top_of_twice(block, top))
            for i in range(self.length):
                word = bits_from(block, bottom, self.steps + self.width * i)
                block.nodes[-1].position = 0, 0, i + 1
                block.store(g, i, word)
            block.merge_passes()

        def reduced(block: Block, name: str, row: Array, entries: str) -> Number:
            """The lowest word of the row's sum decides the multiple of p, which then joins the other columns."""
            (lowest,), columns = block.sum(1, "sum"), block.sum(self.length + 1, f"new {name}")
            lowest.carry = columns[1]
            excess = self._add_row(block, [lowest, *columns[1:]], row, d, e, entries)
            block.add_term(columns[0], lowest.result)
            self._add_multiple(block, columns, lowest.result, f"_step_{name}")
            return _without(block, results(columns[1:]), excess)

        def reduce(block: Block) -> None:
            for array, words in zip((d, e), [reduced(block, name, *row) for name, row in zip("de", named_rows)]):
                block.write(array, words)
            block.merge_passes()

        return [
            piece(f"(f, g) = the matrix times (f, g), over 2^{self.steps}", self.width, divide, hot=True),
            piece(f"(d, e) = the matrix times (d, e), over 2^{self.width} mod p", self.width, reduce, hot=True),
        ]

    def finish(self, result: Array, f: Array, d: Array, row: Array) -> list[Step]:
        def build(block: Block) -> None:
            mask = self._sign(block, f)
            inverted = [block.xor(word, mask, f"signed {word.name}") for word in block.read(d)]
            words = block.subtract_chain(inverted, [mask] * self.length, "f*d, word {i}")
            block.claim("name", "_signed", words)
            self._canonical(block, result, words)

        return [piece("f is 1 or -1: multiply d by it, and add p if that is negative", self.width, build)]


class CalledRows(Rows):
    """Three subroutines, named after `symbol`, serve all inversions."""

    def __init__(self, field: Field, symbol: str, hot: bool) -> None:
        super().__init__(field)
        self.symbol, self.hot = symbol, hot

    def update(self, numbers: Numbers, rows: Sequence[Array]) -> list[Step]:
        steps: list[Step] = []
        for pair, finish in (("fg", self._divide), ("de", self._reduce)):
            for name, row in zip(pair, rows):
                steps += self._call(self._combine, row, *(numbers[each] for each in pair))
                steps.append(naming(f"_sum_{name}", row, self.length + 1))
            for name, row in zip(pair, rows):
                steps += self._call(finish, numbers[name], row)
                steps += [Hint(f"let _step_{name} = _step")] * (finish is self._reduce)
        return steps

    def finish(self, result: Array, f: Array, d: Array, row: Array) -> list[Step]:
        def sign_row(block: Block) -> None:
            mask, zero = self._sign(block, f), block.constant(0)
            self._store_entry(block, row, 0, "f", block.constant(1), mask)
            self._store_entry(block, row, 1, "0", zero, zero)

        def from_row(block: Block) -> None:
            self._canonical(block, result, [block.load(row, i) for i in range(self.length)])

        return [
            piece("f is 1 or -1: multiply d by it", self.width, sign_row),
            *self._call(self._combine, row, d, d),
            naming("_signed", row, self.length),
            piece("Add p if that is negative", self.width, from_row),
        ]

    def _call(self, routine: Routine, *arrays: Array) -> list[Step]:
        def pass_addresses(block: Block) -> None:
            for parameter, array in zip(routine.parameters, arrays):
                block.set(parameter, block.address(array))

        return [piece("", self.width, pass_addresses), Call(routine, arrays)]

    def _subroutine(self, name: str, summary: str, build: Callable[..., None], **arrays: int) -> Routine:
        arguments = [by_pointer(each, words) for each, words in arrays.items()]
        body = piece("", self.width, lambda block: build(block, *arguments), self.hot, summary)
        return Routine(f"{self.symbol}_{name}", summary, [each.pointer for each in arguments if each.pointer], [body])

    @cached_property
    def _combine(self) -> Routine:
        def build(block: Block, row: Array, a: Array, b: Array) -> None:
            block.write(row, self._row_sum(block, row, a, b), "sum")

        summary = "the sum of a row = x*a + y*b, for its entries x and y"
        return self._subroutine("combine", summary, build, row=self.words, a=self.length, b=self.length)

    @cached_property
    def _divide(self) -> Routine:
        def build(block: Block, r: Array, total: Array) -> None:
            block.write(r, _top_of_twice(block, block.read(total)))

        return self._subroutine("divide", f"r = sum / 2^{self.steps}", build, r=self.length, sum=self.length + 1)

    @cached_property
    def _reduce(self) -> Routine:
        def build(block: Block, r: Array, total: Array) -> None:
            words, columns = block.read(total), block.sum(self.length + 1, "cleared")
            block.add_numbers(columns, words)
            self._add_multiple(block, columns, words[0], "_step")
            block.write(r, results(columns[1:]))

        summary = f"r = sum / 2^{self.width} mod p"
        return self._subroutine("montgomery_step", summary, build, r=self.length, sum=self.length + 1)


def signed_length(field: Field) -> int:
    """The words of a number between -p and p."""
    return length_of(2 * field.prime, field.width)


def naming(name: str, array: Array, words: int = 0) -> Hint:
    return Hint(f"name {name}[{words or array.words}] at {{at}}", array)


def _without(block: Block, words: Number, excess: Number) -> Number:
    *low, top = words
    return [*low, block.subtract(block.subtract(top, excess[0]), excess[1], "the top word")]


def _top_of_twice(block: Block, words: Number) -> Number:
    return block.add_chain(words, words, "twice the sum, word {i}")[1:]
