"""Unwinds the stack from `.debug_frame`, as a debugger does."""

from bisect import bisect_right

from elftools.dwarf.callframe import FDE, RegisterRule

from .cpu import CORE, RETURN

NAMES = dict(enumerate(CORE)) | {64 + i: f"s{i}" for i in range(32)}
"""By DWARF number."""
DEEPEST = 8


class Unwinder:
    def __init__(self, cpu):
        self.cpu = cpu
        entries = [each for each in cpu.elf.get_dwarf_info().CFI_entries() if isinstance(each, FDE)]
        self._rows = sorted((row for each in entries for row in each.get_decoded().table), key=lambda row: row["pc"])
        self._starts = [row["pc"] for row in self._rows]

    def outermost(self):
        """The registers of whoever made the first call, worked out from the processor's state now."""
        frame = {name: self.cpu.register(name) for name in NAMES.values()}
        for _ in range(DEEPEST):
            frame = self._caller(frame)
            if frame["lr"] == RETURN | 1:
                break
        return frame

    def _caller(self, frame):
        row = self._rows[bisect_right(self._starts, frame["pc"]) - 1]
        cfa = frame[NAMES[row["cfa"].reg]] + row["cfa"].offset
        caller = frame | {"sp": cfa}
        for number in NAMES.keys() & row.keys():
            rule = row[number]
            if rule.type == RegisterRule.OFFSET:
                caller[NAMES[number]] = self.cpu.word(cfa + rule.arg)
            elif rule.type == RegisterRule.REGISTER:
                caller[NAMES[number]] = frame[NAMES[rule.arg]]
        # The rules that hold in the caller are those of its call instruction.
        return caller | {"pc": caller["lr"] - 3}
