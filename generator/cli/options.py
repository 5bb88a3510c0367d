"""The command-line options that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from ...schedules import SCHEDULES
from ..fields.choice import REDUCTIONS
from ..targets import TARGETS

Target = Annotated[str, Option(help=f"The processor: {', '.join(TARGETS)}.")]
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
Prime = Annotated[str | None, Option(help='The prime: an expression such as "2^255-19", or a name such as p256.')]
Bits = Annotated[int | None, Option(help="The size of the operands of mul-wide and sqr-wide.")]
Variant = Annotated[list[str] | None, Option(help="Pin the algebra of products, such as schoolbook or karatsuba-2.")]
Reduction = Annotated[str | None, Option(help=f"Instead of the generator's choice: {', '.join(REDUCTIONS)}.")]
Registers = Annotated[int | None, Option(help="How many general registers the code may use. Default: all.")]
Reserve = Annotated[list[str] | None, Option(help="Registers that are never touched, such as r7,r9.")]
Fpu = Annotated[bool, Option("--fpu", help="Spill to floating-point registers. The FPU has to be enabled.")]
Optimize = Annotated[str, Option(help="speed fuses the ladder step into one block; balanced calls its kernels.")]
Schedule = Annotated[str, Option(help=f"searched, {', '.join(SCHEDULES)}. Parameters go as in strips:e=4.")]
Select = Annotated[str | None, Option(help="How to select and swap: sel (the default) or mask.")]
Effort = Annotated[
    float | None, Option(help="Search, even where a plan is shipped, for this many times the usual steps.")
]
Seed = Annotated[int | None, Option(help="Search, even where a plan is shipped, with this seed.")]
Prefix = Annotated[str, Option(help="What all symbols start with.")]
Check = Annotated[
    bool, Option("--check", help="Write nothing, and exit 1 unless the folder holds exactly these files.")
]
