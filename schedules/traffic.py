"""Loads and stores of a schedule, counted as the papers count them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from .definition import Schedule, Site


class Traffic(NamedTuple):
    """Words read and written, as the papers count them."""

    loads: int
    stores: int


def rows(schedule: Schedule, n: int, e: int) -> list[list[Site]]:
    """The products of `n`-word operands in the schedule's order, row by row, with `e` words cached."""

    def site(i: int, j: int) -> Site:
        return Site(
            "diagonal" if schedule.square and i == j else "product",
            i,
            j,
            n,
            2 * e,
            e,
            "sqr" if schedule.square else "mul",
        )

    sites = [site(i, j) for j in range(n) for i in range(j + 1 if schedule.square else n)]
    sites.sort(key=schedule.order)
    return [list(row) for _, row in groupby(sites, lambda each: schedule.order(each)[0])]


def traffic(schedule: Schedule, n: int, e: int) -> Traffic:
    """Operand and partial-result words moved for the unreduced product, with 2e operand registers.

    Pointers and saved registers are left out, so this compares orders, not processors.
    """
    second = "a" if schedule.square else "b"
    stored: set[int] = set()
    runs: list[list[tuple[str, int]]] = []
    loads = stores = 0
    for row in rows(schedule, n, e):
        columns = set(range(min(site.column for site in row), max(site.column for site in row) + 2))
        loads += len(columns & stored)
        stores += len(columns)
        stored |= columns
        if schedule.flush or not runs:
            runs.append([])
        runs[-1] += [word for site in row for word in (("a", site.i), (second, site.j))]
    return Traffic(loads + sum(_operand_loads(run, 2 * e) for run in runs), stores)


def _operand_loads(uses: Sequence[tuple[str, int]], registers: int) -> int:
    """Loads needed when the word whose next use is furthest away gives up its register."""
    next_use: dict[tuple[str, int], int] = {}
    following = []
    for time in reversed(range(len(uses))):
        following.append(next_use.get(uses[time], len(uses)))
        next_use[uses[time]] = time
    held: dict[tuple[str, int], int] = {}
    loads = 0
    for time, (word, later) in enumerate(zip(uses, reversed(following))):
        if word not in held:
            loads += 1
            partner = uses[time ^ 1]
            if len(held) == registers:
                del held[max((each for each in held if each != partner), key=held.__getitem__)]
        held[word] = later
    return loads
