"""Runs a microprogram that has no hazard on the model, with numbers: to test it, or to refute it."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence

from ..replay import Counterexample
from ..rfc7748 import clamped, reference
from .datapath import RADIX, Datapath, Number, limbs_of, weighed
from .ladder import CURVE
from .microcode import Shape, Word, execute

P = CURVE.prime
POINTS = (9, 2)
"""One on the curve and one on the twist."""


class _Request(Datapath):
    def __init__(self, parameters: Mapping[str, int], shape: Shape, scalar: int, u: int, randomness: int) -> None:
        super().__init__(parameters)
        self.parameters, self.u = parameters, u
        self.scalar = clamped(CURVE, scalar)
        self.factor, self.blinding = randomness % (1 << 254) | 1, (randomness >> 288) % (1 << shape.blinding_bits)
        self.position, self.swap = shape.steps, 0
        self.emitted: list[int] = []

    def fit(self, value: int, bits: int, what: str) -> int:
        return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)

    def split(self, value: int) -> tuple[int, int]:
        return value % (1 << RADIX), value >> RADIX

    def read(self, if_clear: Number, if_set: Number) -> Number:
        return if_set if self.swap else if_clear

    def compute(self, word: Word, operands: list[Number]) -> Number | None:
        match word.op:
            case "set" | "load" | "random":
                return limbs_of({"set": word.immediate, "load": self.u, "random": self.factor}[word.op])
            case "next":
                self.swap = (self.scalar ^ self.scalar << 1) >> self.position & 1
                self.position -= 1
            case "emit":
                self.emitted.append(self._canonical(operands[0]))
            case "blind":
                order = "TWIST_ORDER" if self._canonical(operands[0]) > 1 else "CURVE_ORDER"
                self.scalar = (self.scalar + self.blinding * self.parameters[order]) % (1 << self.position)
        return self.arithmetic(word.op, word.immediate, operands)

    def _canonical(self, number: Number) -> int:
        value: int = weighed(self.digits(number))
        return (value + P * (value < 0)) % (1 << 255)


def result_of(
    words: Sequence[Word], parameters: Mapping[str, int], shape: Shape, scalar: int, u: int, randomness: int
) -> int:
    """The divider is taken to divide."""
    request = _Request(parameters, shape, scalar, u, randomness)
    execute(words, request, {})
    *divisor, result = request.emitted
    return result * pow(divisor[0], P - 2, P) % P if divisor else result


def find_failure(words: Sequence[Word], parameters: Mapping[str, int], shape: Shape) -> Counterexample | None:
    draw = random.Random(0)
    for u in POINTS:
        scalar, randomness = draw.getrandbits(256), draw.getrandbits(32 * shape.random_words)
        result = result_of(words, parameters, shape, scalar, u, randomness)
        if result != (wanted := reference(CURVE, scalar, u)):
            inputs = {"scalar": _spelled(scalar), "u": _spelled(u)}
            if shape.random_words:
                inputs["random"] = _spelled(randomness, 4 * shape.random_words)
            return Counterexample(inputs, [], {}, f"the model gives {_spelled(result)}, and not {_spelled(wanted)}")
    return None


def _spelled(value: int, size: int = 32) -> str:
    return value.to_bytes(size, "little").hex()
