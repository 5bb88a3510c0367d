"""`limbsmith tune`."""

from __future__ import annotations

import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from types import FrameType
from typing import Annotated

from rich.console import Console
from rich.progress import Progress as ProgressBar
from typer import Option

from .. import tuning
from ..options import Options
from ..tuning import DEFAULT_EFFORT, Report, Tuning
from . import options
from .console import AsJson, print_json, print_table

MAX_LISTED = 10


@options.takes_options("max_flash", "max_stack", "layout", *options.OF_FLASH)
def tune(
    target: options.Target,
    output: Annotated[Path, Option("--output", "-o", help="The plan file to write. If it exists, it is improved.")],
    op: Annotated[list[str] | None, Option(help="An operation, as for kernel.")] = None,
    prime: options.Prime = None,
    bits: options.Bits = None,
    protocol: Annotated[list[str] | None, Option(help="A protocol, as for library.")] = None,
    effort: Annotated[float, Option(help="How many times the usual steps to search for.")] = DEFAULT_EFFORT,
    seed: Annotated[int, Option(help="Another seed gives another search.")] = 0,
    plan: Annotated[Path | None, Option(help="A plan to go on from.")] = None,
    *,
    how: Options,
    as_json: AsJson = False,
) -> None:
    """Search longer, and write a plan that --plan replays. Ctrl-C keeps the best so far."""
    searching = threading.Event()
    stop = _stop_on_signal(searching)
    with _progress(searching) as report:
        result = tuning.tune(
            target,
            output,
            prime=prime,
            ops=op or (),
            bits=bits,
            protocols=protocol or (),
            options=replace(how, effort=effort, seed=seed, plan=plan),
            report=report,
            stop=stop,
        )
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replay = f"{result.request} --plan {shlex.quote(str(output))} -o out"
    if as_json:
        pieces, unused = [asdict(each) for each in result.pieces], [each.title for each in result.unused]
        outcome = {"interrupted": result.interrupted, "continued": result.continued, "unused": unused}
        print_json({"plan": str(output), "replay": replay, "pieces": pieces, **outcome})
    else:
        _summarise(result, output, replay)


def _stop_on_signal(searching: threading.Event) -> threading.Event:
    """From now on Ctrl-C, or a request to terminate, ends the search and not the command."""
    stop, abort = threading.Event(), signal.getsignal(signal.SIGINT)

    def handle(number: int, frame: FrameType | None) -> None:
        # A second one gets out of a schedule that never returns. Once there is a result to lose, it does nothing.
        if stop.is_set() and not searching.is_set():
            (abort if callable(abort) else signal.default_int_handler)(number, frame)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop


@contextmanager
def _progress(searching: threading.Event) -> Iterator[Report]:
    """On standard error: a bar on a terminal, and otherwise a line for each tenth of the work."""
    console = Console(stderr=True)
    bar = ProgressBar(console=console, transient=True)
    task, tenths = bar.add_task(""), set()

    def show(done: int, total: int, cost: float) -> None:
        searching.set()
        if console.is_terminal:
            bar.update(task, completed=done, total=total, description=f"Best cost {cost:,.1f}")
            bar.start()
        elif 10 * done // total not in tenths:
            tenths.add(10 * done // total)
            console.print(f"{100 * done // total:3}%  best cost {cost:,.1f}", highlight=False)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def _summarise(result: Tuning, output: Path, replay: str) -> None:
    for name in result.continued:
        print(f"Went on from {name}.")
    rows = [
        (each.computes, each.variant, round(each.before), round(each.after)) for each in result.pieces if each.computes
    ]
    totals = sum(each.before for each in result.pieces), sum(each.after for each in result.pieces)
    print_table(("piece", "variant", "before", "after"), [*rows, ("all pieces", "", *map(round, totals))])
    print("A cost is modelled cycles for one pass through a piece, plus small charges for size and stores.")
    if titles := list(dict.fromkeys(each.title for each in result.unused)):
        more = f"; and {len(titles) - MAX_LISTED} more" * (len(titles) > MAX_LISTED)
        print(f"Kept, but of no use for this request: {'; '.join(titles[:MAX_LISTED])}{more}.")
    wrote = "Interrupted. Wrote the best so far" if result.interrupted else "Wrote the plan"
    print(f"{wrote} to {output}. To generate and prove the code:\n    {replay}")
