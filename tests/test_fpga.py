"""`limbsmith fpga`: the command, its files and its search."""

import json
import shlex

import pytest
from fpga import absent, run, sources
from fpga.cores import KINDS, core, quick_only, unproved_copy
from limbsmith.generator import ProofError, catalogue, fpga_core
from limbsmith.generator.fpga import program
from limbsmith.verify import InputError, bench
from limbsmith.verify.fpga.modelled import DIGESTS
from limbsmith.verify.fpga.sources import read_module
from support import ROOT, snapshot
from test_cli import invoke, refusal


@pytest.fixture
def folder(tmp_path):
    return unproved_copy(core("plain").files, tmp_path / "out")


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "barely protected"])
def test_the_verifier_knows_the_verilog(kind):
    manifest, files = core(kind).manifest, core(kind).files
    found = {name: read_module(name, files[name], manifest.stem).digest for name in manifest.files}
    known = DIGESTS[manifest.protected, manifest.cores > 1]
    assert found == {f"ls_x25519_{module}.v": digest for module, digest in known.items()}


@pytest.mark.skipif(bool(absent("verilator")), reason="needs Verilator")
@pytest.mark.parametrize("kind", quick_only("plain", "many protected"))
def test_the_verilog_passes_all_lint_with_no_waiver(tmp_path, kind):
    files = sources(unproved_copy(core(kind).files, tmp_path))
    assert run("verilator", "--lint-only", "-Wall", "--default-language", "1364-2005", *files) == ""
    assert not any("lint_off" in each.read_text() for each in files)


def test_generate_check_verify_and_bench(tmp_path):
    manifest = json.loads(invoke("fpga --json -o", tmp_path).stdout)
    assert manifest == json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["format"], manifest["top"], manifest["proof"]) == (1, "ls_x25519_core", "proved")
    assert snapshot(tmp_path).keys() == {*manifest["files"], "schedule.svg", "manifest.json"}
    assert invoke("verify", tmp_path).stdout.startswith("ls_x25519_core: proved, assuming that the Verilog does")
    (figures,) = json.loads(invoke("bench --json", tmp_path).stdout)
    assert (figures["symbol"], figures["cycles"]) == ("ls_x25519_core", manifest["cycles"])
    assert invoke("fpga --check -o", tmp_path).exit_code == 0
    (tmp_path / "ls_x25519_sender.v").unlink()
    stale = invoke("fpga --check --json -o", tmp_path)
    assert (stale.exit_code, json.loads(stale.stdout)) == (1, {"stale": ["ls_x25519_sender.v"]})
    assert "ls_x25519_sender.v is missing" in refusal(tmp_path, "verify", tmp_path)


def test_another_request_replaces_only_what_limbsmith_wrote(folder):
    (folder / "mine.v").write_text("module mine; endmodule\n")
    printed = invoke("fpga --prefix '' --cores 16 --effort 0.1 --seed 7 -o", folder).stdout
    assert "Removed what an earlier request wrote there: ls_x25519_core.v" in printed
    assert "The divider sets that rate" in printed
    manifest = json.loads((folder / "manifest.json").read_text())
    assert {each.name for each in sources(folder)} == {*manifest["files"], "mine.v"}
    assert "module x25519_core" in (folder / "x25519_core.v").read_text()
    assert invoke(shlex.join(shlex.split(manifest["command"])[1:]), "--check", "-o", folder).exit_code == 0


def test_a_file_in_the_way_is_left_alone(tmp_path):
    (tmp_path / "ls_x25519_core.v").write_text("mine")
    assert "is in the way" in refusal(tmp_path, "fpga --effort 0 -o", tmp_path)


def test_a_program_that_is_not_proved_is_not_written(folder, monkeypatch):
    before = snapshot(folder)
    monkeypatch.setattr(program, "EMIT_GAP", 29)
    with pytest.raises(ProofError, match="emit follows emit 1 cycle too early"):
        fpga_core(cores=2, effort=0).write(folder)
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--cores 0", "Try --cores 1"),
        ("--cores 1000000000", "Try --cores 32"),
        ("--blinding-bits 64", "Add --protect"),
        ("--protect --blinding-bits 0", "Try --blinding-bits 24"),
        ("--protect --blinding-bits 257", "Try --blinding-bits 256"),
        ("--prefix 'a; endmodule //'", "Try --prefix a_endmodule_"),
        ("--effort nan", "out of range"),
    ],
)
def test_a_bad_request_names_the_nearest_that_works(tmp_path, options, says):
    assert says in refusal(tmp_path, f"fpga {options} -o", tmp_path / "out")


def test_what_suits_only_code_is_refused(folder):
    assert "Leave out --elf" in refusal(folder, "verify", folder, "--elf", folder / "schedule.svg")
    assert "limbsmith fpga" in refusal(folder, "library --target fpga --protocol x25519 -o", folder)
    assert "Give it a library" in refusal(folder, "leakage", folder)
    with pytest.raises(InputError, match="Use bench_core"):
        bench(folder)


@pytest.mark.parametrize("command", ["verify", "bench", "fpga -o"])
def test_a_later_format_is_refused(folder, command):
    (folder / "manifest.json").write_text('{"format": 2, "target": "fpga"}')
    assert "has format 2, and this release reads up to 1" in refusal(folder, command, folder)


def test_a_manifest_claims_no_file_outside_its_folder(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace("ls_x25519_sender.v", "../precious.v"))
    assert "damaged" in refusal(folder.parent, "fpga -o", folder)


def test_the_search_beats_the_order_of_the_formula():
    assert core("plain").manifest.step_cycles < fpga_core(effort=0).manifest.step_cycles


def test_the_listed_cores_can_be_typed_back(tmp_path):
    for entry in catalogue("cores")["cores"]:
        assert (
            invoke(entry["command"].removeprefix("limbsmith"), "--effort", 0, "--check", "-o", tmp_path).exit_code == 1
        )


def test_the_picture_in_the_docs_is_the_default_schedule():
    assert (ROOT / "docs" / "fpga-schedule.svg").read_text() == core("plain").files["schedule.svg"]
