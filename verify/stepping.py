"""Proves start, step and finish in one symbolic run of all their calls.

Each call begins with unknown registers, an empty stack and a state at a new address. Only the contents of the
state carry over, with the numbers and the progress that the hints have established.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .annotations import Invariant
from .claims import Scope
from .convention import Convention
from .errors import Unproved, Unsupported
from .execution import Execution
from .meaning import Steering
from .program import Program
from .prover.poly import Value, join
from .rfc7748 import Ladder
from .stages import Stages
from .state import State
from .stepped import Runs, Stepped, Trio
from .verdicts import Verdict


class _Watched(Program):
    """The same program, which notes the instructions that a proof passes."""

    def __init__(self, program: Program) -> None:
        vars(self).update(vars(program))
        self._program = program
        self.passed: set[int] = set()

    def step(self, address: int, state: State, scope: Scope) -> int:
        self.passed.add(address)
        return self._program.step(address, state, scope)


class _Duty(Stepped):
    """What one call has to do, as a part of the `whole`."""

    def __init__(self, stated: Stepped, whole: Ladder) -> None:
        vars(self).update(vars(stated), _algebra=whole.algebra)
        self._whole = whole
        self.steps_left = 0
        """What a step has to return."""

    def start(self, execution: Execution, inputs: Mapping[str, Sequence[Value]]) -> None:
        if self.role == "start":
            self._whole.start(execution, inputs)

    def invariant(self, execution: Execution, hint: Invariant) -> None:
        self._whole.invariant(execution, hint)

    def steering(self, execution: Execution, bit: Value) -> Steering:
        return self._whole.steering(execution, bit)

    def finish(self, execution: Execution, outputs: Mapping[str, Value]) -> None:
        state = execution.state
        if self.role == "step":
            status = join(execution.status(), state.width)
            if state.public(status, "what it returns") != self.steps_left:
                raise Unproved(f"it returns {status}, where the manifest makes it {self.steps_left}")
        if self.role == "finish":
            self._whole.finish(execution, {"shared": outputs["shared"]})
            if outputs["state"] != 0:
                raise Unproved("it does not wipe the state")

    def is_declassified(self, execution: Execution, value: Value) -> bool:
        return self.role == "finish" and self._whole.is_declassified(execution, value)


class _Call(Execution):
    def __init__(self, program: Program, stages: Stages, duty: _Duty, earlier: _Call | None) -> None:
        convention = Convention(program.architecture, duty)
        # Start only reads the secret and the peer's key, so this covers their being one buffer.
        super().__init__(program, stages, convention, convention.overlaps[0], earlier)
        self.carried = earlier.left_in_state() if earlier else {}

    def left_in_state(self) -> dict[int, Value]:
        region = self._regions["state"]
        return {offset: self.state.read((region, offset)) for offset in range(0, region.size, self.state.size)}

    def _set_up(self) -> None:
        super()._set_up()
        for offset, word in self.carried.items():
            self.state.values[self._regions["state"], offset] = word


def judge_steps(program: Program, stages: Stages, trio: Trio, steps: int, routines: Sequence[str]) -> list[Verdict]:
    """The verdict on each of the three, which is the same. The proof has to run through all of `routines`."""
    watched, whole = _Watched(program), trio["finish"].whole()

    def verdicts(verdict: Verdict) -> list[Verdict]:
        return [replace(verdict, symbol=each.contract.symbol, edited=[]) for each in trio.values()]

    if weakness := next(filter(None, (each.whole().weakness() for each in trio.values())), ""):
        return verdicts(Verdict("", "unknown", f"its contract is too weak: {weakness}"))
    try:
        assumes = _prove(watched, stages, {role: _Duty(each, whole) for role, each in trio.items()}, steps)
    except Unsupported as error:
        return verdicts(Verdict("", "unknown", error.reason, error.where))
    except Unproved as error:
        found = Runs(program.architecture, program.image, trio).find_failure()
        return verdicts(Verdict("", "refuted" if found else "unknown", error.reason, error.where, counterexample=found))
    entered = {name for name, each in program.image.functions.items() if each.address in watched.passed}
    if unused := [name for name in routines if name not in entered]:
        return verdicts(Verdict("", "unknown", f"no call reaches {unused[0]}, which the manifest lists"))
    return verdicts(Verdict("", "proved", assumes=[*Stepped.assumes, *assumes, *program.assumes]))


def _prove(program: Program, stages: Stages, duties: Mapping[str, _Duty], steps: int) -> Sequence[str]:
    """Returns what the calls have turned out to assume."""
    call: _Call | None = None
    # One step more than there are has to change nothing, and then any number more do.
    for number, role in enumerate(["start", *["step"] * (steps + 1), "finish"]):
        duties[role].steps_left = max(steps - number, 0)
        call = _Call(program, stages, duties[role], call)
        context = f"in step {number}" if role == "step" else f"in {role}"
        try:
            call.prove()
            if number == steps + 1 and call.left_in_state() != call.carried:
                raise Unproved("it changes the state after the last step")
        except Unproved as error:
            error.reason = f"{context}: {error.reason}"
            raise
        except RecursionError:
            raise Unproved(f"{context}: a value is nested too deeply", call.prover.where) from None
    return call.assumes if call else ()
