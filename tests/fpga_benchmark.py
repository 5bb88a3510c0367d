"""The part of `make bench` that simulates, synthesises and routes the FPGA cores."""

import random

from fpga import NEXTPNR, Simulation, absent, build, manifest_of, openssl, routed_megahertz, sources, synthesise


def simulated(folder, scratch):
    """One request alone, and then three for each core at once."""
    manifest, draw = manifest_of(folder), random.Random(0)
    cores, random_bytes = manifest["cores"], 4 * manifest.get("random_words", 0)
    requests = [(draw.randbytes(32), draw.randbytes(32)) for _ in range(1 + 3 * cores)]
    with Simulation(build(sources(folder), scratch, protected=manifest["protected"])) as simulation:
        (alone,) = simulation.compute(requests[:1], draw.randbytes(random_bytes))
        loaded = simulation.compute(requests[1:], draw.randbytes(3 * cores * random_bytes))
    assert [each.value for each in (alone, *loaded)] == [openssl(*each) for each in requests]
    ends = [each.last_cycle for each in loaded]
    found = {"cycles": alone.cycles, "per result": -(-(ends[-1] - ends[-1 - cores]) // cores)}
    assert (found["cycles"], found["per result"]) == (manifest["cycles"], manifest["cycles_per_result"])
    # The first requests all reach the divider at once, so it alone spaces their results.
    return found | ({"divider": ends[1] - ends[0]} if cores > 1 else {})


def row(core, folder, scratch):
    """Its figures, and what it misses beside its upper limits."""
    if missing := absent("verilator", "g++", "yosys", *[NEXTPNR] * bool(core.megahertz)):
        return None, [f"nothing is checked without {', '.join(missing)}"]
    found = simulated(folder, scratch) | synthesise(folder, scratch)
    if core.megahertz:
        found["MHz"] = routed_megahertz(folder, scratch)
    is_slow = core.megahertz and found["MHz"] < core.megahertz
    return found, [f"{found['MHz']} MHz below {core.megahertz}"] if is_slow else []
