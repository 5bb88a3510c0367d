"""MSP430 code that runs from slow FRAM or flash."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..architecture import Timing
from ..image import Image
from ..msp430.core import READABLE
from ..msp430.emulator import CountingEmulator, Steps
from ..msp430.room import MEMORY
from . import Flash
from .waits import Waits

if TYPE_CHECKING:
    from ..msp430 import MSP430


class WaitingEmulator(CountingEmulator):
    def __init__(self, part: MSP430, image: Image, flash: Flash) -> None:
        super().__init__(part, image)
        self._flash = flash
        self._sizes = np.zeros(MEMORY, np.int64)
        # The trace gives an immediate operand as a read of the code, which has been counted with its instruction.
        self._is_in_function = np.zeros(MEMORY, np.bool_)
        for each in image.functions.values():
            self._is_in_function[each.address : each.address + each.size] = True

    def _begin(self, timed: bool) -> None:
        super()._begin(timed)
        self._waits = Waits(self._flash)

    def _amended(self, timing: Timing) -> Timing:
        # The longest time with interrupts off was counted with no waits, and so is left out.
        return replace(timing, cycles=timing.cycles + self._waits.cycles, masked_cycles=None)

    def _translate(self, address: int) -> int:
        following = super()._translate(address)
        self._sizes[address] = following - address
        return following

    def _count_steps(self, steps: Steps) -> None:
        addresses, cycles, sources, _ = steps
        self._waits.execute(addresses, self._sizes[addresses], cycles)
        self._waits.load(sources[(self._rights[sources] == READABLE) & ~self._is_in_function[sources]].tolist())
