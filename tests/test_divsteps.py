"""Inversion by divsteps: against Python's integers, and broken in each way that its proof has to notice."""

import json
import re

import pytest
from fields import check_against_integers, generate
from limbsmith.generator import Options, kernel
from limbsmith.generator.dsl import divsteps
from limbsmith.verify import verify
from limbsmith.verify.divsteps import ASSUMES, steps_needed
from mutation import Subject, no_search

full = pytest.mark.full
BOUND = ASSUMES[0]
M4, M0, AVR, MSP430 = "cortex-m4", "cortex-m0", "atmega2560", "msp430-mpy32"


def source(target, prime="2^61-1", **options):
    """Not yet proved."""
    return kernel(target, prime, ["invert"], Options(effort=0, variant=["divsteps"], **options)).files["ls_fe_invert.S"]


def verdict_on(text, folder):
    (folder / "edited.S").write_text(text)
    with no_search():
        (verdict,) = verify(folder / "edited.S")
    return verdict


def steps_taken(f, g):
    twice_delta, steps = 1, 0
    while g:
        if twice_delta > 0 and g % 2:
            twice_delta, f, g = -twice_delta, g, -f
        twice_delta, g, steps = twice_delta + 2, (g + g % 2 * f) // 2, steps + 1
    return steps


def test_the_bound_is_the_published_one_and_holds_for_all_small_numbers():
    assert [steps_needed(2**bits - 1) for bits in (255, 256, 521)] == [588, 590, 1201]
    assert all(steps_taken(f, g) <= steps_needed(f) for f in range(1, 256, 2) for g in range(f + 1))


QUICK = [(M4, "p256", {}), (M0, "2^89-1", {}), (MSP430, "2^64-59", {}), (AVR, "2^61-1", {}), ("c", "2^130-5", {})]
PRIMES = ["2^255-19", "2^127-1", "2^96-17", "2^64+13", "p256-order", "curve448"]
FEWEST = {M4: {"registers": 8}, M0: {"reserve": ["r6", "r7"]}, AVR: {"registers": 16}, MSP430: {"registers": 8}}
OTHERS = [
    *((target, prime, {}) for target in (M4, M0, AVR, MSP430, "msp430-mpy16", "c") for prime in PRIMES),
    *((target, "2^127-1", options | {"optimize": "speed"}) for target, options in FEWEST.items()),
    *((target, "2^89-1", {"reduction": "montgomery", "optimize": "size"}) for target in FEWEST),
    *((M4, prime, {"optimize": "speed"}) for prime in ("2^255-19", "2^96-17", "2^224-2^96+1", "2^61-1")),
    # More batches than a byte can count.
    (AVR, "2^1024-105", {}),
    (M4, "2^1024-105", {}),
]


@pytest.mark.parametrize(("target", "prime", "options"), [*QUICK, *(pytest.param(*x, marks=full) for x in OTHERS)])
def test_inverses_agree_with_integers(tmp_path, target, prime, options):
    manifest = generate(tmp_path, prime, ["invert"], target=target, variant=["divsteps"], **options)
    p, most = manifest.fields[0].prime, manifest.functions[0].input_max
    # A high power of two drives delta furthest.
    edges = [0, 1, 2, p - 1, p, p + 1, 2 * p, 1 << p.bit_length() - 1, most]
    check_against_integers(tmp_path, manifest, trials=4, operands=[each for each in edges if each <= most])


def test_one_step_too_few_is_not_proved(tmp_path, monkeypatch):
    """The prime needs 141 steps, which is one more than 20 batches of 7."""
    monkeypatch.setattr(divsteps, "steps_needed", lambda prime: steps_needed(prime) - 1)
    assert "takes 140 divsteps, and the bound needs 141" in verdict_on(source(AVR), tmp_path).reason


def test_a_delta_that_may_overflow_is_not_proved(tmp_path, monkeypatch):
    class Narrow(divsteps.Divsteps):
        def invert(self, *arguments):
            self.zeta_words = 1
            return super().invert(*arguments)

    monkeypatch.setattr("limbsmith.generator.options.Divsteps", Narrow)
    assert "delta may not fit" in verdict_on(source(AVR), tmp_path).reason


@pytest.fixture(scope="module")
def original():
    return source(M4, "2^127-1")


EDITS = {
    "wrong sign": (r"subs(\S* .*// sign)", r"adds\1", "right after a divstep"),
    "wrong rule for delta": (r"#1( +// zeta = )", r"#2\1", "delta is right after a divstep"),
    "no swap": (r"mla( +)(\w+), \w+, \w+, (\w+)( +// v \+= )", r"mov.w\1\2, \3\4", "v is right after a divstep"),
    "a step too many in a batch": (r"#30\n", r"#31\n", "more than 31 steps"),
    "a step too few in a batch": (r"#30\n", r"#29\n", "has to take 31 steps"),
    "a wrong start for Newton": (r"subs?(\S* .*// x = -f)", r"add\1", "starts from -f"),
    "a turn of Newton's is lost": (r"mul\S* +(\w+), (\w+), \w+( +// x, with)", r"mov.w \1, \2\3", "by its factor"),
    "too few turns of Newton's": (r"_newton\[9\]", "_newton[7]", "_newton"),
    "the top bit of g counts": (r"#0x80000000( +// the bits of g)", r"#0\1", "the ratio is -g/f"),
    "the wrong bit of the new g": (r"(lsls?\S* .*)#30\n", r"\1#31\n", "q follows from r"),
    "a batch too few": (r"#9(\n.*store batches)", r"#8\1", "the bound needs 293"),
    "a batch too many": (r"#9(\n.*store batches)", r"#10\1", "do not add up"),
    "delta is lost": (r"str\S* .*store zeta\[0\]\n(?![\s\S]*store zeta)", r"nop\n", "delta is kept"),
    "wrong size": (r"subs?(\S* .*// \|v\|)", r"add\1", "v has that sign and size"),
    "dropped carry in a sum": (r"umaal( .*\|y\|\*signed b\[2\])", r"umlal\1", "the sum for f"),
    "dropped carry in a shift": (r"adcs\S*( .*twice the sum, word 3)", r"adds.w\1", "f is its sum over 2^31"),
    "wrong multiple of p": (r"#0x80000000( +// m )", r"#0x40000000\1", "clears the low word"),
    "dropped carry at the end": (r"adcs(\S* .*the inverse, word 2)", r"adds\1", "p is added"),
    "the operand may be p": (r"(claim \w+\[4\] = \w+ <) 2\^127 - 1\n", r"\1 2^127\n", "below p"),
    "d and e change names": (r"name _d(.*\n.*)name _e", r"name _e\1name _d", "d starts"),
    "a step that is not taken": (r"(.*divsteps step\n)", r"\1\1", "after a divstep"),
    "a step that is not stated": (r".*divsteps step\n", "", "u has that sign and size"),
    "a sum under another name": (r"name _sum_g", r"name _sum_f", "the sum for f"),
    "no update": (r".*divsteps update\n", "", ""),
    "no start": (r".*divsteps start\n", "", "no hint that can stand here"),
    "finished at the start": (r"(.*divsteps )start\n", r"\1start\n\1finish\n", "takes 0 divsteps"),
    "all batches as one": (r"(.*divsteps update\n)(.*\n.*\n.*\n.*bcs.*\n)", r"\2\1", "more than 31 steps"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_broken_code_and_false_hints_are_not_proved(original, tmp_path, edit):
    pattern, replacement, reason = EDITS[edit]
    edited, changes = re.subn(pattern, replacement, original, count=1)
    assert changes
    verdict = verdict_on(edited, tmp_path)
    assert verdict.status == "unknown"
    assert reason in verdict.reason


def test_a_batch_is_proved_again_where_it_finds_other_constants(original, tmp_path):
    """This one adds r8 to f, which is 0 only in the first turn."""
    clear, add = "    mov r8, #0\n", "    ldr r0, [sp, #{0}]\n    add r0, r8\n    str r0, [sp, #{0}]\n"
    add = add.format(re.search(r"name _f\[4\] at sp \+ (\d+)", original)[1])
    edited = re.sub(r"(.*divsteps start\n)", rf"\1{clear}", original)
    edited = re.sub(r"(.*divsteps batch\n)", rf"\1{add}", edited)
    assert verdict_on(re.sub(r"(.*divsteps update\n)", rf"\1{clear}", edited), tmp_path).status == "proved"
    changed = re.sub(r"(.*divsteps update\n)", r"\1    mov r8, #2\n", edited)
    assert "f is right after a divstep" in verdict_on(changed, tmp_path).reason


@pytest.mark.parametrize(
    ("target", "count"), [(MSP430, 6), *(pytest.param(each, 120, marks=full) for each in (M4, M0, AVR, MSP430))]
)
def test_mutants(tmp_path, target, count):
    subject = Subject(tmp_path / "ls_fe_invert.S", source(target))
    subject.check(count, trials=8, addresses=list(subject.image.lines))


@full
def test_mutants_of_a_batch_in_line(tmp_path):
    subject = Subject(tmp_path / "ls_fe_invert.S", source(M4, "2^89-1", optimize="speed"))
    subject.check(120, trials=8, addresses=list(subject.image.lines))


def test_only_the_functions_that_reach_divsteps_assume_the_bound(balanced_library):
    listed = json.loads((balanced_library / "manifest.json").read_text())["functions"]
    resting = {each["symbol"].removeprefix("ls_") for each in listed if BOUND in each["assumes"]}
    assert resting == {"x25519", "x25519_ladder", "x25519_public", "edwards25519_divide_at_once"}


@full
@pytest.mark.parametrize(("protocol", "target"), [("x25519", M4), ("ed25519", M4), ("fourq", MSP430)])
def test_verdicts_assume_what_the_manifest_says_and_no_step_needs_the_bound(scheme, protocol, target):
    folder = scheme(protocol, target=target)
    listed = json.loads((folder / "manifest.json").read_text())["functions"]
    resting = {each.symbol for each in verify(folder) if BOUND in each.assumes}
    assert resting == {each["symbol"] for each in listed if BOUND in each["assumes"]}
    assert resting and not any(each.endswith(("_step", "_start")) for each in resting)


@pytest.mark.parametrize(
    ("prime", "options", "is_used"),
    [
        ("2^255-19", {}, True),
        pytest.param("2^255-19", {"variant": ["fermat"]}, False, marks=full),
        pytest.param("p256", {"optimize": "size"}, True, marks=full),
        pytest.param("p256", {"optimize": "size", "max_stack": 200}, False, marks=full),
        pytest.param("2^61-1", {"optimize": "size"}, False, marks=full),
        ("2^61-1", {}, False),
        ("2^61-1", {"variant": ["divsteps"], "extension": 2}, True),
    ],
)
def test_the_choice_and_the_verdict_that_states_it(tmp_path, prime, options, is_used):
    output = kernel(M4, prime, ["invert"], Options(effort=0, **options))
    (verdict,) = output.write(tmp_path)
    assert (BOUND in verdict.assumes) == is_used
    assert verdict.assumes == output.manifest.functions[0].assumes
