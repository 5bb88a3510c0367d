"""What users say of their board: its flash, its clock and its power."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..verify.flash import Flash, flash_named
from .errors import RequestError, as_request
from .sizes import plain, read_size

_HERTZ = {"hz": 1, "k": 1e3, "khz": 1e3, "m": 1e6, "mhz": 1e6, "g": 1e9, "ghz": 1e9}
_WATTS = {"w": 1, "mw": 1e-3, "uw": 1e-6, "\N{GREEK SMALL LETTER MU}w": 1e-6}
_QUANTITY = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?(?:e[0-9])?) ?(\D{0,3})")


@dataclass(frozen=True)
class Board:
    flash: Flash | None = None
    hertz: float | None = None
    watts: float | None = None

    def milliseconds(self, cycles: int) -> float | None:
        return cycles * 1e3 / self.hertz if self.hertz else None

    def microjoules(self, cycles: int) -> float | None:
        return cycles * 1e6 * self.watts / self.hertz if self.hertz and self.watts else None


def read_board(
    wait_states: str | None,
    line: str | None,
    cache: str | None,
    prefetches: bool | None,
    clock: str | None,
    power: str | None,
) -> Board:
    """From the options of `limbsmith bench`."""
    if power is not None and clock is None:
        raise RequestError("energy is power times time, so --power needs --clock")
    return Board(
        read_flash(wait_states, line, cache, prefetches),
        None if clock is None else _read_quantity("--clock", clock, _HERTZ, "64MHz or 32.768kHz"),
        None if power is None else _read_quantity("--power", power, _WATTS, "11mW or 0.2W"),
    )


def read_flash(
    wait_states: int | str | None, line: int | str | None, cache: int | str | None, prefetches: bool | None
) -> Flash | None:
    """From `--wait-states` and its companions."""
    sizes = {"line_bytes": read_size("--flash-line", line), "cache_bytes": read_size("--flash-cache", cache)}
    typed: dict[str, Any] = sizes | {"prefetches": prefetches}
    changes = {key: value for key, value in typed.items() if value is not None}
    if wait_states is None:
        if changes:
            raise RequestError("--flash-line, --flash-cache and --prefetch need --wait-states")
        return None
    with as_request():
        return replace(flash_named(plain(str(wait_states)))[1], **changes)


def recorded_flash(wait_states: int | str | None, flash: Flash | None) -> dict[str, Any]:
    """The four options in one spelling, which leaves out a companion that changes nothing."""
    if wait_states is None or flash is None:
        return {}
    name, alone = flash_named(plain(str(wait_states)))
    fields = {"flash_line": "line_bytes", "flash_cache": "cache_bytes", "prefetch": "prefetches"}
    return {"wait_states": name} | {
        option: None if (value := getattr(flash, field)) == getattr(alone, field) else value
        for option, field in fields.items()
    }


def _read_quantity(option: str, typed: str, units: Mapping[str, float], examples: str) -> float:
    match = _QUANTITY.fullmatch(plain(typed))
    if not match or match[2] not in units or not float(match[1]):
        raise RequestError(f"cannot read {option} {typed[:40]!r}. Give a number above 0 and its unit, as in {examples}")
    return float(match[1]) * units[match[2]]
