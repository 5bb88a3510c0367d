"""Writes the ladder of RFC 7748 as a routine, from the bytes of scalar and u to those of the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from ...verify.expressions import describe_number
from ..dsl.accumulator import AccumulatorCompiler
from ..dsl.block import Block
from ..dsl.compiler import Compiler
from ..dsl.formula import Element, Formula
from ..dsl.program import Hint, Routine, Step, counted, piece
from ..dsl.transfers import Strings
from ..dsl.words import Array, Condition, Pointer, Variable, Word
from .montgomery import (
    MOST_COUNTED,
    STATE,
    MontgomeryCurve,
    State,
    coordinates,
    ladder_start,
    ladder_step,
    ladder_step_from_b,
    ladder_step_in_place,
)
from .remainders import scalar_bytes


class Ladder:
    """Writes `int f(uint8_t *shared, const uint8_t *secret, const uint8_t *peer)`, or its phases one by one.

    Between phases, everything is in the arrays `state` and `swaps`. Whoever joins phases calls `compiler.finish`.
    """

    def __init__(
        self,
        curve: MontgomeryCurve,
        compiler: Compiler,
        swap: Condition,
        bits: int | None = None,
        meanings: Mapping[str, str] = STATE,
    ) -> None:
        """`bits` is the scalar's length, if that is not the curve's. `meanings` has the state."""
        self.curve, self.compiler, self.swap, self.bits = curve, compiler, swap, bits or curve.bits
        self.field, self.width = compiler.field, compiler.field.width
        self.carrier = compiler if isinstance(compiler, AccumulatorCompiler) and compiler.carries else None
        """The compiler, if it keeps B in registers from step to step."""
        self.strings = Strings(self.width, by_bytes=compiler.is_compact)
        self.state = {name: compiler.array(name) for name in meanings}
        self.working = {name: compiler.working(array) for name, array in self.state.items()}
        """Where the state is while steps are taken."""
        self.maxima = dict.fromkeys(meanings, self.field.loose) | {"X1": (1 << curve.bits) - 1}
        self.swaps = Array("swaps", 8 * scalar_bytes(self.bits) // self.width)
        self.invariant = Hint("invariant " + ", ".join(f"{name} = {value}" for name, value in meanings.items()))
        self.secret, self.peer, self.kept = Pointer("secret"), Pointer("peer"), Pointer.in_frame("shared")
        self.bit, self.status, self.result = Variable.in_frame("t"), Variable("status"), compiler.array("result")
        self.byte = Variable.in_frame("byte")
        """Where the ladder goes byte by byte, `bit` counts within this byte of the scalar."""
        self.parameters: list[Variable] = [self.secret, self.peer]
        self.summary = "the Montgomery ladder of RFC 7748, from scalar and u to the canonical output"

    # These are compiled once, however many routines hold them.

    @cached_property
    def opening(self) -> list[Step]:
        return [*self.read(self.secret, self.peer), *self.start()]

    @cached_property
    def turn(self) -> list[Step]:
        return self.step()

    @cached_property
    def turns_of_byte(self) -> list[Step]:
        return counted("step", self.width, self.bit, 8, self.turn, hot=True)

    @cached_property
    def closing(self) -> list[Step]:
        return self.write(self.kept, self.result, self.status)

    def routine(self) -> Routine:
        shared = Pointer("shared")
        steps = [
            piece("", self.width, lambda block: block.set(self.kept, block.get(shared))),
            *self.opening,
            *self.at_work(self._all_turns()),
            *self.quotient(self.result),
            *self.closing,
        ]
        self.compiler.finish()
        routine = Routine(self.compiler.symbol, self.summary, [shared, *self.parameters], steps, [self.status])
        return replace(routine, wipes=True, is_compact=self.compiler.is_compact)

    def at_work(self, turns: list[Step]) -> list[Step]:
        """These turns, with the state brought to the `working` arrays before them and back afterwards."""
        before, after = self._moves
        return [*before, *(self.carrier.pick_up(self.working["B"]) if self.carrier else []), *turns, *after]

    @cached_property
    def _moves(self) -> tuple[list[Step], list[Step]]:
        if self.working == self.state:
            return [], []
        elements = [Formula(self.field).input(name) for name in self.state]
        there, back = (
            self.compiler.compile(dict(zip(elements, source.values())), [*zip(elements, destination.values())])
            for source, destination in ((self.state, self.working), (self.working, self.state))
        )
        return there, back

    def _turns_by_words(self) -> list[Step]:
        """With a loop for each word of the scalar, a step need not work out where its bit is."""
        width, t, word = self.width, Variable("t"), Variable.in_frame("word of swaps")
        index = Variable.in_frame("index of that word")
        top_word, top_bit = divmod(self.bits - 1, width)

        def fetch(block: Block) -> None:
            block.set(word, block.load(block.window(self.swaps, block.get(index)), 0))

        def choose(block: Block) -> None:
            block.set(self.bit, block.get(t))
            block.set_condition(self.swap, block.rotate_right(block.get(word), block.get(t)))

        def start_at(bit: int) -> Step:
            return piece("", width, lambda block: block.set(t, block.constant(bit)))

        take_t = piece("", width, lambda block: block.set(t, block.get(self.bit)), hot=True)
        turn = [piece("swap = bit t of that word", width, choose, hot=True), *self._formula, self.invariant, take_t]
        turns = counted("step", width, t, None, turn, hot=True)
        body = [piece("The next word of swaps", width, fetch), *turns, start_at(width - 1)]
        return [start_at(top_bit), *counted("word", width, index, top_word + 1, body)]

    def _all_turns(self) -> list[Step]:
        if self.carrier:
            return self._turns_by_words()
        if self.bits > MOST_COUNTED:
            return counted("byte", self.width, self.byte, self.bits // 8, self.turns_of_byte)
        return counted("step", self.width, self.bit, self.bits, self.turn, hot=True)

    def read(self, secret: Variable, peer: Variable) -> list[Step]:
        """Fill `swaps` and X1 from the byte strings at these addresses."""
        words, x1 = self.field.words, self.state["X1"]
        transfers = (self.swaps, Array("secret", words, secret)), (x1, Array("peer", words, peer))
        return [
            *self.strings.read_together(*transfers),
            piece("Clamp the scalar", self.width, self._clamp),
            *self._mark_swaps(),
            Hint(f"claim X1[{words}] = u < {describe_number(self.maxima['X1'] + 1)} at {{at}}", x1),
        ]

    def _clamp(self, block: Block) -> None:
        k, x1, top = self.swaps, self.state["X1"], self.field.words - 1
        top_bit = 1 << (self.curve.bits - 1) % self.width
        below_top, multiples = block.constant(2 * top_bit - 1), block.constant(-1 << self.curve.cofactor_bits)
        block.store(k, 0, block.and_(block.load(k, 0), multiples, "clear the cofactor's bits"))
        if not self.curve.bits % self.width:
            block.store(k, top, block.or_(block.load(k, top), block.constant(top_bit), "set the top bit"))
            return
        highest = block.and_(block.load(k, top), below_top)
        block.store(k, top, block.or_(highest, block.constant(top_bit), "set the top bit"))
        block.store(x1, top, block.and_(block.load(x1, top), below_top, "ignore the bits above u"))

    def _mark_swaps(self) -> list[Step]:
        index, above = Variable("i"), Variable("the bit above")

        def mark(block: Block) -> None:
            window = block.window(self.swaps, block.get(index))
            word = block.load(window, 0)
            block.store(window, 0, block.xor(block.xor(word, block.shift_right(word, 1)), block.get(above)))
            block.set(above, block.shift_left(word, self.width - 1))

        body = piece("Mark each bit that differs from the one above", self.width, mark)
        return [
            piece("", self.width, lambda block: block.set(above, block.constant(0))),
            *counted("mark", self.width, index, self.swaps.words, [body]),
        ]

    def _inputs(self, *names: str) -> tuple[State, dict[Element, Array]]:
        formula = Formula(self.field)
        elements = {name: formula.input(name, self.maxima[name]) for name in names}
        return elements, {element: self.state[name] for name, element in elements.items()}

    def start(self) -> list[Step]:
        """From X1, the point at infinity, (1 : 0), and the peer's point, (u : 1). Ends with the invariant."""
        elements, homes = self._inputs("X1")
        u = elements["X1"]
        values = ladder_start(u, u.formula.constant(1).named("one"))
        steps = self.compiler.compile(homes, [(value, self.state[name]) for name, value in values.items()])
        return [*steps, self.invariant]

    def _position(self, block: Block) -> tuple[Word, Word]:
        """Which word of the scalar has the current bit, and where in it, modulo the width."""
        t, shift = block.get(self.bit), self.width.bit_length() - 1
        if self.bits <= MOST_COUNTED:
            index = block.shift_right(t, shift)
            index.name = f"t/{self.width}"
            return index, t
        byte = block.get(self.byte)
        return block.shift_right(byte, shift - 3), block.add(t, block.shift_left(byte, 3)) if shift > 3 else t

    def step(self) -> list[Step]:
        """The step for the scalar's current bit, whose index is public and stays. Ends with the invariant."""

        def choose(block: Block) -> None:
            index, t = self._position(block)
            block.set_condition(self.swap, block.rotate_right(block.load(block.window(self.swaps, index), 0), t))

        return [piece("swap = bit t of swaps", self.width, choose, hot=True), *self._formula, self.invariant]

    @cached_property
    def _formula(self) -> list[Step]:
        compiler, elements = self.compiler, self._inputs(*self.state)[0]
        homes = {element: self.working[name] for name, element in elements.items()}

        def outputs(order: Callable[[MontgomeryCurve, State, Condition], State]) -> list[tuple[Element, Array]]:
            return [(value, self.working[name]) for name, value in order(self.curve, elements, self.swap).items()]

        if self.carrier:
            return self.carrier.turn(homes, outputs(ladder_step_from_b))
        order = ladder_step_in_place if compiler.works_in_place else ladder_step
        return compiler.compile(homes, outputs(order), fused=compiler.goal == "speed", hot=True)

    def fraction(self) -> tuple[Element, Element, dict[Element, Array]]:
        """After the last step, x2/z2. The scalar is even, so no swap is left, and that is (A + B)/(A - B)."""
        elements, homes = self._inputs("A", "B")
        return *coordinates(elements["A"], elements["B"]), homes

    def quotient(self, result: Array) -> list[Step]:
        x, z, homes = self.fraction()
        quotient = (self.compiler.power(z, self.curve.prime - 2).named("inverse") * x).named("quotient")
        return self.compiler.compile(homes, [(quotient.frozen().named(result.name), result)])

    def write(self, shared: Variable, result: Array, status: Variable) -> list[Step]:
        """Write `result` to the byte string at `shared`. `status` becomes all ones if it is zero, and else zero."""
        seen = Variable("the bits seen")

        def zero_mask(block: Block) -> None:
            block.subtract_chain([block.get(seen)], [block.constant(1)], "borrows only from zero")
            block.set(status, block.borrow_mask())

        return [
            piece("", self.width, lambda block: block.set(seen, block.constant(0))),
            *self.strings.write_seeing(Array("shared", result.words, shared), result, seen),
            piece("Return -1 if all words are zero", self.width, zero_mask),
        ]
