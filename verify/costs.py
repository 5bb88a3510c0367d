"""What each instruction of a function costs, and what it is there for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Role = Literal["multiply", "arithmetic", "load", "store", "spill", "reload", "call"]
"""`load` and `store` go through a pointer; `call` saves registers, moves the stack pointer or returns."""


@dataclass(frozen=True)
class InstructionCost:
    address: int
    size: int
    cycles: int
    """Modelled, with the stalls and overlaps that its neighbours cause."""
    role: Role
    words: int
    """How many words it moves to or from memory."""
