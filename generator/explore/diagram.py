"""Lays out rhombus diagrams as Hutter and Wenger draw them.

Products of one result column lie on a vertical line, with column 0 on the right. The top corner is
a[n-1]*b[0], and the bottom one a[0]*b[n-1]. A square has only the lower half.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil, sqrt

from matplotlib.colors import LinearSegmentedColormap, to_hex

from .anatomy import Product, Rhombus
from .style import TIME_COLOURS

DX, DY = 20, 14
"""From a product to its neighbour."""
MARGIN = 18
_TIME = LinearSegmentedColormap.from_list("time", TIME_COLOURS)

Point = tuple[int, int]


@dataclass(frozen=True)
class Dot:
    at: Point
    shade: str
    product: Product


@dataclass(frozen=True)
class Label:
    at: Point
    text: str
    anchor: str


@dataclass
class Diagram:
    """All rhombuses of one kernel, in drawing units."""

    width: int
    height: int
    dots: list[Dot] = field(default_factory=list)
    steps: list[tuple[Point, Point]] = field(default_factory=list)
    jumps: list[tuple[Point, Point]] = field(default_factory=list)
    """The moves of the path: to a neighbouring product, or further."""
    starts: list[Point] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


def lay_out(rhombuses: Sequence[Rhombus]) -> Diagram:
    columns = ceil(sqrt(len(rhombuses))) if len(rhombuses) > 2 else 1
    n = max((each.n for each in rhombuses), default=1)
    width = 2 * n * DX
    diagram = Diagram(columns * (width + MARGIN) - MARGIN, 0)
    products = sum(len(each.products) for each in rhombuses)
    for first in range(0, len(rhombuses), columns):
        row = rhombuses[first : first + columns]
        indent = (columns - len(row)) * (width + MARGIN) // 2
        for place, rhombus in enumerate(row):
            _add(diagram, rhombus, (indent + place * (width + MARGIN) + width // 2, diagram.height + MARGIN), products)
        diagram.height += max(each.n + 1 if each.square else 2 * each.n for each in row) * DY + 2 * MARGIN
    return diagram


def _add(diagram: Diagram, rhombus: Rhombus, top: Point, products: int) -> None:
    last = rhombus.n - 1

    def at(i: int, j: int) -> Point:
        return top[0] + (last - i - j) * DX, top[1] + (j - i + 1 + (0 if rhombus.square else last)) * DY

    path = rhombus.products
    diagram.dots += [Dot(at(each.i, each.j), to_hex(_TIME(each.turn / max(1, products - 1))), each) for each in path]
    diagram.starts.append(at(path[0].i, path[0].j))
    for one, other in pairwise(path):
        is_step = abs(one.i - other.i) <= 1 and abs(one.j - other.j) <= 1
        (diagram.steps if is_step else diagram.jumps).append((at(one.i, one.j), at(other.i, other.j)))
    notes = {(each.i, each.j): each.note.replace("*", "\u00b7") for each in path}
    # The side corners are named from above the rhombus's edge, where there is room.
    corners = [(0, 0, DX, "end"), (last, last, -DX, "start"), (0, last, 0, "middle"), (last, 0, 0, "middle")]
    for i, j, dx, anchor in corners[: 4 if rhombus.n > 5 else 0]:
        if (i, j) in notes:
            x, y = at(i, j)
            rise = -DY - 12 if i < j else DY + 4 if i > j or rhombus.square else 3 * DY
            diagram.labels.append(Label((x + dx, y - rise), notes[i, j], anchor))
