"""`limbsmith verify theirs.S --contract theirs.toml`."""

import json
import os
import re

import pytest
from limbsmith.verify import InputError, Toolchain, verify
from support import ROOT, limbsmith, read_contract

EXAMPLE, CONTRACT = ROOT / "examples" / "mul127.S", ROOT / "examples" / "mul127.toml"
ADD = 'target = "cortex-m4"\nsymbol = "f"\nop = "add"\nprime = "2^61 - 1"\noutput_max = "2^62"\n'
BY_POINTER = "ldrd r3, r12, [r1]; ldrd r1, r2, [r2]; adds r3, r1; adc r12, r12, r2; strd r3, r12, [r0]"


def write(folder, code, contract):
    """The label has no type, as is common in hand-written files."""
    (folder / "f.S").write_text("\n".join([".syntax unified", ".thumb", "f:", *code.split("; "), "bx lr", ""]))
    (folder / "f.toml").write_text(contract)
    return folder / "f.S", folder / "f.toml"


def judged(folder, code, more="", **options):
    (verdict,) = verify(*write(folder, code, ADD + more), **options)
    return verdict


def test_the_example_is_proved_and_its_terms_are_shown():
    done = limbsmith("verify", EXAMPLE, "--contract", CONTRACT)
    assert done.returncode == 0
    assert done.stdout in (ROOT / "docs" / "contracts.md").read_text()


def test_the_example_without_its_last_carry_is_refuted(tmp_path):
    broken = tmp_path / "broken.S"
    broken.write_text(EXAMPLE.read_text().replace("adc     r3, r3, #0", "nop"))
    assert verify(broken, CONTRACT)[0].status == "refuted"


CONVENTIONS = {
    "result last": (
        "ldrd r3, r12, [r0]; ldrd r0, r1, [r1]; adds r3, r0; adc r12, r12, r1; strd r3, r12, [r2]",
        'arguments = {a = "r0", b = "r1", r = "r2"}',
    ),
    "words in registers": ("adds r0, r2; adcs r1, r3", 'arguments = {a = "r0-r1", b = "r2, r3", r = ["r0", "r1"]}'),
    "high word first": ("adds r5, r3; adcs r4, r2", 'arguments = {a = "r5 r4", b = "r3 r2", r = "r5 r4"}'),
    "words and a pointer": (
        "ldm r8!, {r2, r3}; adds r6, r0, r2; adc r7, r1, r3",
        'arguments = {a = "r0-r1", b = "r8", r = "r6-r7"}',
    ),
    "clobbers": (f"mov r4, r0; mov fp, r0; {BY_POINTER}", 'clobbers = "r4, FP"'),
    "no overlap": (f"movs r3, #0; str r3, [r0]; {BY_POINTER}", 'overlap = "none"'),
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_a_private_convention_is_proved_only_if_the_contract_states_it(tmp_path, name):
    code, more = CONVENTIONS[name]
    assert judged(tmp_path, code, more).status == "proved"
    assert judged(tmp_path, code).status == "refuted"
    assert judged(tmp_path, code.replace("adds", "subs"), more).status == "refuted"


def test_clobbers_excuses_only_what_it_lists(tmp_path):
    assert "r5" in judged(tmp_path, f"mov r5, r0; {BY_POINTER}", 'clobbers = "r4"').reason


@pytest.mark.parametrize(("overlap", "status"), [("r = a", "proved"), ("r = b", "refuted"), ("r=a, r=b", "refuted")])
def test_exactly_the_listed_overlaps_are_proved(tmp_path, overlap, status):
    copy_a_then_add_b = "ldrd r3, r12, [r1]; strd r3, r12, [r0]; mov r1, r0; " + BY_POINTER
    assert judged(tmp_path, copy_a_then_add_b, f'overlap = "{overlap}"').status == status


def test_a_word_of_a_byte_string_needs_the_contract_to_align_it(tmp_path):
    code = "ldrd r2, r3, [r1]; strd r2, r3, [r0]"
    contract = ADD.replace('"add"', '"from-bytes"').replace("2^62", "2^64 - 1")
    assert "may be unaligned" in verify(*write(tmp_path, code, contract))[0].reason
    assert verify(*write(tmp_path, code, contract + "byte_alignment = 4"))[0].status == "proved"


def test_a_wide_product_needs_only_its_input_bound(tmp_path):
    contract = 'target = "cortex-m4"\nsymbol = "f"\noperation = "mul-wide"\ninput_max = 0xffffffff'
    code = "ldr r1, [r1]; ldr r2, [r2]; umull r1, r2, r1, r2; stm r0!, {r1, r2}"
    assert verify(*write(tmp_path, code, contract))[0].status == "proved"


def test_an_undefined_symbol_stops_only_the_function_that_reaches_it(tmp_path):
    assert judged(tmp_path, f"{BY_POINTER}; bx lr; g: bl memcpy; ldr r0, =table").status == "proved"
    assert "uses memcpy" in judged(tmp_path, f"{BY_POINTER}; b.w memcpy").reason


def test_a_missing_function_is_unknown(tmp_path):
    (verdict,) = verify(*write(tmp_path, BY_POINTER, ADD.replace('"f"', '"g"')))
    assert (verdict.symbol, verdict.status) == ("g", "unknown")


GNU_ONLY = f"{BY_POINTER}; sbcs.w r1, r1, #0; .func g; .endfunc"


def test_gnu_only_syntax_needs_the_gnu_toolchain(tmp_path):
    verdict = judged(tmp_path, GNU_ONLY)
    assert verdict.status == "unknown" and verdict.where.startswith("f.S:") and "--toolchain gnu" in verdict.reason
    assert judged(tmp_path, GNU_ONLY, toolchain=Toolchain("gnu")).status == "proved"


def test_a_missing_gnu_toolchain_is_a_refusal(tmp_path):
    source, contract = write(tmp_path, GNU_ONLY, ADD)
    done = limbsmith("verify", source, "--contract", contract, "--toolchain", "gnu", env=os.environ | {"PATH": ""})
    assert done.returncode == 2
    assert "arm-none-eabi-gcc" in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_generated_folder_is_proved_as_gnu_as_builds_it(generate):
    folder = generate("kernel", "--prime", "2^255-19", "--op", "mul,add", "--reserve", "r9", "--effort", "0.002")
    assert [each.status for each in verify(folder, toolchain=Toolchain("gnu"))] == ["proved", "proved"]


def test_include_folders_and_macros_reach_the_preprocessor(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "names.h").write_text("#define TOP r12\n")
    write(tmp_path, "#include <names.h>; " + BY_POINTER.replace("r12", "TOP").replace("adc ", "CARRY "), ADD)
    done = limbsmith("verify", "f.S", "--contract", "f.toml", "-I", "my headers", "-DCARRY=adc", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)[0]["status"] == "proved"


@pytest.mark.parametrize(
    ("toolchain", "says"),
    [
        (Toolchain("iar"), "built-in, gnu"),
        (Toolchain(includes=["no such folder"]), "no such folder"),
        (Toolchain(defines=["A -o x"]), "NAME=VALUE"),
    ],
)
def test_a_bad_toolchain_is_refused(toolchain, says):
    with pytest.raises(InputError, match=says):
        verify(EXAMPLE, CONTRACT, toolchain=toolchain)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.upper().replace("MUL127", "mul127"),
        lambda text: text.replace("^", " ** "),
        lambda text: text.replace('"2^127 - 1"', hex(2**127 - 1)),
        lambda text: text.replace("2^127 - 1", "2¹²⁷ \u2212 1"),
        lambda text: text.replace("_max", "-max").replace("op =", "operation ="),
        lambda text: text[: text.index("output_max")],
        lambda text: 'extension = "1"\nbyte_alignment = "1"\nstack = "2^7"\n' + text,
    ],
)
def test_spelling_and_defaults_do_not_change_a_contract(tmp_path, respell):
    (tmp_path / "c.toml").write_bytes(respell(CONTRACT.read_text()).encode())
    assert verify(EXAMPLE, tmp_path / "c.toml") == verify(EXAMPLE, CONTRACT)


BAD_CONTRACTS = {
    "": "target is missing",
    "target = cortex-m4": "not valid TOML",
    ADD.replace("cortex-m4", "z80"): "Choose from: cortex-m4",
    ADD.replace('"add"', '"plus"'): "unknown operation",
    ADD.replace('prime = "2^61 - 1"', ""): "needs a prime",
    ADD.replace("2^61 - 1", "2^61 + 1"): "is not one",
    ADD.replace("2^61 - 1", "9^9^9"): "more than 4096 bits",
    ADD.replace('"2^62"', "4.6e18"): "write an integer",
    ADD.replace('"f"', '"f; rm"'): "symbol",
    ADD + "Format = 2\nnew_key = 1": "has format 2, and this release reads up to 1. Upgrade",
    ADD + "format = 0": "format",
    ADD + "#" * (1 << 20): "too large for a contract",
    ADD + 'reserved = "r6-r4"': "r6-r4 is not a general register",
    ADD + "input_mx = 5": "Try: input_max",
    ADD + 'operation = "sub"': "op twice",
    ADD + 'overlap = "r = c"': "no argument 'c'",
    ADD + "overlap = true": 'write "any"',
    ADD + 'clobbers = "r20"': "r20 is not a general register",
    ADD + 'arguments = {x = "r0"}': "Its arguments are r, a, b",
    ADD + 'arguments = {a = "r0"}': "r0 cannot hold both r and a",
    ADD + 'arguments = {a = "r4, r4"}': "r4 cannot hold both",
    ADD + 'arguments = {r = "r4, r4"}': "r4 cannot hold both",
    ADD + 'arguments = {a = "r4-r6"}': "or 2 for its words",
    ADD + 'arguments = {a = "lr"}': "the return address",
    ADD + 'arguments = {a = "sp"}': "sp is not a general register",
    ADD + 'reserved = "r1"': "r1 is reserved",
    ADD.replace('"add"', '"x25519"') + 'clobbers = "r4"': "platform's calling convention",
}


@pytest.mark.parametrize("contract", BAD_CONTRACTS, ids=BAD_CONTRACTS.values())
def test_a_bad_contract_is_refused_with_its_cause(tmp_path, contract):
    with pytest.raises(InputError, match=re.escape(BAD_CONTRACTS[contract])) as error:
        verify(*write(tmp_path, BY_POINTER, contract))
    assert "f.toml" in str(error.value)


@pytest.mark.parametrize("contract", [None, CONTRACT])
def test_hints_of_a_later_format_are_refused_under_any_contract(tmp_path, contract):
    (tmp_path / "later.S").write_text("//: format = 2\n" + EXAMPLE.read_text())
    with pytest.raises(InputError, match=r"later\.S has format 2.*Upgrade"):
        verify(tmp_path / "later.S", contract)


def test_files_in_the_wrong_role_are_refused():
    for arguments in [(EXAMPLE,), (CONTRACT, EXAMPLE), (EXAMPLE, EXAMPLE), (EXAMPLE.parent, CONTRACT)]:
        with pytest.raises(InputError):
            verify(*arguments)
    with pytest.raises(InputError, match="ELF"):
        verify(EXAMPLE, CONTRACT, elf=b"not an image")


def test_bounds_may_be_written_in_terms_of_p():
    text = 'target = "cortex-m4"\nsymbol = "f"\nop = "mul"\nprime = "fourq"\ninput_max = "2p - 1"\noutput_max = "P-1"'
    contract = read_contract(text, "a contract").specification.contract
    assert (contract.input_max, contract.output_max) == (2**128 - 3, 2**127 - 2)
