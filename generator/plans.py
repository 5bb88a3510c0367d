"""Reads and writes users' plan files."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from ..schedules.planbook import FORMAT, PlanBook
from ..verify.contract import explain
from ..verify.inputs import refuse_later_json
from .errors import RequestError, as_request
from .files import read_limited

MAX_PLAN_BYTES = 16 << 20


def read_plan(path: str | os.PathLike[str], target: str) -> PlanBook:
    """The plans in a file that `limbsmith tune` wrote for this target. Raises `RequestError`."""
    text = read_limited(Path(path), MAX_PLAN_BYTES, "plan").decode("utf-8-sig", "replace")
    advice = "Restore it, or make a new one with limbsmith tune"
    with as_request():
        refuse_later_json(text, FORMAT, path)
    try:
        book = PlanBook.model_validate_json(text)
    except ValidationError as error:
        raise RequestError(f"{path} is damaged, or is not a plan: {explain(error)}. {advice}") from None
    if missing := [key for key in ("format", "plans") if key not in book.model_fields_set]:
        raise RequestError(f'{path} is not a plan: it has no "{missing[0]}". {advice}')
    if book.target != target:
        raise RequestError(
            f"{path} is a plan for {book.target}, not for {target}. Make one with limbsmith tune --target {target}"
        )
    return book


def not_covered(path: str | os.PathLike[str], book: PlanBook, piece: str) -> RequestError:
    """The error for a piece that the file has no plan for."""
    made_for = "".join(f"\n    {each}" for each in book.requests[:10])
    return RequestError(
        f"{path} has no plan that fits {piece}: it was made for another request, or by a release that built this "
        f"piece differently. Add --effort 1 to search from what it has, or extend it with limbsmith tune --plan {path}"
        + f". It was made for:{made_for}"
        * bool(made_for)
    )


def write_plan(book: PlanBook, path: str | os.PathLike[str], dry_run: bool = False) -> None:
    """Replace the file in one step, or with `dry_run` only find out that it can be done. Raises `RequestError`."""
    final = Path(os.path.realpath(path))
    try:
        with TemporaryDirectory(prefix=".limbsmith-", dir=final.parent) as scratch:
            draft = Path(scratch, final.name)
            draft.write_bytes(book.to_json().encode())
            if not dry_run:
                draft.replace(final)
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}. Use another place") from None
