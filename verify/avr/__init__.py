"""The 8-bit ATmega parts, under the calling convention of avr-gcc."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import ClassVar

from ..architecture import RETURN, Architecture, Emulator
from ..costs import InstructionCost
from ..errors import Unproved
from ..image import Image
from ..interpreter import PIECE
from ..state import Region, State
from .decode import EXTENDED, FLAGS, POINTERS, Decoded, decode
from .semantics import Instruction, pair, pop_return_address, push_return_address

# Constants in flash come first, because LPM reaches only 64 KB. Other constants are copied to RAM at start-up.
_SCRIPT = """SECTIONS {
  .text 0x100 : { *(.progmem .progmem.*) . = ALIGN(2); *(.text .text.*) }
  .rodata 0x800200 : { *(.rodata .rodata.*) }
  .data : { *(.data .data.*) }
  .bss : { *(.bss .bss.* COMMON) }
  /DISCARD/ : { *(.eh_frame) }
}"""


class ATmega(Architecture):
    width = 8
    link_script = _SCRIPT
    elf_machine = "EM_AVR"
    registers = (*(f"r{i}" for i in range(32)), *FLAGS)
    aliases: ClassVar = {
        f"{name.lower()}{half}": f"r{low + i}" for name, low in POINTERS.items() for i, half in enumerate("lh")
    }
    stack_pointer = "sp"
    arguments = tuple((f"r{low}", f"r{low + 1}") for low in range(24, 6, -2))
    status = ("r24", "r25")
    callee_saved = (*(f"r{i}" for i in range(2, 18)), "r28", "r29")
    zeros = ("r1",)
    kept_flags = ("I",)
    stack_bias = 1

    def __init__(self, title: str, return_size: int) -> None:
        self.name = name = title.lower()
        self.model = f"standard {title} with internal RAM"
        self.return_size = return_size
        """How many bytes a call pushes."""
        self.has_banks = return_size == 3
        """Whether its flash is larger than Z reaches. The address of a table is then a `uint32_t`."""
        self.clang_flags = ("--target=avr", f"-mmcu={name}")
        self.gnu_compiler = ("avr-gcc", f"-mmcu={name}")
        self.gnu_linker = ("avr-ld", "-mavr6" if return_size == 3 else "-mavr5", "--no-stubs")

    def reserving(self, registers: Sequence[str]) -> list[str]:
        # clang can reserve no register on AVR.
        return []

    def decoded(self, image: Image, address: int) -> Decoded:
        """Raises `Unproved` for bytes that are no instruction of this part."""
        found = decode(image.read(address, 4), address)
        if found.name in EXTENDED and self.return_size < 3:
            raise Unproved(f"uses {found.name}, which the {self.name} does not have")
        # The second word may stand for a symbol that nothing defines.
        image.read(address + found.size - 1, 1)
        return found

    def argument_registers(self, are_tables: Sequence[bool]) -> Sequence[Sequence[str]]:
        sizes = [4 if is_table and self.has_banks else 2 for is_table in are_tables]
        lows = [26 - used for used in accumulate(sizes)]
        return [[f"r{low + i}" for i in range(size)] for low, size in zip(lows, sizes) if low >= 8]

    def point_to_table(self, state: State, table: Region, registers: Sequence[str]) -> None:
        table.is_apart = True
        super().point_to_table(state, table, registers[:2])
        if self.has_banks:
            state.write(registers[2], state.bank_of(table, 0))

    def pointer_registers(self, lowest: str) -> Sequence[str]:
        if lowest not in self.registers[:31]:
            raise Unproved(f"{lowest} cannot hold the low byte of a pointer")
        return pair(lowest)

    def function_pointer(self, address: int) -> int:
        return address // 2

    def link(self, state: State) -> None:
        push_return_address(state, RETURN, self.return_size)

    def leave(self, state: State) -> int:
        return pop_return_address(state, self.return_size)

    def decode(self, image: Image, address: int) -> Instruction:
        return Instruction(self.decoded(image, address), self.return_size, partial(self.decoded, image))

    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        from .costs import instruction_costs

        return instruction_costs(self, image, symbol)

    def emulator(self, image: Image) -> Emulator:
        # Numba takes long to import, and most commands never run AVR code.
        from . import emulator, profiler

        return profiler.Profiler(self, image, PIECE) if self.profiles else emulator.Emulator(self, image)


PARTS = (ATmega("ATmega2560", return_size=3), ATmega("ATmega328P", return_size=2))
