"""Prints allocated operations as Thumb-2, and wraps an exported function in the AAPCS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...backend.frame import Frame
from ...dsl.program import Hint, Loop, Piece, Routine, walk
from ...dsl.words import Cell, Variable, Word
from ...errors import RequestError
from ...search.problem import Operation
from ...search.tables import FETCH, SPILL, STEP
from ..arm import LR, NAMES, PC, SCRATCH, SP
from ..target import Machine, Section
from .costs import BYTE
from .grouping import grouped, indexed, paired
from .immediates import constant_moves
from .instructions import InLine, Instruction, Line, bytes_of, to_text
from .renaming import renamed
from .streams import streamed
from .zeros import with_zero_registers

DWARF_S0 = 64
MAX_FRAME = 4088
"""As far as one load reaches from SP, less the padding that aligns it."""
NEAR = 62
"""Instructions that a 16-bit conditional branch is sure to span."""


class Thumb2Printer:
    def __init__(self, machine: Machine, routine: Routine, frame: Frame, fpu_slots: int) -> None:
        self.machine, self.routine, self.frame, self.fpu_slots = machine, routine, frame, fpu_slots
        if 4 * frame.words > MAX_FRAME and not routine.scrubs:
            raise RequestError(
                f"{routine.name} needs {4 * frame.words:,} bytes of stack, and the limit is {MAX_FRAME:,}. "
                "Use each result soon after computing it, or split the formula"
            )
        self.lines: list[Line] = []
        self.written: set[int] = set()
        self.hot = False
        self._loops: dict[Loop, int] = {}

    def _add(self, instruction: Instruction) -> Instruction:
        instruction.hot = self.hot
        self.lines.append(instruction)
        return instruction

    def _instructions(self) -> list[Instruction]:
        return [line for line in self.lines if isinstance(line, Instruction)]

    def _paragraph(self, comment: str) -> None:
        if self.lines and isinstance(self.lines[-1], Instruction):
            self.lines.append("")
        self.lines.append(f"    {comment}")

    def hint(self, hint: Hint) -> None:
        self._paragraph("//> " + hint.text.format(at=hint.array and f"sp + {4 * self.frame.offsets[hint.array]}"))

    def piece(self, piece: Piece, operations: Sequence[Operation], slots: Mapping[Word, int]) -> None:
        if piece.title:
            self._paragraph(f"// {piece.title}")
        self.hot = piece.hot
        for operation in operations:
            self.written.update(operation.writes)
            if operation.kind == STEP:
                self._step(operation)
            elif operation.kind == FETCH:
                self._fetch(operation)
            elif operation.word:
                self._spill_or_reload(operation, operation.word, slots[operation.word])

    def _address(self, cell: Cell, pointer: Sequence[int]) -> tuple[int, int]:
        return (pointer[0], cell.offset) if pointer else (SP, 4 * self.frame.offsets[cell.array] + cell.offset)

    def _step(self, operation: Operation) -> None:
        node, reads, writes = operation.node, operation.reads, operation.writes
        assert node
        if node.op == "store" and node.cell:
            address = self._address(node.cell, reads[1:])
            store = self._add(
                Instruction("strb" if node.cell.size == 1 else "str", reads[:1], "", f"store {node.note}", address)
            )
            self._follow_link(node.inputs[0], store, f".cfi_rel_offset lr, {address[1]}")
        elif node.op == "address" and node.cell:
            self._add(Instruction("add", [writes[0], SP], f"#{self._address(node.cell, [])[1]}", node.note))
        else:
            mnemonic = "umull" if node.op == "umaal" and not operation.addends else node.op
            # MLA takes its addend last.
            sources = [*reads[1:], reads[0]] if node.op == "mla" else reads[: len(node.inputs)]
            self._add(Instruction(mnemonic, writes + sources, node.operand, node.note, tags=operation.tags))

    def _fetch(self, operation: Operation) -> None:
        word, cell = operation.word, operation.cell
        assert word
        if cell:
            address = self._address(cell, operation.reads)
            self._add(Instruction("ldrb" if cell.size == 1 else "ldr", operation.writes, "", word.name, address))
            return
        for mnemonic, value in constant_moves(word.constant or 0):
            note = word.name if mnemonic == "movt" else ""
            self._add(Instruction(mnemonic, operation.writes, f"#{value}" if value < 256 else f"#{value:#x}", note))

    def _spill_or_reload(self, operation: Operation, word: Word, slot: int) -> None:
        spills, registers = operation.kind == SPILL, operation.reads + operation.writes
        note = f"{'spill' if spills else 'reload'} {word.name}"
        if slot < self.fpu_slots:
            pair = [f"s{slot}", NAMES[registers[0]]]
            instruction = Instruction("vmov", (), ", ".join(pair if spills else pair[::-1]), note)
            instruction.takes, instruction.gives = operation.reads, operation.writes
            where = f".cfi_register lr, {DWARF_S0 + slot}"
        else:
            offset = 4 * (slot - self.fpu_slots)
            instruction = Instruction("str" if spills else "ldr", registers, "", note, (SP, offset))
            where = f".cfi_rel_offset lr, {offset}"
        self._add(instruction)
        if spills:
            self._follow_link(word, instruction, where)

    def _follow_link(self, word: Word, instruction: Instruction, directive: str) -> None:
        if self.routine.link and word.variable is self.routine.link:
            instruction.after.append(directive)

    def move(self, destination: int, source: int, note: str) -> None:
        self.written.add(destination)
        self._add(Instruction("mov", [destination, source], note=note))

    def call(self, routine: Routine) -> None:
        self.written.update(self.machine.registers)
        self._add(
            Instruction(
                "bl", tail=routine.name, takes=self._passed(routine, routine.parameters), gives=self.machine.registers
            )
        )

    def _passed(self, routine: Routine, variables: Sequence[Variable]) -> list[int]:
        """The registers of a routine's parameters or results, without the return address."""
        return [*self.machine.convention([each for each in variables if each is not routine.link], None).values()]

    def _label(self, loop: Loop) -> str:
        return f".L{self.routine.name}_{loop.name}"

    def loop_start(self, loop: Loop) -> None:
        self._loops[loop] = len(self._instructions())
        self.lines.append(f"{self._label(loop)}:")
        self.hot = any(isinstance(step, Piece) and step.hot for step in walk(loop.body))

    def loop_end(self, loop: Loop) -> None:
        body = self._instructions()[self._loops[loop] :]
        near = sum(len(each.text) if isinstance(each, InLine) else 1 for each in body) < NEAR
        self._add(Instruction("bcs", tail=self._label(loop), near=near))

    def finish(self) -> Section:
        routine = self.routine
        self._shrink()
        if routine.link:
            self._add(Instruction("bx", [LR]))
        else:
            self._wrap()
        homes = self.machine.convention([each for each in routine.parameters if each is not routine.link], None)
        takes = ", ".join(f"{NAMES[register]} = {each.name}" for each, register in homes.items())
        scratch = [NAMES[number] for number in (*SCRATCH, LR) if number in self.written]
        clobbers = scratch + [f"s0-s{self.fpu_slots - 1}"] * bool(self.fpu_slots) + ["the flags"]
        cost = BYTE * bytes_of(self.lines)
        return Section(routine.name, routine.summary, takes, to_text(self.lines), clobbers, cost=cost)

    def _shrink(self) -> None:
        """Cold code gives up cycles for bytes. An exported function takes no register that it would have to save."""
        routine = self.routine
        results = {*self._passed(routine, routine.results), *[LR] * bool(routine.link)}
        usable = self.machine.registers if routine.link else sorted(self.written)
        self.lines = streamed(self.lines, results)
        self.lines = indexed(paired(renamed(grouped(self.lines, results, usable), results, usable)), results)
        self.lines = with_zero_registers(self.lines, results, usable)

    def _wrap(self) -> None:
        """Save what the AAPCS says to save, and make room for the frame."""
        if self.routine.wipes or self.routine.scrubs:
            self._clear_registers()
        saved = sorted(self.written - {*SCRATCH})
        saved += [LR] * bool(saved and LR not in saved)
        pushed = 4 * len(saved)
        saves, restores, above = self._save_vectors(pushed)
        size = 4 * self.frame.words + (4 * self.frame.words + pushed) % 8 * bool(self.frame.words)
        hot = self._instructions()[0].hot
        if size:
            self._release_frame(size, above)
            saves.append(
                Instruction("sub", [SP, SP], f"#{size}", hot=hot, after=[f".cfi_def_cfa_offset {above + size}"])
            )
        self.lines = [*saves, *self.lines, *restores]
        if not saved:
            self._add(Instruction("bx", [LR]))
            return
        rules = [f".cfi_offset {NAMES[number]}, {4 * i - pushed}" for i, number in enumerate(saved)]
        self.lines.insert(0, Instruction("push", saved, hot=hot, after=[f".cfi_def_cfa_offset {pushed}", *rules]))
        self._add(Instruction("pop", [*saved[:-1], PC]))

    def _save_vectors(self, pushed: int) -> tuple[list[Instruction], list[Instruction], int]:
        """Instructions that save vector registers below so many bytes, those that restore them, and all the bytes."""
        return [], [], pushed

    def _release_frame(self, size: int, pushed: int) -> None:
        """As early as it is free, because POP waits for an SP that was changed just before it."""
        at, has_stages = len(self.lines), len(self.routine.steps) > 1
        while at and isinstance(line := self.lines[at - 1], Instruction) and not _needs_frame(line):
            # The verifier proves a long function in stages, and SP must not change inside one.
            if has_stages and any(line.tags):
                break
            at -= 1
        while at < len(self.lines) and isinstance(line := self.lines[at - 1], Instruction) and line.mnemonic == "ldr":
            at += 1
        self.lines.insert(
            at,
            Instruction("add", [SP, SP], f"#{size}", hot=self.hot, after=[f".cfi_def_cfa_offset {pushed}"]),
        )

    def _clear_registers(self) -> None:
        self._paragraph("// Leave no secret in the scratch registers or the GE flags")
        # A routine that only scrubs keeps its return address in lr, and pushes nothing.
        zero, *others = [*SCRATCH[len(self.routine.results) :], *[LR] * (not self.routine.scrubs)]
        self._add(Instruction("mov", [zero], "#0"))
        self._add(Instruction("uadd8", [zero] * 3))
        for number in others:
            self.move(number, zero, "")
        for slot in range(self.machine.spill_registers if self.routine.scrubs else self.fpu_slots):
            self._add(Instruction("vmov", (), f"s{slot}, {NAMES[zero]}"))


def _needs_frame(instruction: Instruction) -> bool:
    uses_sp = SP in instruction.registers or (instruction.address and instruction.address[0] == SP)
    # LDM and STM reach the frame through another register.
    return bool(uses_sp) or instruction.mnemonic in ("bl", "bcs", "ldm", "stm")
