"""The primes that have names."""

from __future__ import annotations

import re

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


def named_prime(typed: str) -> int | None:
    """The prime with this name, in any of its usual spellings."""
    if not re.fullmatch(r"[\w -]+", typed) or typed.isdigit():
        return None
    name = re.sub(r"[^a-z0-9]", "", typed.lower())
    for pattern, usual in _OTHER_NAMES.items():
        name = re.sub(pattern, usual, name)
    return next((prime for each, prime in NAMED_PRIMES.items() if each.replace("-", "") == name), None)
