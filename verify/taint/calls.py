"""How a specification says what is secret, and what comes of following it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Buffer:
    """An argument that points to these bytes. Give the same object to pass the same memory."""

    data: bytes
    is_secret: bool = False
    offset: int = 0
    """How far into them it points."""
    public_bytes: int = 0
    """How many of the first are public, even if it is secret."""

    @property
    def marks(self) -> bytes:
        return bytes(self.public_bytes).ljust(len(self.data), bytes([255 * self.is_secret]))


@dataclass(frozen=True)
class Word:
    """An argument of the size of a pointer that is passed by value, such as a length."""

    value: int
    is_secret: bool = False


@dataclass(frozen=True)
class Table:
    """An argument that is the address of these public bytes in flash. A call has at most one."""

    data: bytes


@dataclass(frozen=True)
class Call:
    symbol: str
    arguments: Sequence[Buffer | Word | Table] = ()
    wipes: bool = True
    """Whether secrets may outlast the call only in its buffers."""
    cleared: Sequence[Buffer] = ()
    """The buffers in which none may."""
    others: Sequence[Buffer] = ()
    """Memory that it may reach without an argument. These get the first places, so they can stay put between calls."""

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(each for each in (*self.others, *self.arguments) if isinstance(each, Buffer)))

    def values(self, address_of: Callable[[int], int], load_table: Callable[[bytes], int]) -> list[int]:
        """Of the arguments, given the place of each buffer and a way to put a table into flash."""
        buffers = self.buffers

        def value(each: Buffer | Word | Table) -> int:
            if isinstance(each, Buffer):
                return address_of(buffers.index(each)) + each.offset
            return each.value if isinstance(each, Word) else load_table(each.data)

        return [*map(value, self.arguments)]


@dataclass(frozen=True)
class Finding:
    """A place where a secret or a reserved register is misused."""

    cause: str
    where: str
    """`symbol+offset`, and `(file:line)` if that is known."""
    instruction: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.where, self.instruction, self.cause)))


def uses_reserved(register: str) -> str:
    return f"it uses {register}, which is reserved"


def claims(has_secrets: bool, wipes: bool, reserved: Sequence[str]) -> list[str]:
    """What a run with no findings has shown."""
    shown = []
    if has_secrets:
        shown.append("no branch or address depends on a secret, so one run stands for all with its public inputs")
    if has_secrets and wipes:
        shown.append("no secret stays in a register or the dead stack")
    if reserved:
        shown.append(f"no instruction that ran uses {' or '.join(reserved)}")
    return shown
