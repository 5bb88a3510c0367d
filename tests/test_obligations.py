"""For each thing that "proved" promises, code that breaks only that promise is not proved."""

import ast
import json
import re
import shutil

import pytest
from avr_proofs import function_file
from limbsmith.verify import InputError, replay, verify
from limbsmith.verify.program import PLACED
from support import ROOT, limbsmith

ADD = {"op": "add", "prime": "2^61 - 1", "output_max": "2^62"}
LOAD = "ldrd r3, r12, [r1]; ldrd r1, r2, [r2]"
SUM = "adds r3, r1; adc r12, r12, r2"
STORE = "strd r3, r12, [r0]"
BODY = f"{LOAD}; {SUM}; {STORE}"


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    """Much of the code here gives the right value, so a long search for a failing input would only take time."""
    monkeypatch.setattr(replay, "TRIALS", {False: 100, True: 8})


def judged(folder, code, **contract):
    """The verdict on a function `f` with these instructions, and then a return."""
    (verdict,) = verify(function_file(folder, f".fpu fpv4-sp-d16; {code}; bx lr", "cortex-m4", **ADD | contract))
    return verdict


CORRECT = {
    "plain": BODY,
    "frame": f"push {{r4, lr}}; sub sp, #8; str r0, [sp]; ldr r4, [sp]; {BODY}; add sp, #8; pop {{r4, pc}}",
    "helper": f"push {{lr}}; bl 1f; pop {{pc}}; 1: {BODY}",
    "counted loop": f"movs r3, #9; 1: subs r3, #1; bne 1b; {BODY}",
    "public IT block": f"movs r3, #0; ite eq; nopeq; movne r0, r3; {BODY}",
    "literal pool": f"{LOAD}; {SUM}; ldr r1, 1f; ldr r2, 1f + 4; adds r3, r1; adc r12, r12, r2; {STORE}; bx lr; "
    ".align 2; 1: .quad (1 << 61) - 1",
    "saved FPU registers": f"vpush {{d8}}; vmov s16, r0; vmov r0, s16; {BODY}; vpop {{d8}}",
}


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_is_proved(tmp_path, name):
    assert judged(tmp_path, CORRECT[name], output_max="2^63").status == "proved"


@pytest.mark.parametrize(
    "taking",
    ["adr r2, 1f", "addw r2, pc, #0", "ldr r2, =f", "movw r2, #:lower16:f; movt r2, #:upper16:f", "movs r2, #0"],
)
def test_a_proof_that_holds_only_at_some_addresses_says_so(tmp_path, taking):
    """All but the last add the top bits of their own address, which are zero only in low memory."""
    code = f"{LOAD}; {SUM}; {taking}; add r3, r3, r2, lsr #28; {STORE}; bx lr; .align 2; 1:"
    verdict = judged(tmp_path, code, output_max="2^63")
    assert (verdict.status, verdict.assumes) == ("proved", [PLACED] * ("movs" not in taking))


@pytest.mark.parametrize(
    ("target", "code", "is_placed"),
    [
        ("atmega2560", "call 1f; ldi r18, hi8(f)", True),
        ("atmega2560", "call 1f; sec; brcc 1f", False),
        ("msp430-mpy16", "call #1f; mov #f, r15", True),
        ("msp430-mpy16", "call #1f; setc; jnc 1f", False),
    ],
)
def test_an_address_from_the_linker_counts_unless_it_is_only_followed(tmp_path, target, code, is_placed):
    store = "movw r30, r24; st Z, r1; std Z+1, r1" if target == "atmega2560" else "clr 0(r12)"
    (verdict,) = verify(function_file(tmp_path, f"{code}; {store}; ret; 1: ret", target, op="zero", prime="2^13 - 1"))
    assert (verdict.status, PLACED in verdict.assumes) == ("proved", is_placed), verdict.reason


BROKEN = {
    "value": (f"{LOAD}; adds r3, r1; add r12, r2; {STORE}", "refuted", r"a \+ b"),
    "output left unwritten": (f"{LOAD}; {SUM}; str r3, [r0]", "refuted", r"a \+ b"),
    "carry flag on entry": (f"{LOAD}; adcs r3, r1; adc r12, r12, r2; {STORE}", "refuted", r"a \+ b"),
    "overlap": (f"movs r3, #0; str r3, [r0]; {BODY}", "refuted", "with [ab] = r"),
    "read past an argument": (f"ldr r3, [r1, #8]; {BODY}", "unknown", "outside its 8 bytes"),
    "read before an argument": (f"ldrb r3, [r1, #-1]; {BODY}", "unknown", "outside its 8 bytes"),
    "write past the result": (f"{BODY}; strb r3, [r0, #8]", "refuted", "outside its 8 bytes"),
    "write to an input": (f"ldr r3, [r1]; str r3, [r1]; {BODY}", "unknown", "is an input"),
    "unaligned access": (f"ldr r3, [r1, #2]; {BODY}", "unknown", "unaligned"),
    "lucky alignment": (f"orr r3, r1, #4; ldr r3, [r3]; {BODY}", "unknown", "an address depends"),
    "absolute address": (f"mov r3, #0x30000000; ldr r3, [r3]; {BODY}", "unknown", "neither code nor a constant"),
    "write below SP": (f"str r0, [sp, #-4]; {BODY}", "unknown", "below SP"),
    "read below SP": (f"push {{r0}}; add sp, #4; ldr r0, [sp, #-4]; {BODY}", "unknown", "below SP"),
    "word kept below SP": (f"push {{r0}}; add sp, #4; sub sp, #4; pop {{r0}}; {BODY}", "unknown", "nothing has been"),
    "bytes kept below SP": (
        f"{LOAD}; {SUM}; push {{r3}}; add sp, #4; sub sp, #4; strb r3, [sp]; pop {{r3}}; {STORE}",
        "unknown",
        r"a \+ b",
    ),
    "the caller's frame": (f"ldr r3, [sp]; {BODY}", "refuted", "above its own frame"),
    "SP not restored": (f"sub sp, #8; {BODY}", "refuted", "restoring SP"),
    "callee-saved register": (f"mov r11, r0; {BODY}", "refuted", "does not restore r11"),
    "callee-saved FPU register": (f"vmov s31, r0; {BODY}", "refuted", "does not restore s31"),
    "registers exchanged": (f"push {{r4, r5}}; {BODY}; pop {{r5}}; pop {{r4}}", "refuted", "does not restore r4, r5"),
    "return address as a number": (f"{LOAD}; {SUM}; add r3, r3, lr, lsr #31; {STORE}", "unknown", r"a \+ b"),
    "return to a constant": (f"{BODY}; movw lr, #0xf001; movt lr, #0x7fff", "unknown", "nor a return address"),
    "secret branch": (f"{BODY}; cmp r3, #5; beq 1f; nop; 1:", "unknown", "depends on a secret"),
    "secret cbz": (f"{BODY}; cbz r3, 1f; nop; 1:", "unknown", "depends on a secret"),
    "secret IT block": (f"{BODY}; it cs; movcs r1, #0", "unknown", "depends on a secret"),
    "secret address": (f"ldr r3, [r1]; and r3, #4; ldr r3, [r1, r3]; {BODY}", "unknown", "depends on a secret"),
    "division": (f"{BODY}; udiv r1, r3, r2", "unknown", "`udiv r1, r3, r2` takes a time"),
    "unsupported instruction": (f"{BODY}; clz r1, r3", "unknown", "`clz r1, r3` is not supported"),
    "system call": ("svc #0", "unknown", "`svc #0` is not supported"),
    "endless loop": ("1: b 1b", "refuted", "no return"),
    "endless sum": ("1: ldr r3, [r1]; umlal r12, r3, r3, r12; b 1b", "refuted", "no return"),
    "endless recursion": ("push {lr}; bl f", "refuted", "no return"),
    "jump into data": ("b 1f; 1: .word 0xffffffff", "refuted", "not an instruction"),
    "end of the code": ("b 1f; bx lr; 1: nop; .data", "refuted", "neither code"),
    "much data beside it": ("bx lr; .bss; .space 8 << 20; .text", "refuted", r"a \+ b"),
    "write to PC": ("mov pc, r0", "unknown", "not supported"),
    "sum into PC": ("add pc, r3", "unknown", "not supported"),
    "load into PC": ("ldr pc, [r1]", "refuted", "depends on a secret"),
    "table branch": ("tbb [pc, r3]", "unknown", "not supported"),
    "Arm state": (f"adr r3, 1f; bx r3; .align 2; 1: {BODY}", "refuted", "neither Thumb code"),
    "SP from an argument": ("mov sp, r0", "refuted", "sets SP"),
    "malformed encoding": (f"nop; .inst.w 0xea4f8108; {BODY}", "refuted", "not an instruction"),
    "missing operand": ("umaal r0, r1, r2", "unknown", "does not build"),
    "undefined helper": (f"push {{lr}}; bl elsewhere; {BODY}; pop {{pc}}", "unknown", "uses elsewhere"),
    "weak helper": (f".weak hook; push {{lr}}; bl hook; {BODY}; pop {{pc}}", "unknown", "uses hook"),
    "undefined constant": (f"{LOAD}; {SUM}; ldr r1, =zero; add r3, r1; {STORE}", "unknown", "uses zero"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_code_is_not_proved(tmp_path, name):
    code, status, reason = BROKEN[name]
    verdict = judged(tmp_path, code)
    assert (verdict.status, bool(verdict.counterexample)) == (status, status == "refuted"), verdict
    assert re.search(reason, verdict.reason), verdict
    assert verdict.where.startswith("f.S:")


def test_an_image_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="more than 64 MB"):
        judged(tmp_path, f"{BODY}; bx lr; .bss; .space 1 << 30; .text")


def test_a_bound_holds_to_the_last_unit(tmp_path):
    assert judged(tmp_path, BODY, output_max="2^62 - 4").status == "proved"
    assert "above output_max" in judged(tmp_path, BODY, output_max="2^62 - 5").counterexample.failure


def test_a_failure_names_the_shared_buffers_and_the_flags_that_it_needs(tmp_path):
    assert judged(tmp_path, BROKEN["overlap"][0]).counterexample.same_buffers
    assert judged(tmp_path, BROKEN["carry flag on entry"][0]).counterexample.registers["C"] == "0x1"


@pytest.mark.parametrize("touch", ["mov r3, r9", "push {r9}; pop {r9}", "mov r9, r9"])
def test_a_reserved_register_may_not_even_be_read_or_saved(tmp_path, touch):
    assert judged(tmp_path, f"{touch}; {BODY}").status == "proved"
    assert "touches r9" in judged(tmp_path, f"{touch}; {BODY}", reserved="sb").reason


def test_the_stack_stays_within_its_promise(tmp_path):
    assert judged(tmp_path, CORRECT["frame"], stack=16).status == "proved"
    assert "16 bytes of stack" in judged(tmp_path, CORRECT["frame"], stack=12).reason


@pytest.mark.parametrize("weak", [{"input_max": "2^60"}, {"op": "freeze"}, {"op": "mul", "montgomery_r": "2^61 - 1"}])
def test_a_contract_weaker_than_its_operation_fails(tmp_path, weak):
    assert "too weak" in judged(tmp_path, BODY, **weak).reason


def hinted(hint, addition="adc r12, r12, r2", tags=("x[0]", "x[1]")):
    return f"//> {hint}; {LOAD}; adds r3, r1 //> {tags[0]}; {addition} //> {tags[1]}; {STORE}"


BAD_HINTS = {
    "false value": hinted("claim x[2] = a - b < 2^62"),
    "false bound": hinted("claim x[2] = a + b < 2^61"),
    "empty bound": hinted("claim x[2] = a + b < 0"),
    "false exact value": hinted("exact x[2] = a + b + p"),
    "true of other code": hinted("claim x[2] = a + b < 2^62", "add r12, r2"),
    "circular": hinted("claim x[2] = x < 2^62", "add r12, r2"),
    "says nothing": hinted("name result[2]", "add r12, r2", ("result[0]", "result[1]")),
    "true but beside the point": f"//> let result = a; {LOAD}; ldrd r3, r12, [r0]; {STORE}",
    "operands renamed": "//> let b = a; "
    + hinted("claim result[2] = a + b < 2^62", tags=("result[0]", "result[1]")).replace("[r2]", "[r1]"),
    "division by p": hinted("claim x[2] = 0 / (2^61 - 1) < 2^62", "add r12, r2"),
    "word never tagged": hinted("claim x[3] = a + b < 2^62"),
    "word tagged twice": hinted("claim x[2] = a + b < 2^62", tags=("x[0]", "x[0]")),
    "tag on PC": f"push {{r4, lr}}; {BODY}; pop {{r4, pc}} //> -, bit",
    "code": hinted("claim x[2] = __import__('os').getpid()"),
    "huge degree": hinted(f"claim x[2] = {'(' * 40}a{')^2' * 40}"),
    "huge constant": hinted("claim x[2] = a + 9^9^9"),
    "deep nesting": hinted(f"claim x[2] = {'-' * 1500}a"),
    "invariant with no loop": f"//> invariant a = x1; {BODY}",
    "outside the frame": f"//> name x[2] at sp + 0; {BODY}",
}


def test_a_true_hint_is_accepted(tmp_path):
    assert judged(tmp_path, hinted("claim x[2] = a + b < 2^62").replace("x[", "result[")).status == "proved"


@pytest.mark.parametrize("name", BAD_HINTS)
def test_a_bad_hint_proves_nothing(tmp_path, name):
    assert not judged(tmp_path, BAD_HINTS[name]).passed


def test_a_bit_tagged_inside_a_stage_does_not_take_the_meaning_of_its_name(tmp_path):
    """Modulo 3, a is its own inverse."""
    start, end = "ldr r2, [r1]; //> claim result[1] = a < 3", "mov r3, r2 //> result[0]; str r3, [r0]"
    assert judged(tmp_path, f"{start}; {end}", op="invert", prime=3).status == "proved"
    assert judged(tmp_path, f"{start}; movs r2, #0 //> a; {end}", op="invert", prime=3).status == "refuted"


# Edits to generated folders


def edit(path, pattern, replacement, count=1):
    """Returns the number of the first line that changes."""
    text = path.read_text()
    changed = re.sub(pattern, replacement, text, count=count)
    assert changed != text, f"{path.name} has no {pattern}"
    path.write_text(changed)
    return next(i for i, (old, new) in enumerate(zip(text.split("\n"), changed.split("\n")), 1) if old != new)


@pytest.fixture
def kernels(generate, tmp_path):
    folder = generate("kernel", "--prime", "2^255-19", "--op", "mul,add", "--reserve", "r9", "--effort", "0.002")
    return shutil.copytree(folder, tmp_path / "out")


@pytest.fixture
def x25519(library, tmp_path):
    return shutil.copytree(library("--only", "x25519"), tmp_path / "out")


def test_the_command_names_an_edited_line_and_prints_a_failing_input(kernels):
    line = edit(kernels / "ls_fe_mul.S", r"umaal(?=.*a\[5\]\*b\[5\])", "umlal")
    done = limbsmith("verify", kernels)
    assert done.returncode == 1
    assert "ls_fe_mul: refuted" in done.stdout and "ls_fe_add: proved" in done.stdout
    assert f"ls_fe_mul.S:{line}:" in done.stdout
    a, b, r = (int(re.search(rf"\b{name} (?:=|is) (0x\w+)", done.stdout)[1], 16) for name in "abr")
    assert (r - a * b) % (2**255 - 19)


HARMLESS = {
    "nop": lambda text: re.sub(r"(\n +umaal)", r"\n    nop\1", text),
    "renamed register": lambda text: re.sub(r"\br1[01]\b", lambda m: "r10" if m[0] == "r11" else "r11", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "upper case": lambda text: text.replace("umaal", "UMAAL"),
    "comments": lambda text: "/* ours\n */\n\n" + text,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_stays_proved(kernels, name):
    path = kernels / "ls_fe_mul.S"
    before = path.read_text()
    assert HARMLESS[name](before) != before
    path.write_bytes(HARMLESS[name](before).encode())
    assert [each.status for each in verify(kernels)] == ["proved", "proved"]


LADDER_EDITS = {
    "cofactor not cleared": (r"#7( +// clear the cofactor)", r"#3\1", "refuted"),
    "top bit not set": (r"orr.*// set the top bit", "nop", "refuted"),
    "top bit of u kept": (r"#0x80000000( +// ignore the bits above u)", r"#0\1", "refuted"),
    "one step short": (r"bcs(\.[nw] +\S+_step)", r"bne\1", "refuted"),
    "first step left out": (r"#254\b", "#253", "refuted"),
    "invariant removed": (r"//> invariant", "//", "unknown"),
    "invariant that says little": (r"(//> invariant ).*", r"\1X1 = x1", "unknown"),
    "all hints removed": (r"//>", "//", "unknown"),
    "return code inverted": (r"(sbcs\S* +(r\d+), .*all ones on borrow)", r"\1\n mvn \2, \2", "refuted"),
    "return code 1": (r"(sbcs\S* +(r\d+), .*all ones on borrow)", r"\1\n lsr \2, \2, #31", "refuted"),
    "one bit left out of the zero test": (r"orrs\S* +(r\d+), .*the bits seen", r"\g<0>\n bic \1, \1, #256", "unknown"),
}


QUICK = ("top bit not set", "one step short", "return code 1", "invariant that says little")


@pytest.mark.parametrize(
    "name", [each if each in QUICK else pytest.param(each, marks=pytest.mark.full) for each in LADDER_EDITS]
)
def test_a_wrong_ladder_is_not_proved(x25519, name):
    pattern, replacement, status = LADDER_EDITS[name]
    edit(x25519 / "ls_x25519_ladder.S", pattern, replacement, count=0 if "//>" in pattern else 1)
    assert verify(x25519 / "ls_x25519_ladder.S")[0].status == status


WORD_LOOP_EDITS = {
    "first bit left out": (r"#30\b", "#29"),
    "top word left out": (r"#7(\n.*store index of that word)", r"#6\1"),
    "a bit of each lower word left out": (r"(_ladder_step\n +mov\S* +r\d+), #31", r"\1, #30"),
    "last word left out": (r"bcs(\.[nw] +\S+_word)", r"bne\1"),
    "words at half their distance": (r"lsl #2(\] +// swaps\+index of that word)", r"lsl #1\1"),
    "word not kept": (r"str.*// store word of swaps", "nop"),
    "a register of B lost between words": (r"// The next word of swaps", "mov r1, #0"),
}


@pytest.mark.full
@pytest.mark.parametrize("name", WORD_LOOP_EDITS)
def test_a_wrong_loop_over_the_scalars_words_is_refuted(library, tmp_path, name):
    path = shutil.copytree(library("--optimize", "speed", "--only", "x25519"), tmp_path / "out") / "ls_x25519_ladder.S"
    edit(path, *WORD_LOOP_EDITS[name])
    assert verify(path)[0].status == "refuted"


def test_a_wrong_a24_fails_even_where_the_hints_agree_with_the_code(x25519):
    path = x25519 / "ls_x25519_ladder.S"
    edit(path, r"121666\*", "121665*", count=0)
    edit(path, r"#(0xdb42|56130)\b", "#0xdb41", count=0)
    (verdict,) = verify(path)
    assert verdict.status == "refuted" and "is not what RFC 7748" in verdict.reason


def test_a_wrong_factor_of_the_inverse_fails(x25519):
    edit(x25519 / "ls_x25519_ladder.S", r"#0x80000\b", "#0x40000")
    (verdict,) = verify(x25519 / "ls_x25519_ladder.S")
    assert verdict.status == "refuted" and "z2^(p-2)" in verdict.reason


@pytest.mark.full
def test_a_wrong_exponent_chain_fails(library, tmp_path):
    x25519 = shutil.copytree(library("--only", "x25519", "--variant", "fermat"), tmp_path / "fermat")
    edit(x25519 / "ls_x25519_ladder.S", r"#(\d\d)(\s+bl +\S+square_run)", lambda m: f"#{int(m[1]) - 1}{m[2]}")
    (verdict,) = verify(x25519 / "ls_x25519_ladder.S")
    assert verdict.status == "refuted" and "z2^(p-2)" in verdict.reason


@pytest.mark.parametrize(
    ("pattern", "place"), [(r"str.*// store frame\+i\[3\]", "the stack"), (r"mov\S* +r3, r1(?=\n)", "r3")]
)
def test_a_missing_wipe_fails(x25519, pattern, place):
    path = x25519 / "ls_x25519_ladder.S"
    edit(path, pattern, "mov r3, r4" if place == "r3" else "nop")
    assert f"leave a secret in {place}" in verify(path)[0].reason


LEAKS = {
    "branch": ("if (secret[1] & 1) (void)*(const volatile uint8_t *)peer;", "depends on a secret"),
    "address": ("(void)((const volatile uint8_t *)peer)[secret[1] & 31];", "an address depends on a secret"),
}


@pytest.mark.parametrize("name", LEAKS)
def test_secrets_are_followed_through_the_c(x25519, name):
    statement, reason = LEAKS[name]
    edit(x25519 / "x25519.c", r"return ls_x25519_ladder", statement + r" \g<0>")
    failed = {each.symbol: each for each in verify(x25519) if not each.passed}
    assert list(failed) == ["ls_x25519"]
    assert reason in failed["ls_x25519"].reason and failed["ls_x25519"].where.startswith("x25519.c:")


def change_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def strike_add(manifest):
    manifest["functions"].pop()
    manifest["files"].remove("ls_fe_add.S")


TAMPERING = {
    "operation": lambda manifest: manifest["functions"][0].update(op="add"),
    "input bound": lambda manifest: manifest["functions"][0].update(input_max=hex(2**255)),
    "output bound": lambda manifest: manifest["functions"][0].update(output_max=hex(2**255)),
    "stack": lambda manifest: manifest["functions"][0].update(stack=4),
    "file": lambda manifest: manifest["functions"][0].update(file="ls_fe_add.S"),
    "merely tested": lambda manifest: manifest["functions"][0].update(op="selftest", proof="tested"),
    "prime": lambda manifest: manifest["fields"][0].update(prime=hex(2**255 - 31)),
    "element size": lambda manifest: manifest["fields"][0].update(bytes=28),
    "no field": lambda manifest: manifest.update(fields=[]),
    "reservation": lambda manifest: manifest.update(reserved=["r4"], cflags=["-ffixed-r4"]),
    "function struck out": lambda manifest: manifest["functions"].pop(),
    "function and file struck out": strike_add,
    "file missing": lambda manifest: manifest["files"].append("gone.S"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_a_tampered_manifest_fails(kernels, name):
    change_manifest(kernels, TAMPERING[name])
    assert not all(each.passed for each in verify(kernels))


def test_a_reservation_has_to_reach_the_c_compiler(kernels):
    change_manifest(kernels, lambda manifest: manifest.update(cflags=[]))
    with pytest.raises(InputError, match="reserves r9"):
        verify(kernels)


WEAKENING = {
    "input bound": (r"(//: input_max = ).*", r'\1"2^255"'),
    "reservation": (r"(//: reserved = ).*", r"\1[]"),
    "overlap": (r"//: stack", '//: overlap = "none"\n//: stack'),
    "private convention": (r"//: stack", '//: clobbers = "r4"\n//: stack'),
    "no contract": (r"//:", "//"),
    "not exported": (r"\.global.*", ""),
}


@pytest.mark.parametrize("name", WEAKENING)
def test_a_file_cannot_promise_less_than_its_folder(kernels, name):
    edit(kernels / "ls_fe_mul.S", *WEAKENING[name], count=0)
    assert [each.passed for each in verify(kernels)] == [False, True]


def test_results_have_to_be_fit_to_be_operands(kernels):
    edit(kernels / "ls_fe_add.S", *WEAKENING["input bound"])
    change_manifest(kernels, lambda manifest: manifest["functions"][1].update(input_max=hex(2**255)))
    assert all("too weak" in each.reason for each in verify(kernels))


def test_the_verifier_never_imports_the_generator():
    for path in (ROOT / "verify").rglob("*.py"):
        depth = len(path.relative_to(ROOT / "verify").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(each.name for each in node.names)]
                assert getattr(node, "level", 0) <= depth, path
                assert not {"limbsmith", "importlib"} & {each.partition(".")[0] for each in names}, path
