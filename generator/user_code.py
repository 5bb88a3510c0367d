"""Runs a user's schedule, and reports its mistakes with their file and line."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from numbers import Real
from pathlib import Path
from reprlib import repr as brief
from types import ModuleType
from typing import Any

from ..schedules import Schedule, Site
from ..schedules.definition import Key, Order
from .errors import RequestError
from .files import read_limited

MAX_SOURCE_BYTES = 1 << 20
_MODULE = "limbsmith_user_schedule"


@dataclass(frozen=True)
class Script:
    """A Python file's contents, which can be sent to a worker that does not have the file."""

    path: str
    source: bytes = field(repr=False)

    @classmethod
    def read(cls, path: str) -> Script:
        return cls(path, read_limited(Path(path), MAX_SOURCE_BYTES, "schedule"))

    def find(self, name: str) -> Schedule:
        """What the file defines under this name, as a schedule."""
        defined = _run(self)
        if isinstance(found := defined.get(name), Schedule):
            return found
        if callable(found):
            return Schedule(name, found)
        functions = {key: each.order if isinstance(each, Schedule) else each for key, each in defined.items()}
        own = [key for key, each in functions.items() if getattr(each, "__module__", None) == _MODULE]
        problem = f"{self.path} has no function {name!r}" if name else f"say which function of {self.path} to use"
        nearest = get_close_matches(name.lower(), own, n=1, cutoff=0)
        advice = f"Try --schedule {self.path}:{nearest[0]}" if own else "Write one as: def NAME(site): return KEY"
        raise RequestError(f"{problem}. {advice}")


@cache
def _run(script: Script) -> dict[str, Any]:
    # A dataclass looks for its module while it is being defined.
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = script.path
    with _reporting(script.path, script.path, ""):
        exec(compile(script.source, script.path, "exec", dont_inherit=True), vars(module))
    return vars(module)


@contextmanager
def _reporting(path: str, fallback: str, context: str) -> Iterator[None]:
    """Report an exception at the innermost line in `path`. What the user's code prints stays out of `--json`."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
        if isinstance(error, SyntaxError) and error.filename == path and error.lineno:
            lines, cause = [error.lineno], f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, SystemExit):
            cause = 'it exits the program. Move that under `if __name__ == "__main__":`'
        elif isinstance(error, AttributeError) and isinstance(error.obj, Site):
            known = ", ".join([*vars(error.obj), "column"])
            cause = f"a site has no {error.name!r}. It has: {known}"
        raise RequestError(f"{f'{path}:{lines[-1]}' if lines else fallback}: {context}{cause}") from error


@dataclass(frozen=True)
class UserOrder:
    """A user's function as the `order` of a schedule: it gives a tuple that compares, or raises `RequestError`."""

    origin: Order | tuple[Script, str]
    parameters: Mapping[str, int]

    @property
    def function(self) -> Order:
        return self.origin[0].find(self.origin[1]).order if isinstance(self.origin, tuple) else self.origin

    @property
    def name(self) -> str:
        return self.origin[1] if isinstance(self.origin, tuple) else getattr(self.origin, "__name__", "schedule")

    @property
    def _code(self) -> Any:
        return getattr(inspect.unwrap(self.function), "__code__", None)

    @property
    def path(self) -> str:
        return self.origin[0].path if isinstance(self.origin, tuple) else getattr(self._code, "co_filename", "")

    @property
    def where(self) -> str:
        """The file and line of the function's definition."""
        code = self._code
        return f"{code.co_filename}:{code.co_firstlineno}" if code else self.path or "--schedule"

    def signature(self) -> inspect.Signature:
        with _reporting(self.path, self.where, f"{self.name} cannot be a schedule: "):
            return inspect.signature(self.function)

    def check_signature(self) -> None:
        signature = self.signature()
        try:
            signature.bind(None, **self.parameters)
        except TypeError as error:
            raise RequestError(
                f"{self.where}: cannot call {self.name}({', '.join(signature.parameters)}) with a site: {error}. "
                f"Write def {self.name}(site) and read site.i and site.j; "
                f"give any other parameter a default, or a value as in {self.name}:w=2"
            ) from None

    def __call__(self, site: Site) -> Key:
        asked = f"{self.name}, for i={site.i}, j={site.j}, n={site.n}"
        with _reporting(self.path, self.where, f"in {asked}: "):
            result = self.function(site, **self.parameters)
            entries = _frozen(result)
        if entries in (None, ()):
            raise RequestError(
                f"{self.where}: {asked}, returned {_one_line(brief(result))}. Return a number or a tuple of numbers"
            )
        key = _Key(entries if isinstance(entries, tuple) else [entries])
        key.source = f"{self.where}: {asked}"
        return key


def _frozen(value: object) -> Any:
    """The value with tuples for lists, or None if some part of it has no place in an order."""
    if isinstance(value, tuple | list):
        entries = tuple(map(_frozen, value))
        return None if None in entries else entries
    is_number = isinstance(value, Real) and value == value
    return value if is_number or isinstance(value, str) else None


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text)


class _Key(tuple[Any, ...]):
    """A sort key that knows whose mistake it is when it cannot be sorted."""

    source: str

    def __lt__(self, other: tuple[Any, ...]) -> bool:
        try:
            return super().__lt__(other)
        except TypeError:
            raise RequestError(
                f"{self.source}, returned {brief(tuple(self))}, which cannot be compared with another of its keys, "
                f"{brief(tuple(other))}. Give all keys the same shape"
            ) from None
