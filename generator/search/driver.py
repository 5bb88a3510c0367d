"""Finds a solution for each piece: from a plan if there is one, else by rounds of annealing."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from joblib import Parallel, delayed

from ...schedules import SCHEDULES, Plan, PlanBook, Schedule
from ..errors import RequestError
from .anneal import BEST, anneal
from .problem import Allocation, Costs, Genome, Graph, Problem
from .seeds import seed
from .tables import CYCLE, INFEASIBLE

Progress = Callable[[int, int], None]
"""Is told the steps done and the steps planned."""

STEPS_PER_NODE = {"product": 9000, "hot": 1500, "cold": 150}
"""Annealing steps for each node of a piece, at effort 1."""
ROUNDS = ((12, 60), (4, 50), (2, 36))
"""Restarts matter more than long runs. Each round: how many runs go on, and their starting temperature."""
COLD = 12
SEED_SCHEDULES = ("strips", "operand-scanning")
CHUNK = 20_000
"""Steps between looks at the progress bar and at Ctrl-C."""


@dataclass(eq=False)
class Task:
    """One piece to solve."""

    computes: str
    budget: str
    graphs: dict[str, Graph]
    costs: Costs
    hot: bool
    moves_needed: Callable[[Allocation], int] = lambda allocation: 0
    """Register moves that the piece's surroundings would add. The annealer cannot see them."""


@dataclass(frozen=True)
class Candidate:
    variant: str
    problem: Problem
    genome: Genome
    cost: int


@dataclass
class Searcher:
    """Solves tasks. A plan in `book` is taken as it is, and each new solution is added to it."""

    book: PlanBook
    earlier: PlanBook
    """Plans to start a search from, whatever budget they were made for."""
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    """The orders that the products of `mul` and of `sqr` have to keep. An operation with none is searched."""
    effort: float = 1
    seed: int = 0
    progress: Progress | None = None

    def solve(self, tasks: Sequence[Task]) -> list[Allocation]:
        problems = [self._problems(task) for task in tasks]
        keys = [tuple((each.graph_hash, each.costs_hash) for each in variants.values()) for variants in problems]
        distinct = dict(zip(reversed(keys), reversed(list(zip(tasks, problems)))))
        pools = {key: self._planned(variants) for key, (_, variants) in distinct.items()}
        open_keys = [key for key, pool in pools.items() if not pool]
        chosen = {key: pool[0] for key, pool in pools.items() if pool}
        for key, pool in zip(open_keys, self._search([distinct[key] for key in open_keys])):
            chosen[key] = self._choose(distinct[key][0], pool)
        return [variants[chosen[key].variant].allocation(chosen[key].genome) for key, variants in zip(keys, problems)]

    def _problems(self, task: Task) -> dict[str, Problem]:
        problems = {name: Problem(graph, task.costs) for name, graph in task.graphs.items()}
        for name, problem in problems.items():
            sites = {i: node.site for i, node in enumerate(problem.nodes) if node.site}
            if fixed := {i for i, site in sites.items() if site.operation in self.schedules}:
                order = problem.cost(seed(problem, self._seed_orders()[0]))[1].order
                problems[name] = Problem(problem.graph, task.costs, [i for i in order if i in fixed])
        return problems

    def _seed_orders(self) -> list[dict[str, Schedule]]:
        return [{"mul": SCHEDULES[name], "sqr": SCHEDULES[name], **self.schedules} for name in SEED_SCHEDULES]

    def _planned(self, problems: dict[str, Problem], any_budget: bool = False) -> list[Candidate]:
        return [
            _candidate(name, problem, Genome(*plan.genome()))
            for name, problem in problems.items()
            for plan in (self.earlier if any_budget else self.book).for_graph(problem.graph_hash)
            if any_budget or plan.costs == problem.costs_hash
        ]

    def _starts(self, task: Task, problems: dict[str, Problem]) -> list[Candidate]:
        seeds = {
            (start.variant, start.genome): start
            for name, problem in problems.items()
            for schedules in self._seed_orders()
            for interleaved in (False, True)
            for start in [_candidate(name, problem, seed(problem, schedules, interleaved))]
        }
        starts = [each for each in (*self._planned(problems, True), *seeds.values()) if each.cost < INFEASIBLE]
        if not starts:
            raise RequestError(f"{task.computes} does not fit in {task.budget}. Allow more registers")
        return sorted(starts, key=lambda each: each.cost)

    def _steps(self, task: Task, problem: Problem) -> int:
        """The steps of one round."""
        kind = "product" if any(node.site for node in problem.nodes) else "hot" if task.hot else "cold"
        nodes = len(problem.graph.nodes)
        return int(self.effort * STEPS_PER_NODE[kind] * nodes) // len(ROUNDS) if nodes > 1 else 0

    def _search(self, work: Sequence[tuple[Task, dict[str, Problem]]]) -> list[list[Candidate]]:
        starts = [self._starts(*each) for each in work]
        steps = [self._steps(task, pool[0].problem) for (task, _), pool in zip(work, starts)]
        runner = _Runner(self.seed, sum(steps) * len(ROUNDS), self.progress)
        pools, seen = starts, [pool[:] for pool in starts]
        for runs, heat in ROUNDS:
            jobs = [
                (i, pool[run % len(pool)], steps[i] // runs, heat)
                for i, pool in enumerate(pools)
                for run in range(runs if steps[i] else 0)
            ]
            results = runner.run([job[1:] for job in jobs])
            pools = [[] for _ in pools]
            for (i, *_), result in sorted(zip(jobs, results), key=lambda pair: pair[1].cost):
                pools[i].append(result)
                seen[i].insert(0, result)
        return seen

    def _choose(self, task: Task, pool: list[Candidate]) -> Candidate:
        best, lowest = pool[0], INFEASIBLE
        for each in sorted(pool, key=lambda each: each.cost):
            if each.cost < lowest:
                cost = each.cost + CYCLE * task.moves_needed(each.problem.allocation(each.genome))
                best, lowest = (each, cost) if cost < lowest else (best, lowest)
        order, problem = Plan.spell(*best.genome), best.problem
        described = {
            "computes": task.computes,
            "variant": best.variant,
            "budget": task.budget,
            "order": order,
        }
        self.book.plans.append(Plan(cost=best.cost, graph=problem.graph_hash, costs=problem.costs_hash, **described))
        return best


def _candidate(variant: str, problem: Problem, genome: Genome) -> Candidate:
    cost, repaired = problem.cost(genome)
    return Candidate(variant, problem, repaired, cost)


class _Runner:
    """Anneals on all cores. Each run has a seed of its own, so results do not depend on the threads."""

    def __init__(self, seed: int, total: int, progress: Progress | None) -> None:
        self.seed, self.total, self.progress = seed, total, progress
        self.done = 0
        self._lock, self._stop = threading.Lock(), threading.Event()

    def run(self, jobs: Sequence[tuple[Candidate, int, int]]) -> list[Candidate]:
        repeats: dict[tuple[str, str], int] = {}
        calls = []
        for start, steps, heat in jobs:
            key = start.problem.graph_hash, start.problem.costs_hash
            repeats[key] = repeats.get(key, 0) + 1
            calls.append(delayed(self._anneal)(start, steps, heat, f"{self.seed} {key} {heat} {repeats[key]}"))
        try:
            results: list[Candidate] = Parallel(n_jobs=-1, backend="threading")(calls) if calls else []
        except KeyboardInterrupt:
            self._stop.set()
            raise
        return results

    def _anneal(self, start: Candidate, steps: int, heat: int, seed: str) -> Candidate:
        work, cost = start.problem.work(), start.cost
        orders, choices = (np.array([row] * 4, np.int32) for row in start.genome)
        state = np.array([int.from_bytes(hashlib.sha256(seed.encode()).digest()[:8], "little")], np.uint64)
        for begin in range(0, steps, CHUNK):
            if self._stop.is_set():
                break
            end = min(steps, begin + CHUNK)
            hot, cold = (heat + (COLD - heat) * at // steps for at in (begin, end))
            cost = anneal(work, orders, choices, state, end - begin, hot, cold)
            with self._lock:
                self.done += end - begin
                if self.progress:
                    self.progress(self.done, self.total)
        return replace(start, genome=Genome(tuple(orders[BEST].tolist()), tuple(choices[BEST].tolist())), cost=cost)
