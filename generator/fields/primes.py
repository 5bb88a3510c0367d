"""Primes as users write them: by name, or as an expression."""

from __future__ import annotations

import re
from difflib import get_close_matches

from sympy import isprime, nextprime, prevprime

from ...verify.expressions import ExpressionError, describe_number, parse_number
from ..errors import RequestError

MIN_BITS, MAX_BITS = 61, 1024

_BLS12_381_X = -0xD201000000010000
_BLS12_381_ORDER = _BLS12_381_X**4 - _BLS12_381_X**2 + 1

NAMED_PRIMES: dict[str, int] = {
    "curve25519": 2**255 - 19,
    "curve25519-order": 2**252 + 0x14DEF9DEA2F79CD65812631A5CF5D3ED,
    "curve448": 2**448 - 2**224 - 1,
    "curve448-order": 2**446 - 0x8335DC163BB124B65129C96FDE933D8D723A70AADC873D6D54A7BB0D,
    "fourq": 2**127 - 1,
    "fourq-order": 0x29CBC14E5E0A72F05397829CBC14E5DFBD004DFE0F79992FB2540EC7768CE7,
    "p256": 2**256 - 2**224 + 2**192 + 2**96 - 1,
    "p256-order": 2**256 - 2**224 + 2**192 - 0x4319055258E8617B0C46353D039CDAAF,
    "p384": 2**384 - 2**128 - 2**96 + 2**32 - 1,
    "p384-order": 2**384 - 0x389CB27E0BC8D220A7E5F24DB74F58851313E695333AD68D,
    "p521": 2**521 - 1,
    "p521-order": 2**521 - 0x5AE79787C40D069948033FEB708F65A2FC44A36477663B851449048E16EC79BF7,
    "secp256k1": 2**256 - 2**32 - 977,
    "secp256k1-order": 2**256 - 0x14551231950B75FC4402DA1732FC9BEBF,
    "bls12-381": (_BLS12_381_X - 1) ** 2 * _BLS12_381_ORDER // 3 + _BLS12_381_X,
    "bls12-381-order": _BLS12_381_ORDER,
}
"""Each curve's field, and the order of its prime-order group."""

_OTHER_NAMES = {
    r"^(x|ed|edwards|p)?(25519|448)": r"curve\2",
    r"^(nistp|secp|prime)(256|384|521)(r1|v1)?(?!k)": r"p\2",
    r"^schnorrq": "fourq",
    r"(grouporder|scalar)$": "order",
}


def parse_prime(text: str) -> int:
    """The prime that a name or an expression stands for. Raises `RequestError` unless limbsmith can work with it."""
    typed = text.strip().lstrip("\ufeff")
    if named := _look_up(typed):
        return named
    try:
        prime = parse_number(typed)
    except ExpressionError as error:
        nearest = "".join(f" Did you mean {each}?" for each in get_close_matches(typed.lower()[:40], NAMED_PRIMES, n=1))
        ways = f'an expression such as "2^255-19" of {MIN_BITS} to {MAX_BITS} bits, or a name such as p256'
        raise RequestError(f"cannot use that prime: {error}.{nearest} Give {ways}") from None
    if prime < 0 or not MIN_BITS <= prime.bit_length() <= MAX_BITS:
        size = "is negative" if prime < 0 else f"has {prime.bit_length()} bits"
        raise RequestError(f"that number {size}. Give a prime of {MIN_BITS} to {MAX_BITS} bits")
    if not isprime(prime):
        raise RequestError(f"{describe_number(prime)} is not prime.{_nearby_prime(prime)}")
    return prime


def _look_up(typed: str) -> int | None:
    if not re.fullmatch(r"[\w -]+", typed) or typed.isdigit():
        return None
    name = re.sub(r"[^a-z0-9]", "", typed.lower())
    for pattern, usual in _OTHER_NAMES.items():
        name = re.sub(pattern, usual, name)
    return next((prime for each, prime in NAMED_PRIMES.items() if each.replace("-", "") == name), None)


def _nearby_prime(composite: int) -> str:
    """A suggestion, where finding one is quick."""
    if composite.bit_length() > 600:
        return " Check the number"
    neighbours = [each for each in (prevprime(composite), nextprime(composite)) if each.bit_length() >= MIN_BITS]
    return f" The nearest prime is {describe_number(min(neighbours, key=lambda each: abs(each - composite)))}"
