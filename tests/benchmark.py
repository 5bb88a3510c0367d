"""`make bench`: measures the rows of docs/figures.md, records them, and rewrites the tables and the chart.

It exits 1 if a goal is missed. Words keep only the rows whose titles contain them all, as in `cortex-m4 ed25519`.
`not WORD` leaves rows out, and `or` starts another choice. `--list` prints the titles, and `--pages` only rewrites.
A reference counter gives a library's figures where it is present, and limbsmith's own are held to the goals as well.
ARMv7-A and the MSP430 have none: their figures are those of limbsmith's emulator, on what Debian's compilers build.
"""

import json
import os
import sys
import tempfile
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import mean

import fpga_benchmark
import host_benchmark
import side_by_side
from crates import NOT_DOWNLOADED
from figures import pages, records
from firmware.tools import manifest_of
from goals import (
    CORES,
    INVERSIONS,
    KERNELS,
    LIBRARIES,
    M4,
    NEON,
    SIDE_BY_SIDE,
    TRACES_A_SECOND,
    WITH_STORE_WAITS,
    most_seconds,
)
from hosts import CRATES, SDISTS
from judges import judge_for
from limbsmith.verify import FLASH_PRESETS, Manifest, profile
from limbsmith.verify.measure import measure
from support import limbsmith
from workloads import CALLS


def run(*arguments):
    done = limbsmith(*arguments)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def processor_seconds():
    """Of the commands so far. With shipped plans they use one core, so this is their time on an idle machine."""
    times = os.times()
    return times.children_user + times.children_system


def generate(folder, *request):
    """limbsmith's own figures by function, and the seconds that generating and proving took."""
    start = processor_seconds()
    run(*request, "-o", folder)
    seconds = round(processor_seconds() - start)
    return {each["symbol"].removeprefix("ls_"): each for each in manifest_of(folder)["functions"]}, seconds


def misses(found, goals):
    return [f"{key} {found[key]:,} above {most:,}" for key, most in goals.items() if most and found[key] > most]


def judged(judge, names):
    """The figures of one image with these functions."""
    runs = {name: [judge.measure(f"ls_{name}", call) for call in CALLS[name]] for name in names}
    keys = [key for key in ("cycles", "instructions") if runs[names[0]][0].get(key)]
    means = {key: {name: round(mean(each[key] for each in runs[name])) for name in names} for key in keys}
    stack = max(each["stack"] for name in names for each in runs[name])
    return means | {"flash": judge.flash([f"ls_{name}" for name in names]), "stack": stack}


def judged_whole(judge, own):
    names = [*records.own_cycles(own.values())]
    calls = [(name, call) for name in names for call in CALLS.get(name, ())]
    ram = max(judge.measure(f"ls_{name}", call)["stack"] + call.buffer_bytes for name, call in calls)
    return {"flash": judge.flash([f"ls_{name}" for name in names]), "RAM": ram}


def own_figures(library, folder, own):
    """What only limbsmith counts."""
    found = {"own": records.own_cycles(own.values())}
    if library.title in WITH_STORE_WAITS:
        found["with store waits"] = own[library.protocol]["cycles_with_store_waits"]
    if library.is_profiled:
        found["floor"] = {each.symbol.removeprefix("ls_"): each.floor for each in profile(folder)}
    if library.waits_for:
        found["waiting"] = {preset: waiting(folder, library.cycles, preset) for preset in library.waits_for}
    return found


def waiting(folder, names, preset):
    manifest = Manifest.read(folder)
    entries = [each for each in manifest.functions if each.symbol.removeprefix("ls_") in names]
    found = measure(folder, manifest, entries, FLASH_PRESETS[preset])
    return {each.symbol.removeprefix("ls_"): each.cycles for each in found}


def missed_by_own(library, own, seconds):
    missed = misses({"seconds": seconds}, {"seconds": most_seconds(library)})
    if most := WITH_STORE_WAITS.get(library.title):
        missed += misses(own[library.protocol], {"cycles_with_store_waits": most})
    found = {name: each["cycles"] for name, each in own.items()}
    found["stack"] = max(own[name]["stack"] for name in library.cycles)
    goals = library.cycles | dict(library.more) | {"stack": library.stack}
    return missed + [f"by limbsmith, {each}" for each in misses(found, goals)]


def missed_by_judged(library, record):
    first, *others = record["images"]
    cycles = {name: count for each in (first, *others) for name, count in each["cycles"].items()}
    goals = library.cycles | dict(library.more) | {"flash": library.flash, "stack": library.stack}
    missed = misses(first | cycles, goals)
    if library.overhead:
        (_, plain), (twin, protected) = first["cycles"].items()
        if protected > plain * (1 + library.overhead / 100):
            missed.append(f"{twin} takes more than {library.overhead}% longer")
    if library.whole_flash:
        missed += [f"in all, {x}" for x in misses(record["whole"], {"flash": library.whole_flash, "RAM": library.ram})]
    return missed


# Each kind of row returns its figures, or None if there are none to record, and what it misses.


def library_row(library, scratch):
    folder, options = scratch / "out", library.options.split()[1:]
    request = "library", "--target", library.target, "--protocol", library.protocol, "--optimize", *options
    own, seconds = generate(folder, *request)
    missed = missed_by_own(library, own, seconds)
    if not (judge := judge_for(library.target, folder, scratch)):
        return None, [*missed, "flash is not checked, and nothing is judged or recorded: its judge is absent"]
    groups = [[*library.cycles], *([name] for name, _ in library.more)]
    record = {"images": [judged(judge, names) for names in groups], "seconds": seconds}
    record |= {"whole": judged_whole(judge, own)} if library.whole_flash else {}
    return record | own_figures(library, folder, own), missed + missed_by_judged(library, record)


def kernel_row(kernel, scratch):
    functions, seconds = generate(scratch / "out", "kernel", "--target", kernel.target, *kernel.options.split())
    (found,) = functions.values()
    keys = {"cycles": "cycles", "with store waits": "cycles_with_store_waits", "flash": "bytes", "stack": "stack"}
    record = {key: found[name] for key, name in keys.items()} | {"seconds": seconds}
    return record, misses(record, {"cycles": kernel.cycles})


def side_by_side_row(scratch):
    if not (theirs := side_by_side.theirs(scratch)):
        return None, [f"ring is absent, since {NOT_DOWNLOADED}"]
    request = "library", "--target", NEON, "--protocol", "x25519", "--only", "x25519", "--optimize", "speed"
    generate(scratch / "out", *request)
    record = {"theirs": theirs._asdict(), "ours": side_by_side.ours(scratch, scratch / "out")._asdict()}
    return record, [f"the model gives theirs {theirs.cycles:,}"] * (theirs.cycles not in side_by_side.PLAUSIBLE)


def host_row(typed, scratch):
    host, *options = typed.split()
    generate(scratch / "out", "dropin", host, "--target", host_benchmark.TARGET, "--optimize", "speed", *options)
    return host_benchmark.row(host, scratch, scratch / "out")


def lab_row(scratch):
    """The difference between two runs leaves out building the code. Each trace still starts at the call."""
    request = "--protocol", "x25519", "--only", "x25519_protected", "--protect", "--optimize", "speed"
    generate(scratch / "out", "library", "--target", M4, *request)
    seconds = []
    for traces in (1024, 1024, 101_024):
        start = processor_seconds()
        said = json.loads(run("leakage", scratch / "out", "--test", "key", "--traces", traces, "--json"))
        seconds.append(processor_seconds() - start)
    rate = round(100_000 / (seconds[2] - seconds[1]))
    print(f"The leakage lab simulates {rate:,} traces a second of X25519, with {said['samples']:,} instructions each.")
    return None, [f"{rate:,} traces a second"] * (rate < TRACES_A_SECOND)


def core_row(core, scratch):
    run("fpga", *core.options.split(), "-o", scratch / "out")
    found, missed = fpga_benchmark.row(core, scratch / "out", scratch)
    return found, missed + (misses(found, core.most) if found else [])


ROWS = {
    **{each.title: partial(library_row, each) for each in LIBRARIES},
    SIDE_BY_SIDE: side_by_side_row,
    **{each.title: partial(kernel_row, each) for each in (*KERNELS, *INVERSIONS)},
    **{f"dropin {each}": partial(host_row, each) for each in (*CRATES, *SDISTS, "wolfssl --protect")},
    "leakage": lab_row,
    **{each.title: partial(core_row, each) for each in CORES},
}


def chosen(words):
    choices = [[*group] for is_or, group in groupby(words, "or".__eq__) if not is_or] or [[]]
    return [title for title in ROWS if any(_suits(title, each) for each in choices)]


def _suits(title, words):
    return all((word in title) != (before == "not") for before, word in zip(["", *words], words) if word != "not")


def record_row(title):
    """Each is stored at once, so that a run which is cut short keeps what it has."""
    with tempfile.TemporaryDirectory() as scratch:
        found, missed = ROWS[title](Path(scratch))
    if found:
        print(f"{title}: {json.dumps(found)}", flush=True)
        stored = records.read()
        records.write(stored | {title: records.updated(stored.get(title, {}), found)})
    return [f"{title}: {each}" for each in missed]


def record_rows(titles):
    # The first search on a machine compiles its loop, which is not to be timed.
    with tempfile.TemporaryDirectory() as scratch:
        run("kernel", "--target", M4, "--prime", "2^61-1", "--op", "mul", "-o", Path(scratch, "out"))
    return [each for title in titles for each in record_row(title)]


def rewrite_pages():
    stored = {title: each for title, each in records.read().items() if title in ROWS}
    records.write(stored)
    if absent := [title for title in ROWS if title not in (*stored, "leakage")]:
        return [f"{title}: it has no figures yet, so the docs are not rewritten" for title in absent]
    pages.rewrite(stored)
    return []


def main(words):
    if not (titles := chosen([each for each in words if each not in ("--list", "--pages")])):
        sys.exit(f"no row has {' '.join(words)!r} in its title. --list alone prints them all")
    if "--list" in words:
        print("\n".join(titles))
        return
    missed = [] if "--pages" in words else record_rows(titles)
    sys.exit("\n".join(missed + rewrite_pages()) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
