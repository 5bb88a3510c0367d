"""Finds where the cycles of AVR code go."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..architecture import Timing, Trace
from ..costs import by_operation
from ..interpreter import Counting
from . import core
from .costs import kind_of
from .emulator import Emulator


class Profiler(Counting, Emulator):
    def take_trace(self) -> Trace:
        """The word address of each instruction, and the cycles so far."""
        count, self.cpu[core.STEPS] = self.cpu[core.STEPS], 0
        return self._trace[:count, :2].astype(np.uint32)

    def _begin(self, timed: bool) -> None:
        super()._begin(timed)
        self._spent, self._counted = np.zeros(len(self._rows), np.int64), 0

    def _count(self, trace: Trace) -> None:
        words, totals = trace.astype(np.int64).T
        np.add.at(self._spent, words, np.diff(totals, prepend=self._counted))
        self._counted = self._cycles

    def _amended(self, timing: Timing) -> Timing:
        run = [self.part.decoded(self.image, 2 * word) for word in np.flatnonzero(self._spent).tolist()]
        expenses = ((each.address, kind_of(each), int(self._spent[each.address // 2])) for each in run)
        return replace(timing, spent=by_operation(self.image, expenses))
