"""The evaluation of Liu, Longa, Pereira, Reparaz and Seo, on simulated traces or on recorded ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from math import isfinite
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..inputs import Location
from .core import add_moments
from .lanes import LANES
from .lockstep import Words, in_lanes
from .scope import REACH, Attacker, Scope
from .statistics import Attack, Correlation, Floats, Moments, TTest
from .subject import COMBS, EXCHANGES, Subject

TESTS = ("point", "key", "cpa")
FEWEST_TRACES, MOST_TRACES = 512, 10**9
"""With fewer, t is too far from normal for the thresholds to hold."""
MOST_RECORDED_SAMPLES = 10**6
POINTS = 8 * LANES
"""Random points are drawn from so many."""
RANGE = 1e50
CHUNK = 1 << 22
"""How many recorded samples are in memory at a time."""
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Evaluation:
    """What `simulate` or `analyse` has found."""

    source: str
    """The function, or the file of traces."""
    simulated: bool
    samples: int
    tests: list[TTest]
    attack: Attack | None
    countermeasures: Sequence[str] = ()
    frozen: bool = False
    noise: float = 0

    @property
    def passed(self) -> bool:
        return not any(each.leaks for each in self.tests) and not (self.attack and self.attack.succeeds)

    def to_json(self) -> str:
        data = {"format": 1, **vars(self), "passed": self.passed}
        data["tests"] = [
            {**vars(each), "t": each.t.round(2).tolist(), "largest": each.largest, "leaks": [*map(asdict, each.leaks)]}
            for each in self.tests
        ]
        if attack := self.attack:
            data["attack"] = {**vars(attack), "correlations": attack.correlations.tolist(), "succeeds": attack.succeeds}
        return json.dumps(data, indent=2) + "\n"


def simulate(
    folder: Location,
    function: str | None = None,
    *,
    tests: Sequence[str] = (),
    traces: int = 5000,
    frozen: bool = False,
    noise: float = 16,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """Run `tests`, or all that suit the function, on at least so many traces each. `noise` is a standard deviation.

    Raises `InputError` for a request that cannot be met, and `Unproved` if the code cannot be built or simulated.
    """
    if not FEWEST_TRACES <= traces <= MOST_TRACES:
        raise InputError(f"{traces:,} traces are out of range. Use {FEWEST_TRACES} to {MOST_TRACES:,}")
    if not (isfinite(noise) and 0 <= noise <= 1000 and seed >= 0):
        raise InputError("the noise has to be from 0 to 1,000, and the seed may not be negative")
    subject = Subject.read(Path(folder), function, (*EXCHANGES, *COMBS), "protected function that the lab can trace")
    names, draw = _chosen(tests, subject), np.random.default_rng(seed)
    lab = _Lab(subject, Scope(subject, frozen, draw), draw, noise)
    batches = -(-traces // LANES)

    def counted(name: str) -> Iterator[int]:
        for batch in range(batches):
            yield batch
            if progress:
                progress(names.index(name) * batches + batch + 1, len(names) * batches)

    found = [lab.t_test(name, counted(name)) for name in names if name != "cpa"]
    attack = lab.attack(counted("cpa")) if "cpa" in names else None
    return Evaluation(subject.entry.symbol, True, lab.samples, found, attack, subject.countermeasures, frozen, noise)


def _chosen(typed: Sequence[str], subject: Subject) -> list[str]:
    suited = TESTS if subject.peer else ["key"]
    names = {*(typed if isinstance(typed, str) else " ".join(typed)).lower().replace(",", " ").split()}
    if unsuited := sorted(names - {*suited}):
        raise InputError(f"{subject.entry.symbol} has no test {unsuited[0][:40]!r}. Choose from: {', '.join(suited)}")
    return [each for each in suited if each in names or not names]


def _first_points(subject: Subject, count: int) -> Words:
    return in_lanes(np.array([[*each] for each in islice(subject.points(), count)], np.uint8))


class _Lab:
    def __init__(self, subject: Subject, scope: Scope, draw: np.random.Generator, noise: float) -> None:
        self._subject, self._scope, self._draw, self._noise = subject, scope, draw, noise
        self._points = _first_points(subject, POINTS) if subject.peer else np.zeros((0, 0), np.uint32)
        self.samples = len(scope.record({}))

    def t_test(self, classes: str, batches: Iterator[int]) -> TTest:
        """The first half of the lanes is the fixed class."""
        scope, moments = self._scope, Moments(self.samples)
        name, is_fixed = "peer" if classes == "point" else self._subject.key.name, np.arange(LANES) < LANES // 2
        for batch in batches:
            drawn = (
                self._points[:, self._indices()] if classes == "point" else scope.random_words(len(scope.fixed(name)))
            )
            samples = scope.record({name: np.where(is_fixed, scope.fixed(name), drawn)})
            if not batch:
                scope.cross_check(samples)
            add_moments(moments.sums, samples)
            moments.counts += LANES // 2
        return moments.test(classes, moments.t(self._noise, self._draw), scope.place)

    def attack(self, batches: Iterator[int]) -> Attack:
        groups = np.split(self._points, POINTS // LANES, axis=1)
        attacker = Attacker(self._subject, groups[0])
        predictions = np.concatenate([*map(attacker.predict, groups)])
        near = range(max(0, attacker.sample - REACH), min(self.samples, attacker.sample + REACH))
        correlation = Correlation(attacker.guesses, len(near))
        for batch in batches:
            samples = self._scope.record({"peer": self._points[:, (chosen := self._indices())]})
            if not batch:
                self._scope.cross_check(samples)
            noise = self._draw.normal(0, self._noise, (LANES, len(near)))
            correlation.add(predictions[chosen], samples[near.start : near.stop].T + noise)
        return correlation.attack(attacker.target)

    def _indices(self) -> NDArray[np.int64]:
        return self._draw.integers(0, POINTS, LANES)


def analyse(
    traces: Location,
    classes: Location | None = None,
    *,
    peers: Location | None = None,
    folder: Location | None = None,
    function: str | None = None,
) -> Evaluation:
    """A t-test on a .npy file with a row for each trace. `classes` has 0 or 1 for each, or else they alternate.

    With `peers`, which has the bytes of each trace's peer, it is a CPA on a `function` of `folder` instead.
    Raises `InputError` for files that cannot be read or do not fit together.
    """
    recorded = _loaded(traces, 2, "a row of numbers for each trace")
    if len(recorded) < FEWEST_TRACES or not 0 < recorded.shape[1] <= MOST_RECORDED_SAMPLES:
        raise InputError(
            f"{traces} has {len(recorded):,} traces of {recorded.shape[1]:,} samples. Give {FEWEST_TRACES} rows or "
            f"more, of at most {MOST_RECORDED_SAMPLES:,} samples each"
        )
    if peers is None:
        return Evaluation(Path(traces).name, False, recorded.shape[1], [_recorded_test(recorded, classes)], None)
    if folder is None or classes is not None:
        raise InputError("an attack with --peers needs the folder whose code made the traces, and takes no --classes")
    subject = Subject.read(Path(folder), function, EXCHANGES, "protected key exchange")
    return Evaluation(Path(traces).name, False, recorded.shape[1], [], _recorded_attack(recorded, peers, subject))


def _loaded(path: Location, dimensions: int, content: str, rows: int | None = None) -> NDArray[Any]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, SyntaxError, TokenError) as error:
        cause = (
            getattr(error, "strerror", None) or "it is no array of numbers as numpy.save writes it. Save it with that"
        )
        raise InputError(f"cannot read {path}: {cause}") from None
    if array.ndim != dimensions or array.dtype.kind not in "biuf" or rows not in (None, len(array)):
        raise InputError(f"{path} has the shape {array.shape} and the type {array.dtype}, and should have {content}")
    return np.asarray(array)


def _chunks(recorded: NDArray[Any], rows: int) -> Iterator[tuple[slice, Floats]]:
    """Less the first trace, so that an offset does not drown the sums of squares."""
    largest = 0
    for start in range(0, len(recorded), rows):
        chunk = recorded[start : start + rows].astype(float) - recorded[0].astype(float)
        if not (size := np.abs(chunk).max()) < RANGE:
            raise InputError(f"some samples are not finite numbers below {RANGE:g}. Leave their traces out")
        largest = max(largest, size)
        yield slice(start, start + rows), chunk
    if largest < 1 / RANGE:
        raise InputError("all traces are the same, so a test of them means nothing. Is the probe connected?")


def _recorded_test(recorded: NDArray[Any], path: Location | None) -> TTest:
    count, moments = len(recorded), Moments(recorded.shape[1])
    classes = np.arange(count) % 2 if path is None else _loaded(path, 1, f"0 or 1 for each of {count:,} traces", count)
    if not np.isin(classes, (0, 1)).all() or min(classes.sum(), count - classes.sum()) < FEWEST_TRACES // 4:
        raise InputError(f"{path} has to give each trace the class 0 or 1, and each class {FEWEST_TRACES // 4} traces")
    for rows, chunk in _chunks(recorded, CHUNK // recorded.shape[1]):
        moments.add(chunk, classes[rows])
    return moments.test("recorded", moments.t())


def _recorded_attack(recorded: NDArray[Any], path: Location, subject: Subject) -> Attack:
    assert subject.peer
    points = _loaded(
        path, 2, wanted := f"{subject.peer.size} bytes for each of {len(recorded):,} traces", len(recorded)
    )
    if points.shape[1] != subject.peer.size or not np.isin(points, range(256)).all():
        raise InputError(f"{path} should have {wanted}")
    if (row := next((i for i, each in enumerate(points) if not subject.takes(bytes(each.astype(np.uint8)))), -1)) >= 0:
        raise InputError(f"row {row} of {path} is no public key. Each peer has to be a point of the curve")
    if len(np.unique(points[:FEWEST_TRACES], axis=0)) < FEWEST_TRACES // 4:
        raise InputError(f"most peers in {path} are the same, so an attack means nothing. Record with random ones")
    attacker = Attacker(subject, _first_points(subject, LANES))
    correlation = Correlation(attacker.guesses, recorded.shape[1])
    for rows, chunk in _chunks(recorded, min(LANES, CHUNK // recorded.shape[1])):
        filled = np.resize(points[rows].astype(np.uint8), (LANES, subject.peer.size))
        correlation.add(attacker.predict(in_lanes(filled))[: len(chunk)], chunk)
    return correlation.attack(attacker.target)
