"""The function behind `limbsmith explore`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ...schedules import SCHEDULES
from ...verify.expressions import describe_number
from ...verify.registry import architecture_of
from ..errors import RequestError, choose
from ..exports import Domain
from ..options import SEARCHED, Options, Setup
from ..orders import Orders, ScheduleRequest, read_schedules
from ..output import ProofError
from ..search.driver import Progress
from ..user_code import UserOrder
from .cell import build_cell
from .comparison import Comparison

Budgets = str | int | Iterable[int] | None

OPERATIONS = ("mul", "sqr", "mul-wide", "sqr-wide")
SEARCHED_EFFORT, ORDERED_EFFORT = 0.5, 0.06
"""The default efforts. With the products' order given, there is little left to search."""


def compare_schedules(
    target: str,
    prime: str | int | None,
    op: str = "mul",
    registers: Budgets = None,
    schedules: Sequence[ScheduleRequest] = (),
    options: Options | None = None,
    *,
    bits: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Generate, prove and measure one operation for each schedule and each register budget.

    `registers` are numbers, or text such as "8..14"; the default is the one budget of `options`. Each of
    `schedules` is what `Options.schedule` takes; the default is the one in `options`, or else every named one that
    suits `op`, and "searched". `options.optimize` defaults to "speed" here.
    `progress` is told the cells done and the cells in all.

    Raises `RequestError` for a request that cannot be met, and `ProofError` if a cell is not proved.
    """
    op, options = choose("operation to explore", op, OPERATIONS), options or Options()
    if options.extension != 1:
        raise RequestError("schedules are compared in a prime field. Leave out the extension")
    setup = Setup(target, replace(options, registers=None, schedule=SEARCHED))
    target, domain = setup.processor.name, Domain.of(setup, [op], prime, bits)
    # Cells are the parallel jobs, so each one searches on a single core.
    alone = replace(options, registers=None, schedule=SEARCHED, jobs=1, cluster=None)
    # A named schedule puts all products in line, so a fair rival may do that too.
    alone = replace(alone, optimize=options.optimize or setup.all_goals[0])
    budgets = read_budgets(target, alone, options.registers if registers is None else registers)
    if not schedules:
        schedules = (
            suited_schedules(op, bool(domain.field and domain.field.limb_bits))
            if options.schedule == SEARCHED
            else [options.schedule]
        )
    requests = [
        replace(alone, registers=budget, schedule=orders, effort=_effort(options.effort, orders, op))
        for orders in _distinct([schedules] if isinstance(schedules, str) else schedules)
        for budget in budgets
    ]
    cells = []
    show = progress or (lambda done, total: None)
    show(0, len(requests))
    for cell in setup.workers.map(build_cell, [(target, each, op, prime, bits) for each in requests], threads=False):
        if cell.verdict.status != "proved":
            raise ProofError([replace(cell.verdict, reason=f"{cell.verdict.reason} ({cell.command})")])
        cells.append(cell)
        show(len(cells), len(requests))
    return Comparison(
        target=setup.machine.name,
        timing_model=architecture_of(setup.machine.name).model,
        op=op,
        prime=describe_number(domain.field.prime) if domain.field else None,
        reduction=domain.field.reduction if domain.field else None,
        bits=domain.field.prime.bit_length() if domain.field else domain.bits or 0,
        fpu=options.fpu,
        cells=cells,
        arithmetic=domain.field.arithmetic if domain.field else None,
    )


def suited_schedules(op: str, in_limbs: bool = False) -> list[str]:
    """A schedule that prescribes a way of squaring is no use to a multiplication, nor to vector code."""
    may_prescribe = op.startswith("sqr") and not in_limbs
    return [*(name for name, each in SCHEDULES.items() if may_prescribe or not each.square), SEARCHED]


def _distinct(schedules: Sequence[ScheduleRequest]) -> list[Orders]:
    """Each schedule once, loaded here so that workers need none of the user's files."""
    found: dict[str, Orders] = {}
    for orders in map(read_schedules, schedules):
        if _own_code(found.setdefault(orders, orders)) != _own_code(orders):
            raise RequestError(f"two different schedules are both called {orders}. Rename a file or a function")
    return list(found.values())


def _own_code(orders: Orders) -> list[UserOrder]:
    return [each.order for each in orders.schedules.values() if isinstance(each.order, UserOrder)]


def _effort(wanted: float | None, orders: Orders, op: str) -> float:
    if wanted is not None:
        return wanted
    return ORDERED_EFFORT if op.removesuffix("-wide") in orders.schedules else SEARCHED_EFFORT


def read_budgets(target: str, options: Options, registers: Budgets) -> list[int]:
    """The budgets asked for, each once, in rising order, and checked against the target."""

    def checked(count: int | None) -> int:
        return Setup(target, replace(options, registers=count)).processor.register_count

    def is_possible(count: int) -> bool:
        with suppress(RequestError):
            return bool(checked(count))
        return False

    def checked_range(low: int, high: int) -> range:
        most = checked(None)
        if low == high or (is_possible(low) and high <= most):
            return range(checked(low), high + 1)
        fewest = next(filter(is_possible, range(most + 1)))
        first, last = (min(max(each, fewest), most) for each in (low, high))
        raise RequestError(
            f"--registers {low}..{high} is out of range: kernels need {fewest}, and {most} are available. "
            f"Use --registers {first}" + f"..{last}" * (first < last)
        )

    if registers is None or isinstance(registers, int):
        return [checked(registers)]
    spans = _spans(registers) if isinstance(registers, str) else ((each, each) for each in registers)
    # The ends are checked first, so that a vast range is refused before it is listed.
    budgets = {count for span in spans for count in checked_range(*span)}
    if not budgets:
        raise RequestError(f"name at least one register budget, as in --registers {checked(None)}")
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
