"""From a prime as the user typed it to the field that computes with it."""

from __future__ import annotations

from ...verify.expressions import ExpressionError, describe_number, parse_number
from ..errors import RequestError
from .field import Field
from .products import Multiplier
from .pseudo_mersenne import PseudoMersenne

REDUCTIONS = ("pseudo-mersenne",)
MAX_BITS = 1024
SUPPORTED = 2**255 - 19


def parse_prime(text: str) -> int:
    try:
        prime = parse_number(text)
    except ExpressionError as error:
        raise RequestError(f'--prime: {error}. Write it like "2^255-19"') from None
    if prime != SUPPORTED:
        raise RequestError(f'there is no reduction for {describe_number(prime)[:80]}. Use --prime "2^255-19"')
    return prime


def field_for(prime: int, width: int, multiplier: Multiplier, reduction: str | None) -> Field:
    return PseudoMersenne(prime, width, multiplier)
