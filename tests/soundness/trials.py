"""What can come of one attempt, and tables of how often it did."""

from collections import Counter
from typing import NamedTuple

OUTCOMES = UNASSEMBLED, REFUTED, REJECTED, HARMLESS, WRONG = (
    "Did not assemble",
    "Refuted",
    "Unknown or rejected",
    "Proved and harmless",
    "Wrong yet proved",
)
ATTACKS = INSTRUCTIONS, CARRIES, HINTS, MATCHED, CONTRACTS, MANIFESTS = (
    "Instruction mutants",
    "Dropped carries",
    "False hints",
    "False hints, with code to match",
    "Weakened contracts",
    "Tampered manifests",
)


class Trial(NamedTuple):
    target: str
    attack: str
    kernel: str
    description: str
    outcome: str


def outcome_of(verdicts, is_wrong):
    """`is_wrong` asks the oracle. That is needed only where everything has passed."""
    assert verdicts
    if all(each.passed for each in verdicts):
        return WRONG if is_wrong() else HARMLESS
    if any(each.reason.startswith("does not build") for each in verdicts):
        return UNASSEMBLED
    return REFUTED if any(each.status == "refuted" for each in verdicts) else REJECTED


def table(trials, key):
    """Markdown, with a row for each value of this field of a trial, and one for all."""

    def row(name, chosen):
        counts = Counter(each.outcome for each in chosen)
        return [name, *(f"{count:,}" for count in (len(chosen), *(counts[each] for each in OUTCOMES)))]

    names = [*dict.fromkeys(getattr(each, key) for each in trials)]
    names = sorted(names, key=ATTACKS.index) if key == "attack" else names
    rows = [row(name, [each for each in trials if getattr(each, key) == name]) for name in names]
    head, *body = (f"| {' | '.join(each)} |" for each in ([key.title(), "Tried", *OUTCOMES], *rows, row("All", trials)))
    return "\n".join([head, "|---|" + "--:|" * (1 + len(OUTCOMES)), *body])
