"""Turns formulas into the steps of a routine: fused in line, or as calls of shared subroutines.

One number at a time lives in the accumulator, which is registers as far as the budget goes. Every other
number has an array in the frame.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

from ...verify.expressions import describe_number
from ..fields.field import Field
from .compiler import PRODUCTS, Compiler
from .formula import Element, Formula
from .jobs import Job
from .program import Call, Group, Hint, Routine, Step, counted, piece
from .words import Array, Place, Variable

MOST_FUSED = 4
"""Operations in one fused job. The search gains little from more, and takes much longer."""
IN_MEMORY = ("constant", "invert")
"""Their results never pass through the accumulator. A constant is claimed where it lies in the frame."""

Outputs = Sequence[tuple[Element, Array]]


@dataclass(eq=False)
class Held(Variable):
    """A word of the accumulator. Calls pass it in the register with this `index` among those of the budget."""

    index: int = 0


class Cut:
    """A formula cut into jobs, and where its numbers are so far."""

    def __init__(self, groups: list[list[Element]], inputs: dict[Element, Array], outputs: Outputs) -> None:
        self.groups, self.inputs, self.outputs, self.homes = groups, inputs, outputs, dict(inputs)
        self.needed = set(outputs[0][0].formula.needed_for(each for each, _ in outputs))
        # A result that nothing reads still needs a place, while its job runs.
        self.last_read = {each: i for i, group in enumerate(groups) for each in (*group, *operands_of(group))}
        self.last_read |= {each: len(groups) + 1 for each, _ in outputs}

    def busy_after(self, job: int) -> set[Array]:
        return {array for each, array in self.homes.items() if self.last_read.get(each, -1) > job}


class AccumulatorCompiler(Compiler):
    first_register: ClassVar[int] = 0
    """The accumulator's. Arguments take those below it first."""
    hot_products: ClassVar[bool] = True
    """Whether a shared product is hot code wherever it is called from."""

    def __init__(self, field: Field, symbol: str, goal: str, held_words: int) -> None:
        super().__init__(field, symbol, goal)
        self.accumulator: list[Variable] = [
            Held(f"accumulator[{i}]", None if i < held_words else Array("accumulator", 1), self.first_register + i)
            for i in range(field.words)
        ]
        self._drafts: list[tuple[Job, Group]] = []
        self._subroutines: dict[Hashable, Routine] = {}
        self._square_run: Routine | None = None

    def compile(
        self, inputs: dict[Element, Array], outputs: Outputs, fused: bool = False, hot: bool = False
    ) -> list[Step]:
        return self._steps(self._cut(inputs, outputs, fused, hot), fused, hot)

    @property
    def carries(self) -> bool:
        """Whether a fused loop can keep a number in registers from turn to turn, by `pick_up` and `turn`."""
        return self.goal == "speed" and not any(each.home for each in self.accumulator)

    def pick_up(self, array: Array) -> list[Step]:
        """Before such a loop: bring the number into the registers."""
        return self._move(Formula(self.field).input(array.name), array, self.accumulator, hot=False)

    def turn(self, inputs: dict[Element, Array], outputs: Outputs) -> list[Step]:
        """The loop's body. Its last result is also left in the registers, and replaces the input that was there."""
        cut = self._cut(inputs, outputs, fused=True, hot=True)
        array = dict(outputs)[cut.groups[-1][-1]]
        return self._steps(cut, fused=True, hot=True, carried=next(x for x in inputs if inputs[x] is array))

    def _cut(self, inputs: dict[Element, Array], outputs: Outputs, fused: bool, hot: bool) -> Cut:
        elements = outputs[0][0].formula.needed_for(each for each, _ in outputs)
        return Cut(self._groups(elements, outputs, fused, hot), inputs, outputs)

    def _steps(self, cut: Cut, fused: bool, hot: bool, carried: Element | None = None) -> list[Step]:
        homes, outputs, held, steps = cut.homes, cut.outputs, carried, []
        for i, (group, following) in enumerate(pairwise([*cut.groups, []])):
            is_wanted = self._takes_accumulator(following, group[-1], fused) if following else carried
            handed_on = group[-1] if is_wanted else None
            for each in group:
                if cut.last_read[each] > i + (each is handed_on) or each not in cut.needed:
                    home = self._home(each, cut, i)
                    # A constant is claimed where it lies, and only the frame has addresses that hints can give.
                    homes[each] = (
                        home if home and not (home.pointer and each.op == "constant") else self.array(each.name)
                    )
            if _is_fused(group, fused):
                steps += self._fused(group, homes, held, handed_on)
            else:
                steps += self._called(group, homes, held, hot)
            held = handed_on
        renamed = [f"{array.name} = {each.name}" for each, array in outputs if each.name != array.name]
        return steps + self._delivered(homes, outputs, hot) + [Hint("let " + ", ".join(renamed))] * bool(renamed)

    def _delivered(self, homes: dict[Element, Array], outputs: Outputs, hot: bool) -> list[Step]:
        """Copy the outputs that are not in their arrays. One that is in the way waits in the frame."""
        misplaced, steps = [(each, array) for each, array in outputs if homes[each] is not array], []

        def copy(element: Element, to: Array) -> list[Step]:
            loading = self._move(element, homes[element], self.accumulator, hot)
            return loading + self._move(element, self.accumulator, to, hot)

        for i, (each, array) in enumerate(misplaced):
            for other in dict.fromkeys(other for other, _ in misplaced[i + 1 :] if homes[other] is array):
                steps += copy(other, aside := self.array(other.name))
                homes[other] = aside
            steps += copy(each, array)
        return steps

    def _groups(self, elements: list[Element], outputs: Outputs, fused: bool, hot: bool) -> list[list[Element]]:
        """Cut a formula into jobs."""
        groups: list[list[Element]] = []
        for each in elements:
            may_join = groups and not _stands_alone(each) and not _stands_alone(groups[-1][-1])
            if may_join and (_joins_fused(groups[-1], each) if fused else _joins_called(groups[-1], each, hot)):
                groups[-1].append(each)
            else:
                groups.append([each])
        return groups

    def _takes_accumulator(self, group: list[Element], element: Element, fused: bool) -> bool:
        """Fused code hands a number on in registers only to a product, which gains by it."""
        readers = [each for each in group if each.op in PRODUCTS] if _is_fused(group, fused) else group
        is_read = any(element in each.operands and each.op != "invert" for each in readers)
        return is_read and element.op not in IN_MEMORY

    def _home(self, element: Element, cut: Cut, job: int) -> Array | None:
        """An output's own array, unless that still holds something that is needed."""
        return next(
            (array for each, array in cut.outputs if each is element and array not in cut.busy_after(job)), None
        )

    def _fused(
        self,
        group: list[Element],
        homes: dict[Element, Array],
        held: Element | None,
        handed_on: Element | None,
    ) -> list[Step]:
        destinations: list[tuple[Element, Place]] = [(each, homes[each]) for each in group if each in homes]
        if handed_on:
            destinations.append((handed_on, self.accumulator))
        job = Job(group, self._sources(group, homes, held), destinations, hot=True)
        return [job.piece()]

    def _called(self, group: list[Element], homes: dict[Element, Array], held: Element | None, hot: bool) -> list[Step]:
        last, steps = group[-1], []
        if last.op == "constant":
            home = homes[last]
            job = Job(group, {}, [(last, home)])
            claim = f"claim {last.name}[{self.field.shape}] = {last.claim} < {describe_number(last.maximum + 1)}"
            return [job.piece(), Hint(claim + " at {at}", home)]
        if last.op == "invert":
            return self._inversion(last, homes[last], homes[last.operands[0]])
        # A call would cost a lone hot select or sum a quarter of its time.
        shareable = not hot or len(group) > 1 or last.op in PRODUCTS
        if shareable and not held:
            held = operands_of(group)[0]
            steps += self._move(held, homes[held], self.accumulator, hot)
        if last.op == "square-run":
            steps += self._call_square_run(last)
        else:
            destinations: list[tuple[Element, Place]] = [(each, homes[each]) for each in group[:-1] if each in homes]
            job = Job(
                group,
                self._sources(group, homes, held),
                [*destinations, (last, self.accumulator)],
                hot,
                shareable,
            )
            steps.append(self._draft(job))
        return steps + (self._move(last, self.accumulator, homes[last], hot) if last in homes else [])

    def _sources(self, group: list[Element], homes: dict[Element, Array], held: Element | None) -> dict[Element, Place]:
        sources: dict[Element, Place] = {held: self.accumulator} if held else {}
        return sources | {each: homes[each] for each in operands_of(group) if each is not held}

    def _move(self, element: Element, source: Place, destination: Place, hot: bool) -> list[Step]:
        """Cold code moves registers with one instruction, so only an accumulator that overflows is worth a call."""
        shareable = not hot and any(variable.home for variable in self.accumulator)
        return [self._draft(Job([], {element: source}, [(element, destination)], hot, shareable))]

    def _draft(self, job: Job) -> Group:
        self._drafts.append((job, Group([])))
        return self._drafts[-1][1]

    def _call_square_run(self, result: Element) -> list[Step]:
        self._square_run = routine = self._square_run or self._make_square_run()
        more = routine.parameters[-1]
        count = piece("", self.field.width, lambda block: block.set(more, block.constant(result.count - 1)))
        before, after = Hint(f"let power = {result.operands[0].name}"), Hint(f"let {result.name} = power")
        return [before, count, Call(routine), after]

    def _make_square_run(self) -> Routine:
        width, more, counter = self.field.width, Variable("count - 1"), Variable.in_frame("squarings")
        power = Formula(self.field).input("power")
        square = power * power
        square.name = power.name
        job = Job([square], {power: self.accumulator}, [(square, self.accumulator)], self.hot_products, shareable=True)
        start = piece("", width, lambda block: block.set(counter, block.get(more)))
        loop = counted("square", width, counter, None, [self._draft(job)], job.hot)
        held = [variable for variable in self.accumulator if not variable.home]
        summary = "square the accumulator count times"
        return Routine(f"{self.symbol}_square_run", summary, [*held, more], [start, *loop], held)

    def finish(self) -> None:
        """Make a subroutine of every shape that several jobs may share, and put the others in line."""
        shapes: dict[Hashable, list[Job]] = {}
        for job, _ in self._drafts:
            if job.shareable:
                shapes.setdefault(job.shape, []).append(job)
        routines = self._subroutines
        for shape, jobs in shapes.items():
            if len(jobs) > 1 and shape not in routines:
                multiplies = any(each.op in PRODUCTS for each in jobs[0].elements)
                hot = any(job.hot for job in jobs) or (multiplies and self.hot_products)
                routine = replace(jobs[0], hot=hot).subroutine(self.symbol, self.accumulator)
                routine.is_compact = self.is_compact
                if any(other.name == routine.name for other in routines.values()):
                    routine.name += f"_{len(routines)}"
                routines[shape] = routine
        for job, group in self._drafts:
            shared = job.shareable and job.shape in routines
            group.body = job.call(routines[job.shape]) if shared else [job.piece()]
        self._drafts = []


def operands_of(group: list[Element]) -> list[Element]:
    """What a group reads from outside itself."""
    return list(dict.fromkeys(operand for each in group for operand in each.operands if operand not in group))


def _stands_alone(element: Element) -> bool:
    """A long power is always a chain of calls."""
    return element.op in IN_MEMORY or element.in_chain


def _is_fused(group: list[Element], fused: bool) -> bool:
    return fused and not any(map(_stands_alone, group))


def _joins_fused(group: list[Element], element: Element) -> bool:
    """A fused job is one product with the sums around it."""
    if len(group) == MOST_FUSED:
        return False
    related = any(member in element.operands or member.operands == element.operands for member in group)
    return all(member.op not in PRODUCTS for member in group) or (related and element.op not in PRODUCTS)


def _joins_called(group: list[Element], element: Element, hot: bool) -> bool:
    """Two sums share a job if its two pointers suffice. Outside hot code they have to be of the same numbers."""
    first, *others = group
    if others or first.op in (*PRODUCTS, "reduce") or element.op in PRODUCTS:
        return False
    return first.operands == element.operands or (
        hot and first in element.operands and len(operands_of([first, element])) <= 2
    )
