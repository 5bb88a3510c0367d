"""The processors that limbsmith generates for."""

from .target import Machine
from .thumb2.machine import CortexM4

TARGETS: dict[str, type[Machine]] = {CortexM4.name: CortexM4}

__all__ = ["TARGETS", "Machine"]
