"""What the generator raises when it cannot do as asked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from ..verify import InputError


class RequestError(Exception):
    """A request that cannot be met. The message gives the cause and the nearest request that can."""


@contextmanager
def as_request() -> Iterator[None]:
    """The verifier's readers serve the generator too, whose callers expect only its own error."""
    try:
        yield
    except InputError as error:
        raise RequestError(str(error)) from None


def choose(kind: str, typed: str, names: Iterable[str]) -> str:
    """The name that `typed` stands for, whatever its letter case, or an error that lists the choices."""
    known = list(names)
    name = "-".join(typed.lower().replace("_", " ").split())
    if name in known:
        return name
    nearest = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, n=1))
    raise RequestError(f"unknown {kind} {typed[:80]!r}.{nearest} Choose from: {', '.join(known)}")
