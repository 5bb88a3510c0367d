"""The `manifest.json` of an FPGA core."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from ..errors import InputError
from ..manifest import Stored, manifest_text

TARGET = "fpga"
MOST_CORES, MOST_BLINDING_BITS = 32, 256
PICTURE = "schedule.svg"


class _Target(BaseModel):
    target: str


class CoreManifest(Stored):
    """What the folder of an FPGA core holds. `CoreManifest.read(folder)` gives it."""

    format: Literal[1]
    generator: str
    command: str
    target: Literal["fpga"]
    top: Annotated[str, Field(pattern=r"^([A-Za-z_][A-Za-z0-9_]*)?x25519_core$")]
    cores: int = Field(ge=1, le=MOST_CORES)
    protected: bool
    blinding_bits: int | None = None
    random_words: int | None = None
    """For each request. Both only where it is `protected`."""
    cycles: int
    """From the first word of a request through the last of its result, with no stall and no other request."""
    cycles_per_result: int
    """The mean, rounded up, while requests never run out and results never wait."""
    step_cycles: int
    divider_cycles: int | None = None
    """For how long a result keeps the divider, where cores share one."""
    proof: Literal["proved"]
    assumes: list[str]
    files: list[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\.v$")]]
    extra_files: list[Literal["schedule.svg"]]

    @property
    def stem(self) -> str:
        """What the names of all modules start with."""
        return self.top.removesuffix("core")

    @property
    def written(self) -> list[str]:
        return [*self.files, *self.extra_files]


def holds_core(folder: Path) -> bool:
    """Whether a folder's manifest is that of an FPGA core. Reading it as any other reports what is wrong with it."""
    try:
        return _Target.model_validate_json(manifest_text(folder)).target == TARGET
    except (InputError, ValidationError):
        return False
