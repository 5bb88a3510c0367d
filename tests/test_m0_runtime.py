"""Each protocol as Cortex-M0 firmware with no library at all, on QEMU's microbit.

That board faults on any unaligned access, and on any 32-bit encoding of Thumb-2.
"""

import re

import pytest
from exchanges import CURVE25519
from firmware.tools import COMPILERS, SECTIONS, STRICT, cpu_flags, flags_of, link_folder, manifest_of, quietly
from judges import reference_counter
from limbsmith.verify import Toolchain, verify
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.toolchain import build
from linking import IN_STEPS, firmware
from m0_code import CORES, M0, M0PLUS
from signatures.exchanges import vectors as fourq_vectors
from signatures.jobs import all_three
from signatures.machines import Qemu
from signatures.oracles import known_answers
from test_assembly import exported_by, unwinding_faults
from test_firmware import SHARED_ONLY, edited
from test_msp430_runtime import LADDERS, PROTOCOLS, failures, odd_jobs, on_ladder, usual_jobs
from test_runtime import R7_R9, R9, leftovers, vectors, watched  # noqa: F401
from test_signatures_secrets import depending_on_the_key, on_arm

full = pytest.mark.full
LEVELS = ("-O0", "-O2", "-Os")
SPEED, SIZE = ("--optimize", "speed"), ("--optimize", "size")
FOLDERS = [name for name in PROTOCOLS if name != "schnorrq"]
"""SchnorrQ comes in FourQ's."""


def published(name, rfc7748):
    if name == "fourq":
        return list(fourq_vectors())
    if name not in LADDERS:
        return [job for vector in known_answers(name) for job in all_three(*vector)]
    cases = [[bytes.fromhex(each[key]) for key in ("scalar", "u", "output")] for each in rfc7748[name]["scalar_mult"]]
    return [on_ladder(LADDERS[name], k, u).with_strings(0, out=output) for k, u, output in cases]


def at_every_offset(jobs):
    return [job.but(skew=skew) for job in jobs for skew in range(4)]


@full
@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-Os"), ("clang", "-O2"), ("gcc", "-O0")])
@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_protocol(scheme, vectors, tmp_path, name, compiler, level):  # noqa: F811
    board = Qemu(tmp_path, scheme(name, target=M0PLUS), name, level, compiler)
    usual = usual_jobs(name)
    board.run([*published(name, vectors), *odd_jobs(name)])
    board.run(at_every_offset([*usual, *(each.in_steps(part=7) for each in usual if name not in LADDERS)]))


@full
@pytest.mark.parametrize(
    ("name", "compiler", "level"),
    [*((name, "gcc", "-Os") for name in PROTOCOLS), ("x25519", "clang", "-O2"), ("ed25519", "gcc", "-O0")],
)
def test_the_image_that_another_compiler_links_is_verified(scheme, tmp_path, name, compiler, level):
    folder = scheme(name, target=M0PLUS)
    assert not failures(folder, Qemu(tmp_path, folder, name, level, compiler).elf)


@full
@pytest.mark.parametrize("options", [SPEED, SIZE, ("--registers", "8"), R7_R9], ids=" ".join)
@pytest.mark.parametrize("name", ["x25519", "ed25519"])
def test_other_goals_and_budgets(scheme, tmp_path, name, options):
    board = Qemu(tmp_path, scheme(name, *options, target=M0), name, "-Os")
    board.run([*at_every_offset(usual_jobs(name)), *odd_jobs(name)])


def compiled(scratch, folder, command, level):
    """The objects of a folder's C."""
    quietly(*command, level, *STRICT, *SECTIONS, *flags_of(folder), "-c", *folder.glob("*.c"), cwd=scratch)
    return sorted(scratch.glob("*.o"))


@full
@pytest.mark.parametrize("name", FOLDERS)
def test_the_c_needs_no_support_library(scheme, tmp_path, name):
    commands = [[*each, *cpu_flags(M0PLUS)] for each in COMPILERS.values()]
    for command in [*commands, Toolchain().compiler(architecture_of(M0PLUS), ())]:
        for level in LEVELS:
            objects = compiled(tmp_path, scheme(name, target=M0PLUS), command, level)
            used = re.findall(r" U (\w+)", quietly("arm-none-eabi-nm", "-u", *objects))
            assert used and all(each.startswith("ls_") for each in used), (command, level)


@full
@pytest.mark.parametrize("name", FOLDERS)
def test_with_the_manifests_flags_gcc_names_no_reserved_register(scheme, tmp_path, name):
    folder = scheme(name, *R7_R9, target=M0)
    for level in (*LEVELS, "-Og", "-O3"):
        objects = compiled(tmp_path, folder, [*COMPILERS["gcc"], *cpu_flags(M0)], level)
        listing = quietly("arm-none-eabi-objdump", "-d", "-Mreg-names-raw", *objects)
        assert "r4" in listing and not re.findall(r".*\br[79]\b.*", listing), level


@full
@pytest.mark.parametrize(
    ("options", "compiler", "level"), [(R7_R9, "gcc", "-O0"), (R7_R9, "gcc", "-O2"), (R9, "clang", "-O2")], ids=str
)
def test_no_interrupt_finds_a_reserved_register_changed(scheme, tmp_path, options, compiler, level):
    changed = watched(tmp_path, scheme("x25519", *options, target=M0), compiler, level)
    assert changed == {f"r{i}" for i in range(4, 12)} - {*options[1].split(",")}


@full
def test_nor_does_the_proof_of_gccs_image(scheme, tmp_path):
    folder = scheme("x25519", *R7_R9, target=M0)
    assert not failures(folder, firmware(tmp_path, M0, folder, "-O2"))


@full
@pytest.mark.parametrize("level", LEVELS)
def test_what_is_left_behind_does_not_depend_on_the_key(scheme, tmp_path, level):
    elf = link_folder(tmp_path / "x25519.elf", scheme("x25519", target=M0PLUS), level=level)
    assert [len(leftovers(elf, ending, CURVE25519)) for ending in ("", "_public")] == [1, 1]
    for name in ("ed25519", "fourq", "schnorrq"):
        elf = link_folder(tmp_path / "other.elf", scheme(name, target=M0PLUS), level=level)
        assert depending_on_the_key(on_arm, elf, name) == set(), name


@full
def test_an_image_for_a_cortex_m3_is_verified_as_one(scheme, tmp_path):
    folder = scheme("x25519", target=M0PLUS)
    verdicts = verify(folder, elf=firmware(tmp_path, M0PLUS, folder, "-O2", "-mcpu=cortex-m3").read_bytes())
    assert not [each for each in verdicts if each.failed]
    assert all("has Thumb-2" in " ".join(each.assumes) for each in verdicts if each.status == "proved")


@full
@pytest.mark.parametrize(
    ("body", "flags"), [(SHARED_ONLY, ["-Os"]), (IN_STEPS, ["-Os", "-flto"])], ids=["whole", "steps"]
)
def test_a_changed_literal_in_an_image_is_noticed(scheme, tmp_path, body, flags):
    folder, ladder = scheme("x25519", target=M0PLUS), "ls_x25519_ladder.S"
    other = edited(folder, tmp_path, ladder, ": .word ", ": .word 4 ^ ")
    verdicts = verify(folder, elf=firmware(tmp_path, M0PLUS, other, *flags, body=body).read_bytes())
    lines = (folder / ladder).read_text().splitlines()
    blamed = [lines[int(where.partition(":")[2]) - 1] for each in verdicts if each.failed for where in each.edited]
    assert blamed and all(re.match(r" +ldr +\w+, \.L", each) for each in blamed)


@full
@pytest.mark.parametrize("options", [(), SPEED, SIZE, ("--registers", "8"), R7_R9], ids=str)
def test_a_debugger_can_unwind_from_every_instruction(scheme, tmp_path, options):
    folder = scheme("x25519", *options, target=M0 if options else M0PLUS)
    symbols = [name for each in folder.glob("*.S") for name in exported_by(each)]
    faults, tried = unwinding_faults(link_folder(tmp_path / "image.elf", folder), symbols)
    assert faults == []
    assert len(tried) == sum(len(re.findall(r"^    [a-z]", each.read_text(), re.M)) for each in folder.glob("*.S"))


@full
@pytest.mark.parametrize("name", FOLDERS)
def test_gnu_as_and_clang_give_the_same_bytes(scheme, tmp_path, name):
    sources = sorted(scheme(name, target=M0PLUS).glob("*.S"))
    code = []
    for toolchain in ("built-in", "gnu"):
        with build(architecture_of(M0PLUS), sources, toolchain=Toolchain(toolchain)) as objects:
            code.append(objects.link().segments)
    assert code[0] and code[0] == code[1]


@full
@pytest.mark.parametrize(
    ("core", "name", "symbols"),
    [
        *((core, "x25519", ["ls_x25519", "ls_x25519_public", "ls_selftest"]) for core in CORES),
        (M0PLUS, "x448", ["ls_x448"]),
        (M0PLUS, "ed25519", ["ls_ed25519_keypair", "ls_selftest"]),
        (M0PLUS, "fourq", ["ls_fourq_public32", "ls_selftest"]),
    ],
)
def test_figures_agree_with_the_reference_counter(scheme, tmp_path, core, name, symbols):
    """On the very bytes that were measured, and also on GCC's, whose C differs."""
    counter, folder = reference_counter(), scheme(name, target=core)
    figures = {each["symbol"]: each for each in manifest_of(folder)["functions"]}
    with build(architecture_of(core), [folder / each for each in manifest_of(folder)["files"]]) as objects:
        (tmp_path / "built-in.elf").write_bytes(objects._linked(symbols))
    for symbol in symbols:
        ours, arguments = figures[symbol], [bytes(64), bytes(range(64)), bytes(range(64, 128))]
        same = counter.Machine(tmp_path / "built-in.elf", core).call(symbol, *arguments)
        gcc = counter.Machine(link_folder(tmp_path / "gcc.elf", folder, only=symbol), core).call(symbol, *arguments)
        assert (ours["cycles"], ours["stack"]) == (pytest.approx(same.cycles, rel=0.0005), same.stack_bytes), symbol
        # This self-test verifies, which runs Euclid's algorithm in C, so the compilers are further apart.
        apart = 0.02 if (name, symbol) == ("ed25519", "ls_selftest") else 0.005
        assert ours["cycles"] == pytest.approx(gcc.cycles, rel=apart), symbol
        assert same.clobbered == gcc.clobbered == []
