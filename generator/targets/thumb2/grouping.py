"""Joins transfers: neighbouring words of cold code in LDM, STM, LDRD and STRD, and a load with its address."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from ..arm import NAMES
from .instructions import Instruction, Line
from .liveness import Liveness
from .renaming import in_rising_registers

PAIR_REACH = 1020
FEWEST_GROUPED = 3

Run = list[Instruction]
"""Loads, or stores, from one base, which may be done in any order."""


def grouped(lines: Sequence[Line], results: set[int], usable: Sequence[int]) -> list[Line]:
    """With LDM and STM, where rising registers meet rising addresses."""
    lines = in_rising_registers(lines, results, _long_chains(lines))
    liveness = Liveness(lines, results)
    busy = {id(each): live for each, live in zip(liveness.instructions, liveness.before)}

    def join(run: Run) -> Iterator[Run]:
        free = [register for register in usable if register not in busy[id(run[0])]]
        for chain in _chains(run, lambda lower, higher: lower.registers[0] < higher.registers[0]):
            multiple = _multiple(chain, free)
            yield from [multiple] if _size(multiple) < _size(chain) else ([each] for each in chain)

    return _each_run(lines, join)


def paired(lines: Sequence[Line]) -> list[Line]:
    """With LDRD and STRD, which take any two registers."""
    return _each_run(lines, lambda run: ([each] for chain in _chains(run, lambda *_: True) for each in _pairs(chain)))


def indexed(lines: Sequence[Line], results: set[int]) -> list[Line]:
    """A transfer takes over the sum that is its address, if that has no other use. It saves cycles too."""
    liveness = Liveness(lines, results)
    after = {id(each): live for each, live in zip(liveness.instructions, liveness.before[1:])}
    changes: dict[int, list[Line]] = {}
    for at, transfer in enumerate(lines):
        if isinstance(transfer, Instruction) and (add := _address_sum(transfer, lines, at)):
            total, base, index = add.registers
            if total not in after[id(transfer)] - transfer.writes:
                tail = ", ".join(filter(None, [NAMES[index], add.tail]))
                changes |= {id(add): [], id(transfer): [replace(transfer, address=(base, 0), tail=tail, takes=[index])]}
    return [each for line in lines for each in changes.get(id(line), [line])]


def _address_sum(transfer: Instruction, lines: Sequence[Line], at: int) -> Instruction | None:
    """The sum that the transfer at this place can do itself, if there is one."""
    if not transfer.address or transfer.address[1]:
        return None
    total = transfer.address[0]
    if transfer.mnemonic == "ldr":
        # It may be hot, where a sum from further back would upset the order that was searched for.
        return _sum_into(total, "lsl #2", lines[max(at - 1, 0) : at])
    if transfer.mnemonic not in ("ldrb", "strb") or transfer.hot or total in transfer.registers[transfer.outputs :]:
        return None
    add = _sum_into(total, "", lines[:at])
    # Only low registers give the 16-bit form.
    return add if add and max(*add.registers, *transfer.registers) < 8 else None


def _sum_into(total: int, shift: str, earlier: Sequence[Line]) -> Instruction | None:
    """The sum that last wrote this register, if its summands still hold and nothing has read it since."""
    written: set[int] = set()
    for line in reversed(earlier):
        if isinstance(line, str) or line.mnemonic == "bcs":
            return None
        if total in line.writes:
            is_sum = line.mnemonic == "add" and line.tail == shift and not any(line.tags)
            return line if is_sum and written.isdisjoint(line.registers) else None
        if total in line.reads:
            return None
        written |= line.writes
    return None


def _each_run(lines: Sequence[Line], join: Callable[[Run], Iterator[Run]]) -> list[Line]:
    """Replace each run by the parts that `join` makes of it. One that overwrites the base comes last."""
    result: list[Line] = []
    for kind, stretch in groupby(lines, _kind):
        if kind is None:
            result += stretch
            continue
        for run in _runs([line for line in stretch if isinstance(line, Instruction)]):
            parts = sorted(join(run), key=lambda part: any(kind[1] in each.writes for each in part))
            joined = [each for part in parts for each in part]
            result += joined if len(joined) < len(run) else run
    return result


def _kind(line: Line) -> tuple[str, int] | None:
    if isinstance(line, str) or line.hot or line.after or line.mnemonic not in ("ldr", "str") or not line.address:
        return None
    return None if line.steps else (line.mnemonic, line.address[0])


def _runs(transfers: Sequence[Instruction]) -> Iterator[Run]:
    """A run ends before anything whose order matters."""
    run: Run = []
    for each in transfers:
        if any(other.address == each.address or other.writes & (each.writes | each.reads) for other in run):
            yield run
            run = []
        run.append(each)
    yield run


def _long_chains(lines: Sequence[Line]) -> list[Run]:
    """The longest first."""
    stretches = [[x for x in each if isinstance(x, Instruction)] for kind, each in groupby(lines, _kind) if kind]
    chains = [chain for each in stretches for run in _runs(each) for chain in _chains(run, lambda *_: True)]
    return sorted((each for each in chains if len(each) > FEWEST_GROUPED), key=len, reverse=True)


def _offset(transfer: Instruction) -> int:
    assert transfer.address
    return transfer.address[1]


def _chains(run: Run, follows: Callable[[Instruction, Instruction], bool]) -> list[Run]:
    """The run by rising address, cut wherever a word is skipped."""
    chains: list[Run] = []
    for each in sorted(run, key=_offset):
        if chains and _offset(chains[-1][-1]) + 4 == _offset(each) and follows(chains[-1][-1], each):
            chains[-1].append(each)
        else:
            chains.append([each])
    return chains


def _size(instructions: Sequence[Instruction]) -> int:
    """At most: nothing is known here of the code around them, so they have to keep the flags."""
    return sum(2 if each.narrow(keep_flags=True) else 4 for each in instructions)


def _note(chain: Run) -> str:
    return f"{chain[0].note} {'and' if len(chain) == 2 else 'to'} {chain[-1].note.removeprefix('store ')}"


def _multiple(chain: Run, free: Sequence[int]) -> Run:
    """They take no offset. A load can make its address in a register that it fills; a store needs a free one."""
    first, registers = chain[0], [each.registers[0] for each in chain]
    assert first.address
    (base, offset), loads = first.address, first.mnemonic == "ldr"
    spare = registers if loads else free
    if len(chain) < FEWEST_GROUPED or (offset and not spare):
        return chain
    address = [Instruction("add", [spare[0], base], f"#{offset}")] if offset else []
    transfer = Instruction("ldm" if loads else "stm", note=_note(chain), address=(spare[0] if offset else base, 0))
    transfer.gives, transfer.takes = (registers, []) if loads else ([], registers)
    return [*address, transfer]


def _pairs(chain: Run) -> Run:
    """The shortest way to do a chain one word or two at a time."""
    best: list[Run] = [[], chain[:1]]
    for low, high in pairwise(chain):
        pair = Instruction(low.mnemonic + "d", [*low.registers, *high.registers], "", _note([low, high]), low.address)
        ways = [[*best[-1], high]] + [[*best[-2], pair]] * (_offset(low) <= PAIR_REACH)
        best.append(min(ways, key=_size))
    return best[-1]
