"""`bench --profile`."""

import json

import pytest
from firmware.tools import manifest_of
from limbsmith.generator import Options, kernel
from limbsmith.verify import InputError, bench, profile
from limbsmith.verify.costs import mean_of
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.toolchain import build
from support import ROOT
from test_cli import invoke

THUMB = """.syntax unified
.thumb
.balign 4
.global f
.type f, %function
f:  push {{r4, lr}}
    nop
    bl g
    bl g
    pop {{r4, pc}}
.balign 4
.type g, %function
g:  {}
    bx lr
"""
AVR = """.global f
.type f, @function
f:  rcall g
    rcall g
    ret
.type g, @function
g:  in r30, 0x3d
    in r31, 0x3e
    sbiw r30, 0
    ldd r18, Z+1
    std Z+1, r18
    mul r18, r18
    clr r1
    ret
"""
MSP430 = """.global f
.type f, @function
f:  push sr
    dint
    nop
    call #g
    call #g
    pop sr
    ret
.type g, @function
g:  mov r12, &0x130
    mov @sp, &0x138
    nop
    nop
    nop
    mov &0x13a, r12
    mov r12, &0x13c
    inc r12
    jmp 1f
1:  ret
"""
BY_ONE = "movs r4, #1; b 1f; nop; nop; 1: umaal r0, r1, r4, r2; umaal r0, r1, r2, r3"
COUNTED = {
    "cortex-m0plus": (
        THUMB.format("ldr r0, [sp]; muls r0, r1; adds r0, r1; str r0, [sp]"),
        {"load": 2, "multiply": 1, "arithmetic": 1, "store": 2, "branch": 2},
    ),
    "cortex-m4": (THUMB.format(BY_ONE), {"multiply": 1, "arithmetic": 2, "branch": 4}),
    "atmega328p": (AVR, {"branch": 6, "arithmetic": 3, "load": 2, "store": 2, "multiply": 2}),
    "msp430-mpy16": (MSP430, {"multiply": 6, "load": 1, "stall": 3, "multiplier": 6, "arithmetic": 1, "branch": 6}),
}
"""A function that calls g twice, and the cycles of one such call, from the manuals."""


def timings(tmp_path, target, code):
    (tmp_path / "f.S").write_text(code)
    part = architecture_of(target)
    with build(part, [tmp_path / "f.S"]) as objects:
        image = objects.link(only="f")
    profiler = part.profiling().emulator(image)
    return [each.call("f", [], {}, timed=True).timing for each in (part.emulator(image), profiler, profiler)]


@pytest.mark.parametrize("target", COUNTED)
def test_each_cycle_goes_to_its_subroutine_and_class(tmp_path, target):
    code, once = COUNTED[target]
    plain, profiled, again = timings(tmp_path, target, code)
    assert {kind: cycles / 2 for (name, kind), cycles in profiled.spent.items() if name == "g"} == once
    assert sum(profiled.spent.values()) == profiled.cycles == plain.cycles
    assert again == profiled


def test_on_neon_the_wait_for_a_product_is_a_stall(tmp_path):
    """The addition keeps the first product from sharing a cycle with the call."""
    code = THUMB.format(".fpu neon; vadd.i32 d5, d4, d4; vmull.u32 q0, d4, d5; vmull.u32 q1, d0, d1")
    plain, profiled, _ = timings(tmp_path, "neon", code)
    assert sum(profiled.spent.values()) == plain.cycles
    assert profiled.spent["g", "multiply"] == 2 * 2 * 2
    assert profiled.spent["g", "stall"] >= 2 * 4


def test_a_mean_keeps_its_total():
    a, b, c = (("f", kind) for kind in ("load", "store", "branch"))
    assert mean_of([{a: 3, b: 2, c: 1}, {a: 1, b: 2, c: 1}, {a: 1, b: 1}]) == {a: 2, b: 1, c: 1}


def assert_adds_up(found, cycles):
    assert {each.symbol: each.cycles for each in found} == cycles
    for each in found:
        assert sum(each.classes.values()) == sum(part.cycles for part in each.operations) == each.cycles
        assert 0 < each.floor < each.cycles


@pytest.mark.full
@pytest.mark.parametrize("target", sorted(each.name for each in (ROOT / "generated").iterdir() if each.is_dir()))
def test_the_profile_adds_up_to_the_figure_on_every_target(target):
    folder, one_shot = ROOT / "generated" / target, ("ls_x25519", "ls_x25519_public")
    cycles = {each["symbol"]: each["cycles"] for each in manifest_of(folder)["functions"] if each["symbol"] in one_shot}
    assert_adds_up(profile(folder), cycles)


@pytest.mark.full
def test_the_profile_of_a_mean_adds_up(scheme):
    folder = scheme("ed25519")
    cycles, found = {each.symbol: each.cycles for each in bench(folder)}, profile(folder)
    assert "ls_ed25519_verify" in [each.symbol for each in found]
    assert_adds_up(found, {each.symbol: cycles[each.symbol] for each in found})


@pytest.mark.full
def test_steps_alone_have_no_profile(library):
    with pytest.raises(InputError, match="no function that does its job in one call"):
        profile(library("--only", "x25519_step"))


def test_the_command_gives_the_floor_of_a_product(tmp_path):
    kernel("cortex-m4", None, ["mul-wide"], Options(effort=0), bits=64).write(folder := tmp_path)
    (found,), (entry,) = json.loads(invoke("bench --profile --json", folder).stdout), manifest_of(folder)["functions"]
    assert (found["floor"], found["cycles"]) == (2 * 2, entry["cycles"])
    assert [(each["name"], each["classes"]) for each in found["operations"]] == [(entry["symbol"], found["classes"])]
    assert f"takes {entry['cycles']} cycles" in invoke("bench --profile", folder).stdout
    refused = invoke("bench --profile --wait-states 2", folder)
    assert (refused.exit_code, "Leave out --wait-states" in refused.stderr) == (2, True)
