"""The functions behind `limbsmith library` and `limbsmith kernel`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from . import arduino, render
from .errors import RequestError, choose
from .exports import Domain, kernel_function
from .fields.products import DIVSTEPS, FERMAT, INVERSIONS
from .fitting import Candidate, Draft, Generated, fit
from .layouts import laid_out
from .options import Options, Setup, split_list
from .pair_kernels import ALL_OPERATIONS
from .protocols import PROTOCOLS as PROTOCOLS
from .protocols import library_functions, library_header, public_functions, settle_countermeasures
from .search.driver import Progress


def library(
    target: str, protocols: Sequence[str], options: Options | None = None, *, progress: Progress | None = None
) -> Generated:
    """Generate protocols with their C runtime. Raises `RequestError` for a request that cannot be met."""
    setup = Setup(target, options or Options(), progress)
    if setup.options.layout == "arduino":
        arduino.check_request(setup)
    return laid_out(fit(setup, partial(draft_library, protocols=protocols)), setup)


def kernel(
    target: str,
    prime: str | int | None,
    ops: Sequence[str],
    options: Options | None = None,
    *,
    bits: int | None = None,
    progress: Progress | None = None,
) -> Generated:
    """Generate field operations. `mul-wide` and `sqr-wide` need `bits` or a prime to give their size.

    With `Options(extension=2)` the field is GF(p^2).

    Raises `RequestError` for a request that cannot be met.
    """
    setup = Setup(target, options or Options(), progress)
    return laid_out(fit(setup, partial(draft_kernel, prime=prime, ops=ops, bits=bits)), setup)


def draft_library(setup: Setup, protocols: Sequence[str]) -> Draft:
    if setup.options.extension != 1:
        raise RequestError("--extension is for kernels and formulas. A protocol has its own field, so leave it out")
    check_reservable(setup)
    # Many know the key exchanges by their curves, and would otherwise be offered the signatures as the nearest names.
    typed = [re.sub(r"(?i)^curve(?=(25519|448)$)", "x", each) for each in split_list(protocols)]
    names = _chosen("protocol", typed, list(PROTOCOLS))
    settle_countermeasures(setup, names)
    wanted = setup.settle_only(public_functions(names, None, setup.countermeasures))
    functions = library_functions(setup, names, wanted)
    command = setup.command("library", *(word for name in names for word in ("--protocol", name)))
    return Draft(command, None, functions, library_header(setup, command, functions))


def check_reservable(setup: Setup) -> None:
    if setup.machine.reserved and not setup.machine.cflags:
        raise RequestError(
            f"clang cannot keep a library's C off {', '.join(setup.machine.reserved)} on {setup.machine.name}. "
            "Leave out --reserve, or generate kernels, which have no C"
        )


def refuse_protocol_options(setup: Setup) -> None:
    if setup.countermeasures:
        raise RequestError("countermeasures are for whole protocols. Use limbsmith library, or leave them out")
    if setup.options.comb or setup.options.wnaf:
        raise RequestError("--comb and --wnaf are for a protocol's tables. Use limbsmith library, or leave them out")


def draft_kernel(setup: Setup, prime: str | int | None, ops: Sequence[str], bits: int | None = None) -> Draft:
    arduino.refuse_layout(setup)
    refuse_protocol_options(setup)
    names = _chosen("operation", ops, ALL_OPERATIONS)
    domain = Domain.of(setup, names, prime, bits)
    by_function = {f"fe_{op.replace('-', '_')}": op for op in names}
    wanted = [by_function[each] for each in setup.settle_only(list(by_function))]
    functions = [kernel_function(_inverting(setup, prime) if op == "invert" else setup, domain, op) for op in wanted]
    command = setup.command("kernel", *domain.arguments, *(word for op in names for word in ("--op", op)))
    header = render.header(command, f"{setup.options.prefix.upper()}LIMBSMITH_FE_H", domain.rules, functions)
    return Draft(command, domain.field, functions, header)


def _inverting(setup: Setup, prime: str | int | None) -> Setup:
    """The request for an exported inversion, which under `size` is the smaller kind.

    A power brings its own products. Both kinds are linked, unsearched, as no rule tells which is smaller. Divsteps
    take more stack, so a budget comes first.
    """
    variant = setup.options.variant
    if setup.options.optimize != "size" or {*INVERSIONS} & {*variant}:
        return setup

    def rank(inversion: str) -> tuple[bool, int]:
        trial = setup.varied(variant=[*variant, inversion], only=[])
        trial.searcher = replace(trial.searcher, effort=0, refuse=None, progress=None)
        built = Candidate(trial, partial(draft_kernel, prime=prime, ops=["invert"]))
        return bool(built.broken), built.flash

    return setup.for_part(variant=[*variant, min(FERMAT, DIVSTEPS, key=rank)])


def _chosen(kind: str, typed: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names asked for, each once and in one order."""
    names = {choose(kind, each, known) for each in split_list(typed)}
    if not names:
        raise RequestError(f"name at least one {kind}. Choose from: {', '.join(known)}")
    return [name for name in known if name in names]
