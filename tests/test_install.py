"""limbsmith as a package: installed away from the checkout, on a machine with no compiler."""

import os
import shlex
import shutil
import sys
import sysconfig
import tomllib
import venv

import pytest
from firmware.tools import attempt, quietly
from support import ROOT

COMMANDS = [
    "library --target cortex-m4 --protocol x25519 -o out",
    'kernel --target cortex-m4 --prime "2^255-19" --op mul --op sqr --reserve r7,r9 -o kernels',
    "verify out",
    "bench out",
]
PACKAGING = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FOLDERS = list(PACKAGING["package-dir"].values())


def test_every_package_and_data_file_is_listed_for_the_wheel():
    files = [each for name in FOLDERS for each in (ROOT / name).rglob("*") if "__pycache__" not in each.parts]
    packages = {".".join(("limbsmith", *each.relative_to(ROOT).parent.parts)) for each in files if each.suffix == ".py"}
    assert packages == {*PACKAGING["packages"]}
    data = [each for each in files if each.is_file() and each.suffix != ".py" and each.name != "LICENSE"]
    patterns = [pattern for listed in PACKAGING["package-data"].values() for pattern in listed]
    assert [each for each in data if not any(map(each.match, patterns))] == []


def pip(python, *arguments):
    done = attempt(sys.executable, "-m", "pip", "--python", python, *arguments)
    assert done.returncode == 0, done.stderr


def from_a_wheel(source):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    (wheel,) = (source / "dist").iterdir()
    return wheel


def from_a_git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q", "-b", "main"], ["add", "."], [*author, "commit", "-q", "-m", "Snapshot"]):
        quietly("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.full
@pytest.mark.parametrize("package", [from_a_wheel, from_a_git_url])
def test_the_commands_work_when_installed_with_nothing_else_on_the_path(tmp_path, monkeypatch, package):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source, home, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".[!g]*", ".git", "build", "dist", "*.egg-info"))
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    pip(python, "install", "--no-deps", package(source))
    shutil.rmtree(source)
    # The dependencies are borrowed. A folder named in a .pth file has its own ignored, so the checkout stays unseen.
    (site,) = home.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    work.mkdir()
    bare = {"cwd": work, "env": os.environ | {"PATH": str(home / "bin")}}

    listing = "import limbsmith.generator, limbsmith.verify; print(*limbsmith.__path__)"
    assert quietly(python, "-c", listing, **bare).strip() == str(site / "limbsmith")
    assert (site / "limbsmith" / "schedules" / "plans" / "cortex-m4.json").is_file()
    runs = [attempt("limbsmith", *shlex.split(line), **bare) for line in COMMANDS]
    assert [each.stderr for each in runs if each.returncode] == []
    printed = [each.stdout for each in runs]
    assert "Wrote" in printed[0]
    assert "-ffixed-r7 -ffixed-r9" in printed[1]
    assert "ls_x25519: proved" in printed[2]
    assert "All tests pass" in printed[3]
