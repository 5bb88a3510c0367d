"""`--max-flash`, `--max-stack` and `--only`, and the memories of a part."""

import json
import re
import shlex
from functools import cache

import pytest
from firmware.tools import FIRMWARE, link, sources_of
from limbsmith.generator import Options, RequestError, formula, kernel, library, tune
from limbsmith.generator.options import GOALS
from limbsmith.generator.sizes import read_size
from limbsmith.generator.targets import TARGETS
from limbsmith.verify.image import Image
from test_cli import ADD, LIBRARY, invoke, refusal

M4 = TARGETS["cortex-m4"]
ONE_SHOT = ("x25519", "x25519_public")


@cache
def built(only=ONE_SHOT, **options):
    return library("cortex-m4", ["x25519"], Options(only=only, **options))


def totals(goal, **options):
    return built(optimize=goal, **options).manifest.totals


def refused(**options):
    with pytest.raises(RequestError) as caught:
        built(**options)
    return str(caught.value)


def cycles(output):
    return next(each.cycles for each in output.manifest.functions if each.symbol == "ls_x25519")


@pytest.mark.parametrize(
    ("size", "spellings"),
    [
        (3300, [3300, "3300", "3,300", "3 300", "3\u202f300", "3_300", " 3300 bytes ", "3300B", "03300", "0xCE4"]),
        (8192, ["8k", "8K", "8KB", "8kB", "8 KiB", "8kib", "0x2000", "0X2000", "8.0k", "\uff18k"]),
        (1536, ["1.5k"]),
        (1 << 20, ["1M", "1MiB", "1,024k", "1,048,576"]),
        (0x200B, ["0x200b"]),
    ],
)
def test_sizes_are_read_as_people_type_them(size, spellings):
    assert [read_size("--max-flash", each) for each in spellings] == [size] * len(spellings)


@pytest.mark.parametrize(
    "typed", ["", "k", "-1", "3.300", "3,3k", "33,00", "8kbit", "8G", "1e3", "2¹²", "0x", "9" * 5000]
)
def test_an_unclear_size_is_refused(tmp_path, typed):
    assert "cannot read --max-flash" in refusal(tmp_path, LIBRARY, f"--max-flash={typed}", "-o", tmp_path / "out")


@pytest.mark.full
def test_goals_are_listed_fastest_first():
    """A budget takes the first that fits, without measuring the rest."""
    figures = [cycles(built(optimize=goal)) for goal in GOALS]
    assert figures == sorted(figures)


@pytest.mark.parametrize(("spare", "goal"), [(0, "speed"), (-1, "balanced")])
def test_one_byte_decides(spare, goal):
    chosen = built(max_flash=totals("speed").flash + spare)
    assert (chosen.manifest.optimize, chosen.manifest.totals) == (goal, totals(goal))
    assert cycles(chosen) == cycles(built(optimize=goal))


@pytest.mark.parametrize(("options", "slack"), [(("--only", "x25519_step"), 32), ((), 512)])
def test_the_total_is_the_size_of_an_image_of_the_functions(generate, tmp_path, options, slack):
    """Another toolchain links the image. Only the C may differ, of which the comb has more."""
    folder = generate("library", "--protocol", "x25519", *options)
    manifest = json.loads((folder / "manifest.json").read_text())
    counted = [each for each in manifest["functions"] if each["public"] and each["op"] != "selftest"]
    roots = [f"-Wl,--undefined={each['symbol']}" for each in counted] + ["-Wl,--gc-sections,--entry=ls_x25519_step"]
    elf = link(tmp_path / "a.elf", "gcc", "-O2", "-T", FIRMWARE / "board.ld", *roots, *sources_of(folder))
    assert manifest["totals"] == {
        "functions": [each["symbol"] for each in counted],
        "flash": pytest.approx(Image(elf.read_bytes()).flash, abs=slack),
        "stack": max(each["stack"] for each in counted),
    }


def test_the_self_test_counts_only_when_it_is_asked_for():
    output = built(only=("selftest",))
    (test,) = [each for each in output.manifest.functions if each.op == "selftest"]
    assert (output.manifest.totals.flash, output.manifest.totals.stack) == (test.bytes, test.stack)
    assert test.bytes > totals("balanced").flash


@pytest.mark.full
def test_a_refusal_gives_the_smallest_build_and_its_advice_works():
    least = min(totals(goal).flash for goal in GOALS)
    message = refused(max_flash=least - 1)
    assert f"which needs --max-flash {least}." in message
    assert built(max_flash=least).manifest.totals.flash == least
    goal, name = re.search(r"With fewer functions it fits: --optimize (\w+) --only (\w+)", message).groups()
    assert built(only=(name,), optimize=goal, max_flash=least - 1).manifest.totals.flash < least


@pytest.mark.full
def test_a_refusal_advises_a_function_that_only_can_name():
    """The hash's functions are public too, and come first."""
    options = Options(only=["ed25519_keypair", "ed25519_verify"], optimize="size", effort=0, max_flash=7000)
    with pytest.raises(RequestError, match=r"no build fits.*--only ed25519_keypair takes"):
        library("cortex-m4", ["ed25519"], options)


@pytest.mark.full
def test_a_refusal_gives_the_least_stack():
    least = min(totals(goal).stack for goal in GOALS)
    message = refused(max_stack=least - 1)
    assert f"which needs --max-stack {least}" in message
    # The public key's function holds the base point too.
    assert re.search(r"--only x25519 takes", message)
    assert "--only" not in refused(max_stack=100, only=("x25519",))


def test_a_goal_that_is_given_has_to_fit():
    message = refused(optimize="speed", max_flash=totals("balanced").flash)
    assert message.startswith(f"--optimize speed takes {totals('speed').flash:,} bytes of flash")
    assert "Use --optimize balanced" in message
    assert "--optimize balanced --max-flash 65536" in built(optimize="balanced", max_flash="64k").manifest.command


def test_the_recorded_command_gives_the_same_files(tmp_path):
    result = invoke(LIBRARY, "--max-flash", "4 KB", "--only", " LS_X25519 ", "-o", tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert f"--optimize {manifest['optimize']} is the fastest build that fits" in result.stdout
    assert f"In all: {manifest['totals']['flash']:,} bytes of flash" in result.stdout
    assert manifest["command"] == f"limbsmith {LIBRARY} --max-flash 4096 --only x25519"
    assert invoke(shlex.join(shlex.split(manifest["command"])[1:]), "--check", "-o", tmp_path).exit_code == 0
    assert [each["symbol"] for each in manifest["functions"] if each["public"]] == ["ls_x25519"]
    assert re.findall(r"(ls_\w+)\(", (tmp_path / "limbsmith.h").read_text()) == ["ls_x25519"]


def test_only_takes_names_in_any_spelling():
    def files(*only):
        return kernel("cortex-m4", "2^255-19", ["add", "sub", "neg"], Options(prefix="My_", only=only)).files

    clean = files("fe_add", "fe_neg")
    assert sorted(clean) == ["My_fe_add.S", "My_fe_neg.S", "limbsmith.h", "manifest.json"]
    assert files("MY_FE_NEG, fe-add,", "My_fe_add()") == clean


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{LIBRARY} --only x25519_pub", "Did you mean ls_x25519_public?"),
        (f"{LIBRARY} --only ls_x25519 --prefix my_", "Choose from: my_x25519, "),
        (f"{LIBRARY} --only ls_x25519_ladder", "no function of this request"),
        (f"{LIBRARY} --only ,", "names no function"),
        (f"{LIBRARY} --max-stack 5000M", "more than 4 GiB"),
        (f"{LIBRARY} --max-flash 8k --reduction montgomery", "Leave out --reduction"),
        (f"{ADD} --only fe_mul", "Choose from: ls_fe_add"),
        (f"{ADD} --max-flash 0", "The smallest is"),
    ],
)
def test_a_bad_request_names_its_cause(tmp_path, line, says):
    assert says in refusal(tmp_path, line, "-o", tmp_path / "out")


def test_a_library_that_the_part_cannot_hold_is_refused(monkeypatch):
    # A comb would shrink to suit so small a part.
    ladder = ONE_SHOT[:1]
    large, small = (totals(goal, only=ladder).flash for goal in GOALS[:2])
    monkeypatch.setattr(M4, "flash_bytes", large - 1)
    with pytest.raises(RequestError, match=f"cortex-m4 has {large - 1:,} bytes of flash. Use --optimize balanced"):
        library("cortex-m4", ["x25519"], Options(optimize="speed", only=ladder))
    generous = library("cortex-m4", ["x25519"], Options(max_flash="1M", only=ladder))
    assert generous.manifest.totals.flash == small


def test_arguments_need_ram_too(monkeypatch):
    def add(**options):
        return kernel("cortex-m4", "2^255-19", ["add"], Options(**options))

    needed = min(add(optimize=goal).manifest.totals.stack for goal in GOALS) + 3 * 32
    monkeypatch.setattr(M4, "ram_bytes", needed)
    assert add(max_stack="1k").manifest.totals.stack == needed - 3 * 32
    monkeypatch.setattr(M4, "ram_bytes", needed - 1)
    with pytest.raises(RequestError, match=r"no build fits, .* of which the arguments take 96") as caught:
        add()
    assert "Use " not in str(caught.value) and "--max-stack" not in str(caught.value)


def test_a_formula_has_a_budget_too():
    def total(a, b):
        return a + b

    with pytest.raises(RequestError, match="no build fits"):
        formula("cortex-m4", "2^255-19", total, Options(effort=0, max_flash=10))
    assert (
        "max_flash=1024" in formula("cortex-m4", "2^255-19", total, Options(effort=0, max_flash="1k")).manifest.command
    )


def test_a_plan_is_not_made_for_a_budget(tmp_path):
    with pytest.raises(RequestError, match="Give --optimize instead"):
        tune("cortex-m4", tmp_path / "plan.json", protocols=["x25519"], options=Options(max_flash=4000))


def test_a_kernel_that_its_variant_makes_too_large_is_refused():
    def product(**options):
        return kernel("atmega328p", None, ["mul-wide"], Options(effort=0, max_flash=1800, **options), bits=128)

    with pytest.raises(RequestError, match=r"Use --optimize balanced without --variant, which takes"):
        product(optimize="balanced", variant=["schoolbook"])
    assert product(optimize="balanced").manifest.totals.flash <= 1800


@pytest.mark.full
def test_a_kernel_too_large_for_the_part_is_refused():
    with pytest.raises(
        RequestError, match=r"atmega328p has 32,768 bytes of flash. Use --optimize \w+ without --schedule"
    ):
        kernel("atmega328p", None, ["mul-wide"], Options(effort=0, schedule="product-scanning"), bits=512)
