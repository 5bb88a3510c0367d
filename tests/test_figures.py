"""The recorded figures: the docs show them, and no cycle count gets worse."""

import benchmark
import pytest
from figures import pages, peers, records
from figures.tables import TABLES
from firmware.tools import manifest_of
from goals import INVERSIONS, KERNELS, LIBRARIES
from limbsmith.generator import Options, library
from limbsmith.generator.targets import TARGETS, Machine
from support import ROOT

RECORDS = records.read()


def test_the_docs_show_the_recorded_figures():
    stale = [name for name, text in pages.pages(RECORDS).items() if (ROOT / name).read_text() != text]
    assert not stale, "run make bench ROWS=--pages"


def test_every_table_has_one_place():
    texts = [(ROOT / name).read_text() for name in (pages.README, pages.FIGURES, pages.PROFILE)]
    assert sorted(name for text in texts for _, name in pages.MARKED_TABLE.findall(text)) == sorted(TABLES)


def test_the_charts_peers_are_those_of_the_page():
    lines = (ROOT / pages.FIGURES).read_text().partition("\n## Peers\n")[2].splitlines()
    for match in peers.MATCHES:
        given = [f" {each:,} " for each in (match.cycles, match.flash, match.stack) if each]
        assert any(all(each in line for each in given) for line in lines), match


def own_cycles(manifest):
    return records.own_cycles(manifest["functions"])


@pytest.mark.parametrize("target", [name for name, kind in TARGETS.items() if issubclass(kind, Machine)])
def test_no_checked_in_function_is_slower(target):
    """Another test holds `generated/` to what the generator gives."""
    assert (
        records.worse(RECORDS[f"{target} x25519 balanced"], own_cycles(manifest_of(ROOT / "generated" / target))) == []
    )


@pytest.mark.full
@pytest.mark.parametrize("row", [x for x in LIBRARIES if x.is_profiled or x.waits_for], ids=lambda each: each.title)
def test_no_function_of_a_protocol_is_slower(row):
    generated = library(row.target, [row.protocol], Options(optimize=row.goal, jobs=1))
    assert records.worse(RECORDS[row.title], own_cycles(generated.manifest.model_dump())) == []


@pytest.mark.full
@pytest.mark.parametrize("row", [*KERNELS, *INVERSIONS], ids=lambda each: each.title)
def test_no_kernel_is_slower(generate, row):
    (found,) = manifest_of(generate("kernel", *row.options.split(), target=row.target))["functions"]
    assert found["cycles"] <= RECORDS[row.title]["cycles"]


@pytest.mark.parametrize(
    ("recorded", "said"),
    [
        ({"own": {"f": 10}}, []),
        ({"own": {"f": 11}}, []),
        ({"own": {"f": 9}}, ["f takes 10 cycles, and took 9"]),
        ({"own": {"f": 10, "g": 1}}, ["g is gone"]),
        ({}, ["no own count is recorded. Run make bench on the row"]),
    ],
)
def test_one_more_cycle_is_worse_and_so_is_no_count(recorded, said):
    assert records.worse(recorded, {"f": 10}) == said


@pytest.mark.parametrize(("seconds", "kept"), [(40, 30), (21, 30), (60, 60), (10, 10)])
def test_seconds_change_only_when_they_are_far_off(seconds, kept):
    new = records.updated({"cycles": 2, "seconds": 30}, {"cycles": 1, "seconds": seconds})
    assert new == {"cycles": 1, "seconds": kept}


def test_words_choose_the_rows():
    words = ["cortex-m4", "x448", "not", "protected", "not", "speed", "or", "--cores"]
    assert benchmark.chosen(words) == ["cortex-m4 x448 balanced", "cortex-m4 x448 size", "fpga --cores 14"]
    assert benchmark.chosen([]) == [*benchmark.ROWS]


def test_a_run_changes_only_the_rows_that_it_could_measure(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "PATH", tmp_path / "figures.json")
    monkeypatch.setattr(benchmark, "ROWS", {"a": lambda _: ({"cycles": 5}, []), "b": lambda _: (None, ["no judge"])})
    records.write(before := {title: {"cycles": 1} for title in "abc"})
    assert [benchmark.record_row(title) for title in "ab"] == [[], ["b: no judge"]]
    assert records.read() == before | {"a": {"cycles": 5}}
