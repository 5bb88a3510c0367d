"""Where the cycles of each function go, and how few its multiplications alone would take."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from .costs import Kind
from .errors import InputError
from .inputs import Location
from .measure import Figures, is_one_shot, manifest_of_code, measure


@dataclass(frozen=True)
class OperationCycles:
    """What is spent in a function or subroutine itself, and not in those that it calls."""

    name: str
    cycles: int
    classes: dict[Kind, int]


@dataclass(frozen=True)
class CycleProfile:
    """Where the cycles of one function go."""

    symbol: str
    cycles: int
    """As `bench` gives them. The classes add up to this, and so do the operations."""
    floor: int
    """The cycles of the multiplications alone, which are the class `multiply`."""
    classes: dict[Kind, int]
    operations: list[OperationCycles]
    """The costliest first."""


def profile(folder: Location) -> list[CycleProfile]:
    """The modelled cycles of each public function that does its job in one call, by operation and instruction class.

    docs/profile.md defines the classes and the floor. Raises as `bench` does.
    """
    manifest = manifest_of_code(Path(folder))
    if not (entries := [each for each in manifest.functions if each.public and is_one_shot(each)]):
        raise InputError(f"{folder} has no function that does its job in one call. Generate one, to profile it")
    return [_profile_of(each) for each in measure(manifest.sources_in(Path(folder)), manifest, entries, profiles=True)]


def _profile_of(figures: Figures) -> CycleProfile:
    assert figures.spent
    classes, by_name = Counter[Kind](), defaultdict[str, Counter[Kind]](Counter)
    for (name, kind), cycles in figures.spent.items():
        classes[kind] += cycles
        by_name[name][kind] += cycles
    operations = [OperationCycles(name, each.total(), _in_order(each)) for name, each in by_name.items()]
    operations.sort(key=lambda each: (-each.cycles, each.name))
    return CycleProfile(figures.symbol, figures.cycles, classes["multiply"], _in_order(classes), operations)


def _in_order(classes: Mapping[Kind, int]) -> dict[Kind, int]:
    return {kind: classes.get(kind, 0) for kind in get_args(Kind)}
