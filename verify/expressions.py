"""Arithmetic expressions as people write them. They are parsed and walked, never run."""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings

MAX_BITS = 4096
MAX_LENGTH = 2000
_GROUPED = re.compile(r"0[xX][0-9a-fA-F\s]+|[1-9][0-9]{0,2}(?:[\s,][0-9]{3}){5,}|[1-9][0-9]{15,}(?:\s+[0-9]+)+")
"""Standards print long numbers in groups, or over several lines."""


class ExpressionError(ValueError):
    """Text that is not an expression of the kind expected."""


def mark_exponents(text: str) -> str:
    """Put `^` before superscripts, which Unicode's normal form would turn into more digits of their base."""
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^\g<0>", text)


def parse(text: str) -> ast.expr:
    """The syntax tree of `text`, in which `^` is a power."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"the expression is longer than {MAX_LENGTH} characters")
    # Formulas pasted from a paper come with superscripts, and with typographic signs.
    plain = unicodedata.normalize("NFKC", mark_exponents(text)).translate(
        str.maketrans("\u2212\u2013\u00d7\u00b7{}", "--**()", "\ufeff")
    )
    if _GROUPED.fullmatch(plain.strip()):
        plain = re.sub(r"[\s,]", "", plain)
    # Python would take the rest for a comment, and drop it.
    plain = plain.replace("#", "?")
    try:
        with warnings.catch_warnings(action="error"):
            return ast.parse(" ".join(plain.replace("^", "**").split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"cannot read {text[:80]!r} as an arithmetic expression") from None


def evaluate(tree: ast.expr) -> int:
    """The value of a tree of integers, `+`, `-`, `*`, `<<` and powers."""
    match tree:
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            result = value
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            result = -evaluate(operand)
        case ast.BinOp(left=left, op=op, right=right):
            result = _combine(op, evaluate(left), evaluate(right))
        case _:
            raise ExpressionError(f"{ast.unparse(tree)[:80]} is not an integer")
    if result.bit_length() > MAX_BITS:
        raise ExpressionError(f"the number has more than {MAX_BITS} bits")
    return result


def _combine(op: ast.operator, left: int, right: int) -> int:
    match op:
        case ast.Add():
            return left + right
        case ast.Sub():
            return left - right
        case ast.Mult():
            return left * right
        case ast.Pow() | ast.LShift() if right >= 0:
            factor, base = (1, left) if isinstance(op, ast.Pow) else (left, 2)
            if (abs(base).bit_length() - 1) * right > MAX_BITS:
                raise ExpressionError(f"the number has more than {MAX_BITS} bits")
            return int(factor * base**right)
    raise ExpressionError("only +, -, *, << and powers that are not negative may be used")


def parse_number(text: str) -> int:
    """The value of text such as `2^255-19`, `2**255 - 19` or `0x7f...ed`."""
    try:
        return evaluate(parse(text))
    except RecursionError:
        raise ExpressionError("the expression is nested too deeply") from None


def describe_number(value: int) -> str:
    """A number as its shortest sum of a few powers of two and a rest, else in hexadecimal. `parse_number` reads it."""
    spellings: list[str] = []
    powers, rest = "", value
    for _ in range(6):
        sign = " - " if rest < 0 else " + "
        if not abs(rest) >> 40:
            tail = f"{sign}{abs(rest)}" if rest or not powers else ""
            spellings.insert(0, (powers + tail).removeprefix(" + ").strip())
        if not abs(rest) >> 20:
            break
        exponent = (abs(rest) * 4 // 3).bit_length() - 1
        powers += f"{sign}2^{exponent}"
        rest += 1 << exponent if rest < 0 else -(1 << exponent)
    return min(spellings, key=len, default=hex(value))
