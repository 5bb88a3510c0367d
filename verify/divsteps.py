"""The specification of an inversion by Bernstein and Yang's divsteps, starting from delta = 1/2.

One divstep takes (delta, f, g), where f is odd, to

    (1 - delta, g, (g - f)/2)               if delta > 0 and g is odd,
    (1 + delta, f, (g + (g mod 2)*f)/2)     otherwise.

The code is only ever proved to meet congruences modulo powers of two, and those for any words at all. That they pin
its numbers down follows from how large the true ones can be, which each method here states. docs/inversion.md has the
whole argument, and the sources of `ASSUMES`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .claims import Scope
from .errors import Unproved
from .prover.poly import Poly, Value, as_symbol, join

FERMAT = "Fermat's little theorem, by which a^(p-2) is the inverse"
ASSUMES = (
    "the bound of Bernstein and Harrison, by which (9437*b + 1)/4096 divsteps give the gcd of numbers of b bits",
    "the lemmas of Bernstein and Yang on the matrix of n divsteps: its size, and that the low n bits decide it",
    FERMAT,
)
ENTRIES = "uvqr"
"""Of the matrix of n steps, by rows: 2^n*f becomes u*f + v*g, and 2^n*g becomes q*f + r*g."""
Words = Sequence[Value]


def steps_needed(prime: int) -> int:
    """To reach g = 0 and f = gcd(f, g) or its negative, from any 0 <= g <= f <= 2^b, where b counts the bits of p."""
    return -(-(9437 * prime.bit_length() + 1) // 4096)


def newton_turns(width: int) -> int:
    """The fewest doublings that take three bits to a word."""
    return ((width - 1) // 3).bit_length()


class Numbers(NamedTuple):
    """What passes from batch to batch, each in two's complement. Hints call them `_zeta`, `_f` and so on."""

    zeta: Words
    """-delta - 1/2, which is negative just if delta is positive."""
    f: Words
    g: Words
    d: Words
    e: Words

    @property
    def words(self) -> list[Value]:
        return [word for each in self for word in each]

    def holding(self, words: Words) -> Numbers:
        """Numbers of the same lengths."""
        left = iter(words)
        return Numbers(*([next(left) for _ in each] for each in self))


class _Prover:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.prover, self.width, self.prime = scope, scope.prover, scope.width, scope.prime

    def _named(self, name: str, length: int | None = None) -> Words:
        words = self.scope.number(name).words
        if length not in (None, len(words)):
            raise Unproved(f"{name} has {len(words)} words, and divsteps need {length}")
        return words

    def _numbers(self, like: Numbers) -> Numbers:
        return Numbers(*(self._named(f"_{name}", len(each)) for name, each in zip(like._fields, like)))

    def _is_negative(self, words: Words) -> Value:
        return self.prover.split(words[-1], self.width - 1)[1]

    def _signed(self, words: Words) -> Value:
        return join(words, self.width) - self._is_negative(words) * (1 << self.width * len(words))

    def _agree(self, words: Words, value: Value, what: str) -> None:
        """Prove that the words are the low words of `value`."""
        self.prover.prove_zero(join(words, self.width) - value, 1 << self.width * len(words), what)

    def _forget(self, words: Words) -> None:
        """How they were computed, which keeps later proofs small."""
        symbols = [word for word in words if isinstance(word, Poly) and as_symbol(word) is not None]
        if len({*symbols}) != len(words):
            raise Unproved("a number of the divsteps is not one that a hint has named")
        self.prover.seal(symbols, self.width, (1 << self.width * len(words)) - 1, None)


class Batch(_Prover):
    """Some steps on the low words of f and g, and then their matrix applied to all the numbers."""

    def __init__(self, scope: Scope, numbers: Numbers) -> None:
        super().__init__(scope)
        self.numbers, self.steps = numbers, 0
        # Each step starts by halving g, so g's word has lost its top bit. Steps on that g have the same matrix, and
        # after n of them the low w - n bits of both words are those of their numbers.
        self._low: Words = [*numbers.zeta, numbers.f[0], numbers.g[0] * 2, 1, 0, 0, 1]
        self._entries = ENTRIES
        """Those that the steps keep."""

    def step(self) -> None:
        """`_low` is zeta, the low words of f and of 2*g, and the matrix so far, one step further on.

        It may have only the matrix's right column.
        """
        if self.steps == self.width - 1:
            raise Unproved(f"a batch takes more than {self.steps} steps, which is all that one word of g decides")
        length = len(self.numbers.zeta)
        if not self.steps and len(self._named("_low")) < len(self._low):
            self._low, self._entries = [*self._low[: length + 2], 0, 1], ENTRIES[1::2]
        prover, zeta, (f, twice_g, *matrix) = self.prover, self._low[:length], self._low[length:]
        g = prover.split(prover.unsigned(twice_g, self.width), 1)[1]
        odd = prover.unsigned(g, 1)
        swap = prover.product(odd, self._is_negative(zeta))

        def column(top: Value, bottom: Value) -> tuple[Value, Value]:
            return top + prover.product(swap, bottom - top), bottom + prover.product(odd - swap * 2, top)

        half = len(matrix) // 2
        (f, *top), (twice_g, *bottom) = zip(*map(column, [f, *matrix[:half]], [g, *matrix[half:]]))
        before = join(zeta, self.width)
        after = before - 1 - prover.product(swap, before * 2 + 1)
        self._take_low(after, [f, twice_g, *(each * 2 for each in top), *bottom])
        self.steps += 1

    def _take_low(self, zeta: Value, others: Words) -> None:
        low, length = self._named("_low", len(self._low)), len(self.numbers.zeta)
        self._agree(low[:length], zeta, "delta is right after a divstep")
        for name, word, value in zip(("f", "g", *self._entries), low[length:], others):
            self._agree([word], value, f"{name} is right after a divstep")
        self._forget(low)
        self._low = low

    def update(self) -> Numbers:
        """The new numbers. If f and g are at most p in size, and d and e below that, so are these."""
        old, new, (u, v, q, r) = self.numbers, self._numbers(self.numbers), self._matrix()
        self._agree(new.zeta, join(self._low[: len(new.zeta)], self.width), "delta is kept for the next batch")
        self._divide("f", new.f, self._sum("f", u, old.f, v, old.g))
        self._divide("g", new.g, self._sum("g", q, old.f, r, old.g))
        self._reduce("d", new.d, self._any_sum("d", u, old.d, v, old.e))
        self._reduce("e", new.e, self._any_sum("e", q, old.d, r, old.e))
        return new

    def _matrix(self) -> list[Value]:
        """From `_sizes` and the bits `_minus_u` to `_minus_r`. A true entry is above -2^n, and at most 2^n."""
        entries, sizes, most = [], self._named("_sizes", len(ENTRIES)), 1 << self.width - 1
        words = self._low[-len(ENTRIES) :] if self._entries == ENTRIES else self._with_left_column()
        for name, size, word in zip(ENTRIES, sizes, words):
            if (sign := self.scope.bits.get(f"_minus_{name}")) is None:
                raise Unproved(f"no bit is tagged _minus_{name}")
            entries.append(self.prover.product(1 - sign * 2, size))
            self._agree([word], entries[-1], f"{name} has that sign and size")
            self.prover.prove_range(entries[-1], 1 - most, most, f"{name} has that sign")
        self._forget(sizes)
        return entries

    def _with_left_column(self) -> Words:
        """u*f + v*g is 2^(w-1) times the new f, which is odd, and q*f + r*g as many times the new g. As f is odd too,
        that decides u and q modulo 2^w. Here g is the one that the steps took, without its top bit."""
        if self.steps != self.width - 1:
            raise Unproved(f"a batch that keeps one column has to take {self.width - 1} steps")
        times, top_bit, (twice_g, v, r) = self.prover.product, 1 << self.steps, self._low[-3:]
        ratio, u, q = self._named("_left", 3)
        g = self.prover.unsigned(self.numbers.g[0], self.steps)
        self._take(ratio, times(self._minus_inverse(), g), "the ratio is -g/f")
        self._take(u, times(v, ratio) + top_bit, "u follows from v")
        self._take(q, times(r, ratio) + self.prover.field(twice_g, 1, 1) * top_bit, "q follows from r")
        return u, v, q, r

    def _minus_inverse(self) -> Value:
        """-1/f modulo 2^w, by Newton's method. `_newton` is x = -f, and then 2 + x*f and x times that, in turns.

        An odd square is 1 modulo 8, so x starts with three right bits. Each turn squares 1 + x*f, which doubles them.
        """
        f, times = self.numbers.f[0], self.prover.product
        x, *turns = self._named("_newton", 1 + 2 * newton_turns(self.width))
        self._take(x, 0 - f, "Newton's method starts from -f")
        for factor, better in zip(turns[::2], turns[1::2]):
            self._take(factor, times(x, f) + 2, "a factor of Newton's method is 2 + x*f")
            self._take(better, times(x, factor), "Newton's method multiplies x by its factor")
            x = better
        return x

    def _take(self, word: Value, value: Value, what: str) -> None:
        self._agree([word], value, what)
        self._forget([word])

    def _row(self, x: Value, a: Words, y: Value, b: Words) -> Value:
        return self.prover.product(x, self._signed(a)) + self.prover.product(y, self._signed(b))

    def _any_sum(self, name: str, x: Value, a: Words, y: Value, b: Words) -> Value:
        """Code that adds the multiple of p in the same pass has no words to name."""
        if f"_sum_{name}" not in self.scope.numbers:
            return self._row(x, a, y, b)
        return join(self._sum(name, x, a, y, b), self.width)

    def _sum(self, name: str, x: Value, a: Words, y: Value, b: Words) -> Words:
        """|x| + |y| is at most 2^n, so the sum is at most 2^n*p in size, and fits one word more than p does."""
        words = self._named(f"_sum_{name}", len(a) + 1)
        self._agree(words, self._row(x, a, y, b), f"the sum for {name} is a row of the matrix times the numbers")
        self._forget(words)
        return words

    def _divide(self, name: str, words: Words, total: Words) -> None:
        """The true sum is a multiple of 2^n, so a shift divides it."""
        shifted = self.prover.split(total[0], self.steps)[1] + join(total[1:], self.width) * (
            1 << self.width - self.steps
        )
        self._agree(words, shifted, f"{name} is its sum over 2^{self.steps}")

    def _reduce(self, name: str, words: Words, total: Value) -> None:
        """Montgomery's step, with at most 2^(w-1) times p. The sum is below that much, so the result is below p."""
        multiple, cleared = self._named(f"_step_{name}", 2)
        value = total + ((1 << self.width - 1) - multiple) * self.prime
        self._agree([0], value, f"a multiple of p clears the low word of the sum for {name}")
        self._agree([cleared, *words], value, f"{name} is its sum over 2^{self.width} (mod p)")


class Inversion(_Prover):
    """From the first numbers to the result, through any batches."""

    def __init__(self, scope: Scope) -> None:
        """f is p, g is `_a`, d is 0 and e is any constant."""
        super().__init__(scope)
        self.operand = a = scope.number("_a")
        self.numbers = numbers = Numbers(*(self._named(f"_{name}") for name in Numbers._fields))
        length = len(numbers.f)
        if not self.prime % 2 or self.prime >> self.width * length - 1 or {*map(len, numbers[1:])} != {length}:
            raise Unproved("divsteps need an odd prime, and f, g, d and e of one length that holds it and a sign")
        if a.is_pair or a.maximum >= self.prime:
            raise Unproved("cannot show that the number to invert is below p")
        factor = self.prover.witnesses(join(numbers.e, self.width))[0] % self.prime
        values = -1, self.prime, join(a.words, self.width), 0, factor
        for name, words, value in zip(Numbers._fields, numbers, values):
            self._agree(words, value, f"{name} starts as divsteps need it")
        self.steps, self.factor = 0, factor
        """Modulo p, d*a is `factor` times f, and e*a is `factor` times g."""

    def advance(self, numbers: Numbers, steps: int) -> None:
        """A batch has divided f and g by 2^steps, and d and e by 2^w."""
        self.numbers, self.steps = numbers, self.steps + steps
        self.factor = self.factor * pow(2, steps - self.width, self.prime) % self.prime
        # A step changes the size of delta by 1 at most.
        if self.steps + 1 >> self.width * len(numbers.zeta) - 1:
            raise Unproved(f"after {self.steps} divsteps, delta may not fit its words")

    def finish(self) -> Words:
        """`_inverse`, which is then below p, and `factor` times a^(p-2) modulo p.

        f is now 1 or -1, unless a is 0. Then no step has found g odd, and d is still 0.
        """
        if self.steps < (needed := steps_needed(self.prime)):
            raise Unproved(f"it takes {self.steps} divsteps, and the bound needs {needed} for this prime")
        f, d = self.numbers.f, self.numbers.d
        signed, inverse = self._named("_signed", len(d)), self._named("_inverse")
        value = self.prover.product(1 - self._is_negative(f) * 2, join(d, self.width))
        self._agree(signed, value, "d is multiplied by the sign of f")
        self._forget(signed)
        if self.prime >> self.width * len(inverse):
            raise Unproved("the inverse has too few words")
        self._agree(inverse, self._signed(signed) + self._is_negative(signed) * self.prime, "p is added if negative")
        self._forget(inverse)
        return inverse
