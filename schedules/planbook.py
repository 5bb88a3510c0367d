"""Plans: the stored results of searches, as JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, field_validator

FORMAT = 1
_ENTRY = "[0-9]{1,6}(:[0-9]{1,6})?"


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("should be one line, with no control characters")
    return text


Line = Annotated[str, Field(max_length=2000), AfterValidator(_printable)]
"""Text that is safe to show on a terminal."""


class Plan(BaseModel, frozen=True):
    """The best order found for one piece of code under one budget."""

    computes: Line
    variant: Line
    budget: Line
    cost: int
    """In sixteenths of a cycle, with the search's small charges for size and stores."""
    graph: Line
    costs: Line
    """Hashes of the piece's graph and of the target's cost table. A plan is used only where both match."""
    order: str
    """Node numbers in the order of issue, each with its choices after a colon unless they are 0."""

    @field_validator("order")
    @classmethod
    def _is_permutation(cls, order: str) -> str:
        entries = order.split()
        if not entries or not all(re.fullmatch(_ENTRY, each) for each in entries):
            raise ValueError("should be a list of NODE or NODE:CHOICE, in small numbers")
        if sorted(int(each.partition(":")[0]) for each in entries) != list(range(len(entries))):
            raise ValueError(f"should name each node from 0 to {len(entries) - 1} once")
        return order

    @property
    def title(self) -> str:
        return describe_piece(self.computes, self.budget)

    @staticmethod
    def spell(order: Iterable[int], choices: tuple[int, ...]) -> str:
        return " ".join(f"{node}:{choices[node]}" if choices[node] else str(node) for node in order)

    def genome(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The order, and each node's choices."""
        entries = {
            int(node): int(choice or 0) for node, _, choice in (each.partition(":") for each in self.order.split())
        }
        return tuple(entries), tuple(entries[node] for node in sorted(entries))


def describe_piece(computes: str, budget: str) -> str:
    return f"{computes or 'an unnamed piece'} ({budget})"


class PlanBook(BaseModel):
    """The contents of a plan file."""

    format: Literal[1] = 1
    target: Line
    requests: list[Line] = []
    """The commands that it was made for. They are there for the reader, and nothing depends on them."""
    plans: list[Plan] = []

    @classmethod
    def shipped(cls, target: str) -> PlanBook:
        return cls.model_validate_json((files(__package__) / "plans" / f"{target}.json").read_bytes())

    def for_graph(self, graph: str) -> list[Plan]:
        return [plan for plan in self.plans if plan.graph == graph]

    def to_json(self) -> str:
        ordered = sorted(
            set(self.plans), key=lambda plan: (plan.budget, plan.computes, plan.graph, plan.costs, plan.order)
        )
        return self.model_copy(update={"plans": ordered}).model_dump_json(indent=1) + "\n"
