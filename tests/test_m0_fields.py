"""Cortex-M0 kernels for every operation, prime and budget: proved, and checked against Python's integers."""

import json
import random
import re
from itertools import product

import pytest
from fields import POWERS, SHORT, check_against_integers, generate, random_prime
from firmware.tools import link_folder
from judges import reference_counter
from limbsmith.generator import Options, compare_schedules, kernel
from limbsmith.generator.fields.choice import suitable_reductions
from limbsmith.generator.kernels import OPERATIONS
from limbsmith.schedules import SCHEDULES
from m0_code import CORES, M0, M0PLUS
from mutation import Subject
from test_assembly import unwinding_faults
from test_msp430_mutants import words_of

GOALS = ("speed", "balanced", "size")


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("prime", "goal"),
    [
        *(full("curve25519", goal) for goal in GOALS),
        *(full(prime, "balanced") for prime in ("2^64+13", "fourq", "p256", "secp256k1", "curve448")),
        *(full(prime, "size") for prime in ("2^130-5", "p384", "p521")),
    ],
)
def test_all_operations(tmp_path, prime, goal):
    ops = SHORT if prime in ("p384", "p521", "curve448") else OPERATIONS
    check_against_integers(tmp_path, generate(tmp_path, prime, ops, target=M0PLUS, optimize=goal), trials=6)


@pytest.mark.full
def test_a_word_of_the_prime_may_have_a_low_half_of_one(tmp_path):
    """The product with that half is left out, so the verifier meets the pieces in one term."""
    manifest = generate(tmp_path, "2^298-2^226-2^183-2^24+1", ["mul"], target=M0, optimize="size")
    check_against_integers(tmp_path, manifest)


@pytest.mark.parametrize("bits", [full(8), 33, full(160), full(521)])
def test_wide_products(tmp_path, bits):
    check_against_integers(tmp_path, generate(tmp_path, None, ["mul-wide", "sqr-wide"], bits=bits, target=M0))


@pytest.mark.parametrize("seed", [*map(full, range(24))])
def test_sweep_finds_nothing_unknown(tmp_path, seed):
    generator = random.Random(seed)
    prime = random_prime(generator, 200 if seed < 16 else 330)
    reserve = generator.choice([[], [], ["r7"], ["r9"], ["r7", "r9"], ["r4", "r6", "r11"]])
    options = {
        "reserve": reserve,
        "registers": generator.randint(8, 14 - len(reserve)),
        "schedule": generator.choice(["searched"] * 4 + list(SCHEDULES)),
        "reduction": generator.choice([None, None, *suitable_reductions(prime, 32)]),
        "variant": generator.choice([[], [], [], ["karatsuba-1"], ["schoolbook"]]),
        "optimize": generator.choice(GOALS),
        "effort": generator.choice([0, 0.003]),
    }
    ops = ["mul", "sqr", *generator.sample(SHORT, 4), *generator.sample(POWERS[: 1 + (prime % 8 != 1)], seed % 3 == 0)]
    check_against_integers(tmp_path, generate(tmp_path, prime, ops, target=generator.choice(CORES), **options), 6)


@pytest.mark.parametrize(("core", "prime", "ops"), [(M0, "2^61-1", ["mul"]), full(M0PLUS, "2^130-5", OPERATIONS)])
def test_kernels_take_the_reference_counters_cycles_and_can_be_unwound(tmp_path, core, prime, ops):
    counter, manifest = reference_counter(), generate(tmp_path, prime, ops, target=core)
    elf = link_folder(tmp_path / "image.elf", tmp_path)
    for ours in manifest.functions:
        theirs = counter.Machine(elf, core).call(ours.symbol, *[bytes(64)] * 3)
        assert (ours.cycles, ours.stack, []) == (theirs.cycles, theirs.stack_bytes, theirs.clobbered), ours.symbol
    faults, tried = unwinding_faults(elf, [each.symbol for each in manifest.functions])
    assert tried and not faults


@pytest.mark.parametrize(
    ("prime", "op", "count"),
    [
        ("2^61 - 1", "mul", 6),
        *(full("2^255 - 19", op, 25) for op in ("mul", "sqr", "add", "sub", "freeze")),
        full("2^127 - 25", "mul", 60),
        full("p256", "sqr", 15),
    ],
)
def test_mutants_of_kernels(tmp_path, prime, op, count):
    """A word of a literal pool may be changed too."""
    subject = Subject(tmp_path / "kernel.S", kernel(M0, prime, [op], Options(effort=0)).files[f"ls_fe_{op}.S"])
    subject.check(count, 60, words_of(subject.image, "ls_fe"))


@pytest.mark.full
def test_mutants_of_the_ladder_and_its_subroutines(scheme, tmp_path):
    text = (scheme("x25519", "--only", "x25519", target=M0PLUS) / "ls_x25519_ladder.S").read_text()
    subject = Subject(tmp_path / "ladder.S", text)
    subject.check(16, 2, words_of(subject.image, "ls_x25519_ladder"))


@pytest.fixture(scope="module")
def table():
    options = Options(effort=0, jobs=1, variant=["schoolbook"])
    return compare_schedules(M0, None, "mul-wide", "8,14", ["product-scanning", "searched"], options, bits=96)


@pytest.mark.full
def test_explore_lists_every_instruction_and_every_cycle(table):
    assert table.budgets == [8, 14]
    for cell, record in zip(table.cells, json.loads(table.to_json())["cells"]):
        assert [each.text for each in cell.lines] == re.findall(r"^ +([a-z].*)", cell.source, re.M)
        assert sum(value for name, value in record.items() if name.endswith("_cycles")) == cell.cycles
        # A product of words is four of halves.
        assert cell.floor == cell.source.count("    muls ") == 4 * 3 * 3
        assert cell.loads >= 6 and cell.stores >= 6


@pytest.mark.full
def test_explore_draws_every_product_once(table, tmp_path):
    for cell in table.cells:
        drawn = sorted((each.i, each.j) for rhombus in cell.rhombuses for each in rhombus.products)
        assert drawn == [*product(range(3), repeat=2)]
    table.write(tmp_path / "report.html")
    text = re.sub(r'"data:[^"]*"', "", (tmp_path / "report.html").read_text())
    assert text.count('class="product"') == 9 * len(table.cells)
    assert "umaal" not in text.lower()


@pytest.mark.full
def test_explore_counts_a_subroutine_for_every_call():
    options = Options(effort=0, jobs=1, optimize="size")
    (cell,) = compare_schedules(M0PLUS, "2^255-19", "mul", None, ["searched"], options).cells
    assert cell.subroutines and cell.floor > cell.source.count("    muls ")
    assert sum(line.cost.cycles for line in cell.lines) == cell.cycles
