"""Lays out an exported function's stack frame, which its subroutines share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..dsl.program import Call, Hint, Piece
from ..dsl.words import Array, Word
from ..search.problem import Allocation
from ..search.tables import RELOAD, SPILL
from .flow import Event, Flow, LoopEnd, LoopStart


@dataclass
class Frame:
    """Spill slots at the bottom, then the arrays. Offsets and sizes are in words."""

    spill_slots: int
    offsets: dict[Array, int]
    words: int


def spill_slots(allocation: Allocation) -> dict[Word, int]:
    """A slot for each spilled word. A slot is free again after its last reload."""
    operations = allocation.operations
    last = {each.word: time for time, each in enumerate(operations) if each.kind == RELOAD}
    slots: dict[Word, int] = {}
    for time, operation in enumerate(operations):
        if operation.kind == SPILL and operation.word:
            # Debuggers look for a spilled return address until the routine ends, so variables keep their slots.
            busy = {slot for word, slot in slots.items() if last[word] > time or word.variable in allocation.departures}
            slots[operation.word] = min(set(range(len(busy) + 1)) - busy)
    return slots


def lay_out(main: Flow, subroutines: Iterable[Flow], spill_words: int) -> Frame:
    """Arrays that are never live together share their words."""
    lives = _lifetimes(main)
    for flow in subroutines:
        lives |= dict.fromkeys(_lifetimes(flow), (0, len(main.events)))
    frame = Frame(spill_words, {}, spill_words)
    for array in sorted(lives, key=lambda each: (-each.words, lives[each])):
        first, last = lives[array]
        rivals = [other for other in frame.offsets if lives[other][0] <= last and first <= lives[other][1]]
        offset = spill_words
        for other in sorted(rivals, key=frame.offsets.__getitem__):
            if offset + array.words > frame.offsets[other]:
                offset = max(offset, frame.offsets[other] + other.words)
        frame.offsets[array] = offset
        frame.words = max(frame.words, offset + array.words)
    return frame


def _lifetimes(flow: Flow) -> dict[Array, tuple[int, int]]:
    lives: dict[Array, tuple[int, int]] = {}
    for time, event in enumerate(flow.events):
        for array in _arrays(event):
            if not array.pointer:
                lives[array] = lives.get(array, (time, time))[0], time
    for end, event in enumerate(flow.events):
        if isinstance(event, LoopEnd):
            start = flow.events.index(LoopStart(event.loop))
            for array, (first, last) in lives.items():
                if first < start < last or first < end < last:
                    lives[array] = min(first, start), max(last, end)
    return lives


def _arrays(event: Event) -> Sequence[Array]:
    match event:
        case Piece(block=block):
            return block.arrays
        case Call(arrays=arrays):
            return arrays
        case Hint(array=array) if array:
            return [array]
    return []
