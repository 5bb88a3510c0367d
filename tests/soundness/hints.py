"""Edits of the hints of a source. No line moves, so its image stays valid."""

import copy
import re
from bisect import bisect_left

_VALUE = r"^((?:claim|exact|gives|invariant) [^=]*= )"
OFF_BY_ONE = (_VALUE + r"(\(?)(?!.*\bconj)", r"\1\g<2>1 + ")
"""The one edit that cannot leave a hint true, so a proof that accepts it is at fault."""
EDITS = [
    OFF_BY_ONE,
    (_VALUE + r"(.*?) \+ ", r"\1\2 - "),
    (_VALUE + r"([^<]*?) - ", r"\1\2 + "),
    (_VALUE + r"([^<]*?)\*", r"\1\2 + "),
    (r"select\((\w+), ([^,]+), ([^,)]+)\)", r"select(\1, \3, \2)"),
    (r"^claim (\w+\[\d+\])", r"exact \1"),
    (r"^gives (?!exact)", "gives exact "),
    (r"< 2\^(\d+)[^a]*", lambda found: f"< 2^{int(found[1]) - 1} "),
    (r"< (0x\w+)", lambda found: f"< {int(found[1], 16) // 2:#x}"),
    (r"^(takes .*) < .*", r"\1"),
    (r"^takes (balanced )?bit", lambda found: "takes bit" if found[1] else "takes balanced bit"),
    (r" at r(\d+)", lambda found: f" at r{int(found[1]) ^ 2}"),
    (r"at sp \+ (\d+)", lambda found: f"at sp + {int(found[1]) + 4}"),
    (r"^((?:let|invariant) \w+ = )([^,]+)(, \w+ = )([^,]+)", r"\1\4\3\2"),
    (r"^(divsteps|invariant|let) .*", ""),
    (r"^([-, ]*\w+)\[(\d+)\]", lambda found: f"{found[1]}[{int(found[2]) ^ 1}]"),
]


def with_hint(source, number, hint):
    changed, code = copy.copy(source), source.lines[number - 1].partition("//>")[0]
    changed.lines = [*source.lines[: number - 1], f"{code}//> {hint}" if hint else code, *source.lines[number:]]
    return changed


def hint_at(source, number):
    return source.lines[number - 1].partition("//>")[2].strip()


def _used(subject, reached):
    """The lines of the hints and tags that go with these lines of code."""
    code = sorted({number for _, number in subject.image.lines.values()})
    return [n for n in range(1, code[-1] + 1) if hint_at(subject.source, n) and code[bisect_left(code, n)] in reached]


def false_hints(subject, reached, rng, count):
    """The line, its new hint, and whether that is false for certain. The kinds of edit take turns, as tags abound."""
    hints = {number: hint_at(subject.source, number) for number in _used(subject, {*reached})}
    groups = [
        [(n, re.sub(*edit, hint, count=1), edit is OFF_BY_ONE) for n, hint in hints.items() if re.search(edit[0], hint)]
        for edit in EDITS
    ]
    turns = [(i, rng.random(), each) for group in groups for i, each in enumerate(rng.sample(group, len(group)))]
    return [each for _, _, each in sorted(turns)[:count]]


def silenced(source, verdict):
    """The source in which the hint that stopped a proof no longer objects. None if no hint stopped it."""
    number = verdict.where.rpartition(":")[2]
    if not (number.isdigit() and source.lines[int(number) - 1].lstrip().startswith("//>")):
        return None
    hint = hint_at(source, int(number))
    if " < " in verdict.reason and " < " in hint:
        return with_hint(source, int(number), re.sub(r" < .*?(?= at sp|$)", "", hint))
    claim = re.fullmatch(r"(?:claim|exact) (\w+)\[(\d+)[ limbs]*\] = .*?( < .*| at sp .*)?", hint)
    return with_hint(source, int(number), f"name {claim[1]}[{claim[2]}]{claim[3] or ''}" if claim else "")
