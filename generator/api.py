"""The functions behind `limbsmith library` and `limbsmith kernel`."""

from __future__ import annotations

from collections.abc import Sequence

from ..verify import Contract, Figures, Manifest
from ..verify.annotations import Source
from ..verify.check import SELF_TEST
from ..verify.expressions import describe_number
from ..verify.manifest import FieldEntry, FunctionEntry
from ..verify.measure import measure
from ..verify.registry import architecture_of, specification_of
from . import render
from .backend.build import build
from .curves.montgomery import CURVE25519, Ladder
from .dsl.compiler import Compiler
from .errors import RequestError, choose
from .fields.choice import field_for, parse_prime
from .fields.field import Field
from .fields.products import Multiplier
from .kernels import OPERATIONS, Kernel
from .options import Options, Setup, split_list
from .output import Output, staged
from .render import Function, SelfTest
from .search.driver import Progress

PROTOCOLS = {"x25519": CURVE25519}
HEADER = "limbsmith.h"

LIBRARY_RULES = (
    "Byte strings may have any alignment, and an output may be the same buffer as an input. Secrets are wiped "
    "from the stack and the registers before a function returns. Clamping happens inside."
)
KERNEL_RULES = (
    "Arithmetic modulo p = {prime}. A number is an array of aligned little-endian words, of at most {maximum}; "
    "every function takes and keeps that bound. Any two arguments may be the same buffer, or disjoint."
)


def library(
    target: str, protocols: Sequence[str], options: Options | None = None, progress: Progress | None = None
) -> Output:
    """Generate protocols with their C runtime. Raises `RequestError` for a request that cannot be met."""
    return library_for(Setup(target, options or Options(), progress), protocols)


def kernel(
    target: str,
    prime: str | int,
    ops: Sequence[str],
    options: Options | None = None,
    progress: Progress | None = None,
) -> Output:
    """Generate field operations. Raises `RequestError` for a request that cannot be met."""
    return kernel_for(Setup(target, options or Options(), progress), prime, ops)


def library_for(setup: Setup, protocols: Sequence[str]) -> Output:
    (name,) = _chosen("protocol", protocols, list(PROTOCOLS))
    curve, prefix = PROTOCOLS[name], setup.options.prefix
    field, symbol = _field(setup, curve.prime), f"{prefix}{name}_ladder"
    compiler = Compiler(field, symbol, setup.machine.accumulator_words)
    routine = Ladder(
        curve, compiler, setup.condition("swap", in_frame=True), setup.options.optimize == "speed"
    ).routine()
    bounds = (1 << 8 * field.bytes) - 1, curve.prime - 1
    assembly = build(routine, setup.machine, setup.searcher)
    functions = [
        Function(_contract(setup, field, symbol, name, *bounds), f"{symbol}.S", assembly, public=False),
        Function(_contract(setup, field, f"{prefix}{name}", name, *bounds), f"{name}.c"),
        Function(_contract(setup, field, f"{prefix}{name}_public", f"{name}-public", *bounds), f"{name}.c"),
        Function(_contract(setup, field, f"{prefix}{SELF_TEST}", SELF_TEST, 0, 0), f"{SELF_TEST}.c"),
    ]
    command = setup.command("library", "--protocol", name)
    declared: list[Function | SelfTest] = [*functions[1:-1], SelfTest(f"int {prefix}{SELF_TEST}(void)")]
    header = render.header(command, f"{prefix.upper()}LIMBSMITH_H", LIBRARY_RULES, declared)
    return _assemble(setup, command, field, functions, header)


def kernel_for(setup: Setup, prime: str | int, ops: Sequence[str]) -> Output:
    names, prefix = _chosen("operation", ops, OPERATIONS), setup.options.prefix
    field = _field(setup, parse_prime(prime if isinstance(prime, str) else hex(prime)))
    functions = []
    for op in names:
        symbol = f"{prefix}fe_{op.replace('-', '_')}"
        compiler = Compiler(field, symbol, setup.machine.accumulator_words)
        assembly = build(
            Kernel(compiler, setup.condition("flag", in_frame=False)).routine(op),
            setup.machine,
            setup.searcher,
        )
        output_max = field.prime - 1 if op in ("freeze", "to-bytes") else field.loose
        functions.append(
            Function(_contract(setup, field, symbol, op, field.loose, output_max), f"{symbol}.S", assembly)
        )
    prime_text = describe_number(field.prime)
    command = setup.command(
        "kernel", "--prime", prime_text.replace(" ", ""), *(word for op in names for word in ("--op", op))
    )
    rules = KERNEL_RULES.format(prime=prime_text, maximum=describe_number(field.loose))
    return _assemble(
        setup,
        command,
        field,
        functions,
        render.header(command, f"{prefix.upper()}LIMBSMITH_FE_H", rules, functions),
    )


def _chosen(kind: str, typed: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names asked for, each once and in one order."""
    names = {choose(kind, each, known) for each in split_list([typed] if isinstance(typed, str) else typed)}
    if not names:
        raise RequestError(f"name at least one {kind}. Choose from: {', '.join(known)}")
    return [name for name in known if name in names]


def _field(setup: Setup, prime: int) -> Field:
    machine = setup.machine
    return field_for(prime, machine.width, Multiplier(len(machine.registers), machine.cached, setup.schedule))


def _contract(setup: Setup, field: Field, symbol: str, op: str, input_max: int, output_max: int) -> Contract:
    machine = setup.machine
    bounds = {"prime": field.prime, "input_max": input_max, "output_max": output_max}
    return Contract.model_validate(
        {"target": machine.name, "symbol": symbol, "op": op, "reserved": machine.untouched, **bounds}
    )


def _assemble(setup: Setup, command: str, field: Field, functions: Sequence[Function], header: str) -> Output:
    """Write everything twice: the second time with the figures measured on the first."""

    def output(figures: Sequence[Figures]) -> Output:
        sources = {HEADER: header}
        for function, measured in zip(functions, figures):
            sources[function.file] = (
                render.assembly_file(function, setup, command, measured)
                if function.assembly
                else render.runtime_file(function.file, setup.options.prefix)
            )
        manifest = Manifest(
            format=1,
            generator=f"limbsmith {render.VERSION}",
            command=command,
            target=setup.machine.name,
            timing_model=architecture_of(setup.machine.name).model,
            cflags=setup.machine.cflags,
            reserved=tuple(setup.machine.reserved),
            fields=[FieldEntry(prime=field.prime, bytes=field.bytes)],
            functions=[_entry(*each) for each in zip(functions, figures)],
            files=sorted(sources),
        )
        return Output(manifest, sources)

    draft = output([Figures(each.contract.symbol, 0, 0, 0, 0) for each in functions])
    with staged(draft.sources) as folder:
        final = output(measure(folder, draft.manifest, draft.manifest.functions))
        for name in (each.file for each in functions if each.assembly):
            final.manifest.instruction_hashes[name] = "".join(Source(folder / name).instruction_hashes().values())
    return final


def _entry(function: Function, figures: Figures) -> FunctionEntry:
    contract, is_test = function.contract, function.contract.op == SELF_TEST
    return FunctionEntry(
        **contract.model_dump(include={"symbol", "op", "input_max", "output_max"}),
        file=function.file,
        public=function.public,
        cycles=figures.cycles,
        cycles_with_store_waits=figures.cycles_with_store_waits,
        bytes=figures.flash,
        stack=figures.stack,
        proof="tested" if is_test else "proved",
        assumes=[] if is_test else list(specification_of(contract).assumes),
    )
