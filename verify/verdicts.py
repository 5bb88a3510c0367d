"""Judges one function: proved, refuted by an input that fails, or unknown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .convention import Convention
from .errors import Unproved, Unsupported
from .execution import Execution
from .program import Program
from .replay import Counterexample, Replay
from .stages import Stages
from .taint import Finding

VALUE_TRIALS = 24
_FOR_ALL = (
    "for all inputs, by symbolic execution: the memory accessed, the calling convention, reserved registers, "
    "and one fixed sequence of instructions and addresses"
)


@dataclass
class Verdict:
    """What is known of one function, or of an FPGA core."""

    symbol: str
    status: Literal["proved", "tested", "refuted", "unknown", "absent"]
    reason: str = ""
    where: str = ""
    """`file:line` at which the proof stopped."""
    edited: list[str] = field(default_factory=list)
    """`file:line` of the instructions that differ from those generated."""
    counterexample: Counterexample | None = None
    assumes: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    """For a single file, its contract in words, with the defaults filled in."""
    checked: list[str] = field(default_factory=list)
    """What is known short of a proof of the function, such as from following secrets through a linked image."""
    findings: list[Finding] = field(default_factory=list)
    """What it has found instead."""

    @property
    def passed(self) -> bool:
        return self.status in ("proved", "tested")

    @property
    def failed(self) -> bool:
        """A function that an image does not have neither passes nor fails."""
        return self.status in ("refuted", "unknown")


def judge(program: Program, stages: Stages, convention: Convention) -> Verdict:
    specification = convention.specification
    symbol = specification.contract.symbol
    if symbol not in program.image.functions:
        return Verdict(symbol, "unknown", "the code defines no function of that name")
    if weakness := specification.weakness():
        return Verdict(symbol, "unknown", f"its contract is too weak: {weakness}")
    assumes = [*specification.assumes]
    for overlap in convention.overlaps:
        execution = Execution(program, stages, convention, overlap)
        try:
            execution.prove()
        except Unsupported as error:
            return Verdict(symbol, "unknown", error.reason, error.where)
        except Unproved as error:
            return _look_for_failure(execution, error)
        except RecursionError:
            return _look_for_failure(execution, Unproved("a value is nested too deeply", execution.prover.where))
        assumes += [each for each in execution.assumes if each not in assumes]
        # If no argument is used at an offset where another has been written, the run with disjoint
        # arguments is also the run with identical ones.
        if not execution.state.order_matters and overlap == convention.overlaps[0]:
            break
    if specification.is_value_tested:
        return _test_value(program, convention)
    return Verdict(symbol, "proved", assumes=[*assumes, *program.assumes])


def _test_value(program: Program, convention: Convention) -> Verdict:
    symbol = convention.specification.contract.symbol
    if found := Replay(program.image, convention).find_failure(trials=VALUE_TRIALS):
        return Verdict(symbol, "refuted", "it fails a test", counterexample=found)
    return Verdict(symbol, "tested", checked=[f"its value, on {VALUE_TRIALS} inputs. It is not proved", _FOR_ALL])


def _look_for_failure(execution: Execution, error: Unproved) -> Verdict:
    guesses = [(execution.guessed_inputs(error.guess), execution.overlap)] if error.guess else []
    found = Replay(execution.program.image, execution.convention).find_failure(guesses)
    shared = "".join(f"with {name} = {first}, " for name, first in execution.overlap.items() if name != first)
    symbol = execution.specification.contract.symbol
    return Verdict(symbol, "refuted" if found else "unknown", shared + error.reason, error.where, counterexample=found)
