"""The verifier's factored form: equal forms have to be equal polynomials."""

import random

import pytest
from limbsmith.verify.factored import FactoredAlgebra
from sympy import GF
from sympy.polys.rings import ring


@pytest.mark.parametrize("modulus", [3, 5])
def test_expressions_with_one_form_have_one_expansion(modulus):
    """Small moduli make many coincidences."""
    algebra, draw = FactoredAlgebra(modulus, ["x", "y"]), random.Random(modulus)
    expanded, *variables = ring("x,y", GF(modulus))
    leaves = [*zip(algebra.variables.values(), variables), *((algebra.ring(k), expanded(k)) for k in range(4))]

    def expression(depth):
        if not depth:
            return draw.choice(leaves)
        (a, x), (b, y), k = expression(depth - 1), expression(draw.randrange(depth)), draw.randint(1, 3)
        return draw.choice(
            [lambda: (a + b, x + y), lambda: (a - b, x - y), lambda: (a * b, x * y), lambda: (a**k, x**k)]
        )()

    seen, met_again = {}, 0
    for form, polynomial in (expression(3) for _ in range(3000)):
        met_again += form in seen
        assert {*(seen.setdefault(form, polynomial) - polynomial).values()} <= {expanded.domain.zero}
    assert met_again > 500
    assert len(seen) > 300


def test_it_sees_through_chains_multiples_and_order():
    algebra = FactoredAlgebra(2**61 - 1, ["x", "y"])
    (x, y), three = algebra.variables.values(), algebra.ring(3)
    s = x + three * y
    assert (s * s) ** 5 * (y + y + x + y) == s**11
    assert (s + s + s) * (x - y) == algebra.ring(-3) * ((y - x) * s)
    assert s**2 != s**3
    assert s * (x - y) != s * (x + y)
