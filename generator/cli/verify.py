"""`limbsmith verify`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ... import verify as verifier
from . import FAILED
from .console import AsJson, print_json, print_verdict


def verify(
    path: Annotated[Path, typer.Argument(help="A folder that limbsmith wrote, or one assembly file.")],
    contract: Annotated[Path | None, typer.Option(help="The file's contract, if it has none in its comments.")] = None,
    elf: Annotated[Path | None, typer.Option(help="Your linked firmware, to verify in place of a fresh build.")] = None,
    toolchain: Annotated[str, typer.Option(help="built-in, or gnu for syntax that only GNU as takes.")] = "built-in",
    include: Annotated[list[Path] | None, typer.Option("--include", "-I", help="A folder of headers.")] = None,
    define: Annotated[list[str] | None, typer.Option("--define", "-D", help="A macro: NAME or NAME=VALUE.")] = None,
    as_json: AsJson = False,
) -> None:
    """Prove the files as they are now, or your own build of them."""
    tools = verifier.Toolchain(toolchain, include or (), define or ())
    verdicts = verifier.verify(path, contract, elf=elf, toolchain=tools)
    if as_json:
        print_json([asdict(each) for each in verdicts])
    else:
        for verdict in verdicts:
            print_verdict(verdict)
            if verdict.terms:
                print("  contract:", *verdict.terms, sep="\n    ")
    if any(each.failed for each in verdicts):
        raise typer.Exit(FAILED)
