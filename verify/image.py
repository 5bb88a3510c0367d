"""A linked ELF file: its bytes, its symbols, and the source line of each instruction."""

from __future__ import annotations

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from .errors import InputError, Unproved, Unsupported
from .lines import source_lines

MAX_BYTES = 64 << 20
_MOST_PARTS = 16
_LONG = {"EM_AVR": (1, 18), "EM_MSP430": (1,)}
"""R_AVR_32, R_AVR_CALL and R_MSP430_32. The other relocations of these machines change no more than two bytes."""
_RELATIVE = {
    "EM_ARM": (0, 10, 11, 30, 40, 42, 51, 52, 54, 102, 103),
    "EM_AVR": (0, 2, 3),
    "EM_MSP430": (0, 2, 4, 6, 7, 8),
}
"""The relocations that give a distance, as for a branch, or nothing. Any other is taken to give an address.

On Arm: NONE, V4BX, PREL31, and Thumb's CALL, JUMP and PC kinds. Elsewhere: NONE, and the PCREL kinds of instructions.
"""
_DAMAGE = (ELFError, ConstructError, ValueError, LookupError, AssertionError, ArithmeticError, TypeError, zlib.error)
"""What pyelftools raises for a file that contradicts itself."""
_DAMAGED = "the image is an ELF file that is cut short or damaged. Link or copy it again"


@dataclass(frozen=True)
class Function:
    address: int
    size: int
    exported: bool


@dataclass(frozen=True)
class Segment:
    address: int
    data: bytes
    writable: bool

    @property
    def span(self) -> range:
        return range(self.address, self.address + len(self.data))


class Image:
    objects: Mapping[str, bytes]
    """The object files of the folder that it was linked from, by the names of their sources, where they are known."""

    def __init__(self, elf: bytes, machine: str = "") -> None:
        """Raises `InputError` unless it is a whole linked image with its symbols, for the `machine` if one is named."""
        if not elf.startswith(b"\x7fELF"):
            raise InputError(
                "the image is not an ELF file. Give the linker's output, and not a .hex or .bin made of it"
            )
        self.objects = {}
        self.has_given_address = False
        """Whether `constant` has read an address that the linker put there."""
        try:
            self._elf: Any = ELFFile(BytesIO(elf))
            self.machine: str = self._elf["e_machine"]
            self.flags: int = self._elf["e_flags"]
            self._check_kind(machine, len(elf))
            self._read(self._elf.get_section_by_name(".symtab"))
        except _DAMAGE:
            raise InputError(_DAMAGED) from None

    def _check_kind(self, machine: str, size: int) -> None:
        if machine and self.machine != machine:
            found, wanted = (str(each).removeprefix("EM_") for each in (self.machine, machine))
            raise InputError(f"the image is for {found}, and the code is for {wanted}")
        if self._elf["e_type"] != "ET_EXEC" or not self._elf.little_endian:
            raise InputError("the image has to be a linked little-endian executable, and not an object or a library")
        stored = [each for each in self._elf.iter_sections() if each["sh_type"] != "SHT_NOBITS"]
        if any(each["sh_offset"] + each["sh_size"] > size for each in stored):
            raise InputError(_DAMAGED)
        if not any(each.name == ".symtab" and each["sh_type"] == "SHT_SYMTAB" for each in stored):
            raise InputError("the image has no symbols. Give it as it was before it was stripped")

    def _read(self, symbols: Any) -> None:
        loaded = [
            each for each in self._elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_ALLOC and each["sh_size"]
        ]
        if sum(each["sh_size"] for each in loaded) > MAX_BYTES:
            raise InputError(f"the code and its data take more than {MAX_BYTES >> 20} MB")
        self.segments = [
            Segment(each["sh_addr"], each.data(), bool(each["sh_flags"] & SH_FLAGS.SHF_WRITE)) for each in loaded
        ]
        self.flash = flash_of(loaded)
        defined = [each for each in symbols.iter_symbols() if each["st_shndx"] != "SHN_UNDEF"]
        # A local function may have the name of an exported one, which then has to win.
        defined.sort(key=lambda each: each["st_info"]["bind"] != "STB_LOCAL")
        self.functions = {
            each.name: Function(each["st_value"] & ~1, each["st_size"], each["st_info"]["bind"] != "STB_LOCAL")
            for each in defined
            # Arm marks a Thumb function in bit 0 of its address. A call to any other would fault.
            if each["st_info"]["type"] == "STT_FUNC" and each["st_value"] & 1 == (self.machine == "EM_ARM")
        }
        self.in_arm_state = {each.name for each in defined if each["st_info"]["type"] == "STT_FUNC"} - {*self.functions}
        """The functions that are not in Thumb code, and so not among `functions`."""
        self._labels = {each.name: each["st_value"] for each in defined if each["st_info"]["type"] == "STT_NOTYPE"}
        named = sorted(filter(_names_code, defined), key=lambda each: each["st_size"])
        self._names = {each["st_value"] & ~1: each.name for each in named}
        self._name_starts = sorted(self._names)
        self._read_relocations(symbols)

    def _read_relocations(self, symbols: Any) -> None:
        self._unresolved: dict[int, str] = {}
        """The bytes that depend on a symbol which only some other link will give a value."""
        self._addresses: set[int] = set()
        """The bytes that depend on where the image lies."""
        sections: Any = [*self._elf.iter_sections("SHT_REL"), *self._elf.iter_sections("SHT_RELA")]
        loaded = [x for x in sections if self._elf.get_section(x["sh_info"])["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        for each in (each for section in loaded for each in section.iter_relocations()):
            symbol, kind, start = symbols.get_symbol(each["r_info_sym"]), each["r_info_type"], each["r_offset"]
            span = range(start, start + (4 if kind in _LONG.get(self.machine, [kind]) else 2))
            if symbol.name and symbol["st_shndx"] == "SHN_UNDEF":
                self._unresolved |= dict.fromkeys(span, symbol.name)
            elif symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS") and kind not in _RELATIVE.get(self.machine, ()):
                self._addresses.update(span)

    def holds_address(self, start: int, end: int) -> bool:
        """Whether the linker put an address among these bytes. Only an image with its relocations can tell."""
        return not self._addresses.isdisjoint(range(start, end))

    def exports(self, symbol: str) -> bool:
        return symbol in self.functions and self.functions[symbol].exported

    def take_as_function(self, label: str) -> None:
        """Hand-written code does not always give its functions a type."""
        if label in self._labels:
            self.functions.setdefault(label, Function(self._labels[label] & ~1, 0, True))

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of code or constants."""
        if address in self._unresolved:
            raise Unsupported(f"uses {self._unresolved[address]}, which the code does not define")
        for segment in self.segments:
            if not segment.writable and 0 <= address - segment.address < len(segment.data):
                return segment.data[address - segment.address :][:size]
        raise Unproved(f"uses address {address:#x}, which holds neither code nor a constant")

    def constant(self, address: int, size: int) -> int:
        data = self.read(address, size)
        if len(data) < size or address % size:
            raise Unproved(f"reads a constant at {address:#x} that is unaligned or incomplete")
        self.read(address + size - 1, 1)
        self.has_given_address |= self.holds_address(address, address + size)
        return int.from_bytes(data, "little")

    @cached_property
    def lines(self) -> dict[int, tuple[str, int]]:
        """The file name and line that start at each address, by rising address."""
        try:
            return source_lines(self._elf)
        except _DAMAGE:
            # Lines only help: they place hints, which are proved anyway, and they name places in messages.
            return {}

    @cached_property
    def arm_version(self) -> int:
        """Tag_CPU_arch of the build attributes, or 0 if the linker has kept none."""
        try:
            sections: Any = self._elf.iter_sections("SHT_ARM_ATTRIBUTES")
            # pyelftools would read a part whose length is 0 again and again.
            vendors = [own for each in sections for own in islice(each.iter_subsections(), _MOST_PARTS)]
            parts = [part for own in vendors for part in islice(own.iter_subsubsections(), _MOST_PARTS)]
            tags = [each for part in parts for each in part.attributes]
            return max((each.value for each in tags if each.tag == "TAG_CPU_ARCH"), default=0)
        except _DAMAGE:
            return 0

    def with_lines(self, lines: Mapping[int, tuple[str, int]]) -> Image:
        """The same bytes, with another line table."""
        other = copy(self)
        other.lines, other._line_starts = dict(sorted(lines.items())), sorted(lines)
        return other

    def with_function(self, name: str, code: bytes) -> Image:
        """The same, with one more function after its code. That must refer to no address."""
        other, address = copy(self), max(each.span.stop for each in self.segments if not each.writable) + 3 & -4
        if any(each.address < address + len(code) and address < each.span.stop for each in self.segments):
            address = max(each.span.stop for each in self.segments) + 3 & -4
        other.segments = [*self.segments, Segment(address, code, writable=False)]
        other.functions = self.functions | {name: Function(address, len(code), exported=True)}
        other._names = self._names | {address: name}
        other._name_starts = sorted(other._names)
        return other

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(self.lines)

    def where(self, address: int) -> str:
        """`file:line`, or else `symbol+offset`."""
        return self._line_at(address) or self.symbol_at(address)

    def describe(self, address: int) -> str:
        """`symbol+offset`, and `(file:line)` if there is one."""
        line = self._line_at(address)
        return self.symbol_at(address) + f" ({line})" * bool(line)

    def symbol_at(self, address: int) -> str:
        start = _last_up_to(self._name_starts, address)
        return f"{self._names[start]}+{address - start:#x}" if start >= 0 else f"address {address:#x}"

    def _line_at(self, address: int) -> str:
        """A line that starts before the function belongs to other code."""
        start = _last_up_to(self._line_starts, address)
        return "{}:{}".format(*self.lines[start]) if start >= max(_last_up_to(self._name_starts, address), 0) else ""


def flash_of(sections: Iterable[Any]) -> int:
    loaded = (each for each in sections if each["sh_flags"] & SH_FLAGS.SHF_ALLOC)
    return sum(each["sh_size"] for each in loaded if each["sh_type"] != "SHT_NOBITS")


def _last_up_to(rising: Sequence[int], address: int) -> int:
    at = bisect_right(rising, address)
    return rising[at - 1] if at else -1


def _names_code(symbol: Any) -> bool:
    """Assembly, such as libgcc's for AVR, may export a function with no type."""
    kind, is_exported = str(symbol["st_info"]["type"]), str(symbol["st_info"]["bind"]) != "STB_LOCAL"
    return kind == "STT_FUNC" or (kind == "STT_NOTYPE" and is_exported and str(symbol["st_shndx"]) != "SHN_ABS")
