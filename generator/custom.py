"""A user's own formula, from a Python function to assembly."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..verify.statement import MAX_NAME
from . import arduino, render
from .api import refuse_protocol_options
from .backend.build import build
from .blame import Author, Mistake
from .bundle import contract_for
from .dsl.divsteps import assumptions
from .dsl.stated import routine_for
from .exports import Domain
from .fitting import Draft, Generated, fit
from .layouts import laid_out
from .options import Options, Setup
from .search.driver import Progress
from .tracing import trace


def formula(
    target: str,
    prime: str | int,
    function: Callable[..., object],
    options: Options | None = None,
    *,
    name: str | None = None,
    progress: Progress | None = None,
) -> Generated:
    """Generate `void PREFIX_NAME(word *r, const word *a)` from a Python function on field elements.

    The function is called once, with an element for each parameter that has no default. It returns an element or
    a tuple of them. `a` holds the parameters and `r` the results, one after another. `name` defaults to the
    function's own. Raises `RequestError`, which for a mistake in the function gives its file and line.
    """
    setup, author = Setup(target, options or Options(), progress), Author(function)
    refuse_protocol_options(setup)
    arduino.refuse_layout(setup)
    domain = Domain.of(setup, ["mul"], prime, None)
    assert domain.field
    modulus, name = domain.field.prime, author.name if name is None else name
    with author.at_definition():
        symbol = _symbol(setup.options.prefix, name)
    statement = trace(author, modulus, domain.field.extension)

    def draft(setup: Setup) -> Draft:
        setup.settle_only([symbol.removeprefix(setup.options.prefix)])
        field = setup.field(modulus, setup.options.extension, is_exported=True)
        routine = routine_for(statement, setup.compiler(field, symbol), setup.options.optimize == "speed")
        contract = contract_for(setup, field, symbol, "formula", field.loose, field.loose)
        assembly = build(routine, setup.machine, setup.searcher)
        file = symbol + setup.machine.suffix
        contract = contract.model_copy(update={"formula": statement})
        functions = [render.Function(contract, file, assembly, rests_on=assumptions(routine))]
        call = _call(setup, domain.arguments[-1], name)
        return Draft(
            call, field, functions, render.header(call, f"{symbol.upper()}_LIMBSMITH_H", domain.rules, functions)
        )

    return laid_out(fit(setup, draft), setup)


def _symbol(prefix: str, name: object) -> str:
    if not (isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)):
        raise Mistake(
            f"{str(name)[:60]!r} cannot name a C function: use an ASCII letter and then up to {MAX_NAME - 1} "
            'letters, digits or underscores. Pass one, as in name="double"'
        )
    # C's keywords, the processor's registers and the header's stem are all single words.
    if "_" not in (symbol := prefix + name) or re.fullmatch(r"u?int\w*_t|static_assert|thread_local", symbol):
        raise Mistake(f'{symbol} may mean something else to C or the assembler. Use a prefix such as "my_"')
    return symbol


def _call(setup: Setup, prime: str, name: str) -> str:
    """The call that gives these files, in one spelling whatever was typed."""
    options = ", ".join(f"{key}={value!a}" for key, value in setup.given.items())
    arguments = [repr(setup.machine.name), repr(prime), name] + [f"Options({options})"] * bool(options)
    return f"limbsmith.generator.formula({', '.join(arguments)})"
