"""The function behind `limbsmith explore`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...schedules import SCHEDULES
from ...verify.expressions import describe_number
from ...verify.registry import architecture_of
from ..errors import RequestError, choose
from ..exports import Domain
from ..options import SEARCHED, Options, Setup
from ..output import ProofError
from ..search.driver import Progress
from .cell import build_cell
from .comparison import Comparison

OPERATIONS = ("mul", "sqr", "mul-wide", "sqr-wide")
SEARCHED_EFFORT, ORDERED_EFFORT = 0.5, 0.06
"""The default efforts. With the products' order given, there is little left to search."""
FULL_EFFORT_WORDS = 8


def compare_schedules(
    target: str,
    prime: str | int | None,
    op: str = "mul",
    registers: str | Iterable[int] | None = None,
    schedules: Sequence[str] = (),
    options: Options | None = None,
    progress: Progress | None = None,
    bits: int | None = None,
) -> Comparison:
    """Generate, prove and measure one operation for each schedule and each register budget.

    `registers` are numbers, or text such as "8..14"; the default is the target's full budget. `schedules` are
    spelled as for `Options.schedule`; the default is every named one that suits `op`, and "searched". The two
    take the place of those fields of `options`. `progress` is told the cells done and the cells in all.

    Raises `RequestError` for a request that cannot be met, and `ProofError` if a cell is not proved.
    """
    op, options = choose("operation to explore", op, OPERATIONS), options or Options()
    setup = Setup(target, replace(options, registers=None, schedule=SEARCHED))
    domain = Domain.of(setup, [op], prime, bits)
    # Cells are the parallel jobs, so each one searches on a single core.
    alone = replace(options, registers=None, schedule=SEARCHED, jobs=1, cluster=None)
    budgets = _budgets(target, alone, registers)
    named = _named(target, alone, [schedules] if isinstance(schedules, str) else schedules or suited_schedules(op))
    size = domain.field.prime.bit_length() if domain.field else domain.bits or 0
    words = -(-size // setup.machine.width)
    requests = [
        replace(alone, registers=budget, schedule=typed, effort=_effort(options.effort, name, words))
        for name, typed in named.items()
        for budget in budgets
    ]
    cells = []
    show = progress or (lambda done, total: None)
    show(0, len(requests))
    for cell in setup.workers.map(build_cell, [(target, each, op, prime, bits) for each in requests], threads=False):
        if cell.verdict.status != "proved":
            raise ProofError([cell.verdict])
        cells.append(cell)
        show(len(cells), len(requests))
    return Comparison(
        target=setup.machine.name,
        timing_model=architecture_of(setup.machine.name).model,
        op=op,
        prime=describe_number(domain.field.prime) if domain.field else None,
        reduction=domain.field.reduction if domain.field else None,
        bits=size,
        fpu=options.fpu,
        cells=cells,
    )


def suited_schedules(op: str) -> list[str]:
    """A schedule that prescribes a way of squaring is no use to a multiplication."""
    return [*(name for name, each in SCHEDULES.items() if op.startswith("sqr") or not each.square), SEARCHED]


def _named(target: str, options: Options, schedules: Sequence[str]) -> dict[str, str]:
    """Each schedule once, checked: its name in the table, and how it was typed."""
    return {Setup(target, replace(options, schedule=typed)).options.schedule: typed for typed in schedules}


def _budgets(target: str, options: Options, registers: str | Iterable[int] | None) -> list[int]:
    def checked(count: int | None) -> int:
        return len(Setup(target, replace(options, registers=count)).machine.registers)

    if registers is None:
        return [checked(None)]
    spans = _spans(registers) if isinstance(registers, str) else ((each, each) for each in registers)
    # The ends are checked first, so that a vast range is refused before it is listed.
    budgets = {count for low, high in spans for count in range(checked(low), checked(high) + 1)}
    if not budgets:
        raise RequestError("name at least one register budget, as in --registers 8..14")
    return sorted(budgets)


def _spans(text: str) -> list[tuple[int, int]]:
    """The lowest and highest count of each item in a list such as `8, 10..14`."""
    spans = []
    for item in re.sub(r"\s*(\.\.\.?|[-\u2013\u2026])\s*", "-", text).replace(",", " ").split():
        if not (match := re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", item)):
            raise RequestError(f"cannot read --registers {text[:80]!r}. Write it like 12, 8..14 or 8,10,14")
        low, high = sorted((int(match[1]), int(match[2] or match[1])))
        spans.append((low, high))
    return spans


def _effort(wanted: float | None, schedule: str, words: int) -> float:
    """Both the steps at one effort and the time of a step grow with words^2, so larger operands get less."""
    if wanted is not None:
        return wanted
    usual = SEARCHED_EFFORT if schedule == SEARCHED else ORDERED_EFFORT
    return float(f"{usual * min(1, FULL_EFFORT_WORDS / words) ** 4:.2g}")
