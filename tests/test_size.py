"""`--optimize size` on Cortex-M4: small, proved, and right when it runs."""

import re
import shutil

import pytest
import test_runtime
from firmware.tools import manifest_of
from limbsmith.generator.dsl.powers import SQUARE, stretches
from limbsmith.generator.fields.primes import parse_prime
from limbsmith.generator.targets.thumb2.grouping import grouped, indexed, paired
from limbsmith.generator.targets.thumb2.instructions import SP, Instruction, to_text
from limbsmith.generator.targets.thumb2.renaming import renamed
from limbsmith.generator.targets.thumb2.zeros import with_zero_registers
from limbsmith.verify import verify
from support import P25519
from test_formula import (
    check,
    complete_addition,
    constants,
    corners,
    edwards_addition,
    random_formula,
    sums,
    with_powers,
)
from test_mutants import check_mutants

full = pytest.mark.full
SIZE = ("--optimize", "size")
LADDER = "ls_x25519_ladder.S"
BUDGETS = [("--registers", "12"), ("--reserve", "r9"), ("--select", "mask"), ("--registers", "8"), ("--fpu",)]


def entries(folder):
    return {each["symbol"]: each for each in manifest_of(folder)["functions"]}


def test_the_library_meets_its_goals_and_is_proved(library, balanced_library):
    small, balanced = entries(library(*SIZE)), entries(balanced_library)
    entry = small["ls_x25519"]
    assert entry["proof"] == "proved"
    assert entry["cycles"] <= 455_000
    assert entry["bytes"] <= 1700
    assert entry["stack"] <= 600
    for symbol, each in small.items():
        assert each["bytes"] < balanced[symbol]["bytes"], symbol


def test_the_step_has_two_temporaries(library):
    text = (library(*SIZE) / LADDER).read_text()
    step = (
        text.split(".Lls_x25519_ladder_step")[1].split("//> claim P")[-1].split("bl      ls_x25519_ladder_select", 1)[1]
    )
    # Five arrays of state, and two more.
    offsets = [int(each) for each in re.findall(r"add\.[nw] +\w+, sp, #(\d+)", step)]
    assert len({(each - min(offsets)) // 32 for each in offsets}) == 5 + 2


@pytest.mark.parametrize(
    ("options", "compiler", "machine"),
    [
        ((), "gcc", "board"),
        ((), "clang", "user"),
        *(pytest.param((*each, "--effort", "0.01"), "gcc", "board", marks=full, id=" ".join(each)) for each in BUDGETS),
    ],
)
def test_the_library_agrees_with_openssl(library, tmp_path, options, compiler, machine):
    test_runtime.test_agrees_with_openssl_at_any_alignment_and_overlap(
        library, tmp_path, (*SIZE, *options), compiler, "-Os", machine
    )


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(stm\.w +\w+, \{r1, [^}]*)r8\}", r"\1r9}"),
        (r"movs\.n +(\w+), #123\b", r"movs.n \1, #122"),
        (r"ldrd +(\w+), (\w+),", r"ldrd \2, \1,"),
    ],
    ids=["a wrong word is stored", "the inversion is a turn short", "a pair is loaded crosswise"],
)
def test_a_broken_library_fails_its_proof(library, tmp_path, pattern, replacement):
    broken = shutil.copy(library(*SIZE) / LADDER, tmp_path / LADDER)
    text, changes = re.subn(pattern, replacement, broken.read_text(), count=1)
    assert changes == 1
    broken.write_text(text)
    verdicts = {each.symbol: each.status for each in verify(broken)}
    assert verdicts["ls_x25519_ladder"] != "proved"


@full
def test_mutants_of_the_small_ladder(library):
    check_mutants(library(*SIZE, "--only", "x25519") / LADDER, 8, trials=10)


@full
@pytest.mark.parametrize("prime", ["2^127-1", "2^255-19", "p256"])
def test_kernels_are_smaller_than_balanced_ones(generate, prime):
    request = "kernel", "--prime", prime, "--op", "mul,sqr,add,sub,swap,to-bytes,invert", "--effort", "0.002"
    small, balanced = entries(generate(*request, *SIZE)), entries(generate(*request))
    assert all(each["bytes"] <= balanced[symbol]["bytes"] for symbol, each in small.items())
    for variant in ("divsteps", "fermat"):
        pinned = entries(generate(*request, *SIZE, "--only", "fe_invert", "--variant", variant))
        assert small["ls_fe_invert"]["bytes"] <= pinned["ls_fe_invert"]["bytes"]


@pytest.mark.parametrize(
    ("prime", "function"), [("2^255-19", edwards_addition), pytest.param("p256", complete_addition, marks=full)]
)
def test_formulas_are_smaller_than_balanced_ones(prime, function, tmp_path):
    small, balanced = (check(tmp_path, prime, function, trials=4, optimize=goal) for goal in ("size", "balanced"))
    assert small["bytes"] < balanced["bytes"]


@pytest.mark.parametrize(("prime", "registers"), [("2^255-19", 14), pytest.param("p256", 8, marks=full)])
def test_every_kind_of_operand_and_result(prime, registers, tmp_path):
    value = parse_prime(prime)
    for function in (constants, corners, sums, with_powers(value), random_formula(1, value)):
        check(tmp_path, prime, function, trials=4, optimize="size", registers=registers)


@pytest.mark.parametrize("exponent", [*range(1, 300, 7), P25519 - 2, (P25519 - 5) // 8, 2**200, 2**200 + 2**100 - 1])
def test_stretches_spell_their_exponent(exponent):
    reached, known = 1, {1}
    for i, stretch in enumerate(stretches(exponent)):
        for move in stretch.moves * stretch.times:
            assert move == SQUARE or move in known
            reached += reached if move == SQUARE else move
        known |= {reached} if i == 0 else set()
    assert reached == exponent


# The passes over cold code


def transfers(mnemonic, base, *pairs, hot=False):
    return [Instruction(mnemonic, [register], address=(base, offset), hot=hot) for register, offset in pairs]


def printed(lines):
    return [" ".join(line.partition("//")[0].split()) for line in to_text(lines)]


def test_a_store_makes_its_address_in_a_register_that_is_not_in_use():
    stores = transfers("str", SP, (9, 12), (8, 8), (10, 16))
    assert printed(grouped(stores, {0}, [0, 1, 8, 9, 10])) == ["add.n r1, sp, #8", "stm.w r1, {r8, r9, r10}"]
    assert grouped(stores, {0}, [0, 8, 9, 10]) == stores


def test_the_load_that_overwrites_its_base_stays_last():
    loads = transfers("ldr", 8, (9, 8), (10, 12), (8, 0))
    assert printed(paired(loads)) == ["ldrd r9, r10, [r8, #8]", "ldr.w r8, [r8]"]


def test_loads_through_a_loaded_base_are_not_joined_to_it():
    loads = transfers("ldr", 8, (8, 0), (9, 4))
    assert paired(loads) == loads


def test_hot_code_is_left_alone():
    loads = transfers("ldr", 0, (8, 0), (9, 4), hot=True)
    assert paired(renamed(grouped(loads, set(), range(10)), set(), range(10))) == loads


def test_an_address_that_is_needed_again_is_kept():
    lines = [Instruction("add", [2, 0, 1], "lsl #2"), *transfers("ldr", 2, (3, 0))]
    assert printed(indexed(lines, {3})) == ["ldr.w r3, [r0, r1, lsl #2]"]
    assert indexed(lines, {2, 3}) == lines


def test_a_byte_takes_over_its_address_only_while_the_summands_hold():
    add, store = Instruction("add", [2, 0, 1]), Instruction("strb", [3], address=(2, 0))
    harmless, overwriting = Instruction("mov", [4], "#1"), Instruction("mov", [0], "#1")
    assert printed(indexed([add, harmless, store], set())) == ["movs.n r4, #1", "strb.n r3, [r0, r1]"]
    assert indexed([add, overwriting, store], set()) == [add, overwriting, store]
    assert indexed([add, store], {2}) == [add, store]


def test_a_chain_gets_its_zero_from_a_register_that_is_not_in_use():
    chain = [Instruction("adcs", [each, each], "#0") for each in (1, 2)]
    short = ["movs.n r3, #0", "adcs.n r1, r3", "adcs.n r2, r3"]
    assert printed(with_zero_registers(chain, {0, 1, 2}, range(4))) == short
    assert with_zero_registers(chain, {0, 1, 2, 3}, range(4)) == chain


def test_renaming_shortens_code_and_spares_what_is_in_use():
    lines = [*transfers("ldr", 0, (9, 0)), *transfers("str", 0, (9, 4))]
    assert printed(renamed(lines, {1}, [0, 1, 2, 9])) == ["ldr.n r2, [r0]", "str.n r2, [r0, #4]"]
