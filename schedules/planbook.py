"""Plans: the stored results of searches, as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, Field


class Plan(BaseModel, frozen=True):
    """The best order found for one piece of code under one budget."""

    computes: str
    variant: str
    budget: str
    cost: int
    """In sixteenths of a cycle, with the search's small charges for size and stores."""
    graph: str
    costs: str
    """Hashes of the piece's graph and of the target's cost table. A plan is used only where both match."""
    order: str = Field(pattern=r"^\d+(:\d+)?( \d+(:\d+)?)*$")
    """Node numbers in the order of issue, each with its choices after a colon unless they are 0."""

    @staticmethod
    def spell(order: Iterable[int], choices: tuple[int, ...]) -> str:
        return " ".join(f"{node}:{choices[node]}" if choices[node] else str(node) for node in order)

    def genome(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The order, and each node's choices."""
        entries = {
            int(node): int(choice or 0) for node, _, choice in (each.partition(":") for each in self.order.split())
        }
        return tuple(entries), tuple(entries[node] for node in sorted(entries))


class PlanBook(BaseModel):
    format: Literal[1] = 1
    target: str
    plans: list[Plan] = []

    @classmethod
    def shipped(cls, target: str) -> PlanBook:
        return cls.model_validate_json((files(__package__) / "plans" / f"{target}.json").read_bytes())

    def for_graph(self, graph: str) -> list[Plan]:
        return [plan for plan in self.plans if plan.graph == graph]

    def to_json(self) -> str:
        ordered = sorted(set(self.plans), key=lambda plan: (plan.budget, plan.computes, plan.graph))
        return self.model_copy(update={"plans": ordered}).model_dump_json(indent=1) + "\n"
