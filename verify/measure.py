"""Builds a folder, tests it in the emulator, and measures each function. Cycles are modelled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from .architecture import Architecture, Timing
from .check import SELF_TEST, convention_of, stepped_groups, stepped_trio
from .costs import Spending
from .errors import InputError, Unproved
from .flash import Flash, flash_named
from .fpga import holds_core
from .image import Image
from .inputs import Location
from .manifest import FunctionEntry, Manifest
from .registry import architecture_for
from .replay import Replay
from .stepped import STEPPED_OPS, Runs, tested_costs
from .tested import TESTED_OPS
from .tested.figures import companions, costs_of
from .tested.generator import with_generator
from .tested.judging import ALONE, objection, tested_entries
from .tested.operation import state_bytes
from .toolchain import BUILT_IN, Build, build

TRIALS = 12


@dataclass(frozen=True)
class Figures:
    """The modelled cycles of one function, and its flash and stack in bytes."""

    symbol: str
    cycles: int
    flash: int
    stack: int
    cycles_with_store_waits: int
    longest_masked_cycles: int | None = field(default=None, kw_only=True)
    """Where code may turn interrupts off to multiply: the longest stretch for which it does."""
    instructions: int | None = field(default=None, kw_only=True)
    """On ARMv7-A: how many were executed. Unlike the cycles, this is exact."""
    spent: Spending | None = field(default=None, kw_only=True, repr=False)
    """Only in a profile: where the cycles go."""

    @classmethod
    def of(cls, symbol: str, timing: Timing, flash: int, *more: int) -> Self:
        with_waits = timing.cycles + timing.store_waits
        usual = symbol, timing.cycles, flash, timing.stack, with_waits
        masked, instructions = timing.masked_cycles, timing.instructions
        return cls(*usual, *more, longest_masked_cycles=masked, instructions=instructions, spent=timing.spent)


@dataclass(frozen=True)
class StepFigures(Figures):
    """The worst of all steps."""

    steps: int
    state_bytes: int
    total_cycles: int


@dataclass(frozen=True)
class MeanFigures(Figures):
    """Of a function whose time depends on its public inputs. The cycles are a mean."""

    cycles_mean_of: int


def bench(folder: Location, wait_states: Flash | int | str | None = None) -> list[Figures]:
    """The figures of each public function of a folder that limbsmith wrote.

    With `wait_states`, which may be a number or a preset's name, all cycles include an estimate of the waits.
    Raises `InputError` if the manifest cannot be read, and `Unproved` if the code does not build or fails a test.
    """
    flash = flash_named(wait_states)[1] if isinstance(wait_states, int | str) else wait_states
    manifest = manifest_of_code(Path(folder))
    public = [each for each in manifest.functions if each.public]
    return measure(manifest.sources_in(Path(folder)), manifest, public, flash)


def manifest_of_code(folder: Path) -> Manifest:
    if holds_core(folder):
        raise InputError(f"{folder} holds an FPGA core, which has no flash or stack. Use bench_core")
    return Manifest.read(folder)


def is_one_shot(entry: FunctionEntry) -> bool:
    """Whether one call does a whole job. The self-test is no job."""
    if operation := TESTED_OPS.get(entry.op):
        return operation.takes_generator or not operation.state
    return entry.op not in (SELF_TEST, *STEPPED_OPS)


def measure(
    folder: Path,
    manifest: Manifest,
    entries: Sequence[FunctionEntry],
    wait_states: Flash | None = None,
    profiles: bool = False,
) -> list[Figures]:
    plain, found = architecture_for(manifest), []
    architecture = plain.profiling() if profiles else plain.waiting_for(wait_states)
    files, toolchain = [folder / name for name in manifest.files], BUILT_IN.for_goal(manifest.optimize)
    with build(architecture, files, manifest.reserved, toolchain) as objects:
        together: dict[str, Figures] = {}
        for group in stepped_groups(manifest):
            if any(each in entries for each in group):
                together |= _measure_steps(architecture, objects, group, manifest)
        if wanted := {each.op for each in entries if each.op in TESTED_OPS}:
            together |= _measure_tested(architecture, objects, manifest, wanted)
        for entry in entries:
            if entry.symbol in together:
                found.append(together[entry.symbol])
                continue
            image = objects.link(only=entry.symbol)
            if entry.symbol not in image.functions:
                raise Unproved(f"the code does not define {entry.symbol}")
            found.append(Figures.of(entry.symbol, _time(architecture, image, entry, manifest), image.flash))
    return found


def _measure_steps(
    architecture: Architecture, objects: Build, group: Sequence[FunctionEntry], manifest: Manifest
) -> dict[str, Figures]:
    image = objects.link(only=[each.symbol for each in group])
    trio = stepped_trio(group, manifest, image)
    try:
        costs = tested_costs(Runs(architecture, image, trio))
    except Unproved as error:
        raise Unproved(f"start, step and finish fail their test: {error.reason}") from None
    found: dict[str, Figures] = {}
    for role, timing in costs.worst.items():
        symbol = trio[role].contract.symbol
        usual = symbol, timing, image.flash
        more = costs.steps, trio[role].state.size, costs.total_cycles
        found[symbol] = StepFigures.of(*usual, *more) if role == "step" else Figures.of(*usual)
    return found


def _measure_tested(
    architecture: Architecture, objects: Build, manifest: Manifest, wanted: set[str]
) -> dict[str, Figures]:
    """All run in one image. Each is linked again, with those that it needs, only for its flash."""
    entries = tested_entries(manifest)
    image, flash = objects.link(only=[each.symbol for each in entries]), cache(objects.flash)
    for entry in entries:
        if reason := objection(entry, manifest, image):
            raise Unproved(f"{entry.symbol} cannot be measured: {reason}")
    image = with_generator(architecture, image, (TESTED_OPS[each.op] for each in entries))
    costs, found = costs_of(architecture, image, entries, wanted), dict[str, Figures]()
    for entry in (each for each in entries if each.op in wanted):
        if entry.op not in costs:
            raise Unproved(f"{entry.symbol} cannot be measured: {ALONE}")
        (timing, mean_of, steps, total), size = costs[entry.op], flash(tuple(companions(entry, entries)))
        usual = entry.symbol, timing, size
        if steps:
            found[entry.symbol] = StepFigures.of(*usual, steps, state_bytes(entry.shape), total)
        else:
            found[entry.symbol] = MeanFigures.of(*usual, mean_of) if mean_of else Figures.of(*usual)
    return found


def _time(architecture: Architecture, image: Image, entry: FunctionEntry, manifest: Manifest) -> Timing:
    # Timing keeps every basic block, so code is first run without it, in case it never returns.
    if entry.op == SELF_TEST:
        emulator = architecture.emulator(image)
        outcome = emulator.call(entry.symbol, [], {})
        status = architecture.joined(outcome.registers, architecture.status)
        failure = outcome.fault or ("it reports a failure" if status else "")
        outcome = outcome if failure else emulator.call(entry.symbol, [], {}, timed=True)
    else:
        replay = Replay(image, convention_of(entry, manifest), architecture)
        if found := replay.find_failure(trials=TRIALS):
            raise Unproved(f"{entry.symbol} fails its test: {found.failure}")
        outcome, failure = replay.call(replay.random_inputs(), replay.disjoint, replay.random_registers(), timed=True)
    if failure or not outcome.timing:
        raise Unproved(f"{entry.symbol} fails its test: {failure}")
    return outcome.timing
