"""Files that the user names: reading them, and naming them in generated text."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .errors import RequestError


def read_limited(path: Path, limit: int, kind: str) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise RequestError(f"cannot read the {kind} {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:
        raise RequestError(f"{path} is too large for a {kind}: the limit is {limit >> 20} MiB")
    return content


def recorded_name(path: str | os.PathLike[str]) -> str:
    """The base name, without any character that could end a comment or continue it on another line."""
    return re.sub(r"[^\w.+@() -]", "_", Path(path).name)
