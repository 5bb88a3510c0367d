"""The list of commands."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from . import bench, explore, fpga, generate, leakage, listing, tune, verify
from .console import guarded

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Rich sets help in columns, which leave a description 20 characters of a usual terminal.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: list[Callable[..., None]] = [
    generate.library,
    generate.kernel,
    generate.dropin,
    fpga.fpga,
    verify.verify,
    bench.bench,
    explore.explore,
    tune.tune,
    leakage.leakage,
    listing.list,
]


def _with_home(command: Callable[..., None]) -> Callable[..., None]:
    """A shell leaves the `~` of `--output=~/out` as it is, and a folder of that name is a trap for `rm`."""

    def expanded(value: object) -> object:
        if isinstance(value, list):
            return [*map(expanded, value)]
        return Path(os.path.expanduser(value)) if isinstance(value, Path) else value

    @wraps(command)
    def run(**values: object) -> None:
        command(**{name: expanded(value) for name, value in values.items()})

    return run


for command in COMMANDS:
    app.command(short_help=command.__doc__)(guarded(_with_home(command)))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"limbsmith {version('limbsmith')}")
        raise typer.Exit


@app.callback()
def limbsmith(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Scheduled, machine-proved assembly for elliptic curves on small processors.

    Exit status: 0 done; 1 refuted, unknown, stale or leaking; 2 a request that cannot be met.
    """
