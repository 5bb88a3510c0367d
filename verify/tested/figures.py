"""Cycles and stack of tested functions, from the scenarios that give them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from ..architecture import Architecture, Timing, worst_of
from ..costs import mean_of
from ..errors import Unproved
from ..image import Image
from ..manifest import FunctionEntry
from . import TESTED_OPS
from .playing import play, playable
from .session import Mistake, PlainRunner


class Cost(NamedTuple):
    timing: Timing
    """The mean where time depends on the input, and else the worst. The other figures are the worst of all runs."""
    mean_of: int
    steps: int
    total_cycles: int
    """Of the longest run that a step is a part of."""


def costs_of(
    architecture: Architecture, image: Image, entries: Sequence[FunctionEntry], wanted: Set[str]
) -> dict[str, Cost]:
    """Of the `wanted` operations among these functions. Raises `Unproved` if a call goes wrong."""
    runner = PlainRunner(architecture, image, timed=True)
    typical: dict[str, list[Timing]] = defaultdict(list)
    every: dict[str, list[Timing]] = defaultdict(list)
    longest: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for scenario in (each for each in playable(entries) if each.gives != "nothing" and wanted & {*each.ops}):
        try:
            timings = play(scenario, architecture, runner, entries)
        except Mistake as mistake:
            raise Unproved(f"a test fails: {mistake}") from None
        for op, timing in timings:
            every[op].append(timing)
        for op in scenario.only or scenario.ops if scenario.gives == "cycles" else ():
            typical[op] += (own := [timing for each, timing in timings if each == op])
            longest[op] = max(longest[op], (sum(timing.cycles for _, timing in timings), len(own)))
    return {op: _cost(op, typical[op], worst_of(every[op]), *longest[op]) for op in typical if op in wanted}


def _cost(op: str, timings: Collection[Timing], worst: Timing, total: int, calls: int) -> Cost:
    count = len(timings) * TESTED_OPS[op].is_variable
    cycles, with_waits = (
        sum(figures) // count if count else max(figures)
        for figures in ([each.cycles for each in timings], [each.cycles + each.store_waits for each in timings])
    )
    counted = [each.instructions for each in timings if each.instructions]
    instructions = sum(counted) // count if count and counted else max(counted, default=None)
    spent = worst_of(timings).spent
    spent = mean_of(each.spent for each in timings if each.spent) if count and spent else spent
    timing = replace(worst, cycles=cycles, store_waits=with_waits - cycles, instructions=instructions, spent=spent)
    return Cost(timing, count, calls * TESTED_OPS[op].is_step, total)


def companions(entry: FunctionEntry, entries: Sequence[FunctionEntry]) -> list[str]:
    """The symbols of the image whose flash is the function's: those of the first scenario that times it."""
    ops = next(each.ops for each in playable(entries) if each.gives == "cycles" and entry.op in each.ops)
    return [each.symbol for each in entries if each.op in ops]
