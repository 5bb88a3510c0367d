"""Edits of a manifest that would take a function out from under its contract, or away from its neighbours' bounds."""

import json
import shutil

import pytest
from firmware.tools import manifest_of
from limbsmith.generator import Options, kernel
from limbsmith.verify import InputError, Manifest, verify
from limbsmith.verify.inventory import stray_files
from support import ROOT

P = 2**255 - 19
UNLISTED = "the manifest does not list it"


@pytest.fixture
def kernels(generate, tmp_path):
    folder = generate("kernel", "--prime", "2^255-19", "--op", "add,freeze", "--effort", "0")
    return shutil.copytree(folder, tmp_path / "kernels")


def reasons(folder, manifest):
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return {each.symbol: each.reason for each in verify(folder) if each.failed}


def entry_of(manifest, symbol):
    return next(each for each in manifest["functions"] if each["symbol"] == symbol)


def test_another_file_does_not_hide_a_contract(kernels):
    manifest = manifest_of(kernels)
    entry_of(manifest, "ls_fe_add").update(file="limbsmith.h", stack=0)
    assert reasons(kernels, manifest) == {"ls_fe_add": "the manifest puts it in limbsmith.h, and it is in ls_fe_add.S"}


def test_a_second_field_with_the_same_prime_does_not_hide_a_bound(kernels):
    manifest, source = manifest_of(kernels), kernels / "ls_fe_freeze.S"
    text = source.read_text()
    assert 'input_max = "2^256 - 1"' in text
    source.write_text(text.replace('input_max = "2^256 - 1"', f'input_max = "{P - 1}"'))
    entry_of(manifest, "ls_fe_freeze").update(input_max=hex(P - 1), field=1)
    manifest["fields"].append(manifest["fields"][0] | {"reduction": "another"})
    assert "too large to be operands" in reasons(kernels, manifest).get("ls_fe_add", "")


def test_c_is_held_to_the_operation_of_its_name(library, tmp_path):
    folder = shutil.copytree(library("--only", "x25519", "--optimize", "size", "--effort", "0"), tmp_path / "library")
    source, manifest = folder / "x25519.c", manifest_of(folder)
    source.write_text(source.read_text().replace("int ls_x25519(", "int ls_x448("))
    entry_of(manifest, "ls_x25519")["symbol"] = "ls_x448"
    assert reasons(folder, manifest) == {"ls_x448": "in C, x25519 is only for a function whose name ends in x25519"}


def test_a_function_is_held_to_the_operation_of_its_name(kernels):
    """Code, contract and manifest agree that `ls_fe_sub` adds."""
    source, manifest = kernels / "ls_fe_add.S", manifest_of(kernels)
    source.write_text(source.read_text().replace("ls_fe_add", "ls_fe_sub"))
    entry_of(manifest, "ls_fe_add")["symbol"] = "ls_fe_sub"
    assert reasons(kernels, manifest) == {"ls_fe_sub": "its name says sub, and the manifest says add"}


def test_flags_that_would_build_other_code_are_refused(kernels):
    """With this one, a user's preprocessor drops every carry."""
    with pytest.raises(InputError, match="-Dadcs=adds"):
        reasons(kernels, manifest_of(kernels) | {"cflags": ["-Dadcs=adds"]})


def test_generated_c_cannot_be_struck_from_the_list(tmp_path):
    """Users build every file of the folder. The verifier leaves one of their own alone."""
    files = kernel("c", "2^61-1", ["add", "sub"], Options(effort=0)).files | {"main.c": '#include "limbsmith.h"\n'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    manifest = manifest_of(tmp_path)
    manifest["functions"].remove(entry_of(manifest, "ls_fe_sub"))
    manifest["files"].remove("ls_fe_sub.c")
    assert reasons(tmp_path, manifest | {"extra_files": ["ls_fe_sub.c"]}) == {"ls_fe_sub.c": UNLISTED}


def test_generated_assembly_cannot_be_struck_from_the_list_with_its_contract(kernels):
    source, manifest = kernels / "ls_fe_add.S", manifest_of(kernels)
    source.write_text(source.read_text().replace("//:", "//"))
    manifest["functions"].remove(entry_of(manifest, "ls_fe_add"))
    manifest["files"].remove(source.name)
    assert reasons(kernels, manifest) == {source.name: UNLISTED}


def test_each_generated_source_is_known_by_its_content():
    folders = [ROOT / "generated" / target for target in ("c", "cortex-m4")]
    for folder, manifest in zip(folders, map(Manifest.read, folders)):
        sources = [name for name in manifest.files if not name.endswith(".h")]
        assert sorted(stray_files(folder, manifest.model_copy(update={"files": []}))) == sources


@pytest.mark.full
def test_a_function_cannot_hide_among_the_routines_of_a_step(library, tmp_path):
    folder = shutil.copytree(library(target="c"), tmp_path / "library")
    manifest = manifest_of(folder)
    manifest["functions"].remove(entry_of(manifest, "ls_x25519"))
    entry_of(manifest, "ls_x25519_step")["stepping"]["routines"].append("ls_x25519")
    assert reasons(folder, manifest)["ls_x25519_step"] == "no call reaches ls_x25519, which the manifest lists"


@pytest.mark.full
def test_a_step_is_held_to_the_operation_of_its_name(library, tmp_path):
    folder = shutil.copytree(library(target="c"), tmp_path / "library")
    for path in folder.iterdir():
        path.write_text(path.read_text().replace("ls_x25519_step(", "ls_x448_step("))
    manifest = manifest_of(folder)
    entry_of(manifest, "ls_x25519_step")["symbol"] = "ls_x448_step"
    assert "whose name ends in x25519_step" in reasons(folder, manifest)["ls_x448_step"]
