"""The Cortex-M0's registers. Only r0 to r7 compute, and the high ones hold spilled words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....schedules import Schedule
from ...backend.frame import Frame
from ...dsl.block import Block
from ...dsl.calls import CallCompiler
from ...dsl.compiler import Compiler
from ...dsl.program import Routine
from ...dsl.words import Variable
from ...errors import RequestError
from ...fields.field import Field
from ...fields.pieced import PiecedMultiplier
from ...fields.products import Multiplier
from ...search.problem import Costs, Cramped, Graph
from ...search.tables import CYCLE
from ..arm import LR, SCRATCH, Arm
from ..target import Printer, Section
from .framing import FIRST_HIGH
from .lowering import lower
from .macros import ALU, MEMORY
from .naming import name_registers
from .printer import Armv6mPrinter

FEWEST_LOW = 6
ARGUMENTS = SCRATCH[:4]
UNSAVED_HIGH = 2
"""r12, and lr, which is pushed for the return anyway."""
LONG = 100
"""An exported function of fewer operations gains less from a further high register than it takes to save that."""


class CortexM0(Arm):
    name = "cortex-m0"
    keep_order = (*SCRATCH, LR, 4, 5, 6, 7, 8, 10, 11, 9)
    needs = ("__thumb__",)
    advice = "Thumb, little-endian: build with -mthumb and -mcpu=cortex-m0, cortex-m0plus or cortex-m3"
    c_preamble = "armv6m.j2"
    select_instruction = ""
    multiplies_at_once = True
    return_address_words = 1
    spill_registers = 0
    name_registers = staticmethod(name_registers)

    def __init__(self, registers: int | None, reserve: Sequence[str], fpu: bool) -> None:
        if fpu:
            raise RequestError(f"{self.name} has no FPU. Leave out --fpu")
        super().__init__(registers, reserve, fpu)
        self.registers = [each for each in self.by_cost if each < FIRST_HIGH]
        self._high = [each for each in self.by_cost if each >= FIRST_HIGH]
        if len(self.registers) < FEWEST_LOW:
            raise RequestError(
                f"{self.name} computes only in r0 to r7, and needs {FEWEST_LOW}. Reserve at most two of r4 to r7"
            )
        self.fixed_registers = len(self._high)
        # A product of words takes five registers and its column three, so only high ones can hold an operand.
        self.cached = max(1, len(self._high) // 3)

    def near_registers(self, exported: bool) -> list[int]:
        """The high ones, cheapest first. A subroutine saves none but lr."""
        return self._high if exported else sorted(self._high, key=lambda each: each == LR)

    def compiler(self, field: Field, symbol: str, goal: str) -> Compiler:
        return CallCompiler(field, symbol, goal)

    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        return PiecedMultiplier(self.register_count, self.cached, schedules, variant, goal)

    def lower(self, block: Block, schedules: Mapping[str, Schedule], hot: bool) -> dict[str, Graph]:
        return lower(block, schedules, len(self.registers), hot)

    def costs(self, graphs: Sequence[Graph], hot: bool, saves_registers: bool) -> Costs:
        is_short = saves_registers and min(len(each.nodes) for each in graphs) < LONG
        return Costs(
            registers=len(self.registers),
            free_registers=len(ARGUMENTS) if is_short else len(self.registers),
            extra_register=2 * CYCLE,
            load=MEMORY,
            store=MEMORY,
            spill=MEMORY,
            reload=MEMORY,
            spills_to_memory=True,
            overlap=0,
            address_stall=0,
            cramped=Cramped(ALU, UNSAVED_HIGH if is_short else len(self._high), CYCLE),
        )

    def convention(self, variables: Sequence[Variable], link: Variable | None) -> dict[Variable, int]:
        return dict(zip(variables, self.registers[: len(variables)], strict=True))

    def printer(
        self, routine: Routine, exported: bool, frame: Frame, spills: int, printed: Mapping[Routine, Section]
    ) -> Printer:
        return Armv6mPrinter(self, routine, exported, frame, printed)


class CortexM0Plus(CortexM0):
    """Its branches are a cycle quicker, which changes no choice."""

    name = "cortex-m0plus"
    plans_of = CortexM0.name
