"""The passes from exported routines to their assembly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..dsl.program import Group, Hint, Piece, Routine, VectorPiece, piece, with_subroutines
from ..dsl.transfers import WIPE_UNROLL, wipe
from ..dsl.words import Array, Variable, Word, fits_word
from ..search.driver import Searcher, Task
from ..search.problem import Allocation, Graph
from ..search.tables import CYCLE
from ..targets.target import Language, Machine, Section, Target
from ..vectors.block import VectorCode
from .flow import Flow, Variables, arriving
from .frame import Frame, lay_out, lay_out_common, slot_count
from .stretches import Walker


@dataclass
class Assembly:
    sections: list[Section]
    """The exported functions, then their subroutines."""
    frames: dict[str, list[tuple[int, str]]]
    """For each exported function, byte offsets from SP and what is kept there."""
    allocations: list[Allocation]
    """The solution of each piece."""
    stack: int = 0
    """No exported function uses more bytes of stack. 0 where a compiler decides."""
    vector_code: list[VectorCode] = field(default_factory=list)


def build(routine: Routine, machine: Target, searcher: Searcher) -> Assembly:
    return build_together([routine], machine, searcher)


def build_together(exported: Sequence[Routine], machine: Target, searcher: Searcher) -> Assembly:
    """Functions that share their subroutines. A piece may be in several, if the same variables are live after it."""
    if isinstance(machine, Language):
        return Assembly(machine.sections(exported), {each.name: [] for each in exported}, [])
    assert isinstance(machine, Machine)
    builder = _Builder(exported, machine, searcher)
    (builder.with_own_frames if machine.return_address_words else builder.with_shared_frames)()
    order = dict.fromkeys([*exported, *builder.subroutines])
    saved = len(machine.registers) + machine.fixed_registers + machine.return_address_words + machine.saved_vector_words
    stack = (builder.deepest + saved) * machine.width // 8
    sections = [builder.printed[each] for each in order]
    return Assembly(
        sections, builder.contents, list(builder.allocations.values()), stack, [*builder.vector_code.values()]
    )


class _Builder:
    def __init__(self, exported: Sequence[Routine], machine: Machine, searcher: Searcher) -> None:
        self.exported, self.machine, self.searcher = exported, machine, searcher
        self.subroutines = list(dict.fromkeys(each for caller in exported for each in with_subroutines(caller)[1:]))
        self.allocations: dict[Piece, Allocation] = {}
        self.vector_code: dict[VectorPiece, VectorCode] = {}
        self.printed: dict[Routine, Section] = {}
        self.contents: dict[str, list[tuple[int, str]]] = {}
        self.deepest = 0
        """In words, without saved registers."""

    def with_shared_frames(self) -> None:
        """Subroutines work in the frame of their exported function, and never move SP."""
        machine = self.machine
        for subroutine in self.subroutines:
            _add_link(subroutine, machine)
        self._solve([*self.exported, *self.subroutines])
        spills = max([_spill_count(self.allocations.values()), *(x.spill_words for x in self.vector_code.values())])
        frames = _shared_frames(self.exported, self.subroutines, machine, max(0, spills - machine.spill_registers))
        for each in (*self.subroutines, *self.exported):
            self._print(each, frames[each], spills)

    def with_own_frames(self) -> None:
        """Callees come first, since a caller's code depends on where they leave its pointers."""
        for each in sorted([*self.subroutines, *self.exported], key=lambda each: len(with_subroutines(each))):
            self._solve([each])
            frame = _own_frame(each, self.machine, self.allocations)
            self._print(each, frame, frame.spill_slots)

    def _print(self, routine: Routine, frame: Frame, spills: int) -> None:
        if routine in self.exported:
            self.contents[routine.name] = _describe(frame, self.machine.width // 8)
        if routine.wipes:
            _add_wipe(routine, frame, self.machine, self.printed)
            self._solve([routine])
        self.printed[routine] = self._section(routine, frame, spills, self.allocations)
        self.deepest = max(self.deepest, frame.words, self.printed[routine].stack)

    def _section(self, routine: Routine, frame: Frame, spills: int, allocations: Mapping[Piece, Allocation]) -> Section:
        exported = routine in self.exported
        return Walker(
            routine, exported, self.machine, frame, allocations, spills, self.printed, self.vector_code
        ).section()

    def _solve(self, routines: Sequence[Routine]) -> None:
        tasks: dict[Piece, Task] = {}
        for routine in routines:
            flow = Flow(routine, self.machine.width)
            for i, event in enumerate(flow.events):
                if isinstance(event, Piece) and event not in self.allocations:
                    tasks[event] = self._task(routine, event, flow.live[i + 1])
                elif isinstance(event, VectorPiece) and event not in self.vector_code:
                    self.vector_code[event] = self.machine.order_vectors(event, self.searcher)
        self.allocations.update(zip(tasks, self.searcher.solve(list(tasks.values()))))

    def _task(self, routine: Routine, piece: Piece, live_out: Variables) -> Task:
        machine, graphs = self.machine, self._graphs(piece, live_out)
        alone = [step for step in routine.steps if not isinstance(step, Hint)] == [piece]
        costs = machine.costs([*graphs.values()], piece.hot, saves_registers=alone and routine in self.exported)
        task = Task(piece.computes or piece.title, machine.budget, graphs, costs, piece.hot and piece.is_searched)
        if piece.hot and routine.link:
            return replace(task, true_cost=partial(self._with_moves, routine))
        if alone and routine.link and routine.is_compact:
            return replace(task, true_cost=lambda found, cost: cost + self._as_printed(routine, piece, found, cost))
        if piece.hot and alone and machine.return_address_words and not routine.wipes:
            return replace(task, true_cost=partial(self._as_printed, routine, piece))
        return task

    def _graphs(self, piece: Piece, live_out: Variables) -> dict[str, Graph]:
        graphs: dict[str, Graph] = {}
        for variant, block in piece.variants.items():
            passing = {
                each: block.reads.get(each) or Word(each.name, variable=each)
                for each in live_out
                if each not in block.writes
            }
            arrivals = {each: block.reads[each] for each in arriving(block)} | passing
            for lowering, graph in self.machine.lower(block, self.searcher.schedules, piece.hot).items():
                name = ", ".join(part for part in (variant, lowering) if part)
                written = {each: graph.lowered.get(x, x) for each, x in block.writes.items() if each in live_out}
                graphs[name] = replace(
                    graph, variant=name, claims=block.claims, arrivals=arrivals, departures=written | passing
                )
        return graphs

    def _with_moves(self, routine: Routine, allocation: Allocation, cost: int) -> int:
        """For code that has to leave variables in the registers where it found them."""
        machine = self.machine
        homes = machine.convention([each for each in allocation.arrivals if each is not routine.link], routine.link)
        start = {stay: homes[each] for each, stay in allocation.arrivals.items()}
        pins = {stay: homes[each] for each, stay in allocation.departures.items() if each in homes}
        live_out = [*allocation.departures.values()]
        names = machine.name_registers(allocation.operations, machine.registers, start, live_out, pins)
        return cost + CYCLE * names.misses(pins)

    def _as_printed(self, routine: Routine, piece: Piece, allocation: Allocation, cost: int) -> int:
        """For a routine of one piece, with the frame and the moves of pointers that it turns out to need."""
        frame = _own_frame(routine, self.machine, {piece: allocation})
        return self._section(routine, frame, frame.spill_slots, {piece: allocation}).cost


def _spill_count(allocations: Iterable[Allocation]) -> int:
    return max(map(slot_count, allocations), default=0)


def _own_frame(routine: Routine, machine: Machine, allocations: Mapping[Piece, Allocation]) -> Frame:
    flow = Flow(routine, machine.width)
    used = {each: allocations[each] for each in flow.events if isinstance(each, Piece)}
    return lay_out(flow, {}, _spill_count(used.values()), used)


def _shared_frames(
    exported: Sequence[Routine], subroutines: Sequence[Routine], machine: Machine, spill_words: int
) -> dict[Routine, Frame]:
    own = lay_out_common({each: Flow(each, machine.width) for each in subroutines}, spill_words)
    frames: dict[Routine, Frame] = {}
    for routine in exported:
        called = with_subroutines(routine)[1:]
        common = {array: offset for each in called for array, offset in own[each].items()}
        frames[routine] = lay_out(Flow(routine, machine.width), common, spill_words)
        frames |= {each: frames[routine] for each in called if each not in frames}
    return frames


def _add_wipe(routine: Routine, frame: Frame, machine: Machine, printed: Mapping[Routine, Section]) -> None:
    """Where subroutines have frames of their own, those lay below this one and the pointers that it keeps."""
    if machine.return_address_words:
        below = max((printed[each].stack for each in with_subroutines(routine)[1:]), default=0)
        pointers = sum(not fits_word(each, machine.width) for each in routine.parameters)
        words = frame.words + 2 * pointers + machine.return_address_words + below
        # Rounding up deepens the stack, so it goes by bytes.
        unroll = WIPE_UNROLL * 8 // machine.width
        words += -words % unroll
    else:
        unroll = 1 if routine.is_compact else WIPE_UNROLL
        words = frame.words = frame.words + -frame.words % unroll
    whole = Array("frame", words)
    frame.offsets[whole] = frame.words - words
    routine.steps.append(Group(wipe(machine.width, whole, unroll)))


def _add_link(routine: Routine, machine: Machine) -> None:
    """The return address is one more value. Routines that loop or call keep it in the frame."""
    routine.link = link = Variable("return address")
    routine.parameters, routine.results = [*routine.parameters, link], [*routine.results, link]
    if len(routine.steps) > 1:
        kept = Variable.in_frame("return address")
        routine.steps.insert(0, piece("", machine.width, lambda block: block.set(kept, block.get(link))))
        routine.steps.append(piece("", machine.width, lambda block: block.set(link, block.get(kept))))


def _describe(frame: Frame, word_bytes: int) -> list[tuple[int, str]]:
    names: dict[int, list[str]] = {0: ["spilled words"]} if frame.spill_slots else {}
    for array, offset in frame.offsets.items():
        names.setdefault(offset * word_bytes, []).append(array.name)
    return [(offset, ", ".join(dict.fromkeys(names[offset]))) for offset in sorted(names)]
