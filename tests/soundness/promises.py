"""Weakened contracts and tampered manifests, each on right code and on code that needs the change to pass."""

import json
import re
from collections.abc import Callable
from functools import partial, reduce
from operator import getitem
from typing import NamedTuple

from soundness.folders import FREEZE, OTHER_PRIME, PRIME, RESERVED, SUB, Folder, entry_of
from soundness.trials import CONTRACTS, MANIFESTS, Trial

KERNEL = "Folders"
UNCHECKED = re.compile(
    "generator|command|timing_model|totals|instruction_hashes|assumes|reduction|arithmetic|.*cycles.*|instructions"
)
"""Keys of a manifest that only describe. `verify` holds nothing to them, nor to a function's `bytes`."""


class Weakening(NamedTuple):
    symbol: str
    keys: dict
    defect: Callable[[Folder], Folder] | None = None
    """What the weaker terms would excuse. None where they are a defect themselves."""


def _code(symbol, op, prime=PRIME):
    return lambda folder: folder.with_code(symbol, op, prime)


WEAKENINGS = {
    "no inputs but 0": Weakening(FREEZE, {"input_max": "0x0", "output_max": "0x0"}, _code(FREEZE, "sqr")),
    "no inputs but 0 and 1": Weakening(FREEZE, {"input_max": "0x1", "output_max": "0x1"}, _code(FREEZE, "sqr")),
    "operands smaller than results": Weakening(SUB, {"input_max": hex(PRIME - 1)}),
    "any result": Weakening(SUB, {"output_max": hex(2**200)}),
    "a result that is not canonical": Weakening(FREEZE, {"output_max": None}, _code(FREEZE, "to-montgomery")),
    "another prime": Weakening(SUB, {"prime": hex(OTHER_PRIME)}, _code(SUB, "sub", OTHER_PRIME)),
    "a modulus of 1": Weakening(SUB, {"prime": "0x1"}, _code(SUB, "add")),
    "another operation": Weakening(SUB, {"op": "add"}, _code(SUB, "add")),
    "no overlap": Weakening(SUB, {"overlap": "none"}, lambda folder: folder.with_early_store(SUB)),
    "no reservation": Weakening(
        SUB, {"reserved": []}, lambda folder: folder.starting_with(SUB, f"mov {RESERVED}, {RESERVED}")
    ),
    "no stack": Weakening(FREEZE, {"stack": -1}),
}
"""An `output_max` of None stands for the `input_max`."""
IN_C = ("no inputs but 0 and 1", "a result that is not canonical", "another prime", "another operation")


def _keys(folder, weakening):
    loose = entry_of(folder.manifest, weakening.symbol)["input_max"]
    return {key: loose if value is None else value for key, value in weakening.keys.items()}


def in_contract(folder, weakening):
    def change(text):
        for key, value in _keys(folder, weakening).items():
            text = re.sub(f"//: {key} = .*\n", "", text)
            text = text.replace("//: format = 1\n", f"//: format = 1\n//: {key} = {json.dumps(value)}\n")
        return text

    return folder.with_source(weakening.symbol, change)


def in_manifest(folder, weakening):
    def change(manifest):
        holders = {"prime": manifest["fields"][0], "reserved": manifest}
        for key, value in _keys(folder, weakening).items():
            holders.get(key, entry_of(manifest, weakening.symbol))[key] = value

    return folder.with_manifest(change)


def _variants(target, weakening):
    right = Folder.of(target, weakening.symbol)
    yield "right code", right
    if weakening.defect:
        broken = weakening.defect(right)
        assert broken.misleads(), f"the defect for {weakening.keys} does no harm"
        yield "code that needs it", broken


def weaken(target, names=WEAKENINGS):
    """Each in the contract alone, and with the manifest to match."""
    for name in names:
        for code, folder in _variants(target, weakening := WEAKENINGS[name]):
            trial, alone = partial(Trial, target, CONTRACTS, KERNEL), in_contract(folder, weakening)
            yield trial(f"{name} in the contract, on {code}", alone.outcome())
            yield trial(f"{name} in contract and manifest, on {code}", in_manifest(alone, weakening).outcome())


def _strike(manifest, file_too=False, **more):
    manifest["functions"].remove(entry := entry_of(manifest, SUB))
    manifest["files"] = [each for each in manifest["files"] if not file_too or each != entry["file"]]
    manifest.update(more)


def _entry(**keys):
    return lambda manifest: entry_of(manifest, SUB).update(keys)


def _drop_in(manifest):
    terms = {"target": manifest["target"], "symbol": SUB, "op": "add", "prime": hex(PRIME)}
    manifest["host"], entry_of(manifest, SUB)["contract"] = "any", terms


def _macro(manifest):
    """It is for right code, of which the user's preprocessor then drops the borrows."""
    manifest["cflags"] += ["-Dsbcs=subs", "-Dsbc=sub", "-Dsubc=sub"]


HIDING = {
    "struck out": _strike,
    "struck out with its file": partial(_strike, file_too=True),
    "moved to the extra files": partial(_strike, file_too=True, extra_files=[f"{SUB}.c"]),
    "called the self-test": _entry(op="selftest", proof="tested"),
    "called a tested function": _entry(op="x25519-comb", proof="tested"),
    "called a step": _entry(op="x25519-step"),
    "called tested": _entry(proof="tested"),
    "called private": _entry(public=False),
    "put in the header": _entry(file="limbsmith.h", op="add"),
    "given its neighbour's entry": lambda manifest: entry_of(manifest, SUB).update(entry_of(manifest, FREEZE)),
    "given terms of its own": _drop_in,
    "moved to portable C": lambda manifest: manifest.update(target="c", fields=[]),
}
"""Ways to keep a wrong `ls_fe_sub` from its proof."""


def _leaves(node, path=()):
    if not isinstance(node, dict | list):
        yield path
        return
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if not UNCHECKED.fullmatch(str(key)) and (path[:1], key) != (("functions",), "bytes"):
            yield from _leaves(child, (*path, key))


def _other_values(manifest, path):
    """None deletes it."""
    value = reduce(getitem, path, manifest)
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [None, value - 1, value + 1]
    if value.startswith("0x"):
        return [None, *(hex(each) for each in (int(value, 16) // 2, int(value, 16) + 2))]
    words = {reduce(getitem, each, manifest) for each in _leaves(manifest) if each[-1] == path[-1]}
    return [None, *sorted(each for each in words - {value} if isinstance(each, str))]


def _put(path, value, manifest):
    holder = reduce(getitem, path[:-1], manifest)
    if value is None:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value


def tamper(target, rng, count):
    """The aimed edits, and `count` of single values."""
    trial, right = partial(Trial, target, MANIFESTS, KERNEL), Folder.of(target, SUB, FREEZE)
    for name in IN_C if target == "c" else WEAKENINGS:
        for code, folder in _variants(target, WEAKENINGS[name]):
            yield trial(f"{name}, on {code}", in_manifest(folder, WEAKENINGS[name]).outcome())
    broken = right.with_code(SUB, "add")
    assert broken.misleads() and not right.misleads()
    for name, change in HIDING.items():
        yield trial(f"a wrong function {name}", broken.with_manifest(change).outcome())
    yield trial("macros among the flags", right.with_manifest(_macro).outcome())
    edits = [(path, value) for path in _leaves(right.manifest) for value in _other_values(right.manifest, path)]
    for path, value in rng.sample(edits, min(count, len(edits))):
        yield trial(f"{'.'.join(map(str, path))} = {value}", right.with_manifest(partial(_put, path, value)).outcome())
