"""Rebuilds the plans that ship with limbsmith: `python -m limbsmith.generator.shipped EFFORT [SEED]`.

The plans that are there now are starting points, so a run never makes one worse. Plans for pieces that
no longer exist are dropped.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

from ..schedules import PlanBook
from ..verify.operations import WIDE
from .api import draft_kernel, draft_library
from .kernels import OPERATIONS
from .options import Options, Setup

TARGET = "cortex-m4"
BUDGETS = (14, 13, 12)
OTHER_PRIMES = ("curve448", "p256", "secp256k1")
"""These have plans for multiplying and squaring with all registers."""


def requests() -> Iterator[tuple[Options, Callable[[Setup], object]]]:
    """Everything that should need no search."""
    for registers in BUDGETS:
        yield (
            Options(registers=registers),
            partial(draft_kernel, prime="2^255-19", ops=[op for op in OPERATIONS if op not in WIDE]),
        )
        for goal in ("speed", "balanced"):
            yield Options(registers=registers, optimize=goal), partial(draft_library, protocols=["x25519"])
    for prime in OTHER_PRIMES:
        yield Options(), partial(draft_kernel, prime=prime, ops=["mul", "sqr"])


def rebuild(effort: float, seed: int) -> PlanBook:
    book = PlanBook(target=TARGET)
    for options, generate in requests():
        setup = Setup(TARGET, options)
        setup.searcher.book, setup.searcher.effort, setup.searcher.seed = book, effort, seed
        generate(setup)
    return book


if __name__ == "__main__":
    text = rebuild(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0).to_json()
    Path(str(files("limbsmith.schedules")), "plans", f"{TARGET}.json").write_text(text)
