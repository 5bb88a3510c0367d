"""Target `c`: its kernels and formulas, what `verify` says of them, and the requests that it refuses."""

import json
import random
import re
import shutil

import pytest
from fields import check_against_integers, generate, random_prime
from limbsmith.generator import Options, ProofError, RequestError, compare_schedules, formula, kernel, library, tune
from limbsmith.generator.kernels import OPERATIONS
from limbsmith.generator.targets.portable.operations import EXPRESSIONS
from limbsmith.verify import InputError, verify
from portable import STRICT, compile_
from support import ROOT, limbsmith

full = pytest.mark.full
SOME = ["mul", "sqr", "sub", "from-bytes"]


def check(folder, prime, ops, **options):
    manifest = generate(folder, prime, ops, target="c", **options)
    assert {each.proof for each in manifest.functions} == {"tested"}
    check_against_integers(folder, manifest, trials=6)
    compiles_cleanly(folder)


def compiles_cleanly(folder):
    """With the header, which has to declare the same types."""
    for compiler in (["gcc"], ["clang"], ["avr-gcc", "-mmcu=atmega2560"]):
        compile_(*compiler, *STRICT, "-include", "limbsmith.h", "-S", *folder.glob("*.c"), cwd=folder)


@pytest.mark.parametrize(
    ("prime", "ops", "options"),
    [
        ("2^127-1", OPERATIONS, {}),
        ("2^255-19", ["mul"], {"variant": ["joined-top"]}),
        ("2^130-5", ["mul", "sqr"], {"variant": ["karatsuba-1", "doubled-sum"], "reduction": "montgomery"}),
        *(
            pytest.param(*each, marks=full)
            for each in [
                ("p256", OPERATIONS, {"reduction": "montgomery"}),
                ("2^192-2^64-1", SOME, {"reduction": "solinas"}),
                ("curve25519-order", SOME, {"reduction": "barrett"}),
                ("curve448", ["mul"], {"variant": ["golden-karatsuba"]}),
                ("2^255-19", ["invert", "sqrt"], {"optimize": "size"}),
                ("2^1024-105", ["mul"], {}),
                *((random_prime(random.Random(seed), 200), SOME, {}) for seed in range(4)),
            ]
        ),
    ],
    ids=lambda each: str(each)[:16],
)
def test_kernels_agree_with_integers(tmp_path, prime, ops, options):
    check(tmp_path, prime, ops, **options)


def test_a_formula_may_use_names_that_mean_something_to_c(tmp_path):
    def awkward(int, t0, frame, r, INT_MAX, uint32_t, muladd, unused):
        return int * t0 + frame, (r - INT_MAX) ** 5 * uint32_t + 3 * muladd

    assert [each.status for each in formula("c", "2^127-1", awkward).write(tmp_path)] == ["tested"]
    compiles_cleanly(tmp_path)


def test_every_operation_of_the_language_has_its_c():
    text = (ROOT / "generator" / "dsl" / "block.py").read_text()
    emitted = set(re.findall(r'(?:_emit|_flagged|Node)\("([\w-]+)"', text))
    assert {"add", "product", "store"} <= emitted
    # The first three are printed as statements and pointers. Selects use masks, so the last two never occur.
    assert emitted - {*EXPRESSIONS} == {"store", "call", "address", "set-condition", "select"}


# Verdicts


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    generate(folder, "2^127-1", ["mul"], target="c")
    return folder


def edited(source, tmp_path, name, old, new):
    folder = shutil.copytree(source, tmp_path / "edited")
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder


def test_a_manifest_cannot_make_it_proved(kernels, tmp_path):
    done = limbsmith("verify", edited(kernels, tmp_path, "manifest.json", '"tested"', '"proved"'))
    assert (done.returncode, done.stdout) == (0, "ls_fe_mul: tested\n")


def test_nor_can_another_target_or_a_single_file(kernels, tmp_path):
    with pytest.raises(InputError, match="lists no assembly"):
        verify(edited(kernels, tmp_path, "manifest.json", '"target": "c"', '"target": "cortex-m4"'))
    with pytest.raises(InputError, match="not assembly"):
        verify(kernels / "ls_fe_mul.c")
    with pytest.raises(InputError, match="never proved"):
        contract = edited(ROOT / "examples", tmp_path / "e", "mul127.toml", '"cortex-m4"', '"c"') / "mul127.toml"
        verify(ROOT / "examples" / "mul127.S", contract)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a[1], b[2]", "a[2], b[1]"),
        ("(uint64_t)x * y + u + v", "(uint64_t)x * y + (u + v)"),
        ("(uint64_t)x * y + u + v", "(uint64_t)x * y + u + v - (x == 0xffffffffu && y == x)"),
        ("    t0 = muladd(a[0], b[0]", "    r[3] = 0;\n    t0 = muladd(a[0], b[0]"),
        ("    r[3] = ", "    r[4] = r[3] = "),
    ],
    ids=["a wrong word", "a lost carry", "only on extreme words", "only if arguments overlap", "a write beyond r"],
)
def test_broken_c_is_refuted(kernels, tmp_path, old, new):
    (verdict,) = verify(edited(kernels, tmp_path, "ls_fe_mul.c", old, new))
    assert verdict.status == "refuted" and verdict.counterexample


def test_c_that_does_not_build_is_not_tested(kernels, tmp_path):
    (verdict,) = verify(edited(kernels, tmp_path, "ls_fe_mul.c", "return", "retrun"))
    assert verdict.status == "unknown" and verdict.where.startswith("ls_fe_mul.c:")


def test_a_broken_library_is_refuted(tmp_path):
    verdicts = verify(edited(ROOT / "generated" / "c", tmp_path, "ls_x25519_ladder.c", "121666u", "121665u"))
    statuses = {each.symbol: each.status for each in verdicts if "edwards" not in each.symbol}
    # The comb does not use the ladder.
    assert statuses.pop("ls_x25519_public") == "tested"
    assert len(statuses) >= 6 and {*statuses.values()} == {"refuted"}


def test_c_that_fails_its_tests_is_not_written(tmp_path):
    output = kernel("c", "2^127-1", ["add"])
    output.sources["ls_fe_add.c"] = output.sources["ls_fe_add.c"].replace("b[1]", "b[0]")
    with pytest.raises(ProofError):
        output.write(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_and_figures_say_what_they_are(kernels):
    for text in (ROOT / "generated" / "c" / "limbsmith.h", kernels / "ls_fe_mul.c"):
        assert re.search("not proved.*guarantee", text.read_text(), re.IGNORECASE | re.DOTALL)
    assert re.search("Cortex-M4.*clang at -O2", limbsmith("bench", kernels).stdout)
    assert "clang" in json.loads((kernels / "manifest.json").read_text())["timing_model"]


# Requests


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *{"registers": 10, "reserve": ["r9"], "fpu": True, "schedule": "product-scanning"}.items(),
        *{"plan": "plan.json", "max_flash": "8k", "max_stack": 0, "wait_states": 0}.items(),
    ],
)
def test_options_about_registers_orders_and_sizes_are_refused(name, value):
    with pytest.raises(RequestError, match=f"--{name.replace('_', '-')} does not suit target c: .*your compiler"):
        library("c", ["x25519"], Options(**{name: value}))


def test_there_is_nothing_to_explore_or_tune(tmp_path):
    with pytest.raises(RequestError, match="nothing to search or compare"):
        compare_schedules("c", prime="p256", op="mul")
    with pytest.raises(RequestError, match="nothing to search or compare"):
        tune("c", output=tmp_path / "plan.json", protocols=["x25519"])
    assert not list(tmp_path.iterdir())


def test_only_size_changes_the_code():
    def code(goal):
        return kernel("c", "2^127-1", ["invert"], Options(optimize=goal)).sources["ls_fe_invert.c"].partition("#")[2]

    assert code("speed") == code("balanced") != code("size")
    assert "_sqr(" in code("balanced") and "_sqr(" not in code("size")
