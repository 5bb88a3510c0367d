"""Thumb-2 on the Cortex-M4, and the part of it that the Cortex-M0 and M0+ have, under the AAPCS."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from ..architecture import RETURN, Architecture, Instruction
from ..costs import InstructionCost
from ..errors import Unproved
from ..image import Image
from ..state import State
from . import semantics
from .cores import M0, M4, SINGLES, Core, M3OrLater
from .costs import instruction_costs
from .decode import ALIASES
from .emulator import Emulator
from .profiler import Profiler
from .traced_costs import traced_costs

_SCRIPT = """SECTIONS {
  .text 0x10000 : { *(.text .text.*) *(.rodata .rodata.*) }
  .data 0x20000000 : { *(.data .data.* .bss .bss.* COMMON) }
  /DISCARD/ : { *(.ARM.exidx*) }
}"""
CALLEE_SAVED = tuple(f"r{i}" for i in range(4, 12))
_WITH_THUMB2 = {10: "ARMv7", 13: "ARMv7E-M", 16: "ARMv8-M Baseline", 17: "ARMv8-M Mainline", 21: "ARMv8.1-M"}
"""By the value of Tag_CPU_arch."""


class Thumb(Architecture):
    core: Core
    width = 32
    link_script = _SCRIPT
    elf_machine = "EM_ARM"
    aliases = ALIASES | {"r13": "sp", "r14": "lr", "r15": "pc"}
    stack_pointer = "sp"
    link_register = "lr"
    arguments = (("r0",), ("r1",), ("r2",), ("r3",))
    status = ("r0",)
    can_wait_for_flash = True

    def reserving(self, registers: Sequence[str]) -> list[str]:
        # clang can reserve no other register on Arm.
        return ["-ffixed-r9"] if "r9" in registers else []

    def function_pointer(self, address: int) -> int:
        return address | 1

    def link(self, state: State) -> None:
        state.write("lr", *state.return_address(RETURN))

    def leave(self, state: State) -> int:
        if (link := (state.read("lr"),)) not in state.returns:
            raise Unproved("a subroutine starts with no return address in lr")
        return state.returns[link]

    def decode(self, image: Image, address: int) -> Instruction:
        return semantics.Instruction(self.core.decode(image, address))

    def emulator(self, image: Image) -> Emulator:
        if self.profiles:
            return Profiler(image, self.core)
        if not self.flash:
            return Emulator(image, self.core)
        from ..flash.thumb import WaitingEmulator

        return WaitingEmulator(image, self.core, self.flash)


def registers_of(core: type[Core]) -> tuple[str, ...]:
    return *(name for name in core.registers if name != "sp"), *core.flag_bits


class CortexM4(Thumb):
    name = "cortex-m4"
    core = M4()
    model = "Cortex-M4 with no wait states"
    clang_flags = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfloat-abi=soft")
    gnu_compiler = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft")
    has_stages = has_unaligned_words = True
    registers = registers_of(M4)
    float_registers = SINGLES
    callee_saved = (*CALLEE_SAVED, *SINGLES[16:])

    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        return instruction_costs(image, symbol, self.core)


class CortexM0(Thumb):
    registers = registers_of(M0)
    callee_saved = CALLEE_SAVED

    def __init__(self, name: str, title: str, pipeline_stages: int) -> None:
        self.name, self.core = name, M0(pipeline_stages)
        self.model = f"{title} with the single-cycle multiplier and no wait states"
        self.clang_flags = ("--target=thumbv6m-none-eabi", f"-mcpu={name}", "-mfloat-abi=soft")
        self.gnu_compiler = ("arm-none-eabi-gcc", f"-mcpu={name}", "-mthumb", "-mfloat-abi=soft")

    def gnu_reserving(self, registers: Sequence[str]) -> list[str]:
        """GCC saves r8 to r11 by way of r7, even if that is fixed. So it must have none of them to save."""
        more = CALLEE_SAVED[4:] if "r7" in registers else ()
        return super().gnu_reserving([*dict.fromkeys((*registers, *more))])

    def running(self, image: Image) -> Architecture:
        """A Cortex-M3 takes this target too, and its users' compilers make Thumb-2 of the C."""
        if not (version := _WITH_THUMB2.get(image.arm_version)):
            return self
        larger = copy(self)
        larger.core = M3OrLater()
        larger.assumes = (f"that the core has Thumb-2: the image is built for {version}, and not for a {self.name}",)
        return larger

    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        return traced_costs(self, image, symbol)


PARTS = (CortexM4(), CortexM0("cortex-m0", "Cortex-M0", 3), CortexM0("cortex-m0plus", "Cortex-M0+", 2))
