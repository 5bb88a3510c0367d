"""The shapes of the comb and of the windows in verification, and the points in their tables."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import RequestError
from .edwards import EdwardsCurve, Point, Twisted

TEETH, MOST_TABLES = range(2, 8), 16
KEY_WIDTHS, BASE_WIDTHS = range(3, 7), range(2, 9)


class Comb(NamedTuple):
    """Digit j holds the bits j, j + digits, j + 2*digits, ... of the recoded scalar."""

    teeth: int
    tables: int

    def __str__(self) -> str:
        return f"{self.teeth}x{self.tables}"

    def digits(self, curve: Twisted) -> int:
        return -(-curve.comb_bits // self.teeth)

    def rows(self, curve: Twisted) -> int:
        """How many digits share a table. There is a doubling between two rows."""
        return -(-self.digits(curve) // self.tables)

    def points(self, curve: Twisted) -> list[list[Point]]:
        """Each table that a digit uses."""
        digits, powers = self.digits(curve), [curve.comb_base]
        while len(powers) < digits * self.teeth:
            powers.append(curve.add(powers[-1], powers[-1]))
        return [curve.comb_table(powers[first::digits]) for first in range(0, digits, self.rows(curve))]


class Windows(NamedTuple):
    """Each stands for 2^(it - 2) entries: of the key's table on the stack, and of the base point's in flash."""

    key: int
    base: int

    def __str__(self) -> str:
        return f"{self.key},{self.base}"

    @property
    def halves(self) -> bool:
        """Whether scalars are cut to half their length. There are then twice as many, which share the entries."""
        return self.base > BASE_WIDTHS[0]

    @property
    def key_width(self) -> int:
        return self.key - self.halves

    @property
    def base_width(self) -> int:
        return self.base - self.halves

    def points(self, curve: EdwardsCurve, scalar_bytes: int) -> list[Point]:
        """The odd multiples of the base point, and then of the point that a scalar's upper half counts."""
        starts = [curve.multiple(1 << 4 * scalar_bytes * part, curve.cleared_base) for part in range(1 + self.halves)]
        return [each for start in starts for each in self._odd_multiples(curve, start)]

    def _odd_multiples(self, curve: EdwardsCurve, point: Point) -> list[Point]:
        table, twice = [point], curve.add(point, point)
        while len(table) < 1 << self.base_width - 2:
            table.append(curve.add(table[-1], twice))
        return table


def read_comb(typed: str) -> Comb:
    comb = Comb(*_two_numbers("--comb", typed, "5x5, for five teeth and five tables"))
    if comb.teeth not in TEETH or not 1 <= comb.tables <= MOST_TABLES:
        raise RequestError(
            f"--comb {comb} is out of range. Use {TEETH[0]} to {TEETH[-1]} teeth, and 1 to {MOST_TABLES} tables"
        )
    return comb


def read_windows(typed: str) -> Windows:
    windows = Windows(*_two_numbers("--wnaf", typed, "5,7, for the tables of the key and of the base point"))
    if windows.key not in KEY_WIDTHS or windows.base not in BASE_WIDTHS:
        raise RequestError(
            f"--wnaf {windows} is out of range. Use {KEY_WIDTHS[0]} to {KEY_WIDTHS[-1]} for the key, "
            f"and {BASE_WIDTHS[0]} to {BASE_WIDTHS[-1]} for the base point"
        )
    return windows


def _two_numbers(option: str, typed: str, example: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([0-9]{1,4})(?:\s*[xX\u00d7*,]\s*|\s+)([0-9]{1,4})\s*", str(typed))):
        raise RequestError(f"{option} takes two numbers, and this is {str(typed)[:40]!r}. Write them as in {example}")
    return int(match[1]), int(match[2])
