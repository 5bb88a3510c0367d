"""Finds where the cycles of ARMv7-A code go. An instruction has those by which it moves the end of the run on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..costs import Expense
from ..thumb2.emulator import Span
from ..thumb2.profiler import Profiler, Visit
from .emulator import A8Emulator
from .timing import cycles_of_steps, demand_of


class A8Profiler(Profiler, A8Emulator):
    def _expenses(self, spans: Sequence[Span]) -> Iterator[Expense]:
        numbers: dict[Visit, int] = {}
        visited = [numbers.setdefault(each, len(numbers)) for each in self._visits(spans)]
        blocks = [self._block_at(*span) for span, _ in numbers]
        code = [each.decoded for block in blocks for each in block]
        places = np.split(np.arange(len(code)), np.cumsum([*map(len, blocks)]))
        path = np.concatenate([places[each] for each in visited])
        cycles = cycles_of_steps([each.text for each in code], path)
        busy = np.minimum(cycles, np.array([demand_of(each.text).cycles for each in code])[path])
        own, stalled = (np.bincount(path, each).astype(int).tolist() for each in (busy, cycles - busy))
        for i, kind in enumerate(kind for visit in numbers for kind in self._kinds(visit)):
            yield code[i].address, kind, own[i]
            yield code[i].address, "stall", stalled[i]
