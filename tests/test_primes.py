"""Primes as users write them, the choice of reduction, and addition chains."""

import random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from limbsmith.generator import Options, RequestError, kernel, library
from limbsmith.generator.fields.chains import addition_chain
from limbsmith.generator.fields.primes import parse_prime
from limbsmith.generator.options import Setup
from limbsmith.verify.contract import parse_contract
from limbsmith.verify.expressions import describe_number, parse_number
from limbsmith.verify.primes import NAMED_PRIMES
from support import P25519, limbsmith
from sympy import isprime


@pytest.mark.parametrize(
    "text",
    [
        "2^255-19",
        " 2 ** 255 - 19\r\n",
        "\ufeff2^255-19",
        "2\u00b2\u2075\u2075 \u2212 19",
        "2^{255}-19",
        "(1<<255)-19",
        hex(P25519),
        hex(P25519).upper(),
        "0x7FFFFFFF" + " FFFFFFFF" * 6 + " FFFFFFED",
        str(P25519),
        f"{P25519:,}",
        f"{str(P25519)[:40]}\r\n  {str(P25519)[40:]}",
        "p = 2^255 - 19",
        "Curve25519",
        "ed25519",
    ],
)
def test_spellings_of_one_prime(text):
    assert parse_prime(text) == P25519


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("P-256", "p256"),
        ("NIST P-384", "p384"),
        ("secp256r1", "p256"),
        ("prime256v1", "p256"),
        ("secp521r1", "p521"),
        ("SECP256K1", "secp256k1"),
        ("BLS12_381", "bls12-381"),
        ("ed448-order", "curve448-order"),
        ("Ed25519 group order", "curve25519-order"),
    ],
)
def test_other_names(text, name):
    assert parse_prime(text) == NAMED_PRIMES[name]


def test_contracts_take_names_too():
    text = 'target = "cortex-m4"\nsymbol = "f"\nop = "mul"\nprime = "P-256"\ninput_max = 1\noutput_max = 1'
    assert parse_contract(text, "a contract").prime == 2**256 - 2**224 + 2**192 + 2**96 - 1


def test_named_primes_are_prime_and_agree_with_openssl():
    assert all(isprime(prime) for prime in NAMED_PRIMES.values())
    curves = {"p256": ec.SECP256R1(), "p384": ec.SECP384R1(), "p521": ec.SECP521R1(), "secp256k1": ec.SECP256K1()}
    for name, curve in curves.items():
        assert NAMED_PRIMES[f"{name}-order"] == curve.group_order
        point, opposite = (
            ec.derive_private_key(k, curve).public_key().public_numbers() for k in (1, curve.group_order - 1)
        )
        assert point.y + opposite.y == NAMED_PRIMES[name]
    assert NAMED_PRIMES["bls12-381"].bit_length() == 381


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2^255-21", "not prime. The nearest prime is 2^255 - 19"),
        ("2^1024-1", "not prime"),
        ("9^9^9", "more than 4096 bits"),
        ("1<<(1<<60)", "more than 4096 bits"),
        ("2^1279-1", "1279 bits"),
        ("2^31-1", "31 bits"),
        ("19-2^255", "negative"),
        ("2^-3", "not negative"),
        ("2^255/19", "only +, -, *"),
        ("p265", "Did you mean p256?"),
        ("__import__('os').getpid()", "not an integer"),
        ("FFFFFFFF00000001", "starts with 0x"),
        ("", "cannot read"),
        ("2^255-19 # - 2", "cannot read"),
        ("p224", "limbsmith list primes"),
        ("(" * 900 + "7" + ")" * 900, "cannot read"),
        ("1+" * 5000 + "1", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(RequestError) as refusal:
        parse_prime(text)
    assert cause in str(refusal.value)


def test_a_composite_exits_2_and_writes_nothing(tmp_path):
    done = limbsmith("kernel", "--target", "cortex-m4", "--prime", "2^256-1", "--op", "mul", "-o", tmp_path / "out")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["2^256 - 2^32 - 977", "2^384 - 2^128 - 2^96 + 2^32 - 1", "2^33 - 1", "121666", "0"])
def test_numbers_are_described_as_people_write_them(text):
    assert describe_number(parse_number(text)) == text


def test_x25519_is_refused_in_a_field_that_holds_only_reduced_elements():
    with pytest.raises(RequestError, match="Leave out --reduction"):
        library("cortex-m4", ["x25519"], Options(reduction="montgomery", effort=0))


def test_described_numbers_read_back():
    generator = random.Random(1)
    numbers = [0, 1, *NAMED_PRIMES.values(), *(generator.getrandbits(generator.randint(1, 2048)) for _ in range(100))]
    assert [parse_number(describe_number(each)) for each in numbers] == numbers


@pytest.mark.parametrize(
    ("prime", "reduction"),
    [
        ("curve25519", "pseudo-mersenne"),
        ("secp256k1", "pseudo-mersenne"),
        ("p521", "mersenne"),
        ("fourq", "mersenne"),
        ("curve448", "solinas"),
        ("p384", "solinas"),
        ("p256", "montgomery"),
        ("bls12-381", "montgomery"),
    ],
)
def test_the_reduction_chosen(prime, reduction):
    assert Setup("cortex-m4", Options()).field(parse_prime(prime)).reduction == reduction


@pytest.mark.parametrize(
    ("prime", "op", "options", "cause"),
    [
        ("p256", "mul", {"reduction": "mersenne"}, "Use solinas or montgomery or barrett"),
        ("2^224-2^96+1", "sqrt", {}, "1 mod 8"),
        ("p256", "mul", {"variant": ["golden-karatsuba"]}, "2^448 - 2^224 - 1"),
        ("p256", "mul", {"variant": ["joined-top"]}, "2^255 - 19"),
        ("p256", "mul", {"variant": ["karatsuba-4"]}, "Use --variant karatsuba-3"),
        ("p256", "mul", {"variant": ["schoolbook", "karatsuba"]}, "exclude each other"),
        (None, "mul", {}, "needs a prime"),
        (None, "mul-wide", {}, "needs --bits"),
    ],
)
def test_requests_that_do_not_fit_the_prime(prime, op, options, cause):
    with pytest.raises(RequestError) as refusal:
        kernel("cortex-m4", prime, [op], Options(effort=0, **options))
    assert cause in str(refusal.value)


def counts(exponent):
    chain, known = addition_chain(exponent), {0, 1}
    for link in chain:
        assert {link.base, link.addend} <= known
        known.add(link.exponent)
    assert exponent in known
    return sum(link.squarings for link in chain), sum(link.addend != 0 for link in chain)


def test_the_chain_for_25519_is_the_best_known():
    assert counts(P25519 - 2) == (254, 11)


def test_chains_reach_any_exponent_cheaply():
    generator = random.Random(2)
    for exponent in [*range(1, 70), *(generator.getrandbits(bits) | 1 << bits for bits in range(60, 1024, 64))]:
        squarings, multiplications = counts(exponent)
        assert squarings <= exponent.bit_length() + 3
        assert multiplications <= exponent.bit_length() // 5 + 17
