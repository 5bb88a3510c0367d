"""`limbsmith library`, `limbsmith kernel` and `limbsmith dropin`."""

from __future__ import annotations

import json
import signal
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from ...verify.expressions import describe_number
from .. import api
from ..dropins import api as dropins
from ..dropins.hosts import HOSTS
from ..fitting import Generated
from ..options import Options
from ..output import Files, owned_files
from ..pair_kernels import ALL_OPERATIONS
from ..search.driver import Progress
from ..search.waits import Wait
from . import FAILED, options
from .console import AsJson, print_json, print_steps, print_table, progress_bar


@options.takes_options("extension")
def library(
    target: options.Target,
    protocol: Annotated[list[str], typer.Option(help=f"One of {', '.join(api.PROTOCOLS)}. Repeat it for more.")],
    output: options.Folder,
    how: Options,
    check: options.Check = False,
    as_json: AsJson = False,
) -> None:
    """Generate and prove protocols with their C runtime, ready to compile."""
    _deliver(lambda show: api.library(target, protocol, how, progress=show), how, output, check, as_json)


@options.takes_options("comb", "wnaf", "protect", "countermeasure")
def kernel(
    target: options.Target,
    op: Annotated[list[str], typer.Option(help=f"An operation: {', '.join(ALL_OPERATIONS)}.")],
    output: options.Folder,
    prime: options.Prime = None,
    bits: options.Bits = None,
    *,
    how: Options,
    check: options.Check = False,
    as_json: AsJson = False,
) -> None:
    """Generate and prove field operations, one assembly file each."""
    _deliver(lambda show: api.kernel(target, prime, op, how, bits=bits, progress=show), how, output, check, as_json)


@options.takes_options("extension")
def dropin(
    host: Annotated[str, typer.Argument(help=f"One of {', '.join(HOSTS)}, or the path of a contract for any other.")],
    output: options.Folder,
    target: Annotated[str | None, typer.Option(help="The processor. A contract may name it instead.")] = None,
    *,
    how: Options,
    check: options.Check = False,
    as_json: AsJson = False,
) -> None:
    """Generate and prove assembly under another library's symbols, to link in place of its own."""
    _deliver(lambda show: dropins.dropin(host, target, how, progress=show), how, output, check, as_json)


def _deliver(generate: Callable[[Progress], Generated], how: Options, folder: Path, check: bool, as_json: bool) -> None:
    # A folder that cannot be written should be refused before the search, not after it.
    before = [] if check else owned_files(folder)
    with progress_bar() as progress:
        output = generate(progress)
    if check:
        report_stale(output.stale_files(folder), folder, as_json)
        return
    output.write(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tests_order = how.effort == 0 and how.schedule != Options.schedule
    if as_json and tests_order:
        print_json(json.loads(output.manifest.to_json()) | {"waits": [asdict(each) for each in output.waits]})
    elif as_json:
        print(output.manifest.to_json(), end="")
    else:
        if tests_order:
            _report_waits(output.waits)
        _summarise(output, how, folder)
        report_removed(before, output)


def report_removed(before: Sequence[str], output: Files) -> None:
    if removed := [name for name in before if name not in output.files]:
        print(f"Removed what an earlier request wrote there: {', '.join(removed)}. Give each request its own folder.")


def _report_waits(waits: Sequence[Wait]) -> None:
    for piece, group in groupby(waits, lambda each: each.piece):
        rows = [(each.product, each.places, each.waited_for) for each in group]
        print(f"In {piece}, {len(rows)} {'product' if len(rows) == 1 else 'products'} had to wait:")
        print_table(("product", "places", "waited for"), rows)
        print()
    if not waits:
        print("No product had to wait.\n")


def report_stale(stale: list[str], folder: Path, as_json: bool) -> None:
    if as_json:
        print_json({"stale": stale})
    else:
        print(f"{folder} is stale: {', '.join(stale)}" if stale else f"{folder} is up to date")
    if stale:
        raise typer.Exit(FAILED)


def _report_totals(output: Generated, how: Options) -> None:
    totals, goal = output.manifest.totals, output.manifest.optimize
    assert totals
    if estimate := output.estimate:
        verdict = "takes" if how.optimize else "is the fastest, at"
        calls = ("one call each of " if len(estimate.symbols) > 1 else "") + ", ".join(estimate.symbols)
        print(f"From flash with {estimate.flash}:")
        print(f"  --optimize {goal} {verdict} an estimated {estimate.cycles:,} cycles for {calls}.")
        for reason in output.passed_over:
            print(f"  {reason}.")
    elif how.max_flash is not None or how.max_stack is not None:
        verdict = "fits" if how.optimize else "is the fastest build that fits"
        print(". ".join([f"--optimize {goal} {verdict}", *output.passed_over]) + ".")
    left_out = [
        each.symbol for each in output.manifest.functions if each.public and each.symbol not in totals.functions
    ]
    aside = f", without {', '.join(left_out)}, which --gc-sections drops unless it is called" * bool(left_out)
    print(f"In all: {totals.flash:,} bytes of flash and {totals.stack:,} of stack{aside}.")


def _summarise(output: Generated, how: Options, folder: Path) -> None:
    manifest = output.manifest
    rows = [
        (each.symbol, each.cycles, each.bytes, each.stack, each.proof) for each in manifest.functions if each.public
    ]
    print_table(("function", "cycles", "flash", "stack", "status"), rows)
    for each in manifest.functions:
        if steps := each.stepping:
            print_steps(each.symbol, steps.steps, steps.state_bytes, steps.total_cycles)
    _report_totals(output, how)
    extended = {each.prime for each in manifest.fields if each.extension}
    for prime, reduction in dict.fromkeys((each.prime, each.reduction) for each in manifest.fields):
        print(f"p = {describe_number(prime)}{', in GF(p^2)' * (prime in extended)}, with {reduction} reduction.")
    for arithmetic, bits in dict.fromkeys((each.arithmetic, each.limb_bits) for each in manifest.fields):
        if bits:
            widths = " and ".join(map(str, dict.fromkeys(bits)))
            print(f"The arithmetic is {arithmetic}, in {len(bits)} limbs of {widths} bits.")
        elif arithmetic:
            print(f"The arithmetic is {arithmetic}.")
    print(f"Cycles are modelled for a {manifest.timing_model}; flash and stack are in bytes.")
    flags = f" Compile with {' '.join(manifest.cflags)}." if manifest.cflags else ""
    readme = f" {folder / 'README.md'} says how to build them in." * bool(manifest.host)
    print(f"Wrote {len(output.files)} files to {folder}.{flags}{readme}")
