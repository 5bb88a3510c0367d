"""The ATmega's registers, and how a budget is taken from them."""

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
from ...dsl.words import Pointer, Variable
from ...errors import RequestError
from ...fields.chained import ChainedMultiplier
from ...fields.field import Field
from ...fields.products import Multiplier
from ...search.problem import Costs, Graph
from ...search.tables import CYCLE
from ..ordered.placement import short_lived
from ..target import Machine, Printer, Section, checked_count
from . import macros
from .convention import argument_registers
from .lowering import lower
from .naming import name_registers
from .printer import AvrPrinter

FEWEST = 16
SCRATCH = (24, 25, 22, 23, 20, 21, 18, 19)
KEEP_ORDER = (*SCRATCH, *range(17, 1, -1))
"""A smaller budget drops registers from the end."""
COUNTERS = (16, 17)
"""Used last, so that one is left to count the turns of rolled loops."""


class Atmega(Machine):
    width = 8
    refused_layouts: ClassVar = {"rust": "Rust's assembler for it is not stable"}
    template = "avr.S.j2"
    select_instruction = ""
    shifts_by_one = has_little_ram = True
    # MUL writes r1:r0, and X, Y and Z are the only pointers.
    fixed_registers = 8
    spill_registers = 0
    name_registers = staticmethod(name_registers)

    def __init__(self, registers: int | None, reserve: Sequence[str], fpu: bool) -> None:
        if fpu:
            raise RequestError(f"{self.name} has no FPU. Leave out --fpu")
        reserved = sorted({_reservable(name) for name in register_names(reserve)})
        available = [number for number in KEEP_ORDER if number not in reserved]
        count = checked_count(registers, len(available) + self.fixed_registers, FEWEST, 32)
        kept = available[: count - self.fixed_registers]
        self.registers = sorted(kept, key=lambda each: (each in COUNTERS, KEEP_ORDER.index(each)))
        self.reserved = [f"r{number}" for number in reserved]
        self.untouched = [f"r{number}" for number in sorted({*KEEP_ORDER} - {*kept})]
        self.cflags = [f"-ffixed-{name}" for name in self.reserved]
        self.budget = f"{count} registers"
        # A column of height e needs e words of each operand, three for its sum, and a zero.
        self.cached = (len(kept) - 4) // 2

    def compiler(self, field: Field, symbol: str, goal: str) -> Compiler:
        return CallCompiler(field, symbol, goal)

    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        return ChainedMultiplier(self.register_count, self.cached, schedules, variant, goal)

    def lower(self, block: Block, schedules: Mapping[str, Schedule], hot: bool) -> dict[str, Graph]:
        take = macros.TAKE_FAR if self.table_address_bits > 16 else macros.TAKE
        return lower(block, schedules, self.cached, not hot, take)

    def costs(self, graphs: Sequence[Graph], hot: bool, saves_registers: bool) -> Costs:
        count = len(self.registers)
        if not hot:
            # With no register to spare, each word is treated like the next, and the code can be rolled.
            needs = (max(short_lived(each.nodes) + len(each.arrivals), len(each.departures) + 2) for each in graphs)
            count = min(count, max(4, *needs))
        return Costs(
            registers=count,
            free_registers=len(SCRATCH) if saves_registers else count,
            extra_register=4 * CYCLE,
            load=macros.ACCESS,
            store=macros.ACCESS,
            spill=macros.ACCESS,
            reload=macros.ACCESS,
            spills_to_memory=True,
            overlap=0,
            address_stall=0,
        )

    def convention(self, variables: Sequence[Variable], link: Variable | None) -> dict[Variable, int]:
        registers = argument_registers(self, variables)
        return {each: register for each, register in registers.items() if not isinstance(each, Pointer)}

    def printer(
        self, routine: Routine, exported: bool, frame: Frame, spills: int, printed: Mapping[Routine, Section]
    ) -> Printer:
        return AvrPrinter(self, routine, exported, frame, printed)


class Atmega2560(Atmega):
    name = "atmega2560"
    flash_bytes, ram_bytes = 256 << 10, 8 << 10
    return_address_words = 3
    table_address_bits = 32


class Atmega328p(Atmega):
    name = "atmega328p"
    flash_bytes, ram_bytes = 32 << 10, 2 << 10
    return_address_words = 2
    table_address_bits = 16
    plans_of = Atmega2560.name


def _reservable(typed: str) -> int:
    names = {f"r{number}": number for number in range(2, 18)}
    if typed not in names:
        raise RequestError(
            f"cannot reserve {typed!r}: choose from r2 to r17. MUL, pointers and arguments need the others"
        )
    return names[typed]
