"""Thumb-2 instructions as text, in 32 or 16 bits, spelled so that GNU as and clang choose the same bytes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..arm import LR, NAMES, PC, SP
from .immediates import is_immediate

_HAS_TWO_WIDTHS = {
    "add",
    "adds",
    "subs",
    "adcs",
    "sbcs",
    "and",
    "orr",
    "eor",
    "bic",
    "mov",
    "lsl",
    "lsr",
    "asr",
    "ror",
}
_HAS_TWO_WIDTHS |= {"sub", "ldr", "ldrb", "str", "strb", "push", "pop", "bcs", "ldm", "stm"}
_KEEP_CARRY = ("mov", "and", "orr", "eor", "bic", "mul")
"""Their 16-bit forms set only N and Z, which no generated code reads."""
_ONLY_WIDE_IMMEDIATE = ("adcs", "sbcs", "and", "orr", "eor", "bic")
"""clang refuses `.w` on some of these, and none of them needs it."""


@dataclass
class Instruction:
    mnemonic: str
    registers: Sequence[int] = ()
    tail: str = ""
    """What follows the registers: an immediate, a shift or a label."""
    note: str = ""
    address: tuple[int, int] | None = None
    """A base register and an offset. With a `tail`, that is a register, perhaps shifted, in the offset's place."""
    tags: Sequence[str] = ()
    hot: bool = False
    near: bool = False
    """Whether a branch is within reach of its 16-bit form."""
    after: list[str] = field(default_factory=list)
    """Directives that describe its effect."""
    takes: Sequence[int] = ()
    gives: Sequence[int] = ()
    """The registers that it reads, and those that it writes, beyond `registers` and the base."""
    steps: bool = False
    """Whether a load moves its base on, past what it has read."""

    @property
    def outputs(self) -> int:
        """How many of `registers`, from the first, it writes."""
        if self.mnemonic in ("str", "strb", "strd", "bx"):
            return 0
        return min(len(self.registers), 2 if self.mnemonic in ("umull", "umaal", "ldrd") else 1)

    @property
    def inputs(self) -> range:
        """Which of `registers` it reads."""
        return range(0 if self.mnemonic in ("umaal", "movt") else self.outputs, len(self.registers))

    @property
    def reads(self) -> set[int]:
        return {*(self.registers[i] for i in self.inputs), *(self.address or ())[:1], *self.takes}

    @property
    def writes(self) -> set[int]:
        return {*self.registers[: self.outputs], *self.gives}

    @property
    def immediate(self) -> int | None:
        return int(self.tail[1:], 0) if self.tail.startswith("#") and "," not in self.tail else None

    def _operands(self, registers: Sequence[int] | None = None) -> str:
        names = [NAMES[number] for number in (self.registers if registers is None else registers)]
        if self.mnemonic in ("push", "pop"):
            return "{" + ", ".join(names) + "}"
        if self.address and self.mnemonic in ("ldm", "stm"):
            listed = ", ".join(NAMES[number] for number in self.gives or self.takes)
            return f"{NAMES[self.address[0]]}{'!' * self.steps}, {{{listed}}}"
        if self.address and self.steps:
            return f"{names[0]}, [{NAMES[self.address[0]]}], #4"
        if self.address:
            base, offset = self.address
            parts = [NAMES[base], self.tail, f"#{offset}" * bool(offset)]
            return f"{', '.join(names)}, [{', '.join(filter(None, parts))}]"
        parts = names + [self.tail] * bool(self.tail)
        return ", ".join(parts)

    def wide(self) -> tuple[str, str] | None:
        """The mnemonic and operands of the 32-bit form, if there is one."""
        immediate = self.immediate
        if self.mnemonic == "bx" or (self.mnemonic in ("push", "pop") and len(self.registers) == 1):
            return None
        if self.mnemonic in ("add", "sub") and immediate is not None and not is_immediate(immediate):
            return f"{self.mnemonic}w", self._operands()
        plain = self.mnemonic not in _HAS_TWO_WIDTHS or (
            immediate is not None and self.mnemonic in _ONLY_WIDE_IMMEDIATE
        )
        return self.mnemonic + ("" if plain else ".w"), self._operands()

    def narrow(self, keep_flags: bool) -> tuple[str, str] | None:
        """The 16-bit form, if there is one. Most of them set the flags."""
        if self._narrow_as_it_is():
            return self.mnemonic + (".n" if self.mnemonic != "bx" else ""), self._operands()
        sets_flags = self.mnemonic.endswith("s")
        if (registers := self._narrow_without_flags()) is not None:
            return f"{self.mnemonic}.n", self._operands(registers)
        spoils_carry = not sets_flags and self.mnemonic not in _KEEP_CARRY
        if max(self.registers, default=8) >= 8 or self.address or (keep_flags and spoils_carry):
            return None
        if (registers := self._narrow_with_flags()) is not None:
            return f"{self.mnemonic.removesuffix('s')}s.n", self._operands(registers)
        return None

    def _narrow_as_it_is(self) -> bool:
        if self.address and self.steps:
            return self.mnemonic == "ldm" and max(self.address[0], *self.gives) < 8
        if self.mnemonic in ("ldm", "stm", "ldrd", "strd"):
            # A 16-bit LDM or STM moves its base on, unless it loads it.
            return bool(self.address and self.address[0] in self.gives and max(self.gives) < 8)
        if self.address:
            (base, offset), word = self.address, self.mnemonic in ("ldr", "str")
            reach = 1020 if base == SP and word else -1 if base >= 8 else 124 if word else 31
            is_low_index = self.tail in NAMES[:8] and base < 8
            return self.registers[0] < 8 and offset <= reach and (not self.tail or is_low_index)
        if self.mnemonic in ("push", "pop"):
            return all(number < 8 or number == (LR if self.mnemonic == "push" else PC) for number in self.registers)
        if self.mnemonic == "add" and self.immediate is not None and self.registers[1] == SP:
            return self.registers[0] < 8 and self.immediate <= 1020
        return self.mnemonic == "bx" or self.near or (self.mnemonic == "mov" and not self.tail)

    def _narrow_without_flags(self) -> Sequence[int] | None:
        if self.mnemonic in ("add", "sub") and self.registers[0] == SP:
            return [SP] if (self.immediate or 0) <= 508 else None
        return self._in_place(True) if self.mnemonic == "add" else None

    def _narrow_with_flags(self) -> Sequence[int] | None:
        name, immediate = self.mnemonic.removesuffix("s"), self.immediate
        if name == "mov":
            return self.registers if immediate is not None and immediate < 256 else None
        if name in ("lsl", "lsr", "asr"):
            return self.registers
        if name in ("add", "sub") and immediate is not None:
            in_place = self.registers[0] == self.registers[1]
            return (
                (self.registers[:1] if in_place else self.registers) if immediate < (256 if in_place else 8) else None
            )
        if name in ("add", "sub"):
            return None if self.tail else self.registers
        if name == "mul":
            return (pair := self._in_place(True)) and [*pair, pair[0]]
        if name in ("adc", "and", "orr", "eor", "sbc", "ror", "bic"):
            return self._in_place(name not in ("sbc", "ror", "bic"))
        return None

    def _in_place(self, commutative: bool) -> Sequence[int] | None:
        """The two registers of `x = x op y`, if the instruction is one."""
        if self.tail:
            return None
        result, left, right = self.registers
        return [left, right] if result == left else [right, left] if commutative and result == right else None


@dataclass
class InLine(Instruction):
    """Finished code. Its mnemonic is that of a call, as which the passes have to treat it."""

    text: Sequence[str] = ()


Line = Instruction | str


def line_of(mnemonic: str, operands: str, note: str = "", tags: Sequence[str] = ()) -> str:
    named = ", ".join(tag or "-" for tag in tags).rstrip("-, ")
    comment = " ".join([f"// {note}"] * bool(note) + [f"//> {named}"] * bool(named))
    return f"    {f'{mnemonic:<7} {operands}':<32} {comment}".rstrip()


def to_text(lines: Sequence[Line]) -> list[str]:
    """Choose each instruction's width and print it. Other lines are passed through."""
    instructions = [line for line in lines if isinstance(line, Instruction)]
    forms = iter(_forms(instructions))
    text = []
    for line in lines:
        if isinstance(line, str):
            text.append(line)
            continue
        form = next(forms)
        text += line.text if isinstance(line, InLine) else [line_of(*form, line.note, line.tags)]
        text += [f"    {each}" for each in line.after]
    return text


def bytes_of(lines: Sequence[Line]) -> int:
    """Without finished code that is in line."""
    instructions = [line for line in lines if isinstance(line, Instruction)]
    return sum(2 if mnemonic.endswith(".n") or mnemonic == "bx" else 4 for mnemonic, _ in _forms(instructions))


def carry_is_needed(instructions: Sequence[Instruction]) -> list[bool]:
    """After each instruction."""
    needed = [False]
    for each in reversed(instructions[1:]):
        needed.append(
            each.mnemonic in ("adcs", "sbcs", "bcs") or (needed[-1] and each.mnemonic not in ("adds", "subs"))
        )
    return needed[::-1]


def _forms(instructions: Sequence[Instruction]) -> list[tuple[str, str]]:
    """As many 16-bit forms as possible, but in hot code no 32-bit instruction straddles a word boundary."""
    narrow = [each.narrow(keep) for each, keep in zip(instructions, carry_is_needed(instructions))]
    odd, spare = False, []
    for i, each in enumerate(instructions):
        if narrow[i]:
            odd = not odd
            spare += [i] * bool(each.wide())
        elif odd and each.hot and spare:
            narrow[spare[-1]], odd, spare = None, False, []
        elif each.hot:
            spare = []
    return [form or each.wide() or ("", "") for form, each in zip(narrow, instructions)]
