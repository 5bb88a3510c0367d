"""The accumulator's compiler for `--optimize size`: all code is cold, and few subroutines serve for everything."""

from __future__ import annotations

from collections import Counter
from itertools import count, groupby

from ..fields.field import Field
from .accumulator import AccumulatorCompiler, Cut, Outputs, operands_of
from .formula import Element, Formula
from .jobs import Job
from .powers import SQUARE, exponent_of, is_worth_rolling, stretches
from .program import Hint, Step, counted
from .words import Array, Place, Variable


class CompactCompiler(AccumulatorCompiler):
    # Nearly every call passes one address, which is shortest to make in the first register.
    first_register = 1
    hot_products = False
    works_in_place = is_compact = True

    def __init__(self, field: Field, symbol: str, goal: str, held_words: int) -> None:
        super().__init__(field, symbol, goal, held_words)
        self._loop_numbers = count(1)
        self._uses: Counter[tuple[str, ...]] = Counter()

    def compile(
        self, inputs: dict[Element, Array], outputs: Outputs, fused: bool = False, hot: bool = False
    ) -> list[Step]:
        return super().compile(inputs, outputs)

    def _groups(self, elements: list[Element], outputs: Outputs, fused: bool, hot: bool) -> list[list[Element]]:
        """A long power is one job, if it is to be rolled."""
        groups = []
        for in_chain, links in groupby(elements, lambda each: each.in_chain):
            run = list(links)
            wanted = {*operands_of([each for each in elements if each not in run]), *(each for each, _ in outputs)}
            is_one_power = in_chain and len(operands_of(run)) == 1 and wanted.isdisjoint(run[:-1])
            groups += [run] if is_one_power and is_worth_rolling(run) else super()._groups(run, outputs, fused, hot)
        _add_unused_sums(groups)
        self._uses.update(map(_methods, groups))
        return groups

    def _takes_accumulator(self, group: list[Element], element: Element, fused: bool) -> bool:
        """a - b with b in the accumulator would be a shape of its own, where it could share a subroutine."""
        # A multiple is added in place, so the other operand has to be there. Else each word would take a move.
        if any(each.op == "scale-add" and each.operands[0] is not element for each in group):
            return False
        ordered = any(each.op in ("sub", "select") for each in group) and self._uses[_methods(group)] > 1
        return super()._takes_accumulator(group, element, fused) and not (
            ordered and operands_of(group)[0] is not element
        )

    def _home(self, element: Element, cut: Cut, job: int) -> Array | None:
        """An input that is to be replaced lends its array until then."""
        if own := super()._home(element, cut, job):
            return own
        # A job's last result is stored after its operands have been read. The others are stored meanwhile.
        stored = {each: i - (each is not group[-1]) for i, group in enumerate(cut.groups) for each in group}
        busy = cut.busy_after(stored[element])
        # An address in the frame takes less code.
        lent = [array for array in cut.inputs.values() if not array.pointer]
        spare = [
            (stored[each], array)
            for each, array in cut.outputs
            if array in lent and array not in busy and cut.last_read[element] <= stored.get(each, -1)
        ]
        return min(spare, key=lambda each: each[0])[1] if spare else None

    def _called(self, group: list[Element], homes: dict[Element, Array], held: Element | None, hot: bool) -> list[Step]:
        last = group[-1]
        if not last.in_chain or len(group) == 1:
            return super()._called(group, homes, held, hot)
        (base,) = operands_of(group)
        home = homes.get(base) or self.array(base.name)
        steps = [] if held else self._move(base, home, self.accumulator, hot)
        steps += [] if base in homes else self._move(base, self.accumulator, home, hot)
        steps += [Hint(f"let _power = {base.name}"), *self._raise(base.name, home, exponent_of(group))]
        steps.append(Hint(f"let {last.name} = _power"))
        return steps + (self._move(last, self.accumulator, homes[last], hot) if last in homes else [])

    def _raise(self, name: str, base: Array, exponent: int) -> list[Step]:
        """The accumulator and `base` hold the number with this name. The accumulator becomes its power."""
        formula, plan = Formula(self.field), stretches(exponent)
        power, cube = formula.input("_power"), self.array("cube")
        factors = {1: (formula.input(name), base), 3: (formula.input("_cube"), cube)}

        def move(kind: int) -> Step:
            sources: dict[Element, Place] = {power: self.accumulator} | dict([] if kind == SQUARE else [factors[kind]])
            result = power * [*sources][-1]
            result.name = power.name
            return self._draft(Job([result], sources, [(result, self.accumulator)], shareable=True))

        steps: list[Step] = []
        for i, stretch in enumerate(plan):
            if stretch.is_loop:
                label, counter = f"power{next(self._loop_numbers)}", Variable.in_frame("turns of a power")
                steps += counted(label, self.field.width, counter, stretch.times, [*map(move, stretch.moves)])
            else:
                steps += map(move, stretch.moves * stretch.times)
            if i == 0 and any(3 in each.moves for each in plan):
                steps += [Hint("let _cube = _power"), *self._move(power, self.accumulator, cube, hot=False)]
        return steps


def _add_unused_sums(groups: list[list[Element]]) -> None:
    """Where a subroutine gives a sum and a difference, a lone difference calls it too."""
    pairs = {_methods(group) for group in groups if len(group) == 2}
    for group in groups:
        if len(group) == 1 and (difference := group[0]).op == "sub":
            total = difference.formula.apply("add", *difference.operands)
            if total.operands == difference.operands and _methods([total, difference]) in pairs:
                group.insert(0, total)


def _methods(group: list[Element]) -> tuple[str, ...]:
    return tuple(each.method.name for each in group if each.method)
