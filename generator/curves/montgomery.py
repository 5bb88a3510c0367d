"""The curves of RFC 7748, and the formulas of their ladder."""

from __future__ import annotations

from dataclasses import dataclass

from ..dsl.formula import Element
from ..dsl.words import Condition

STATE = {"A": "x2 + z2", "B": "x2 - z2", "C": "x3 + z3", "D": "x3 - z3", "X1": "x1"}
"""The ladder's state in terms of the RFC's. Sums and differences are what the next step starts from."""
State = dict[str, Element]
PLUS, MINUS = "PCA", "MDB"
"""The doubling's inputs, each with the two that it is chosen from."""
MOST_COUNTED = 256


@dataclass(frozen=True)
class MontgomeryCurve:
    prime: int
    a24: int
    """(A - 2)/4."""
    cofactor_bits: int
    base: int
    """The u of the base point."""

    @property
    def bits(self) -> int:
        return self.prime.bit_length()

    @property
    def counts_bytes(self) -> bool:
        """Whether the index of a bit is too large for the narrowest word, so that the ladder goes byte by byte."""
        return self.bits > MOST_COUNTED

    def group_orders(self, base_order: int) -> dict[str, int]:
        """Of the whole groups, as a peer's point may have any order."""
        points = base_order << self.cofactor_bits
        return {"curve": points, "twist": 2 * self.prime + 2 - points}


CURVE25519 = MontgomeryCurve(2**255 - 19, 121665, 3, 9)
CURVE448 = MontgomeryCurve(2**448 - 2**224 - 1, 39081, 2, 5)


def ladder_step(curve: MontgomeryCurve, state: State, swap: Condition) -> State:
    """One doubling and one differential addition, in the order that keeps most results in registers."""
    aa, bb = _chosen_squares(state, swap)
    z2 = _doubled_z(curve, aa, bb)
    added = _added(state)
    return _doubled(aa, bb, z2) | added


def ladder_step_in_place(curve: MontgomeryCurve, state: State, swap: Condition) -> State:
    """The same step with only two temporaries, if results overwrite what is no longer needed.

    AA and BB wait in the temporaries while the addition works in the state's four arrays, and ends in C and D.
    Then E takes A, F and Z2 take B, and X2 takes the place of AA.
    """
    aa, bb = _chosen_squares(state, swap)
    added = _added(state)
    return _doubled(aa, bb, _doubled_z(curve, aa, bb)) | added


def ladder_step_from_b(curve: MontgomeryCurve, state: State, swap: Condition) -> State:
    """The same step, in an order that starts with B. It ends with the new B, which can then stay in registers."""
    bb, aa = (_chosen_square(state, swap, *names) for names in (MINUS, PLUS))
    e = (aa - bb).named("E")
    z2 = ((aa + curve.a24 * e).named("F") * e).named("Z2")
    added = _added(state)
    return _doubled(aa, bb, z2) | added


def ladder_start(x: Element, z: Element) -> State:
    """The point at infinity, (z : 0), and the peer's point, (x : z)."""
    return {"A": z, "B": z, "C": (x + z).named("C"), "D": (x - z).named("D")}


def _chosen_squares(state: State, swap: Condition) -> tuple[Element, Element]:
    return _chosen_square(state, swap, *PLUS), _chosen_square(state, swap, *MINUS)


def _chosen_square(state: State, swap: Condition, name: str, if_set: str, if_clear: str) -> Element:
    """The addition is symmetric in its two points, so nothing is swapped: the doubling selects its input
    instead, as Lenngren's ladder does."""
    chosen = state[if_set].formula.select(swap, state[if_set], state[if_clear]).named(name)
    return (chosen**2).named(2 * if_clear)


def _doubled_z(curve: MontgomeryCurve, aa: Element, bb: Element) -> Element:
    e = (aa - bb).named("E")
    return ((bb + (curve.a24 + 1) * e).named("F") * e).named("Z2")


def _doubled(aa: Element, bb: Element, z2: Element) -> State:
    return _sum_and_difference((aa * bb).named("X2"), z2, "AB")


def _added(state: State) -> State:
    a, b, c, d, x1 = (state[name] for name in STATE)
    cb, da = (c * b).named("CB"), (d * a).named("DA")
    total, difference = (da + cb).named("S"), (da - cb).named("T")
    z3 = ((difference**2).named("TT") * x1).named("Z3")
    x3 = (total**2).named("SS") * state["Z1"] if "Z1" in state else total**2
    return _sum_and_difference(x3.named("X3"), z3, "CD")


def _sum_and_difference(x: Element, z: Element, names: str) -> State:
    return {name: value.named(f"new{name}") for name, value in zip(names, (x + z, x - z))}


def coordinates(total: Element, difference: Element) -> tuple[Element, Element]:
    """Twice x and twice z. With tight operands these have the same shape as the other sums, and share their code."""
    b, a = difference.reduced(), total.reduced()
    return (a + b).named("X"), (a - b).named("Z")
