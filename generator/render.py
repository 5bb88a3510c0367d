"""Writes the text of assembly files and headers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from ..verify import Contract, Figures
from ..verify.expressions import describe_number
from ..verify.registry import architecture_of, specification_of
from ..verify.specification import Parameter
from .backend.build import Assembly
from .options import Setup

VERSION = version("limbsmith")


def _comment(text: str, marker: str = "//") -> str:
    return "\n".join(f"{marker} {line}".rstrip() for line in text.split("\n"))


_TEMPLATES = Environment(
    loader=FunctionLoader(lambda name: (files("limbsmith.templates") / name).read_text("utf-8")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["comment"] = _comment


@dataclass
class Function:
    """A function of the output, in assembly or in the runtime's C."""

    contract: Contract
    file: str
    assembly: Assembly | None = None
    public: bool = True

    @property
    def prototype(self) -> str:
        specification, width = specification_of(self.contract), architecture_of(self.contract.target).width

        def declare(each: Parameter) -> str:
            bits = width if each.kind in ("number", "word") else 8
            if each.kind == "word":
                return f"uint{bits}_t {each.name}"
            return f"{'const ' * (not each.is_written)}uint{bits}_t {each.name}[{8 * each.size // bits}]"

        parameters = ", ".join(map(declare, specification.parameters))
        return f"{'int' if specification.returns_status else 'void'} {self.contract.symbol}({parameters})"

    @property
    def documentation(self) -> str:
        return f"{specification_of(self.contract).summary}."


@dataclass
class SelfTest:
    prototype: str
    documentation: str = "Runs known-answer tests. Returns 0 if all pass, else -1."


def runtime_file(name: str, prefix: str) -> str:
    return re.sub(r"\bls_", prefix, (files("limbsmith.runtime") / name).read_text("utf-8"))


def header(command: str, guard: str, introduction: str, functions: Sequence[Function | SelfTest]) -> str:
    template = _TEMPLATES.get_template("limbsmith.h.j2")
    return template.render(
        version=VERSION, command=command, guard=guard, introduction=introduction, functions=functions
    )


def assembly_file(function: Function, setup: Setup, command: str, figures: Figures) -> str:
    assert function.assembly
    contract = _dotted(function.contract.model_copy(update={"stack": figures.stack}).model_dump(exclude_none=True))
    for key in ("prime", "montgomery_r", "input_max", "output_max"):
        contract[key] = describe_number(getattr(function.contract, key))
    return _TEMPLATES.get_template(setup.machine.template).render(
        version=VERSION,
        command=command,
        symbol=function.contract.symbol,
        prototype=f"{function.prototype};",
        facts=_facts(function, function.assembly, setup, figures),
        contract=contract,
        sections=function.assembly.sections,
        fpu=setup.options.fpu,
    )


def _dotted(table: dict[str, Any], stem: str = "") -> dict[str, Any]:
    """Nested tables with TOML's dotted keys, which give each entry a line of its own."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _dotted(value, f"{stem}{key}.") if isinstance(value, dict) else {stem + key: value}
    return flat


def _facts(function: Function, assembly: Assembly, setup: Setup, figures: Figures) -> list[tuple[str, str]]:
    """What someone who drops the file into their own project needs to know."""
    contract, machine = function.contract, setup.machine
    specification, model = specification_of(contract), architecture_of(machine.name).model
    kinds = {each.kind for each in specification.parameters}
    numbers = (
        f"Little-endian arrays of aligned {machine.width}-bit words. Operands may be up to "
        f"{describe_number(contract.input_max)}; results are at most {describe_number(contract.output_max)}."
    )
    untouched = f" Never touches {', '.join(contract.reserved)}." if contract.reserved else ""
    wiping = "Secrets are wiped from the stack and the registers." if specification.wipes else "Nothing is wiped."
    frame = "; ".join(f"sp+{offset}: {names}" for offset, names in assembly.frame)
    size = f"{figures.flash:,} bytes; {figures.stack} bytes of stack"
    facts = [
        ("Computes", function.documentation),
        ("Field", f"p = {describe_number(contract.prime)}\n  = {contract.prime:#x}" * bool(contract.prime)),
        ("Numbers", numbers * ("number" in kinds)),
        ("Bytes", "Any alignment." * ("bytes" in kinds)),
        ("Overlap", "Any two arguments may be the same buffer, or disjoint."),
        ("Registers", f"{machine.budget}. Clobbers {', '.join(assembly.sections[0].clobbers)}.{untouched}"),
        ("Schedule", setup.options.schedule),
        (
            "Cost",
            f"{figures.cycles:,} cycles, modelled for a {model}; {size}.",
        ),
        ("Frame", frame),
        (
            "Proved",
            "For all inputs, on the assembled bytes: the value and its bound, every overlap, the memory accessed, "
            f"the calling convention, and one fixed sequence of instructions and addresses. {wiping}",
        ),
        ("Assumes", "; ".join(specification.assumes)),
    ]
    return [(label, text) for label, text in facts if text]
