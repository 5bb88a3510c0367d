"""Runs a function in an emulator, against Python's integers and OpenSSL.

The verifier gives only the places and sizes of the arguments. What the results should be is written here.
"""

import random
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from fields import InLimbs
from limbsmith.verify import Unproved
from limbsmith.verify.protection import VECTORS
from limbsmith.verify.replay import random_registers


def x25519(secret, peer):
    key = X25519PrivateKey.from_private_bytes(secret.to_bytes(32, "little"))
    try:
        return int.from_bytes(key.exchange(X25519PublicKey.from_public_bytes(peer.to_bytes(32, "little"))), "little")
    except ValueError:
        return 0


def multiple(c, k, u, _factors=0):
    """Montgomery's own formulas, for a scalar that is not clamped."""
    p, a = c.prime, 486662 if c.prime.bit_length() == 255 else 156326
    u %= 1 << p.bit_length()
    points = [(1, 0), (u, 1)]
    for bit in map(int, f"{k:b}"):
        (x, z), (v, w) = points[bit], points[1 - bit]
        points[bit] = (x * x - z * z) ** 2 % p, 4 * x * z * (x * x + a * x * z + z * z) % p
        points[1 - bit] = (x * v - z * w) ** 2 % p, u * (x * w - z * v) ** 2 % p
    return [points[0][0] * pow(points[0][1], p - 2, p) % p]


def pieces(value, bits, count):
    return [value >> bits * i & (1 << bits) - 1 for i in range(count)]


def joined(values, bits):
    return sum(each << bits * i for i, each in enumerate(values))


def atkin_root(c, a):
    b = pow(2 * a, (c.prime - 5) // 8, c.prime)
    return [a * b * (2 * a * b * b - 1)]


def clamped(c, a):
    top, low = c.shape["bits"] - 1, c.shape["cofactor_bits"]
    return [(a % (1 << top) | 1 << top) >> low << low]


def transposed(rows, count):
    """One digit in each byte, with a bit from each row."""
    return [joined([joined([row >> j & 1 for row in rows], 1) for j in range(count)], 8)]


def recoded(c, s):
    teeth = c.shape["teeth"]
    count = -(-c.shape["bits"] // teeth)
    return transposed(pieces((s + 2 ** (count * teeth) - 1 - (0 if s % 2 else c.order)) // 2, count, teeth), count)


def spread(_, parts, factors):
    shifts = [sum(r * vector[n] for r, vector in zip(pieces(factors, 16, 4), VECTORS)) for n in range(4)]
    return transposed([part + shift for part, shift in zip(pieces(parts, 64, 4), shifts)], 80)


def looked_up(c, table, digit, width):
    entries, words = 1 << c.shape["teeth"] - 1, -(-c.prime.bit_length() // width)
    index = digit - entries if digit >= entries else entries - 1 - digit
    columns = [pieces(each, width, entries) for each in pieces(table, width * entries, 3 * words)]
    chosen = [sum(word for s, word in enumerate(each) if not s & ~index) % (1 << width) for each in columns]
    elements = [chosen[i::3] if c.shape["interleaved"] else chosen[i * words :][:words] for i in range(3)]
    s, d, t = (joined(each, width) for each in elements)
    return [joined([s, d, t] if digit >= entries else [d, s, (c.prime - t) % (1 << width * words)], width * words)]


CONGRUENT = {
    "mul": lambda c, a, b: [a * b * pow(c.montgomery_r, -1, c.prime)],
    "sqr": lambda c, a: [a * a * pow(c.montgomery_r, -1, c.prime)],
    "add": lambda c, a, b: [a + b],
    "sub": lambda c, a, b: [a - b],
    "neg": lambda c, a: [-a],
    "mul-word": lambda c, a, w: [a * w],
    **dict.fromkeys(("freeze", "from-bytes", "to-bytes"), lambda c, a: [a]),
    "to-montgomery": lambda c, a: [a * c.montgomery_r],
    "from-montgomery": lambda c, a: [a * pow(c.montgomery_r, -1, c.prime)],
    "invert": lambda c, a: [pow(a, c.prime - 2, c.prime) * c.montgomery_r**2],
    "sqrt": atkin_root,
}
"""The results modulo p, from the contract and the operands."""
EXACT = {
    "select": lambda c, a, b, flag: [b if flag & 1 else a],
    "swap": lambda c, a, b, flag: [b, a] if flag & 1 else [a, b],
    "mul-wide": lambda c, a, b: [a * b],
    "sqr-wide": lambda c, a: [a * a],
    "x25519": lambda c, secret, peer: [x25519(secret, peer)],
    **dict.fromkeys(("x25519-long", "x448-long"), multiple),
    "scalar-clamp": clamped,
    "scalar-reduce": lambda c, a: [a % c.order],
    "scalar-mul-add": lambda c, a, b, addend: [(a * b + addend) % c.order],
    "scalar-mul-sub": lambda c, a, b, minuend: [(minuend - a * b) % c.order],
    "scalar-recode": recoded,
    "scalar-blind": lambda c, k, m: [k + m * c.order],
    "scalar-spread": spread,
    "random-factor": lambda c, drawn: [drawn % (1 << c.shape["bits"]) | 1],
    "pick": lambda c, table, digit: [pieces(table, 8 * c.shape["bytes"], 256)[digit % (1 << c.shape["bits"])]],
    "compare": lambda c, a, b: [],
}


@dataclass(frozen=True)
class Element:
    """x + y*i modulo p."""

    p: int
    x: int
    y: int = 0

    def __add__(self, other):
        return Element(self.p, (self.x + other.x) % self.p, (self.y + other.y) % self.p)

    def __sub__(self, other):
        return self + Element(self.p, -other.x, -other.y)

    def __mul__(self, other):
        x, y = self.x * other.x - self.y * other.y, self.x * other.y + self.y * other.x
        return Element(self.p, x % self.p, y % self.p)

    def __pow__(self, exponent):
        power = Element(self.p, 1)
        for bit in f"{exponent:b}":
            power = power * power * self if bit == "1" else power * power
        return power


def number(rng, prime, maximum):
    """Random, or near a multiple of p or a power of two, or made of extreme words."""
    kind, bits = rng.randrange(4), maximum.bit_length()
    if kind == 0:
        return rng.randint(0, maximum)
    if kind == 1:
        landmark = rng.choice([0, prime, 2 * prime, maximum, 1 << prime.bit_length(), 1 << rng.randint(0, bits)])
        return (landmark + rng.choice([0, -1, rng.randint(-40, 40)])) % (maximum + 1)
    words = rng.sample([0, 1, 2**31 - 1, 2**31, 2**32 - 19, 2**32 - 1, 2**32 - 1, rng.getrandbits(32)], 3)
    return joined([rng.choice(words) for _ in range(0, bits, 32)], 32) % (1 << bits) % (maximum + 1)


class Oracle:
    def __init__(self, convention, contract=None):
        """With `contract`, the function is held to that one's prime and bounds."""
        self.convention, self.part, specification = convention, convention.architecture, convention.specification
        self.contract, self.parameters = contract or specification.contract, specification.parameters
        self.limbs = self.contract.limb_bits and InLimbs(self.contract.limb_bits, self.contract.limb_max)

    def fails(self, image, trials):
        """Whether one of these calls goes wrong. Some have the same buffer for several arguments."""
        rng, emulator = random.Random(trials), self.part.emulator(image)
        try:
            return not all(self._passes(emulator, rng) for _ in range(trials))
        except Unproved:
            return True

    def stack(self, image):
        emulator, rng = self.part.emulator(image), random.Random(0)
        buffers, registers, _, _ = self._arguments(emulator, rng)
        return emulator.call(self.contract.symbol, buffers, registers, True).timing.stack

    # Operands

    def _content(self, rng, parameter, earlier):
        contract = self.contract
        if contract.formula:
            count = len(contract.formula.slots[parameter.name]) * (contract.extension or 1)
            bits = 8 * parameter.size // count
            return joined([self._element(rng) for _ in range(count)], bits)
        if contract.op in CONGRUENT and parameter.kind == "number":
            return self._element(rng)
        if earlier and rng.random() < 0.3:
            # A comparison is hardest where strings differ in one bit.
            return (earlier[-1] ^ rng.getrandbits(1) << rng.randrange(8 * parameter.size)) % (parameter.maximum + 1)
        return number(rng, contract.prime or contract.order or 0, parameter.maximum)

    def _element(self, rng):
        value = number(rng, self.contract.prime, self.contract.input_max)
        return self.limbs.spread(value, rng) if self.limbs else value

    def _slots(self, rng):
        """The buffer of each argument that is in RAM."""
        names = [each.name for each in self.parameters if each.kind not in ("word", "table")]
        chance = 0 if self.convention.specification.is_disjoint else 0.3
        return {name: rng.randint(0, i) if rng.random() < chance else i for i, name in enumerate(names)}

    def _arguments(self, emulator, rng):
        slots, contents = self._slots(rng), {}
        sharing = [[each.size for each in self.parameters if slots.get(each.name) == i] for i in range(len(slots))]
        buffers = [rng.randbytes(max(sizes, default=4)) for sizes in sharing]
        # Where operands share a buffer, the tightest bound comes last.
        for each in sorted((each for each in self.parameters if each.is_read), key=lambda each: -each.maximum):
            contents[each.name] = self._content(rng, each, [*contents.values()])
            if (slot := slots.get(each.name)) is not None:
                buffers[slot] = contents[each.name].to_bytes(each.size, "little") + buffers[slot][each.size :]
        registers = random_registers(self.part, rng) | dict.fromkeys(self.part.zeros, 0)
        for each in self.parameters:
            if each.kind == "table":
                value = emulator.load_table(contents[each.name].to_bytes(each.size, "little"))
            else:
                value = emulator.address_of(slots[each.name]) if each.name in slots else contents[each.name]
            registers |= self.part.split(value, self.convention.places[each.name])
        return buffers, registers, slots, contents

    # Results

    def _passes(self, emulator, rng):
        before, registers, slots, contents = self._arguments(emulator, rng)
        outcome = emulator.call(self.contract.symbol, before, registers)
        if outcome.fault or any(outcome.registers[name] != registers[name] for name in self.convention.preserved):
            return False

        def read(buffers, each):
            is_in_ram = each.name in slots
            return (
                int.from_bytes(buffers[slots[each.name]][: each.size], "little") if is_in_ram else contents[each.name]
            )

        inputs = {each: read(before, each) for each in self.parameters if each.is_read}
        outputs = {each: read(outcome.buffers, each) for each in self.parameters if each.is_written}
        for each in outputs:
            slot = slots[each.name]
            before[slot] = outcome.buffers[slot][: each.size] + before[slot][each.size :]
        is_right = self._has_formulas_values if self.contract.formula else self._has_values
        status = self.part.joined(outcome.registers, self.part.status)
        return outcome.buffers == before and is_right(inputs, outputs) and self._has_status(inputs, outputs, status)

    def _value(self, parameter, content):
        """None where a limb is too large."""
        if self.limbs and parameter.kind == "number":
            return self.limbs.value(content) if self.limbs.holds(content) else None
        return content

    def _has_values(self, inputs, outputs):
        contract = self.contract
        operands, found = ([self._value(*each) for each in contents.items()] for contents in (inputs, outputs))
        if contract.op == "lookup":
            return found == looked_up(contract, *operands, self.part.width)
        if contract.op in EXACT:
            return found == EXACT[contract.op](contract, *operands)
        (value,), (wanted,) = found, CONGRUENT[contract.op](contract, *operands)
        return value is not None and value <= contract.output_max and (value - wanted) % contract.prime == 0

    def _has_status(self, inputs, outputs, status):
        failure = (1 << self.part.int_bits) - 1
        if self.contract.op == "compare":
            return status == (0 if len({*inputs.values()}) == 1 else failure)
        return not self.contract.op.startswith(("x25519", "x448")) or status == (
            0 if any(outputs.values()) else failure
        )

    def _halves(self, contents):
        """For each slot of a formula's arguments, its one or two numbers."""
        count, found = self.contract.extension or 1, {}
        for parameter, content in contents.items():
            slots = self.contract.formula.slots[parameter.name]
            bits = 8 * parameter.size // len(slots)
            for i, (slot, each) in enumerate(zip(slots, pieces(content, bits, len(slots)))):
                found[parameter.name, i, slot] = [self._value(parameter, x) for x in pieces(each, bits // count, count)]
        return found

    def _has_formulas_values(self, inputs, outputs):
        contract, statement, before = self.contract, self.contract.formula, self._halves(inputs)
        assert contract.montgomery_r == 1

        def element(halves):
            return Element(contract.prime, 0) + Element(
                contract.prime, *([halves] if isinstance(halves, int) else halves)
            )

        given = {slot.takes: element(each) for (_, _, slot), each in before.items()}
        wanted = dict(zip(statement.outputs, statement.evaluate([given[name] for name in statement.inputs], element)))

        def is_right(place, found):
            if not (name := place[2].gives):
                return found == before[place]
            return None not in found and max(found) <= contract.output_max and element(found) == wanted[name]

        return all(is_right(*each) for each in self._halves(outputs).items())
