"""The MSP430 with either of its hardware multipliers, under the calling convention of TI's EABI."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from ..architecture import RETURN, Architecture, Emulator
from ..costs import InstructionCost
from ..errors import InputError
from ..image import Image
from ..state import State
from .decode import STATUS_BITS, Decoded, decode
from .multiplier import CONTENTS, Multiplier, multiplier_of
from .semantics import Instruction, pop_return_address, push_return_address

PERIPHERALS_END = 0x1000
# Code starts right after the multiplier, which leaves the emulator the most room for buffers and the stack.
_SCRIPT = """SECTIONS {
  .text %#x : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .data : { *(.data .data.*) }
  .bss : { *(.bss .bss.* COMMON) }
  ASSERT(. <= 0x10000, "it takes more than the 64 KB of an MSP430. Ask for fewer functions, or for --optimize size")
  /DISCARD/ : { *(.eh_frame) }
}"""


class MSP430(Architecture):
    width = 16
    elf_machine = "EM_MSP430"
    clang_flags = ("--target=msp430",)
    gnu_compiler = ()
    registers = (*(f"r{i}" for i in range(4, 16)), *STATUS_BITS)
    aliases: ClassVar = {}
    stack_pointer = "sp"
    arguments = tuple((f"r{i}",) for i in range(12, 16))
    status = ("r12",)
    callee_saved = tuple(f"r{i}" for i in range(4, 11))
    kept_flags = ("GIE",)
    can_wait_for_flash = True
    multiplier_base: int
    masks_interrupts: bool

    def __init__(self, multiplier_bits: int, multiplier_base: int, masks_interrupts: bool = True) -> None:
        self.name = f"msp430-mpy{multiplier_bits}"
        self.model = f"CPUXv2 MSP430 with MPY{multiplier_bits} and no wait states"
        self.multiplier_bits = multiplier_bits
        """Of the widest operand: 16 or 32."""
        self.multiplier_size = 0x2E if multiplier_bits == 32 else 0x10
        """The bytes that its registers take."""
        self.peripheral_registers = CONTENTS[multiplier_bits]
        self.multiplier_base, self.masks_interrupts = multiplier_base, masks_interrupts
        self.assumes = () if masks_interrupts else ("that no interrupt handler uses the multiplier",)
        self.link_script = _SCRIPT % (multiplier_base + 0x40 & ~15)

    def configured(self, multiplier_base: int | None, masks_interrupts: bool | None) -> MSP430:
        base = self.multiplier_base if multiplier_base is None else multiplier_base
        last = PERIPHERALS_END - self.multiplier_size
        if base % 2 or not 0 <= base <= last:
            raise InputError(
                f"the multiplier cannot be at {base:#x}. Give the address of its register MPY, which is even and "
                f"at most {last:#x}: usually 0x130 or 0x4c0"
            )
        return MSP430(self.multiplier_bits, base, masks_interrupts is not False)

    def reserving(self, registers: Sequence[str]) -> list[str]:
        # clang can reserve no register on MSP430.
        return []

    def decoded(self, image: Image, address: int) -> Decoded:
        """Raises `Unproved` for bytes that are no classic instruction."""
        found = decode(image.read(address, 6), address)
        # A further word may stand for a symbol that nothing defines.
        for offset in range(2, found.size, 2):
            image.read(address + offset, 1)
        return found

    def take_devices(self, state: State) -> None:
        state.peripheral = Multiplier(
            state, self.multiplier_bits, self.multiplier_base, self.multiplier_size, self.masks_interrupts
        )

    def release_devices(self, state: State) -> None:
        multiplier_of(state).hand_over()

    def link(self, state: State) -> None:
        self.take_devices(state)
        push_return_address(state, RETURN)

    def leave(self, state: State) -> int:
        self.release_devices(state)
        return pop_return_address(state)

    def decode(self, image: Image, address: int) -> Instruction:
        return Instruction(self.decoded(image, address))

    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        from .costs import instruction_costs

        return instruction_costs(self, image, symbol)

    def emulator(self, image: Image) -> Emulator:
        # Numba takes long to import, and most commands never run MSP430 code.
        from ..flash.msp430 import WaitingEmulator
        from . import emulator, profiler

        if self.profiles:
            return profiler.Profiler(self, image)
        return WaitingEmulator(self, image, self.flash) if self.flash else emulator.Emulator(self, image)


PARTS = (MSP430(16, multiplier_base=0x130), MSP430(32, multiplier_base=0x4C0))
