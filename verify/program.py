"""Linked code with its hints, and single steps of symbolic execution."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from .annotations import Annotations, Source
from .architecture import Architecture
from .claims import Scope
from .errors import Unproved
from .image import Image
from .state import State

PLACED = "the code takes its own address, and does the same wherever it is linked. It is proved at one address"


class Program:
    def __init__(self, architecture: Architecture, image: Image, sources: Sequence[Source]) -> None:
        self.architecture, self.image = architecture, image
        self.annotations = Annotations()
        for source in sources:
            self.annotations.add(source, image)
        self.instruction = cache(lambda address: architecture.decode(image, address))
        self._where = cache(image.where)
        self._is_placed = False

    @property
    def assumes(self) -> list[str]:
        """What the proofs so far rest on, whatever their specifications. They share subroutines, and so share this."""
        return [*self.architecture.assumes, *[PLACED] * (self._is_placed or self.image.has_given_address)]

    def step(self, address: int, state: State, scope: Scope) -> int:
        """Execute one instruction, give its results their tags, and return the next address."""
        state.prover.where = self._where(address)
        try:
            instruction = self.instruction(address)
            self._is_placed |= getattr(instruction, "takes_own_address", False)
            following: int = instruction.execute(state)
            # The address in a call or a jump is only followed.
            self._is_placed |= following == address + instruction.size and self.image.holds_address(address, following)
            if not (tags := self.annotations.tags.get(address)):
                return following
            if len(tags) > len(instruction.results):
                raise Unproved("the line has a tag for a result that its instruction does not have")
            for register, names in zip(instruction.results, tags):
                for name, index in names:
                    if index is None:
                        scope.bits[name] = state.prover.unsigned(state.read(register), 1)
                    else:
                        state.write(register, scope.tag(name, index, state.unsigned(register)))
        except Unproved as error:
            error.where = error.where or state.prover.where
            raise
        return following
