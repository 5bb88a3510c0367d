"""What the top of a generated file says about its field."""

import random
import re

import pytest
from limbsmith.generator import Options, formula
from sympy import nextprime


def total(x, y):
    return x + y


@pytest.mark.parametrize("bits", [256, 257, 381, 1024])
def test_a_long_prime_is_wrapped_and_loses_no_digit(bits):
    prime = nextprime(random.Random(bits).getrandbits(bits - 1) | 1 << bits - 1)
    sources = formula("cortex-m4", prime, total, Options(effort=0)).sources
    for text in sources.values():
        # The command above the licence stays in one piece, to be pasted, and so does the contract.
        prose = re.search(r"0BSD\n(.*?)\n(//:|#ifndef)", text, re.S)[1].split("\n")
        assert max(map(len, prose)) <= 110
        assert f"p={prime:#x}" in re.sub(r"[\s/*]", "", "".join(prose))
    assert re.search(r"Reduction: +montgomery\n// Form: .* R = 2\^", sources["ls_total.S"])
    assert "up to p - 1;" in sources["ls_total.S"]


def test_a_plain_field_has_no_montgomery_form():
    text = formula("cortex-m4", "2^255-19", total, Options(effort=0)).sources["ls_total.S"]
    assert "// Reduction:  pseudo-mersenne\n// Numbers:" in text
