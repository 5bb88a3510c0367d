"""Lets cold code pass a carry on in 16-bit instructions, which need their zero in a register."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from .instructions import Instruction, Line
from .liveness import Liveness

LOW_REGISTERS = 8


def with_zero_registers(lines: Sequence[Line], results: set[int], usable: Sequence[int]) -> list[Line]:
    """A 16-bit MOV leaves the carry alone, so it can stand inside a chain."""
    liveness, changed = Liveness(lines, results), list[Line]()
    busy = {id(each): live for each, live in zip(liveness.instructions, liveness.before)}
    for passes_carry, stretch in groupby(lines, _passes_carry):
        run = list(stretch)
        free = [each for each in usable if passes_carry and each < LOW_REGISTERS and each not in busy[id(run[0])]]
        if len(run) > 1 and free:
            chain = [each for each in run if isinstance(each, Instruction)]
            run = [Instruction("mov", free[:1], "#0")]
            run += [replace(each, registers=[*each.registers, free[0]], tail="") for each in chain]
        changed += run
    return changed


def _passes_carry(line: Line) -> bool:
    if isinstance(line, str) or line.hot or line.mnemonic not in ("adcs", "sbcs") or line.immediate != 0:
        return False
    return line.registers[0] == line.registers[1] < LOW_REGISTERS
