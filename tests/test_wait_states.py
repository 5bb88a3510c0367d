"""`--wait-states` in `bench` and as a choice of goal, `--clock` and `--power`."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from limbsmith.generator import Options, RequestError, fpga_core, kernel, library, tune
from limbsmith.generator.boards import Board, read_board
from limbsmith.generator.options import GOALS, Setup
from limbsmith.verify import FLASH_PRESETS, Flash, InputError, bench
from limbsmith.verify.flash.waits import Waits
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.toolchain import build
from support import ROOT, limbsmith
from test_cli import LIBRARY, invoke, refusal


def waited(flash, *runs, size=4, cycles=1):
    """For runs of instructions that are all alike, each from one address up to another."""
    waits = Waits(flash)
    for start, stop in runs:
        addresses = np.arange(start, stop, size)
        waits.execute(addresses, np.full_like(addresses, size), np.full_like(addresses, cycles))
    return waits.cycles


def test_straight_code_waits_as_in_figure_5_of_rm0090():
    flash = Flash(3, line_bytes=16)
    assert waited(flash, (0, 160)) == 10 * 3
    assert waited(replace(flash, prefetches=True), (0, 160)) == 3


@pytest.mark.parametrize(("size", "cycles", "each"), [(4, 1, 2), (2, 1, 0), (4, 2, 0)])
def test_prefetch_hides_as_much_as_a_line_takes_to_run(size, cycles, each):
    assert waited(FLASH_PRESETS["stm32f4"], (0, 160), size=size, cycles=cycles) == 5 + 9 * each


def test_prefetch_does_not_help_a_jump():
    assert waited(Flash(3, line_bytes=16, prefetches=True), (0, 16), (64, 80)) == 6


def test_an_instruction_may_need_two_lines():
    assert waited(Flash(3, line_bytes=16), (14, 18)) == 6


@pytest.mark.parametrize(("length", "misses"), [(2048, 128), (2064, 3 * 129)])
def test_a_loop_misses_once_if_it_fits_and_else_always(length, misses):
    assert waited(FLASH_PRESETS["nrf52"], *[(0, length)] * 3) == 3 * misses


def test_the_cache_keeps_what_was_used_last():
    lines = [(16 * each, 16 * each + 16) for each in (0, 1, 0, 2, 0, 1)]
    assert waited(Flash(1, line_bytes=16, cache_bytes=32), *lines) == 4


THUMB = """.syntax unified
.thumb
.balign 16
.global f
.type f, %function
.thumb_func
f:  ldr r1, =table
    ldr r0, [r1]
    ldr r0, [r1, #4]
    ldr r0, [r1, #16]
    ldr r0, [r1]
    .rept 10
    movs r0, #0
    .endr
    bx lr
    .ltorg
.size f, . - f
"""
MSP430 = """.text
.balign 16
.global f
.type f, @function
f:  mov &table, r12
    mov &table+4, r12
    mov &table+16, r12
    mov &table, r12
    mov #1234, r12
    ret
.size f, . - f
"""
TABLE = ".section .rodata\n.balign 16\ntable: .fill 32, 1, 7\n"


@pytest.mark.parametrize(
    ("target", "code", "literals"),
    [("cortex-m4", THUMB, 1), ("cortex-m0", THUMB, 1), ("msp430-mpy16", MSP430, 0)],
    ids=["cortex-m4", "cortex-m0", "msp430"],
)
def test_the_emulators_count_lines_of_code_and_of_constants(tmp_path, target, code, literals):
    (tmp_path / "f.S").write_text(code + TABLE)
    part = architecture_of(target)
    with build(part, [tmp_path / "f.S"]) as objects:
        image = objects.link(only="f")

    def cycles(flash):
        emulator = part.waiting_for(flash).emulator(image)
        first, second = (emulator.call("f", [], {}, timed=True).timing.cycles for _ in range(2))
        assert first == second
        return first

    assert cycles(Flash(0)) == cycles(None)
    assert cycles(Flash(7, line_bytes=16)) - cycles(None) == 7 * (2 + literals + 3)
    assert cycles(Flash(7, line_bytes=16, data_cache_bytes=64)) - cycles(None) == 7 * (2 + literals + 2)


@pytest.fixture(scope="module")
def adder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adder")
    kernel("cortex-m4", "2^255-19", ["add"], Options()).write(folder)
    return folder


def test_the_command_gives_time_and_energy_with_the_waits(adder):
    options = "--wait-states", "2", "--flash-line", "8", "--clock", "50 MHz", "--power", "10mW"
    (row,), (plain,) = json.loads(limbsmith("bench", adder, *options, "--json").stdout), bench(adder)
    assert row["cycles"] == pytest.approx(plain.cycles + 2 * plain.flash / 8, abs=4)
    assert row["milliseconds"] == pytest.approx(row["cycles"] / 50_000)
    assert row["microjoules"] == pytest.approx(10 * row["milliseconds"])
    assert "an estimate for flash with 2 wait states, 8-byte lines" in limbsmith("bench", adder, *options).stdout


@pytest.mark.full
def test_every_kind_of_function_waits():
    folder = ROOT / "generated" / "cortex-m4"
    for plain, slow in zip(bench(folder), bench(folder, FLASH_PRESETS["nrf52"]), strict=True):
        assert plain.cycles < slow.cycles < 2 * plain.cycles
        assert (plain.flash, plain.stack) == (slow.flash, slow.stack)


@pytest.mark.full
def test_the_fr5969_is_near_its_published_slowdown():
    """Düll et al. measured 12% to 15% more cycles at 16 MHz, for their X25519."""
    folder = ROOT / "generated" / "msp430-mpy32"
    plain, slow = (bench(folder, each)[0] for each in (None, FLASH_PRESETS["fr5969"]))
    assert 1.1 < slow.cycles / plain.cycles < 1.2


@pytest.mark.parametrize("target", ["atmega2560", "neon"])
def test_other_targets_have_no_model(target):
    with pytest.raises(InputError, match="modelled for Cortex-M and MSP430"):
        bench(ROOT / "generated" / target, Flash(1))


@pytest.mark.full
def test_an_fpga_core_has_no_flash(tmp_path):
    fpga_core().write(tmp_path)
    done = limbsmith("bench", tmp_path, "--wait-states", "1")
    assert done.returncode == 2
    assert "Leave out --wait-states" in done.stderr


def board(wait_states=None, line=None, cache=None, prefetches=None, clock=None, power=None):
    return read_board(wait_states, line, cache, prefetches, clock, power)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ({"wait_states": " STM32F407VG"}, Board(FLASH_PRESETS["stm32f4"])),
        ({"wait_states": "nRF52840"}, Board(FLASH_PRESETS["nrf52"])),
        ({"wait_states": "MSP430FR5969"}, Board(FLASH_PRESETS["fr5969"])),
        ({"wait_states": "0"}, Board(Flash(0))),
        ({"wait_states": "3", "line": "16B", "cache": "1 KB", "prefetches": True}, Board(Flash(3, 16, 1024, True))),
        ({"wait_states": "nrf52", "cache": "0"}, Board(Flash(3, 16))),
        *(({"clock": each}, Board(hertz=64e6)) for each in ("64MHz", "64 mhz", "64M", "64e6Hz", "0.064\xa0GHz")),
        *(({"clock": "1Hz", "power": x}, Board(None, 1, 0.5)) for x in ("0.5W", "500 mW", "500000\N{MICRO SIGN}W")),
    ],
)
def test_options_as_people_type_them(typed, meant):
    assert board(**typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"wait_states": "-1"}, "Give a number, or one of: stm32f4"),
        ({"wait_states": ""}, "cannot read --wait-states"),
        ({"wait_states": "99"}, "0 to 31 wait states"),
        ({"wait_states": "1", "line": "128"}, "cannot have 128 bytes"),
        ({"wait_states": "stm32f4", "cache": "100"}, "no whole number"),
        ({"prefetches": False}, "need --wait-states"),
        *(({"clock": each}, "and its unit") for each in ("64", "0MHz", "nanHz", "1,5MHz", "9" * 999 + "Hz")),
        ({"clock": "1MHz", "power": "3mA"}, "as in 11mW"),
        ({"power": "1W"}, "needs --clock"),
    ],
)
def test_unclear_options_are_refused(typed, cause):
    with pytest.raises(RequestError, match=cause):
        board(**typed)


@pytest.mark.full
def test_bench_takes_wait_states_as_options_do(all_kernels):
    assert bench(all_kernels, " STM32F407") == bench(all_kernels, FLASH_PRESETS["stm32f4"]) != bench(all_kernels, 3)


# Choosing the goal


def ladder(**options):
    return library("cortex-m4", ["x25519"], Options(only=["x25519"], **options))


@pytest.mark.full
def test_the_goal_that_is_fastest_from_the_flash_is_written_and_checked(tmp_path):
    said = invoke(LIBRARY, "--only", "x25519", "--wait-states", "nRF52840", "-o", tmp_path / "out").stdout
    manifest, cycles = json.loads((tmp_path / "out" / "manifest.json").read_text()), {}
    for goal in GOALS:
        ladder(optimize=goal).write(tmp_path / goal)
        cycles[goal] = bench(tmp_path / goal, FLASH_PRESETS["nrf52"])[0].cycles
    best, *others = sorted(GOALS, key=cycles.get)
    assert manifest["optimize"] == best != "speed"
    assert f"--optimize {best} is the fastest, at an estimated {cycles[best]:,} cycles for ls_x25519." in said
    assert all(f"--optimize {goal} takes {cycles[goal]:,} cycles" in said for goal in others)
    assert manifest["functions"] == json.loads((tmp_path / best / "manifest.json").read_text())["functions"]
    assert manifest["command"] == f"limbsmith {LIBRARY} --wait-states nrf52 --only x25519"
    assert invoke(shlex.join(manifest["command"].split()[1:]), "--check", "-o", tmp_path / "out").exit_code == 0


@pytest.mark.full
def test_only_goals_that_fit_are_timed():
    free = ladder(wait_states=0)
    tight = ladder(wait_states=0, max_flash=free.manifest.totals.flash - 1)
    assert (free.manifest.optimize, tight.manifest.optimize) == ("speed", "balanced")
    assert ["--max-flash allows" in each for each in tight.passed_over] == [True, False]


def test_every_other_goal_is_accounted_for():
    chosen = kernel("cortex-m4", "2^255-19", ["add"], Options(wait_states=3))
    others = [f"--optimize {goal}" for goal in GOALS if goal != chosen.manifest.optimize]
    assert [" ".join(each.split()[:2]) for each in chosen.passed_over] == others
    assert chosen.estimate.cycles > chosen.manifest.functions[0].cycles


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        ({"wait_states": "00"}, "--wait-states 0"),
        ({"wait_states": "STM32F407", "flash_line": "16B", "prefetch": False}, "--wait-states stm32f4 --no-prefetch"),
        ({"wait_states": 2, "flash_cache": "1k", "prefetch": True}, "--wait-states 2 --flash-cache 1024 --prefetch"),
        ({"wait_states": "nrf52", "flash_cache": 0}, "--wait-states nrf52 --flash-cache 0"),
        ({"wait_states": 1, "optimize": "balanced"}, "--optimize balanced --wait-states 1"),
    ],
)
def test_the_command_records_the_flash_in_one_spelling(options, recorded):
    setup = Setup("cortex-m4", Options(**options))
    assert setup.command("library") == f"limbsmith library --target cortex-m4 {recorded}"
    assert len(setup.goals) == (1 if "optimize" in options else len(GOALS))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("library --target atmega328p --protocol x25519 --wait-states 1", "Leave out --wait-states"),
        (f"{LIBRARY} --flash-cache 1k", "need --wait-states"),
        (f"{LIBRARY} --wait-states 32", "0 to 31 wait states"),
    ],
)
def test_a_flash_that_cannot_choose_is_refused(tmp_path, line, cause):
    assert cause in refusal(tmp_path, line, "-o", tmp_path / "out")


def test_tuning_takes_no_wait_states(tmp_path):
    with pytest.raises(RequestError, match="knows no wait states"):
        tune("cortex-m4", output=tmp_path / "plan.json", protocols=["x25519"], options=Options(wait_states=1))
