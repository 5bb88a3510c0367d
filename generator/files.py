"""Files that the user names: reading them, and naming them in generated text."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..verify.inputs import read_bytes
from .errors import as_request


def read_limited(path: Path, limit: int, kind: str) -> bytes:
    with as_request():
        return read_bytes(os.path.expanduser(path), limit, kind)


def recorded_name(path: str | os.PathLike[str]) -> str:
    """The base name, without any character that could end a comment or continue it on another line."""
    return re.sub(r"[^\w.+@() -]", "_", Path(path).name)
