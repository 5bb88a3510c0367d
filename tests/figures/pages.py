"""Puts the records into the docs: the tables, the chart, and the few figures that stand in sentences."""

import re

from goals import M4, SIDE_BY_SIDE
from support import ROOT

from .chart import against_peers
from .peers import SMALL_X25519, X25519
from .tables import TABLES

README, FIGURES, PROFILE, CHART = "README.md", "docs/figures.md", "docs/profile.md", "docs/figures.svg"
MARKED_TABLE = re.compile(r"(<!-- make bench: (.+) -->\n)(?:\|.*\n)*")


def _phrases(records):
    """By page: text in which each {} stands for a number, and those numbers."""
    ladder, core, theirs = records[f"{M4} x25519 speed"], records["fpga"], records[SIDE_BY_SIDE]["theirs"]
    cycles, flash, stack = (X25519.ours(records, each) for each in ("cycles", "flash", "stack"))
    return {
        README: {
            "ls_x25519            {}    {}     {}   proved": (cycles, flash, stack),
            "ours from {} to {}": (SMALL_X25519.ours(records, "flash"), flash),
        },
        FIGURES: {
            "under `speed` {}% higher": [round(100 * (ladder["with store waits"] / ladder["own"]["x25519"] - 1))],
            "the shared divider for {} cycles": [records["fpga --cores 14"]["divider"]],
            "routes at **{} MHz**": [int(core["MHz"])],
            "the plain core gives about {}": [round(int(core["MHz"]) * 10**6 // core["per result"], -1)],
            "0.17.14 | {} | {} |": (theirs["cycles"], theirs["instructions"]),
        },
        PROFILE: {},
    }


def _filled(text, records, phrases):
    text = MARKED_TABLE.sub(lambda match: match[1] + TABLES[match[2]](records), text)
    for phrase, numbers in phrases.items():
        pattern = r"\d+(?:,\d+)*".join(map(re.escape, phrase.split("{}")))
        text, count = re.subn(pattern, phrase.format(*(f"{each:,}" for each in numbers)), text)
        assert count, f"the docs no longer say {phrase!r}. Reword it in {__name__} too"
    return text


def pages(records):
    """The text that each file has to have."""
    texts = {name: _filled((ROOT / name).read_text(), records, its) for name, its in _phrases(records).items()}
    return texts | {CHART: against_peers(records)}


def rewrite(records):
    for name, text in pages(records).items():
        (ROOT / name).write_text(text)
