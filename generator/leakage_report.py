"""The leakage lab's findings in words, and as a page with charts."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from ..verify.leakage import Attack, Evaluation, TTest
from .errors import RequestError
from .explore.charts import chart
from .explore.files import check_destinations, write_all
from .explore.report import TEMPLATES
from .explore.style import LOAD, MUTED, SPILL

MOST_LEAKS = 10
MOST_POINTS = 2000
CAVEAT = "Passing in a model is no evidence about a chip."
_CLASSES = {"point": "Fixed against random points", "key": "Fixed against random keys", "recorded": "Class 0 against 1"}


def describe_setting(evaluation: Evaluation) -> str:
    if not evaluation.simulated:
        return f"{evaluation.source}: recorded traces of {evaluation.samples:,} samples."
    generator, measures = "frozen" if evaluation.frozen else "on", ", ".join(evaluation.countermeasures)
    return (
        f"{evaluation.source}, of a library with {measures}. The generator is {generator}.\n"
        f"Simulated traces of {evaluation.samples:,} instructions, with noise of {evaluation.noise:g}. They start "
        "after the randomisation, and agree with Unicorn's where they were compared."
    )


def describe_test(test: TTest) -> str:
    verdict = "leaks" if test.leaks else "no leak found"
    figures = f"The largest |t| is {test.largest:.1f} in {test.traces:,} traces, and the threshold {test.threshold:.1f}"
    return f"{_CLASSES[test.classes]}: {verdict}. {figures}."


def describe_attack(attack: Attack) -> str:
    (right, *wrong), count = attack.correlations[-1], attack.traces[-1]
    verdict = "finds the key's leading bits" if attack.succeeds else "no key found"
    return (
        f"CPA: {verdict}. In {count:,} traces the right guess has a correlation of {right:.4f} and the best of "
        f"{len(wrong)} others {max(wrong, default=0):.4f}, "
        f"where chance gives up to {attack.threshold / count**0.5:.4f}."
    )


@chart
def _t_over_time(test: TTest) -> Figure:
    """A long trace is drawn as the least and the largest t of each stretch, so that no peak is lost."""
    figure, starts = Figure((9, 2.6), layout="constrained"), range(0, len(test.t), -(-len(test.t) // MOST_POINTS))
    axes = figure.subplots()
    extremes = np.column_stack([each.reduceat(test.t, starts) for each in (np.minimum, np.maximum)])
    axes.plot(np.repeat(starts, 2), extremes.ravel(), color=LOAD, linewidth=0.6)
    for sign in (1, -1):
        axes.axhline(sign * test.threshold, color=SPILL, linewidth=1, linestyle="--")
    axes.set(xlabel="sample", ylabel="t", xlim=(0, len(test.t)))
    return figure


@chart
def _correlation_by_traces(attack: Attack) -> Figure:
    figure = Figure((9, 3), layout="constrained")
    axes = figure.subplots()
    others = axes.plot(attack.traces, attack.correlations[:, 1:], color=MUTED, linewidth=0.6)
    for line in others[:1]:
        line.set_label("other guesses")
    axes.plot(attack.traces, attack.correlations[:, 0], color=LOAD, linewidth=2, label="the right guess")
    axes.plot(attack.traces, attack.threshold / np.sqrt(attack.traces), "--", color=SPILL, label="the most by chance")
    axes.set(xlabel="traces", ylabel="largest correlation", xscale="log", ylim=(0, None))
    # A short run spans less than a power of ten, and would have no labelled tick.
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if attack.traces[-1] < 100 * attack.traces[0] else (1,)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.legend()
    return figure


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise RequestError(f"cannot tell what to write to {path}. Use -o report.html")
    check_destinations(path, None)


def write_leakage_report(evaluation: Evaluation, path: str | PathLike[str]) -> None:
    """Write one HTML page with the charts, which needs no other file. Raises `RequestError` if that cannot be done."""
    check_destination(path := Path(path))
    write_all({path: _html(evaluation)}, path)


def _html(evaluation: Evaluation) -> str:
    attack = evaluation.attack
    return TEMPLATES.get_template("leakage.html.j2").render(
        evaluation=evaluation,
        setting=describe_setting(evaluation),
        caveat=CAVEAT,
        tests=[(each, describe_test(each), _t_over_time(each)) for each in evaluation.tests],
        attack=attack and (describe_attack(attack), _correlation_by_traces(attack)),
        most=10 * MOST_LEAKS,
    )
