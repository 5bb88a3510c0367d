"""Judges one function: proved, refuted by an input that fails, or unknown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .errors import Unproved
from .execution import Execution, overlaps
from .program import Program
from .replay import Counterexample, Replay
from .specification import Specification
from .stages import Stages


@dataclass
class Verdict:
    symbol: str
    status: Literal["proved", "tested", "refuted", "unknown"]
    reason: str = ""
    where: str = ""
    """`file:line` at which the proof stopped."""
    edited: list[str] = field(default_factory=list)
    """`file:line` of the instructions that differ from those generated."""
    counterexample: Counterexample | None = None
    assumes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.status in ("proved", "tested")


def judge(program: Program, stages: Stages, specification: Specification) -> Verdict:
    symbol = specification.contract.symbol
    if symbol not in program.image.functions:
        return Verdict(symbol, "unknown", "the code defines no function of that name")
    if weakness := specification.weakness():
        return Verdict(symbol, "unknown", f"its contract is too weak: {weakness}")
    for overlap in overlaps(specification.parameters):
        execution = Execution(program, stages, specification, overlap)
        try:
            execution.prove()
        except Unproved as error:
            guesses = [(execution.guessed_inputs(error.guess), overlap)] if error.guess else []
            found = Replay(program.architecture, program.image, specification).find_failure(guesses)
            shared = "".join(f"with {name} = {first}, " for name, first in overlap.items() if name != first)
            return Verdict(
                symbol,
                "refuted" if found else "unknown",
                shared + error.reason,
                error.where,
                counterexample=found,
            )
        # If no argument is used at an offset where another has been written, the run with disjoint
        # arguments is also the run with identical ones.
        if not execution.state.order_matters and overlap == next(overlaps(specification.parameters)):
            break
    return Verdict(symbol, "proved", assumes=list(specification.assumes))
