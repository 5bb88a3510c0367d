"""Reads amounts of memory and addresses as people type them."""

from __future__ import annotations

import re
import unicodedata
from fractions import Fraction

from ..verify.expressions import mark_exponents
from .errors import RequestError

MAX_BYTES = 1 << 32
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}
_HEXADECIMAL = re.compile(r"(0x[0-9a-f]{1,16})(?: (?:b|bytes?))?")
_DECIMAL = re.compile(
    r"(?P<whole>[0-9]{1,16}|[1-9][0-9]{0,2}(?:[,_' ][0-9]{3}){1,4})(?P<part>\.[0-9]{1,9})?"
    r" ?(?:(?P<unit>[km])i?)?(?:b|bytes?)?"
)


def plain(typed: str) -> str:
    """In lower case and in ASCII's forms, with single spaces. An exponent stays one, and does not join its base."""
    text = unicodedata.normalize("NFKC", mark_exponents(typed)).replace("\ufeff", "")
    return " ".join(text.lower().split())


def read_address(option: str, typed: int | str | None) -> int | None:
    """From 0x4c0, 0x04C0u or 04C0h, as headers and data sheets write it. Bare digits could be in either base."""
    if not isinstance(typed, str):
        return typed
    text = plain(typed)
    if not (match := re.fullmatch(r"(?:0x)?([0-9a-f]{1,16}) ?[hu]?", text)) or text.isdigit():
        raise RequestError(f"cannot read {option} {typed[:40]!r}. Give it in hexadecimal, as in 0x130 or 04C0h")
    return int(match[1], 16)


def read_size(option: str, typed: int | str | None) -> int | None:
    """Bytes, from 3300, 3,300, 0x2000, 8k, 8KB or 8KiB. As on a data sheet, a kilobyte is 1,024 bytes."""
    if typed is None:
        return None
    text = plain(str(typed))
    if match := _HEXADECIMAL.fullmatch(text):
        size = int(match[1], 16)
    # With no unit, 3.300 is more likely 3,300 than 3.
    elif (match := _DECIMAL.fullmatch(text)) and (match["unit"] or not match["part"]):
        size = int(Fraction(re.sub(r"\D", "", match["whole"]) + (match["part"] or "")) * _UNITS[match["unit"] or ""])
    else:
        raise RequestError(f"cannot read {option} {str(typed)[:40]!r}. Give bytes, as in 3300, 8k or 0x2000")
    if size > MAX_BYTES:
        raise RequestError(f"{option} {text} is more than 4 GiB. Leave it out")
    return size
