"""`limbsmith tune` and `--plan`."""

import json
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from limbsmith.generator import Options, RequestError, kernel, library, tune
from limbsmith.generator.api import draft_kernel
from limbsmith.generator.options import Setup
from limbsmith.generator.plans import read_plan
from limbsmith.generator.search import restarts
from support import ROOT, limbsmith

TARGET = "cortex-m4"
WIDE = {"ops": ["mul-wide"], "bits": 160}
ARGUMENTS = ("--target", TARGET, "--op", "mul-wide", "--bits", "160", "--registers", "9")


def tuned(path, effort=0.1, **options):
    return tune(TARGET, path, **WIDE, options=Options(**{"registers": 9, "effort": effort, **options}))


def replayed(path, **options):
    setup = Setup(TARGET, Options(**{"registers": 9, "plan": path, **options}))
    draft_kernel(setup, None, **WIDE)
    return [each.candidate for each in setup.searcher.solutions.values()]


@pytest.fixture(scope="module")
def plan_text(tmp_path_factory):
    return tuned(tmp_path_factory.mktemp("plan") / "mine.plan.json").book.to_json()


@pytest.fixture
def plan(plan_text, tmp_path):
    (path := tmp_path / "mine.plan.json").write_text(plan_text)
    return path


@pytest.fixture
def no_search(monkeypatch):
    return lambda: monkeypatch.setattr(restarts, "Run", None)


def edit(path, **changes):
    book = json.loads(path.read_text())
    book["plans"][0].update(changes)
    path.write_text(json.dumps(book))


def test_a_plan_replays_the_code_that_was_found(plan, no_search):
    searched = kernel(TARGET, None, options=Options(registers=9, effort=0.1), **WIDE)
    no_search()
    again = kernel(TARGET, None, options=Options(registers=9, plan=plan), **WIDE)
    assert again.manifest.command.endswith("--registers 9 --plan mine.plan.json")
    for name, text in searched.sources.items():
        assert text.partition("SPDX")[2] == again.sources[name].partition("SPDX")[2]


@pytest.mark.full
def test_a_library_with_a_comb_of_its_own_is_tuned_and_replayed(tmp_path):
    request = "--target", TARGET, "--protocol", "x25519", "--only", "x25519_public", "--comb", "3x2"
    done = limbsmith("tune", *request, "--effort", "0.001", "-o", "p.json", "--json", cwd=tmp_path)
    replay = json.loads(done.stdout)["replay"]
    assert "--comb 3x2" in replay
    assert limbsmith(*replay.split()[1:], cwd=tmp_path).returncode == 0


def test_kernels_have_no_comb_to_tune(tmp_path):
    with pytest.raises(RequestError, match="--comb and --wnaf are for a protocol's tables"):
        tuned(tmp_path / "p.json", comb="3x2")


def test_the_command_shows_progress_and_says_how_to_replay(tmp_path):
    done = limbsmith("tune", *ARGUMENTS, "--effort", "1", "-o", "p.json", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    (piece,) = result["pieces"]
    assert piece["after"] < piece["before"]
    assert done.stderr.splitlines()[-1] == f"100%  best cost {piece['after']:,.1f}"
    replay = result["replay"].split()[1:]
    assert "proved" in limbsmith(*replay, cwd=tmp_path).stdout
    assert limbsmith(*replay, "--check", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_best_result(number, tmp_path):
    path = tmp_path / "p.json"
    command = [Path(sys.executable).with_name("limbsmith"), "tune", *ARGUMENTS, "--effort", "1000", "-o", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        shown = float(process.stderr.readline().split()[-1])
        process.send_signal(number)
        out, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "Interrupted. Wrote the best so far" in out
    assert round(replayed(path)[0].cost / 16, 1) <= shown
    assert list(tmp_path.iterdir()) == [path]


def test_a_schedule_that_never_returns_can_be_interrupted(tmp_path):
    source = "import os, signal\ndef f(site):\n    while True:\n        os.kill(os.getpid(), signal.SIGINT)"
    (tmp_path / "mine.py").write_text(source)
    done = limbsmith("tune", *ARGUMENTS, "--schedule", "mine.py:f", "-o", "p.json", cwd=tmp_path, timeout=300)
    assert (done.returncode, done.stderr) == (2, "limbsmith: interrupted. Nothing was written.\n")
    assert not (tmp_path / "p.json").exists()


@pytest.mark.full
def test_a_stopped_library_has_a_plan_for_every_piece(tmp_path, no_search):
    stop, path = threading.Event(), tmp_path / "p.json"
    options = {"registers": 11}
    result = tune(
        TARGET, path, protocols=["x25519"], options=Options(**options), report=lambda *_: stop.set(), stop=stop
    )
    assert result.interrupted
    no_search()
    assert "--plan p.json" in library(TARGET, ["x25519"], Options(plan=path, **options)).manifest.command


def test_going_on_starts_from_the_plan_and_leaves_it_alone(plan, plan_text, tmp_path):
    (cost,) = (each.cost / 16 for each in replayed(plan))
    assert tuned(tmp_path / "fresh.json", effort=0).pieces[0].after > cost
    (piece,) = tuned(tmp_path / "next.json", effort=0.01, plan=plan).pieces
    assert piece.after <= piece.before == cost
    assert plan.read_text() == plan_text


def test_one_file_holds_several_requests(plan):
    before = replayed(plan)[0].genome
    result = tuned(plan, effort=0.01, registers=12)
    assert [each.budget for each in result.unused] == ["9 registers"]
    assert replayed(plan)[0].genome == before
    assert replayed(plan, registers=12)


def test_a_plan_for_another_request_says_what_it_is_for(plan):
    with pytest.raises(RequestError, match=r"(?s)no plan that fits mul-wide, 5 words \(10 registers\).*--registers 9"):
        replayed(plan, registers=10)
    assert replayed(plan, registers=10, effort=0)


def test_a_plan_from_a_release_with_other_graphs_still_opens(plan):
    edit(plan, graph="000000000000", added_later=1)
    with pytest.raises(RequestError, match="built this piece differently"):
        replayed(plan)
    assert [each.title for each in tuned(plan, effort=0).unused] == ["mul-wide, 5 words (9 registers)"]
    assert len(read_plan(plan, TARGET).plans) == 2


def test_a_byte_order_mark_and_crlf(plan, plan_text):
    before = replayed(plan)[0].genome
    plan.write_text(plan_text, "utf-8-sig", newline="\r\n")
    assert replayed(plan)[0].genome == before


DAMAGE = {
    "repeated node": lambda entries: [entries[1], *entries[1:]],
    "huge node": lambda entries: ["9" * 5000, *entries[1:]],
    "negative node": lambda entries: ["-1", *entries[1:]],
    "too short": lambda entries: entries[:-1],
    "too long": lambda entries: [*entries, str(len(entries))],
    "end first": lambda entries: [entries[-1], *entries[:-1]],
    "large choice": lambda entries: [entries[0].partition(":")[0] + ":64", *entries[1:]],
    "huge choice": lambda entries: [entries[0].partition(":")[0] + ":4294967296", *entries[1:]],
    "forgoes all registers": lambda entries: [*entries[:-1], f"{len(entries) - 1}:63"],
    "empty": lambda entries: [],
}


@pytest.mark.parametrize("effort", [None, 0])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_order_is_refused(damage, effort, plan, plan_text):
    edit(plan, order=" ".join(DAMAGE[damage](json.loads(plan_text)["plans"][0]["order"].split())))
    with pytest.raises(RequestError, match="is damaged"):
        replayed(plan, effort=effort)


def test_any_permutation_gives_proved_code(plan, plan_text, tmp_path):
    draw, last = random.Random(1), len(json.loads(plan_text)["plans"][0]["order"].split()) - 1
    entries = [f"{node}:{draw.randrange(64)}" for node in draw.sample(range(last), last)]
    edit(plan, order=" ".join([*entries, str(last)]))
    output = kernel(TARGET, None, options=Options(registers=9, plan=plan), **WIDE)
    assert [each.status for each in output.write(tmp_path / "out")] == ["proved"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: text + " " * (16 << 20), "too large"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2.*Upgrade"),
        (lambda text: text.replace('"format": 1,', ""), 'it has no "format"'),
        (lambda text: text.replace('"target": "cortex-m4"', '"target": "neon"'), "for neon, not for cortex-m4"),
        (lambda text: text.replace("5 words", "\\u001b[2J"), "is damaged"),
        (lambda text: (ROOT / "generated" / TARGET / "manifest.json").read_text(), "is not a plan"),
    ],
)
def test_a_file_that_is_no_plan_is_refused_and_never_overwritten(change, message, plan, plan_text):
    plan.write_text(text := change(plan_text))
    with pytest.raises(RequestError, match=message):
        replayed(plan)
    with pytest.raises(RequestError, match="in the way"):
        tuned(plan)
    assert plan.read_text() == text


def test_bad_requests_are_refused_before_the_search(tmp_path, no_search):
    no_search()
    with pytest.raises(RequestError, match="cannot write"):
        tuned(tmp_path / "absent" / "p.json")
    with pytest.raises(RequestError, match="is not a file"):
        tuned(tmp_path)
    with pytest.raises(RequestError, match="cannot read the plan"):
        tuned(tmp_path / "p.json", plan=tmp_path / "absent.json")
    for request in ({}, {"protocols": ["x25519"], **WIDE}):
        with pytest.raises(RequestError, match=r"either kernels.*or a library"):
            tune(TARGET, tmp_path / "p.json", **request)
    assert not list(tmp_path.iterdir())
