"""Signatures as protocols of a library, and those of RFC 8032."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ...verify.check import SELF_TEST
from ..bundle import contract_for
from ..hashes import HASHES, hash_declarations, hash_functions
from ..options import Setup
from ..protection import randomises
from ..render import Declaration, Function, runtime_file
from ..tables import TABLES_HEADER, tables_header
from .edwards import EDWARDS448, EDWARDS25519, Twisted
from .suite import EdwardsSuite, Shape, Suite
from .tables import Comb, Windows

STATE_RULES = "It may be moved between calls. Its members are private, and it must not overlap another argument."
TYPES = {
    "comb": (["combs"], "Private: a multiple of the base point in the making."),
    "signer": (
        ["signs", "makes_keys"],
        "A key pair or a signature in steps. It holds secrets from start until finish. The message and the context "
        f"must not change until then: a signature of a changing message can give the key away. {STATE_RULES}",
    ),
    "product": (["multiplies"], "Private: a multiple of the peer's point in the making."),
    "exchange": (
        ["keeps_exchange"],
        f"A public key or a key exchange in steps. It holds secrets from start until finish. {STATE_RULES}",
    ),
    "blinding": (
        ["keeps_blinding"],
        "A secret point that hides the peer's in protected key exchanges. Each of those changes it, so two threads "
        f"need two. {STATE_RULES}",
    ),
    "naf": (["recodes_naf"], "Private: where the recoding of a scalar has got to."),
    "verifier": (["verifies"], f"A verification that takes its message in parts, or runs in steps. {STATE_RULES}"),
}
"""The header's types, each with the parts of the runtime that need it."""
SMALL_FLASH = 32 * 1024
"""A fast comb beside a ladder would fill this much. A small one still beats the ladder."""
COUNTERS = 32
"""More bytes than the counters, pointers and padding of any state take."""


class Variant(NamedTuple):
    """One of a protocol's algorithms, with the pieces of C in which they differ."""

    name: str
    kind: str

    @property
    def has_context(self) -> bool:
        return self.kind != "PLAIN"

    @property
    def message(self) -> str:
        return "const uint8_t digest[64]" if self.kind == "PREHASHED" else "const uint8_t *msg, size_t len"

    @property
    def message_arguments(self) -> str:
        return "digest, 64" if self.kind == "PREHASHED" else "msg, len"

    @property
    def context(self) -> str:
        return ", const uint8_t *ctx, size_t ctx_len" * self.has_context

    @property
    def context_arguments(self) -> str:
        return "ctx, ctx_len" if self.has_context else "NULL, 0"


class Example(NamedTuple):
    """In hexadecimal. The message has one byte."""

    source: str
    seed: str
    public: str
    message: str
    signature: str


@dataclass(frozen=True, eq=False)
class Signatures:
    name: str
    title: str
    curve: Twisted
    suite: Callable[[Setup, Shape], Suite]
    hash: str
    label: str
    """What the hashes of a variant with a context start with."""
    variants: Sequence[Variant]
    shapes: Mapping[str, Shape]
    """For each goal."""
    exchange: str
    """The key exchange on the same curve. This protocol's file also holds those of its functions that need the comb."""
    example: Example

    self_test = "edwards_test.c.j2"

    @property
    def summary(self) -> str:
        return f"{self.title} signatures: key pairs, signing and verification, whole or in steps"

    @property
    def encoded(self) -> int:
        return self.curve.encoded

    def maker(self, function: str, goal: str) -> Signatures:
        return self

    @property
    def companions(self) -> dict[str, list[str]]:
        name, names = self.name, [each.name for each in self.variants]
        whole = [f"{name}_keypair", *(f"{each}_{role}" for each in names for role in ("sign", "verify"))]
        keys = [f"{name}_keypair_start", f"{name}_step", f"{name}_keypair_finish"]
        signing = [f"{name}_step", f"{name}_sign_finish"]
        verifying = [f"{name}_verify_{role}" for role in ("update", "step", "final")]
        return {
            **{each: [] for each in whole},
            **dict.fromkeys(keys, keys),
            **{f"{each}_sign_start": signing for each in names},
            **{each: [f"{name}_sign_start", *signing] for each in signing},
            **{f"{each}_verify_init": verifying for each in names},
            **{each: [f"{name}_verify_init", *verifying] for each in verifying},
            SELF_TEST: whole[:3],
        }

    @property
    def protected(self) -> dict[str, list[str]]:
        return {
            f"{each}_protected": [] for each in (f"{self.name}_keypair", *(f"{x.name}_sign" for x in self.variants))
        }

    def functions(self, setup: Setup, wanted: Sequence[str]) -> list[Function]:
        flash = setup.machine.flash_bytes
        if flash and flash <= SMALL_FLASH and [*wanted] == [f"{self.exchange}_public"]:
            setup = setup.for_part(optimize="size")
        suite = self.suite(setup, self.shapes[setup.options.optimize])
        facts = suite.facts | self._facts(setup, suite) | self._parts(suite, wanted)
        hashing = hash_functions(setup, self.hash) if facts["hashes"] else []
        for first in [each for each in hashing if each.public][:1]:
            first.types = hash_declarations(setup, self.hash)
        text, kernels = suite.with_kernels("edwards.c.j2", facts, beside=hashing)
        public = [self._public(setup, suite, each, text) for each in wanted]
        public[0].types, public[0].headers = _types(setup, facts), {TABLES_HEADER: tables_header(setup)}
        return [*kernels, *hashing, *public]

    def _facts(self, setup: Setup, suite: Suite) -> dict[str, object]:
        return {
            **{key: getattr(self, key) for key in ("name", "exchange", "hash", "label", "variants")},
            "goal": setup.options.optimize,
            "label_table": suite.table([int.from_bytes(self.label.encode(), "little")]),
            "block": HASHES[self.hash].block_bytes,
            "final_length": ", 2 * ENCODED" * (self.hash == "shake256"),
        }

    def _parts(self, suite: Suite, wanted: Sequence[str]) -> dict[str, object]:
        """Which parts of the runtime these functions need. C warns of any other."""

        def wants(pattern: str) -> bool:
            """Whole, in steps, or protected."""
            return plainly(pattern) or protected(pattern)

        def plainly(pattern: str) -> bool:
            return any(re.search(f"({pattern})(_start|_init)?$", each) for each in wanted)

        def protected(pattern: str) -> bool:
            return any(re.search(f"({pattern})_protected$", each) for each in wanted)

        multiples, is_fourq = "_sign|_keypair|_public|_public32|_public64|_scalarbase", suite.family == "fourq"
        combs, measures = wants(f"{multiples}|_blinding"), suite.setup.countermeasures
        labels = any(wants(f"{each.name}_(sign|verify)") for each in self.variants if each.has_context)
        return {
            "wanted": wanted,
            "signs": wants("_sign"),
            "makes_keys": wants("_keypair"),
            "verifies": wants("_verify|_check_equation"),
            "hashes": any(each.startswith(self.name) for each in wanted) and not wants("_scalarbase|_check_equation"),
            "takes_scalars": wants("_scalarbase"),
            "exchanges": any(each.startswith(self.exchange) for each in wanted),
            "multiplies": plainly("_ecdh32|_ecdh64"),
            "keeps_exchange": plainly("_ecdh32|_ecdh64|fourq_step"),
            "decodes_peer": plainly("_ecdh32"),
            "reads_points": wants("_ecdh64"),
            "decodes": wants("_ecdh32|_verify"),
            "recodes_naf": wants("_verify|_check_equation") and not is_fourq,
            "combs": combs,
            "divides_comb": wants(multiples if is_fourq else "_sign|_keypair"),
            "signs_plainly": plainly("_sign"),
            "makes_keys_plainly": plainly("_keypair"),
            "protects_signing": protected("_sign"),
            "protects_keys": protected("_keypair"),
            "protects_comb": protected(multiples),
            "protects_ecdh": protected("_ecdh32|_ecdh64"),
            "keeps_blinding": wants("_blinding"),
            "countermeasures": measures,
            "randomises": randomises(measures),
            "splits": protected(multiples) and "scalar" in measures,
            "labels": labels,
            "writes": wants("_public64|_public") if is_fourq else combs or labels,
        }

    def _public(self, setup: Setup, suite: Suite, name: str, text: str) -> Function:
        op = f"{self.exchange}-comb" if name == f"{self.exchange}_public" else name.replace("_", "-")
        contract = contract_for(setup, None, setup.options.prefix + name, op, 0, 0)
        if state_bytes := self._state_bytes(suite, name):
            contract = contract.model_copy(update={"shape": {"state_bytes": state_bytes}})
        return Function(contract, f"{self.curve.name}.c", runtime=text)

    def _state_bytes(self, suite: Suite, name: str) -> int:
        """At least the size of the state that a function takes, where pointers have up to 32 bits."""
        element, hashing = suite.field.bytes, HASHES[self.hash].state_bytes
        table, comb = 4 * element * suite.key_entries, COUNTERS + suite.comb.digits(self.curve) + 8 * element
        if "_verify_" in name:
            return COUNTERS + 3 * self.encoded + 5 * element + suite.scalars_bytes + max(hashing, table)
        if name.endswith(("_blinding_init", "_ecdh32_protected", "_ecdh64_protected")):
            return 3 * element
        if not name.endswith(("_start", "_step", "_finish")):
            return 0
        if name.startswith(self.exchange):
            return COUNTERS + 6 * element + suite.scalars_bytes + table
        return COUNTERS + 2 * element + 4 * self.encoded + max(hashing, comb)


def _types(setup: Setup, facts: Mapping[str, object]) -> list[Declaration]:
    return [
        Declaration(runtime_file("edwards_states.h.j2", setup.options.prefix, part=part, **facts).rstrip(), text)
        for part, (users, text) in TYPES.items()
        if any(facts[each] for each in users)
    ]


ED25519 = Signatures(
    "ed25519",
    "Ed25519",
    EDWARDS25519,
    partial(EdwardsSuite, curve=EDWARDS25519),
    "sha512",
    "SigEd25519 no Ed25519 collisions",
    [Variant("ed25519", "PLAIN"), Variant("ed25519ctx", "WITH_CONTEXT"), Variant("ed25519ph", "PREHASHED")],
    {
        "speed": Shape(Comb(5, 5), power_window=25, windows=Windows(5, 7)),
        "balanced": Shape(Comb(5, 3), power_window=25, windows=Windows(5, 6)),
        "size": Shape(Comb(4, 2), power_window=2, windows=Windows(4, 2)),
    },
    "x25519",
    Example(
        source="section 7.1 of RFC 8032",
        seed="4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
        public="3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
        message="72",
        signature="92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
        "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
    ),
)
ED448 = Signatures(
    "ed448",
    "Ed448",
    EDWARDS448,
    partial(EdwardsSuite, curve=EDWARDS448),
    "shake256",
    "SigEd448",
    [Variant("ed448", "WITH_CONTEXT"), Variant("ed448ph", "PREHASHED")],
    {
        "speed": Shape(Comb(5, 5), power_window=37, windows=Windows(5, 5), cramped_windows=Windows(5, 3)),
        "balanced": Shape(Comb(5, 3), power_window=37, windows=Windows(5, 4), cramped_windows=Windows(5, 3)),
        "size": Shape(Comb(4, 2), power_window=3, windows=Windows(4, 2)),
    },
    "x448",
    Example(
        source="section 7.4 of RFC 8032",
        seed="c4eab05d357007c632f3dbb48489924d552b08fe0c353a0d4a1f00acda2c463a"
        "fbea67c5e8d2877c5e3bc397a659949ef8021e954e0a12274e",
        public="43ba28f430cdff456ae531545f7ecd0ac834a55d9358c0372bfa0c6c6798c086"
        "6aea01eb00742802b8438ea4cb82169c235160627b4c3a9480",
        message="03",
        signature="26b8f91727bd62897af15e41eb43c377efb9c610d48f2335cb0bd0087810f435"
        "2541b143c4b981b7e18f62de8ccdf633fc1bf037ab7cd779805e0dbcc0aae1cb"
        "cee1afb2e027df36bc04dcecbf154336c19f0af7e0a6472905e799f1953d2a0f"
        "f3348ab21aa4adafd1d234441cf807c03a00",
    ),
)
