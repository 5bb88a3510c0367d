"""The MSP430's registers and multipliers, and how a budget is taken from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ....schedules import Schedule
from ....verify.contract import register_names
from ...backend.frame import Frame
from ...dsl.block import Block
from ...dsl.calls import CallCompiler
from ...dsl.compiler import Compiler
from ...dsl.program import Routine
from ...dsl.words import Variable
from ...errors import RequestError
from ...fields.accumulating import AccumulatingMultiplier
from ...fields.field import Field
from ...fields.products import Multiplier
from ...search.problem import Costs, Graph
from ...search.tables import CYCLE
from ..target import Machine, Printer, Section, checked_count
from . import macros
from .lowering import lower
from .peripheral import OFFSETS
from .printer import CALLEE_SAVED, SCRATCH, Msp430Printer

FEWEST = 8
ARGUMENTS = (12, 13, 14, 15)
KEEP_ORDER = (*reversed(SCRATCH), *reversed(CALLEE_SAVED))
"""A smaller budget drops registers from the end."""


class Msp430(Machine):
    width = 16
    template = "msp430.S.j2"
    select_instruction = ""
    shifts_by_one = has_little_ram = True
    flash_bytes = 54 << 10
    """What the 64 KB that classic instructions reach have left beside RAM, peripherals and a little other code."""
    return_address_words = 1
    spill_registers = 0
    refused_layouts: ClassVar = {
        "arduino": "Arduino cores for it may build with the old mspgcc, which passes arguments in other registers",
        "rust": "Rust's assembler for it is not stable",
    }
    ports = OFFSETS
    step: ClassVar[int]
    """The words of a factor that its multiplier takes at once."""

    def __init__(self, registers: int | None, reserve: Sequence[str], fpu: bool) -> None:
        if fpu:
            raise RequestError(f"{self.name} has no FPU. Leave out --fpu")
        reserved = sorted({_reservable(name) for name in register_names(reserve)})
        available = [number for number in KEEP_ORDER if number not in reserved]
        self.registers = available[: checked_count(registers, len(available), FEWEST, len(KEEP_ORDER))]
        self.reserved = [f"r{number}" for number in reserved]
        self.untouched = [f"r{number}" for number in sorted({*KEEP_ORDER} - {*self.registers})]
        # clang has no flag that reserves a register here.
        self.cflags = []
        self.budget = f"{len(self.registers)} registers"
        # Beside the words of both operands there are three for the sum, and a pointer to the multiplier.
        self.cached = (len(self.registers) - 4) // 2

    def compiler(self, field: Field, symbol: str, goal: str) -> Compiler:
        return CallCompiler(field, symbol, goal)

    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        return AccumulatingMultiplier(self.register_count, self.cached, schedules, variant, goal, step=self.step)

    def lower(self, block: Block, schedules: Mapping[str, Schedule], hot: bool) -> dict[str, Graph]:
        return lower(block, schedules, self.step, len(self.registers), hot)

    def costs(self, graphs: Sequence[Graph], hot: bool, saves_registers: bool) -> Costs:
        count = len(self.registers)
        return Costs(
            registers=count,
            free_registers=len(SCRATCH) if saves_registers else count,
            extra_register=5 * CYCLE,
            load=macros.LOAD,
            store=macros.STORE,
            spill=macros.STORE,
            reload=2 * macros.LOAD,
            spills_to_memory=True,
            overlap=0,
            address_stall=0,
        )

    def convention(self, variables: Sequence[Variable], link: Variable | None) -> dict[Variable, int]:
        return dict(zip(variables, ARGUMENTS[: len(variables)], strict=True))

    def printer(
        self, routine: Routine, exported: bool, frame: Frame, spills: int, printed: Mapping[Routine, Section]
    ) -> Printer:
        return Msp430Printer(self, routine, exported, frame, printed)


class Mpy16(Msp430):
    name = "msp430-mpy16"
    step = 1


class Mpy32(Msp430):
    name = "msp430-mpy32"
    step = 2


def _reservable(typed: str) -> int:
    names = {f"r{number}": number for number in CALLEE_SAVED}
    if typed not in names:
        raise RequestError(f"cannot reserve {typed!r}: choose from r4 to r10. Any C function may change the others")
    return names[typed]
