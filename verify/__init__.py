"""Proves and measures assembled code. It trusts nothing from the generator, and never imports it."""

from .check import verify
from .contract import Contract
from .errors import InputError, Unproved
from .flash import FLASH_PRESETS, Flash
from .fpga import CoreFigures, CoreManifest, bench_core
from .manifest import Manifest
from .measure import Figures, MeanFigures, StepFigures, bench
from .profiles import CycleProfile, OperationCycles, profile
from .replay import Counterexample
from .taint import Finding
from .toolchain import Toolchain
from .verdicts import Verdict

__all__ = [
    "FLASH_PRESETS",
    "Contract",
    "CoreFigures",
    "CoreManifest",
    "Counterexample",
    "CycleProfile",
    "Figures",
    "Finding",
    "Flash",
    "InputError",
    "Manifest",
    "MeanFigures",
    "OperationCycles",
    "StepFigures",
    "Toolchain",
    "Unproved",
    "Verdict",
    "bench",
    "bench_core",
    "profile",
    "verify",
]
