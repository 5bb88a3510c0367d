"""The contracts of a single file or of a drop-in. They may leave things out, and may have conventions of their own.

A library's functions never come this way: they are held to the platform's convention and to every overlap.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from .architecture import Architecture
from .contract import (
    Big,
    Contract,
    LimbBits,
    LimbMax,
    LimbMin,
    Name,
    Prime,
    Registers,
    Unquoted,
    limbs_of,
    parse_toml,
    validated,
)
from .convention import Convention
from .errors import InputError
from .expressions import describe_number
from .integers import IntegerOperation
from .limbs import Limbs
from .operations import OPERATIONS, WIDE, FieldOperation
from .registry import FIELDLESS, LIMB_KEYS, architecture_for, specification_of
from .scalars import OnScalars
from .signed_selection import SignedSelection
from .specification import Parameter

MOST_FUNCTIONS = 64


def _texts(value: object, advice: str) -> list[str]:
    parts = [value] if isinstance(value, str) else value
    if not (isinstance(parts, list) and all(isinstance(part, str) for part in parts)):
        raise ValueError(advice)
    return parts


def _overlap(value: object) -> object:
    """Groups of names, from "any", "none", "r = a, r = b" or a list of such groups."""
    parts = _texts(value, 'write "any", "none", or groups such as "r = a, r = b"')
    groups = [each.replace("=", " ").split() for each in ",".join(parts).lower().split(",")]
    return None if groups == [["any"]] else [each for each in groups if each not in ([], ["none"])]


def _order(value: object) -> object:
    """Groups of names, from "a, b, r", "r = a, b" or a list of such groups."""
    parts = _texts(value, 'write the names in order, such as "a, b, r"')
    return [each.split("=") for each in re.sub(r"\s*=\s*", "=", " ".join(parts).lower()).replace(",", " ").split()]


class Call(BaseModel):
    """What such a contract may say beyond `Contract`."""

    parameters: Annotated[list[list[str]] | None, BeforeValidator(_order)] = None
    arguments: dict[Name, Registers] = {}
    clobbers: Registers = ()
    overlap: Annotated[list[list[str]] | None, BeforeValidator(_overlap)] = None
    byte_alignment: Annotated[Literal[1, 2, 4], Unquoted] = 1


class _Basis(BaseModel):
    """What the defaults are made from."""

    target: Name
    op: Name
    prime: Prime = 0
    input_max: Big | None = None
    reserved: Registers = ()
    limb_bits: LimbBits = None
    limb_max: LimbMax = None
    limb_min: LimbMin = None
    output_limb_max: LimbMax = None
    output_limb_min: LimbMin = None


def read_functions(text: str, source: str) -> list[dict[str, Any]]:
    """The keys of each function. A table `functions` has them by symbol, and the keys outside it go for all."""
    data = parse_toml(text, source)
    tables = [data.pop(key) for key in [*data] if key.lower() in ("functions", "function")]
    shared = _known_keys(data, source)
    match tables:
        case []:
            return [shared]
        case [dict(table)] if 0 < len(table) <= MOST_FUNCTIONS and all(isinstance(x, dict) for x in table.values()):
            return [shared | _known_keys(own, f"{source}, {name}") | {"symbol": name} for name, own in table.items()]
    raise InputError(f"{source}: give from 1 to {MOST_FUNCTIONS} functions, each as a table [functions.SYMBOL]")


def convention_from(keys: Mapping[str, Any], source: str) -> Convention:
    """Raises `InputError` for a contract that cannot be read, or that no function could keep."""
    data = _known_keys(keys, source)
    if data.get("limb_bits") == []:
        # One function of many may work on whole words.
        data = {key: value for key, value in data.items() if key not in LIMB_KEYS}
    data |= _bounds_for_each_limb(data)
    data |= _bounds_with_p_written_out(data, source)
    basis = validated(_Basis, data, source)
    stated = {key: data.pop(key) for key in Call.model_fields if key in data}
    call = validated(Call, stated, source)
    if ("input_max" if basis.op in FIELDLESS else "prime") not in data:
        raise InputError(f"{source}: {basis.op} needs {'input_max' if basis.op in FIELDLESS else 'a prime'}")
    contract = validated(Contract, _default_bounds(basis) | data, source)
    try:
        return _convention(contract, call, stated)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _bounds_for_each_limb(data: Mapping[str, Any]) -> dict[str, list[Any]]:
    """One bound, or a few, repeat over all limbs."""
    count = len(bits) if isinstance(bits := data.get("limb_bits"), list) else 0
    given = {key: data[key] if isinstance(data[key], list) else [data[key]] for key in LIMB_KEYS[1:] if key in data}
    return {key: each * (count // len(each)) for key, each in given.items() if each and count and not count % len(each)}


def _known_keys(data: Mapping[str, Any], source: str) -> dict[str, Any]:
    known, found = [*Contract.model_fields, *Call.model_fields], {}
    for typed, value in data.items():
        key = typed.lower().replace("-", "_")
        key = "op" if key == "operation" else key
        if key not in known:
            nearest = get_close_matches(key, known, 1) or known
            raise InputError(f"{source}: unknown key {typed!r}. Try: {', '.join(nearest)}")
        if key in found:
            raise InputError(f"{source} gives {key} twice")
        found[key] = value
    return found


def _bounds_with_p_written_out(data: dict[str, Any], source: str) -> dict[str, str]:
    """Bounds are often multiples of the prime, as in "2p - 1"."""
    bounds = {
        key: data[key] for key in ("input_max", "output_max", "bytes_max", "constant") if isinstance(data.get(key), str)
    }
    prime = validated(_Basis, {key: value for key, value in data.items() if key not in bounds}, source).prime
    return {
        key: re.sub(r"(?i)(\d\s*)?p\b", lambda match: f"{match[1] + '*' if match[1] else ''}{prime:#x}", text)
        for key, text in bounds.items()
        if prime
    }


def _default_bounds(basis: _Basis) -> dict[str, int]:
    """Operands are reduced, and results are fit to be operands."""
    reduced = max(0, basis.prime - 1)
    limbs = limbs_of(basis.limb_bits, basis.limb_min, basis.limb_max, basis.prime)
    output_limbs = limbs_of(basis.limb_bits, basis.output_limb_min, basis.output_limb_max, basis.prime)
    input_max = (limbs.maximum if limbs else reduced) if basis.input_max is None else basis.input_max
    if basis.op in OPERATIONS and OPERATIONS[basis.op].canonical:
        return {"input_max": input_max, "output_max": reduced}
    usual = input_max**2 if basis.op in WIDE else input_max
    return {"input_max": input_max, "output_max": output_limbs.maximum if output_limbs else usual}


def _convention(contract: Contract, call: Call, stated: Collection[str]) -> Convention:
    architecture = architecture_for(contract)
    reserved = _registers(architecture, contract.reserved)
    specification = specification_of(contract.model_copy(update={"reserved": reserved}))
    # The others are a part of a library's proofs, or name their own parameters.
    is_free = isinstance(specification, OnScalars | IntegerOperation | SignedSelection)
    if not isinstance(specification, FieldOperation) and {*stated} - ({"parameters", "overlap"} if is_free else set()):
        raise InputError(f"{contract.op} has the platform's calling convention. Leave out {', '.join(stated)}")
    if specification.is_disjoint and "overlap" in stated and call.overlap != []:
        raise InputError(f"no two arguments of {contract.op} may be the same buffer. Leave out overlap")
    names = [each.name for each in specification.parameters]
    groups = call.arguments, *(call.overlap or ()), *(call.parameters or ())
    if unknown := [name for group in groups for name in group if name not in names]:
        raise InputError(f"{contract.op} has no argument {unknown[0]!r}. Its arguments are {', '.join(names)}")
    if call.parameters is not None and sorted(name for group in call.parameters for name in group) != sorted(names):
        raise InputError(f"parameters has to name each of {', '.join(names)} once")
    places = {name: _registers(architecture, registers) for name, registers in call.arguments.items()}
    clobbers = _registers(architecture, call.clobbers)
    if zeros := [name for name in clobbers if name in architecture.zeros]:
        raise InputError(f"{zeros[0]} has to be zero on return, so it cannot be in clobbers")
    return Convention(architecture, specification, places, clobbers, call.overlap, call.byte_alignment, call.parameters)


def _registers(architecture: Architecture, typed: Sequence[str]) -> tuple[str, ...]:
    names = [name for each in typed for name in _meant_by(each, architecture.aliases)]
    if unknown := [each for each in names if not {*architecture.words_of([each])} <= {*architecture.registers}]:
        kind = "general register" if re.fullmatch(r"[^dqs].*|sp", unknown[0]) else "register"
        raise InputError(f"{unknown[0]} is not a {kind} of {architecture.name}")
    return tuple(architecture.words_of(names))


def _meant_by(typed: str, aliases: Mapping[str, str]) -> list[str]:
    """A pair is written high half first, as in "r25:r24", or by the name that its halves share, as "Z" is."""
    halves = [typed + "l", typed + "h"]
    names = halves if all(each in aliases for each in halves) else reversed(typed.split(":"))
    return [aliases.get(each, each) for each in names]


def _limbs_in_words(limbs: Limbs) -> str:
    """A pattern that repeats is given once, and so is a run of limbs that are alike."""
    each = [f"{bits} bits, {limbs.describe(i)}" for i, bits in enumerate(limbs.bits)]
    period = next(n for n in range(1, len(each) + 1) if each[:n] * (len(each) // n) == each)
    runs = [(text, len(list(alike))) for text, alike in groupby(each[:period])]
    pattern = "; ".join(text + f" ({count} of them)" * (count > 1) for text, count in runs)
    return pattern + f"; {len(each)} in all" * (period < len(each))


def _bounds_of_limbs(parameters: Sequence[Parameter], output_max: int) -> list[str]:
    in_limbs = [(each.name, _limbs_in_words(each.limbs)) for each in parameters if each.limbs]
    groups = groupby(in_limbs, lambda each: each[1])
    terms = [f"{', '.join(name for name, _ in names)} in limbs of {text}" for text, names in groups]
    is_tighter = any(each.is_written and each.limbs and output_max < each.limbs.maximum for each in parameters)
    return terms + [f"results up to {describe_number(output_max)}"] * is_tighter


def in_words(convention: Convention) -> list[str]:
    """What a verdict is about, so that no default goes unseen."""
    specification, architecture = convention.specification, convention.architecture
    contract = specification.contract

    def place(each: Parameter) -> str:
        points = convention.is_pointer(each) or each.kind == "table"
        return f"{each.name} {'at' if points else 'in'} {' '.join(convention.places[each.name])}"

    groups = {
        " = ".join(name for name in overlap if overlap[name] == first)
        for overlap in convention.overlaps
        for other, first in overlap.items()
        if other != first
    }
    shared = sorted(groups, key=lambda each: (len(each), each))
    lost = [name for name in architecture.callee_saved if name not in convention.preserved]
    bounds = (
        f"operands up to {describe_number(contract.input_max)}, results up to {describe_number(contract.output_max)}"
    )
    sharing = f"may be the same buffer: {', '.join(shared)}" if shared else "no two arguments may be the same buffer"
    terms = [
        specification.summary + f", where p = {describe_number(contract.prime)}" * bool(contract.prime),
        *(_bounds_of_limbs(specification.parameters, contract.output_max) if contract.limbs else [bounds]),
        ", ".join(place(each) for group in convention.order for each in group),
        *[sharing] * (len(convention.overlaps[0]) > 1),
        f"need not preserve {' '.join(lost)}" if lost else "preserves the callee-saved registers",
    ]
    if convention.byte_alignment > 1:
        terms.append(f"byte strings at multiples of {convention.byte_alignment}")
    if contract.unaligned_words:
        terms.append("moves byte strings in words that may be unaligned, which the core must not trap")
    if isinstance(contract.returns, int):
        terms.append(f"returns {contract.returns}")
    if architecture.multiplier_base is not None:
        use = "used only with interrupts off" if architecture.masks_interrupts else "which no interrupt handler uses"
        terms.append(f"the multiplier at {architecture.multiplier_base:#x}, {use}")
    return terms
