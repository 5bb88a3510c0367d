"""`--multiplier-base` and `--keep-interrupts`, and the other options on MSP430."""

import json
import re
import shutil

import pytest
from firmware.tools import manifest_of
from limbsmith.generator import Options, RequestError, formula, kernel
from limbsmith.generator.options import Setup
from limbsmith.verify import verify
from mspdebug import MPY16, MPY32
from test_cli import invoke, refusal

MUL = "--prime 2^61-1 --op mul --effort 0"
KERNEL = f"kernel --target {MPY32} {MUL}"
LIBRARY = f"library --target {MPY16} --protocol x25519"
SOURCE, MANIFEST = "ls_fe_mul.S", "manifest.json"


def written(folder, request):
    result = invoke(request, "-o", folder)
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture(scope="module", params=[MPY16, MPY32])
def moved(request, tmp_path_factory):
    line = f"kernel --target {request.param} {MUL} --multiplier-base 0200h"
    return written(tmp_path_factory.mktemp("moved") / "out", line)


@pytest.mark.parametrize("typed", ["0x130", "0X0130", "0130h", "0130 H", " 0x130\r\n", "0x0130u", 0x130])
def test_an_address_is_recorded_in_one_spelling_unless_it_is_the_default(typed):
    assert Setup(MPY32, Options(multiplier_base=typed)).given == {"multiplier_base": "0x130"}
    assert Setup(MPY16, Options(multiplier_base=typed)).given == {}


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{KERNEL} --multiplier-base 130", "Give it in hexadecimal"),
        (f"{KERNEL} --multiplier-base ''", "Give it in hexadecimal"),
        (f"{KERNEL} --multiplier-base -0x130", "Give it in hexadecimal"),
        (f"{KERNEL} --multiplier-base 0x131", "which is even"),
        (f"{LIBRARY} --multiplier-base 0x4400", "at most 0xff0"),
        (f"tune --target {MPY32} {MUL} --multiplier-base 0xfd4", "at most 0xfd2"),
        (f"kernel --target cortex-m4 {MUL} --multiplier-base 0x130", "--multiplier-base is for"),
        ("library --target c --protocol x25519 --keep-interrupts", "--keep-interrupts is for"),
        (f"{KERNEL} --reserve r11", "choose from r4 to r10"),
        (f"{LIBRARY} --reserve r4", "clang cannot keep a library's C off r4"),
        (f"{LIBRARY} --layout arduino", "--layout arduino does not suit"),
        (f"{KERNEL} --max-stack 8", "which needs --max-stack"),
    ],
)
def test_a_bad_request_names_its_cause(tmp_path, line, says):
    assert says in refusal(tmp_path, line, "-o", tmp_path / "out")


def test_there_is_no_gnu_toolchain(moved):
    assert "Use the built-in one" in refusal(moved, "verify --toolchain gnu", moved)


def test_the_recorded_command_gives_the_same_files(moved):
    command = manifest_of(moved)["command"].removeprefix("limbsmith ")
    assert "--multiplier-base 0x200" in command
    assert invoke(command, "--check", "-o", moved).exit_code == 0
    assert invoke(command.replace("0x200", "0x300"), "--check", "-o", moved).exit_code == 1
    assert invoke(command, "--keep-interrupts", "--check", "-o", moved).exit_code == 1


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        ([SOURCE], '"0x200"', '"0x300"'),
        ([MANIFEST], '"0x200"', '"0x300"'),
        ([SOURCE, MANIFEST], '"0x200"', '"0x300"'),
        ([SOURCE, MANIFEST], r".*multiplier_base.*\n", ""),
        ([SOURCE], r"(\.set OP2L?, +)0x2", r"\g<1>0x3"),
        ([SOURCE], r"dint", "nop"),
        ([SOURCE], r"pop +sr", "add #2, sp"),
        ([SOURCE], "masks_interrupts = true", "masks_interrupts = false"),
        ([MANIFEST], '"masks_interrupts": true', '"masks_interrupts": false'),
    ],
)
def test_code_is_held_to_its_multiplier_and_its_masking(moved, tmp_path, files, old, new):
    folder = shutil.copytree(moved, tmp_path / "edited")
    for name in files:
        text, count = re.subn(old, new, (folder / name).read_text())
        assert count
        (folder / name).write_text(text)
    result = invoke("verify", folder)
    assert result.exit_code == 1, result.output


def test_bench_gives_the_masked_stretch_of_the_manifest(moved):
    (entry,), (figures,) = manifest_of(moved)["functions"], json.loads(invoke("bench --json", moved).stdout)
    assert 0 < figures["longest_masked_cycles"] == entry["longest_masked_cycles"] < entry["cycles"] == figures["cycles"]
    assert re.search(rf"interrupts off(?s:.*) {figures['longest_masked_cycles']}\n", invoke("bench", moved).stdout)


def test_kept_interrupts_are_never_masked_and_cannot_be_said_to_be(tmp_path):
    folder = written(tmp_path / "out", f"{KERNEL} --keep-interrupts")
    manifest = manifest_of(folder)
    assert (manifest["masks_interrupts"], manifest["functions"][0]["longest_masked_cycles"]) == (False, 0)
    assert not re.search(r"\b(dint|pop +sr)\b", (folder / SOURCE).read_text())
    for name in (SOURCE, MANIFEST):
        (folder / name).write_text(re.sub(r"(masks_interrupts\W+)false", r"\1true", (folder / name).read_text()))
    (verdict,) = verify(folder)
    assert verdict.failed and "interrupt" in verdict.reason


@pytest.mark.full
@pytest.mark.parametrize("target", [MPY16, MPY32])
def test_a_whole_library_takes_both_options(library, target):
    folder = library(
        "--effort", "0", "--only", "x25519", "--multiplier-base", "0x200", "--keep-interrupts", target=target
    )
    code = "".join(each.read_text() for each in folder.glob("*.S"))
    assert not re.search(r"\bdint\b", code)
    assert {int(each, 16) >> 8 for each in re.findall(r"\.set \w+, +(\w+)", code)} == {2}
    assert [each["longest_masked_cycles"] for each in json.loads(invoke("bench --json", folder).stdout)] == [0]


def test_a_kernel_keeps_off_reserved_registers_with_no_flag_that_clang_lacks(tmp_path):
    folder = written(tmp_path / "out", f"{KERNEL} --reserve R10,r9")
    assert (manifest_of(folder)["reserved"], manifest_of(folder)["cflags"]) == (["r9", "r10"], [])
    assert not re.search(r"^ +[a-z][^/\n]*\br(9|10)\b", (folder / SOURCE).read_text(), re.M)


@pytest.mark.parametrize("prefix", ["MPY", "r4", ""])
def test_no_prefix_collides_with_a_name_of_the_assembler(tmp_path, prefix):
    (verdict,) = kernel(MPY16, "2^61-1", ["mul"], Options(effort=0, prefix=prefix)).write(tmp_path)
    assert (verdict.symbol, verdict.status) == (f"{prefix}fe_mul", "proved")


def named_as_registers(OP2, r4):
    return (OP2 * r4).named("MPY") + 3 * (OP2 - r4).named("SUMEXT") ** 2


@pytest.mark.parametrize(("target", "goal"), [(MPY16, "speed"), (MPY32, "balanced")])
def test_a_formula_takes_both_options_and_any_names(tmp_path, target, goal):
    options = Options(effort=0, optimize=goal, multiplier_base=0x200, keep_interrupts=True)
    output = formula(target, "2^61-1", named_as_registers, options)
    assert [each.status for each in output.write(tmp_path)] == ["proved"]
    assert "multiplier_base='0x200', keep_interrupts=True" in output.manifest.command


@pytest.mark.parametrize("name", ["MPY", "OP2", "r4", "sr"])
def test_a_formula_cannot_take_a_name_of_the_assembler(name):
    with pytest.raises(RequestError, match="may mean something else"):
        formula(MPY16, "2^61-1", named_as_registers, Options(prefix=""), name=name)
