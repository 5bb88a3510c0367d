"""Portable C: no registers, no search, and no proof."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ....schedules import Schedule
from ...dsl.calls import CallCompiler
from ...dsl.compiler import Compiler
from ...dsl.program import Routine
from ...fields.field import Field
from ...fields.products import Multiplier
from ..target import Language, Section
from .functions import WIDTH, definitions


class PortableC(Language):
    name = "c"
    width = WIDTH
    template = "portable.c.j2"
    suffix = ".c"
    select_instruction = ""
    divsteps_from_bits = 128
    wiping = (
        "This is portable C, which is tested and not proved. No branch or index in the source depends on a secret, "
        "but a compiler may turn a mask into a branch, so there is no timing guarantee. Arrays that held a secret "
        "are wiped; copies that the compiler makes in registers or on the stack are not."
    )
    refused_options: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["registers", "reserve", "fpu"], "your compiler chooses the registers"),
        **dict.fromkeys(["schedule", "plan"], "your compiler chooses the order of instructions"),
        **dict.fromkeys(["max_flash", "max_stack"], "size and stack depend on your compiler and processor"),
        "wait_states": "the time depends on your compiler and processor",
    }

    def __init__(self, registers: int | None, reserve: Sequence[str], fpu: bool) -> None:
        self.reserved, self.untouched, self.cflags, self.budget = [], [], [], ""

    def compiler(self, field: Field, symbol: str, goal: str) -> Compiler:
        return CallCompiler(field, symbol, goal)

    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        """The first variant of each piece is printed, which is the schoolbook product unless another is pinned."""
        return Multiplier(0, 0, schedules, variant)

    def sections(self, exported: Sequence[Routine]) -> list[Section]:
        return definitions(exported)
