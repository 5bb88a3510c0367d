"""Finds where the cycles of Thumb code go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ..architecture import Timing
from ..costs import KIND_OF_ROLE, Expense, Kind, by_operation
from ..image import Image
from .cores import Core
from .costs import roles_of
from .emulator import Emulator, Span, edges_of

Visit = tuple[Span, frozenset[str]]
"""A basic block, and the registers that hold 0 or 1 when it starts. A product with one of them is an addition."""


class Profiler(Emulator):
    def __init__(self, image: Image, core: Core) -> None:
        super().__init__(image, core)
        self._roles_of = cache(lambda span, trivial: roles_of(self._block_at(*span), trivial))

    def _timing_of(self, spans: Sequence[Span], stack: int) -> Timing:
        return replace(super()._timing_of(spans, stack), spent=by_operation(self.image, self._expenses(spans)))

    def _visits(self, spans: Sequence[Span]) -> Iterator[Visit]:
        trivial = frozenset[str]()
        for span in spans:
            yield span, trivial
            _, trivial = self._roles_of(span, trivial)

    def _kinds(self, visit: Visit) -> list[Kind]:
        return [KIND_OF_ROLE[role] for role in self._roles_of(*visit)[0]]

    def _expenses(self, spans: Sequence[Span]) -> Iterator[Expense]:
        for (visit, edge), count in Counter(zip(self._visits(spans), edges_of(spans))).items():
            for each, kind, cycles in zip(self._block_at(*visit[0]), self._kinds(visit), self._cycles_between(*edge)):
                yield each.decoded.address, kind, count * cycles
