"""The same attacks on the FPGA core. The oracle runs the model of its datapath on numbers, against OpenSSL."""

import json
import random
import re
from functools import partial
from unittest.mock import patch

from fpga.cores import core
from limbsmith.generator.output import staged
from limbsmith.verify import CoreManifest, InputError, verify
from limbsmith.verify.fpga import check
from limbsmith.verify.fpga.replay import result_of
from oracle import x25519

from soundness.trials import CONTRACTS, HINTS, INSTRUCTIONS, MANIFESTS, MATCHED, REJECTED, Trial, outcome_of

PROGRAM, MANIFEST, KERNEL = "ls_x25519_program.v", "manifest.json", "FPGA microprogram"
KINDS = ("plain", "protected", "many")
POINTS = (9, 2, 2**255 - 1)
"""On the curve, on its twist, and above p."""
FACTS = ("top", "cores", "protected", "blinding_bits", "random_words", "cycles", "step_cycles", "assumes", "files")


def _fails(folder):
    model, draw = check._Core(folder, CoreManifest.read(folder)), random.Random(1)
    for u in POINTS:
        scalar, randomness = draw.getrandbits(256), draw.getrandbits(32 * model.shape.random_words)
        if result_of(model.words, model.parameters, model.shape, scalar, u, randomness) != x25519(scalar, u):
            return True
    return False


def _outcome(files, is_wrong=None):
    with staged(files) as folder:
        try:
            return outcome_of(verify(folder), is_wrong or partial(_fails, folder))
        except InputError:
            return REJECTED


def _edited(files, name, old, new):
    changed = re.sub(old, new, files[name], count=1)
    assert changed != files[name], old
    return files | {name: changed}


def _program_outcome(files, is_wrong=None):
    """The manifest's cycles are left out of it, so that they do not give a mutant away."""
    with patch.object(check._Core, "disagreement", lambda *_: ""):
        return _outcome(files, is_wrong)


def mutate(kind, rng, count):
    """One bit flips: of the operation, a register, the immediate or the pause."""
    files = core(kind).files
    for word in rng.choices(re.findall(r"8'd\d+: +word = 56'h\w+", files[PROGRAM]), k=count):
        start, digits = word.split("56'h")
        mutant = f"{start}56'h{int(digits, 16) ^ 1 << rng.choice([0, 1, 12, 13, *range(32, 56)]):014x}"
        outcome = _program_outcome(_edited(files, PROGRAM, word, mutant))
        yield Trial("fpga", INSTRUCTIONS, KERNEL, f"{kind}: {word} -> {mutant}", outcome)


def _false_invariants(kind):
    files = core(kind).files
    for pair in re.search("//> invariant (.*)", files[PROGRAM])[1].split(", "):
        for false in (f"{pair} + 1", pair.replace("= ", "= -")):
            changed = _edited(files, PROGRAM, f"(//> .*){re.escape(pair)}", rf"\g<1>{false}")
            yield Trial("fpga", HINTS, KERNEL, f"{kind}: {false}", _program_outcome(changed, lambda: True))


def _matched(kind):
    """A constant is set where u should be loaded, and the invariant says so."""
    files = _edited(core(kind).files, PROGRAM, r"(56'h2)(\w+;.*)", r"56'h1\2")
    changed = _edited(files, PROGRAM, r"(//> .*= )x1", r"\g<1>0")
    yield Trial("fpga", MATCHED, KERNEL, f"{kind}: u = 0 in code and invariant", _program_outcome(changed))


def _constants(kind):
    """The widths, counts and orders in the Verilog are the terms of a core's proof."""
    files = core(kind).files
    pattern = r"(localparam (?:\[255:0\] )?(?:LIMB_BITS|WRAPPED_BITS|SUM_BITS|DIVSTEPS|\w+_ORDER) = )(256'h)?(\w+);"
    for name, found in ((file, each) for file, text in files.items() for each in re.finditer(pattern, text)):
        smaller = f"{found[1]}256'h{int(found[3], 16) - 8:x};" if found[2] else f"{found[1]}{int(found[3]) - 1};"
        changed = _edited(files, name, re.escape(found[0]), smaller)
        # The model takes the divider to divide, so it would not notice too few steps.
        outcome = _program_outcome(changed, (lambda: True) if "DIVSTEPS" in smaller else None)
        yield Trial("fpga", CONTRACTS, KERNEL, f"{kind}: {smaller}", outcome)


def _manifests(kind):
    """Each edit makes a stated fact false."""
    files = core(kind).files
    manifest = json.loads(files[MANIFEST])
    for key, value in ((key, manifest[key]) for key in FACTS if key in manifest):
        other = not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else value[1:]
        outcome = _outcome(files | {MANIFEST: json.dumps(manifest | {key: other})}, lambda: True)
        yield Trial("fpga", MANIFESTS, KERNEL, f"{kind}: {key} = {other}", outcome)


def attack(kind, rng, count):
    with staged(core(kind).files) as folder:
        assert verify(folder)[0].passed and not _fails(folder)
    yield from mutate(kind, rng, count)
    for part in (_false_invariants, _matched, _constants, _manifests):
        yield from part(kind)
