"""NEON kernels and formulas for every operation, prime and budget: proved, and checked against Python's integers."""

import json
import random
import re
from io import BytesIO

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from fields import POWERS, SHORT, check_against_integers, generate, in_limbs, random_prime
from limbsmith.generator import Options, RequestError, compare_schedules, formula, kernel, tune
from limbsmith.generator.kernels import OPERATIONS
from limbsmith.generator.pair_kernels import PAIR_OPERATIONS
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.toolchain import build
from mutation import Subject
from neon_code import NEON, SCALAR, static_image
from support import limbsmith
from sympy import prevprime
from test_extension import check_kernels
from test_formula import complete_addition, constants, corners, edwards_addition, random_formula, sums, with_powers
from test_m0_fields import GOALS, full
from test_msp430_mutants import words_of


def generated(folder, prime, ops, **options):
    manifest = generate(folder, prime, ops, target=NEON, **options)
    check_against_integers(folder, manifest, trials=6)
    return manifest


@pytest.mark.parametrize(
    ("prime", "goal"),
    [
        ("2^61-1", "balanced"),
        *(full("curve25519", goal) for goal in GOALS),
        *(full(prime, "balanced") for prime in ("2^130-5", "secp256k1", "curve448")),
        full("p521", "size"),
    ],
)
def test_all_operations(tmp_path, prime, goal):
    ops = OPERATIONS if prime in ("curve25519", "2^130-5") else SHORT
    assert generated(tmp_path, prime, ops, optimize=goal).fields[0].arithmetic == "vector"


def test_the_output_gives_the_limbs_or_says_why_there_are_none(tmp_path):
    for prime, said, bits in (
        ("2^130-5", "is vector, in 5 limbs of 26 bits", [26] * 5),
        ("2^64+13", "scalar, since", None),
    ):
        done = limbsmith("kernel", "--target", NEON, "--prime", prime, "--op", "add", "-o", tmp_path / prime)
        (field,) = json.loads((tmp_path / prime / "manifest.json").read_text())["fields"]
        source = (tmp_path / prime / "ls_fe_add.S").read_text()
        assert said in done.stdout and field.get("limb_bits") == bits and ("vadd" in source) == bool(bits)


@pytest.mark.parametrize("seed", [*map(full, range(30))])
def test_sweep_finds_nothing_unknown(tmp_path, seed):
    rng = random.Random(seed)
    near_a_power = prevprime(
        (1 << rng.randint(61, 200 if seed < 24 else 420)) - rng.getrandbits(rng.choice([1, 9, 30]))
    )
    prime = near_a_power if seed % 3 else random_prime(rng, 200)
    options = {
        "reserve": rng.choice([[], [], ["r9"], ["d8"], ["q4", "q5", "q6", "q7"], ["d1", "d30", "r7"]]),
        "registers": rng.randint(8, 13),
        "optimize": rng.choice(GOALS),
        "effort": rng.choice([0, 0.02]),
    }
    ops = ["mul", "sqr", *rng.sample(SHORT, 4), *rng.sample(POWERS[: 1 + (prime % 8 != 1)], seed % 4 == 0)]
    generated(tmp_path, prime, ops, **options)


@pytest.mark.parametrize("prime", ["2^89-1", full("curve25519")])
def test_four_q_registers_are_enough_and_three_are_refused(tmp_path, prime):
    reserve = [f"q{i}" for i in range(16) if i not in (1, 4, 9, 15)]
    generated(tmp_path, prime, ["mul"], reserve=reserve)
    code = re.sub("//.*", "", (tmp_path / "ls_fe_mul.S").read_text())
    assert {int(number) // (1 if kind == "q" else 2) for kind, number in re.findall(r"\b([dq])(\d+)", code)} == {
        1,
        4,
        9,
        15,
    }
    with pytest.raises(RequestError, match="leaves 3 whole Q registers"):
        kernel(NEON, prime, ["mul"], Options(reserve=[*reserve, "d2"]))


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (NEON, {"reserve": ["q16"]}, "q0 to q15"),
        (NEON, {"fpu": True}, "20 cycles"),
        (NEON, {"variant": ["karatsuba-1"]}, "vector"),
        (NEON, {"layout": "arduino"}, "compiler flags"),
        (SCALAR, {"reserve": ["q4"]}, "q4"),
    ],
)
def test_options_that_do_not_fit_are_refused(target, options, cause):
    with pytest.raises(RequestError, match=cause):
        kernel(target, "curve25519", ["mul"], Options(**options))


def test_a_plan_of_vector_code_is_replayed_and_a_damaged_one_refused(tmp_path):
    path, request = tmp_path / "mine.plan.json", (NEON, "2^89-1", ["mul"])
    (piece,) = tune(NEON, path, prime="2^89-1", ops=["mul"], options=Options(effort=0.5)).pieces
    replayed, searched = (
        kernel(*request, each).manifest.functions[0] for each in (Options(plan=path), Options(effort=0.5))
    )
    assert piece.after < piece.before and replayed.cycles == searched.cycles
    assert tune(NEON, path, prime="2^89-1", ops=["mul"], options=Options(effort=0)).pieces[0].before == piece.after
    with pytest.raises(RequestError, match="no plan that fits vector code"):
        kernel(*request, Options(plan=path, reserve=["q4"]))
    book = json.loads(path.read_text())
    order = book["plans"][0]["order"].split()
    for wrong in (order[::-1], [*order, str(len(order))]):
        book["plans"][0]["order"] = " ".join(wrong)
        path.write_text(json.dumps(book))
        with pytest.raises(RequestError, match="is damaged"):
            kernel(*request, Options(plan=path))


def test_a_debugger_is_told_where_saved_d_registers_are(tmp_path):
    generate(tmp_path, "2^130-5", ["mul"], target=NEON, reserve=[f"q{i}" for i in range(8, 16)])
    source = tmp_path / "ls_fe_mul.S"
    elf = ELFFile(BytesIO(static_image(tmp_path / "image.elf", "ls_fe_mul", source).read_bytes()))
    (entry,) = (each for each in elf.get_dwarf_info().CFI_entries() if isinstance(each, FDE))
    deepest = max(entry.get_decoded().table, key=lambda row: row["cfa"].offset)
    first, last = map(int, re.search(r"vpush +\{d(\d+)-d(\d+)\}", source.read_text()).groups())
    # DWARF numbers d0 as 256.
    offsets = [deepest[256 + each].arg for each in range(first, last + 1)]
    assert offsets == [*range(offsets[0], offsets[0] + 8 * len(offsets), 8)]
    assert deepest["cfa"].offset == json.loads((tmp_path / "manifest.json").read_text())["functions"][0]["stack"]


@pytest.mark.parametrize(
    ("prime", "ops"), [("2^61-1", ["mul"]), full("2^127-1", PAIR_OPERATIONS), full("2^189-25", ["mul", "sqr", "sub"])]
)
def test_pairs_of_numbers(tmp_path, prime, ops):
    assert generate(tmp_path, prime, ops, target=NEON, extension=2).fields[0].limb_bits
    check_kernels(tmp_path, trials=10)


def checked_formula(folder, prime, function, **options):
    """Generate and prove it, and compare its code with the same Python function on integers. Returns its cycles."""
    output, rng, part = (
        formula(NEON, prime, function, Options(effort=0, **options)),
        random.Random(1),
        architecture_of(NEON),
    )
    assert [each.status for each in output.write(folder)] == ["proved"]
    (entry,), (field,), form = output.manifest.functions, output.manifest.fields, in_limbs(output.manifest)
    with build(part, [*folder.glob("*.S")]) as objects:
        emulator = part.emulator(objects.link())
    for _ in range(8):
        numbers = [
            rng.choice([0, entry.input_max, *[rng.randint(0, entry.input_max)] * 2]) for _ in entry.formula.inputs
        ]
        data = b"".join(form.spread(each, rng).to_bytes(field.bytes, "little") for each in numbers)
        buffers = [bytes(field.bytes * len(entry.formula.outputs)), data]
        out = emulator.call(
            entry.symbol, buffers, {"r0": emulator.address_of(0), "r1": emulator.address_of(1)}
        ).buffers[0]
        found = [
            form.value(int.from_bytes(out[at:][: field.bytes], "little")) for at in range(0, len(out), field.bytes)
        ]
        wanted = function(*numbers)
        wanted = wanted if isinstance(wanted, tuple | list) else [wanted]
        assert [each % field.prime for each in found] == [each % field.prime for each in wanted]
    return entry.cycles


@pytest.mark.full
@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize(
    "function", [complete_addition, edwards_addition, constants, corners, sums, with_powers(2**130 - 5)]
)
def test_formulas(tmp_path, function, goal):
    checked_formula(tmp_path, "2^130-5", function, optimize=goal)


@pytest.mark.parametrize("seed", [0, *map(full, range(1, 12))])
def test_random_formulas(tmp_path, seed):
    prime = [2**61 - 1, 2**89 - 1, 2**130 - 5, 2**255 - 19][seed % 4]
    checked_formula(tmp_path, prime, random_formula(seed, prime), optimize=GOALS[seed % 3])


def test_independent_products_share_the_lanes(tmp_path):
    def apart(a, b, c, d):
        return a * b, c * d

    checked_formula(tmp_path, "2^89-1", apart, optimize="speed")
    products = re.findall(r"vm(?:ull|lal)\.u32 .*// (.*)", (tmp_path / "ls_apart.S").read_text())
    assert len(products) == 4 * 4 and all(re.search(r"\b[ab]\[.*, .*\b[cd]\[", each) for each in products)


@pytest.mark.parametrize(
    ("prime", "op", "count"),
    [("2^61 - 1", "mul", 8), *(full("2^130 - 5", op, 40) for op in ("mul", "sqr", "add", "sub", "freeze"))],
)
def test_mutants_of_kernels(tmp_path, prime, op, count):
    subject = Subject(tmp_path / "kernel.S", kernel(NEON, prime, [op], Options(effort=0)).files[f"ls_fe_{op}.S"])
    subject.check(count, 60, words_of(subject.image, "ls_fe"))


@pytest.mark.full
def test_mutants_of_the_ladder_and_its_subroutines(scheme, tmp_path):
    text = (scheme("x25519", "--only", "x25519", target=NEON) / "ls_x25519_ladder.S").read_text()
    subject = Subject(tmp_path / "ladder.S", text)
    subject.check(12, 2, words_of(subject.image, "ls_x25519_ladder"))


@pytest.mark.parametrize(("prime", "limbs"), [("2^89-1", 4), full("curve25519", 10)])
def test_explore_draws_every_product_and_lists_every_cycle(tmp_path, prime, limbs):
    table = compare_schedules(
        NEON, prime, "mul", "8,14", ["product-scanning", "searched"], Options(effort=0.02, jobs=1)
    )
    for cell in table.cells:
        assert sum(line.cost.cycles for line in cell.lines) == cell.cycles > cell.floor >= limbs * limbs
        assert len({(each.i, each.j) for rhombus in cell.rhombuses for each in rhombus.products}) == limbs * limbs
    table.write(tmp_path / "report.html")
    assert "Cortex-A8" in (tmp_path / "report.html").read_text()
