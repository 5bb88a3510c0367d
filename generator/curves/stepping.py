"""A long computation cut into short routines, which keep their numbers in the caller's memory between calls.

The runtime's C holds the public count of steps, and picks the routine that is next.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..dsl.block import Block
from ..dsl.formula import Element, Formula
from ..dsl.program import Routine, Step, counted, piece
from ..dsl.record import Record
from ..dsl.words import Array, Pointer, Variable
from .ladder import Ladder
from .montgomery import MontgomeryCurve

BITS_AT_ONCE = 5
"""Ladder steps in one call, unless the ladder goes byte by byte."""
WINDOW = 5
"""The inversion takes this many bits of its exponent with one multiplication."""


@dataclass(frozen=True)
class Pace:
    """How the work on a curve is shared out among calls. The runtime's C is written from this too.

    The exponent p - 2 is two windows of ones, some calls' worth of ones, perhaps a `gap` and as many ones again,
    and a last window.
    """

    curve: MontgomeryCurve
    windows: int
    """Windows in one call. That should be about as much work as a call's ladder steps."""

    @property
    def stride(self) -> int:
        """The bits, or else the bytes, of the scalar that one call takes."""
        return 1 if self.curve.counts_bytes else BITS_AT_ONCE

    @property
    def climbs(self) -> int:
        return self.curve.bits // (8 if self.curve.counts_bytes else BITS_AT_ONCE)

    @property
    def _parts(self) -> tuple[str, str, str]:
        ones = f"(?:1{{{WINDOW * self.windows}}})*"
        parts = re.fullmatch(f"1{{{2 * WINDOW}}}({ones})(.*?)({ones}).{{{WINDOW}}}", f"{self.curve.prime - 2:b}")
        assert parts
        return parts[1], parts[2], parts[3]

    @property
    def gap(self) -> str:
        """The bits around a zero in the middle of the exponent, which take a call of their own."""
        return self._parts[1]

    @property
    def after_gap(self) -> int:
        return len(self._parts[2]) // (WINDOW * self.windows)

    @property
    def inverts(self) -> int:
        """The calls between `prepare` and `end`."""
        return len(self._parts[0]) // (WINDOW * self.windows) + bool(self.gap) + self.after_gap


class Phases:
    """Writes routines whose first argument is the address of a record."""

    def __init__(self, stem: str, width: int, arrays: Sequence[Array]) -> None:
        self.stem, self.width, self.record = stem, width, Record("state", arrays)
        self._state, self._kept = Pointer("state"), Pointer.in_frame("address of state")

    def first(self, name: str, summary: str, parameters: Sequence[Variable], body: Sequence[Step]) -> Routine:
        """`body` fills the whole record."""
        steps = [self._keep({}), *body, *self.record.save(self.width, self._kept)]
        return Routine(f"{self.stem}_{name}", summary, [self._state, *parameters], steps, wipes=True)

    def middle(self, name: str, summary: str, homes: dict[Variable, Variable], body: Sequence[Step]) -> Routine:
        """`homes` has the further parameters, each with the variable in the frame from which `body` takes it."""
        record, width = self.record, self.width
        steps = [self._keep(homes), *record.load(width, self._kept), *body, *record.save(width, self._kept)]
        return Routine(f"{self.stem}_{name}", summary, [self._state, *homes], steps, wipes=True)

    def last(
        self, name: str, summary: str, homes: dict[Variable, Variable], body: Sequence[Step], status: Variable
    ) -> Routine:
        """It leaves zeros in the caller's record."""
        record, width = self.record, self.width
        steps = [self._keep(homes), *record.load(width, self._kept), *record.erase(width, self._kept), *body]
        return Routine(f"{self.stem}_{name}", summary, [self._state, *homes], steps, [status], wipes=True)

    def _keep(self, homes: dict[Variable, Variable]) -> Step:
        def keep(block: Block) -> None:
            for parameter, home in {self._state: self._kept, **homes}.items():
                block.set(home, block.get(parameter))

        return piece("", self.width, keep)


class SteppedLadder:
    """The parts of a `Ladder` as phases, with an inversion that can be interrupted.

    The exponent p - 2 is read in windows. Nearly all are ones, so one short loop serves for them.
    """

    def __init__(self, ladder: Ladder, pace: Pace, stem: str) -> None:
        self.ladder, self.pace, self.compiler, self.width = ladder, pace, ladder.compiler, ladder.width
        self.phases = Phases(stem, ladder.width, [*ladder.state.values(), ladder.swaps])
        # After the ladder, its arrays hold a power of z, z^ones, x times the last window's power, and z^gap.
        self.power, self.ones, self.rest, self.gap = list(ladder.state.values())[:4]
        self.last_window = (ladder.curve.prime - 2) % (1 << WINDOW)

    def routines(self) -> list[Routine]:
        ladder, phases = self.ladder, self.phases
        routines = [
            phases.first("begin", "set the ladder up in the state", [ladder.secret, ladder.peer], ladder.opening),
            self._climb(),
            phases.middle("prepare", "the small powers of z that the inversion needs", {}, self._prepare()),
            phases.middle(
                "invert", f"{WINDOW * self.pace.windows} more ones of the exponent p - 2", {}, self._invert()
            ),
            *([self._cross()] if self.pace.gap else []),
            phases.last(
                "end",
                "wipe the state, end the division, and write the canonical output",
                {Pointer("shared"): ladder.kept},
                [*self._quotient(), *ladder.closing],
                ladder.status,
            ),
        ]
        self.compiler.finish()
        return routines

    def _climb(self) -> Routine:
        ladder, bit = self.ladder, self.ladder.bit
        if ladder.curve.counts_bytes:
            summary = "the ladder's steps for one byte of the scalar"
            return self.phases.middle(
                "climb", summary, {Variable("index"): ladder.byte}, ladder.at_work(ladder.turns_of_byte)
            )
        lower = piece("", self.width, lambda block: block.set(bit, block.subtract(block.get(bit), block.constant(1))))
        body = counted("step", self.width, Variable.in_frame("turns"), BITS_AT_ONCE, [*ladder.turn, lower])
        summary = f"the ladder's steps for {BITS_AT_ONCE} bits, from bit t down"
        return self.phases.middle("climb", summary, {Variable("t"): bit}, ladder.at_work(body))

    def _prepare(self) -> list[Step]:
        x, z, homes = self.ladder.fraction()
        rest = (z**self.last_window * x).named("rest")
        ones = (z ** ((1 << WINDOW) - 1)).named("ones")
        power = (ones ** (1 << WINDOW) * ones).named("two_windows")
        outputs = [(rest, self.rest), (ones, self.ones), (power, self.power)]
        if self.pace.gap:
            outputs.append(((z ** int(self.pace.gap, 2)).named("gap"), self.gap))
        return self.compiler.compile(homes, outputs)

    def _cross(self) -> Routine:
        power, homes = self._next_window(self.gap, len(self.pace.gap))
        body = self.compiler.compile(homes, [(power.named("across"), self.power)])
        return self.phases.middle("cross", f"the bits {self.pace.gap} in the middle of the exponent", {}, body)

    def _invert(self) -> list[Step]:
        power, homes = self._next_window(self.ones)
        body = self.compiler.compile(homes, [(power.named("further"), self.power)])
        return counted("window", self.width, Variable.in_frame("turns"), self.pace.windows, body)

    def _quotient(self) -> list[Step]:
        quotient, homes = self._next_window(self.rest)
        result = self.ladder.result
        return self.compiler.compile(homes, [(quotient.named("quotient").frozen().named(result.name), result)])

    def _next_window(self, factor: Array, bits: int = WINDOW) -> tuple[Element, dict[Element, Array]]:
        formula = Formula(self.compiler.field)
        homes = {formula.input(each.name): each for each in (self.power, factor)}
        power, other = homes
        return power ** (1 << bits) * other, homes
