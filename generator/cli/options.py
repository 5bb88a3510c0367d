"""The command-line options that several commands take."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...schedules import SCHEDULES
from ...verify import FLASH_PRESETS
from ..fields.choice import REDUCTIONS
from ..options import Options
from ..protection import COUNTERMEASURES
from ..targets import TARGETS

Target = Annotated[str, Option(help=f"The processor: {', '.join(TARGETS)}.")]
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
Prime = Annotated[str | None, Option(help='The prime: an expression such as "2^255-19", or a name such as p256.')]
Bits = Annotated[int | None, Option(help="The size of the operands of mul-wide and sqr-wide.")]
Extension = Annotated[int | None, Option(help="2 for GF(p^2), where i^2 = -1. The prime has to be 3 mod 4.")]
Variant = Annotated[list[str] | None, Option(help="Pin the algebra, such as schoolbook, karatsuba-2 or divsteps.")]
Reduction = Annotated[str | None, Option(help=f"Instead of the generator's choice: {', '.join(REDUCTIONS)}.")]
Registers = Annotated[int | None, Option(help="How many general registers the code may use. Default: all.")]
Reserve = Annotated[list[str] | None, Option(help="Registers that are never touched, such as r9 or r7,r9.")]
Fpu = Annotated[
    bool, Option("--fpu", help="Spill to floating-point registers, where there are any. The FPU has to be enabled.")
]
MultiplierBase = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Where an MSP430's multiplier is. Default: 0x130 for mpy16, 0x4c0 for mpy32."),
]
KeepInterrupts = Annotated[
    bool,
    Option("--keep-interrupts", help="Do not mask interrupts around an MSP430's multiplier. No handler may multiply."),
]
Optimize = Annotated[
    str | None,
    Option(help="speed puts kernels in line, balanced (the default) calls them, and size rolls them into loops."),
]
MaxFlash = Annotated[
    str | None,
    Option(metavar="BYTES", help="Take the fastest build whose code and constants fit in this, such as 3300 or 8k."),
]
MaxStack = Annotated[str | None, Option(metavar="BYTES", help="Take the fastest build that needs no more stack.")]
FLASHES = f"a number, or one of {', '.join(FLASH_PRESETS)}"
WaitStates = Annotated[
    str | None, Option(help=f"Take the goal that is fastest from slow flash, by an estimate: {FLASHES}.")
]
FlashLine = Annotated[str | None, Option(metavar="BYTES", help="What one read of that flash gives.")]
FlashCache = Annotated[str | None, Option(metavar="BYTES", help="The size of its instruction cache, as in 1k.")]
Prefetch = Annotated[bool | None, Option("--prefetch/--no-prefetch", help="Whether it reads the next line ahead.")]
OF_FLASH = ("wait_states", "flash_line", "flash_cache", "prefetch")
Only = Annotated[
    list[str] | None,
    Option(
        metavar="FUNCTION,...",
        help="Emit and count only these functions, or these parts of a drop-in, and what they need.",
    ),
]
Layout = Annotated[
    str, Option(help="flat, or with what a build system needs: cmake, zephyr, rust, or arduino for a library.")
]
Schedule = Annotated[
    list[str] | None,
    Option(
        help=f"searched (the default), {', '.join(SCHEDULES)}, or your own as FILE.py:NAME. "
        "Parameters go as in strips:e=4. Start with mul= or sqr= for one operation alone."
    ),
]
Select = Annotated[
    str | None, Option(help="How to select and swap: mask, or the target's own instruction (the default), such as sel.")
]
Comb = Annotated[
    str | None,
    Option(metavar="TEETHxTABLES", help="The comb for the base point, such as 5x5. Default: as --optimize suggests."),
]
Wnaf = Annotated[
    str | None,
    Option(metavar="KEY,BASE", help="Verification's table sizes, such as 5,7. Default: as --optimize suggests."),
]
Protect = Annotated[
    bool, Option("--protect", help="Add functions that resist power analysis and faults. They take a random generator.")
]
Countermeasure = Annotated[
    list[str] | None,
    Option(help=f"Protect with only these, or add them to those of --protect: {', '.join(COUNTERMEASURES)}."),
]
Effort = Annotated[
    float | None,
    Option(help="Search, even where a plan is shipped, for this many times the usual steps. 0 keeps the order."),
]
Seed = Annotated[int | None, Option(help="Search, even where a plan is shipped, with this seed.")]
Plan = Annotated[Path | None, Option(help="Replay this plan from limbsmith tune, with no search.")]
Prefix = Annotated[str, Option(help="What all symbols start with.")]
Check = Annotated[
    bool, Option("--check", help="Write nothing, and exit 1 if a file is missing from the folder or differs.")
]
Jobs = Annotated[int | None, Option(help="How many jobs to run at once. Default: one for each core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")]

Command = Callable[..., None]
_TYPES = {
    "registers": Registers,
    "reserve": Reserve,
    "fpu": Fpu,
    "multiplier_base": MultiplierBase,
    "keep_interrupts": KeepInterrupts,
    "optimize": Optimize,
    "max_flash": MaxFlash,
    "max_stack": MaxStack,
    "wait_states": WaitStates,
    "flash_line": FlashLine,
    "flash_cache": FlashCache,
    "prefetch": Prefetch,
    "only": Only,
    "layout": Layout,
    "schedule": Schedule,
    "variant": Variant,
    "reduction": Reduction,
    "extension": Extension,
    "select": Select,
    "comb": Comb,
    "wnaf": Wnaf,
    "protect": Protect,
    "countermeasure": Countermeasure,
    "effort": Effort,
    "seed": Seed,
    "plan": Plan,
    "prefix": Prefix,
    "jobs": Jobs,
    "cluster": Cluster,
}
_DEFAULTS = {"layout": Options.layout, "prefix": Options.prefix}
"""The defaults that --help shows."""


def takes_options(*without: str) -> Callable[[Command], Command]:
    """Decorator for a command with a parameter `how: Options`, which becomes one option for each field.

    Fields named in `without` are not offered. Nor is one that the command has a parameter for: it gets that itself.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters
        keyword = inspect.Parameter.KEYWORD_ONLY
        shared = [
            inspect.Parameter(each.name, keyword, default=_DEFAULTS.get(each.name), annotation=_TYPES[each.name])
            for each in fields(Options)
            if each.name not in (*own, *without)
        ]

        @wraps(command)
        def run(**values: Any) -> None:
            given = {each.name: value for each in shared if (value := values.pop(each.name)) is not None}
            command(how=Options(**given), **values)

        parameters = [each for name in own for each in (shared if name == "how" else [own[name].replace(kind=keyword)])]
        # Typer reads both of these.
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
