"""Concrete runs: the search for an input that fails, and the calls that benchmarks time."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, cycle, islice

from .architecture import Architecture, Outcome
from .convention import Convention, Overlap
from .errors import Unsupported
from .image import Image
from .specification import Parameter

TRIALS = {False: 3000, True: 60}
"""How many inputs to try, by whether the function is a long one."""


@dataclass(frozen=True)
class Counterexample:
    """A call that goes wrong when it is replayed."""

    inputs: dict[str, str]
    """Numbers in hexadecimal with `0x`; byte strings in hexadecimal, first byte first."""
    same_buffers: list[str]
    registers: dict[str, str]
    """The other registers and the flags on entry, where the failure depends on them."""
    failure: str


def random_registers(architecture: Architecture, draw: random.Random) -> dict[str, int]:
    """All that a caller may leave in any state."""
    return {
        name: draw.getrandbits(1 if name.isupper() else architecture.width)
        for name in architecture.registers
        if name not in (architecture.link_register, *architecture.zeros)
    }


class Replay:
    def __init__(self, image: Image, convention: Convention, architecture: Architecture | None = None) -> None:
        """`architecture` is the convention's, where it is to count cycles in another way."""
        self.convention = convention
        self.architecture, self.specification = architecture or convention.architecture, convention.specification
        self.emulator = self.architecture.emulator(image)
        self.parameters = self.specification.parameters
        self.random = random.Random(0)
        self.disjoint = convention.overlaps[0]

    def call(
        self, inputs: Mapping[str, int], overlap: Overlap, others: Mapping[str, int], timed: bool = False
    ) -> tuple[Outcome, str]:
        """The outcome, and what is wrong with it, if anything."""
        architecture, places = self.architecture, self.convention.places
        firsts, registers = list(dict.fromkeys(overlap.values())), dict(others)
        buffers = [self._buffer(first, inputs, overlap) for first in firsts]
        for each in self.parameters:
            if each.name in overlap:
                address = self.emulator.address_of(firsts.index(overlap[each.name]))
                registers |= architecture.split(address, places[each.name])
            elif each.kind == "table":
                address = self.emulator.load_table(inputs[each.name].to_bytes(each.size, "little"))
                registers |= architecture.split(address, places[each.name])
            elif each.is_read:
                registers |= architecture.split(inputs[each.name], places[each.name])
        outcome = self.emulator.call(self.specification.contract.symbol, buffers, registers, timed)
        after = {name: outcome.buffers[firsts.index(first)] for name, first in overlap.items()}
        outputs = {
            each.name: int.from_bytes(after[each.name][: each.size], "little")
            if each.name in overlap
            else architecture.joined(outcome.registers, places[each.name])
            for each in self.parameters
            if each.is_written
        }
        written = {overlap.get(name) for name in outputs}
        kept = [*self.convention.preserved, *architecture.words_of(self.specification.contract.reserved)]
        status = architecture.joined(outcome.registers, architecture.status)
        returns = self.specification.contract.returns
        is_wrong = isinstance(returns, int) and (status - returns) % (1 << architecture.int_bits)
        failures = chain(
            [outcome.fault, f"it returns {status:#x}, and should return {returns}" * bool(is_wrong)],
            (
                f"it changes {name}"
                for name in kept
                if outcome.registers[name] != registers.get(name, outcome.registers[name])
            ),
            (
                f"it changes its input {first}"
                for first, before in zip(firsts, buffers)
                if first not in written and after[first] != before
            ),
            (each.excess(outputs[each.name]) for each in self.parameters if each.is_written),
            [self.specification.mistake(self._plain(inputs), self._plain(outputs), status)],
        )
        return outcome, next(filter(None, failures), "")

    def _plain(self, contents: Mapping[str, int]) -> dict[str, int]:
        return {each.name: each.plain(contents[each.name]) for each in self.parameters if each.name in contents}

    def _buffer(self, first: str, inputs: Mapping[str, int], overlap: Overlap) -> bytes:
        users = [each for each in self.parameters if overlap.get(each.name) == first]
        content = b"".join(
            inputs[each.name].to_bytes(each.size, "little") for each in [each for each in users if each.is_read][:1]
        )
        return content.ljust(max(each.size for each in users), b"\x5a")

    def random_inputs(self) -> dict[str, int]:
        return {
            each.name: each.within(self.random.randint(0, each.maximum)) for each in self.parameters if each.is_read
        }

    def random_registers(self) -> dict[str, int]:
        return random_registers(self.architecture, self.random)

    def find_failure(
        self, guesses: Sequence[tuple[Mapping[str, int], Overlap]] = (), trials: int | None = None
    ) -> Counterexample | None:
        """Try the prover's guesses, then random inputs, then inputs made of extreme words."""
        with suppress(Unsupported):
            return self._first_failure(guesses, trials)
        return None

    def _first_failure(
        self, guesses: Sequence[tuple[Mapping[str, int], Overlap]], trials: int | None
    ) -> Counterexample | None:
        drawn = zip(self._candidates(), cycle([self.disjoint] * 4 + self.convention.overlaps))
        for values, overlap in chain(guesses, islice(drawn, trials or TRIALS[self.specification.repeats])):
            inputs, registers = self._consistent(values, overlap), self.random_registers()
            if failure := self.call(inputs, overlap, registers)[1]:
                quiet = self.call(inputs, overlap, dict.fromkeys(registers, 0))[1]
                apart = self.call(inputs, self.disjoint, registers)[1]
                shared = [f"{name} = {first}" for name, first in overlap.items() if name != first and apart != failure]
                relevant = {name: hex(value) for name, value in registers.items() if quiet != failure}
                return Counterexample(self._spelled(inputs), shared, relevant, failure)
        return None

    def _consistent(self, values: Mapping[str, int], overlap: Overlap) -> dict[str, int]:
        """Inputs within their bounds, and equal where they share a buffer."""
        by_buffer: dict[str, int] = {}
        return {
            each.name: by_buffer.setdefault(overlap.get(each.name, each.name), each.within(values[each.name]))
            for each in sorted(self.parameters, key=lambda each: each.maximum)
            if each.is_read
        }

    def _spelled(self, inputs: Mapping[str, int]) -> dict[str, str]:
        return {
            each.name: inputs[each.name].to_bytes(each.size, "little").hex()
            if each.kind in ("bytes", "bits", "table")
            else hex(inputs[each.name])
            for each in self.parameters
            if each.is_read
        }

    def _candidates(self) -> Iterator[dict[str, int]]:
        yield from (self.random_inputs() for _ in range(8))
        while True:
            inputs: dict[str, int] = {}
            for each in self.parameters:
                if each.is_read:
                    inputs[each.name] = self._extreme(each, list(inputs.values()))
            yield inputs

    def _extreme(self, parameter: Parameter, earlier: Sequence[int]) -> int:
        choice, width, prime = self.random.choice, self.architecture.width, self.specification.prime
        if self.random.random() < 0.4:
            landmarks = [0, prime, 2 * prime, 1 << prime.bit_length(), parameter.maximum, *earlier]
            landmarks += [each - value for each in landmarks[1:5] for value in earlier]
            return choice(landmarks) + choice([0, 1, -1, self.random.randint(-64, 64)])
        top = 1 << width - 1
        words = [0, 0, 1, 2 * top - 1, 2 * top - 1, 2 * top - 2, top, top - 1, self.random.getrandbits(width)]
        palette = [choice(words) for _ in range(choice([2, 3, 9]))]
        return sum(choice(palette) << shift for shift in range(0, 8 * parameter.size, width))
