"""Judges and measures the folder of an FPGA core."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

from ..annotations import Invariant, read_hint
from ..divsteps import ASSUMES, FERMAT, steps_needed
from ..errors import Unproved, Unsupported
from ..expressions import ExpressionError
from ..verdicts import Verdict
from .bounds import prove_limbs
from .ladder import CURVE, LadderProof, check_orders
from .manifest import CoreManifest
from .microcode import Fault, Shape, unroll
from .pipeline import Timing, check_hazards, timing
from .replay import find_failure
from .sources import read_sources

MODELLED = "that the Verilog does what the verifier's model of it does, which is tested and not proved"
BLINDING = (
    "that the ladder gives the u of a multiple for every u and scalar (Bernstein), and the curve's order in RFC 7748"
)


@dataclass(frozen=True)
class CoreFigures(Timing):
    """The modelled cycles of a core, whose top module is `symbol`."""

    symbol: str


def assumptions(shape: Shape) -> list[str]:
    return [MODELLED, FERMAT, *[ASSUMES[0]] * (shape.cores > 1), *[BLINDING] * bool(shape.blinding_bits)]


class _Core:
    """A folder whose Verilog is what the model describes, and whose microprogram has no hazard."""

    def __init__(self, folder: Path, manifest: CoreManifest) -> None:
        sources = read_sources(folder, manifest)
        self.program, self.parameters = sources.program, sources.parameters
        get = self.parameters.get
        self.shape = Shape(get("CORES", 1), get("BLINDING_BITS", 0), get("DIVSTEPS", 0))
        with self._locating():
            issues = unroll(sources.words, self.shape)
            check_hazards(issues, self.shape)
        self.words, self.timing = [each.word for each in issues], timing(issues, self.shape)

    @contextmanager
    def _locating(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise Unproved(fault.reason, self.program.place(rf"8'd0*{fault.address}\s*:")) from None

    def prove(self) -> None:
        if self.shape.blinding_bits:
            check_orders(self.parameters)
        if self.shape.cores > 1 and self.shape.divsteps < (needed := steps_needed(CURVE.prime)):
            raise Unproved(f"the divider takes {self.shape.divsteps} divsteps, and the bound needs {needed}")
        with self._locating():
            prove_limbs(self.words, self.parameters, CURVE.prime)
            LadderProof(self._invariant(), self.shape).prove(self.words)

    def _invariant(self) -> dict[int, ast.expr]:
        where, found = self.program.place("//>"), re.search(r"//>(.*)", self.program.text)
        try:
            hint = found and read_hint(found[1].strip(), where)
        except ExpressionError as error:
            raise Unproved(f"the hint cannot be read: {error}", where) from None
        registers = {f"r{i}": i for i in range(16)}
        if not isinstance(hint, Invariant) or not hint.values.keys() <= registers.keys():
            raise Unproved("the proof needs a hint such as `//> invariant r0 = x2 + z2, r1 = x2 - z2`", where)
        return {registers[name]: tree for name, tree in hint.values.items()}

    def disagreement(self, manifest: CoreManifest) -> str:
        shape = self.shape
        facts = asdict(self.timing) | {"cores": shape.cores, "assumes": assumptions(shape)}
        facts |= {"blinding_bits": shape.blinding_bits or None, "random_words": shape.random_words or None}
        wrong = next((key for key, value in facts.items() if getattr(manifest, key) != value), None)
        return (
            f"the manifest has {wrong} = {getattr(manifest, wrong)}, and the files give {facts[wrong]}" if wrong else ""
        )


def verify_core(folder: Path) -> Verdict:
    """Prove the core in a folder as its files are now. Raises `InputError` if they cannot be read."""
    manifest, core = CoreManifest.read(folder), None
    try:
        core = _Core(folder, manifest)
        core.prove()
    except Unproved as error:
        # The model does not say what a hazard does, so only a core without one can be refuted.
        is_modelled = not isinstance(error, Unsupported)
        found = find_failure(core.words, core.parameters, core.shape) if core and is_modelled else None
        return Verdict(manifest.top, "refuted" if found else "unknown", error.reason, error.where, counterexample=found)
    if reason := core.disagreement(manifest):
        return Verdict(manifest.top, "unknown", reason)
    return Verdict(manifest.top, "proved", assumes=assumptions(core.shape))


def bench_core(folder: str | PathLike[str]) -> CoreFigures:
    """The modelled cycles of the core in a folder, after a test of its microprogram on the model.

    Raises `InputError` if the files cannot be read, and `Unproved` if the model does not cover them or the test fails.
    """
    manifest = CoreManifest.read(Path(folder))
    try:
        core = _Core(Path(folder), manifest)
    except Unproved as error:
        raise Unproved(": ".join(filter(None, [error.where, error.reason]))) from None
    if found := find_failure(core.words, core.parameters, core.shape):
        raise Unproved(f"{manifest.top} fails its test: {found.failure}")
    return CoreFigures(**asdict(core.timing), symbol=manifest.top)
