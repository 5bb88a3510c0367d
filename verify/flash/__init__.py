"""An estimate of the time that code waits for slow flash."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..errors import InputError

MOST_WAIT_STATES = 31
LINE_SIZES = (4, 8, 16, 32, 64)


@dataclass(frozen=True)
class Flash:
    """Program memory that is read a line at a time. Raises `InputError` for one that cannot exist."""

    wait_states: int
    """The further cycles that reading a line takes."""
    line_bytes: int = 4
    cache_bytes: int = 0
    """For instructions."""
    prefetches: bool = False
    """Whether the next line is read while the core works through this one."""
    data_cache_bytes: int = 0
    """For constants."""

    def __post_init__(self) -> None:
        if not 0 <= self.wait_states <= MOST_WAIT_STATES:
            raise InputError(f"flash can have 0 to {MOST_WAIT_STATES} wait states, and not {self.wait_states}")
        if self.line_bytes not in LINE_SIZES:
            sizes = ", ".join(map(str, LINE_SIZES))
            raise InputError(f"a line of flash cannot have {self.line_bytes} bytes. Choose from: {sizes}")
        for size in (self.cache_bytes, self.data_cache_bytes):
            if size < 0 or size % self.line_bytes:
                raise InputError(f"a cache of {size} bytes is no whole number of {self.line_bytes}-byte lines")

    def __str__(self) -> str:
        parts = [f"{self.wait_states} wait state" + "s" * (self.wait_states != 1), f"{self.line_bytes}-byte lines"]
        parts.append(f"a cache of {self.cache_bytes:,} bytes" if self.cache_bytes else "no cache")
        return ", ".join(parts) + (" and prefetch" if self.prefetches else " and no prefetch")


FLASH_PRESETS = {
    "stm32f4": Flash(5, line_bytes=16, cache_bytes=1024, prefetches=True, data_cache_bytes=128),
    "nrf52": Flash(3, line_bytes=16, cache_bytes=2048),
    "fr5969": Flash(1, line_bytes=8, cache_bytes=32, data_cache_bytes=32),
}
"""Each part at its highest clock. docs/wait-states.md has the sources."""


def flash_named(typed: int | str) -> tuple[int | str, Flash]:
    """What a number of wait states or the name of a part stands for, after its one spelling."""
    text = str(typed).lower().strip().removeprefix("msp430").strip()
    if re.fullmatch(r"[0-9]{1,9}", text):
        return int(text), Flash(int(text))
    # A whole part number, such as nRF52840, names its family.
    for name, preset in FLASH_PRESETS.items():
        if text.replace(" ", "").startswith(name):
            return name, preset
    presets = ", ".join(FLASH_PRESETS)
    raise InputError(f"cannot read --wait-states {str(typed)[:40]!r}. Give a number, or one of: {presets}")
