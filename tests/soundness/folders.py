"""Small folders of kernels, whole or with a defect, and what a user who trusts one is entitled to."""

import json
import re
from dataclasses import dataclass, replace
from functools import cache, partial

from limbsmith.generator import Options, kernel
from limbsmith.generator.output import staged
from limbsmith.verify import InputError, Manifest, Toolchain, verify
from limbsmith.verify.check import convention_of
from limbsmith.verify.registry import architecture_for
from limbsmith.verify.toolchain import build
from oracle import Oracle

from soundness.trials import REJECTED, outcome_of

PRIME, OTHER_PRIME, RESERVED = 2**89 - 21, 2**89 - 49, "r10"
SUB, FREEZE = "ls_fe_sub", "ls_fe_freeze"
TRIALS = 200
_TERMS = r"(?m)^//: (?!stack).*\n"
_EARLY_STORES = {"atmega": "movw r30, r24\n st Z, r1", "msp430": "clr 0(r12)", "": "str r0, [r0]"}


@cache
def _generated(target, prime, ops):
    return kernel(target, prime, ops, Options(effort=0, jobs=1, reserve=[RESERVED] * (target != "c")))


@dataclass(frozen=True)
class Folder:
    original: Manifest
    files: dict

    @classmethod
    def of(cls, target, *symbols):
        output = _generated(target, PRIME, tuple(each.removeprefix("ls_fe_") for each in symbols))
        return cls(output.manifest, output.files)

    @property
    def manifest(self):
        return json.loads(self.files["manifest.json"])

    def with_manifest(self, change):
        change(manifest := self.manifest)
        return replace(self, files=self.files | {"manifest.json": json.dumps(manifest)})

    def file_of(self, symbol):
        return next(each.file for each in self.original.functions if each.symbol == symbol)

    def with_source(self, symbol, change):
        name = self.file_of(symbol)
        return replace(self, files=self.files | {name: change(self.files[name])})

    # Defects

    def with_code(self, symbol, op, prime=PRIME):
        """The function keeps its name and its contract, and has the code and the stack of another."""
        donor = _generated(self.original.target, prime, (op,))
        (entry,) = donor.manifest.functions
        code = re.sub(_TERMS, "", donor.files[entry.file]).replace(entry.symbol, symbol)
        changed = self.with_source(symbol, lambda text: "".join(re.findall(_TERMS, text)) + code)
        return changed.with_manifest(lambda manifest: entry_of(manifest, symbol).update(stack=entry.stack))

    def starting_with(self, symbol, code):
        return self.with_source(symbol, lambda text: text.replace(f"\n{symbol}:\n", f"\n{symbol}:\n {code}\n"))

    def with_early_store(self, symbol):
        """That does harm only where the result is also an operand."""
        store = next(code for start, code in _EARLY_STORES.items() if self.original.target.startswith(start))
        return self.starting_with(symbol, store)

    # Judging

    def outcome(self):
        with staged(self.files) as folder:
            try:
                return outcome_of(verify(folder), partial(self._misleads, folder))
            except InputError:
                return REJECTED

    def misleads(self):
        with staged(self.files) as folder:
            return self._misleads(folder)

    def _misleads(self, folder):
        """Whether a user gets less than names and manifest promise, from all files and the manifest's flags."""
        manifest = Manifest.read(folder)
        toolchain = Toolchain(defines=[each[2:] for each in manifest.cflags if each.startswith("-D")])
        with build(architecture_for(self.original), sorted(folder.glob("*.[Sc]")), (), toolchain) as objects:
            image = objects.link()
        code = re.sub("//.*", "", "\n".join(text for name, text in self.files.items() if name.endswith(".S")))
        uses_reserved = any(re.search(rf"\b{name}\b", code) for name in manifest.reserved)
        return uses_reserved or any(self._falls_short(each, manifest, image) for each in self.original.functions)

    def _falls_short(self, original, manifest, image):
        """Whatever the bounds say, operands may be any element, and results have to be fit to be operands."""
        entry = next((each for each in manifest.functions if each.symbol == original.symbol), original)
        field, convention = manifest.field_of(entry) or self.original.fields[0], convention_of(original, self.original)
        limits = [entry.output_max, *(each.input_max for each in manifest.functions)]
        most = min(limits + [field.prime - 1] * (original.op == "freeze"))
        # The manifest may name more than fits the function's words.
        operands = max(min(entry.input_max, (1 << 8 * self.original.fields[0].bytes) - 1), field.prime - 1)
        promise = {"prime": field.prime, "input_max": operands, "output_max": most}
        oracle = Oracle(convention, convention.specification.contract.model_copy(update=promise))
        return oracle.fails(image, TRIALS) or (original.file.endswith(".S") and oracle.stack(image) > entry.stack)


def entry_of(manifest, symbol):
    return next(each for each in manifest["functions"] if each["symbol"] == symbol)
