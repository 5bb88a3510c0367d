"""Chooses the fastest build that fits the user's budgets and the part's memories, or says what would fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ..verify import Contract, Flash
from ..verify.check import SELF_TEST
from ..verify.manifest import Totals
from ..verify.measure import StepFigures, is_one_shot, measure
from ..verify.registry import architecture_of, specification_of
from ..verify.tested import TESTED_OPS
from ..verify.toolchain import BUILT_IN, build
from .bundle import assemble, render_sources
from .errors import RequestError
from .fields.field import Field
from .options import Setup
from .output import Output, staged
from .render import Function
from .search.waits import Wait

Memory = Literal["flash", "stack"]


class Draft(NamedTuple):
    """A request's code, searched but not yet assembled."""

    command: str
    field: Field | None
    functions: Sequence[Function]
    header: str


@dataclass(frozen=True)
class Estimate:
    """The cycles of some functions together, from slow flash."""

    flash: Flash
    symbols: Sequence[str]
    cycles: int


@dataclass(frozen=True)
class Generated(Output):
    """An `Output`, with what is reported about it and not written."""

    waits: Sequence[Wait]
    """The products that could not go where `Options.schedule` put them."""
    passed_over: Sequence[str]
    """Why each faster build was not chosen. With wait states, why each other one was not."""
    estimate: Estimate | None = None
    """With `Options.wait_states`: what the goals were compared by."""


class Limit(NamedTuple):
    memory: Memory
    most: int
    source: str
    """Who sets it, in words."""
    is_budget: bool = False
    """Whether the user can raise it."""


class Candidate:
    """The request under one goal. Its flash costs a link and its stack a run, so each is found when needed."""

    def __init__(self, setup: Setup, make: Callable[[Setup], Draft]) -> None:
        self.setup, self.draft = setup, make(setup)
        self.option = f"--optimize {setup.options.optimize}" + "".join(f" without {each}" for each in setup.left_out)
        # The linker drops a self-test that nothing calls, so it counts only for those who ask for it.
        self.counted = [
            each.contract
            for each in self.draft.functions
            if each.public and (each.contract.op != SELF_TEST or SELF_TEST in setup.options.only)
        ]
        self.symbols = [each.symbol for each in self.counted]

    @cached_property
    def flash(self) -> int:
        machine, sources = self.setup.machine, render_sources(self.setup, *self.draft)
        with staged(sources) as folder:
            files = [folder / name for name in sorted(sources)]
            toolchain = BUILT_IN.for_goal(self.setup.options.optimize)
            with build(architecture_of(machine.name), files, machine.reserved, toolchain) as objects:
                return objects.flash(self.symbols)

    @cached_property
    def _measured(self) -> Output:
        return assemble(self.setup, *self.draft)

    @property
    def stack(self) -> int:
        return max(each.stack for each in self._measured.manifest.functions if each.symbol in self.symbols)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Of one call of each function that does a whole job. Where none does, of each function."""
        if not (flash := self.setup.flash):
            return None
        manifest = self._measured.manifest
        counted = [each for each in manifest.functions if each.symbol in self.symbols]
        timed = [each for each in counted if is_one_shot(each)] or counted
        with staged(self._measured.sources) as folder:
            figures = measure(folder, manifest, timed, flash)
        cycles = sum(each.total_cycles if isinstance(each, StepFigures) else each.cycles for each in figures)
        return Estimate(flash, [each.symbol for each in timed], cycles)

    @property
    def rank(self) -> tuple[int, int]:
        """Of equally fast builds, the smaller is the better."""
        assert self.estimate
        return self.estimate.cycles, self.flash

    def behind(self, best: Candidate) -> str:
        (cycles, flash), (fewest, least) = self.rank, best.rank
        if cycles > fewest:
            return f"{self.option} takes {cycles:,} cycles, which is {cycles - fewest:,} more"
        return f"{self.option} is no faster, and " + (
            f"takes {flash:,} bytes of flash" if flash > least else "no smaller"
        )

    def takes(self, memory: Memory) -> int:
        return self.flash if memory == "flash" else self.stack

    def limits(self) -> Iterator[Limit]:
        """Those on flash come first, as they are cheaper to check."""
        machine, options = self.setup.machine, self.setup.options
        if (most := options.max_flash) is not None:
            yield Limit("flash", most, f"--max-flash allows {most:,} bytes", is_budget=True)
        if most := machine.flash_bytes:
            yield Limit("flash", most, f"{machine.name} has {most:,} bytes of flash")
        if (most := options.max_stack) is not None:
            yield Limit("stack", most, f"--max-stack allows {most:,} bytes", is_budget=True)
        if ram := machine.ram_bytes:
            taken = self._argument_bytes()
            yield Limit(
                "stack", ram - taken, f"{machine.name} has {ram:,} bytes of RAM, of which the arguments take {taken:,}"
            )

    def exceeds(self, limit: Limit) -> bool:
        return self.takes(limit.memory) > limit.most

    def _argument_bytes(self) -> int:
        return max(_bytes_of_arguments(each) for each in self.counted if each.op != SELF_TEST)

    @cached_property
    def broken(self) -> Limit | None:
        """The first limit that it does not keep."""
        return next(filter(self.exceeds, self.limits()), None)

    @property
    def objection(self) -> str:
        assert self.broken
        memory = self.broken.memory
        return f"{self.option} takes {self.takes(memory):,} bytes of {memory}, and {self.broken.source}"

    @property
    def figures(self) -> str:
        return f"{self.flash:,} bytes of flash and {self.stack:,} of stack"

    def finished(self, passed_over: Sequence[str]) -> Generated:
        totals = Totals(functions=self.symbols, flash=self.flash, stack=self.stack)
        manifest = self._measured.manifest.model_copy(update={"totals": totals})
        return Generated(manifest, self._measured.sources, self.setup.searcher.waits(), passed_over, self.estimate)


def _bytes_of_arguments(contract: Contract) -> int:
    if contract.op in TESTED_OPS:
        return TESTED_OPS[contract.op].argument_bytes(contract.shape)
    return sum(each.size for each in specification_of(contract).parameters if each.kind not in ("word", "table"))


def fit(setup: Setup, make: Callable[[Setup], Draft]) -> Generated:
    """The build to write. It is measured, and not yet proved. Raises `RequestError` if none fits."""
    tried: dict[str, Candidate] = {}
    errors: dict[str, RequestError] = {}
    passed_over: dict[str, str] = {}
    for goal in setup.goals:
        try:
            tried[goal] = candidate = Candidate(setup.varied(optimize=goal), make)
        except RequestError as error:
            # A plan, or a small number of registers, may suit only some goals.
            errors[goal] = error
            passed_over[goal] = f"--optimize {goal} cannot be built with these options"
            continue
        if candidate.broken:
            passed_over[goal] = candidate.objection
        elif not setup.flash:
            # With no wait states the goals come fastest first, so the rest need not be built.
            return candidate.finished([*passed_over.values()])
    if fitting := {goal: each for goal, each in tried.items() if not each.broken}:
        best = min(fitting.values(), key=lambda each: each.rank)
        passed_over |= {goal: each.behind(best) for goal, each in fitting.items() if each is not best}
        return best.finished([passed_over[goal] for goal in setup.goals if goal in passed_over])
    if not tried:
        raise errors.get(setup.options.optimize) or errors[setup.goals[0]]
    raise RequestError(_refusal(list(tried.values()), _buildable(_alternatives(setup), make), make))


def _alternatives(setup: Setup) -> list[Setup]:
    """The nearest other requests."""
    other_goals = [goal for goal in setup.all_goals if goal not in setup.goals]
    others, free = [setup.varied(optimize=goal) for goal in other_goals], setup.unpinned()
    if not free.left_out:
        return others
    return [
        *(free.varied(optimize=goal) for goal in setup.goals),
        *others,
        *(free.varied(optimize=goal) for goal in other_goals),
    ]


def _buildable(setups: Sequence[Setup], make: Callable[[Setup], Draft]) -> Iterator[Candidate]:
    for setup in setups:
        try:
            yield Candidate(setup, make)
        except RequestError:
            continue


def _refusal(tried: Sequence[Candidate], others: Iterator[Candidate], make: Callable[[Setup], Draft]) -> str:
    """`tried` are the builds that the request allows, and `others` those that other options would give."""
    everything = list(tried)
    for other in others:
        if not other.broken:
            advice = f"Use {other.option}, which takes {other.figures}"
            return ". ".join([tried[0].objection, advice, *_with_fewer(tried[0], make, only_if_it_fits=True)])
        everything.append(other)
    smallest = min(everything, key=lambda each: each.flash)
    assert smallest.broken
    sentences = [f"no build fits, as {smallest.broken.source}", f"The smallest is {_reaching(smallest)}"]
    if any(each.broken and each.broken.memory == "stack" for each in everything):
        shallowest = min(everything, key=lambda each: (each.stack, each.flash))
        sentences += [f"The least stack is that of {_reaching(shallowest)}"] * (shallowest is not smallest)
    return ". ".join([*sentences, *_with_fewer(smallest, make, only_if_it_fits=False)])


def _reaching(candidate: Candidate) -> str:
    """The build, and the budgets that would let it through, unless the part itself is too small."""
    exceeded = [each for each in candidate.limits() if candidate.exceeds(each)]
    budgets = " ".join(f"--max-{each.memory} {candidate.takes(each.memory)}" for each in exceeded)
    advice = f", which needs {budgets}" * all(each.is_budget for each in exceeded)
    return f"{candidate.option}, with {candidate.figures}{advice}"


def _with_fewer(whole: Candidate, make: Callable[[Setup], Draft], only_if_it_fits: bool) -> Iterator[str]:
    """What `--only` would do for the first of the functions, if it helps."""
    assert whole.broken
    if len(whole.setup.asked) <= 1:
        return
    name, memory = whole.setup.asked[0], whole.broken.memory
    part = Candidate(whole.setup.varied(only=[name]), make)
    if not part.broken:
        yield f"With fewer functions it fits: {part.option} --only {name} takes {part.figures}"
    elif not only_if_it_fits and part.takes(memory) < whole.takes(memory):
        yield f"Fewer functions take less: {part.option} --only {name} takes {part.figures}"
