"""`limbsmith bench`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ... import verify as verifier
from ...verify.fpga import holds_core
from ..boards import Board, read_board
from ..errors import RequestError
from . import fpga, options
from .console import AsJson, print_json, print_steps, print_table

Row = dict[str, str | int | float]
_COLUMNS = {
    "symbol": "function",
    "cycles": "cycles",
    "cycles_with_store_waits": "with store waits",
    "milliseconds": "ms",
    "microjoules": "microjoules",
    "flash": "flash",
    "stack": "stack",
    "longest_masked_cycles": "interrupts off",
    "instructions": "instructions",
}


def bench(
    folder: Annotated[Path, typer.Argument(help="A folder that limbsmith wrote.")],
    wait_states: Annotated[
        str | None, typer.Option(help=f"Estimate the cycles from slow flash: {options.FLASHES}.")
    ] = None,
    flash_line: options.FlashLine = None,
    flash_cache: options.FlashCache = None,
    prefetch: options.Prefetch = None,
    clock: Annotated[str | None, typer.Option(help="Show milliseconds at this clock, as in 64MHz.")] = None,
    power: Annotated[str | None, typer.Option(help="Show energy at this power and --clock, as in 11mW.")] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Show where the cycles go, by operation and instruction class.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Build a folder, test it in the emulator, and report cycles, flash and stack. Of an FPGA core, its cycles."""
    board = read_board(wait_states, flash_line, flash_cache, prefetch, clock, power)
    if holds_core(folder):
        if profile or board != Board():
            raise RequestError(f"{folder} holds an FPGA core. Leave out --wait-states, --clock, --power and --profile")
        fpga.bench(folder, as_json)
        return
    if profile:
        if board != Board():
            raise RequestError(
                "--profile counts cycles with no wait states. Leave out --wait-states, --clock and --power"
            )
        _report_profiles(folder, as_json)
        return
    figures = verifier.bench(folder, board.flash)
    rows = [_row(each, board) for each in figures]
    if as_json:
        print_json(rows)
        return
    _print_rows(rows)
    _print_notes(figures, board, verifier.Manifest.read(folder).timing_model)


def _row(figures: verifier.Figures, board: Board) -> Row:
    cells = asdict(figures)
    cells |= {"milliseconds": board.milliseconds(figures.cycles), "microjoules": board.microjoules(figures.cycles)}
    return {key: value for key, value in cells.items() if value is not None}


def _print_rows(rows: Sequence[Row]) -> None:
    shown = [key for key in _COLUMNS if any(key in each for each in rows)]
    if all(each["cycles"] == each["cycles_with_store_waits"] for each in rows):
        shown = [key for key in shown if key != "cycles_with_store_waits"]
    print_table([_COLUMNS[key] for key in shown], ([each[key] for key in shown] for each in rows))


def _print_notes(figures: Sequence[verifier.Figures], board: Board, model: str) -> None:
    for each in figures:
        if isinstance(each, verifier.StepFigures):
            print_steps(each.symbol, each.steps, each.state_bytes, each.total_cycles)
        if isinstance(each, verifier.MeanFigures):
            count = each.cycles_mean_of
            print(f"{each.symbol} takes a time that depends on its input. This is the mean of {count} fixed ones.")
    print(f"All tests pass. Cycles are modelled for a {model}; flash and stack are in bytes.")
    if board.flash:
        print(f"To that, all cycles here add an estimate for flash with {board.flash}.")
    if board.hertz:
        energy = f", and energy is that time at {board.watts * 1e3:g} mW" if board.watts else ""
        print(f"Time is the cycles at {board.hertz / 1e6:g} MHz{energy}.")


def _report_profiles(folder: Path, as_json: bool) -> None:
    profiles = verifier.profile(folder)
    if as_json:
        print_json([asdict(each) for each in profiles])
        return
    for each in profiles:
        _print_profile(each)
    print(f"Cycles are modelled for a {verifier.Manifest.read(folder).timing_model}.")
    print("An operation's are without those that it calls. The floor is the cycles of the multiplications alone.")


def _print_profile(profile: verifier.CycleProfile) -> None:
    times = f"{profile.cycles / profile.floor:.2f} times its floor of {profile.floor:,}" if profile.floor else ""
    print(f"{profile.symbol} takes {profile.cycles:,} cycles, {times or 'and multiplies nothing'}.")
    kinds = [kind for kind, cycles in profile.classes.items() if cycles]
    whole = verifier.OperationCycles("in all", profile.cycles, profile.classes)
    rows: list[list[str | float]] = [
        [each.name, each.cycles, round(100 * each.cycles / profile.cycles), *(each.classes[kind] for kind in kinds)]
        for each in (*profile.operations, whole)
    ]
    print_table(["operation", "cycles", "%", *kinds], rows)
    print()
