"""The command line: refusals, Ctrl-C, `--check`, and the same bytes for the same request."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from limbsmith.generator.cli.app import app
from limbsmith.generator.targets import TARGETS
from support import ROOT, limbsmith, snapshot
from typer.testing import CliRunner

full = pytest.mark.full
LIBRARY = "library --target cortex-m4 --protocol x25519"
KERNEL = "kernel --target cortex-m4 --prime 2^255-19"
ADD = f"{KERNEL} --op add"
INTERRUPTED = "limbsmith: interrupted. Nothing was written.\n"


def invoke(line, *more):
    """Run a command in this process, which saves a second. An exception that would be a traceback fails the test."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        return CliRunner().invoke(app, [*shlex.split(line), *map(str, more)], catch_exceptions=False)
    finally:
        signal.signal(signal.SIGINT, handler)


def refusal(root, line, *more):
    """The one line of a request that is refused and changes nothing below `root`."""
    before = snapshot(root)
    result = invoke(line, *more)
    assert (result.exit_code, result.stdout) == (2, "")
    assert snapshot(root) == before
    (message,) = result.stderr.splitlines()
    assert message.startswith("limbsmith: ")
    return message


@pytest.fixture
def out(generate, tmp_path):
    """A folder with earlier output, and a file of the user's."""
    folder = shutil.copytree(generate("kernel", "--prime", "2^255-19", "--op", "add"), tmp_path / "out")
    (folder / "main.c").write_text("int main;\n")
    return folder


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{ADD} --registers 7", "--registers 8"),
        (f"{LIBRARY} --registers 0", "--registers 8"),
        (f"{LIBRARY} --registers -1", "--registers 8"),
        (f"{LIBRARY} --registers 15", "--registers 14"),
        (f"{ADD} --registers 14 --reserve r9", "--registers 13"),
        (f"{ADD} --reserve r4,r5,r6,r7,r8,r9,r10", "at most 6"),
        (f"{ADD} --reserve r0", "r4 to r11"),
        (f"{ADD} --reserve r6-r4", "r4 to r11"),
        (f"{ADD} --reduction ''", "unknown reduction"),
        ("library --target cortex-m4 --protocol Curve448 --only x", "Choose from: ls_x448,"),
        (f"{ADD} --reserve sp", "r4 to r11"),
        (f"{ADD} --reserve r99", "r4 to r11"),
        ("library --target cortex-m44 --protocol x25519", "Did you mean cortex-m4?"),
        ("library --target cortex-m4 --protocol x2551", "Did you mean x25519?"),
        ("library --target cortex-m4 --protocol ''", "x25519"),
        (f"{KERNEL} --op mull", "Did you mean mul?"),
        (f"{ADD} --schedule strip", "Did you mean strips?"),
        (f"{ADD} --schedule strips:e=0", "e=N"),
        (f"{ADD} --optimize sped", "Did you mean speed?"),
        (f"{ADD} --select masks", "Did you mean mask?"),
        (f"{ADD} --effort -1", "out of range"),
        (f"{ADD} --effort nan", "out of range"),
        (f"{LIBRARY} --prefix 9lives_", "--prefix lives_"),
        (f"{LIBRARY} --prefix my-lib_", "--prefix my_lib_"),
        (f"{LIBRARY} --prefix ../", "not a C identifier"),
        (f"{LIBRARY} --prefix 'a\n#error'", "not a C identifier"),
        (f"{LIBRARY} --prefix é_", "not a C identifier"),
        (f"{LIBRARY} --prefix {'x' * 300}", "not a C identifier"),
        ("kernel --target cortex-m4 --op add --prime 2^255-21", "prime"),
        ("kernel --target cortex-m4 --op add --prime 2^255-", "2^255-"),
        ("kernel --target cortex-m4 --op add", "--prime"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(out, line, says):
    for folder in (out, out.parent / "new"):
        assert says in refusal(out.parent, line, "-o", folder)


@pytest.mark.parametrize("place", ["main.c", "main.c/below", "loop/below", "x" * 300])
def test_an_unwritable_folder_is_refused(out, place):
    (out / "loop").symlink_to("loop")
    assert f"cannot write to {out / place}: " in refusal(out, ADD, "-o", out / place)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused(out):
    out.chmod(0o555)
    assert "Permission denied" in refusal(out, ADD, "-o", out)


def test_a_file_in_the_way_is_named(out):
    (out / "ls_fe_neg.S").write_text("mine")
    assert "ls_fe_neg.S is in the way" in refusal(out, f"{KERNEL} --op neg", "-o", out)


DAMAGE = {
    "empty": lambda text: b"",
    "cut short": lambda text: text[: len(text) // 2],
    "binary": lambda text: bytes(range(256)),
    "a list": lambda text: b"[]",
    "someone else's": lambda text: b'{"name": "a web app"}',
    "nested deeply": lambda text: b"[" * 100_000,
    "a bad number": lambda text: text.replace(b'"0x7f', b'"0xzz'),
    "a missing key": lambda text: text.replace(b'"functions"', b'"fun"'),
}


@pytest.mark.parametrize("command", [f"{ADD} -o", f"{LIBRARY} -o", "verify", "bench"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_manifest_is_refused(out, command, damage):
    manifest = out / "manifest.json"
    manifest.write_bytes(DAMAGE[damage](manifest.read_bytes()))
    assert "manifest.json" in refusal(out, command, out)


@pytest.mark.parametrize("command", [f"{ADD} -o", "verify", "bench", "leakage"])
def test_a_later_manifest_asks_for_an_upgrade(out, command):
    (out / "manifest.json").write_text('{"format": 2}')
    assert "has format 2, and this release reads up to 1. Upgrade" in refusal(out, command, out)


def test_a_tilde_that_the_shell_left_is_the_home_folder(out, monkeypatch):
    monkeypatch.setenv("HOME", str(out.parent))
    assert invoke(f"{ADD} --output=~/out --check").exit_code == 0


@full
def test_output_survives_a_closed_pipe_and_a_narrow_encoding(tmp_path):
    done = limbsmith(*ADD.split(), "-o", tmp_path / "é", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "Wrote 3 files" in done.stdout
    reader, writer = os.pipe()
    os.close(reader)
    command = [Path(sys.executable).with_name("limbsmith"), "list"]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.parametrize("command", ["verify", "bench"])
@pytest.mark.parametrize("place", [".", "missing", "out/main.c"])
def test_only_output_can_be_verified_and_benched(out, command, place):
    assert str(out.parent) in refusal(out.parent, command, out.parent / place)


@pytest.mark.parametrize("command", [f"{ADD} -o", "verify", "bench"])
def test_files_saved_on_windows_are_still_read(out, command):
    for path in out.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" * (path.suffix == ".json") + path.read_bytes().replace(b"\n", b"\r\n"))
    assert invoke(command, out).exit_code == 0


@pytest.mark.parametrize(
    "line", ["", "frobnicate", "verify", ADD, f"{ADD} -o x --registers many", f"{ADD} -o x --fast"]
)
def test_usage_errors_exit_2(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    result = invoke(line)
    assert result.exit_code == 2
    assert "Usage" in result.output
    assert snapshot(tmp_path) == {}


def test_the_real_command_refuses_in_one_line(out):
    done = limbsmith(*ADD.split(), "--registers", 7, "-o", out)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "limbsmith: 7 registers are too few: kernels need 8. Use --registers 8\n"


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("numba", f"{LIBRARY} -o"),
        ("search/driver.py", f"{LIBRARY} --effort 1000 -o"),
        ("verify/prover", f"{KERNEL} --op invert -o"),
        pytest.param("sympy", f"{LIBRARY} -o", marks=full),
        pytest.param("joblib/parallel.py", f"{LIBRARY} --effort 1000 -o", marks=full),
        pytest.param("verify/toolchain.py", f"{LIBRARY} -o", marks=full),
        pytest.param("thumb2/emulator.py", f"{LIBRARY} -o", marks=full),
        pytest.param("z3/z3core.py", f"{LIBRARY} -o", marks=full),
    ],
)
def test_ctrl_c_exits_2_and_changes_nothing(out, place, line):
    before = snapshot(out)
    command = [sys.executable, Path(__file__).with_name("interrupter.py"), place, *line.split(), out]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert [each for each in done.stderr.splitlines(True) if not each.startswith("Searching")] == [INTERRUPTED]
    assert snapshot(out) == before


LOSING_INTERRUPTS = """
import signal, sys, time, types
signal.signal(signal.SIGINT, signal.default_int_handler)
def press():
    signal.raise_signal(signal.SIGINT)
def dropped():
    type("Doomed", (), {"__del__": lambda self: press()})()
    for _ in range(3000):
        time.sleep(0.01)
def disguised():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError from None
sys.modules["limbsmith.generator.cli.app"] = types.SimpleNamespace(app=globals()[sys.argv[1]])
from limbsmith.generator.cli import main
main()
"""


@pytest.mark.parametrize("how", ["dropped", "disguised"])
def test_ctrl_c_gets_through_code_that_loses_it(how):
    done = subprocess.run([sys.executable, "-c", LOSING_INTERRUPTS, how], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, INTERRUPTED)


def test_a_terminal_shows_the_search_and_gets_its_cursor_back_after_ctrl_c(tmp_path):
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("limbsmith"), *f"{KERNEL} --op mul --effort 1000 -o out".split()]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)

    def read_until(text):
        screen = b""
        while text not in screen:
            screen += os.read(ours, 4096)
        return screen

    try:
        read_until(b"Searching")
        process.send_signal(signal.SIGINT)
        assert b"\x1b[?25h" in read_until(b"interrupted")
        assert process.wait(600) == 2
    finally:
        process.kill()
        os.close(ours)
    assert snapshot(tmp_path) == {}


def test_check_accepts_fresh_output_beside_other_files(out):
    result = invoke(ADD, "-o", out, "--check")
    assert (result.exit_code, result.stdout) == (0, f"{out} is up to date\n")


@pytest.mark.parametrize("name", ["ls_fe_add.S", "limbsmith.h", "manifest.json"])
@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text(path.read_text() + " ")])
def test_check_names_a_stale_file_and_leaves_it(out, name, change):
    change(out / name)
    before = snapshot(out)
    result = invoke(ADD, "-o", out, "--check", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (1, {"stale": [name]})
    assert snapshot(out) == before


def test_check_fails_for_another_request_and_for_a_missing_folder(out):
    assert invoke(ADD, "--reserve", "r9", "-o", out, "--check").exit_code == 1
    assert invoke(ADD, "-o", out / "missing", "--check").exit_code == 1
    assert not (out / "missing").exists()


@pytest.mark.parametrize("target", TARGETS)
def test_the_checked_in_library_is_up_to_date(target):
    result = invoke(f"library --target {target} --protocol x25519", "-o", ROOT / "generated" / target, "--check")
    assert result.exit_code == 0, f"{result.output}Run `make generated`."


@pytest.mark.parametrize(
    "line",
    [
        f"{KERNEL} --op sqr,swap --registers 10 --effort 0.01",
        pytest.param(f"{LIBRARY} --fpu --registers 11 --effort 0.005 --seed 3", marks=full),
    ],
)
def test_one_request_gives_the_same_bytes_anywhere(tmp_path, line):
    surroundings = {
        "one": {"PYTHONHASHSEED": "1"},
        "twö words": {"PYTHONHASHSEED": "2", "LOKY_MAX_CPU_COUNT": "1", "LC_ALL": "C", "COLUMNS": "30"},
    }
    for name, changes in surroundings.items():
        done = limbsmith(*line.split(), "-o", tmp_path / name, env=os.environ | changes)
        assert done.returncode == 0, done.stderr
    first, second = (snapshot(tmp_path / name) for name in surroundings)
    assert first == second


def test_spelling_does_not_change_the_output(tmp_path):
    plain = invoke(f"{KERNEL} --op add --op mul-word --reserve r7,r9 --json -o", tmp_path)
    assert json.loads(plain.stdout) == json.loads((tmp_path / "manifest.json").read_text())
    for line in (
        "--target Cortex-M4 --prime ' 2**255 - 19 ' --op MUL_WORD --op Add --reserve 'R9, r7' --optimize Balanced",
        f"--target ' cortex_m4' --prime {2**255 - 19:#X} --op 'add, mul-word,add' --reserve sb --reserve r7",
    ):
        result = invoke(f"kernel {line} --check -o", tmp_path)
        assert result.exit_code == 0, result.output


def test_a_second_request_says_which_files_it_removed(tmp_path):
    request = ("kernel", "--target", "cortex-m4", "--prime", "2^61-1", "--reserve", "R4-r6", "-o", tmp_path)
    first, second = (limbsmith(*request, "--op", op, "--effort", "0") for op in ("add", "sub"))
    assert "-ffixed-r4 -ffixed-r5 -ffixed-r6" in first.stdout
    assert "Removed" not in first.stdout
    assert "wrote there: ls_fe_add.S." in second.stdout
