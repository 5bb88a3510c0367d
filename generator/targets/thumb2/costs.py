"""Cortex-M4 costs as the search sees them: cycles, with a little for size and for stores."""

from __future__ import annotations

from ...search.problem import Costs
from ...search.tables import CYCLE
from .immediates import constant_moves

_SIZE = 1
"""Breaks ties in favour of fewer instructions."""
_STORE_WAIT = CYCLE // 4
"""Some parts make each store wait a cycle. A quarter of that keeps them in view without ruling the rest."""

BYTE = CYCLE // 2
"""What a byte of a compact subroutine counts, when solutions are compared as they would be printed."""
ALU = CYCLE + _SIZE
LOAD = 2 * CYCLE + _SIZE
STORE = CYCLE + _SIZE + _STORE_WAIT


def of_constant(value: int) -> int:
    return ALU * len(constant_moves(value))


def for_budget(registers: int, free_registers: int, fpu: bool) -> Costs:
    return Costs(
        registers=registers,
        free_registers=free_registers,
        extra_register=2 * CYCLE,
        load=LOAD,
        store=STORE,
        spill=ALU if fpu else STORE,
        reload=ALU if fpu else LOAD,
        spills_to_memory=not fpu,
        overlap=CYCLE,
        address_stall=CYCLE,
    )
