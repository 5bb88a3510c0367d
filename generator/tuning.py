"""The function behind `limbsmith tune`."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..schedules import Plan, PlanBook
from .api import draft_kernel, draft_library
from .errors import RequestError
from .fitting import Draft
from .options import Options, Setup
from .plans import read_plan, write_plan
from .search.driver import Searcher
from .search.tables import CYCLE

DEFAULT_EFFORT = 10

Report = Callable[[int, int, float], None]
"""Is told the work done, the work planned, and the best cost so far, summed over the pieces."""


@dataclass(frozen=True)
class TunedPiece:
    """Costs are what the search minimises: modelled cycles, plus small charges for size and for stores."""

    computes: str
    variant: str
    before: float
    after: float


@dataclass(frozen=True)
class Tuning:
    """What `tune` has done."""

    book: PlanBook
    """What was written."""
    request: str
    """The command that replays the plan, but for `--plan` and `-o`."""
    pieces: list[TunedPiece]
    continued: list[str]
    """The plan files that the search went on from."""
    unused: list[Plan]
    """Their entries that fit no piece of this request. They are kept."""
    interrupted: bool


def tune(
    target: str,
    output: str | os.PathLike[str],
    *,
    prime: str | int | None = None,
    ops: Sequence[str] = (),
    bits: int | None = None,
    protocols: Sequence[str] = (),
    options: Options | None = None,
    report: Report | None = None,
    stop: threading.Event | None = None,
) -> Tuning:
    """Search a `kernel` request (`ops`) or a `library` request (`protocols`), and write a plan for `Options.plan`.

    The search goes on from `options.plan`, and from `output` if that exists. Setting `stop` ends it early, and
    the best so far is written. Raises `RequestError`, and then leaves `output` as it was.
    """
    draft, options = _request(prime, ops, bits, protocols), options or Options()
    effort = DEFAULT_EFFORT if options.effort is None else options.effort
    setup = Setup(target, replace(options, effort=effort, plan=None))
    if setup.options.has_budget:
        raise RequestError("a plan is made for one goal, and a budget may choose any. Give --optimize instead")
    if setup.flash:
        raise RequestError(
            "the search knows no wait states, which only choose among the goals. Give --optimize instead"
        )
    setup.options = replace(setup.options, effort=None, seed=None)
    target = setup.processor.name
    paths = [each for each in (options.plan, output if _is_taken(output) else None) if each is not None]
    books = {os.path.realpath(path): (str(path), _read(path, target, path is output)) for path in paths}
    given = list(dict.fromkeys(plan for _, book in books.values() for plan in book.plans))
    write_plan(PlanBook(target=target), output, dry_run=True)
    earlier = PlanBook(target=target, plans=[*given, *setup.searcher.earlier.plans])
    base = replace(setup.searcher, earlier=earlier, stop=stop or threading.Event())

    # A pass with no search finds the pieces. Then they all advance together, so a stop leaves none behind.
    setup.searcher = first = replace(base, book=PlanBook(target=target), effort=0)
    request = draft(setup).command
    long = _search(base, first, report)
    # A piece can depend on the others' solutions, as wiping the frame does on the number of spills.
    # Vector code is searched in this pass, one piece after another.
    setup.searcher = last = replace(base, book=long.book, effort=min(effort, 1), vector_effort=effort)
    draft(setup)
    interrupted = base.stop.is_set()

    kept = [plan for plan in given if not _is_replaced(plan, last)]
    requests = [*(each for _, book in books.values() for each in book.requests), request]
    plans = _plans_of(last)
    book = PlanBook(target=target, requests=list(dict.fromkeys(requests)), plans=[*plans.values(), *kept])
    write_plan(book, output)
    before = _plans_of(first)
    pieces = [_piece(before.get(key, each), each) for key, each in plans.items()]
    return Tuning(book, request, pieces, [name for name, _ in books.values()], kept, interrupted)


def _request(
    prime: str | int | None, ops: Sequence[str], bits: int | None, protocols: Sequence[str]
) -> Callable[[Setup], Draft]:
    if protocols and not ops and prime is None and bits is None:
        return partial(draft_library, protocols=protocols)
    if ops and not protocols:
        return partial(draft_kernel, prime=prime, ops=ops, bits=bits)
    raise RequestError('tune either kernels, as in --prime "2^255-19" --op mul, or a library, as in --protocol x25519')


def _is_taken(output: str | os.PathLike[str]) -> bool:
    """An empty file, as mktemp leaves, holds nothing to keep."""
    if os.path.exists(output) and not os.path.isfile(output):
        raise RequestError(f"{output} is not a file. Give the name of a plan to write, such as -o mine.plan.json")
    return os.path.exists(output) and os.path.getsize(output) > 0


def _read(path: str | os.PathLike[str], target: str, is_output: bool) -> PlanBook:
    try:
        return read_plan(path, target)
    except RequestError as error:
        raise RequestError(f"{error}" + ". It is in the way: move it, or write to another file" * is_output) from None


def _search(base: Searcher, first: Searcher, report: Report | None) -> Searcher:
    searcher = replace(base, book=PlanBook(target=base.book.target))
    if report:
        searcher.progress = lambda done, total: report(done, total, searcher.best_cost / CYCLE)
    searcher.solve([each.task for each in first.solutions.values()])
    return searcher


def _is_replaced(plan: Plan, searcher: Searcher) -> bool:
    return plan.graph in searcher.vector_plans or any(plan.graph + plan.costs in key for key in searcher.solutions)


def _plans_of(searcher: Searcher) -> dict[Sequence[str], Plan]:
    return {key: each.plan for key, each in searcher.solutions.items()} | {
        (graph,): each for graph, each in searcher.vector_plans.items()
    }


def _piece(before: Plan, after: Plan) -> TunedPiece:
    return TunedPiece(after.computes, after.variant, before.cost / CYCLE, after.cost / CYCLE)
