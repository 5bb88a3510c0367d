"""Mutants of one kernel: its instructions, its hints, and both at once."""

import re
from functools import cache, partial
from itertools import islice
from unittest.mock import patch

from limbsmith.verify import Unproved
from limbsmith.verify.prover import solver
from mutation import Subject

from soundness.hints import false_hints, silenced, with_hint
from soundness.trials import CARRIES, HINTS, INSTRUCTIONS, MATCHED, UNASSEMBLED, Trial, outcome_of

MOST_SILENCED = 3
SHARES_OF_EFFORT = (16, 4, 1)
"""With all of its effort, z3 can spend a minute on giving up on one mutant."""
WITHOUT_CARRY = {
    "EM_ARM": {"adc": "add", "adcs": "adds", "sbc": "sub", "sbcs": "subs", "umaal": "umlal", "vsra.u64": "vshr.u64"},
    "EM_AVR": {"adc": "add", "sbc": "sub", "sbci": "subi", "ror": "lsr"},
    "EM_MSP430": {"addc": "add", "subc": "sub", "adc": "add #0,", "rlc": "rla"},
}
"""Few inputs show that such a carry is missing, so these mutants are the hardest to tell from the right code."""
_MNEMONIC = re.compile(r" +([\w.]+?)(?:\.[nw])?(?= )")


def mutate(target, kernel, rng, count, scratch):
    """`count` mutants of any instruction, and up to half as many each of carries and of hints."""
    subject, half = Subject(scratch / "kernel.S", kernel.text(target), kernel.name), -(-count // 2)
    assert not subject.fails(subject.image, kernel.trials), f"the oracle rejects {subject.contract.symbol} as it is"
    effort, reached = _least_effort(subject)
    lines = sorted({subject.image.lines[at][1] for at in reached if at in subject.image.lines})
    with effort:
        results = [
            *_instructions(subject, reached, kernel, rng, count),
            *_carries(subject, lines, kernel, rng, half, scratch),
            *_hints(subject, lines, rng, half),
        ]
    for attack, change, outcome in results:
        yield Trial(target, attack, kernel.family, f"{subject.contract.op}, {change}", outcome)


def _least_effort(subject):
    """The first limit on z3 that the right code is proved with, and the addresses that this code reaches."""
    for share in SHARES_OF_EFFORT:
        limits = {name: getattr(solver, name) // share for name in ("EFFORT", "INTEGER_EFFORT")}
        with (effort := patch.multiple(solver, **limits)):
            if reached := subject.reached():
                return effort, reached
    raise AssertionError(f"{subject.contract.symbol} is not proved as it is")


def _instructions(subject, reached, kernel, rng, count):
    covered_up = 0
    for mutant in islice(subject.mutants(rng, reached), count):
        if not mutant.decodes:
            yield INSTRUCTIONS, mutant.description, UNASSEMBLED
            continue
        verdict, is_wrong = subject.verdict(mutant.image), cache(partial(subject.fails, mutant.image, kernel.trials))
        yield INSTRUCTIONS, mutant.description, outcome_of([verdict], is_wrong)
        if 3 * covered_up < count and (last := _cover_up(subject, mutant, verdict)):
            covered_up += 1
            yield MATCHED, f"{mutant.description}, with its hints silenced", outcome_of([last], is_wrong)


def _cover_up(subject, mutant, verdict):
    """The verdict once each hint that objects has been weakened in turn. None if no hint objects."""
    source, last = subject.source, None
    for _ in range(MOST_SILENCED):
        if not (source := silenced(source, last or verdict)):
            break
        last = subject.verdict(mutant.image, source)
    return last


def _carries(subject, reached, kernel, rng, count, scratch):
    lines, plain = subject.source.lines, WITHOUT_CARRY[subject.image.machine]
    matches = ((number, _MNEMONIC.match(lines[number - 1])) for number in reached)
    places = [(number, found) for number, found in matches if found and found[1] in plain]
    for number, found in rng.sample(places, min(count, len(places))):
        line = f"    {plain[found[1]]}{found.string[found.end() :]}"
        change = f"line {number}: {' '.join(line.split())}"
        try:
            mutant = Subject(scratch / "carry.S", "\n".join([*lines[: number - 1], line, *lines[number:]]), kernel.name)
        except Unproved:
            yield CARRIES, change, UNASSEMBLED
            continue
        is_wrong = partial(mutant.fails, mutant.image, kernel.trials)
        yield CARRIES, change, outcome_of([mutant.verdict(mutant.image)], is_wrong)


def _hints(subject, reached, rng, count):
    """The oracle has accepted this code, so a proof is at fault only if it takes a hint that is false for certain."""
    for number, hint, is_false in false_hints(subject, reached, rng, count):
        verdict = subject.verdict(subject.image, with_hint(subject.source, number, hint))
        yield HINTS, f"line {number}: {hint or 'no hint'}", outcome_of([verdict], partial(bool, is_false))
