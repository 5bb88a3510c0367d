"""Thumb-2 on ARMv7-A, with NEON or without, under the AAPCS. Cycles are those of a Cortex-A8."""

from __future__ import annotations

from collections.abc import Sequence

from ..architecture import Instruction
from ..costs import InstructionCost
from ..image import Image
from ..thumb2 import CALLEE_SAVED, Thumb, registers_of
from ..thumb2.costs import instruction_costs
from .core import A8
from .decode import LANES, lanes_of
from .emulator import A8Emulator
from .semantics import VectorInstruction
from .wiring import is_wired


class Armv7A(Thumb):
    core: A8
    model = "Cortex-A8 with no cache misses and no cost for a branch"
    # The C needs no FPU, and so cannot touch a reserved vector register.
    clang_flags = ("--target=thumbv7a-none-eabi", "-mcpu=cortex-a8", "-mthumb", "-mfloat-abi=soft")
    gnu_compiler = ("arm-linux-gnueabihf-gcc", "-mcpu=cortex-a8", "-mfpu=vfpv3-d16", "-mthumb")
    has_stages = has_unaligned_words = True
    can_wait_for_flash = False
    callee_saved = (*CALLEE_SAVED, *LANES[16:32])

    def __init__(self, name: str, has_neon: bool) -> None:
        self.name, self.core = name, A8(has_neon)
        self.float_registers = self.core.lanes
        self.registers = (*registers_of(A8), *self.core.lanes)

    def words_of(self, registers: Sequence[str]) -> list[str]:
        return [word for each in registers for word in lanes_of(each) or [each]]

    def decode(self, image: Image, address: int) -> Instruction:
        decoded = self.core.decode(image, address)
        return VectorInstruction(decoded) if is_wired(decoded) else super().decode(image, address)

    def emulator(self, image: Image) -> A8Emulator:
        if not self.profiles:
            return A8Emulator(image, self.core)
        # It needs Numba, which takes long to import.
        from .profiler import A8Profiler

        return A8Profiler(image, self.core)

    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        return instruction_costs(image, symbol, self.core)


PARTS = (Armv7A("armv7-a", has_neon=False), Armv7A("neon", has_neon=True))
