"""Names the registers of allocated straight-line code, so that results end where they have to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .problem import Operation

ATTEMPTS = 30_000


class Names(NamedTuple):
    operands: list[tuple[list[int], list[int]]]
    """The registers that each operation reads and writes."""
    final: dict[int, int]
    """The register of each stay that is live at the end."""

    def misses(self, pins: Mapping[int, int]) -> int:
        return sum(self.final[stay] != register for stay, register in pins.items())


def name_registers(
    operations: Sequence[Operation],
    registers: Sequence[int],
    start: Mapping[int, int],
    live_out: Sequence[int],
    pins: Mapping[int, int],
) -> Names:
    """Give each stay one of `registers`, early ones first. `start` and `pins` map stays to registers."""
    # All register numbers go into one string, so that renaming from some point on is a single translation.
    text = bytearray()
    fields: list[tuple[int, int, int]] = []
    choices: list[tuple[int, int, int]] = []
    last_read = {stay: time for time, each in enumerate(operations) for stay in each.reads}
    last_read |= dict.fromkeys(live_out, len(operations))
    where = {stay: register for stay, register in start.items() if stay in last_read}
    for time, operation in enumerate(operations):
        reads = [where[stay] for stay in operation.reads]
        where = {stay: register for stay, register in where.items() if last_read.get(stay, -1) > time}
        free = [register for register in registers if register not in where.values()]
        options = reads[-operation.addends :] if operation.addends else free
        if len(options) < len(operation.writes) or not {*options} <= {*free}:
            raise AssertionError("the allocator exceeded the register budget")
        fields.append((len(text), len(text) + len(reads), len(operation.writes)))
        text += bytes(reads)
        if operation.writes and len(options) > 1:
            choices.append((len(text), len(operation.writes), len(options)))
        text += bytes(options)
        where |= zip(operation.writes, options)
    final = [*pins, *(stay for stay in live_out if stay not in pins)]
    text += bytes(where[stay] for stay in final)
    text = _steer(text, choices, len(text) - len(final), bytes(pins.values()))
    operands = [([*text[begin:middle]], [*text[middle : middle + count]]) for begin, middle, count in fields]
    return Names(operands, dict(zip(final, text[len(text) - len(final) :])))


def _steer(text: bytearray, choices: list[tuple[int, int, int]], end: int, pins: bytes) -> bytearray:
    """Walk at random towards the pins. Where a result could have taken another register, the two trade
    names from there on."""
    best, state = text[:], 1
    fewest = misses = sum(have != want for have, want in zip(text[end:], pins))
    for _ in range(ATTEMPTS if choices else 0):
        if not fewest:
            break
        state = (state * 6364136223846793005 + 1442695040888963407) % (1 << 64)
        at, written, count = choices[(state >> 48) % len(choices)]
        pair = bytes((text[at + (state >> 40) % written], text[at + (state >> 32) % count]))
        trade = bytes.maketrans(pair, pair[::-1])
        trial = sum(have != want for have, want in zip(text[end:].translate(trade), pins))
        if trial <= misses or (state >> 16) % 64 ** (trial - misses) == 0:
            text[at:], misses = text[at:].translate(trade), trial
            if misses < fewest:
                best, fewest = text[:], misses
    return best
