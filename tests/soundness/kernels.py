"""The kernels that the campaign changes, as a target's generator writes them with no search."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from limbsmith.generator import Options, formula, kernel
from limbsmith.generator.bundle import render_sources
from limbsmith.generator.curves import blinding, fourq_blinding, scalars
from limbsmith.generator.curves.exchange import X25519
from limbsmith.generator.curves.lookup import lookup_function
from limbsmith.generator.options import Setup
from support import ROOT

ORDER = 2**124 + 2**61 + 0x1D
"""Shaped like that of Ed25519, and half as long, which is quicker to prove."""
DENSE_ORDER = 0x29CBC14E5E0A72F05397829CBC14E5
LONG_LADDERS = ("cortex-m4", "atmega2560")
"""One target that proves a step in stages, and one that proves it by its subroutines."""


class Kernel(NamedTuple):
    family: str
    text: Callable[[str], str]
    """From the target."""
    mutants: int
    """How many it gets at a scale of 1. Long proofs get fewer."""
    trials: int = 200
    """Of the oracle."""
    name: str = ""
    """The end of its symbol, where its file has several."""
    targets: tuple[str, ...] | None = None
    """Where it takes too long for all."""


def field(prime, op, **options):
    def text(target):
        return kernel(target, prime, [op], Options(effort=0, jobs=1, **options)).files[f"ls_fe_{op}.S"]

    return text


def stated(function, prime="2^61-1"):
    return lambda target: formula(target, prime, function, Options(effort=0, jobs=1), name="f").files["ls_f.S"]


def sources(target, make, **options):
    """Nothing is measured, so the contracts give no size of the stack."""
    setup = Setup(target, Options(effort=0, jobs=1, **options), None)
    texts = render_sources(setup, "limbsmith", None, make(setup), "")
    return {name: re.sub(r"//: stack = .*", "", text) for name, text in texts.items()}


def made(maker, *arguments, **options):
    return lambda target: sources(target, lambda setup: [maker(setup, "f", *arguments)], **options)["f.S"]


@cache
def _protected_exchange(target):
    make = partial(X25519.maker("x25519_protected", "balanced").functions, wanted=["x25519_protected"])
    return sources(target, make, protect=True)


def protected(stem):
    return lambda target: _protected_exchange(target)[f"ls_x25519_{stem}.S"]


def ladder(target):
    return (ROOT / "generated" / target / "ls_x25519_ladder.S").read_text()


KERNELS = {
    "mul, pseudo-Mersenne": Kernel("Field products", field("2^255-19", "mul"), 6),
    "mul, Mersenne": Kernel("Field products", field("2^61-1", "mul"), 16),
    "sqr, Solinas": Kernel("Field products", field("2^96-2^32+1", "sqr", reduction="solinas"), 12),
    "mul, Montgomery": Kernel("Field products", field("2^64-59", "mul", reduction="montgomery"), 8),
    "sqr, Barrett": Kernel("Field products", field("2^64-59", "sqr", reduction="barrett"), 8),
    "sub": Kernel("Differences and `freeze`", field("2^255-19", "sub"), 16),
    "freeze": Kernel("Differences and `freeze`", field("2^255-19", "freeze"), 16),
    "divsteps": Kernel("Divsteps", field("2^61-1", "invert", variant=["divsteps"]), 8, 60),
    "lookup": Kernel("Look-ups", made(lookup_function, 2**127 - 1, 3), 8),
    "pick": Kernel("Look-ups", made(fourq_blinding.pick_function, 8, protect=True), 8),
    "clamp": Kernel("Scalars", made(scalars.clamp_function, 255, 3), 8),
    "reduce": Kernel("Scalars", made(scalars.reduce_function, ORDER, 32), 6),
    "mul-add": Kernel("Scalars", made(scalars.mul_add_function, DENSE_ORDER), 4),
    "recode": Kernel("Scalars", made(scalars.recode_function, ORDER, 127, 4), 8),
    "blind": Kernel("Blinding and comparing", protected("blind_for_twist"), 6),
    "spread": Kernel("Blinding and comparing", made(fourq_blinding.spread_function), 4),
    "factor": Kernel("Blinding and comparing", made(blinding.factor_function, 2**127 - 1), 8),
    "compare": Kernel("Blinding and comparing", made(blinding.compare_function, 8), 12),
    "examine": Kernel("`examine`", protected("protected_ladder"), 2, 12, "examine"),
    "protected ladder": Kernel("Protected ladder", protected("protected_ladder"), 2, 8, "", LONG_LADDERS),
    "ladder": Kernel("X25519 ladder", ladder, 2, 8),
}
