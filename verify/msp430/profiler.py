"""Finds where the cycles of MSP430 code go."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..architecture import Timing
from ..costs import KIND_OF_ROLE, Expense, InstructionCost, Kind, by_operation
from . import core
from .costs import Roles
from .decode import Decoded, Memory
from .emulator import CountingEmulator, Steps
from .room import MEMORY

_OPERANDS = (core.OP1, core.OP1H, core.OP2, core.OP2H)


class _UnorderedRoles(Roles):
    """Out of the order of execution, a spill by PUSH cannot be told from a register that is saved."""

    def _is_linkage(self, decoded: Decoded, read: int | None, written: int | None) -> bool:
        is_stacked = decoded.name == "push" or decoded.operands[0] == Memory("increment", "sp")
        return is_stacked or super()._is_linkage(decoded, read, written)


class Profiler(CountingEmulator):
    def _begin(self, timed: bool) -> None:
        super()._begin(timed)
        self._times = np.zeros(MEMORY, np.int64)
        self._sources, self._destinations = self._times.copy(), self._times.copy()

    def _count_steps(self, steps: Steps) -> None:
        """One execution stands for all: an instruction that works with the multiplier has no other use."""
        self._times += np.bincount(steps.addresses, minlength=MEMORY)
        self._sources[steps.addresses], self._destinations[steps.addresses] = steps.sources, steps.destinations

    def _amended(self, timing: Timing) -> Timing:
        return replace(timing, spent=by_operation(self.image, self._expenses()))

    def _expenses(self) -> Iterator[Expense]:
        roles = _UnorderedRoles(self.part, range(0), self.multiplier)
        for address in np.flatnonzero(self._times).tolist():
            decoded, times = self.part.decoded(self.image, address), int(self._times[address])
            data = int(self._sources[address]), int(self._destinations[address])
            cost = roles.cost(decoded, int(self._costs[address]), *data)
            yield address, self._kind(decoded, cost, *data), times * cost.shares[0].cycles
            yield from ((address, KIND_OF_ROLE[each.role], times * each.cycles) for each in cost.folded)

    def _kind(self, decoded: Decoded, cost: InstructionCost, source: int, destination: int) -> Kind:
        if not decoded.operands:
            return "branch"
        if decoded.operands[-1] == "r3":
            return "stall"
        if cost.role == "multiply":
            return "multiply" if destination - self.multiplier.start in _OPERANDS else "multiplier"
        reads_result = isinstance(decoded.operands[0], Memory) and source in self.multiplier
        return "multiplier" if reads_result else KIND_OF_ROLE[cost.role]
