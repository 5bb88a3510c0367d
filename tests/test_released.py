"""A program that was written against a release keeps working. Fields of results are also the keys of `--json`."""

import importlib
import inspect
import json

import typer
from limbsmith.generator.cli.app import app
from support import ROOT
from test_docs import PACKAGES

RELEASED = json.loads((ROOT / "tests" / "released.json").read_text())


def parameters(thing):
    """Their names. One that can be given by position has its place after an @, and an optional one ends in ?."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [
        each.name + f"@{at}" * (each.kind != each.KEYWORD_ONLY) + "?" * (each.default is not each.empty)
        for at, each in enumerate(inspect.signature(thing).parameters.values())
    ]


def functions():
    modules = {package: importlib.import_module(f"limbsmith.{package}") for package in PACKAGES}
    return {
        f"{package}.{name}": parameters(getattr(module, name))
        for package, module in modules.items()
        for name in module.__all__
    }


def commands():
    return {
        name: [word for each in command.params for word in (*each.opts, *each.secondary_opts) if word.startswith("-")]
        for name, command in typer.main.get_command(app).commands.items()
    }


def missing(released, present):
    gone = [name for name in released if name not in present]
    return gone + [
        f"{name}: {word}"
        for name, words in released.items()
        for word in words.split()
        if word not in present.get(name, ())
    ]


def test_each_released_name_keeps_its_parameters_and_needs_no_more():
    present = functions()
    assert missing(RELEASED["python"], present) == []
    required = {name: " ".join(x for x in present[name] if not x.endswith("?")) for name in RELEASED["python"]}
    assert missing(required, {name: words.split() for name, words in RELEASED["python"].items()}) == []


def test_each_released_command_keeps_its_options():
    assert missing(RELEASED["commands"], commands()) == []


def test_a_lost_name_or_parameter_is_noticed():
    assert missing({"f": "a@0 b?", "g": ""}, {"f": ["a@0", "c?"]}) == ["g", "f: b?"]
