"""No changed instruction that breaks a function may leave it proved."""

import random
import re
import subprocess
from collections import Counter
from itertools import islice

import pytest
from fields import SHORT
from limbsmith.verify import verify
from mutation import Subject

OTHER_PRIMES = ["p256", "p256-order", "secp256k1"]
full = pytest.mark.full


def check_mutants(path, count, trials):
    subject, tally, caught = Subject(path), Counter(), 0
    assert subject.verdict(subject.image).status == "proved"
    assert not subject.fails(subject.image, trials)
    mutants = subject.mutants(random.Random(path.name), list(subject.image.lines))
    for mutant in islice((each for each in mutants if each.decodes), count):
        status, fails = subject.verdict(mutant.image).status, subject.fails(mutant.image, trials)
        assert not (status == "proved" and fails), mutant.description
        tally[status] += 1
        caught += fails
    print(f"{path.name}: {dict(tally)}; {caught} fail a concrete test")
    assert caught > count / 2, "the concrete tests are too weak to show anything"
    assert tally["refuted"] > count / 2, "too few mutants come with a failing input"


@pytest.mark.parametrize("count", [8, pytest.param(100, marks=full)])
@pytest.mark.parametrize("op", SHORT)
def test_mutants_of_kernels(all_kernels, op, count):
    check_mutants(all_kernels / f"ls_fe_{op.replace('-', '_')}.S", count, trials=150)


@pytest.mark.parametrize("count", [4, pytest.param(30, marks=full)])
@pytest.mark.parametrize("op", ["invert", pytest.param("sqrt", marks=full)])
def test_mutants_of_powers(all_kernels, op, count):
    check_mutants(all_kernels / f"ls_fe_{op}.S", count, trials=20)


@full
def test_mutants_of_fermats_inversion(generate):
    folder = generate("kernel", "--prime", "2^255-19", "--op", "invert", "--variant", "fermat")
    check_mutants(folder / "ls_fe_invert.S", 30, trials=20)


@pytest.mark.parametrize(
    ("prime", "count"), [("p256", 4), *(pytest.param(each, 30, marks=full) for each in OTHER_PRIMES)]
)
@pytest.mark.parametrize("op", ["mul", "sqr", "add", "sub"])
def test_mutants_with_other_reductions(generate, op, prime, count):
    folder = generate("kernel", "--prime", prime, "--op", "mul,sqr,add,sub", "--effort", "0.002")
    check_mutants(folder / f"ls_fe_{op}.S", count, trials=150)


@pytest.mark.parametrize("count", [3, pytest.param(25, marks=full)])
def test_mutants_of_the_ladder(library, count):
    # The routines for stepping share the file, and a mutant of theirs would not touch the ladder.
    check_mutants(library("--only", "x25519") / "ls_x25519_ladder.S", count, trials=10)


@full
def test_mutants_of_the_fused_ladder(library):
    check_mutants(library("--optimize", "speed", "--only", "x25519") / "ls_x25519_ladder.S", 8, trials=10)


DRIVER = """
#include <stdint.h>
void ls_fe_freeze(uint32_t *, const uint32_t *), mutant(uint32_t *, const uint32_t *);

void _start(void)
{
    uint64_t state = 88172645463325252u;
    uint32_t a[8], right[8], found[8], difference = 0;
    for (int trial = 0; trial < 1000000; trial++) {
        for (int i = 0; i < 8; i++) {
            state ^= state << 13, state ^= state >> 7, state ^= state << 17;
            a[i] = state >> 32;
        }
        ls_fe_freeze(right, a);
        mutant(found, a);
        for (int i = 0; i < 8; i++)
            difference |= right[i] ^ found[i];
    }
    register int status __asm__("r0") = difference != 0;
    __asm__ volatile("movs r7, #1; svc #0" : : "r"(status) : "r7");
}
"""


def differs_in_a_million_trials(original, text, folder):
    (folder / "driver.c").write_text(DRIVER)
    (folder / "mutant.S").write_text(text.replace("ls_fe_freeze", "mutant"))
    flags = ["-mcpu=cortex-m4", "-mthumb", "-O2", "-fomit-frame-pointer", "-nostdlib", "-static", "-Wl,-z,noexecstack"]
    subprocess.run(["arm-none-eabi-gcc", *flags, "driver.c", "mutant.S", original], cwd=folder, check=True)
    status = subprocess.run(["qemu-arm", "-cpu", "max", folder / "a.out"], check=False).returncode
    assert status in (0, 1)
    return bool(status)


def test_a_dropped_carry_that_a_million_random_inputs_miss(all_kernels, tmp_path):
    original = all_kernels / "ls_fe_freeze.S"
    text = original.read_text()
    # The carry out of word 3, where the top bit is folded in, is set for about one input in 2^124.
    dropped, changes = re.subn(r"adcs(?:\.[nw])?( .*carry into word 4)", r"adds.w\1", text, count=1)
    assert changes
    assert not differs_in_a_million_trials(original, dropped, tmp_path)
    assert differs_in_a_million_trials(original, text.replace("#19", "#18", 1), tmp_path)

    (tmp_path / "dropped.S").write_text(dropped)
    (verdict,) = verify(tmp_path / "dropped.S")
    assert verdict.status == "refuted"
    assert "should be" in verdict.counterexample.failure
