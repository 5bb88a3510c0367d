"""The countermeasures against power analysis and faults, by the names that `--countermeasure` takes."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .errors import choose

COUNTERMEASURES = {
    "coordinates": "Random projective coordinates, for a ladder's base point too, and after each look-up on FourQ.",
    "starting-points": "Random projective coordinates only for the points that a multiplication starts from.",
    "scalar": "Scalar blinding.",
    "select": "Selects by masks of equal Hamming weight.",
    "point": "Point blinding on FourQ.",
    "table": "New projective coordinates for FourQ's whole table before each look-up.",
    "fault": "Key pairs and signatures are made twice, and released only if both agree.",
}
USUAL = ("coordinates", "scalar", "select", "point", "fault")
"""Those of `--protect`."""


def read_countermeasures(typed: Sequence[str]) -> list[str]:
    names = {choose("countermeasure", each, COUNTERMEASURES) for each in typed}
    return [name for name in COUNTERMEASURES if name in names]


def in_effect(protect: bool, named: Collection[str]) -> list[str]:
    return [name for name in COUNTERMEASURES if name in named or (protect and name in USUAL)]


def randomises(countermeasures: Collection[str]) -> bool:
    """Whether a multiplication starts from random coordinates."""
    return "coordinates" in countermeasures or "starting-points" in countermeasures
