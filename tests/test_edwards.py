"""Point formulas: the group law that SymPy holds them to, their proofs in place, the tables, and their options."""

import json
import re
import shutil

import pytest
from limbsmith.generator.curves.edwards import EDWARDS448, EDWARDS25519, NEUTRAL
from limbsmith.generator.curves.edwards_points import EdwardsFormulas
from limbsmith.generator.curves.points import GroupLaw
from limbsmith.generator.curves.tables import Comb, Windows
from limbsmith.generator.options import Options, Setup
from limbsmith.verify import Contract, verify
from limbsmith.verify.edwards import LAWS, TWISTED_D
from limbsmith.verify.registry import specification_of
from limbsmith.verify.statement import Statement
from test_cli import invoke, refusal

CURVES = {"25519": EDWARDS25519, "448": EDWARDS448}
POINTS = "ls_edwards25519_points.S"
LIBRARY = "library --target cortex-m4 --protocol ed25519 --effort 0"


def lawful_kernels():
    for name, curve in CURVES.items():
        for kernel in (GroupLaw(2 * curve.twisted_d).kernels() | EdwardsFormulas(curve).kernels()).values():
            if kernel.op in LAWS and curve.prime in LAWS[kernel.op].primes:
                yield pytest.param(curve, kernel, id=f"{name} {kernel.op}")


def statement_of(curve, kernel):
    return kernel.statement(Setup("c", Options()).field(curve.prime))


def objection(curve, op, statement):
    bounds = {"input_max": curve.prime, "output_max": curve.prime}
    contract = Contract(target="cortex-m4", symbol="f", op=op, prime=curve.prime, formula=statement, **bounds)
    return specification_of(contract).weakness()


def changed(statement, **parts):
    return Statement.model_validate(statement.model_dump() | parts)


@pytest.mark.parametrize(("curve", "kernel"), [*lawful_kernels()])
def test_a_formula_follows_its_law_and_no_neighbour_of_it_does(curve, kernel):
    statement = statement_of(curve, kernel)
    assert objection(curve, kernel.op, statement) == ""
    for name, text in statement.steps.items():
        wrong = text.translate(str.maketrans("+-*^", "-++*")) if re.search(" |\\^", text) else f"{text} * 2"
        wrong = wrong.removeprefix("-").removesuffix(" * 2") if text.startswith("-") else wrong
        found = objection(curve, kernel.op, changed(statement, steps=statement.steps | {name: wrong}))
        assert "does not give" in found, (name, wrong)


@pytest.fixture(scope="module")
def doubling():
    return statement_of(EDWARDS25519, GroupLaw(0).kernels()["double"])


@pytest.mark.parametrize("factor", ["0", "x", "g"])
def test_a_factor_that_can_be_zero_is_no_group_law(doubling, factor):
    """Such a formula gives (0 : 0 : 0), which satisfies every projective equation."""
    names = ("x3", "y3", "z3", "e3")
    steps = doubling.steps | {f"scaled_{name}": f"{name} * {factor}" for name in names}
    slots = [re.sub(rf"\b({'|'.join(names)})$", r"scaled_\1", each) for each in doubling.arguments["point"]]
    outputs = [each.partition("-> ")[2] for each in slots]
    scaled = changed(doubling, steps=steps, outputs=outputs, arguments={"point": slots})
    assert "does not give" in objection(EDWARDS25519, "point-double", scaled)
    harmless = changed(scaled, steps=steps | {f"scaled_{name}": f"{name} * z" for name in names})
    assert objection(EDWARDS25519, "point-double", harmless) == ""


def test_a_law_has_its_own_arguments_and_curves(doubling):
    assert "has the arguments" in objection(EDWARDS25519, "point-add", doubling)
    assert "no curve" in objection(EDWARDS25519, "point-to-twisted", doubling)
    exchanged = ["y -> x3", "x -> y3", *doubling.arguments["point"][2:]]
    assert "does not give" in objection(EDWARDS25519, "point-double", changed(doubling, arguments={"point": exchanged}))
    endless = changed(doubling, steps=doubling.steps | {"ss": "s^4000000"})
    assert "too long" in objection(EDWARDS25519, "point-double", endless)


@pytest.mark.parametrize(
    "slots", [["x -> x3", "y -> y3", "z -> z3", "-> e3"], ["x -> x3", "x -> y3", "z -> z3", "-> e3", "-> h3"]]
)
def test_each_element_needs_one_place(doubling, slots):
    with pytest.raises(ValueError, match="one place for each"):
        changed(doubling, arguments={"point": slots})


# Tables


@pytest.mark.parametrize("curve", CURVES.values(), ids=CURVES)
def test_the_tables_hold_what_the_digits_stand_for(curve):
    comb = Comb(3, 4)
    digits, rows = comb.digits(curve), comb.rows(curve)
    assert curve.multiple(curve.order, curve.comb_base) == NEUTRAL != curve.comb_base
    # Index 1 of the last table: the lowest tooth and the last are positive, and the one between them negative.
    factor = (1 - 2**digits + 4**digits) << 3 * rows
    assert comb.points(curve)[3][1] == curve.multiple(factor, curve.comb_base)
    factors = [each << shift for shift in (0, 128) for each in (1, 3, 5, 7)]
    assert Windows(3, 5).points(curve, 32) == [curve.multiple(each, curve.cleared_base) for each in factors]
    assert Windows(3, 2).points(curve, 32) == [curve.cleared_base]


# Proofs of the bytes


@pytest.fixture
def points(scheme, tmp_path):
    return shutil.copy(scheme("ed25519") / POINTS, tmp_path / POINTS)


def edited(file, symbol, pattern, replacement):
    head, label, body = file.read_text().partition(f"\nls_edwards25519_{symbol}:\n")
    body, count = re.subn(pattern, replacement, body, count=1)
    assert count
    file.write_text(head + label + body)
    return {each.symbol.removeprefix("ls_edwards25519_"): each for each in verify(file) if not each.passed}


def test_a_file_with_several_contracts_proves_each(points):
    verdicts = verify(points)
    assert len(verdicts) == points.read_text().count("//: symbol") > 10
    assert {each.status for each in verdicts} == {"proved"}


def test_an_operand_from_the_wrong_place_is_refuted(points):
    failed = edited(points, "add", r"#64( +// address of product)", r"#32\1")
    assert {name: each.status for name, each in failed.items()} == {"add": "refuted"}


def test_an_element_that_is_not_an_output_has_to_stay(points):
    failed = edited(points, "power_window", r"(    str\S* +r0, )", r"    str r1, [r0]\n\1")
    assert "changes element 0" in failed["power_window"].counterexample.failure


def test_an_input_may_not_be_written(points):
    failed = edited(points, "multiply", r"(    push.*\n)", r"\1    str r2, [r1]\n")
    assert "which is an input" in failed["multiply"].reason


def test_a_broken_subroutine_fails_all_who_call_it(points):
    failed = edited(points, "points_sqr", "umaal", "umlal")
    assert {"double", "power_window"} <= failed.keys() and "add" not in failed


def test_code_and_contract_cannot_agree_on_another_curve(points, monkeypatch):
    """The bytes still compute each formula, and only the laws notice."""
    monkeypatch.setitem(TWISTED_D, EDWARDS25519.prime, 2)
    (verdict,) = (each for each in verify(points) if not each.passed)
    assert (verdict.symbol, "does not give" in verdict.reason) == ("ls_edwards25519_to_entry", True)


# Options


@pytest.mark.full
@pytest.mark.parametrize(
    "options",
    [
        "--comb 2x1 --wnaf 3,2",
        "--comb 7x3 --wnaf 6,8",
        "--comb 6x16 --wnaf 4,8 --only ed25519_verify",
        "--comb 4x16 --registers 8 --prefix my_ --optimize speed",
    ],
)
def test_other_shapes_pass_their_checks(scheme, options):
    manifest = json.loads((scheme("ed25519", *options.split()) / "manifest.json").read_text())
    assert " ".join(options.split()[:2]) in manifest["command"]
    assert {each["proof"] for each in manifest["functions"] if each["op"].startswith("point-")} == {"proved"}


@pytest.mark.parametrize("typed", ["4X2", " 4 x 2 ", "4,2", "4*2", "4 2", "4\u00d72"])
def test_a_shape_has_one_spelling(typed):
    options = Setup("cortex-m4", Options(comb=typed, wnaf=typed)).options
    assert (options.comb, options.wnaf) == ("4x2", "4,2")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--comb 5", "takes two numbers"),
        ("--comb 9x1", "2 to 7 teeth"),
        ("--comb 5x0", "1 to 16 tables"),
        ("--comb 7x16", "fewer teeth or fewer tables"),
        ("--wnaf 2,7", "3 to 6 for the key"),
        ("--reduction montgomery", "Leave out --reduction"),
    ],
)
def test_a_bad_shape_names_its_cause(tmp_path, options, says):
    assert says in refusal(tmp_path, f"{LIBRARY} {options}", "-o", tmp_path / "out")


@pytest.mark.parametrize(
    "only",
    [
        "ed25519_verify",
        *(
            pytest.param(each, marks=pytest.mark.full)
            for each in (
                "ed25519_keypair",
                "ed25519ph_sign",
                "ed25519_step",
                "ed25519_keypair_start",
                "ed25519ctx_verify_init",
            )
        ),
    ],
)
def test_one_function_brings_only_what_it_needs(scheme, only):
    folder = scheme("ed25519", "--optimize", "size", "--only", only)
    text = (folder / "edwards25519.c").read_text()
    assert ("comb_tables" in text, "base_multiples" in text) == ("verify" not in only, "verify" in only)
    assert f"ls_{only}(" in (folder / "limbsmith.h").read_text()
    assert invoke("bench", folder).exit_code == 0
