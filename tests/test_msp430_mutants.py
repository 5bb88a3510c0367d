"""No changed MSP430 instruction that breaks a function may leave it proved, nor may a secret that is left behind."""

import json
import re

import pytest
from limbsmith.generator import Options, kernel, library
from limbsmith.verify import verify
from msp430_code import NAMES, masked
from mutation import Subject, no_search

full = pytest.mark.full
TARGETS = ["msp430-mpy16", "msp430-mpy32"]


def words_of(image, prefix):
    """Operands too, so that a mutant may have another offset, constant or register of the multiplier."""
    own = [each for name, each in image.functions.items() if name.startswith(prefix)]
    return [at for each in own for at in range(each.address, each.address + each.size, 2)]


@pytest.mark.parametrize(
    ("prime", "op", "count"),
    [
        ("2^127 - 1", "mul", 6),
        *(pytest.param("2^255 - 19", op, 25, marks=full) for op in ("mul", "sqr", "sub", "freeze")),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_mutants_of_kernels(tmp_path, target, prime, op, count):
    files = kernel(target, prime, [op], Options(effort=0)).files
    subject = Subject(tmp_path / "kernel.S", files[f"ls_fe_{op}.S"])
    subject.check(count, 60, words_of(subject.image, "ls_fe"))


@pytest.fixture(scope="module")
def ladder():
    files = library("msp430-mpy32", ["x25519"], Options(effort=0, optimize="size", only=["x25519"])).files
    return files["ls_x25519_ladder.S"]


@full
def test_mutants_of_the_ladder_and_its_subroutines(tmp_path, ladder):
    subject = Subject(tmp_path / "ladder.S", ladder)
    subject.check(16, 2, words_of(subject.image, "ls_x25519_ladder"))


LEAKS = {
    "nothing": ("", ""),
    "a flag": ("rra r11", "C"),
    "a saved SR": (f"rra r11; {masked('nop')}", "the stack"),
    "the multiplier": (masked(f"mov r11, &{0x4C0 + NAMES['MPY']}"), "op1l"),
}


@full
@pytest.mark.parametrize("name", LEAKS)
def test_a_secret_left_behind_is_not_proved(tmp_path, ladder, name):
    """A caller of the ladder looks at the result once more."""
    code, place = LEAKS[name]
    clearing = "clr r11" if name == "a flag" else "clr r11; tst r11"
    lines = f"push r12; call #inner; pop r11; mov.b @r11, r11; {code}; {clearing}; ret".split("; ")
    text = re.sub(r"//: stack = \d+", "", ladder).replace(
        "ls_x25519_ladder:", "\n".join(["ls_x25519_ladder:", *lines, "inner:"])
    )
    (tmp_path / "leak.S").write_text(text)
    with no_search():
        (verdict,) = verify(tmp_path / "leak.S")
    assert f"may leave a secret in {place}" in verdict.reason if place else verdict.passed


@pytest.mark.parametrize(("key", "value"), [("multiplier_base", "0x4c0"), ("masks_interrupts", False)])
def test_the_manifest_has_to_agree_with_the_contracts(tmp_path, key, value):
    output = kernel(TARGETS[0], "2^61 - 1", ["add"], Options(effort=0))
    for name, text in output.files.items():
        (tmp_path / name).write_text(text)
    manifest = json.loads(output.manifest.to_json())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {key: value}))
    assert verify(tmp_path)[0].reason == f"its contract and the manifest disagree on {key}"
