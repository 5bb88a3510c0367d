"""No changed AVR instruction that breaks a function may leave it proved, nor may a wipe that is left out."""

import re

import pytest
from limbsmith.generator import Options, kernel, library
from limbsmith.verify import verify
from mutation import Subject, no_search

full = pytest.mark.full


@pytest.fixture(scope="module")
def ladder():
    files = library("atmega328p", ["x25519"], Options(effort=0, optimize="size", only=["x25519"])).files
    return files["ls_x25519_ladder.S"]


@pytest.mark.parametrize("count", [4, pytest.param(30, marks=full)])
@pytest.mark.parametrize(
    ("prime", "op", "goal"),
    [
        *((2**127 - 1, op, "speed") for op in ("mul", "sqr")),
        *((2**255 - 19, op, "balanced") for op in ("mul", "add", "sub", "freeze")),
        *((2**96 - 17, op, "size") for op in ("mul", "sub")),
    ],
)
def test_mutants_of_kernels(tmp_path, prime, op, goal, count):
    files = kernel("atmega2560", prime, [op], Options(effort=0, optimize=goal)).files
    subject = Subject(tmp_path / "kernel.S", files[f"ls_fe_{op}.S"])
    subject.check(count, 100, list(subject.image.lines))


@pytest.mark.parametrize("count", [5, pytest.param(30, marks=full)])
def test_mutants_of_the_ladder_and_its_subroutines(tmp_path, ladder, count):
    subject = Subject(tmp_path / "ladder.S", ladder)
    own = [each for name, each in subject.image.functions.items() if name.startswith("ls_x25519_ladder")]
    subject.check(count, 2, [at for at in subject.image.lines if any(0 <= at - f.address < f.size for f in own)])


LEAKS = {
    "a register": ("movw r30, r26; ld r19, -Z", "r19"),
    "a flag": ("movw r30, r26; ld r19, -Z; bst r19, 0; clr r19", "T"),
    "the stack": ("movw r30, r26; ld r19, -Z; push r19; pop r19; clr r19", "the stack"),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_secret_left_behind_is_not_proved(tmp_path, ladder, name):
    """A caller of the ladder looks at the result once more."""
    code, place = LEAKS[name]
    lines = f"push r24; push r25; call inner; pop r27; pop r26; adiw r26, 1; {code}; ret".split("; ")
    text = re.sub(r"//: stack = \d+", "", ladder).replace(
        "ls_x25519_ladder:", "\n".join(["ls_x25519_ladder:", *lines, "inner:"])
    )
    (tmp_path / "leak.S").write_text(text)
    with no_search():
        assert f"may leave a secret in {place}" in verify(tmp_path / "leak.S")[0].reason
