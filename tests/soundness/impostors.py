"""Code whose hints agree with it throughout, but which computes something else than its contract says."""

import re
from functools import cache

from limbsmith.generator.curves import blinding, scalars
from limbsmith.verify.expressions import parse_number
from mutation import Subject

from soundness.kernels import DENSE_ORDER, ORDER, field, ladder, made, stated
from soundness.trials import MATCHED, Trial, outcome_of


def replacing(text, changes):
    for old, new in changes.items():
        text = re.sub(old, new, text)
    return text


def other_modulus(text, key, value):
    """The bounds that are the modulus less one follow it."""

    def changed(target):
        old = parse_number(re.search(f'//: {key} = "(.*)"', code := text(target))[1])

        def follow(found):
            offset = parse_number(found[2]) - old
            return f'{found[1]}"{parse_number(str(value)) + offset}"' if offset in (0, -1) else found[0]

        return re.sub(f'(//: (?:{key}|input_max|output_max) = )"(.*)"', follow, code)

    return changed


def other_a24(target):
    """In the hints, the subroutine's contract and the code alike. AVR loads its low byte alone."""
    return replacing(ladder(target), {"121666": "121665", "0xdb42": "0xdb41", r"(ldi +r\d+, )66\b": r"\g<1>65"})


def mistaken(a, b, c):
    return (a * b - c) * a


def short_power(a):
    return a ** (2**61 - 4)


@cache
def other_sign(target):
    """Its contract says that it adds c."""
    return replacing(stated(mistaken)(target), {r"(?m)^(//: .*) - c": r"\1 + c"})


def denied_sign(target):
    """Its hints, and those of its subroutines, say that it adds."""
    changed = replacing(other_sign(target), {r"(//> .*= [^<\n]*) - ": r"\1 + "})
    assert changed != other_sign(target)
    return changed


def other_power(target):
    return replacing(stated(short_power)(target), {f"{2**61 - 4}|{2**61 - 4:#x}": str(2**61 - 3)})


MONTGOMERY = {"reduction": "montgomery"}
IMPOSTORS = {
    "a product modulo another prime": other_modulus(field("2^89-21", "mul"), "prime", "2^89-49"),
    "Montgomery's product for another prime": other_modulus(field("2^64-59", "mul", **MONTGOMERY), "prime", "2^64-83"),
    "divsteps modulo another prime": other_modulus(field("2^61-1", "invert", variant=["divsteps"]), "prime", "2^61-31"),
    "a formula with another sign": other_sign,
    "the same, with hints that deny it": denied_sign,
    "a power with another exponent": other_power,
    "a remainder by another order": other_modulus(made(scalars.reduce_function, ORDER, 32), "order", ORDER + 2),
    "a recoding for another order": other_modulus(made(scalars.recode_function, ORDER, 127, 4), "order", ORDER + 2),
    "blinding by another order": other_modulus(
        made(blinding.blind_function, DENSE_ORDER, 16, 4, 160), "order", DENSE_ORDER - 2
    ),
    "a ladder on another curve": other_a24,
}


def impersonate(target, scratch, names=IMPOSTORS):
    for name in names:
        subject = Subject(scratch / "impostor.S", IMPOSTORS[name](target))
        assert subject.fails(subject.image, 20), f"{name} does no harm on {target}"
        yield Trial(target, MATCHED, "Impostors", name, outcome_of([subject.verdict(subject.image)], lambda: True))
