"""The ways in which verification stops."""

from __future__ import annotations


class InputError(Exception):
    """A folder, manifest or contract that cannot be read. Nothing has been judged."""


class Unproved(Exception):
    """The proof does not go through. That alone refutes nothing."""

    def __init__(self, reason: str, where: str = "", guess: dict[int, int] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.where = where
        """`file:line`."""
        self.guess = guess or {}
        """Values of symbols under which the goal may fail."""


class Unsupported(Unproved):
    """The code reaches something that the verifier has no model of, so a failed run would not refute it either."""
