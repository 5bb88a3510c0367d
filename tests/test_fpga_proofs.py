"""A core that is broken in any way is not proved, and a harmless edit changes nothing."""

import random
import re
from collections import Counter

import pytest
from fpga import openssl
from fpga.cores import KINDS, core, edited, quick_only, unproved_copy
from limbsmith.verify import Unproved, bench_core, verify
from limbsmith.verify.fpga import bounds, check, datapath
from limbsmith.verify.fpga.microcode import Issue, Shape, Word
from limbsmith.verify.fpga.pipeline import check_hazards
from soundness.microprograms import mutate
from soundness.trials import REJECTED, WRONG

FIELDS = ("op", "destination", "left", "right", "immediate", "idle")
PROGRAM = "ls_x25519_program.v"


@pytest.fixture
def no_replay(monkeypatch):
    """The search for a failing input takes longer than the proof, and has its own tests."""
    monkeypatch.setattr(check, "find_failure", lambda *_: None)


def cases(*rows):
    """Each starts with a kind of core. Only the plain one is in the quick tests."""
    return [pytest.param(*row, marks=[pytest.mark.full] * (row[0] != "plain")) for row in rows]


def verdict_of(folder):
    (verdict,) = verify(folder)
    return verdict


def changed(kind, folder, comment, field, change):
    """A core in which one field has changed, of the first word whose comment starts so. Returns its line as well."""
    text = core(kind).files[PROGRAM]
    found = re.search(rf"^(.*56'h)(\w+)(;\s*//\s*\d+  {re.escape(comment)})", text, re.MULTILINE)
    digits = dict(zip(FIELDS, found[2].split("_")))
    digits[field] = f"{change(int(digits[field], 16)):0{len(digits[field])}x}"
    edited(kind, folder, "program", found[0], found[1] + "_".join(digits.values()) + found[3])
    return folder, f"{PROGRAM}:{1 + text.count(chr(10), 0, found.start())}"


@pytest.mark.parametrize("kind", quick_only("many protected"))
def test_each_kind_is_proved_with_other_line_ends_and_comments(tmp_path, kind):
    files = {name: text.replace("endmodule", "/* mine */  endmodule") for name, text in core(kind).files.items()}
    verdict = verdict_of(unproved_copy({name: text.replace("\n", "\r\n") for name, text in files.items()}, tmp_path))
    assert (verdict.status, verdict.assumes) == ("proved", core(kind).manifest.assumes)


@pytest.mark.parametrize(
    ("kind", "comment", "field", "change", "says"),
    cases(
        ("plain", "t9 =", "idle", lambda idle: idle - 1, "is read 1 cycle too early"),
        ("plain", "next bit", "immediate", lambda target: target + 1, "read before anything is written"),
        ("plain", "emit", "idle", lambda idle: idle - 1, "not empty at stop"),
        ("plain", "wait", "op", lambda _: 0, "stop comes where the hardware expects hold"),
        ("plain", "X1 =", "op", lambda _: 3, "this core has no operation 0x3"),
        ("plain", "F' =", "immediate", lambda a24: a24 - 1, "is not what RFC 7748"),
        ("plain", "T =", "op", lambda _: 4, "is not what RFC 7748"),
        ("plain", "AA =", "left", lambda pair: pair & 0xF0 | pair >> 4, "with swap = 1"),
        ("plain", "one =", "immediate", lambda _: 2, "at the start"),
        ("plain", "t27 = t27", "immediate", lambda more: more - 1, "is not x2 * z2^(p-2)"),
        ("plain", "newC =", "left", lambda _: 0x22, "may overflow"),
        ("protected", "blind", "idle", lambda idle: idle - 1, "next follows blind 1 cycle too early"),
        ("protected", "blind", "right", lambda _: 0x55, "does not get the Legendre symbol"),
        ("protected", "factor =", "op", lambda _: 1, "at the start"),
        ("protected", "t7 = select", "left", lambda pair: pair & 0xF0 | pair >> 4, "grow too large"),
        ("many", "emit X", "right", lambda _: 0, "is not z2 and x2"),
        ("many", "emit Z", "idle", lambda idle: idle - 1, "emit follows emit"),
    ),
)
def test_a_broken_microprogram_is_not_proved(tmp_path, no_replay, kind, comment, field, change, says):
    verdict = verdict_of(changed(kind, tmp_path, comment, field, change)[0])
    assert verdict.status == "unknown" and says in verdict.reason
    assert verdict.where.startswith(f"{PROGRAM}:")


def test_a_hazard_is_reported_at_its_line(tmp_path):
    folder, line = changed("plain", tmp_path, "quotient =", "left", lambda _: 0xFF)
    verdict = verdict_of(folder)
    assert (verdict.status, verdict.where) == ("unknown", line)


@pytest.mark.full
def test_a_wrong_operand_is_refuted_by_an_input(tmp_path):
    folder, _ = changed("plain", tmp_path, "Z3 =", "right", lambda _: 0x00)
    verdict = verdict_of(folder)
    scalar, u = map(bytes.fromhex, verdict.counterexample.inputs.values())
    assert verdict.status == "refuted"
    assert verdict.counterexample.failure.endswith(f"and not {openssl(scalar, u).hex()}")
    with pytest.raises(Unproved, match="fails its test"):
        bench_core(folder)


@pytest.mark.parametrize(
    ("program", "says"),
    [
        ([(3, "mul", 1), (17, "scale", 2)], "the multiplier is used 1 cycle too early"),
        ([(3, "mul", 1), (22, "add", 2)], "two results need the write port"),
        ([(3, "mul", 1), (4, "add", 1)], "an earlier operation writes r1 after this one"),
        ([(3, "scale", 0), (10, "add", 1)], "r0 is read 1 cycle too early"),
        ([(2, "sub", 1)], "r0 is read 1 cycle too early"),
        ([(3, "next", 0), (4, "next", 0)], "next follows next 1 cycle too early"),
        ([(3, "next", 0), (5, "hold", 0)], "hold comes where the hardware expects next"),
    ],
)
def test_each_hazard(program, says):
    issues = [Issue(cycle, Word(0, op, to, (0, 0), (0, 0), 0, 0)) for cycle, op, to in [(0, "load", 0), *program]]
    with pytest.raises(Unproved, match=says):
        check_hazards(issues, Shape(1, 0, 0))


@pytest.mark.parametrize(
    ("kind", "module", "old", "new", "says"),
    cases(
        ("plain", "datapath", "LIMB_BITS = 21", "LIMB_BITS = 20", "may overflow its 20 bits"),
        ("plain", "multiplier", "WRAPPED_BITS = 25", "WRAPPED_BITS = 24", "a limb times 19 may overflow"),
        ("plain", "multiplier", "SUM_BITS = 45", "SUM_BITS = 44", "a column's sum may overflow"),
        ("plain", "multiplier", "SUM_BITS = 45", "SUM_BITS = 60", "the Verilog needs"),
        ("plain", "multiplier", "(leaving << 4)", "(leaving << 3)", "not the Verilog that the verifier has a model of"),
        ("plain", "engine", "request[253:3], 3'b000", "request[253:0]", "not the Verilog"),
        ("plain", "sender", "reg       sending;", "// synthesis translate_off\nreg sending;", "may hide code"),
        ("plain", "program", "8'd1: ", "8'd0: ", "comes twice"),
        ("plain", "program", "default:", "8'hff: word = 0; default:", "not the Verilog"),
        ("plain", "program", "r1 = x2 - z2", "r1 = z2 - x2", "r1 is not what RFC 7748"),
        ("plain", "program", ", r4 = x1", "", "nothing is known of r4"),
        ("plain", "program", "//> invariant", "// invariant", "needs a hint"),
        ("plain", "datapath", "LIMB_BITS = 21", "LIMB_BITS =", "LIMB_BITS has no value"),
        ("plain", "program", "r4 = x1", "r4 = (", "cannot be read"),
        ("protected", "blinder", "9f68;", "9f60;", "CURVE_ORDER is not the order"),
        ("protected", "blinder", "TWIST_ORDER = 256'h7", "TWIST_ORDER = 256'h3", "TWIST_ORDER is not the order"),
        ("protected", "engine", "BLINDING_BITS = 24", "BLINDING_BITS = 64", "next follows blind"),
        ("protected", "engine", "BLINDING_BITS = 24", "BLINDING_BITS = 0", "no model for BLINDING_BITS = 0"),
        ("protected", "engine", "random[253:1], 1'b1", "random[253:0]", "not the Verilog"),
        ("many", "divider", "DIVSTEPS = 588", "DIVSTEPS = 587", "the bound needs 588"),
        ("many", "core", "CORES = 3", "CORES = 4", "the manifest has"),
        ("plain", "manifest", '"cycles": 4', '"cycles": 3', "the manifest has cycles = 3"),
        ("plain", "manifest", '"protected": false', '"protected": true', "does not list the files"),
        ("plain", "manifest", '"ls_x25519_multiplier.v",', "", "does not list the files"),
        ("plain", "manifest", "tested and not proved", "proved", "the manifest has assumes"),
        ("protected", "manifest", '"blinding_bits": 24', '"blinding_bits": 128', "the manifest has blinding_bits"),
    ),
)
def test_an_edited_constant_hint_or_manifest_is_not_proved(tmp_path, no_replay, kind, module, old, new, says):
    verdict = verdict_of(edited(kind, tmp_path, module, old, new))
    assert verdict.status == "unknown" and says in verdict.reason


def test_a_wider_datapath_is_proved(tmp_path):
    assert verdict_of(edited("plain", tmp_path, "multiplier", "SUM_BITS = 45", "SUM_BITS = 48")).status == "proved"


def test_a_model_with_the_wrong_fold_fails_its_own_proof(monkeypatch):
    monkeypatch.setattr(datapath, "FOLD", 18)
    with pytest.raises(Unproved, match="does not get a product right"):
        bounds.prove_limbs([], {"LIMB_BITS": 21, "WRAPPED_BITS": 25, "SUM_BITS": 45}, 2**255 - 19)


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_no_mutant_that_fails_on_the_model_is_proved(no_replay, kind):
    outcomes = Counter(each.outcome for each in mutate(kind, random.Random(kind), 40))
    assert not outcomes[WRONG] and outcomes[REJECTED] >= 20
