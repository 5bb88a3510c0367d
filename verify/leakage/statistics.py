"""Welch's t-test and correlation, from running sums. Neither keeps a trace."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

FALSE_ALARMS = 1e-5
"""How often a whole test may fail by chance."""
CERTAIN = 1e9
GROWTH = 1.15
"""Between the numbers of traces at which correlations are noted."""
Floats = NDArray[np.float64]


def threshold(comparisons: int) -> float:
    """In standard deviations. The usual 4.5 is for one sample, and some of several thousand pass it by chance."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / (2 * comparisons))


@dataclass(frozen=True)
class Leak:
    """A sample whose |t| is above the threshold."""

    sample: int
    t: float
    where: str = ""
    instruction: str = ""
    """Both only for simulated traces."""


@dataclass(frozen=True)
class TTest:
    """Fixed against random."""

    classes: str
    """What they differ in."""
    traces: int
    t: Floats
    threshold: float
    leaks: list[Leak]
    """The strongest first. An instruction that runs several times is listed once."""

    @property
    def largest(self) -> float:
        return float(np.abs(self.t).max())


@dataclass(frozen=True)
class Attack:
    """Correlation power analysis. Guess 0 has the leading bits of the test key."""

    target: str
    """The instruction whose leakage is predicted."""
    traces: list[int]
    correlations: Floats
    """For each of those numbers of traces and each guess, the largest of any sample."""
    threshold: float
    """In standard deviations, each of which is 1/sqrt(traces)."""

    @property
    def succeeds(self) -> bool:
        """Some guess comes first by chance, so the right one also has to stand out."""
        last = self.correlations[-1]
        return bool(last.argmax() == 0 and last[0] * self.traces[-1] ** 0.5 > self.threshold)


class Moments:
    def __init__(self, samples: int) -> None:
        self.counts, self.sums = np.zeros((2, 1)), np.zeros((2, 2, samples))
        """`sums` is by class, power less one, and sample."""

    def add(self, traces: Floats, classes: NDArray[Any]) -> None:
        for group in range(2):
            own = traces[classes == group]
            self.counts[group] += len(own)
            self.sums[group] += own.sum(0), (own**2).sum(0)

    def t(self, noise: float = 0, draw: np.random.Generator | None = None) -> Floats:
        """Gaussian noise on every sample would shift each mean and add to each variance, so it is added to those."""
        means = self.sums[:, 0] / self.counts
        variances = np.maximum(self.sums[:, 1] - self.counts * means**2, 0) / (self.counts - 1) + noise**2
        if draw:
            means = means + draw.normal(0, noise / np.sqrt(self.counts), means.shape)
        # Two classes that are constant leak exactly if they differ.
        difference, error = means[0] - means[1], np.sqrt((variances / self.counts).sum(0))
        found: Floats = np.divide(difference, error, out=CERTAIN * np.sign(difference), where=error > 0)
        return found

    def test(self, classes: str, t: Floats, place: Callable[[int], tuple[str, str]] | None = None) -> TTest:
        most, leaks = threshold(len(t)), dict[object, Leak]()
        for sample in np.argsort(-np.abs(t), kind="stable")[: np.count_nonzero(np.abs(t) > most)].tolist():
            where, text = place(sample) if place else ("", "")
            leaks.setdefault(where or sample, Leak(sample, float(t[sample]), where, text))
        return TTest(classes, int(self.counts.sum()), t, most, list(leaks.values()))


class Correlation:
    def __init__(self, guesses: int, samples: int) -> None:
        self._count, self._products = 0, np.zeros((guesses, samples))
        self._predicted, self._measured = np.zeros((2, guesses)), np.zeros((2, samples))
        self._noted: dict[int, Floats] = {}

    def add(self, predictions: Floats, traces: Floats) -> None:
        """Both have a row for each trace."""
        self._count += len(traces)
        self._products += predictions.T @ traces
        self._predicted += predictions.sum(0), (predictions**2).sum(0)
        self._measured += traces.sum(0), (traces**2).sum(0)
        if self._count >= GROWTH * max(self._noted, default=0):
            self._note()

    def _note(self) -> None:
        covariance = self._products - np.outer(self._predicted[0], self._measured[0]) / self._count
        predicted, measured = (each[1] - each[0] ** 2 / self._count for each in (self._predicted, self._measured))
        spreads = np.sqrt(np.maximum(np.outer(predicted, measured), 0))
        correlations = np.divide(covariance, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        self._noted[self._count] = np.abs(correlations).max(1)

    def attack(self, target: str) -> Attack:
        self._note()
        return Attack(target, list(self._noted), np.array(list(self._noted.values())), threshold(self._products.size))
