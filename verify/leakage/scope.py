"""Records batches of traces of a subject, and predicts them for guesses at its key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ..errors import Unproved
from ..tested.generator import pool
from .lanes import LANES
from .lockstep import Lockstep, Samples, Words, address_of, in_all_lanes
from .reference import Reference
from .statistics import Floats
from .subject import Subject

POOL_WORDS = 512
"""More than any function draws, so that no byte comes twice."""
GUESSES = 16
REACH = 32
"""How many simulated samples on either side of its target the attack looks at."""
MOST_LIKENESS = 0.3
"""The correlation between two guesses' predictions above which a sample does not tell them apart."""


class Scope:
    """A frozen generator gives only zeros. The function then computes just what an unprotected one would."""

    def __init__(self, subject: Subject, is_frozen: bool, draw: np.random.Generator) -> None:
        self._subject, self._is_frozen, self._draw = subject, is_frozen, draw
        self._machine, self._frozen_pool = Lockstep(subject.architecture, subject.image), pool(bytes(4 * POOL_WORDS))
        self._fixed = {name: in_all_lanes(content) for name, content in subject.strings.items()}
        self._pool = in_all_lanes(self._frozen_pool)
        self._buffers: list[Words] = []
        self._addresses = np.zeros(0, np.int64)
        if "context" in self._fixed:
            self._set_context_up()

    def random_words(self, count: int) -> Words:
        return self._draw.integers(0, 1 << 32, (count, LANES), np.uint32)

    def _next_pool(self) -> Words:
        if not self._is_frozen:
            self._pool[-POOL_WORDS:] = self.random_words(POOL_WORDS)
        return self._pool

    def _set_context_up(self) -> None:
        subject, context = self._subject, self._fixed["context"]
        arguments = [address_of(0), subject.arguments[-2], address_of(1)]
        self._machine.start(subject.symbol_of("fourq-blinding-init"), [context, self._next_pool()], arguments)
        self._machine.finish()
        self._fixed["context"] = self._machine.buffer(0, len(context))

    def fixed(self, name: str) -> Words:
        return self._fixed[name]

    def record(self, changed: Mapping[str, Words]) -> Samples:
        """With no noise. The next recording overwrites them."""
        subject, self._buffers = self._subject, [*{**self._fixed, **changed}.values(), self._next_pool()]
        self._machine.start(subject.entry.symbol, self._buffers, subject.arguments)
        samples, self._addresses = self._machine.record(subject.window)
        if "context" in self._fixed and not self._is_frozen:
            # Each lane is a device, whose blinding point goes on from call to call.
            self._fixed["context"] = self._machine.buffer(0, len(self._fixed["context"]))
        return samples

    def place(self, sample: int) -> tuple[str, str]:
        """Where the instruction of a sample is, and its text."""
        address = int(self._addresses[sample])
        return self._subject.image.describe(address), self._machine.decoded(address).text

    def cross_check(self, samples: Samples) -> None:
        """The first and the last trace of the latest recording have to be those that Unicorn gives."""
        subject = self._subject
        for lane in (0, LANES - 1):
            buffers = [each[:, lane].astype("<u4").tobytes() for each in self._buffers]
            wanted, found = self._reference.trace(subject.entry.symbol, buffers, subject.arguments), samples[:, lane]
            if wanted != found.tolist():
                first = next((i for i, pair in enumerate(zip(wanted, found)) if pair[0] != pair[1]), -1)
                raise Unproved("the simulator and Unicorn disagree, so there is no result", self.place(first)[0])

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self._subject.architecture, self._subject.image, self._subject.window)


class _Guess:
    """What a key gives on one batch of points, by sample and lane, less each sample's mean."""

    def __init__(self, key: Words, samples: Samples) -> None:
        self.key = key
        self.centred: Floats = samples - samples.mean(1, keepdims=True)
        self.power: Floats = (self.centred**2).sum(1)

    def likeness(self, own: slice, other: _Guess, theirs: slice | int) -> Floats:
        """The size of each sample's correlation with the other's. It is 1 where one does not depend on the point."""
        covariance = (self.centred[own] * other.centred[theirs]).sum(-1)
        found: Floats = (np.abs(covariance) + 1) / np.sqrt(self.power[own] * other.power[theirs] + 1)
        return found


def _telling_sample(right: _Guess, wrong: Sequence[_Guess]) -> int:
    """The sample that tells the most guesses from the right one, and of those the one that varies most."""
    told_apart = np.sum([right.likeness(slice(None), each, slice(None)) < MOST_LIKENESS for each in wrong], axis=0)
    return int(np.lexsort((right.power, told_apart))[-1])


def _is_rival(right: _Guess, guess: _Guess, sample: int) -> bool:
    """A key that only exchanges two values predicts a neighbouring sample of the right one, and would tie with it."""
    near = slice(max(0, sample - REACH), sample + REACH)
    varies = right.power[near] > 0
    return bool(varies[sample - near.start] and right.likeness(near, guess, sample)[varies].max() < MOST_LIKENESS)


class Attacker:
    """Knows the code and the points, and predicts one sample for the test key's leading bits and for other ones."""

    def __init__(self, subject: Subject, points: Words) -> None:
        """It chooses the guesses and the sample by one batch of points."""
        self._scope, self._name = Scope(subject, True, np.random.default_rng(0)), subject.key.name
        right, *wrong = [_Guess(key, self._record(key, points)) for key in self._candidates()]
        self.sample = _telling_sample(right, wrong)
        # Keys that give this sample the same values are one guess.
        rivals = {each.centred[self.sample].tobytes(): each for each in wrong if _is_rival(right, each, self.sample)}
        self._keys = [each.key for each in (right, *rivals.values())]
        self.guesses, self.target = len(self._keys), ": ".join(self._scope.place(self.sample))

    def _candidates(self) -> list[Words]:
        """The test key and then random ones, each in all lanes."""
        true = self._scope.fixed(self._name)
        others = self._scope.random_words(len(true))[:, : GUESSES - 1].T
        return [true, *(np.repeat(each[:, None], LANES, axis=1) for each in others)]

    def _record(self, key: Words, points: Words) -> Samples:
        return self._scope.record({self._name: key, "peer": points})

    def predict(self, points: Words) -> Floats:
        """By lane and guess."""
        return np.transpose([self._record(key, points)[self.sample].astype(float) for key in self._keys])
