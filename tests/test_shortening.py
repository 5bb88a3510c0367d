"""Verification halves its scalars by Euclid's algorithm. These challenges take that to its extremes."""

import random
from math import isqrt
from pathlib import Path

import pytest
from limbsmith.verify.rfc8032 import EDWARDS448, EDWARDS25519
from signatures.machines import SANITIZED, STRICT, compile_, output_of

CURVES = {"ed25519": EDWARDS25519, "ed448": EDWARDS448}


def challenges(order, rng):
    """Few and huge quotients, only quotients of 1, remainders at the bound, and ratios of small numbers."""
    half = 1 << -(-order.bit_length() // 16) * 8
    golden = (isqrt(5 * order**2) - order) // 2
    landmarks = [1, half // 2, half, order // half, 2 * order // half, order // 2, order // 3, golden]
    near = [each + offset for each in landmarks for offset in (-1, 0, 1)]
    sizes = [1, 2, 33, half.bit_length() - 3, half.bit_length() - 2, half.bit_length() - 1]
    ratios = [
        (rng.getrandbits(rng.choice(sizes)) | 1) * pow(rng.getrandbits(rng.choice(sizes)) | 1, -1, order)
        for _ in range(60)
    ]
    return [sign * each % order for each in (*near, *ratios) for sign in (1, -1)]


@pytest.mark.full
@pytest.mark.parametrize("build", ["ed25519 --wnaf 3,3", "ed25519 --wnaf 6,8", "ed448"])
def test_any_challenge_gets_the_right_verdict(scheme, tmp_path, build):
    name, *options = build.split()
    curve, rng, folder = CURVES[name], random.Random(build), scheme(name, *options, target="c")
    runtime, program = f"edwards{name[2:]}.c", tmp_path / "challenge"
    sources = [Path(__file__).parent / "signatures/challenge.c", *(x for x in folder.glob("*.c") if x.name != runtime)]
    names = f'-DRUNTIME="{runtime}"', f"-DVERIFIER=ls_{name}_verifier"
    compile_("gcc", *STRICT, *SANITIZED, *names, f"-I{folder}", *sources, "-o", program)
    secret, nonce = rng.randrange(curve.order), rng.randrange(curve.order)
    key, commitment = (curve.encode(curve.multiply(each, curve.base)) for each in (secret, nonce))
    chosen, length = challenges(curve.order, rng), -(-curve.order.bit_length() // 8)
    inputs = (
        commitment + curve.to_bytes((nonce + k * secret + error) % curve.order) + key + k.to_bytes(length, "little")
        for k in chosen
        for error in (0, 1)
    )
    assert output_of(program, b"".join(inputs)) == b"\1\0" * len(chosen)
