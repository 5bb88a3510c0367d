"""`limbsmith explore`."""

from __future__ import annotations

import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..errors import RequestError
from ..explore.comparison import Comparison
from ..explore.files import check_destinations
from ..explore.sweep import OPERATIONS, compare_schedules
from ..options import Options
from . import options
from .console import AsJson, print_table, progress_bar

COLUMNS = ("schedule", "registers", "cycles", "loads", "stores", "spills", "bytes", "stack", "floor", "over_floor")
PAPER_COLUMNS = ("paper_loads", "paper_stores")

Budgets = Annotated[
    list[str] | None,
    typer.Option(help="The budgets: one, a range such as 8..14, or a list such as 8,10,14. Default: the largest."),
]
Schedules = Annotated[
    list[str] | None,
    typer.Option(help="A schedule, as for kernel. Repeat it for more. Default: the named ones, and searched."),
]
Effort = Annotated[float | None, typer.Option(help="How long to search for each cell. The default keeps it quick.")]
File = Annotated[Path | None, typer.Option("--output", "-o", help="Write a report (.html) or an overview (.svg).")]


@options.takes_options(
    *("max_flash", "max_stack", "only", "layout", "comb", "wnaf", "select", "prefix", "plan", "extension"),
    *("protect", "countermeasure", *options.OF_FLASH),
)
def explore(
    *,
    target: options.Target,
    op: Annotated[str, typer.Option(help=f"The operation: {', '.join(OPERATIONS)}.")] = "mul",
    prime: options.Prime = None,
    bits: options.Bits = None,
    registers: Budgets = None,
    schedule: Schedules = None,
    effort: Effort = None,
    optimize: Annotated[str | None, typer.Option(help="The goal of every cell. Default: speed.")] = None,
    how: Options,
    output: File = None,
    svg: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each picture into this folder.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Compare schedules across register budgets, and draw why one is faster."""
    if as_json and as_csv:
        raise RequestError("--json and --csv both go to standard output. Give one of the two")
    check_destinations(output, svg)
    budgets = ",".join(registers) if registers else None
    how = replace(how, effort=effort, optimize=optimize)
    with progress_bar("Exploring") as progress:
        comparison = compare_schedules(target, prime, op, budgets, schedule or (), how, bits=bits, progress=progress)
    written = comparison.write(output, svg) if output or svg else []
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if as_json or as_csv:
        print(comparison.to_json() if as_json else comparison.to_csv(), end="")
    else:
        _print_tables(comparison)
    if pictures := [path for path in written if path != output]:
        print(f"Wrote {len(pictures)} pictures to {svg}.", file=sys.stderr)
    if output:
        print(f"Wrote {output}.", file=sys.stderr)


def _print_tables(comparison: Comparison) -> None:
    columns = COLUMNS + PAPER_COLUMNS * any(cell.paper for cell in comparison.cells)
    records = [cell.figures() for cell in comparison.cells]
    print(f"{comparison.title}\n")
    print_table(
        [name.replace("_", " ") for name in columns],
        (["-" if record[name] is None else record[name] for name in columns] for record in records),
    )
    if len(comparison.budgets) > 1:
        print()
        print_table(
            ["cycles, by registers", *map(str, comparison.budgets)],
            ([name, *(cell.cycles for cell in comparison.row(name))] for name in comparison.schedules),
        )
    print("", *comparison.notes, sep="\n")
