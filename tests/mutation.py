"""Changes single instructions of linked code, on any target, and asks the prover and the oracle about the result."""

import copy
import random
from dataclasses import dataclass, replace
from types import SimpleNamespace
from unittest.mock import patch

from limbsmith.verify import Unproved, Verdict, verdicts
from limbsmith.verify.annotations import Source
from limbsmith.verify.program import Program
from limbsmith.verify.stages import Stages
from limbsmith.verify.toolchain import build
from oracle import Oracle
from support import read_contract

NOPS = {"EM_ARM": 0xBF00, "EM_AVR": 0x0000, "EM_MSP430": 0x4303}
WIDE_THUMB_NOP = bytes.fromhex("aff30080")


def no_search():
    """Skips the search for a failing input, where only the proof matters."""
    return patch.object(verdicts, "Replay", lambda *_: SimpleNamespace(find_failure=lambda _: None))


@dataclass
class Mutant:
    image: object
    description: str
    decodes: bool = True
    """Whether the new bytes are an instruction of the old one's length."""


class _Watched(Program):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.passed = set()

    def step(self, address, state, scope):
        self.passed.add(address)
        return super().step(address, state, scope)


class Subject:
    """One function of an assembly file: the first, or the one whose name ends in `name`. `text` is written there."""

    def __init__(self, path, text=None, name=""):
        if text is not None:
            path.write_text(text)
        self.source = Source(path)
        conventions = (read_contract(each, path.name) for each in self.source.contracts)
        self.convention = next(each for each in conventions if each.specification.contract.symbol.endswith(name))
        self.part, self.contract = self.convention.architecture, self.convention.specification.contract
        with build(self.part, [path]) as objects:
            self.image = objects.link()
        self.fails = Oracle(self.convention).fails

    def verdict(self, image, source=None):
        """`source` may have other hints, on the same lines."""
        try:
            program = Program(self.part, image, [source or self.source])
        except Unproved as error:
            return Verdict(self.contract.symbol, "unknown", error.reason, error.where)
        return verdicts.judge(program, Stages(program), self.convention)

    def is_proved(self, image):
        with no_search():
            return self.verdict(image).passed

    def reached(self):
        """The addresses that the function runs through, which may be few of its file's. None if it is not proved."""
        program = _Watched(self.part, self.image, [self.source])
        with no_search():
            verdict = verdicts.judge(program, Stages(program), self.convention)
        return sorted(program.passed) if verdict.status == "proved" else None

    def _nop(self, size):
        is_wide_thumb = self.image.machine == "EM_ARM" and size == 4
        return WIDE_THUMB_NOP if is_wide_thumb else NOPS[self.image.machine].to_bytes(2, "little") * (size // 2)

    def _patched(self, address, code):
        (text,), image = self.image.segments, copy.copy(self.image)
        at = address - text.address
        image.segments = [replace(text, data=text.data[:at] + code + text.data[at + len(code) :])]
        return image

    def _size(self, image, address):
        try:
            return self.part.decode(image, address).size
        except Unproved:
            return None

    def mutants(self, rng, addresses):
        """Endless. Half have a bit or two flipped, which changes a register, a constant, a flag or the operation.

        In the others the instruction becomes a NOP, or another one of the function. None comes twice.
        """
        listing, seen = [self.image.read(at, self._size(self.image, at)) for at in addresses], set()
        while True:
            address, old = rng.choice([*zip(addresses, listing)])
            flips = sum({1 << rng.randrange(8 * len(old)) for _ in range(rng.choice([1, 1, 2]))})
            flipped = (int.from_bytes(old, "little") ^ flips).to_bytes(len(old), "little")
            other = rng.choice([each for each in listing if len(each) == len(old)])
            new = rng.choice([flipped, flipped, self._nop(len(old)), other])
            if new != old and (address, new) not in seen:
                seen.add((address, new))
                image, change = self._patched(address, new), f"{old.hex(' ', 2)} -> {new.hex(' ', 2)}"
                yield Mutant(image, f"{self.image.where(address)}: {change}", self._size(image, address) == len(old))

    def word_mutant(self, rng, addresses):
        """The same for any 16 bits, so also for an operand's word, or for half of a literal."""
        address = rng.choice(addresses)
        old, other = (int.from_bytes(self.image.read(each, 2), "little") for each in (address, rng.choice(addresses)))
        new = rng.choice([old ^ 1 << rng.randrange(16), old ^ 1 << rng.randrange(16), NOPS[self.image.machine], other])
        image = self._patched(address, new.to_bytes(2, "little"))
        return Mutant(image, f"{self.image.where(address)}: {old:04x} -> {new:04x}")

    def check(self, count, trials, addresses):
        rng, caught = random.Random(count), 0
        assert self.is_proved(self.image)
        assert not self.fails(self.image, trials)
        for mutant in (self.word_mutant(rng, addresses) for _ in range(count)):
            if self.fails(mutant.image, trials):
                caught += 1
                assert not self.is_proved(mutant.image), mutant.description
        assert caught > count / 2, "the concrete tests are too weak to show anything"
