"""What the commands print, and how they end."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, NoReturn, ParamSpec

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.table import Table

from ...verify import InputError, Unproved, Verdict
from ..errors import RequestError
from ..output import ProofError
from ..search.driver import Progress
from . import FAILED, REFUSED

MOST_FINDINGS = 10
Arguments = ParamSpec("Arguments")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def stop(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(status)


def guarded(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Turn the errors that users can cause into one line and an exit status."""

    @wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (RequestError, InputError) as error:
            stop(f"limbsmith: {error}", REFUSED)
        except BrokenPipeError:
            # The reader has had enough, as `head` has. Typer then ends quietly.
            raise
        except OSError as error:
            stop(f"limbsmith: {error.filename or 'cannot go on'}: {error.strerror}", REFUSED)
        except ProofError as error:
            stop(f"limbsmith: the generated code was not proved, so nothing was written. {error}", FAILED)
        except Unproved as error:
            stop(f"limbsmith: {error}", FAILED)

    return run


@contextmanager
def progress_bar(title: str = "Searching") -> Iterator[Progress]:
    """A bar on standard error, which appears only once there is progress to show."""
    console = Console(stderr=True)
    bar = ProgressBar(console=console, transient=console.is_terminal)
    task = bar.add_task(title)

    def show(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Numbers are set to the right. Nothing is cut to fit the terminal."""
    listed = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, heading in enumerate(headings):
        table.add_column(heading, justify="right" if any(not isinstance(row[i], str) for row in listed) else "left")
    for row in listed:
        table.add_row(*map(_cell, row))
    Console(width=1000, markup=False, highlight=False).print(table)


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def print_steps(symbol: str, steps: int, state_bytes: int, total_cycles: int) -> None:
    print(f"{symbol} is the worst of {steps} steps on {state_bytes} bytes of state: {total_cycles:,} cycles in all.")


def print_verdict(verdict: Verdict) -> None:
    print(f"{verdict.symbol}: {verdict.status}" + "".join(f", assuming {each}" for each in verdict.assumes))
    for where in verdict.edited[:5]:
        print(f"  {where}: this instruction is not the one that was generated")
    if verdict.reason:
        print(f"  {verdict.where}: {verdict.reason}" if verdict.where else f"  {verdict.reason}")
    for claim in verdict.checked:
        print(f"  checked: {claim}")
    for finding in verdict.findings[:MOST_FINDINGS]:
        print(f"  {finding}")
    if (more := len(verdict.findings) - MOST_FINDINGS) > 0:
        print(f"  and {more} more, which --json lists")
    if found := verdict.counterexample:
        print("  failing input:")
        for name, value in found.inputs.items():
            print(f"    {name} = {value}")
        if found.same_buffers:
            print(f"    same buffers: {', '.join(found.same_buffers)}")
        if found.registers:
            print(f"    on entry: {' '.join(f'{name}={value}' for name, value in found.registers.items())}")
        print(f"  with that input, {found.failure}")
