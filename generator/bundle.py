"""Puts built functions together as an `Output`, with their measured figures and a manifest."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..verify import Contract, Figures, Manifest
from ..verify.annotations import Source
from ..verify.check import SELF_TEST, link
from ..verify.glue import assumed_of_c, unreservable
from ..verify.manifest import FieldEntry, FunctionEntry, Stepping
from ..verify.measure import MeanFigures, StepFigures, measure
from ..verify.references import References
from ..verify.registry import architecture_of, specification_of
from ..verify.tested import TESTED_OPS
from ..verify.tested.judging import tested_entries
from ..verify.toolchain import BUILT_IN
from . import render
from .fields.field import Field
from .options import Setup
from .output import Output, staged
from .render import Function

HEADER = "limbsmith.h"


def contract_for(setup: Setup, field: Field | None, symbol: str, op: str, input_max: int, output_max: int) -> Contract:
    machine = setup.machine
    bounds: dict[str, object] = {"input_max": input_max, "output_max": output_max}
    bounds |= {"prime": field.prime, "extension": field.extension, "montgomery_r": field.montgomery_r} if field else {}
    bounds |= {"limb_bits": field.limb_bits, "limb_max": field.limb_max} if field and field.limb_max else {}
    return Contract.model_validate(
        {"target": machine.name, "symbol": symbol, "op": op, "reserved": machine.untouched, **bounds}
        | {"multiplier_base": machine.multiplier_base, "masks_interrupts": machine.masks_interrupts}
    )


def render_sources(
    setup: Setup,
    command: str,
    field: Field | None,
    functions: Sequence[Function],
    header: str,
    figures: Sequence[Figures] | None = None,
) -> dict[str, str]:
    """The text of each file. Without `figures` the code is the same, and its comments give zeros."""
    sources = {HEADER: header} | {each.file: each.runtime for each in functions if each.runtime}
    sources |= {name: text for each in functions for name, text in (each.headers or {}).items()}
    callers = "\n".join(sources.values())
    measured = list(zip(functions, figures or [Figures(each.contract.symbol, 0, 0, 0, 0) for each in functions]))
    for first in (each for each in functions if each.assembly):
        held = [(each, its) for each, its in measured if each is first or each.file == first.assembly_file]
        sources[first.assembly_file] = render.assembly_file(held, setup, first.field or field, command, callers)
    return sources


def assemble(setup: Setup, command: str, field: Field | None, functions: Sequence[Function], header: str) -> Output:
    """Write everything twice: the second time with the figures measured on the first.

    `field` is that of all functions, unless they have their own.
    """
    used = [_field_entry(each) for each in ([field] if field else [each.field for each in functions]) if each]
    fields = [each for i, each in enumerate(used) if each not in used[:i]]

    def output(figures: Sequence[Figures]) -> Output:
        sources = render_sources(setup, command, field, functions, header, figures)
        manifest = Manifest(
            format=1,
            generator=f"limbsmith {render.VERSION}",
            command=command,
            target=setup.machine.name,
            timing_model=architecture_of(setup.machine.name).model,
            cflags=setup.machine.cflags,
            reserved=tuple(setup.machine.reserved),
            multiplier_base=setup.machine.multiplier_base,
            masks_interrupts=setup.machine.masks_interrupts,
            fields=fields,
            functions=[_entry(*each, fields, setup.machine.reserved) for each in zip(functions, figures)],
            files=sorted(sources),
            optimize=setup.options.optimize,
            countermeasures=setup.countermeasures or None,
        )
        return Output(manifest, sources)

    draft = output([Figures(each.contract.symbol, 0, 0, 0, 0) for each in functions])
    with staged(draft.sources) as folder:
        final = output(measure(folder, draft.manifest, draft.manifest.functions))
        for name in (each.assembly_file for each in functions if each.assembly and each.assembly_file.endswith(".S")):
            final.manifest.instruction_hashes[name] = "".join(Source(folder / name).instruction_hashes().values())
        _inherit_assumptions(folder, final.manifest)
    return final


def _inherit_assumptions(folder: Path, manifest: Manifest) -> None:
    """A tested function rests on what the proofs of its callees assume."""
    architecture, assumed = architecture_of(manifest.target), {each.symbol: each.assumes for each in manifest.functions}
    if not (architecture.is_provable and (tested := tested_entries(manifest))):
        return
    image = link(architecture, [folder / name for name in manifest.files], manifest.reserved, BUILT_IN)
    references, of_c = References(image.objects), assumed_of_c(unreservable(architecture, manifest.reserved))
    for entry in tested:
        inherited = [each for name in references.reached_from(entry.symbol) for each in assumed.get(name, ())]
        entry.assumes = list(dict.fromkeys(inherited + of_c))


def _field_entry(field: Field) -> FieldEntry:
    return FieldEntry.model_validate(field, from_attributes=True)


def _entry(
    function: Function, figures: Figures, fields: Sequence[FieldEntry], reserved: Sequence[str]
) -> FunctionEntry:
    contract = function.contract
    is_test = contract.op in (SELF_TEST, *TESTED_OPS) or not architecture_of(contract.target).is_provable
    is_test = is_test or specification_of(contract).is_value_tested
    in_c = unreservable(architecture_of(contract.target), reserved) if function.file.endswith(".c") else []
    return FunctionEntry(
        **contract.model_dump(include={"symbol", "op", "input_max", "output_max", "formula", "shape", "order"}),
        file=function.file,
        public=function.public,
        field=fields.index(_field_entry(function.field)) if function.field and len(fields) > 1 else None,
        cycles=figures.cycles,
        cycles_with_store_waits=figures.cycles_with_store_waits,
        instructions=figures.instructions,
        cycles_mean_of=figures.cycles_mean_of if isinstance(figures, MeanFigures) else None,
        longest_masked_cycles=figures.longest_masked_cycles,
        bytes=figures.flash,
        stack=figures.stack,
        proof="tested" if is_test else "proved",
        assumes=[] if is_test else [*function.assumes, *assumed_of_c(in_c)],
        stepping=_stepping(function, figures),
        contract=function.terms,
    )


def _stepping(function: Function, figures: Figures) -> Stepping | None:
    if not isinstance(figures, StepFigures):
        return None
    return Stepping(
        steps=figures.steps,
        state_bytes=figures.state_bytes,
        total_cycles=figures.total_cycles,
        routines=list(function.routines),
    )
