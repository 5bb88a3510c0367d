"""Addition chains: runs of ones for exponents like 2^255 - 21, and sliding windows for the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MAX_WINDOW = 5
"""A wider window would save little, and its table would double the stack."""


class Link(NamedTuple):
    """The next exponent of a chain: `base` doubled `squarings` times, plus `addend` (0 for none)."""

    base: int
    squarings: int
    addend: int

    @property
    def exponent(self) -> int:
        return (self.base << self.squarings) + self.addend


def addition_chain(exponent: int) -> list[Link]:
    """Links that lead from 1 to `exponent`, at the least cost among those tried. A squaring counts as 4/5."""

    def cost(chain: list[Link]) -> tuple[int, int]:
        return sum(4 * link.squarings + 5 * bool(link.addend) for link in chain), len(chain)

    return min((_needed(chain, exponent) for chain in _candidates(exponent)), key=cost)


def _needed(chain: list[Link], exponent: int) -> list[Link]:
    """The links that lead to the exponent, each value from the first link that gives it."""
    wanted, kept = {exponent}, []
    first: dict[int, Link] = {}
    for link in chain:
        first.setdefault(link.exponent, link)
    for link in reversed(first.values()):
        if link.exponent in wanted:
            wanted |= {link.base, link.addend}
            kept.append(link)
    return kept[::-1]


def _candidates(exponent: int) -> Iterator[list[Link]]:
    """Small powers first; from one of them the leading run of ones; then the rest, window by window."""
    bits = f"{exponent:b}"
    run = len(bits) - len(bits.lstrip("1"))
    for opening in (*_openings(), *map(_odd_powers, range(2, MAX_WINDOW + 1))):
        known = {1} | {link.exponent for link in opening}
        lengths = sorted(each.bit_length() for each in known if each & (each + 1) == 0)
        for ones in _runs([length for length in lengths if length <= run], run):
            yield opening + ones + _windows(bits, run, known | {link.exponent for link in ones})


def _openings() -> Iterator[list[Link]]:
    """Short chains of small exponents: up to four links, on the way to a run of at most five ones."""
    chains: list[list[Link]] = [[]]
    for chain in chains:
        known = [1] + [link.exponent for link in chain]
        if known[-1] & (known[-1] + 1) == 0:
            yield chain
        if len(chain) < 4:
            links = (Link(known[-1], squarings, addend) for squarings in range(3) for addend in [0, *known])
            chains += [
                [*chain, link] for link in links if known[-1] < link.exponent < 32 and (link.addend or not chain)
            ]


def _odd_powers(window: int) -> list[Link]:
    """The table of a sliding window, for exponents with no pattern."""
    return [Link(1, 1, 0), Link(2, 0, 1)] + [Link(odd, 0, 2) for odd in range(3, (1 << window) - 1, 2)]


def _runs(lengths: list[int], goal: int) -> Iterator[list[Link]]:
    """Chains from runs of these lengths to a run of `goal` ones, by the factor and binary methods."""
    for steps in _run_steps(tuple(lengths), goal):
        yield [Link((1 << longer) - 1, added, (1 << added) - 1) for longer, added in steps]


@cache
def _run_steps(lengths: tuple[int, ...], goal: int) -> list[list[tuple[int, int]]]:
    if goal in lengths:
        return [[]]
    if goal < lengths[-1]:
        return []
    found = [steps + [(goal // 2, goal // 2)] for steps in _run_steps(lengths, goal // 2)] if goal % 2 == 0 else []
    for parts in (3, 5):
        if goal % parts == 0:
            unit = goal // parts
            tail = (
                [(unit, unit), (2 * unit, unit)]
                if parts == 3
                else [(unit, unit), (2 * unit, 2 * unit), (4 * unit, unit)]
            )
            found += [steps + tail for steps in _run_steps(lengths, unit)]
    if goal % 2:
        found += [steps + [(goal - 1, 1)] for steps in _run_steps(lengths, goal - 1)]
    return sorted(found, key=len)[:1]


def _windows(bits: str, done: int, known: set[int]) -> list[Link]:
    """Append the bits after the first `done`, each time taking the longest known exponent that fits."""
    pattern = "|".join(f"{each:b}" for each in sorted(known, reverse=True) if each % 2)
    links = []
    for window in re.compile(pattern).finditer(bits, done):
        links.append(Link(int(bits[:done], 2), window.end() - done, int(window[0], 2)))
        done = window.end()
    if done < len(bits):
        links.append(Link(int(bits[:done], 2), len(bits) - done, 0))
    return links
