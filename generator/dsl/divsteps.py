"""Inversion by Bernstein and Yang's divsteps, from delta = 1/2. docs/inversion.md explains the method.

A batch takes w - 1 steps on the low words of f and g, and applies their matrix to f and g, and to d and e modulo p.
All four are signed. The hints use the names that `verify/divsteps.py` looks for.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...verify.divsteps import ASSUMES, steps_needed
from ..fields.field import Field
from ..fields.numbers import length_of, padded
from .block import Block
from .divstep_matrix import LowSteps, Processor
from .divstep_rows import CalledRows, Numbers, Rows, RowsInLine, naming, signed_length
from .program import Hint, Routine, Step, counted, piece, walk
from .words import Array, Variable

START = "divsteps start"
MOST_IN_LINE = 8
"""Words. For longer numbers, code in line would take kilobytes to save a few thousandths of a protocol's time."""
UNROLLED = 2
"""The steps in one turn of their loop, where code is in line."""


def assumptions(routine: Routine) -> Sequence[str]:
    """The theorems that a routine rests on by its divsteps, if it has any."""
    return ASSUMES * any(isinstance(each, Hint) and each.text == START for each in walk(routine.steps))


class Divsteps:
    """Writes inversions in one field."""

    def __init__(self, field: Field, symbol: str, processor: Processor, goal: str) -> None:
        self.field, self.processor, self.goal = field, processor, goal
        self.prime, self.width, self.length = field.prime, field.width, signed_length(field)
        self.steps = field.width - 1
        """In a batch. The entries of their matrix are up to 2^steps in size, which has to fit a word."""
        batches = -(-steps_needed(field.prime) // self.steps)
        self.rounds = -(-batches >> field.width)
        self.batches = -(-batches // self.rounds)
        """In a round. There is more than one only where a word cannot count them all."""
        self.zeta_words = length_of(2 * (self.rounds * self.batches * self.steps + 1), field.width)
        in_line = goal == "speed" and processor.multiplies_and_adds and self.length <= MOST_IN_LINE
        self.rows: Rows = RowsInLine(field) if in_line else CalledRows(field, symbol, hot=goal == "speed")
        self._unrolled = UNROLLED if in_line else 1

    def invert(self, name: str, result: Array, operand: str, source: Array) -> list[Step]:
        """`source` holds the number that the hints call `operand`, which is below p. Its inverse is then `name`."""
        numbers = {"zeta": Array("zeta", self.zeta_words), **{each: Array(each, self.length) for each in "fgde"}}
        rows = [Array(name, self.rows.words) for name in ("top row", "bottom row")]
        loop = counted("batch", self.width, Variable.in_frame("batches"), self.batches, self._batch(numbers, rows))
        if self.rounds > 1:
            loop = counted("round", self.width, Variable.in_frame("rounds"), self.rounds, loop)
        return [
            Hint(f"let _a = {operand}"),
            piece("Divsteps start from g = a", self.width, partial(self._copy, numbers["g"], source)),
            piece("f = p, d = 0, e = a constant, and delta = 1/2", self.width, partial(self._start, numbers)),
            *(naming(f"_{each}", array) for each, array in numbers.items()),
            Hint(START),
            *loop,
            *self.rows.finish(result, numbers["f"], numbers["d"], rows[0]),
            Hint("divsteps finish"),
            Hint(f"let {name} = _inverse"),
        ]

    def _batch(self, numbers: Numbers, rows: Sequence[Array]) -> list[Step]:
        low = LowSteps(self.width, self.processor, numbers, hot=self.goal != "size")
        return [
            Hint("divsteps batch"),
            *low.taken(self._unrolled, lambda block, entries: self.rows.fill(block, rows, entries)),
            *self.rows.update(numbers, rows),
            *(naming(f"_{each}", array) for each, array in numbers.items()),
            Hint("divsteps update"),
        ]

    def _copy(self, g: Array, source: Array, block: Block) -> None:
        block.write(g, padded(block, block.read(source), self.length))

    def _start(self, numbers: Numbers, block: Block) -> None:
        # A batch divides d and e by one more 2 than f and g. The inverse of x*R has to be R/x.
        factor = 2 ** (self.rounds * self.batches) * self.field.montgomery_r**2 % self.prime
        for name, value in {"zeta": -1, "f": self.prime, "d": 0, "e": factor}.items():
            block.write(numbers[name], block.constants(value, numbers[name].words))
