"""Finds the products that could not be issued where their schedule put them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..dsl.words import Node


@dataclass(frozen=True)
class Wait:
    """A product whose operands, or the words to add to it, were not there when its turn came."""

    piece: str
    product: str
    i: int
    j: int
    places: int
    """How many products that the schedule puts later went before it."""
    waited_for: str
    """The last of those."""


def find_waits(piece: str, wanted: Sequence[Node], offered: Sequence[Node], issued: Sequence[Node]) -> list[Wait]:
    """Compare three orders of the same products: the schedule's, the seed's, and the one that resulted.

    The seed moves the makers of a product's operands ahead of it. Issuing then defers a product that lacks addends.
    """
    rank = {node: i for i, node in enumerate(wanted)}
    overtakers = _overtakers(wanted, issued)
    deferred = {node for node, others in _overtakers(offered, issued).items() if others}
    lacked_operands = {node for before, node in pairwise(offered) if rank[before] > rank[node]}
    return [
        Wait(piece, node.note, node.site.i, node.site.j, len(others), others[-1].note)
        for node in wanted
        if node.site and (others := overtakers[node]) and (node in deferred or node in lacked_operands)
    ]


def _overtakers(expected: Sequence[Node], actual: Sequence[Node]) -> dict[Node, list[Node]]:
    rank = {node: i for i, node in enumerate(expected)}
    return {node: [other for other in actual[:i] if rank[other] > rank[node]] for i, node in enumerate(actual)}
