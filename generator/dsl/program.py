"""Routines: blocks joined by counted loops and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .block import Block
from .words import Array, Variable

if TYPE_CHECKING:
    from ..vectors.block import VectorBlock


@dataclass(eq=False)
class Piece:
    """Straight-line code. Each variant computes the same thing, and the search keeps the cheapest."""

    title: str
    variants: dict[str, Block]
    hot: bool = False
    """Whether it runs often enough to be worth a long search and aligned instructions."""
    computes: str = ""
    """What a plan for it is filed under, if not its title."""
    is_searched: bool = True
    """If not, hot code stays in the order that lowering gave it, on targets where it gives one."""

    @property
    def block(self) -> Block:
        """Any variant: all of them use the same variables and arrays."""
        return next(iter(self.variants.values()))


@dataclass(eq=False)
class VectorPiece:
    """Straight-line vector code, from memory to memory. The search keeps the quickest variant."""

    variants: dict[str, VectorBlock]
    variables: dict[Variable, Variable]
    """Those that the blocks use, each with the one that has its value in a register."""
    hot: bool = False

    @property
    def arrays(self) -> list[Array]:
        return next(iter(self.variants.values())).arrays

    @property
    def computes(self) -> str:
        """As a plan names it."""
        block = next(iter(self.variants.values()))
        stored = dict.fromkeys(each.cell.array.name for each in block.operations if each.cell and each.kind == "store")
        return f"vector code for {', '.join(stored)}"[:200]


@dataclass(eq=False)
class Loop:
    """Runs `body`, which ends by counting down, until the counter has passed zero."""

    name: str
    body: list[Step]


@dataclass(eq=False)
class Group:
    """Steps that are filled in after those around them have been written."""

    body: list[Step]


@dataclass(eq=False)
class Call:
    routine: Routine
    arrays: Sequence[Array] = ()
    """The frame arrays that the callee reaches through its arguments."""


@dataclass(eq=False)
class Hint:
    """A line for the verifier. `{at}` stands for the address of `array`, or for the register of `parameter`."""

    text: str
    array: Array | None = None
    parameter: Variable | None = None


Step = Piece | VectorPiece | Loop | Group | Call | Hint


@dataclass(eq=False)
class Routine:
    """An exported function, or a subroutine that works in its caller's frame."""

    name: str
    summary: str
    parameters: list[Variable]
    steps: list[Step] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    wipes: bool = False
    """Whether it clears its frame and the scratch registers before it returns."""
    scrubs: bool = False
    """Whether it clears all scratch registers and flags, also those that only other functions have used."""
    is_compact: bool = False
    """Whether its bytes count for more than its cycles."""
    link: Variable | None = None
    """A subroutine's return address. The back end adds it to the parameters and results."""


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Every step, those inside loops too, in the order written."""
    for step in steps:
        yield step
        if isinstance(step, Loop | Group):
            yield from walk(step.body)


def with_subroutines(routine: Routine) -> list[Routine]:
    """The routine and everything it calls, each once."""
    found = [routine]
    for current in found:
        for step in walk(current.steps):
            found += [each for each in callees(step) if each not in found]
    return found


def callees(step: Step) -> list[Routine]:
    """What one step calls. All variants of a piece call the same."""
    if isinstance(step, Piece):
        return list(dict.fromkeys(node.callee for node in step.block.nodes if node.callee))
    return [step.routine] if isinstance(step, Call) else []


def piece(title: str, width: int, build: Callable[[Block], object], hot: bool = False, computes: str = "") -> Piece:
    """A piece with one variant."""
    block = Block(width)
    build(block)
    return Piece(title, {"": block}, hot, computes)


def counted(
    name: str, width: int, counter: Variable, count: int | None, body: list[Step], hot: bool = False
) -> list[Step]:
    """Run `body` with `counter` going from `count - 1` down to 0. With no count, it is already set."""
    loop = Loop(name, [*body, piece("", width, lambda block: block.count_down(counter), hot)])
    if count is None:
        return [loop]
    return [piece("", width, lambda block: block.set(counter, block.constant(count - 1))), loop]
