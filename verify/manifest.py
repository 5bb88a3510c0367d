"""`manifest.json`: what an output folder holds."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from .contract import Big, Extension, LimbBits, LimbMax, Registers, Shape, Symbol, explain
from .errors import InputError
from .inputs import MIB, Location, read_text, refuse_later_json
from .statement import Statement

MANIFEST = "manifest.json"
FORMAT, MOST_BYTES = 1, 16 * MIB
MOST_STEPS = 10_000
FileName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*\.[Sch]$")]
_EXTRAS = (
    r"library\.properties|keywords\.txt|examples/\w+/\w+\.ino",
    r"(zephyr/)?CMakeLists\.txt|zephyr/module\.yml|zephyr/Kconfig|Cargo\.toml|build\.rs|src/lib\.rs",
    r"README\.md|[A-Za-z_]\w*\.[ch]",
)
ExtraName = Annotated[str, Field(pattern=f"^({'|'.join(_EXTRAS)})$")]


class FieldEntry(BaseModel):
    prime: Big
    extension: Extension = None
    bytes: int
    """Of a whole element."""
    montgomery_r: Big = 1
    reduction: str = ""
    arithmetic: str | None = None
    """On a target with vector kernels: whether this field has them, and else why not."""
    limb_bits: LimbBits = None
    limb_max: LimbMax = None
    """Absent where only the code works in limbs, and elements are packed into words between kernels."""


class Stepping(BaseModel):
    """Of a function that does one step of a long computation. Its entry's figures are those of the worst step."""

    steps: int = Field(ge=1, le=MOST_STEPS)
    state_bytes: int
    total_cycles: int
    """Of start, all steps and finish."""
    routines: list[Symbol]
    """The assembly that the three call. It is proved as they call it."""


class FunctionEntry(BaseModel):
    symbol: Symbol
    op: str
    file: FileName
    public: bool = True
    """Whether the header declares it."""
    field: int | None = Field(default=None, ge=0)
    """Its index in the manifest's `fields`, where there are several."""
    input_max: Big
    output_max: Big
    cycles: int
    cycles_with_store_waits: int
    instructions: int | None = None
    """On ARMv7-A: how many it executes."""
    cycles_mean_of: int | None = None
    """Where the time depends on public inputs: of how many fixed inputs the cycles are the mean."""
    longest_masked_cycles: int | None = None
    """Where the multiplier is a peripheral: the longest stretch for which it keeps interrupts off."""
    bytes: int
    """Code and constants of an image that holds only this function, or only start, step and finish."""
    stack: int
    proof: Literal["proved", "tested"]
    assumes: list[str] = []
    formula: Statement | None = None
    shape: Shape | None = None
    order: Big | None = None
    stepping: Stepping | None = None
    contract: dict[str, Any] | None = None
    """For a function with another library's conventions: all of its contract, as its file has it."""


class Totals(BaseModel):
    """What `--max-flash` and `--max-stack` are held against, in bytes."""

    functions: list[Symbol]
    flash: int
    """Code and constants of one image that holds these functions."""
    stack: int
    """The deepest of them."""


def manifest_text(folder: Path) -> str:
    try:
        return read_text(folder / MANIFEST, MOST_BYTES, "manifest")
    except InputError as error:
        raise InputError(f"{error}. Give a folder that limbsmith wrote") from None


class Stored(BaseModel):
    """A manifest of either kind: for code, or for an FPGA core."""

    @classmethod
    def read(cls, folder: Location) -> Self:
        """Raises `InputError` if the folder has no manifest, a damaged one, or one of a later format."""
        path, text = Path(folder, MANIFEST), manifest_text(Path(folder))
        refuse_later_json(text, FORMAT, path)
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged: {explain(error)}. Restore it, or generate into an empty folder"
            ) from None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_none=True) + "\n"


class Manifest(Stored):
    """What a folder of code holds. `Manifest.read(folder)` gives it."""

    format: Literal[1]
    generator: str
    command: str
    target: str
    timing_model: str
    cflags: list[str]
    reserved: Registers
    multiplier_base: Big | None = None
    masks_interrupts: bool | None = None
    """Both as in each contract."""
    fields: list[FieldEntry]
    functions: list[FunctionEntry] = Field(min_length=1)
    files: list[FileName]
    source_folder: Literal["src"] | None = None
    """Where `files` are, if not beside the manifest."""
    extra_files: list[ExtraName] | None = None
    """What a layout or a drop-in adds. Nothing is proved about these."""
    host: str | None = None
    """The library that a drop-in is for, or the name of its contract."""
    optimize: str | None = None
    """The goal that was asked for, or that a budget chose."""
    countermeasures: list[str] | None = None
    """Those that its protected functions have."""
    totals: Totals | None = None
    instruction_hashes: dict[FileName, str] = {}
    """Two characters for each instruction. They point to the edited line when a proof fails, and prove nothing."""

    @model_validator(mode="after")
    def _lists_each_field(self) -> Manifest:
        for each in self.functions:
            if each.field is not None and each.field >= len(self.fields):
                raise ValueError(f"{each.symbol} has field {each.field}, which is not listed")
        return self

    def field_of(self, entry: FunctionEntry) -> FieldEntry | None:
        return self.fields[entry.field or 0] if self.fields else None

    def sources_in(self, folder: Path) -> Path:
        return folder / (self.source_folder or "")
