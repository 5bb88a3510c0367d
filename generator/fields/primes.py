"""Primes as users write them: by name, or as an expression."""

from __future__ import annotations

import re
from difflib import get_close_matches

from sympy import isprime, nextprime, prevprime

from ...verify.expressions import ExpressionError, describe_number, parse_number
from ...verify.primes import NAMED_PRIMES, named_prime
from ..errors import RequestError

MIN_BITS, MAX_BITS = 61, 1024


def parse_prime(text: str) -> int:
    """The prime that a name or an expression stands for. Raises `RequestError` unless limbsmith can work with it."""
    typed = re.sub(r"^[pP]\s*=", "", text.strip().lstrip("\ufeff")).strip()
    if named := named_prime(typed):
        return named
    try:
        prime = parse_number(typed)
    except ExpressionError as error:
        nearest = "".join(f" Did you mean {each}?" for each in get_close_matches(typed.lower()[:40], NAMED_PRIMES, n=1))
        if re.fullmatch(r"[0-9a-fA-F\s]{16,}", typed):
            nearest = " A hexadecimal number starts with 0x."
        ways = (
            f'an expression such as "2^255-19" of {MIN_BITS} to {MAX_BITS} bits, or a name from limbsmith list primes'
        )
        raise RequestError(f"cannot use that prime: {error}.{nearest} Give {ways}") from None
    if prime < 0 or not MIN_BITS <= prime.bit_length() <= MAX_BITS:
        size = "is negative" if prime < 0 else f"has {prime.bit_length()} bits"
        raise RequestError(f"that number {size}. Give a prime of {MIN_BITS} to {MAX_BITS} bits")
    if not isprime(prime):
        raise RequestError(f"{describe_number(prime)} is not prime.{_nearby_prime(prime)}")
    return prime


def _nearby_prime(composite: int) -> str:
    """A suggestion, where finding one is quick."""
    if composite.bit_length() > 600:
        return " Check the number"
    neighbours = [each for each in (prevprime(composite), nextprime(composite)) if each.bit_length() >= MIN_BITS]
    return f" The nearest prime is {describe_number(min(neighbours, key=lambda each: abs(each - composite)))}"
