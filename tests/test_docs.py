"""What the docs tell users to type, and the names that they promise."""

import importlib
import re
import shlex

import pytest
import typer
from limbsmith.generator.cli.app import app
from support import ROOT

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").glob("*/README.md")])
PACKAGES = ("generator", "schedules", "verify", "verify.leakage")


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(app).commands


def test_each_command_line_parses(commands):
    text = re.sub(r"\s*\\\n\s*", " ", "".join(each.read_text() for each in PAGES))
    lines = re.findall(r"(?m)^ *limbsmith +(\w+) +(\S.*?)(?: {3,}.*)?$", text)
    typed = [(name, shlex.split(rest)) for name, rest in lines if name in commands]
    assert {name for name, _ in typed} >= commands.keys() - {"list"}
    for name, arguments in typed:
        commands[name].make_context(name, arguments)


def test_each_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            path = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if path.is_file() else []
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            broken += [f"{page.name}: {file}#{anchor}"] * (not path.exists() or anchor not in ("", *anchors))
    assert broken == []


def test_each_command_has_a_public_function(commands):
    text = (ROOT / "docs" / "python.md").read_text()
    assert commands.keys() <= {*re.findall(r"(?m)^\| `(\w+)` \| `limbsmith\.", text)}
    for package, name in re.findall(r"`(limbsmith(?:\.\w+)+)\.(\w+)`", text[text.index("| Command") :]):
        assert name in importlib.import_module(package).__all__


@pytest.mark.parametrize("package", PACKAGES)
def test_each_public_name_is_described(package):
    module = importlib.import_module(f"limbsmith.{package}")
    defined = [each for name in module.__all__ if callable(each := getattr(module, name))]
    # A dataclass with no docstring gets its signature as one.
    bare = [each.__name__ for each in defined if not each.__doc__ or each.__doc__.startswith(f"{each.__name__}(")]
    assert defined and not bare
