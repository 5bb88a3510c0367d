"""Reads the files that users name, within a limit, and refuses those of a later release."""

from __future__ import annotations

import os
from contextlib import suppress

from pydantic import BaseModel, StrictInt, ValidationError

from .errors import InputError

Location = str | os.PathLike[str]
MIB = 1 << 20


class _Versioned(BaseModel):
    format: StrictInt


def read_bytes(path: Location, limit: int, kind: str) -> bytes:
    """`kind` is what messages call the file. It may be a pipe, so its size is not known before."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the {kind} {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:
        raise InputError(f"{path} is too large for a {kind}: the limit is {limit // MIB:,} MiB")
    return content


def read_text(path: Location, limit: int, kind: str) -> str:
    return read_bytes(path, limit, kind).decode("utf-8-sig", "replace")


def refuse_later(found: object, latest: int, source: object) -> None:
    """This comes before any other check, as a later format may differ in all else."""
    if isinstance(found, int) and latest < found < 1 << 32:
        raise InputError(f"{source} has format {found}, and this release reads up to {latest}. Upgrade limbsmith")


def refuse_later_json(text: str, latest: int, source: object) -> None:
    # Text with no format is damaged, which its own reader explains.
    with suppress(ValidationError):
        refuse_later(_Versioned.model_validate_json(text).format, latest, source)
