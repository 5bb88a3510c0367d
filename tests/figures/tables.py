"""The tables of the docs, from the records."""

from functools import partial
from math import ceil

from goals import (
    CORES,
    INVERSIONS,
    KERNELS,
    LIBRARIES,
    MPY16,
    MPY32,
    PROFILED,
    PROTOCOLS,
    WAIT_STATES,
    profiled,
)

from . import peers

DROP_INS = {
    ("wolfSSL", "wolfssl"): {
        "X25519": "curve25519",
        "X448": "curve448",
        "Ed25519: sign / verify": "ed25519_sign ed25519_verify",
        "Ed448: sign / verify": "ed448_sign ed448_verify",
    },
    ("wolfSSL, with `--protect` and its own generator", "wolfssl --protect"): {
        "X25519 / X448": "curve25519 curve448",
        "Signing: Ed25519 / Ed448": "ed25519_sign ed448_sign",
    },
    ("Mbed TLS", "mbedtls"): {"X25519 through Everest": "Hacl_Curve25519_crypto_scalarmult"},
    ("libsodium", "libsodium"): {
        "X25519 / with the base point": "crypto_scalarmult_curve25519 crypto_scalarmult_curve25519_base"
    },
    ("Monocypher", "monocypher"): {
        "X25519": "crypto_x25519",
        "EdDSA: `scalarbase` / `check_equation`": "crypto_eddsa_scalarbase crypto_eddsa_check_equation",
    },
    ("micro-ecc", "micro-ecc"): {
        "A public key on secp160r1": "secp160r1_public",
        **{curve: f"{curve}_public" for curve in ("secp192r1", "secp224r1", "secp256r1", "secp256k1")},
        "256 bits: multiply / square": "uECC_vli_mult uECC_vli_square",
    },
    ("fiat-crypto", "fiat-crypto"): {"P-256: multiply / square": "fiat_p256_mul fiat_p256_square"},
}
"""The functions that the page shows, by the host's name and its row."""
CORE_COLUMNS = {
    "cycles": "Cycles",
    "per result": "Per result, under full load",
    "DSP48E1": "DSP48E1",
    "LUTs": "LUTs",
    "flip-flops": "Flip-flops",
    "block RAMs": "Block RAMs",
}


def table(texts, numbers, rows, remarks=()):
    """With the headings of the columns of each kind. A cell is text, a number, a list of numbers, or None."""
    rule = "|" + "---|" * len(texts) + "--:|" * len(numbers) + "---|" * len(remarks)
    return "\n".join([_line([*texts, *numbers, *remarks]), rule, *map(_line, rows)]) + "\n"


def _line(row):
    return "|" + "".join(f" {text} |" if text else " |" for text in map(cell, row))


def cell(value):
    if isinstance(value, list):
        return " / ".join(map(cell, value))
    return f"{value:,}" if isinstance(value, int) else value or ""


def _functions(names):
    """The later ones without their protocol."""
    first, *others = names
    return " / ".join([first, *(each.partition("_")[2] for each in others)])


def libraries(target, records):
    listed = [each for each in LIBRARIES if each.target == target and not each.is_protected]
    images = [(each, image) for each in listed for image in records[each.title]["images"]]
    keys = [key for key in ("cycles", "instructions") if key in images[0][1]]
    rows = [
        [
            f"`{each.options}`",
            _functions(image["cycles"]),
            *([*image[key].values()] for key in keys),
            *(image["flash"], image["stack"], records[each.title]["seconds"]),
        ]
        for each, image in images
    ]
    return table(["Library", "Functions"], [*map(str.title, keys), "Flash", "Stack", "Seconds"], rows)


def whole_on_msp430(records):
    def row(protocol):
        wholes = [records[f"{target} {protocol} balanced"]["whole"] for target in (MPY32, MPY16)]
        return [f"`{protocol}`", *(each[key] for each in wholes for key in ("flash", "RAM"))]

    return table(["Protocol"], ["Flash, MPY32", "RAM, MPY32", "Flash, MPY16", "RAM, MPY16"], map(row, PROTOCOLS))


def kernels(records):
    keys = "cycles", "with store waits", "flash", "stack", "seconds"
    rows = [[f"`{each.options}`", *(records[each.title][key] for key in keys)] for each in KERNELS]
    return table(["`limbsmith kernel`"], [key.capitalize() for key in keys], rows)


def inversion(records):
    cycles = {(each.options.split()[-1], each.target): records[each.title]["cycles"] for each in INVERSIONS}
    variants, targets = (dict.fromkeys(each) for each in zip(*cycles))
    rows = [[f"`{variant}`", *(cycles[variant, target] for target in targets)] for variant in variants]
    return table(["`--variant`"], [peers.PARTS[each] for each in targets], rows)


def wait_states(target, records):
    rows = []
    for library in (each for each in LIBRARIES if each.target == target and each.waits_for):
        record, names = records[library.title], [each for each in library.cycles if not each.endswith("keypair")]
        counts = [record["own"], *(record["waiting"][preset] for preset in library.waits_for)]
        rows.append([_functions(names), f"`{library.goal}`", *([each[name] for name in names] for each in counts)])
    presets, _ = WAIT_STATES[target]
    return table([peers.PARTS[target], "Goal"], ["None", *(f"`{each}`" for each in presets)], _grouped(rows))


def _grouped(rows):
    """A first cell stands only where it changes."""
    return [[row[0] * (row[0] != above[0]), *row[1:]] for above, row in zip([[None], *rows], rows)]


def protected(records):
    rows = []
    for library in (each for each in LIBRARIES if each.is_protected):
        (image,), options = records[library.title]["images"], library.options.split(maxsplit=4)[-1]
        (name, plain), (twin, cycles) = image["cycles"].items()
        more = cycles / plain - 1
        words = [f"`{each}`" for each in options.split() if each != "--countermeasure"]
        figures = cycles, f"{more:.1%}" if more < 0.2 else f"{more:.0%}", image["flash"], image["stack"]
        rows.append([f"`{twin}`", " and ".join(words), *figures, peers.PROTECTED.get((name, options))])
    numbers = "Cycles", "Over the plain one", "Flash", "Stack"
    return table(["Function", "Countermeasures"], numbers, _grouped(rows), ["Published"])


def drop_ins(records):
    rows = []
    for (host, row), shown in DROP_INS.items():
        for label, symbols in shown.items():
            found = [records[f"dropin {row}"][each] for each in symbols.split()]
            # wolfSSL has no assembly for the curves of 448 bits, and the unprotected host has a row already.
            builds = ["ours"] if "--protect" in row else ["C", "ours"] + ["assembly"] * ("448" not in label)
            cycles = {build: [each[build] for each in found] for build in builds if build in found[0]}
            rows.append([host, label, *map(cycles.get, ("C", "assembly", "ours"))])
    return table(["Host", "Function"], ["Its C", "Its assembly", "With the drop-in"], _grouped(rows))


def cores(records):
    rows = []
    for title in (each.title for each in CORES):
        paper = peers.CORES[title]
        rows.append([f"`{title}`", *map(records[title].get, CORE_COLUMNS)])
        rows.append([f"the paper's {paper.name}", *map(paper.figures.get, CORE_COLUMNS)])
    return table(["Core"], CORE_COLUMNS.values(), rows)


def throughput(records):
    def row(core):
        paper, cycles = peers.CORES[core.title], records[core.title]["per result"]
        megahertz = ceil(paper.results_a_second * cycles / 1e6)
        return paper.kind, paper.results_a_second, round(100e6 / cycles), f"{megahertz} MHz"

    ours = "Ours, at 100 MHz if it is reached", "The clock at which ours equals the paper's"
    return table(["Results a second"], ["The paper, at 200 MHz", *ours], map(row, CORES))


def floors(records):
    def share(library, function):
        cycles, floor = (records[library.title][key][function] for key in ("own", "floor"))
        return f"{floor:,} / {cycles:,} ({floor / cycles:.0%})" + "\\*" * (library.goal != "speed")

    rows = [
        [f"`{function}`", *(share(profiled(target, protocol), function) for target in PROFILED)]
        for protocol, functions in PROTOCOLS.items()
        for function in functions
    ]
    return table(["Floor / cycles"], [peers.PARTS[each] for each in PROFILED], rows)


def headlines(records):
    rows = []
    for label, matches in peers.HEADLINES.items():
        ours = [each.ours(records, "cycles") for each in matches]
        theirs = [each.cycles or each.theirs(records, "cycles")[0] for each in matches]
        rows.append([label, f"**{cell(ours)}**", f"{cell(theirs)} ({matches[0].peer})"])
    return table(["Cycles, with `--optimize speed`"], ["limbsmith", "Hand-written peer"], rows)


TABLES = {
    **{each.target: partial(libraries, each.target) for each in LIBRARIES},
    **{f"wait states on {target}": partial(wait_states, target) for target in WAIT_STATES},
    "whole libraries": whole_on_msp430,
    "kernels": kernels,
    "inversion": inversion,
    "protected": protected,
    "drop-ins": drop_ins,
    "cores": cores,
    "throughput": throughput,
    "floors": floors,
    "headlines": headlines,
}
"""By the name in the comment above each."""
