"""The verdicts and figures of functions that are tested and not proved, and the ways in which they must not pass."""

import json
import shutil
import sys

import pytest
from firmware.tools import link_folder, manifest_of, quietly
from limbsmith.verify import Manifest, MeanFigures, StepFigures, bench, check, verify
from limbsmith.verify.image import Image
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.tested.figures import costs_of
from limbsmith.verify.verdicts import Verdict
from support import SHARED
from test_firmware import edited

full = pytest.mark.full
RUNTIME, KERNEL = "edwards25519.c", "ls_edwards25519_"
SIGN, VERIFY = "ls_ed25519_sign", "ls_ed25519_verify"


@pytest.fixture(scope="module")
def folder(scheme):
    return scheme("ed25519")


@pytest.fixture
def judged(monkeypatch):
    """`judged(folder, failing)` saves time: it takes each kernel as proved, but for those that are `failing`."""

    def run(folder, failing=()):
        def judge(_program, _stages, convention):
            symbol = convention.specification.contract.symbol
            return Verdict(symbol, "unknown" if symbol in failing else "proved")

        monkeypatch.setattr(check, "judge", judge)
        return {each.symbol: each for each in verify(folder)}

    return run


def failed(verdicts):
    return {name for name, each in verdicts.items() if each.failed}


def with_entries(folder, scratch, change):
    """`change` gets the manifest's entries by symbol."""
    copy, manifest = shutil.copytree(folder, scratch / "changed"), manifest_of(folder)
    change(entries := {each["symbol"]: each for each in manifest["functions"]})
    (copy / "manifest.json").write_text(json.dumps(manifest | {"functions": [*entries.values()]}))
    return copy


def test_the_public_functions_are_tested_and_the_rest_is_proved(folder):
    for entry in Manifest.read(folder).functions:
        assert entry.proof == ("tested" if entry.public or entry.op == "sha512-block" else "proved"), entry.symbol


def test_a_function_lists_what_its_callees_assume(folder):
    assumed = {each.symbol: {*each.assumes} for each in Manifest.read(folder).functions}
    assert assumed[VERIFY] >= assumed[f"{KERNEL}add"] > assumed["ls_sha512_final"] == set()


def test_a_function_fails_with_a_kernel_that_it_calls_and_only_then(folder, judged):
    verdicts = judged(folder, failing=[f"{KERNEL}mul_add"])
    assert {verdicts[each].reason for each in (SIGN, VERIFY)} == {f"it calls {KERNEL}mul_add, which is unknown"}
    assert {SIGN, "ls_ed25519ph_sign", "ls_ed25519_step", "ls_ed25519_sign_finish"} <= failed(verdicts)
    assert not any("keypair" in name or "verify_update" in name for name in failed(verdicts))
    assert len(verdicts["ls_ed25519_keypair"].checked) == 2 and verdicts[VERIFY].checked == []


def test_a_manifest_cannot_drop_a_callee_or_change_what_is_claimed(folder, judged, tmp_path):
    def change(entries):
        del entries[f"{KERNEL}clamp"], entries["ls_ed25519ctx_verify"]
        entries[VERIFY]["proof"] = "proved"
        entries[f"{KERNEL}root"] |= {"op": "ed448-verify", "proof": "tested"}
        entries["ls_ed25519ph_verify_init"]["shape"] = None

    verdicts = judged(with_entries(folder, tmp_path, change))
    says = {
        SIGN: "clamp, which the manifest does not list",
        f"{KERNEL}clamp": "does not list it",
        "ls_ed25519ctx_verify": "does not list it",
        VERIFY: "can only be tested",
        f"{KERNEL}root": "only for a function whose name ends in ed448_verify",
        "ls_ed25519ph_verify": "root, which is unknown",
        "ls_ed25519ph_verify_init": "has to give its state_bytes",
    }
    for symbol, words in says.items():
        assert verdicts[symbol].status == "unknown" and words in verdicts[symbol].reason, verdicts[symbol]


def test_a_public_key_from_the_ladder_cannot_be_passed_off_as_a_combs(library, judged, tmp_path):
    def change(entries):
        entries["ls_x25519_public"] |= {"op": "x25519-comb", "proof": "tested"}

    folder = library("--optimize", "size", "--only", "x25519_public", target="c")
    assert "so it has a proof" in judged(with_entries(folder, tmp_path, change))["ls_x25519_public"].reason


BROKEN = {
    "S is not checked": ("wide[0] == s[0] ?", "(void)s, 1 ?", VERIFY, "refuted", "it returns 0, and should return -1"),
    "y is not checked": ("point[Y] == lowest;", "(void)lowest, 1;", VERIFY, "refuted", "it returns 0"),
    "A may be small": ("is_key && is_zero(state->point + X)", "0", VERIFY, "refuted", "it returns 0"),
    "a long context passes": ("length > 255", "length > 256", "ls_ed25519ph_sign", "refuted", "should be 0000"),
    "the state stays": (
        "(state, sizeof *state);",
        "(state, 8);",
        "ls_ed25519_sign_finish",
        "refuted",
        "zero the state",
    ),
    "no wipe": (f"{KERNEL}wipe();", "", SIGN, "unknown", "the dead stack"),
    "a branch on the seed": (
        "    expand_seed(state);\n",
        '    if (state->result[3] == 7) { __asm__ volatile("nop; nop; nop; nop; nop"); }\n    expand_seed(state);\n',
        SIGN,
        "unknown",
        "depends on a secret",
    ),
}
QUICK = ("S is not checked", "no wipe")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[] if name in QUICK else [full]) for name in BROKEN])
def test_a_broken_runtime_does_not_pass(folder, judged, tmp_path, name):
    old, new, symbol, status, says = BROKEN[name]
    verdict = judged(edited(folder, tmp_path, RUNTIME, old, new))[symbol]
    assert verdict.status == status and says in str(verdict)


@full
def test_portable_c_is_refuted_too(scheme, tmp_path):
    old, new, symbol, *_ = BROKEN["S is not checked"]
    folder = edited(scheme("ed25519", target="c"), tmp_path, RUNTIME, old, new)
    assert {each.status for each in verify(folder) if each.symbol == symbol} == {"refuted"}


def test_bench_gives_the_manifests_figures_with_means_and_steps(folder):
    entries, figures = (
        {each.symbol: each for each in Manifest.read(folder).functions},
        {x.symbol: x for x in bench(folder)},
    )
    for symbol, each in figures.items():
        assert (each.cycles, each.flash, each.stack) == (
            entries[symbol].cycles,
            entries[symbol].bytes,
            entries[symbol].stack,
        )
    assert (
        isinstance(figures[VERIFY], MeanFigures)
        and figures[VERIFY].cycles_mean_of == entries[VERIFY].cycles_mean_of == 3
    )
    for step, whole in (("ls_ed25519_step", SIGN), ("ls_ed25519_verify_step", VERIFY)):
        each = figures[step]
        assert isinstance(each, StepFigures) and each.steps == entries[step].stepping.steps
        assert 5 * each.cycles < 0.9 * figures[whole].cycles < each.total_cycles < each.steps * each.cycles


@full
def test_the_reference_counter_agrees_on_a_call_with_arguments_on_the_stack(folder, tmp_path):
    if not (counter := SHARED / "tools" / "armcycles.py").exists():
        pytest.skip(f"{counter} is absent")
    entry = next(each for each in Manifest.read(folder).functions if each.op == "ed25519ctx-sign")
    elf = link_folder(tmp_path / "alone.elf", folder, only=entry.symbol)
    ours = costs_of(architecture_of("cortex-m4"), Image(elf.read_bytes()), [entry], {entry.op})[entry.op].timing
    arguments = "out:64", f"hex:{'01' * 64}", f"hex:{'02' * 5}", "5", "hex:03", "1"
    theirs = json.loads(quietly(sys.executable, counter, elf, entry.symbol, *arguments))
    assert ours.cycles == pytest.approx(theirs["cycles"], rel=0.005) and ours.stack == theirs["stack_bytes"]


def test_a_prefix_may_start_with_the_usual_one(scheme):
    folder = scheme("ed25519", "--only", "ed25519_keypair", "--optimize", "size", "--prefix", "ls_e", target="c")
    assert {"ls_eed25519_keypair", "ls_esha512_block"} <= {each.symbol for each in Manifest.read(folder).functions}
