"""`limbsmith leakage`."""

from __future__ import annotations

import os
import re
import signal
import sys
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from ..errors import RequestError
from ..sizes import plain
from . import FAILED
from .console import AsJson, progress_bar

if TYPE_CHECKING:
    from ...verify.leakage import Campaign, Evaluation

_TRACES = "How many traces to simulate for each test, such as 5000 (the default) or 10M. Or a file of recorded ones."
_COUNT = re.compile(
    r"(?P<number>(?:[0-9]{1,12}|[0-9]{1,3}(?:[ ,_][0-9]{3}){1,3})(?:\.[0-9]{1,6})?(?:e[0-9])?) ?(?P<unit>[km]?)"
)
_UNITS = {"": 1, "k": 10**3, "m": 10**6}


def leakage(
    folder: Annotated[Path | None, typer.Argument(help="A library that was generated with --protect.")] = None,
    function: Annotated[str | None, Option(help="The protected function. Default: the first that suits.")] = None,
    traces: Annotated[str | None, Option(metavar="COUNT|FILE.npy", help=_TRACES)] = None,
    test: Annotated[list[str] | None, Option(help="Only these of point, key and cpa.")] = None,
    frozen: Annotated[bool, Option("--frozen", help="The generator gives only zeros. The tests should fail.")] = False,
    noise: Annotated[float | None, Option(help="The standard deviation of the noise, in bits. Default: 16.")] = None,
    seed: Annotated[int | None, Option(help="For the inputs, the generator, the noise and the faults.")] = None,
    classes: Annotated[Path | None, Option(help="A .npy of 0 or 1 for each trace. Default: they alternate.")] = None,
    peers: Annotated[Path | None, Option(help="A .npy of each trace's peer, for a CPA on the test key.")] = None,
    faults: Annotated[int | None, Option(help="Instead, sign so many times with one instruction skipped.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write a report with charts to this .html.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test protected functions for power leakage, on simulated traces or on recorded ones, or against faults."""
    # They need Numba and Matplotlib, which take long to import.
    from ...verify import leakage as lab
    from .. import leakage_report

    count, simulating = _count(traces), {"test": test, "frozen": frozen or None, "noise": noise}
    if faults is not None:
        _refuse("--faults", **simulating, traces=traces, classes=classes, peers=peers, output=output)
        with progress_bar("Signing") as progress:
            campaign = lab.skip_instructions(
                _needed(folder), function, positions=faults, seed=seed or 0, progress=progress
            )
        _report_faults(campaign, as_json)
        return
    if output:
        leakage_report.check_destination(output)
    if traces is not None and count is None:
        _refuse("recorded traces", **simulating, seed=seed, function=None if peers else function)
        evaluation = lab.analyse(os.path.expanduser(traces), classes, peers=peers, folder=folder, function=function)
    else:
        _refuse("simulated traces", classes=classes, peers=peers)
        settings: dict[str, Any] = {"traces": count, "noise": noise, "seed": seed, "tests": test}
        with progress_bar("Simulating") as progress:
            given = {name: value for name, value in settings.items() if value is not None}
            evaluation = lab.simulate(_needed(folder), function, frozen=frozen, progress=progress, **given)
    if output:
        leakage_report.write_leakage_report(evaluation, output)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if as_json:
        print(evaluation.to_json(), end="")
    else:
        _print(evaluation)
    if output:
        print(f"Wrote {output}.", file=sys.stderr)
    if not evaluation.passed:
        raise typer.Exit(FAILED)


def _count(typed: str | None) -> int | None:
    """None for the name of a file."""
    if typed is None:
        return None
    if match := _COUNT.fullmatch(plain(typed)):
        count = Fraction(re.sub("[ ,_]", "", match["number"])) * _UNITS[match["unit"]]
        # With no unit, 5.000 is more likely 5,000 than 5.
        if match["unit"] or "e" in match["number"] or "." not in match["number"]:
            return int(count)
    if not (os.path.exists(typed) or typed.lower().endswith(".npy")):
        raise RequestError(f"--traces {typed[:80]!r} is no count, such as 5000 or 10M, and no file of traces")
    return None


def _needed(folder: Path | None) -> Path:
    if not folder:
        raise RequestError("name a library that was generated with --protect, or give --traces FILE.npy")
    return folder


def _refuse(mode: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise RequestError(f"--{given[0]} does not go with {mode}. Leave it out")


def _print(evaluation: Evaluation) -> None:
    from ..leakage_report import CAVEAT, MOST_LEAKS, describe_attack, describe_setting, describe_test

    print(describe_setting(evaluation))
    for test in evaluation.tests:
        print(describe_test(test))
        for leak in test.leaks[:MOST_LEAKS]:
            place = f"{leak.where}: {leak.instruction}" if leak.where else f"sample {leak.sample}"
            print(f"  t = {leak.t:7.1f}  {place}")
        if (more := len(test.leaks) - MOST_LEAKS) > 0:
            print(f"  and {more:,} more, which --json lists")
    if evaluation.attack:
        print(describe_attack(evaluation.attack))
    if evaluation.simulated:
        print(CAVEAT)


def _report_faults(campaign: Campaign, as_json: bool) -> None:
    inside = sum(each.in_multiplication for each in campaign.released)
    if as_json:
        print(campaign.to_json(), end="")
    else:
        print(
            f"{campaign.function}, in an emulator: {campaign.positions:,} instructions skipped in turn, of which "
            f"{campaign.in_multiplication:,} in the scalar multiplication.\n{campaign.right:,} runs gave the right "
            f"signature, {campaign.refused:,} gave none, and {campaign.crashed:,} crashed.\n{len(campaign.released):,} "
            f"released a faulty signature, {inside:,} of them by a fault in the scalar multiplication."
        )
        for each in campaign.released[:10]:
            print(f"  {each.where}: {each.instruction}")
    if not campaign.passed:
        raise typer.Exit(FAILED)
