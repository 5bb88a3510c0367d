"""The leakage lab: each countermeasure has to hide what the lab finds when the generator is frozen."""

import json
import re
from itertools import islice

import numpy as np
import pytest
from limbsmith.generator import write_leakage_report
from limbsmith.verify import InputError, Unproved
from limbsmith.verify.leakage import analyse, lockstep, lowering, simulate, skip_instructions
from limbsmith.verify.leakage.lanes import LANES
from limbsmith.verify.leakage.lockstep import Lockstep, in_all_lanes, in_lanes
from limbsmith.verify.leakage.scope import Scope
from limbsmith.verify.leakage.statistics import Moments, threshold
from limbsmith.verify.leakage.subject import COMBS, EXCHANGES, Subject
from limbsmith.verify.tested.generator import pool
from protecting import BLINDING, unproved
from test_cli import invoke, refusal

full = pytest.mark.full
ONLY = {"x25519": "x25519", "x448": "x448", "fourq": "fourq_ecdh64", "ed25519": "ed25519_sign"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = tmp_path_factory.mktemp("lab")

    def made(protocol, *countermeasures, target="cortex-m4"):
        only = f"{ONLY.get(protocol, f'{protocol}_sign')}_protected"
        return unproved(base, protocol, only, countermeasures, target)

    return made


def subject_of(folder):
    return Subject.read(folder, None, (*EXCHANGES, *COMBS), "function")


def found_by(evaluation):
    return [each.classes for each in evaluation.tests if each.leaks] + ["cpa"] * bool(
        evaluation.attack and evaluation.attack.succeeds
    )


@pytest.mark.parametrize(
    ("protocol", "countermeasure", "hidden"),
    [
        ("x25519", "coordinates", "point cpa"),
        ("x25519", "scalar", "key cpa"),
        ("fourq", "coordinates", "point cpa"),
        ("fourq", "scalar", "key cpa"),
        ("fourq", "point", "point cpa"),
        pytest.param("x25519", "starting-points", "cpa", marks=full),
        pytest.param("fourq", "starting-points", "point cpa", marks=full),
        pytest.param("fourq", "table", "point cpa", marks=full),
        pytest.param("x448", "coordinates", "point cpa", marks=full),
        pytest.param("x448", "scalar", "key cpa", marks=full),
        *(pytest.param(each, "scalar", "key", marks=full) for each in ("ed25519", "ed448", "schnorrq")),
    ],
)
def test_each_countermeasure_hides_what_shows_with_the_generator_frozen(folder, protocol, countermeasure, hidden):
    code, tests = folder(protocol, countermeasure), hidden.split()
    assert found_by(simulate(code, tests=tests, traces=5000, frozen=True)) == tests
    assert found_by(simulate(code, tests=tests, traces=5000)) == []


@full
@pytest.mark.parametrize(
    ("protocol", "target"), [("x25519", "cortex-m4"), ("fourq", "cortex-m4"), ("x25519", "cortex-m0")]
)
def test_all_together_pass_each_test(folder, protocol, target):
    code, traces = folder(protocol, target=target), 5000 if target == "cortex-m4" else 1024
    assert found_by(simulate(code, traces=traces, noise=8, frozen=True)) == ["point", "key", "cpa"]
    assert simulate(code, traces=traces, noise=8).passed


def test_random_coordinates_do_not_hide_the_swap_and_the_report_says_where(folder, tmp_path):
    report = tmp_path / "report.html"
    result = invoke(f"leakage {folder('x25519', 'coordinates')} --traces 1K --test Key,cpa -o {report}")
    assert (
        result.exit_code == 1 and "no evidence about a chip" in result.stdout and "CPA: no key found" in result.stdout
    )
    assert re.search(
        r"keys: leaks.*\n(  t =.*\n)*  t =.*ls_x25519_protected_ladder.S:\d+\): (sbfx|uadd8)", result.stdout
    )
    assert report.read_text().count("data:image/svg+xml") == 2 and "uadd8" in report.read_text()


@full
def test_balanced_masks_make_the_leak_of_a_digit_smaller(folder):
    """The masks have one weight, but the distances between the values on a bus still depend on the digit."""
    plain, balanced = (
        simulate(folder("fourq", "coordinates", *more), tests=["key"], noise=64).tests[0] for more in ((), ["select"])
    )
    assert len([each for each in plain.leaks if "_pick" in each.where]) > 10
    assert plain.largest > 1.25 * balanced.largest


@pytest.mark.parametrize(
    ("protocol", "target"),
    [
        ("fourq", "cortex-m4"),
        *(pytest.param(x, y, marks=full) for x in ("x25519", "ed25519") for y in ("cortex-m4", "cortex-m0")),
    ],
)
def test_the_simulator_runs_whole_functions_as_unicorn_does(folder, protocol, target):
    code = folder(protocol, "point") if protocol == "fourq" else folder(protocol, target=target)
    subject = subject_of(code)
    strings = [*(subject.strings | ({"context": BLINDING} if protocol == "fourq" else {})).values(), pool(b"random!")]
    machine, output = Lockstep(subject.architecture, subject.image), int(protocol == "fourq")
    machine.start(subject.entry.symbol, [*map(in_all_lanes, strings)], subject.arguments)
    registers, stacked = subject.architecture.passing(subject.arguments)
    wanted = subject.architecture.emulator(subject.image).call(
        subject.entry.symbol, strings, registers, stacked=stacked
    )
    assert not machine.finish().any() and any(wanted.buffers[output])
    assert (machine.buffer(output, len(strings[output]) // 4) == in_all_lanes(wanted.buffers[output])).all()


def test_a_simulator_that_is_wrong_gives_no_result(folder, monkeypatch):
    monkeypatch.setitem(lowering._SHIFTS, "asr", lowering.Op.RIGHT)
    with pytest.raises(Unproved, match="Unicorn disagree"):
        simulate(folder("x25519", "coordinates"), tests=["point"])


def test_nor_do_traces_that_part_ways(folder):
    subject = subject_of(folder("x25519", "scalar"))
    scope = Scope(subject, False, np.random.default_rng(0))
    with pytest.raises(Unproved, match="different paths"):
        scope.record({"peer": scope.random_words(8)})


def test_t_is_welchs_and_the_threshold_grows_with_the_samples():
    traces, classes = np.random.default_rng(0).normal(5, 2, (600, 3)), np.arange(600) % 3 == 0
    (moments := Moments(3)).add(traces, classes)
    a, b = traces[~classes], traces[classes]
    assert np.allclose(moments.t(), (a.mean(0) - b.mean(0)) / np.sqrt(a.var(0, ddof=1) / 400 + b.var(0, ddof=1) / 200))
    assert [round(threshold(each), 1) for each in (1, 4000, 500_000)] == [4.4, 6.0, 6.7]


def test_noise_in_the_sums_gives_t_its_usual_spread():
    (moments := Moments(20_000)).add(np.ones((600, 20_000)), np.arange(600) % 2)
    assert 0.97 < moments.t(16, np.random.default_rng(0)).std() < 1.03


@pytest.fixture
def recorded(tmp_path):
    traces = np.random.default_rng(0).normal(1e6, 4, (2000, 50))
    traces[::2, 17] += 2
    arrays = {"traces": traces, "flat": traces[0], "few": traces[:9], "text": np.array([["a"]]), "nan": traces * np.nan}
    arrays |= {"dead": traces * 0, "tiny": traces * 1e-12, "huge": traces * 1e160}
    for name, array in (arrays | {"halves": np.arange(2000) < 1000, "three": np.arange(2000) % 3}).items():
        np.save(tmp_path / name, array)
    (tmp_path / "other.npy").write_text("1,2,3\n")
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY\x01\x00\x10\x00{'descr': ('<f8\n")
    return tmp_path


@pytest.mark.parametrize("name", ["traces", "tiny"])
def test_recorded_traces(recorded, name):
    result = invoke(f"leakage --traces {recorded}/{name}.npy --json")
    (test,) = json.loads(result.stdout)["tests"]
    assert result.exit_code == 1 and [each["sample"] for each in test["leaks"]] == [17] and len(test["t"]) == 50
    assert invoke(f"leakage --traces {recorded}/traces.npy --classes {recorded}/halves.npy").exit_code == 0


@full
def test_the_name_of_a_file_stays_text_in_the_report(recorded):
    traces = (recorded / "traces.npy").rename(recorded / "<b>&.npy")
    write_leakage_report(analyse(traces), recorded / "report.html")
    assert "<h1>Leakage of &lt;b&gt;&amp;.npy</h1>" in (recorded / "report.html").read_text()


def test_an_attack_on_recorded_traces(folder, tmp_path):
    code, draw = folder("x25519", "coordinates"), np.random.default_rng(0)
    subject = subject_of(code)
    points = np.array([[*each] for each in islice(subject.points(), 1000, 1600)], np.uint8)
    np.save(tmp_path / "points", points)
    for is_frozen in (True, False):
        scope, filled = Scope(subject, is_frozen, draw), np.resize(points, (3, LANES, 32))
        traces = np.concatenate([scope.record({"peer": in_lanes(each)}).T.copy() for each in filled])[:600]
        np.save(tmp_path / "traces", (traces + draw.normal(0, 8, traces.shape)).astype(np.int16))
        evaluation = analyse(tmp_path / "traces.npy", peers=tmp_path / "points.npy", folder=code)
        assert evaluation.attack.succeeds == is_frozen
    wrong = {"is no public key": points[:, ::-1], "are the same": points[[0] * 600], "should have 32": points / 2}
    for reason, peers in wrong.items():
        np.save(tmp_path / "points", peers)
        with pytest.raises(InputError, match=reason):
            analyse(tmp_path / "traces.npy", peers=tmp_path / "points.npy", folder=code)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "name a library"),
        ("--traces {}/missing.npy", "No such file"),
        ("--traces {}/other.npy", "no array of numbers"),
        ("--traces {}/flat.npy", "a row of numbers for each trace"),
        ("--traces {}/text.npy", "a row of numbers for each trace"),
        ("--traces {}/few.npy", "Give 512 rows or more"),
        ("--traces {}/nan.npy", "not finite"),
        ("--traces {}/huge.npy", "not finite"),
        ("--traces {}/cut.npy", "no array of numbers"),
        ("--traces {}/dead.npy", "all traces are the same"),
        ("--traces {0}/traces.npy --classes {0}/three.npy", "the class 0 or 1"),
        ("--traces {0}/traces.npy --classes {0}/flat.npy", "for each of 2,000 traces"),
        ("--traces {0}/traces.npy --peers {0}/traces.npy", "needs the folder"),
        ("--traces {}/traces.npy --frozen", "--frozen does not go with recorded traces"),
        ("{} --traces 10", "out of range"),
        ("{} --traces 0.5k", "500 traces are out of range"),
        ("{} --traces 2e9", "2,000,000,000 traces are out of range"),
        ("{} --traces 5.000", "is no count"),
        ("{} --traces 1,5M", "is no count"),
        ("{} --traces 5000000M", "out of range"),
        ("{} --noise nan", "from 0 to 1,000"),
        ("{} --faults 0", "out of range"),
        ("{0} -o {0}/report.pdf", "Use -o report.html"),
        ("{}", "Give a folder that limbsmith wrote"),
    ],
)
def test_refusals(recorded, options, reason):
    assert reason in refusal(recorded, "leakage " + options.format(recorded))


def test_folders_and_functions_that_do_not_suit(folder, library, tmp_path):
    code = folder("x25519", "coordinates")
    assert "--protect" in refusal(tmp_path, f"leakage {library()}")
    assert "no model of atmega2560" in refusal(tmp_path, f"leakage {library(target='atmega2560')}")
    assert "Did you mean ls_x25519_protected?" in refusal(tmp_path, f"leakage {code} --function x2519")
    assert "no protected signing" in refusal(tmp_path, f"leakage {code} --faults 10")


def test_a_window_that_is_too_long_is_refused(folder):
    subject = subject_of(folder("x25519", "coordinates"))
    subject.__dict__["window"] = subject.window._replace(turns=lockstep.MOST_SAMPLES // 1000)
    with pytest.raises(Unproved, match="more than 65,536 instructions"):
        Scope(subject, True, np.random.default_rng(0)).record({})


@full
def test_no_fault_in_the_scalar_multiplication_releases_a_signature(folder):
    positions = 1000
    checked = skip_instructions(folder("ed25519"), positions=positions)
    assert checked.in_multiplication > positions / 2 and checked.refused > positions / 2
    assert not any(each.in_multiplication for each in checked.released)
    unchecked = skip_instructions(folder("ed25519", "scalar"), positions=40)
    assert sum(each.in_multiplication for each in unchecked.released) > 10
    printed = json.loads(unchecked.to_json())
    assert (printed["format"], printed["passed"], len(printed["released"])) == (1, False, len(unchecked.released))
