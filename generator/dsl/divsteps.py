"""Inversion by Bernstein and Yang's divsteps, from delta = 1/2. docs/inversion.md explains the method.

A batch takes w - 1 steps on the low words of f and g, and applies their matrix to f and g, and to d and e modulo p.
All four are signed. The hints use the names that `verify/divsteps.py` looks for.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ...verify.divsteps import ASSUMES, ENTRIES, newton_turns, steps_needed
from ..fields.field import Field
from ..fields.numbers import add_row, digits, length_of, masked, padded
from .block import Block
from .procedures import by_pointer
from .program import Call, Hint, Routine, Step, counted, piece, walk
from .transfers import bits_from
from .words import Array, Column, Number, Variable, Word, results

START, STEP = "divsteps start", "divsteps step"
MOST_IN_LINE = 8
"""Words. For longer numbers, code in line would take kilobytes to save a few thousandths of a protocol's time."""
UNROLLED = 2
"""The steps in one turn of their loop, where code is in line."""
SCRATCH = 3
"""The registers that a step needs beside its variables."""
ColumnStep = Callable[[Word, Word], tuple[Word, Word]]
"""What a step does to (f, g), or to a column of the matrix. Where it has subtracted the top from the bottom, adding the
new bottom to the top gives the old bottom."""


def assumptions(routine: Routine) -> Sequence[str]:
    """The theorems that a routine rests on by its divsteps, if it has any."""
    return ASSUMES * any(isinstance(each, Hint) and each.text == START for each in walk(routine.steps))


@dataclass(frozen=True)
class Processor:
    """What the steps need to know of a target."""

    registers: int | None
    """None where a compiler chooses them."""
    multiplies_and_adds: bool
    multiplies_at_once: bool


class Divsteps:
    """Writes inversions in one field, which share three subroutines."""

    def __init__(self, field: Field, symbol: str, processor: Processor, goal: str) -> None:
        self.field, self.symbol, self.processor, self.goal = field, symbol, processor, goal
        self.prime, self.width = field.prime, field.width
        self.length = length_of(2 * field.prime, field.width)
        """Of a number with its sign."""
        self.row_words = self.length + 5
        """A row is a sum, and behind it the size and the sign of each of its two entries."""
        self.steps = field.width - 1
        """In a batch. The entries of their matrix are up to 2^steps in size, which has to fit a word."""
        batches = -(-steps_needed(field.prime) // self.steps)
        self.rounds = -(-batches >> field.width)
        self.batches = -(-batches // self.rounds)
        """In a round. There is more than one only where a word cannot count them all."""
        self.zeta_words = length_of(2 * (self.rounds * self.batches * self.steps + 1), field.width)
        self._is_in_line = goal == "speed" and processor.multiplies_and_adds and self.length <= MOST_IN_LINE

    def invert(self, name: str, result: Array, operand: str, source: Array) -> list[Step]:
        """`source` holds the number that the hints call `operand`, which is below p. Its inverse is then `name`."""
        numbers = {"zeta": Array("zeta", self.zeta_words), **{each: Array(each, self.length) for each in "fgde"}}
        rows = [Array(name, self.row_words) for name in ("top row", "bottom row")]
        loop = counted("batch", self.width, Variable.in_frame("batches"), self.batches, self._batch(numbers, rows))
        if self.rounds > 1:
            loop = counted("round", self.width, Variable.in_frame("rounds"), self.rounds, loop)
        return [
            Hint(f"let _a = {operand}"),
            piece("Divsteps start from g = a", self.width, partial(self._copy, numbers["g"], source)),
            piece("f = p, d = 0, e = a constant, and delta = 1/2", self.width, partial(self._start, numbers)),
            *(_name(f"_{each}", array) for each, array in numbers.items()),
            Hint(START),
            *loop,
            *self._finish(result, numbers["f"], numbers["d"], rows[0]),
            Hint("divsteps finish"),
            Hint(f"let {name} = _inverse"),
        ]

    # Before and after the batches

    def _copy(self, g: Array, source: Array, block: Block) -> None:
        block.write(g, padded(block, block.read(source), self.length))

    def _start(self, numbers: dict[str, Array], block: Block) -> None:
        # A batch divides d and e by one more 2 than f and g. The inverse of x*R has to be R/x.
        factor = 2 ** (self.rounds * self.batches) * self.field.montgomery_r**2 % self.prime
        for name, value in {"zeta": -1, "f": self.prime, "d": 0, "e": factor}.items():
            block.write(numbers[name], block.constants(value, numbers[name].words))

    def _finish(self, result: Array, f: Array, d: Array, row: Array) -> list[Step]:
        """Where there is a subroutine for rows, it also multiplies by the sign."""

        def sign(block: Block) -> Word:
            return block.top_bit_mask(block.load(f, self.length - 1))

        def in_line(block: Block) -> None:
            mask = sign(block)
            inverted = [block.xor(word, mask, f"signed {word.name}") for word in block.read(d)]
            words = block.subtract_chain(inverted, [mask] * self.length, "f*d, word {i}")
            block.claim("name", "_signed", words)
            self._canonical(block, result, words)

        def sign_row(block: Block) -> None:
            mask, zero = sign(block), block.constant(0)
            self._store_entry(block, row, 0, "f", block.constant(1), mask)
            self._store_entry(block, row, 1, "0", zero, zero)

        def from_row(block: Block) -> None:
            self._canonical(block, result, [block.load(row, i) for i in range(self.length)])

        if self._is_in_line:
            return [piece("f is 1 or -1: multiply d by it, and add p if that is negative", self.width, in_line)]
        return [
            piece("f is 1 or -1: multiply d by it", self.width, sign_row),
            *self._call(self._combine, row, d, d),
            _name("_signed", row, self.length),
            piece("Add p if that is negative", self.width, from_row),
        ]

    def _canonical(self, block: Block, result: Array, words: Number) -> None:
        owed = masked(block, block.top_bit_mask(words[-1]), self.prime, "p if negative")
        inverse = block.add_chain(words[: self.field.words], owed, "the inverse, word {i}")
        block.claim("name", "_inverse", inverse)
        block.write(result, inverse)

    # A batch

    def _batch(self, numbers: dict[str, Array], rows: Sequence[Array]) -> list[Step]:
        update = self._update_in_line if self._is_in_line else self._update_by_calls
        steps = [Hint("divsteps batch"), *self._low_steps(numbers, rows), *update(numbers, rows)]
        return [*steps, *(_name(f"_{each}", array) for each, array in numbers.items()), Hint("divsteps update")]

    def _update_in_line(self, numbers: dict[str, Array], rows: Sequence[Array]) -> list[Step]:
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

    def _update_by_calls(self, numbers: dict[str, Array], rows: Sequence[Array]) -> list[Step]:
        steps: list[Step] = []
        for pair, finish in (("fg", self._divide), ("de", self._reduce)):
            for name, row in zip(pair, rows):
                steps += self._call(self._combine, row, *(numbers[each] for each in pair))
                steps.append(_name(f"_sum_{name}", row, self.length + 1))
            for name, row in zip(pair, rows):
                steps += self._call(finish, numbers[name], row)
                steps += [Hint(f"let _step_{name} = _step")] * (finish is self._reduce)
        return steps

    def _call(self, routine: Routine, *arrays: Array) -> list[Step]:
        def pass_addresses(block: Block) -> None:
            for parameter, array in zip(routine.parameters, arrays):
                block.set(parameter, block.address(array))

        return [piece("", self.width, pass_addresses), Call(routine, arrays)]

    def _low_steps(self, numbers: dict[str, Array], rows: Sequence[Array]) -> list[Step]:
        """The variables that registers cannot hold wait in the frame."""
        zeta = [f"zeta[{i}]" for i in range(self.zeta_words)]
        unit = dict(zip(ENTRIES, (1, 0, 0, 1)))
        kept = ENTRIES[1::2] if self.processor.multiplies_at_once and self.goal != "size" else ENTRIES
        held = [*zeta, "f", "2g", "steps", *(each for each in "uqvr" if each in kept)]
        held = held[: registers - SCRATCH] if (registers := self.processor.registers) else held
        *low, counter = (
            Variable(name) if name in held else Variable.in_frame(name) for name in (*zeta, "f", "2g", *kept, "steps")
        )

        def advance(block: Block) -> None:
            words = self._step(block, block.read(low))
            block.claim("name", "_low", words)
            block.write(low, words)

        def load(block: Block) -> None:
            f, g = (block.load(numbers[each], 0) for each in "fg")
            entries = [block.constant(unit[each]) for each in kept]
            block.write(low, [*block.read(numbers["zeta"]), f, block.add(g, g, "2g"), *entries])

        def matrix(block: Block) -> None:
            words = block.read(low[: self.zeta_words])
            block.write(numbers["zeta"], words)
            if kept == ENTRIES:
                entries = block.read(low[-len(kept) :])
            else:
                entries = self._whole_matrix(block, numbers["f"], numbers["g"], *block.read(low[-len(kept) - 1 :]))
            self._split_signs(block, rows, entries)

        hot = self.goal != "size"
        turns, rest = divmod(self.steps, together := UNROLLED if self._is_in_line else 1)

        def some(count: int) -> list[Step]:
            return [x for _ in range(count) for x in (piece("", self.width, advance, hot, "divstep"), Hint(STEP))]

        return [
            piece("The low words of f and g, and the unit matrix", self.width, load),
            *counted("divstep", self.width, counter, turns, some(together), hot),
            *some(rest),
            piece("The size and the sign of each entry", self.width, matrix),
        ]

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

    def _split_signs(self, block: Block, rows: Sequence[Array], entries: Number) -> None:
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

    # The subroutines

    def _subroutine(self, name: str, summary: str, build: Callable[..., None], **arrays: int) -> Routine:
        arguments = [by_pointer(each, words) for each, words in arrays.items()]
        body = piece("", self.width, lambda block: build(block, *arguments), self.goal == "speed", summary)
        return Routine(f"{self.symbol}_{name}", summary, [each.pointer for each in arguments if each.pointer], [body])

    @cached_property
    def _combine(self) -> Routine:
        def build(block: Block, row: Array, a: Array, b: Array) -> None:
            block.write(row, self._row_sum(block, row, a, b), "sum")

        summary = "the sum of a row = x*a + y*b, for its entries x and y"
        return self._subroutine("combine", summary, build, row=self.row_words, a=self.length, b=self.length)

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

    # A row times two numbers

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


def _without(block: Block, words: Number, excess: Number) -> Number:
    *low, top = words
    return [*low, block.subtract(block.subtract(top, excess[0]), excess[1], "the top word")]


def _top_of_twice(block: Block, words: Number) -> Number:
    return block.add_chain(words, words, "twice the sum, word {i}")[1:]


def _name(name: str, array: Array, words: int = 0) -> Hint:
    return Hint(f"name {name}[{words or array.words}] at {{at}}", array)


def _by_masks(block: Block, g: Word, zeta: Word) -> tuple[Word, ColumnStep]:
    odd = block.low_bit_mask(g, "all ones if g is odd")
    swap = block.and_(odd, block.top_bit_mask(zeta), "all ones on a swap")

    def column(top: Word, bottom: Word) -> tuple[Word, Word]:
        signed = block.subtract(block.xor(block.and_(top, odd), swap), swap, f"0, {top.name} or -{top.name}")
        bottom = block.add(bottom, signed, f"new {bottom.name}")
        return block.add(top, block.and_(bottom, swap), f"new {top.name}"), bottom

    return swap, column
