"""The symbolic state of a processor: registers, flags, and the memory that a function may use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from .errors import Unproved
from .image import Image
from .prover.goals import Prover
from .prover.poly import Poly, Value, as_affine, join


@dataclass(eq=False)
class Region:
    """Memory behind a pointer whose value is unknown, except that it is a multiple of `alignment`."""

    name: str
    alignment: int
    size: int = 0
    """0 for the stack, which lies below its base."""
    writable: bool = True
    written: set[int] = field(default_factory=set)


STACK = Region("the stack", 8)
"""One object for all states, so that a place on the stack means the same in each."""

Location = str | tuple[Region, int]
"""A register or flag by name, or the memory word at an offset into a region."""
Lazy = Callable[[], Value]
"""Most flags are never read, and computing one makes symbols."""


class State:
    """Registers hold values congruent to their contents; flags hold 0 or 1."""

    def __init__(self, prover: Prover, image: Image, width: int, stack_pointer: str) -> None:
        self.prover, self.image, self.width, self.stack_pointer = prover, image, width, stack_pointer
        self.size = width // 8
        self.values: dict[Location, Value | Lazy] = {}
        self.regions: dict[int, Region] = {}
        """By the symbol that is their base."""
        self.stack_base = self.pointer_to(STACK)
        self.values[stack_pointer] = self.stack_base
        self.depth = self.deepest = 0
        self.released: dict[Location, Value | Lazy] = {}
        """What is left in the part of the stack that SP has risen above."""
        self.forbidden: frozenset[str] = frozenset()
        self.order_matters = False
        """Whether an argument was used at an offset where another had been written."""
        self.conditions: list[str] = []
        """The conditions of the next instructions, for instruction sets that have such a prefix."""
        self._links: dict[int, Poly] = {}
        self.returns: dict[Value, int] = {}
        """Where a jump to each return address leads."""

    def return_address(self, target: int) -> Poly:
        """What a call leaves behind. As a number it is unknown, because it depends on who calls, and from where."""
        if target not in self._links:
            self._links[target] = self.prover.unknown((1 << self.width) - 1, secret=False)
            self.returns[self._links[target]] = target
        return self._links[target]

    def pointer_to(self, region: Region) -> Poly:
        base = self.prover.unknown((1 << self.width) - 1, secret=False)
        self.regions[len(self.prover.table) - 1] = region
        return base

    def garbage(self, location: Location, secret: bool = True) -> Lazy:
        """Any content at all."""
        maximum = 1 if isinstance(location, str) and location.isupper() else (1 << self.width) - 1
        return lambda: self.prover.unknown(maximum, secret)

    def may_be_secret(self, held: Value | Lazy) -> bool:
        return self.prover.is_secret(held() if callable(held) else held)

    def missing(self, location: Location) -> Value:
        if isinstance(location, str):
            raise Unproved(f"uses {location}, which holds no value that the proof follows")
        raise Unproved(f"reads {location[0].name} at offset {location[1]}, where nothing has been stored")

    def read(self, location: Location) -> Value:
        if location in self.forbidden:
            raise Unproved(f"touches {location}, which is reserved")
        value = self.values.get(location)
        if value is None or callable(value):
            value = self.values[location] = self.missing(location) if value is None else value()
        return value

    def unsigned(self, location: Location) -> Value:
        return self.prover.unsigned(self.read(location), self.width)

    def write(self, location: Location, value: Value | Lazy) -> None:
        if location in self.forbidden:
            raise Unproved(f"touches {location}, which is reserved")
        if location == self.stack_pointer:
            assert not callable(value)
            self._move_stack_pointer(value)
        self.values[location] = value

    def public(self, value: Value, what: str) -> int:
        """The constant that an address or a branch needs. This is the constant-time check."""
        if not isinstance(value, int):
            raise Unproved(f"{what} depends on {'a secret' if self.prover.is_secret(value) else 'an unknown value'}")
        return value

    def pointee(self, address: Value) -> tuple[Region, int] | None:
        """The region and offset that an address is, if it is one."""
        affine = as_affine(address)
        if not affine or affine[0] not in self.regions or (affine[1] - 1) % (1 << self.width):
            return None
        half = 1 << self.width - 1
        return self.regions[affine[0]], (affine[2] + half) % (2 * half) - half

    def distance(self, x: Value, y: Value) -> int | None:
        """x - y, if both point into one argument or into the frame, or just past it. No object wraps around."""
        first, second = self.pointee(x), self.pointee(y)
        if not (first and second and first[0] is second[0]):
            return None
        lowest = -self.depth if first[0] is STACK else 0
        inside = all(lowest <= offset <= region.size for region, offset in (first, second))
        return first[1] - second[1] if inside else None

    def _move_stack_pointer(self, value: Value) -> None:
        region, offset = self.pointee(value) or (None, 0)
        if region is not STACK or offset > 0 or offset % self.size:
            raise Unproved("sets SP to something other than an aligned place in its own frame")
        if -offset < self.depth:
            # An interrupt may overwrite whatever lies below SP.
            for location in [each for each in self.values if each[0] is STACK and int(each[1]) < offset]:
                self.released[location] = self.values.pop(location)
        self.depth = -offset
        self.deepest = max(self.deepest, self.depth)

    def locate(self, address: Value, size: int, writing: bool) -> tuple[Region, int]:
        """Check one access."""
        verb = "writes" if writing else "reads"
        if not (place := self.pointee(address)):
            self.public(address, "an address")
            raise Unproved(f"{verb} memory that is neither an argument nor its frame")
        region, offset = place
        if region is STACK:
            if offset < -self.depth or offset + size > 0:
                raise Unproved(f"{verb} {'below SP' if offset < 0 else 'the stack above its own frame'}")
        elif offset < 0 or offset + size > region.size:
            raise Unproved(f"{verb} {region.name} at offset {offset}, outside its {region.size} bytes")
        elif writing and not region.writable:
            raise Unproved(f"writes {region.name}, which is an input")
        if offset % size or region.alignment % size:
            raise Unproved(f"{verb} {size} bytes of {region.name} at an address that may be unaligned")
        if region is not STACK:
            self._note_order(region, range(offset, offset + size), writing)
        return place

    def _note_order(self, region: Region, offsets: range, writing: bool) -> None:
        others = (each for each in self.regions.values() if each is not region)
        self.order_matters |= any(not other.written.isdisjoint(offsets) for other in others)
        if writing:
            region.written.update(offsets)

    def load(self, address: Value, size: int) -> Value:
        if isinstance(address, int):
            return self.image.constant(address % (1 << self.width), size)
        region, offset = self.locate(address, size, writing=False)
        word = self.read((region, offset - offset % self.size))
        return word if size == self.size else self.prover.field(word, 8 * (offset % self.size), 8 * size)

    def store(self, address: Value, size: int, value: Value) -> None:
        region, offset = self.locate(address, size, writing=True)
        at, location = offset % self.size, (region, offset - offset % self.size)
        if size < self.size:
            if location not in self.values:
                # The other bytes may still be what was left there, or an interrupt may have changed them.
                self.values[location] = self.garbage(location, self.may_be_secret(self.released.get(location, 0)))
            pieces = [self.prover.field(self.read(location), 8 * i, 8) for i in range(self.size)]
            pieces[at : at + size] = [self.prover.unsigned(value, 8 * size)] + [0] * (size - 1)
            value = join(pieces, 8)
        self.released.pop(location, None)
        self.write(location, value)
