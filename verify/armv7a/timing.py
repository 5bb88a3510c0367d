"""What each instruction asks of a Cortex-A8, from its text in the Arm or the Thumb instruction set.

NEON's arithmetic follows GCC's description of that core. Loads, stores, permutations and the front end are simplified.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..thumb2.decode import ALIASES, CONDITIONS
from . import pipeline
from .pipeline import (
    ACCUMULATE,
    ARITHMETIC,
    CORE,
    CORE_MULTIPLIER,
    MULTIPLIER,
    PERMUTER,
    READ,
    VECTOR_READ,
    VECTOR_WRITE,
    WRITE,
)

TO_CORE = 20
"""The cycles until a general register has a lane."""
_IF = "(?:" + "|".join(CONDITIONS) + ")"
_PERMUTING_BOTH = {"vtrn": 2, "vswp": 2, "vzip": 3, "vuzp": 3}
"""With their cycles on Q registers."""
_PERMUTING = {"vext": 2, "vrev64": 1, "vdup": 1, "vmovn": 1}
_MOVING = r"(mov|movw|mvn|adr|[su]xt[bh]|rev|rev16|revsh|rbit|clz|rrx)s?"
"""With two operands, any other instruction reads its first."""


class Use(NamedTuple):
    register: Hashable
    role: int
    delay: int


class Demand(NamedTuple):
    unit: int
    uses: Sequence[Use]
    cycles: int = 1
    """In its unit."""
    uses_memory: bool = False

    @property
    def front_cycles(self) -> int:
        return self.cycles if self.uses_memory or self.unit < ARITHMETIC else 1


def _uses(registers: Iterable[str], role: int, delay: int = 0) -> list[Use]:
    return [Use(each, role, delay) for each in registers]


def _registers(text: str) -> list[str]:
    """Vector registers come as D registers."""
    found: list[str] = []
    for name in re.findall(r"\b(?:[qdsr]\d+|sb|sl|fp|ip|sp|lr|pc)\b", text):
        number = int(name[1:]) if name[1:].isdigit() else 0
        doubles = {"q": [2 * number, 2 * number + 1], "d": [number], "s": [number // 2]}.get(name[0])
        found += [f"d{each}" for each in doubles] if doubles and name[1:].isdigit() else [ALIASES.get(name, name)]
    return found


@cache
def demand_of(text: str) -> Demand:
    mnemonic, _, rest = text.partition(" ")
    name, operands = mnemonic.partition(".")[0], [_registers(each) for each in re.split(r",(?![^[{]*[]}])", rest)]
    if re.match("ld[rm]|st[rm]|push|pop|vld|vst|vpush|vpop", name):
        return _of_transfer(name, rest)
    return _of_vectors(name, operands, "q" in rest) if name[0] == "v" else _of_scalars(name, operands)


def _of_transfer(name: str, rest: str) -> Demand:
    is_load, is_vector = bool(re.match("v?(ld|pop)", name)), name[0] == "v"
    first, bracket, last = rest.partition("[" if "{" not in rest else "}, [")
    base, _, listed = ("", "", first) if bracket else rest.rpartition("{")
    address, data = _registers(last or base) or ["sp"], _registers(listed)
    steps = "!" in rest or "]," in last or name.endswith(("push", "pop"))
    # An address is needed a cycle early, but for a plain store.
    uses = _uses(address, READ, -(is_load or is_vector)) + _uses(address[:steps], WRITE, 1)
    cycles = (len(data) + 1) // 2
    if not is_vector:
        return Demand(CORE, uses + (_uses(data, WRITE, 2) if is_load else _uses(data, READ)), cycles, True)
    uses += _uses(data, VECTOR_WRITE, 2) if is_load else _uses(data, VECTOR_READ)
    return Demand(PERMUTER, uses, cycles + (not re.search(":(0x80|0x100|128|256)", rest)), True)


def _of_scalars(name: str, operands: Sequence[Sequence[str]]) -> Demand:
    registers = [register for each in operands for register in each]
    if re.match("[us]mull|[us]mlal|umaal", name):
        return Demand(CORE_MULTIPLIER, _uses(registers[2:], READ) + _uses(registers[:2], WRITE, 4), 3)
    if re.match("mul|ml[as]", name):
        return Demand(CORE_MULTIPLIER, _uses(registers[1:], READ) + _uses(registers[:1], WRITE, 4), 2)
    if re.fullmatch(f"(b|bl|bx|blx){_IF}|cbn?z|it[te]*|nop", name):
        return Demand(CORE, [])
    compares = bool(re.match("cmp|cmn|tst|teq", name))
    in_place = compares or (len(operands) == 2 and not re.fullmatch(_MOVING + _IF, name))
    reads = registers[not in_place :] + ["carry"] * bool(re.match("adc|sbc|rsc|rrx", name))
    writes = registers[: not compares] + ["carry"] * (compares or bool(re.fullmatch("(ad[dc]|sub|sbc|rsb)s", name)))
    return Demand(CORE, _uses(reads, READ) + _uses(writes, WRITE, 1))


def _of_vectors(name: str, operands: Sequence[Sequence[str]], is_quad: bool) -> Demand:
    result, *others = operands
    vectors = [register for each in operands for register in each if register[0] == "d"]
    general = [register for each in operands for register in each if register[0] != "d"]
    if general and result[0] in general:
        return Demand(PERMUTER, _uses(vectors, VECTOR_READ) + _uses(general, VECTOR_WRITE, TO_CORE))
    if general:
        return Demand(PERMUTER, _uses(general, READ) + _uses(vectors, VECTOR_WRITE, 2))
    if name in _PERMUTING_BOTH:
        uses = _uses(vectors, VECTOR_READ) + _uses(vectors, VECTOR_WRITE, 2)
        return Demand(PERMUTER, uses, _PERMUTING_BOTH[name] if is_quad else 1)
    sources = vectors[len(result) :]
    if name in _PERMUTING:
        uses = _uses(sources, VECTOR_READ) + _uses(result, VECTOR_WRITE, 2)
        return Demand(PERMUTER, uses, _PERMUTING[name] if is_quad else 1)
    if re.fullmatch("v(qd)?(mull?|ml[as]l?)", name):
        uses = _uses(others[0], VECTOR_READ, 1) + _uses(others[1], VECTOR_READ)
        uses += _uses(result[-1:] if re.search("ml[as]", name) else [], ACCUMULATE, 2) + _uses(result, VECTOR_WRITE, 6)
        return Demand(MULTIPLIER, uses, 4 if is_quad and not name.endswith("ll") and name[-2:] in ("ul", "la") else 2)
    return _of_arithmetic(name, operands, is_quad)


def _of_arithmetic(name: str, operands: Sequence[Sequence[str]], is_quad: bool) -> Demand:
    """Sources are read a cycle late, except by a shift, and the one that is subtracted."""
    result, *others = operands
    selects, shifts = name in ("vbit", "vbsl", "vbif"), bool(re.match("vsh|vsr|vsl|vrs|vmovl", name))
    early = others[0] if shifts else others[1] if name == "vsub" else []
    late = [register for each in others for register in each if register not in early]
    late += result if selects or name in ("vsli", "vsri") or (name in ("vbic", "vorr") and not late) else []
    uses = (
        _uses(early, VECTOR_READ)
        + _uses(late, VECTOR_READ, 1)
        + _uses(result if name == "vsra" else (), VECTOR_READ, 2)
    )
    return Demand(ARITHMETIC, uses + _uses(result, VECTOR_WRITE, 6 if name == "vsra" else 3), 1 + (selects and is_quad))


class Tables:
    """Demands as the compiled model reads them."""

    def __init__(self, demands: Sequence[Demand]) -> None:
        numbers: dict[Hashable, int] = {}
        rows, operands = [], list[tuple[int, int, int]]()
        for each in demands:
            first = len(operands)
            operands += [(numbers.setdefault(x.register, len(numbers)), x.role, x.delay) for x in each.uses]
            rows.append((each.unit, each.uses_memory, each.front_cycles, each.cycles, first, len(operands)))
        self.rows, self.operands = np.array(rows, np.int64), np.array(operands, np.int64).reshape(-1, 3)
        self.registers = len(numbers)

    def cycles(self, spans: NDArray[np.int64]) -> NDArray[np.int64]:
        """From an idle core, the cycles so far after each span of rows."""
        ends, ready, state = (np.zeros(size, np.int64) for size in (len(spans), self.registers, pipeline.STATE_SIZE))
        pipeline.run(spans, self.rows, self.operands, ready, state, ends)
        return ends


def cycles_along(blocks: Sequence[Sequence[str]], path: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
    """The cycles so far after each step of a path through blocks of instructions."""
    bounds = np.cumsum([0, *map(len, blocks)])
    spans = np.stack([bounds[:-1], bounds[1:]], axis=1)[np.array(path, np.int64)]
    return Tables([demand_of(text) for block in blocks for text in block]).cycles(spans)


def cycles_of_each(texts: Sequence[str]) -> list[int]:
    """Of straight code, from an idle core."""
    cycles: list[int] = cycles_of_steps(texts, np.arange(len(texts))).tolist()
    return cycles


def cycles_of_steps(texts: Sequence[str], path: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of each step of a path through instructions. A cycle that the two pipes of NEON share goes to the arithmetic."""
    cycles = np.diff(cycles_along([[each] for each in texts], path), prepend=0)
    units, needed = np.array([(each.unit, each.cycles) for each in map(demand_of, texts)])[path].T
    for i in np.flatnonzero(np.isin(units, (ARITHMETIC, MULTIPLIER)) & (cycles < needed)).tolist():
        for earlier in range(max(0, i - 2), i):
            if units[earlier] == PERMUTER and (shared := min(cycles[earlier], needed[i] - cycles[i])) > 0:
                cycles[earlier], cycles[i] = cycles[earlier] - shared, cycles[i] + shared
    return cycles
