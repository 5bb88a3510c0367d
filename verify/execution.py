"""One symbolic run of a function, from its arguments to its return, with every obligation checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .annotations import Claim, Hint, Invariant, Let
from .architecture import RETURN
from .claims import Number, Scope
from .convention import Convention, Overlap
from .errors import Unproved
from .meaning import Steering
from .program import Program
from .prover.goals import Prover
from .prover.poly import Value, join, terms_of
from .specification import Parameter
from .stages import Stages
from .state import Location, Region, State

MAX_STEPS = 200_000
"""A stage counts as one step."""
MAX_UNHINTED_STEPS = 30_000


class Execution:
    def __init__(self, program: Program, stages: Stages, convention: Convention, overlap: Overlap) -> None:
        architecture, specification = program.architecture, convention.specification
        self.convention = convention
        self.program, self.stages, self.specification, self.overlap = program, stages, specification, overlap
        self.prover = Prover()
        self.state = State(self.prover, program.image, architecture.width, architecture.stack_pointer)
        self.scope = Scope(self.prover, specification.prime, architecture.width)
        self.inputs: dict[str, Number] = {}
        self.progress: Any = None
        """The specification's own notes on this run."""
        self._regions: dict[str, Region] = {}
        self._arguments: dict[str, Sequence[Value]] = {}

    def prove(self) -> None:
        contract, state = self.specification.contract, self.state
        self._set_up()
        on_entry = {name: state.read(name) for name in self.convention.preserved}
        state.forbidden = frozenset(contract.reserved)
        self._run(self.program.image.functions[contract.symbol].address)
        state.forbidden = frozenset()
        try:
            if state.depth:
                raise Unproved("it returns without restoring SP")
            if changed := [name for name, value in on_entry.items() if state.read(name) != value]:
                raise Unproved(f"it does not restore {', '.join(changed)}")
            if contract.stack is not None and state.deepest > contract.stack:
                raise Unproved(f"it uses {state.deepest} bytes of stack, and promises {contract.stack}")
            self.specification.finish(self, self._outputs())
            if self.specification.wipes:
                self._check_wiped()
        except Unproved as error:
            error.where = error.where or self.prover.where
            raise

    def guessed_inputs(self, guess: Mapping[int, int]) -> dict[str, int]:
        """The arguments that some values of this run's symbols amount to."""

        def value(word: Value) -> int:
            return sum(c * (guess.get(m[0], 0) if m else 1) for m, c in terms_of(word).items())

        return {
            name: int(sum(value(word) << self.state.width * i for i, word in enumerate(words)))
            for name, words in self._arguments.items()
        }

    # Entry

    def _set_up(self) -> None:
        state, architecture, parameters = self.state, self.program.architecture, self.specification.parameters
        for name in architecture.registers:
            state.values[name] = state.garbage(name, secret=False)
        architecture.enter(state)
        pointers = {
            first: self._buffer([each for each in parameters if self.overlap.get(each.name) == first])
            for first in dict.fromkeys(self.overlap.values())
        }
        for each in parameters:
            registers = self.convention.places[each.name]
            if each.name in self.overlap:
                state.write(registers[0], pointers[self.overlap[each.name]])
            elif each.is_read:
                state.values.update(zip(registers, self._unknown_words(each)))
            if each.is_read:
                self._arguments[each.name] = self._contents(each)
        self.specification.start(self, self._arguments)

    def _buffer(self, users: Sequence[Parameter]) -> Value:
        """A pointer to memory that all these arguments share."""
        state = self.state
        alignment = state.size if any(each.kind == "number" for each in users) else self.convention.byte_alignment
        region = Region(" = ".join(each.name for each in users), alignment, max(each.size for each in users))
        region.writable = any(each.is_written for each in users)
        self._regions |= dict.fromkeys((each.name for each in users), region)
        for offset in range(0, region.size, state.size):
            state.values[region, offset] = state.garbage((region, offset))
        if source := next((each for each in users if each.is_read), None):
            for i, word in enumerate(self._unknown_words(source)):
                state.values[region, i * state.size] = word
        return state.pointer_to(region)

    def _unknown_words(self, parameter: Parameter) -> Sequence[Value]:
        width = self.state.width
        unit = {"bits": 1, "bytes": 8}.get(parameter.kind, width)
        units = self.prover.unknown_number(8 * parameter.size // unit, unit, parameter.maximum)
        return [join(units[i : i + width // unit], unit) for i in range(0, len(units), width // unit)]

    def _contents(self, parameter: Parameter) -> list[Value]:
        if parameter.name not in self.overlap:
            return [self.state.unsigned(register) for register in self.convention.places[parameter.name]]
        state, region = self.state, self._regions[parameter.name]
        offsets = range(0, parameter.size, state.size)
        return [
            self.prover.unsigned(state.read((region, at)), 8 * min(state.size, parameter.size - at)) for at in offsets
        ]

    # Running

    def _run(self, address: int) -> None:
        hints, last_claim = self.program.annotations.before, 0
        for step in range(MAX_STEPS):
            if address == RETURN:
                if self.scope.pending:
                    raise Unproved(
                        "not all words of this claim are tagged",
                        next(iter(self.scope.pending.values()))[0].where,
                    )
                return
            claims = tuple(claim for hint in hints.get(address, ()) if (claim := self._take(hint)))
            last_claim = step if claims else last_claim
            if step - last_claim > MAX_UNHINTED_STEPS:
                raise Unproved(
                    f"it runs {MAX_UNHINTED_STEPS:,} instructions with no return or claim", self.prover.where
                )
            if claims and self.specification.repeats:
                address, numbers = self.stages.run(address, claims, self.state, self.scope)
                for claim, number in zip(claims, numbers):
                    self._introduce(claim, number)
                continue
            for claim in claims:
                self.scope.declare(claim)
            address = self.program.step(address, self.state, self.scope)
            while self.scope.pending and self.scope.is_complete:
                self._introduce(*self.scope.prove_next())
        raise Unproved(f"it does not return within {MAX_STEPS:,} instructions", self.prover.where)

    def _take(self, hint: Hint) -> Claim | None:
        """Act on a hint, unless it is a claim about words that are still to come."""
        if isinstance(hint, Claim) and hint.offset is None:
            return hint
        try:
            if self.scope.pending:
                raise Unproved("not all words of the claims before this hint are tagged")
            match hint:
                case Let(names=names):
                    self.scope.numbers |= {new: self.scope.number(old) for new, old in names.items()}
                case Invariant():
                    self.specification.invariant(self, hint)
                case Claim():
                    self._prove_in_frame(hint)
        except Unproved as error:
            error.where = error.where or hint.where
            raise
        return None

    def _prove_in_frame(self, claim: Claim) -> None:
        state = self.state
        start = state.read(state.stack_pointer) + (claim.offset or 0)
        places = [state.locate(start + state.size * i, state.size, writing=False) for i in range(claim.words)]
        words = [self.prover.define(state.unsigned(place), 0, (1 << state.width) - 1) for place in places]
        number = self.scope.prove(claim, words)
        state.values.update(zip(places, words))
        self._introduce(claim, number)

    def _introduce(self, claim: Claim, number: Number) -> None:
        """Give a proved number its name, and its meaning in the field."""
        scope = self.scope

        def steering(name: str) -> Steering:
            return self.specification.steering(self, scope.bits[name]) if name in scope.bits else None

        meanings = {name: each.meaning for name, each in scope.numbers.items() if name not in scope.bits}
        meaning = (
            self.specification.algebra.of(claim.value, meanings, steering) if claim.value and scope.prime else None
        )
        scope.numbers[claim.name] = replace(number, meaning=meaning)

    # Return

    def _outputs(self) -> dict[str, Value]:
        return {
            each.name: join(self._contents(each), self.state.width)
            for each in self.specification.parameters
            if each.is_written
        }

    def _check_wiped(self) -> None:
        state = self.state
        left: dict[Location, Any] = {name: state.values[name] for name in self.program.architecture.registers}
        for location, held in (left | state.released).items():
            value = held() if callable(held) else held
            if self.prover.is_secret(value) and not self.specification.is_declassified(self, value):
                place = (
                    location if isinstance(location, str) else f"the stack, {-location[1]} bytes below the caller's SP"
                )
                raise Unproved(f"it may leave a secret in {place}")
