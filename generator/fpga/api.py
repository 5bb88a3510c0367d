"""The function behind `limbsmith fpga`."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ...verify.divsteps import steps_needed
from ...verify.fpga import CoreManifest
from ...verify.fpga.check import assumptions
from ...verify.fpga.manifest import MOST_BLINDING_BITS, MOST_CORES, PICTURE
from ...verify.fpga.microcode import Shape, unroll
from ...verify.fpga.pipeline import timing
from ...verify.manifest import MANIFEST
from ..curves.edwards import EDWARDS25519
from ..errors import RequestError
from ..options import Options, checked_effort, checked_prefix
from ..output import Files
from ..render import VERSION, template_file
from .header import facts_of
from .machine import PLAIN, PROTECTING
from .picture import picture
from .program import CURVE, INVARIANT, Microprogram

BLINDING_BITS = 24
"""As in the paper of Sasdrich and Güneysu."""
MODULES = (
    "core",
    "engine",
    "receiver",
    "sequencer",
    "program",
    "swapper",
    "datapath",
    "multiplier",
    "canonical",
    "sender",
)
PROTECTING_MODULES, SHARING_MODULES = ("blinder", "scrambler"), ("dispatcher", "divider")


@dataclass(frozen=True)
class Core(Files):
    """An FPGA core in memory. `write` proves it before anything reaches the folder."""

    manifest: CoreManifest
    texts: dict[str, str]

    @property
    def files(self) -> dict[str, str]:
        return self.texts | {MANIFEST: self.manifest.to_json()}


def fpga_core(
    *,
    cores: int = 1,
    protect: bool = False,
    blinding_bits: int | None = None,
    prefix: str = Options.prefix,
    effort: float = 1,
    seed: int = 0,
) -> Core:
    """Generate an X25519 core in Verilog, whose top module is `prefix` + `x25519_core`.

    More `cores` than one take requests in turn, and share a divider. `protect` adds scalar blinding by `blinding_bits`
    (24 unless given), random projective coordinates and scrambled addresses. `effort` and `seed` steer the search
    for the microprogram. Raises `RequestError` for a request that cannot be met.
    """
    shape = Shape(_checked_cores(cores), _checked_blinding(protect, blinding_bits), steps_needed(CURVE.prime))
    name = f"{checked_prefix(prefix)}x25519"
    program = Microprogram(shape.blinding_bits, cores == 1, checked_effort(effort), seed)
    modules = [*MODULES, *PROTECTING_MODULES * protect, *SHARING_MODULES * (cores > 1)]
    manifest = CoreManifest(
        format=1,
        generator=f"limbsmith {VERSION}",
        command=_command(shape, prefix, effort, seed),
        target="fpga",
        top=f"{name}_core",
        cores=cores,
        protected=protect,
        blinding_bits=shape.blinding_bits or None,
        random_words=shape.random_words or None,
        **asdict(timing(unroll(program.words, shape), shape)),
        proof="proved",
        assumes=assumptions(shape),
        files=[f"{name}_{each}.v" for each in modules],
        extra_files=["schedule.svg"],
    )
    facts = asdict(shape) | {
        "name": name,
        "command": manifest.command,
        "protect": protect,
        "facts": facts_of(manifest),
        "operations": sorted([*PLAIN, *PROTECTING * protect], key=lambda each: each.code),
        "invariant": INVARIANT,
        "listing": program.listing,
        "orders": CURVE.group_orders(EDWARDS25519.order),
    }
    texts = {file: template_file(f"fpga/{each}.v.j2", **facts) for file, each in zip(manifest.files, modules)}
    return Core(manifest, texts | {PICTURE: picture(program.step)})


def _checked_cores(cores: int) -> int:
    if not 1 <= cores <= MOST_CORES:
        cause, nearest = ", as they share one divider" * (cores > 1), min(max(cores, 1), MOST_CORES)
        raise RequestError(f"--cores takes 1 to {MOST_CORES}{cause}. Try --cores {nearest}")
    return cores


def _checked_blinding(protect: bool, bits: int | None) -> int:
    if bits is None:
        return BLINDING_BITS if protect else 0
    if not protect:
        raise RequestError("--blinding-bits is for a protected core. Add --protect, or leave it out")
    if not 1 <= bits <= MOST_BLINDING_BITS:
        nearest = BLINDING_BITS if bits < 1 else MOST_BLINDING_BITS
        raise RequestError(f"--blinding-bits takes 1 to {MOST_BLINDING_BITS}. Try --blinding-bits {nearest}")
    return bits


def _command(shape: Shape, prefix: str, effort: float, seed: int) -> str:
    """The command that gives these files, in one spelling whatever was typed."""
    given = {
        f"--cores {shape.cores}": shape.cores > 1,
        "--protect": shape.blinding_bits > 0,
        f"--blinding-bits {shape.blinding_bits}": shape.blinding_bits not in (0, BLINDING_BITS),
        f"--effort {effort:.15g}": effort != 1,
        f"--seed {seed}": seed != 0,
        f"--prefix {prefix or repr('')}": prefix != Options.prefix,
    }
    return " ".join(["limbsmith fpga", *(option for option, is_given in given.items() if is_given)])
