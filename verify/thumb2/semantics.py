"""What each Thumb-2 instruction does, after the ARMv7-M Architecture Reference Manual.

This table is trusted, so the tests compare each entry with Unicorn. Division is left out on purpose: its
time depends on its operands. So are the encodings that the manual calls unpredictable.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ..architecture import RETURN
from ..errors import Unproved, Unsupported
from ..prover.poly import Value, join, terms_of
from ..prover.words import BitOp
from ..state import Lazy, State
from .decode import Decoded, Memory, Operand, Shifted

WORD = 1 << 32
ONES = WORD - 1
GE = ("GE0", "GE1", "GE2", "GE3")
COMPARISONS = {"cmp": "sub", "cmn": "add", "tst": "and", "teq": "eor"}
ACCESS_SIZES = {"": 4, "b": 1, "h": 2, "sb": 1, "sh": 2, "d": 4}
MAX_TERMS = 256
"""A longer sum in a register gets a name, so that a loop does not slow down as it goes."""


@dataclass(frozen=True)
class Instruction:
    decoded: Decoded

    @property
    def size(self) -> int:
        return self.decoded.size

    @property
    def results(self) -> list[str]:
        name, registers = self.decoded.name, [each for each in self.decoded.operands if isinstance(each, str)]
        if name.startswith(("st", "vst", "vpush", "cb")) or name in (*COMPARISONS, "bx", "blx", "it"):
            return []
        if name.startswith(("ldm", "vldm", "vpop")):
            return registers
        if name in ("vldr", "vmov"):
            return registers[: len(registers) // (2 if name == "vmov" else 1)]
        return registers[: 2 if name in ("umull", "umlal", "umaal", "smull", "smlal", "ldrd") else 1]

    @property
    def takes_own_address(self) -> bool:
        """Its result is a constant in a proof, and another one wherever else the same bytes are linked."""
        return self.decoded.name == "adr" or (self.decoded.name in ("addw", "subw") and "pc" in self.decoded.operands)

    def execute(self, state: State) -> int:
        decoded = self.decoded
        if decoded.name in ("udiv", "sdiv"):
            raise Unproved(f"`{decoded.text}` takes a time that depends on its operands")
        if decoded.name not in HANDLERS or not decoded.recognised:
            raise Unsupported(f"the instruction `{decoded.text}` is not supported")
        step = _Step(decoded, state)
        if step.is_enabled():
            HANDLERS[decoded.name](step)
        return step.next


class _Step:
    """One execution of one instruction."""

    def __init__(self, decoded: Decoded, state: State) -> None:
        self.decoded, self.state, self.prover = decoded, state, state.prover
        self.name, self.operands = decoded.name, decoded.operands
        self.next = decoded.address + decoded.size
        self.condition, self.sets_flags = decoded.condition, decoded.sets_flags
        if state.conditions:
            self.require(not self.condition and self.name not in ("it", "cbz", "cbnz"))
            self.condition = state.conditions.pop(0)
            # Inside an IT block, the 16-bit encodings do not set flags.
            self.sets_flags &= decoded.size == 4 or self.name in COMPARISONS

    def require(self, is_defined: bool) -> None:
        if not is_defined:
            raise Unsupported(f"this form of `{self.decoded.text}` is unpredictable or not supported")

    def is_enabled(self) -> bool:
        if self.condition in ("", "al"):
            return True

        def flag(name: str) -> bool:
            return bool(self.state.public(self.state.read(name), f"whether `{self.decoded.text}` runs"))

        tests: dict[tuple[str, str], Callable[[], bool]] = {
            ("eq", "ne"): lambda: flag("Z"),
            ("hs", "lo"): lambda: flag("C"),
            ("mi", "pl"): lambda: flag("N"),
            ("vs", "vc"): lambda: flag("V"),
            ("hi", "ls"): lambda: flag("C") and not flag("Z"),
            ("ge", "lt"): lambda: flag("N") == flag("V"),
            ("gt", "le"): lambda: flag("N") == flag("V") and not flag("Z"),
        }
        return next(test() == (self.condition == pair[0]) for pair, test in tests.items() if self.condition in pair)

    # Operands

    def get(self, operand: Operand, stack: bool = False) -> Value:
        if isinstance(operand, Shifted):
            return self.shifted(self.get(operand.register), operand.kind, operand.amount)
        if isinstance(operand, int):
            return operand % WORD
        return self.state.operand(self._register(operand, stack))

    def moved(self, operand: Operand, stack: bool = False) -> Value:
        """As `get`, for a value that is only copied. A subroutine's proof then holds whatever its caller has there."""
        return self.state.read(self._register(operand, stack)) if isinstance(operand, str) else self.get(operand)

    def sources(self, first: Operand, second: Operand, cancel: bool, stack: bool = False) -> tuple[Value, Value]:
        """Where equal values `cancel`, an operation of a register with itself does not depend on what it holds."""
        if cancel and first == second != "sp":
            self.moved(first)
            return 0, 0
        return self.get(first, stack), self.get(second, stack and self.decoded.size == 2)

    def put(self, operand: Operand, value: Value, stack: bool = False) -> None:
        unwieldy = not 0 <= value < WORD if isinstance(value, int) else len(terms_of(value)) > MAX_TERMS
        self.state.write(self._register(operand, stack), self.unsigned(value) if unwieldy else value)

    def _register(self, operand: Operand, stack: bool) -> str:
        self.require(isinstance(operand, str) and operand != "pc" and (stack or operand != "sp"))
        return str(operand)

    def numbers(self, start: int) -> list[int]:
        found = [each for each in self.operands[start:] if isinstance(each, int)]
        self.require(len(found) == len(self.operands) - start)
        return found

    def binary(self) -> tuple[Operand, Operand, Operand]:
        """Destination and two sources, also for the forms that name the destination once."""
        operands = self.operands[:1] * (len(self.operands) == 2) + self.operands
        self.require(len(operands) == 3)
        return operands[0], operands[1], operands[2]

    def unsigned(self, value: Value) -> Value:
        return self.prover.unsigned(value, 32)

    def signed(self, value: Value, bits: int = 32) -> Value:
        low = self.prover.unsigned(value, bits)
        return low - self.prover.split(low, bits - 1)[1] * (1 << bits)

    def shifted(self, value: Value, kind: str, amount: int) -> Value:
        if kind == "lsl":
            return value * (1 << amount)
        if (
            kind == "asr"
            and amount < 31
            and -WORD // 2 <= (span := self.prover.range(value))[0] < 0 <= span[1] < WORD // 2
        ):
            # The value is then the register's content, read with its sign.
            return self.prover.split(value, amount)[1]
        amount = amount % 32 if kind == "ror" else min(amount, 32)
        whole = self.unsigned(value)
        low, high = self.prover.split(whole, amount)
        if kind == "asr":
            sign = self.prover.split(whole, 31)[1]
            return -sign if amount >= 31 else high - sign * (1 << 32 - amount)
        entering = {"lsr": 0, "ror": low}[kind] if kind != "rrx" else self.state.read("C")
        return high + entering * (1 << 32 - amount)

    def shifted_out(self, value: Value, kind: str, amount: int) -> Lazy:
        at = {"lsl": 32 - amount, "ror": (amount - 1) % 32, "asr": min(amount, 32) - 1}.get(kind, amount - 1)
        return lambda: self.prover.field(value, at, 1) if 0 <= at < 32 else 0

    # Flags

    def set_sign_and_zero(self, result: Value) -> None:
        self.state.write("N", lambda: self.prover.field(result, 31, 1))
        self.state.write("Z", lambda: self._is_zero(self.unsigned(result)))

    def _is_zero(self, value: Value) -> Value:
        return 1 - self.prover.split(value + ONES, 32)[1]

    def finish_logical(self, destination: Operand, result: Value, last: Operand) -> None:
        """Logical instructions take their carry from the shifter."""
        if self.sets_flags:
            if isinstance(last, Shifted):
                self.state.write("C", self.shifted_out(self.get(last.register), last.kind, last.amount))
            elif isinstance(last, int) and _is_rotated(last % WORD):
                self.state.write("C", last % WORD >> 31)
            self.set_sign_and_zero(result)
        if self.name not in COMPARISONS:
            self.put(destination, result, stack=self.name == "mov" and not self.sets_flags)

    def finish_comparing(self, destination: Operand, distance: int) -> None:
        if self.sets_flags:
            self.set_sign_and_zero(distance)
            self.state.write("C", int(distance >= 0))
            self.state.write("V", self.state.garbage("V", secret=False))
        if self.name not in COMPARISONS:
            self.put(destination, distance)

    # Memory

    @property
    def literal_base(self) -> int:
        return self.decoded.address + 4 & ~3

    def address(self, memory: Operand) -> Value:
        self.require(isinstance(memory, Memory))
        assert isinstance(memory, Memory)
        if memory.base == "pc":
            self.require(memory.step is None and not memory.index and self.name.startswith(("ldr", "vldr")))
            return self.literal_base + memory.offset
        self.require(memory.step is None or memory.base not in self.operands)
        index = self.get(memory.index) * (1 << memory.scale) if memory.index else 0
        return self.get(memory.base, stack=True) + memory.offset + index

    def load(self, address: Value, size: int) -> Value:
        if isinstance(address, int):
            return self.state.image.constant(address % WORD, size)
        return self.state.load(address, size, self.takes_any_address)

    @property
    def takes_any_address(self) -> bool:
        """Transfers of several words, and those of the FPU, fault if they are unaligned."""
        return self.name in ("ldr", "str") and "pc" not in self.operands

    def write_back(self, memory: Operand) -> None:
        if isinstance(memory, Memory) and memory.step is not None:
            self.put(memory.base, self.get(memory.base, stack=True) + memory.step, stack=True)

    def jump(self, target: Value) -> None:
        self.require(not self.state.conditions)
        if (target,) in self.state.returns:
            self.next = self.state.returns[target,]
            return
        address = self.state.public(target, "a branch target")
        if not address & 1 or address - 1 == RETURN:
            raise Unproved(f"jumps to {address:#x}, which is neither Thumb code nor a return address")
        self.next = address - 1


def _is_rotated(immediate: int) -> bool:
    """Whether a modified immediate is encoded as a rotated byte, which sets the carry, and not as a pattern."""
    low, high = immediate & 0xFF, immediate & 0xFF00
    return immediate not in (low, low * 0x0001_0001, high * 0x0001_0001, low * 0x0101_0101)


HANDLERS: dict[str, Callable[[_Step], None]] = {}


def _handles(names: str) -> Callable[[Callable[[_Step], None]], None]:
    return lambda handler: HANDLERS.update(dict.fromkeys(names.split(), handler))


@_handles("add addw adc sub subw sbc rsb cmp cmn")
def _arithmetic(step: _Step) -> None:
    name = COMPARISONS.get(step.name, step.name).removesuffix("w")
    destination, first, second = step.binary()
    if first == "pc" and step.name in ("addw", "subw"):
        step.put(destination, step.literal_base + step.numbers(2)[0] * (1 if name == "add" else -1))
        return
    on_stack = name in ("add", "sub") and "sp" in (first, second)
    subtracts = name in ("sub", "sbc", "rsb")
    x, y = step.sources(first, second, subtracts, on_stack)
    x, y = (y, x) if name == "rsb" else (x, y)
    if name == "sub" and (distance := step.state.distance(x, y)) is not None:
        # A loop may compare a pointer with the end of its array. Only V depends on where the array lies.
        step.finish_comparing(destination, distance)
        return
    carry = step.state.operand("C") if name in ("adc", "sbc") else int(subtracts)
    result = x - y - 1 + carry if subtracts else x + y + carry
    if step.sets_flags:

        @cache
        def exact() -> tuple[Value, Value]:
            return step.prover.split(
                step.unsigned(x) + (ONES - step.unsigned(y) if subtracts else step.unsigned(y)) + carry, 32
            )

        def overflow() -> Value:
            whole = step.signed(x) + (-1 - step.signed(y) if subtracts else step.signed(y)) + carry
            return step.prover.field(whole + (1 << 31), 32, 1)

        # A pointer stays as it is, so that it can still be told to be one.
        result = result if step.state.pointee(result) else exact()[0]
        step.set_sign_and_zero(result)
        step.state.write("C", lambda: exact()[1])
        step.state.write("V", overflow)
    if step.name not in COMPARISONS:
        step.put(destination, result, on_stack)


@_handles("and orr eor bic orn tst teq")
def _logical(step: _Step) -> None:
    name = COMPARISONS.get(step.name, step.name)
    destination, first, second = step.binary()
    operations: dict[str, BitOp] = {"and": "and", "bic": "and", "orr": "or", "orn": "or", "eor": "xor"}
    x, y = step.sources(first, second, name in ("eor", "bic"))
    y = ONES - step.unsigned(y) if name in ("bic", "orn") else y
    step.finish_logical(destination, step.prover.bitwise(operations[name], x, y, 32), second)


@_handles("mov movw mvn")
def _move(step: _Step) -> None:
    destination, source = step.operands
    value = step.moved(source, stack=not step.sets_flags) if step.name == "mov" else step.get(source)
    if step.operands == ("pc", "lr") and step.decoded.size == 2:
        step.jump(value)
        return
    step.finish_logical(destination, ONES - step.unsigned(value) if step.name == "mvn" else value, source)


@_handles("movt")
def _move_top(step: _Step) -> None:
    step.put(step.operands[0], step.prover.unsigned(step.get(step.operands[0]), 16) + (step.numbers(1)[0] << 16))


@_handles("adr")
def _address_of_label(step: _Step) -> None:
    step.put(step.operands[0], step.literal_base + step.numbers(1)[0])


@_handles("lsl lsr asr ror rrx")
def _shift(step: _Step) -> None:
    destination, source, distance = (*step.operands, 1) if step.name == "rrx" else step.binary()
    amount = step.state.public(step.prover.unsigned(step.get(distance), 8), "a shift distance")
    operand = Shifted(str(source), step.name, amount) if amount else source
    step.finish_logical(destination, step.get(operand), operand)


@_handles("mul mla mls")
def _multiply(step: _Step) -> None:
    destination, x, y = step.binary() if step.name == "mul" else step.operands[:3]
    result = step.prover.multiply(step.unsigned(step.get(x)), step.unsigned(step.get(y)))
    if step.name != "mul":
        result = step.get(step.operands[3]) + (result if step.name == "mla" else -result)
    if step.sets_flags:
        step.set_sign_and_zero(result)
    step.put(destination, result)


@_handles("umull umlal umaal smull smlal")
def _multiply_long(step: _Step) -> None:
    low, high, x, y = step.operands
    step.require(low != high)
    value = step.signed if step.name[0] == "s" else step.unsigned
    whole = step.prover.multiply(value(step.get(x)), value(step.get(y)))
    if step.name == "umaal":
        whole += step.unsigned(step.get(low)) + step.unsigned(step.get(high))
    elif step.name.endswith("lal"):
        whole += step.unsigned(step.get(low)) + step.get(high) * WORD
    for register, half in zip((low, high), step.prover.split(whole, 32)):
        step.put(register, half)


@_handles("ubfx sbfx uxtb uxth sxtb sxth")
def _extract(step: _Step) -> None:
    start, length = step.numbers(2) if step.name.endswith("bfx") else (0, 8 if step.name[-1] == "b" else 16)
    step.require(start + length <= 32)
    bits = step.prover.field(step.get(step.operands[1]), start, length)
    step.put(step.operands[0], step.signed(bits, length) if step.name[0] == "s" else bits)


@_handles("bfi bfc")
def _insert(step: _Step) -> None:
    start, length = step.numbers(len(step.operands) - 2)
    step.require(length > 0 and start + length <= 32)
    kept = step.prover.bitwise("and", step.get(step.operands[0]), ONES ^ (1 << length) - 1 << start, 32)
    new = step.prover.unsigned(step.get(step.operands[1]), length) if step.name == "bfi" else 0
    step.put(step.operands[0], kept + new * (1 << start))


def _bytes(step: _Step, operand: Operand) -> list[Value]:
    return [step.prover.field(step.get(operand), 8 * i, 8) for i in range(4)]


@_handles("rev rev16")
def _reverse_bytes(step: _Step) -> None:
    pieces = _bytes(step, step.operands[1])
    step.put(step.operands[0], join([pieces[i ^ (3 if step.name == "rev" else 1)] for i in range(4)], 8))


@_handles("pkhbt pkhtb")
def _pack_halves(step: _Step) -> None:
    destination, *sources = step.operands
    bottom, top = map(step.get, sources if step.name == "pkhbt" else sources[::-1])
    step.put(destination, join([step.prover.field(bottom, 0, 16), step.prover.field(top, 16, 16)], 16))


@_handles("uadd8 usub8")
def _bytewise(step: _Step) -> None:
    destination, x, y = step.operands
    pairs = zip(_bytes(step, x), _bytes(step, y))
    sums = [step.prover.split(left + (right if step.name == "uadd8" else 256 - right), 8) for left, right in pairs]
    for flag, (_, carry) in zip(GE, sums):
        step.state.write(flag, carry)
    step.put(destination, join([low for low, _ in sums], 8))


@_handles("sel")
def _select(step: _Step) -> None:
    destination, x, y = step.operands
    flags = [step.state.read(flag) for flag in GE]
    if len({*flags}) == 1:
        step.put(destination, step.prover.choose(flags[0], step.unsigned(step.get(x)), step.unsigned(step.get(y))))
    else:
        step.put(
            destination,
            join([step.prover.choose(*each) for each in zip(flags, _bytes(step, x), _bytes(step, y))], 8),
        )


def _transfer_operands(step: _Step) -> tuple[Operand, list[Operand], int]:
    """The memory operand, the registers, and the size of each access."""
    if isinstance(step.operands[0], Memory):
        step.require(len(step.operands) > 2 or step.decoded.size == 2 or step.name[0] == "v")
        return step.operands[0], [*step.operands[1:]], 4
    return step.operands[-1], [*step.operands[:-1]], ACCESS_SIZES[step.name.lstrip("v")[3:]]


@_handles("ldr ldrb ldrh ldrsb ldrsh ldrd ldm ldmdb vldr vldmia vldmdb vpop")
def _load(step: _Step) -> None:
    memory, registers, size = _transfer_operands(step)
    step.require(len({*registers}) == len(registers) and not {"lr", "pc"} <= {*registers})
    address = step.address(memory)
    values = [step.load(address + size * i, size) for i in range(len(registers))]
    step.write_back(memory)
    for register, value in zip(registers, values):
        if register == "pc" and step.name in ("ldr", "ldm", "ldmdb"):
            step.jump(value)
        else:
            step.put(register, step.signed(value, 8 * size) if step.name.startswith("ldrs") else value)


@_handles("str strb strh strd stm stmdb vstr vstmia vstmdb vpush")
def _store(step: _Step) -> None:
    memory, registers, size = _transfer_operands(step)
    address, values = step.address(memory), [step.moved(register) for register in registers]
    step.write_back(memory)
    for i, value in enumerate(values):
        step.state.store(address + size * i, size, value, step.takes_any_address)


@_handles("vmov")
def _move_floating(step: _Step) -> None:
    step.require(all(isinstance(each, str) for each in step.operands) and len(step.operands) in (2, 4))
    half = len(step.operands) // 2
    step.require(len({*step.operands[:half]}) == half)
    for destination, value in zip(step.operands[:half], [step.get(each) for each in step.operands[half:]]):
        step.put(destination, value)


@_handles("b bl bx blx")
def _branch(step: _Step) -> None:
    (operand,) = step.operands
    target = operand | 1 if isinstance(operand, int) and step.name in ("b", "bl") else step.get(operand)
    if step.name in ("bl", "blx"):
        step.state.write("lr", *step.state.return_address(step.next))
    step.jump(target)


@_handles("cbz cbnz")
def _compare_and_branch(step: _Step) -> None:
    is_zero = step.state.public(step.unsigned(step.get(step.operands[0])), "a branch") == 0
    if is_zero == (step.name == "cbz"):
        step.jump(step.numbers(1)[0] | 1)


@_handles("it")
def _if_then(step: _Step) -> None:
    step.state.conditions = [str(each) for each in step.operands]


@_handles("nop")
def _nothing(step: _Step) -> None:
    step.require(not step.operands)
