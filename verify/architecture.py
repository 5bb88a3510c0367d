"""What the verifier needs to know about an instruction set and its calling convention."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

if TYPE_CHECKING:
    from .costs import InstructionCost, Spending
    from .flash import Flash
    from .image import Image
    from .state import Region, State

RETURN = 0x7FFF_F000
"""Where the function under test returns to. No code is near it."""
Trace = NDArray[np.uint32]
"""A row for each instruction that was executed: its address, and the data address that its offsets count from.

Where an instruction has two operands in memory, the address of the second one follows.
"""


class Instruction(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def results(self) -> Sequence[str]:
        """The registers that it writes, in the order of its operands."""

    def execute(self, state: State) -> int:
        """Change the state, and return the address of the next instruction."""


@dataclass(frozen=True)
class Timing:
    cycles: int
    store_waits: int
    """Further cycles on parts where each store waits."""
    stack: int
    masked_cycles: int | None = None
    """Where code may turn interrupts off to multiply: the longest stretch for which it does."""
    instructions: int | None = None
    """Where the cycles rest on a model of several instructions in flight: how many were executed."""
    spent: Spending | None = None
    """From an emulator that profiles: where the cycles went."""


def worst_of(timings: Collection[Timing]) -> Timing:
    """Each figure is the worst for itself."""
    cycles = max(each.cycles for each in timings)
    with_waits = max(each.cycles + each.store_waits for each in timings)
    masked = max((each.masked_cycles for each in timings if each.masked_cycles is not None), default=None)
    slowest, stack = max(timings, key=lambda each: each.cycles), max(each.stack for each in timings)
    return Timing(cycles, with_waits - cycles, stack, masked, slowest.instructions, slowest.spent)


@dataclass(frozen=True)
class Outcome:
    """The end of one concrete run."""

    registers: dict[str, int]
    buffers: list[bytes]
    fault: str
    """Why the run broke the rules of a call, if it did."""
    timing: Timing | None


class Emulator(Protocol):
    def call(
        self,
        symbol: str,
        buffers: Sequence[bytes],
        registers: Mapping[str, int],
        timed: bool = False,
        stacked: bytes = b"",
    ) -> Outcome:
        """Run a function. Registers that are not given keep what they had; see `address_of` for pointers.

        `stacked` are the arguments on the stack, which do not count as the function's own.
        """

    def address_of(self, buffer: int) -> int:
        """Where the buffer with this index is placed."""

    def load_table(self, data: bytes) -> int:
        """Put constants into flash, in place of the last such, and return their address."""


class Architecture(ABC):
    name: str
    width: ClassVar[int]
    model: str
    """The timing model, as figures should name it."""
    is_provable: ClassVar[bool] = True
    """False where users get source code: their compiler makes other bytes than the verifier's, so it only tests."""
    clang_flags: Sequence[str]
    gnu_compiler: Sequence[str]
    """The command, with its flags. Empty where the verifier knows no GCC for the target."""
    gnu_linker: Sequence[str] = ()
    """Only where lld does not know all the relocations that the GNU assembler writes."""
    link_script: str
    elf_machine: ClassVar[str]
    registers: Sequence[str]
    """All but the stack pointer and the program counter. Flags have upper-case names."""
    aliases: ClassVar[Mapping[str, str]]
    """Other names for registers."""
    stack_pointer: ClassVar[str]
    link_register: ClassVar[str | None] = None
    """None where a call pushes the return address."""
    arguments: ClassVar[Sequence[Sequence[str]]]
    """For each argument, the registers of a pointer, lowest first. A word is in the first of them."""
    status: ClassVar[Sequence[str]]
    """The registers in which an `int` is returned, lowest first."""
    callee_saved: ClassVar[Sequence[str]]
    float_registers: Sequence[str] = ()
    """Those among `registers` that only a part with an FPU has."""
    zeros: ClassVar[Sequence[str]] = ()
    """The registers that hold 0 on entry, and have to on return."""
    kept_flags: ClassVar[Sequence[str]] = ()
    """The flags that have to be on return as they were on entry."""
    peripheral_registers: Sequence[str] = ()
    """The words that a device keeps. No instruction names them, and wiping has to clear them too."""
    has_stages: ClassVar[bool] = False
    """Whether a stage's summary can hold all that its code does. Elsewhere only subroutines are proved once."""
    has_unaligned_words: ClassVar[bool] = False
    """Whether some loads and stores of a word take any address."""
    stack_bias: ClassVar[int] = 0
    """How far SP points below the lowest byte in use."""
    multiplier_base: int | None = None
    """Where the multiplier is a peripheral, the address of its first register."""
    masks_interrupts: bool | None = None
    """There, whether code has to keep interrupts off while it multiplies."""
    can_wait_for_flash: ClassVar[bool] = False
    flash: Flash | None = None
    """Where the cycles of its emulator include an estimate of the waits for this memory."""
    profiles = False
    """Whether its emulator gives `Timing.spent`."""
    assumes: Sequence[str] = ()
    """What every proof rests on under these settings, and does not under the default ones."""

    def configured(self, multiplier_base: int | None, masks_interrupts: bool | None) -> Architecture:
        """The same with these settings, where None is the default. Raises `InputError` if it cannot have them."""
        if multiplier_base is not None or masks_interrupts is not None:
            key = "masks_interrupts" if multiplier_base is None else "multiplier_base"
            raise InputError(f"{key} is only for a processor whose multiplier is a peripheral, and not for {self.name}")
        return self

    def waiting_for(self, flash: Flash | None) -> Architecture:
        """The same with its code in this memory. Raises `InputError` where that has no model."""
        if flash and not self.can_wait_for_flash:
            raise InputError(f"wait states are modelled for Cortex-M and MSP430, and not for {self.name}")
        waiting = copy(self)
        waiting.flash = flash
        return waiting

    def profiling(self) -> Architecture:
        """The same with an emulator that says where the cycles go, from memory with no wait states."""
        profiled = copy(self)
        profiled.profiles, profiled.flash = True, None
        return profiled

    def running(self, image: Image) -> Architecture:
        """The processor that a user's image is for, where this target's code also runs on larger ones."""
        return self

    def argument_registers(self, are_tables: Sequence[bool]) -> Sequence[Sequence[str]]:
        """As `arguments`, for a function that may also take the address of a table."""
        return self.arguments

    def point_to_table(self, state: State, table: Region, registers: Sequence[str]) -> None:
        """Pass the address of constants in flash."""
        state.write_pointer(registers, state.pointer_to(table))

    def pointer_registers(self, lowest: str) -> Sequence[str]:
        """The registers of a pointer that hints name by its lowest."""
        return (lowest,)

    def words_of(self, registers: Sequence[str]) -> list[str]:
        """The same among `registers`, where a contract may name a vector register that is several of them."""
        return [*registers]

    @property
    def pointer_words(self) -> int:
        return len(self.arguments[0])

    def split(self, value: int, registers: Sequence[str]) -> dict[str, int]:
        """A number as the contents of these registers, lowest first."""
        return {name: (value >> self.width * i) % (1 << self.width) for i, name in enumerate(registers)}

    @property
    def int_bits(self) -> int:
        return self.width * len(self.status)

    def passing(self, values: Sequence[int], registers: Sequence[Sequence[str]] = ()) -> tuple[dict[str, int], bytes]:
        """The registers and the bytes of stack that pass these arguments, each of the size of a pointer.

        With a table among them, give their `argument_registers`.
        """
        split = [self.split(value, places) for value, places in zip(values, registers or self.arguments)]
        size = self.pointer_words * self.width // 8
        stacked = b"".join(each.to_bytes(size, "little") for each in values[len(split) :])
        return {name: word for each in split for name, word in each.items()}, stacked

    def function_pointer(self, address: int) -> int:
        return address

    def joined(self, contents: Mapping[str, int], registers: Sequence[str]) -> int:
        """The unsigned number that these registers hold, lowest first."""
        return sum(contents[name] << self.width * i for i, name in enumerate(registers))

    def gnu_reserving(self, registers: Sequence[str]) -> list[str]:
        """The flags that keep GCC off these registers, where it omits the frame pointer."""
        return [f"-ffixed-{each}" for each in registers]

    def take_devices(self, state: State) -> None:  # noqa: B027
        """Begin a proof with any peripheral idle, and nothing known of its content."""

    def release_devices(self, state: State) -> None:  # noqa: B027
        """Check that code which was proved from `take_devices` may come next."""

    @abstractmethod
    def reserving(self, registers: Sequence[str]) -> list[str]:
        """The flags that keep the built-in compiler off these registers, as far as it can be."""

    @abstractmethod
    def link(self, state: State) -> None:
        """Leave the return address of a call that returns to `RETURN`."""

    @abstractmethod
    def leave(self, state: State) -> int:
        """At the first instruction of a subroutine, take its return address away. Returns where that leads."""

    @abstractmethod
    def decode(self, image: Image, address: int) -> Instruction:
        """Raises `Unproved` for bytes that are no instruction."""

    @abstractmethod
    def instruction_costs(self, image: Image, symbol: str) -> list[InstructionCost]:
        """Each instruction that a function executes, in order. Raises `Unproved` if its path is not plain to see."""

    @abstractmethod
    def emulator(self, image: Image) -> Emulator:
        """Concrete execution that shares no code with the proof."""
