"""Calls a user's function, and reports what goes wrong at their own file and line."""

from __future__ import annotations

import dis
import inspect
import linecache
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from types import CodeType

from .errors import RequestError

LIBRARIES = (Path(__file__).parent, *(Path(sysconfig.get_path(each)) for each in ("stdlib", "purelib")))
"""A failure in these folders is put down to the line that called into them."""


class Mistake(RequestError):
    """Something wrong in the user's code, whose place is still to be added."""


class Author:
    """The user's function, and the places in their source that a message can point to."""

    def __init__(self, function: Callable[..., object]) -> None:
        inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
        if not isinstance(code := getattr(inner, "__code__", None), CodeType):
            raise RequestError(
                f"a formula is a Python function, and this is of type {type(function).__name__}. "
                "Pass the function itself, without calling it"
            )
        self.function, self.code, self.name = function, code, inner.__name__

    def parameters(self) -> list[str]:
        """The names that the function needs a value for. One with a default keeps it."""
        needed = [each for each in inspect.signature(self.function).parameters.values() if each.default is each.empty]
        for each in needed:
            if each.kind not in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
                raise Mistake(f"cannot pass an element as {each}. Give each one a plain parameter, as in f(x, y, z)")
        return [each.name for each in needed]

    def call(self, arguments: Sequence[object]) -> object:
        try:
            return self.function(*arguments)
        except Exception as error:
            places = [(self.code.co_filename, self.code.co_firstlineno)]
            places += [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
            file, line = next(each for each in reversed(places) if self._is_theirs(each[0]))
            cause = str(error) if isinstance(error, Mistake) else f"the function raised {type(error).__name__}: {error}"
            raise _located(file, line, cause) from (None if isinstance(error, Mistake) else error)

    def _is_theirs(self, file: str) -> bool:
        return file == self.code.co_filename or not any(map(Path(file).is_relative_to, LIBRARIES))

    def at_definition(self) -> AbstractContextManager[None]:
        return self._at(self.code.co_firstlineno)

    def at_return(self) -> AbstractContextManager[None]:
        """The line that returns, if there is only one."""
        returns = (each for each in dis.get_instructions(self.code) if each.opname.startswith("RETURN_"))
        lines = {each.positions.lineno for each in returns if each.positions and each.positions.lineno}
        return self._at(lines.pop()) if len(lines) == 1 else self.at_definition()

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except Mistake as error:
            raise _located(self.code.co_filename, line, str(error)) from None


def _located(file: str, line: int, cause: str) -> RequestError:
    source = linecache.getline(file, line).strip()
    return RequestError(f"{file}:{line}: {cause}" + f"\n    {source}" * bool(source))
