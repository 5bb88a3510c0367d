"""What users stored with a release opens in every later one.

The files in `stored/` are as a release wrote or took them. Never regenerate them: a new format gets a new folder.
"""

import json

import pytest
from limbsmith.generator import Options, dropin, kernel
from limbsmith.generator.plans import read_plan
from limbsmith.verify import bench, verify
from support import ROOT

pytestmark = pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda x: x.name)


@pytest.mark.parametrize(
    "folder",
    ["kernels", "formula", "drop-in", "avr", "msp430", "core", pytest.param("library", marks=pytest.mark.full)],
)
def test_a_folder_is_still_proved(stored, folder):
    assert {each.status for each in verify(stored / folder)} == {"proved"}


def test_a_folder_is_still_measured(stored):
    assert [each.symbol for each in bench(stored / "kernels")] == ["ls_fe_mul", "ls_fe_invert"]


def test_a_contract_still_proves_its_file(stored):
    assert [each.status for each in verify(stored / "mul127.S", stored / "mul127.toml")] == ["proved"]


def test_a_drop_ins_contract_still_gives_its_functions(stored):
    functions = dropin(stored / "other_library.toml", options=Options(effort=0)).manifest.functions
    assert {each.symbol for each in functions} == {"k1_mul", "k1_add_to", "k1_to_bytes"}


def test_a_plan_opens_whole_and_starts_a_search(stored):
    path = stored / "mul.plan.json"
    assert read_plan(path, "cortex-m4").model_dump().items() >= json.loads(path.read_text()).items()
    assert "ls_fe_mul.S" in kernel("cortex-m4", "2^61-1", ["mul"], Options(plan=path, effort=0)).files
