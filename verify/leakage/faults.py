"""Skips one instruction of protected signing at a time, in Unicorn, and sees what comes out."""

from __future__ import annotations

import json
import random
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import unicorn
from unicorn import arm_const

from ..architecture import RETURN
from ..errors import InputError, Unproved
from ..inputs import Location
from ..tested import TESTED_OPS
from ..tested.generator import pool
from ..thumb2.emulator import Emulator
from .evaluation import Progress
from .subject import Subject

SIGNING = [op for op in TESTED_OPS if op.endswith("-sign-protected")]
MULTIPLICATION = "protected_multiple"
MOST_POSITIONS = 10**6
PATIENCE = 3
"""A run hangs if it takes so many times as long as one with no fault."""
Result = Literal["right", "refused", "crashed", "released"]


@dataclass(frozen=True)
class Fault:
    """An instruction that was skipped."""

    where: str
    instruction: str
    in_multiplication: bool


@dataclass(frozen=True)
class Campaign:
    """What `skip_instructions` has found."""

    function: str
    positions: int
    in_multiplication: int
    """How many of them were in the scalar multiplication."""
    right: int
    refused: int
    crashed: int
    """A fault of the processor, a run that never ends, or one that breaks the rules of a call."""
    released: list[Fault]
    """Those after which the output was wrong, unless it was zeros and the call did not return 0."""

    @property
    def passed(self) -> bool:
        return not self.released

    def to_json(self) -> str:
        return json.dumps({"format": 1, **asdict(self), "passed": self.passed}, indent=2) + "\n"


class _Glitched(Emulator):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject.image, subject.architecture.core)
        self._subject, self._position, self._depth = subject, 0, 0
        self.fault: Fault | None = None

    def sign(self, drawn: bytes, position: int = 0, timed: bool = False) -> tuple[bytes, int | None]:
        """The output and the status, or None if it crashes. With a `position`, that instruction is skipped."""
        subject, self._position, self._depth, self.fault = self._subject, position, 0, None
        passed, stacked = subject.architecture.passing(subject.arguments)
        outcome = self.call(subject.entry.symbol, [*subject.strings.values(), pool(drawn)], passed, timed, stacked)
        return outcome.buffers[0], None if outcome.fault else outcome.registers["r0"]

    def survey(self) -> tuple[bytes, int]:
        """The right signature, and about how many instructions it takes. It also finds the multiplication's calls."""
        signature, status = self.sign(bytes(1), timed=True)
        blocks = self._spans()
        # Each curve's file has a function of that name.
        entries = {at for at in dict(blocks) if self.image.symbol_at(at) == f"{MULTIPLICATION}+0x0"}
        calls = {sum(before) for before, (address, _) in pairwise(blocks) if address in entries}
        if status != 0 or not calls:
            raise Unproved(f"with no fault, {self._subject.entry.symbol} fails or does not call {MULTIPLICATION}")
        for address, depth in (*((each, 1) for each in entries), *((each, 0) for each in calls)):
            self._cpu.hook_add(unicorn.UC_HOOK_CODE, self._pass, depth, address, address)
        length = sum(len(self._block_at(*each)) for each in blocks)
        self._most_instructions = PATIENCE * length
        return signature, length

    def _pass(self, _cpu: unicorn.Uc, _address: int, _size: int, depth: int) -> None:
        self._depth = depth

    def _run(self, address: int) -> str:
        if self._position:
            self._cpu.emu_start(address | 1, RETURN, count=self._position)
            if (address := self._cpu.reg_read(arm_const.UC_ARM_REG_PC)) == RETURN:
                return ""
            skipped = self.profile_at(address).decoded
            self.fault = Fault(self.image.describe(address), skipped.text, bool(self._depth))
            address += skipped.size
        return super()._run(address)


def skip_instructions(
    folder: Location,
    function: str | None = None,
    *,
    positions: int = 1000,
    seed: int = 0,
    progress: Progress | None = None,
) -> Campaign:
    """Sign once for each of so many seeded positions, with the instruction there skipped.

    Raises `InputError` for a request that cannot be met, and `Unproved` if the code does not build or sign.
    """
    if not 1 <= positions <= MOST_POSITIONS:
        raise InputError(f"{positions:,} faults are out of range. Use 1 to {MOST_POSITIONS:,}")
    subject, draw = Subject.read(Path(folder), function, SIGNING, "protected signing"), random.Random(seed)
    device = _Glitched(subject)
    (right, length), counts, released, inside = device.survey(), Counter[Result](), list[Fault](), 0
    while counts.total() < positions:
        signature, status = device.sign(draw.randbytes(1024), draw.randrange(1, length))
        if not (fault := device.fault):
            continue
        result = _result(signature, status, right)
        counts[result], inside = counts[result] + 1, inside + fault.in_multiplication
        released += [fault] * (result == "released")
        if progress:
            progress(counts.total(), positions)
    outcomes = counts["right"], counts["refused"], counts["crashed"]
    return Campaign(subject.entry.symbol, positions, inside, *outcomes, released)


def _result(signature: bytes, status: int | None, right: bytes) -> Result:
    """The output holds zeros beforehand."""
    if signature != right and (any(signature) or status == 0):
        return "released"
    if status is None:
        return "crashed"
    return "right" if signature == right else "refused"
