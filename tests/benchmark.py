"""`make bench`: generates each configuration of docs/figures.md, and sets its figures beside their goals.

It prints that page's first table, and exits 1 if a goal is missed. Seconds depend on the machine, and have no goal.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from support import limbsmith

X25519 = ("library", "--protocol", "x25519")


def kernel(prime, op, *options):
    return "kernel", "--prime", prime, "--op", op, *options


GOALS = [
    (
        (*X25519, "--optimize", "speed"),
        {"cycles": 360_000, "cycles_with_store_waits": 405_000, "flash": 7500, "stack": 720},
    ),
    (X25519, {"cycles": 410_000, "flash": 3000, "stack": 720}),
    ((*X25519, "--optimize", "speed", "--reserve", "r9"), {}),
    ((*X25519, "--optimize", "speed", "--reserve", "r7,r9"), {}),
    ((*X25519, "--reserve", "r7,r9"), {}),
    (kernel("2^255-19", "mul"), {"cycles": 170}),
    (kernel("2^255-19", "sqr"), {"cycles": 126}),
    (kernel("2^255-19", "mul", "--registers", "12"), {"cycles": 188}),
    (kernel("2^255-19", "mul", "--registers", "8"), {"cycles": 265}),
    (kernel("curve448", "mul"), {"cycles": 500}),
    (kernel("curve448", "sqr"), {"cycles": 360}),
    (kernel("p256", "mul"), {"cycles": 250}),
    (kernel("p256", "sqr"), {"cycles": 210}),
    (kernel("secp256k1", "mul"), {"cycles": 215}),
    (kernel("secp256k1", "sqr"), {"cycles": 170}),
]
COLUMNS = ("cycles", "cycles_with_store_waits", "flash", "stack")


def run(*arguments):
    done = limbsmith(*arguments)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def measure(request):
    """The figures of the request's first function, and the seconds that generating and proving took."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, start = Path(scratch, "out"), time.monotonic()
        run(request[0], "--target", "cortex-m4", *request[1:], "-o", folder)
        seconds = time.monotonic() - start
        return json.loads(run("bench", folder, "--json"))[0], seconds


def main():
    # The first search on a machine compiles its loop, which is not to be timed.
    measure(kernel("2^61-1", "mul"))
    missed = []
    print("| Request | Cycles | With store waits | Flash | Stack | Seconds |\n|---|--:|--:|--:|--:|--:|")
    for request, goals in GOALS:
        figures, seconds = measure(request)
        cells = " | ".join(f"{figures[column]:,}" for column in COLUMNS)
        print(f"| `{' '.join(request)}` | {cells} | {seconds:.0f} |", flush=True)
        missed += [f"{' '.join(request)}: {key} above {goal:,}" for key, goal in goals.items() if figures[key] > goal]
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
