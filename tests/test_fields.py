"""Every reduction, variant and operation is proved, and also gives what Python's integers give."""

import random
import re

import pytest
from limbsmith.generator import Options, kernel
from limbsmith.generator.fields.choice import suitable_reductions
from limbsmith.generator.kernels import OPERATIONS
from limbsmith.schedules import SCHEDULES
from limbsmith.verify import verify
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.toolchain import build
from sympy import isprime, nextprime, prevprime

TARGET = "cortex-m4"
POWERS = ("invert", "sqrt")
SHORT = [op for op in OPERATIONS if op not in POWERS]


def generate(folder, prime, ops, bits=None, **options):
    """`write` proves the files, and raises if it cannot."""
    output = kernel(TARGET, prime, ops, Options(**{"effort": 0, **options}), bits=bits)
    assert {each.status for each in output.write(folder)} == {"proved"}
    return output.manifest


def check_against_integers(folder, manifest, trials=12):
    """An oracle that shares nothing with the verifier's specifications."""
    architecture, generator = architecture_of(TARGET), random.Random(3)
    with build(architecture, [folder / name for name in manifest.files]) as objects:
        emulator = architecture.emulator(objects.link())
    for entry in manifest.functions:
        size = -(-entry.input_max.bit_length() // 32) * 4

        def call(*numbers, word=0, entry=entry, size=size):
            buffers = [each.to_bytes(2 * size, "little") for each in numbers]
            registers = {f"r{i}": emulator.address_of(i) for i in range(len(numbers))} | {f"r{len(numbers)}": word}
            outcome = emulator.call(entry.symbol, buffers, registers)
            assert not outcome.fault
            return [int.from_bytes(each, "little") for each in outcome.buffers]

        extremes = [0, 1, entry.input_max, entry.input_max - 1, entry.input_max >> 1]
        for _ in range(trials):
            a, b = (
                generator.choice([*extremes, *(generator.randint(0, entry.input_max) for _ in range(5))]) for _ in "ab"
            )
            check_one(entry, manifest, call, a, b, generator.getrandbits(32))


def check_one(entry, manifest, call, a, b, word):
    if entry.op.endswith("-wide"):
        assert call(0, a, b)[0] == a * (b if entry.op == "mul-wide" else a)
        return
    p, r = manifest.fields[0].prime, manifest.fields[0].montgomery_r
    over_r = pow(r, -1, p)
    if entry.op == "select":
        assert call(0, a, b, word=word)[0] == (b if word & 1 else a)
    elif entry.op == "swap":
        assert call(a, b, word=word) == ([b, a] if word & 1 else [a, b])
    elif entry.op == "sqrt":
        square = a * a * over_r % p
        assert call(0, square)[0] ** 2 * over_r % p == square
    else:
        a = (a << 7 | b & 127) % (1 << (p.bit_length() + 7) // 8 * 8) if entry.op == "from-bytes" else a
        wanted = {
            **{
                "mul": a * b * over_r,
                "sqr": a * a * over_r,
                "add": a + b,
                "sub": a - b,
                "neg": -a,
                "mul-word": a * word,
            },
            **{"invert": pow(a, p - 2, p) * r * r, "to-montgomery": a * r, "from-montgomery": a * over_r},
        }.get(entry.op, a)
        result = call(0, a, b)[0] if entry.op in ("mul", "add", "sub") else call(0, a, word=word)[0]
        assert result % p == wanted % p
        assert result <= (p - 1 if entry.op in ("freeze", "to-bytes") else entry.input_max)


@pytest.mark.parametrize(
    "prime",
    [
        *("curve25519", "p256", "secp256k1", "fourq", "2^61-1", "2^64+13"),
        *(pytest.param(each, marks=pytest.mark.full) for each in ("curve448", "p384", "p521", "bls12-381")),
        *(pytest.param(f"{each}-order", marks=pytest.mark.full) for each in ("curve448", "fourq")),
    ],
)
def test_all_operations(tmp_path, prime):
    check_against_integers(tmp_path, generate(tmp_path, prime, OPERATIONS))


@pytest.mark.parametrize(
    ("prime", "options"),
    [
        ("p256", {"reduction": "solinas"}),
        ("p256", {"reduction": "barrett"}),
        ("curve25519", {"reduction": "montgomery"}),
        ("curve448", {"variant": ["golden-karatsuba"]}),
        ("curve25519", {"variant": ["karatsuba-1", "joined-top"]}),
        ("p256", {"variant": ["karatsuba-2", "doubled-sum"]}),
        ("2^130-5", {"variant": ["karatsuba-3"], "registers": 8}),
    ],
    ids=str,
)
def test_reductions_and_variants_and_their_broken_copies(tmp_path, prime, options):
    manifest = generate(tmp_path, prime, ["mul", "sqr"], **options)
    check_against_integers(tmp_path, manifest)
    if "reduction" in options:
        assert manifest.fields[0].reduction == options["reduction"]
    path = tmp_path / "ls_fe_mul.S"
    text = path.read_text()
    carries = list(re.finditer(r"\b(adc|sbc)s\b", text))
    for carry in (carries[0], carries[-1]):
        # The same instruction without its carry in.
        path.write_text(text[: carry.start()] + {"adc": "adds", "sbc": "subs"}[carry[1]] + text[carry.end() :])
        (verdict,) = verify(path)
        assert not verdict.passed
        assert "does not build" not in verdict.reason


@pytest.mark.parametrize("op", ["sqrt", "to-montgomery", "from-montgomery", "mul-word", "mul-wide", "sqr-wide"])
def test_a_broken_product_is_refuted(tmp_path, op):
    generate(tmp_path, "2^64+13", [op])
    path = tmp_path / f"ls_fe_{op.replace('-', '_')}.S"
    broken, count = re.subn(r"umaal(?=.*\*)", "umull", path.read_text())
    assert count
    path.write_text(broken)
    assert [each.status for each in verify(path)] == ["refuted"]


@pytest.mark.parametrize("prime", ["p521", "2^336-3", "2^686-651"])
def test_long_byte_strings(tmp_path, prime):
    check_against_integers(tmp_path, generate(tmp_path, prime, ["from-bytes", "to-bytes"]))


@pytest.mark.parametrize("bits", [8, 32, 33, 160, 521])
def test_wide_products(tmp_path, bits):
    manifest = generate(tmp_path, None, ["mul-wide", "sqr-wide"], bits=bits)
    assert {each.input_max for each in manifest.functions} == {2**bits - 1}
    check_against_integers(tmp_path, manifest)


def random_prime(generator, most_bits):
    """Sizes that fill a word or barely enter one, in every shape that has a reduction of its own."""
    bits = generator.choice(
        [61, 63, 64, 65, 95, 96, 97, 128, 129, *(generator.randint(61, most_bits) for _ in range(4))]
    )
    shape = generator.randrange(6)
    if shape < 4:
        starts = [generator.getrandbits(bits - 1) | 1 << bits - 1, 1 << bits - 1]
        ends = [1 << bits, (1 << bits) - generator.getrandbits(generator.randint(2, 3 * bits // 4))]
        return nextprime(starts[shape]) if shape < 2 else prevprime(ends[shape - 2])
    while True:
        step = 1 if shape == 4 else 32
        powers = [generator.randrange(1, bits // step + 1) for _ in range(generator.randint(1, 4))]
        sparse = (1 << step * (bits // step + 1)) + sum(
            generator.choice([1, -1]) << step * each for each in [0, *powers]
        )
        if sparse > 2**61 and isprime(sparse):
            return sparse
        bits += generator.random() < 0.01


@pytest.mark.parametrize("seed", [*range(10), *(pytest.param(each, marks=pytest.mark.full) for each in range(10, 70))])
def test_sweep_finds_nothing_unknown(tmp_path, seed):
    generator = random.Random(seed)
    prime = random_prime(generator, 200 if seed < 10 else 420)
    options = {
        "registers": generator.randint(8, 14),
        "schedule": generator.choice(["searched"] * 4 + list(SCHEDULES)),
        "reduction": generator.choice([None, None, *suitable_reductions(prime, 32)]),
        "variant": generator.choice([[], [], [], ["karatsuba-1"]]),
        "fpu": generator.random() < 0.15,
        "select": generator.choice(["sel", "mask"]),
        "effort": generator.choice([0, 0.003]),
    }
    ops = ["mul", "sqr", *generator.sample(SHORT, 4), *generator.sample(POWERS[: 1 + (prime % 8 != 1)], seed % 3 == 0)]
    check_against_integers(tmp_path, generate(tmp_path, prime, ops, **options), trials=6)


@pytest.mark.full
@pytest.mark.parametrize("prime", [2**1024 - 105, nextprime(3**646)], ids=["pseudo-mersenne", "montgomery"])
def test_the_largest_primes(tmp_path, prime):
    check_against_integers(
        tmp_path,
        generate(tmp_path, prime, ["mul", "add", "sub", "mul-word", "from-bytes", "to-bytes", "invert"]),
        trials=2,
    )
