"""How long the search may take, and how it reports its progress."""

import pytest
from limbsmith.generator import Options
from limbsmith.generator.api import draft_kernel
from limbsmith.generator.options import Setup
from limbsmith.generator.search import budget, runs

MARGIN = 1.7


@pytest.mark.parametrize(("nodes", "limit", "other_seconds"), [(230, 30, 5), (700, 120, 5), (2600, 600, 60)])
def test_the_largest_products_fit_their_time_limits(nodes, limit, other_seconds):
    work = max(budget.piece_work("product", each) for each in range(nodes + 1))
    assert MARGIN * (work / budget.WORK_PER_SECOND + other_seconds) <= limit


def test_many_pieces_share_one_limit():
    wanted = [budget.piece_work(kind, 400) for kind in ("product", "hot", "cold")] * 40
    shares = budget.share_out(wanted, 1)
    assert MARGIN * (sum(shares) / budget.WORK_PER_SECOND + 60) <= 300
    assert shares[0] > shares[1] > shares[2] > 0
    assert budget.share_out(wanted[:3], 2) == [2 * each for each in wanted[:3]]


def reports(effort):
    told = []
    setup = Setup("cortex-m4", Options(effort=effort, jobs=1), lambda *each: told.append(each))
    draft_kernel(setup, None, ["mul-wide", "sqr-wide"], 160)
    return told


def test_progress_ends_at_the_total_and_no_more_steps_are_taken(monkeypatch):
    anneal, spent = runs.anneal, []

    def counted(work, orders, choices, random, steps, hot, cold):
        spent.append(steps * budget.step_work(len(work.nodes)))
        return anneal(work, orders, choices, random, steps, hot, cold)

    monkeypatch.setattr(runs, "anneal", counted)
    monkeypatch.setattr(budget, "WORK_PER_SECOND", 1)
    told = reports(0.0731)
    assert told == sorted(told)
    done, total = told[-1]
    assert 0.99 * total < sum(spent) <= total == done


def test_a_short_search_shows_no_progress():
    assert reports(0.05) == []
