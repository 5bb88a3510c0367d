"""Small functions for ARMv6-M: the idioms of its code are proved, and each goes wrong in a way that is noticed."""

import re

import pytest
from avr_proofs import failure
from limbsmith.verify import Toolchain, verify
from limbsmith.verify.image import Image
from limbsmith.verify.matching import Match
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.taint import Buffer, Call
from limbsmith.verify.taint.follower import Follower
from linking import link
from m0_code import M0, M0PLUS, image_of, text_of

M3 = "-mcpu=cortex-m3"
ADD = {"op": "add", "prime": "2^61 - 1", "output_max": "2^62"}
VALUE = "mod p|= _?a"
SUM = "ldm r1, {r1, r3}; ldm r2!, {r4, r5}; adds r1, r4; adcs r3, r5; stm r0!, {r1, r3}"
CONTRACT = "//> takes _a[2] at r1 < 2^61; //> takes _b[2] at r2 < 2^61; //> gives {} = _a + _b"
CALLS = (
    "push {r4, r5, lr}; //> let _a = a, _b = b; bl outer; //> let result = _r; pop {r4, r5, pc}; "
    f"outer:; {CONTRACT.format('_r[2] at r0')} < 2^62; push {{r0, lr}}; sub sp, #8; mov r0, sp; movs r3, #2; bl inner; "
    "pop {r1, r2, r3}; stm r3!, {r1, r2}; pop {pc}; "
    f"inner:; {CONTRACT.format('exact _r[2] at r0')}; 1: subs r3, #1; bne 1b; {SUM}; bx lr"
)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("", "", "^$"),
        ("adcs", "adds", VALUE),
        ("adds r1", "mov r8, r1; adds r1", "does not restore r8"),
        ("adds r1", "mov lr, r1; adds r1", "a branch target"),
        ("push {r0, lr}", "push {r0, r1}", "a branch target"),
        ("movs r3, #2", "ldr r3, [r1]", "depends on a secret"),
    ],
)
def test_nested_subroutines_with_contracts(tmp_path, old, new, reason):
    assert re.search(reason, failure(tmp_path, CALLS.replace(old, new), M0, **ADD))


P_LOW, P_HIGH = "0xffffffff", "0x1fffffff"
IDIOMS = (
    # r8 is saved, a large frame is made, and the result's address is spilled to lr.
    "push {r4, r5, r6, lr}; mov r4, r8; push {r4}; ldr r4, .Ldown; add sp, r4; sub sp, #508; mov lr, r0; "
    # The carry is put aside in a register that held a pointer, and the low word waits in r8.
    "ldm r1, {r1, r3}; ldm r2!, {r4, r5}; adds r1, r4; sbcs r2, r2; mov r8, r1; mov r0, lr; "
    "b .Lover; .p2align 2; .Ldown: .word -1000; .Lover:; "
    # A loop whose way back is a far jump.
    "movs r6, #3; .Lloop: subs r6, #1; beq 1f; bl .Lloop; 1:; "
    # The high word goes through the far end of the frame.
    "rsbs r2, r2, #0; ldr r6, .Lfar; add r6, sp; adcs r3, r5; str r3, [r6]; mov r1, r8; ldm r6!, {r3}; "
    "ldr r4, .Llow; ldr r5, .Lhigh; adds r1, r4; adcs r3, r5; stm r0!, {r1, r3}; "
    "add sp, #508; add sp, #500; add sp, #500; pop {r4}; mov r8, r4; pop {r4, r5, r6, pc}; "
    f".p2align 2; .Llow: .word {P_LOW}; .Lhigh: .word {P_HIGH}; .Lfar: .word 1200"
)
LOOSE = ADD | {"output_max": "2^63", "stack": 20 + 1508}
BROKEN = [
    ("", "", "^$"),
    ("rsbs r2, r2, #0", "cmp r2, #0", VALUE),
    ("add r6, sp", "add r6, sp; adds r6, #0", VALUE),
    (P_HIGH, "0x1ffffffe", VALUE),
    ("mov r8, r4", "mov r9, r4", "does not restore r8, r9"),
    ("mov r0, lr", "bl 2f; 2: mov r0, lr", "an address depends"),
    ("pop {r4, r5, r6, pc}", "pop {r4, r5, r6, r7}; mov pc, r0", "not supported"),
    (".word 1200", ".word 1202", "unaligned"),
    (".word 1200", ".word 1600", "above its own frame"),
    (".word -1000", ".word -1002", "aligned place"),
    ("sub sp, #508;", "sub sp, #508; push {r0}; pop {r0};", "uses 1532 bytes of stack"),
    ("ldr r4, .Ldown", "ldr r4, [r1]", "aligned place"),
    ("subs r6, #1", "subs r3, #1", "depends on a secret"),
    ("b .Lover", "nop", "not an instruction|ARMv6-M lacks"),
    ("adcs r3, r5; str", ".inst.w 0xeb430305; str", "`adc.w r3, r3, r5` has a 32-bit Thumb-2 encoding, which ARMv6-M"),
    ("beq 1f", ".inst.n 0xb10e", "`cbz r6, .*` is a Thumb-2 instruction, which ARMv6-M lacks"),
    ("beq 1f", ".inst.n 0xbf18", "`it ne` is a Thumb-2 instruction, which ARMv6-M lacks"),
    ("mov r8, r1", "mov r8, r1; cpsid i", "not supported"),
]


@pytest.mark.parametrize(("old", "new", "reason"), BROKEN)
def test_the_idioms_of_generated_code(tmp_path, old, new, reason):
    assert old in IDIOMS
    assert re.search(reason, failure(tmp_path, IDIOMS.replace(old, new), M0PLUS, **LOOSE))


@pytest.mark.parametrize(("register", "code"), [("r7", "sbcs r7, r7"), ("r7", "subs r3, r7, r7"), ("r9", "mov r3, r9")])
def test_a_reserved_register_is_not_even_read(tmp_path, register, code):
    body = f"push {{r4, r5, lr}}; {code}; {SUM}; pop {{r4, r5, pc}}"
    assert failure(tmp_path, body, M0, reserved=[register], **ADD) == f"touches {register}, which is reserved"


def written(folder, code):
    """A file by hand, and its contract."""
    (folder / "f.S").write_text(text_of(f=code))
    keys = {"target": M0, "symbol": "f", **LOOSE}
    (folder / "f.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in keys.items()))
    return folder / "f.S", folder / "f.toml"


def linked(folder, code, *flags):
    (folder := folder / "user").mkdir(exist_ok=True)
    (folder / "f.S").write_text(text_of(main="push {lr}; bl f; pop {pc}", f=code))
    return link(folder, M0, [folder / "f.S"], *flags).read_bytes()


@pytest.mark.parametrize("toolchain", ["built-in", "gnu"])
def test_a_file_by_hand_is_proved_with_its_contract(tmp_path, toolchain):
    assert [each.status for each in verify(*written(tmp_path, IDIOMS), toolchain=Toolchain(toolchain))] == ["proved"]


def test_the_assembler_says_that_an_instruction_needs_thumb_2(tmp_path):
    (verdict,) = verify(*written(tmp_path, IDIOMS.replace("mov r8, r1", "adcs r1, r3, r4")))
    assert verdict.status == "unknown" and "requires: thumb2" in verdict.reason


def test_a_file_that_asks_for_a_larger_core_is_refuted(tmp_path):
    (verdict,) = verify(*written(tmp_path, ".cpu cortex-m4; " + IDIOMS.replace("mov r8, r1", "add.w r8, r1, #0")))
    assert verdict.status == "refuted"
    assert "ARMv6-M lacks" in verdict.reason and "ARMv6-M lacks" in verdict.counterexample.failure


def test_a_changed_literal_in_an_image_is_noticed(tmp_path):
    own, files = image_of(tmp_path, f=IDIOMS), written(tmp_path, IDIOMS)
    lines = (tmp_path / "code.S").read_text().splitlines()
    for code, status, blamed in (
        (IDIOMS, "proved", []),
        (IDIOMS.replace(P_HIGH, "0x1ffffffe"), "refuted", ["ldr r5, .Lhigh"]),
        (IDIOMS.replace(".word 1200", ".word 1204"), "proved", ["ldr r6, .Lfar"]),
    ):
        elf = linked(tmp_path, code)
        assert verify(*files, elf=elf)[0].status == status
        differences = Match(architecture_of(M0), own, Image(elf), ["f"]).differences
        assert [lines[int(each.partition(":")[2]) - 1] for each in differences] == blamed


def test_an_image_for_a_cortex_m3_may_have_thumb_2_but_no_long_multiplication(tmp_path):
    def judged(added):
        code = IDIOMS.replace("mov r8, r1", f"mov r8, r1; {added}")
        return verify(*written(tmp_path, IDIOMS), elf=linked(tmp_path, code, M3))[0]

    assert verify(*written(tmp_path, IDIOMS), elf=linked(tmp_path, IDIOMS))[0].assumes == []
    wide = judged("movw r1, #1000")
    assert wide.status == "proved" and "built for ARMv7, and not for a cortex-m0" in wide.assumes[0]
    assert "takes a time that depends on its operands" in judged("umull r1, r4, r1, r4").reason


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sbcs r1, r1; rsbs r1, r1, #0; bcc 1f; 1:", ""),
        ("cmp r1, #1; sbcs r0, r0; movs r1, #0; adds r1, r1; rsbs r0, r0, #0; bcc 1f; 1:", "a branch"),
        ("mov r12, r1; mov r1, r0; ldr r2, [r1]", ""),
        ("mov r12, r1; add r0, r12; ldm r0, {r0, r1}", "an address"),
        ("sub sp, #8; add r1, sp; ldr r1, [r1]; add sp, #8", "an address"),
        ("ldr r1, =4; add r0, r1; ldr r2, [r0]", ""),
        ("add sp, r1", "SP depends"),
        ("push {lr}; mov lr, r1; bl 1f; nop; 1: mov r1, lr; cmp r1, #0; beq 2f; 2: pop {pc}", ""),
        ("umull r2, r3, r0, r0", ""),
        ("umull r2, r3, r0, r1", "a long multiplication"),
    ],
)
def test_secrets_are_followed_through_the_idioms(tmp_path, code, cause):
    image = image_of(tmp_path, "cortex-m4" if "umull" in code else M0, f=f"ldr r1, [r0]; {code}; bx lr")
    call = Call("f", [Buffer(bytes(8), is_secret=True)], wipes=False)
    findings = Follower(architecture_of(M0).running(image), image).follow([call]).findings
    assert [each.cause[: len(cause)] for each in findings] == [cause] * bool(cause)
