"""Tries to get wrong code past the verifier, and prints the counts. docs/soundness.md has the method.

Exits 1 if anything wrong was proved.
"""

import argparse
import random
import sys
import time
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from limbsmith.generator.targets import TARGETS
from limbsmith.verify import replay
from soundness import impostors, microprograms, mutants, promises
from soundness.kernels import KERNELS
from soundness.trials import WRONG, table

SEARCH = {False: 40, True: 1}
"""How many inputs the verifier tries for a counterexample. That only tells `refuted` from `unknown`."""
MICROPROGRAM_MUTANTS, MANIFEST_EDITS = 25, 12


def parts_for(target, scale, scratch):
    """By name. Each takes a generator of random numbers, and yields its trials."""
    if target == "fpga":
        count = ceil(MICROPROGRAM_MUTANTS * scale)
        return {kind: partial(microprograms.attack, kind, count=count) for kind in microprograms.KINDS}
    manifests = {"manifests": partial(promises.tamper, target, count=ceil(MANIFEST_EDITS * scale))}
    if target == "c":
        return manifests
    kernels = {
        name: partial(mutants.mutate, target, each, count=ceil(each.mutants * scale), scratch=scratch)
        for name, each in KERNELS.items()
        if target in (each.targets or TARGETS)
    }
    aimed = {
        "impostors": lambda _: impostors.impersonate(target, scratch),
        "contracts": lambda _: promises.weaken(target),
    }
    return kernels | aimed | manifests


def run(targets, parts, seed, scale):
    """Each part has random numbers of its own, so it gives the same trials alone as in a whole run."""
    trials = []
    with TemporaryDirectory() as scratch, patch.dict(replay.TRIALS, SEARCH):
        for target in targets:
            for name, part in parts_for(target, scale, Path(scratch)).items():
                if not parts or name in parts:
                    start, new = time.monotonic(), [*part(random.Random(f"{seed} {target} {name}"))]
                    wrong, seconds = sum(each.outcome == WRONG for each in new), time.monotonic() - start
                    print(f"{target}, {name}: {len(new)} tried, {wrong} wrong, {seconds:.1f} s", file=sys.stderr)
                    trials += new
    return trials


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=[*TARGETS, "fpga"], help="only this one; may be repeated")
    parser.add_argument("--part", action="append", help="only this one, as the progress names it; may be repeated")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="a factor for the number of random mutants")
    parser.add_argument("--list", action="store_true", help="print every trial too")
    options = parser.parse_args(arguments)
    if not (trials := run(options.target or [*TARGETS, "fpga"], options.part, options.seed, options.scale)):
        parser.error("that leaves nothing to try")
    print(*(table(trials, key) for key in ("attack", "target", "kernel")), sep="\n\n", end="\n\n")
    for each in (each for each in trials if options.list or each.outcome == WRONG):
        print(f"{each.outcome}: {each.target}: {each.attack}: {each.description}")
    return int(any(each.outcome == WRONG for each in trials))


if __name__ == "__main__":
    sys.exit(main())
