"""Which constants Thumb-2 can put into an instruction."""

from __future__ import annotations


def is_immediate(value: int) -> bool:
    """Whether a data-processing instruction encodes it: a byte, shifted or repeated."""
    lowest_bit = value & -value
    repeated = ((value & 0xFF) * 0x0001_0001, (value & 0xFF00) * 0x0001_0001, (value & 0xFF) * 0x0101_0101)
    return value < 256 or value // lowest_bit < 256 or value in repeated


def constant_moves(value: int) -> list[tuple[str, int]]:
    """The instructions that build a constant. None reads memory, so the code can be execute-only."""
    if is_immediate(value):
        return [("mov", value)]
    if is_immediate(value ^ 0xFFFF_FFFF):
        return [("mvn", value ^ 0xFFFF_FFFF)]
    return [("movw", value & 0xFFFF)] + ([("movt", value >> 16)] if value >> 16 else [])
