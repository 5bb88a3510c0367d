"""Where a search starts. Annealing moves a few nodes at a time, so it keeps the shape of the order it is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...schedules import SCHEDULES, Schedule
from .problem import Genome, Problem
from .runs import Candidate
from .seeds import seed
from .tables import EVICT, INFEASIBLE, TAKE

_STRIPS = SCHEDULES["strips"]


def _strips(more: int) -> Schedule:
    return replace(_STRIPS, order=lambda site: _STRIPS.order(site, e=max(1, site.cached + more)))


SEED_SCHEDULES = (_STRIPS, *map(_strips, (0, 2, 3)), SCHEDULES["operand-scanning"])
"""The best width of a strip depends on what else needs registers, and the search rarely finds another."""
UNIFORM_CHOICES = [take << TAKE | evict << EVICT for take in (0, 1) for evict in (0, 1, 2)]
HOPELESS_PERCENT = 15
"""A seed that costs this much more than the best seed is dropped."""


def starts(
    problems: Mapping[str, Problem], earlier: Sequence[Candidate], schedules: Mapping[str, Schedule]
) -> list[Candidate]:
    """Earlier solutions and promising seeds: the best of each variant, then the second best of each, and so on."""
    seeds = [each for name, problem in problems.items() for each in _seeds(name, problem, schedules)]
    limit = min(each.cost for each in seeds) * (100 + HOPELESS_PERCENT) // 100
    distinct = {(each.variant, each.genome): each for each in (*earlier, *seeds) if each.cost <= limit}
    ranks: Counter[str] = Counter()

    def rank(start: Candidate) -> int:
        ranks[start.variant] += 1
        return ranks[start.variant]

    feasible = (each for each in distinct.values() if each.cost < INFEASIBLE)
    return sorted(sorted(feasible, key=lambda each: each.cost), key=rank)


def _seeds(variant: str, problem: Problem, schedules: Mapping[str, Schedule]) -> list[Candidate]:
    searched = any(node.site and node.site.operation not in schedules for node in problem.nodes)
    genomes = dict.fromkeys(
        seed(problem, {"mul": each, "sqr": each, **schedules}, interleaved)
        for each in SEED_SCHEDULES[: None if searched else 1]
        for interleaved in (False, True)
    )
    return [_with_best_choice(variant, problem, genome.order) for genome in genomes]


def _with_best_choice(variant: str, problem: Problem, order: tuple[int, ...]) -> Candidate:
    """The same choice for all nodes but the last, whose choice means something else."""
    genomes = (Genome(order, (choice,) * (len(order) - 1) + (0,)) for choice in UNIFORM_CHOICES)
    return min((Candidate.of(variant, problem, each) for each in genomes), key=lambda each: each.cost)
