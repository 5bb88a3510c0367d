"""The function behind `limbsmith dropin`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...verify.contract import contract_text
from ...verify.handwritten import read_functions
from ...verify.registry import architecture_of
from ...verify.tested import TESTED_OPS
from .. import layouts, render
from ..api import check_reservable
from ..curves.signatures import ED25519
from ..errors import RequestError, as_request, choose
from ..files import recorded_name
from ..fitting import Draft, Generated, fit
from ..options import Options, Setup
from ..protocols import PROTOCOLS, is_protected, library_functions, library_header, settle_countermeasures
from ..render import Function
from ..search.driver import Progress
from ..targets import TARGETS, Machine
from .hosts import HOSTS, Host, Part, contract_named
from .seam import Keys, seam_functions


@dataclass(frozen=True)
class _Request:
    host: Host
    contracts: Mapping[str, Sequence[Keys]]
    """By the stem that parts know them by."""
    is_built_in: bool

    def draft(self, setup: Setup) -> Draft:
        parts = [self.host.parts[each] for each in setup.settle_only(list(self.host.parts), has_prefix=False)]
        functions = [*self._of_protocols(setup, parts), *self._of_contracts(setup, parts)]
        command = setup.command("dropin", self.host.name)
        return Draft(command, None, functions, library_header(setup, command, functions))

    def _of_protocols(self, setup: Setup, parts: Sequence[Part]) -> list[Function]:
        called = {name: functions for each in parts for name, functions in each.functions.items()}
        guarded = {name: functions for each in parts for name, functions in each.protected.items()}
        settle_countermeasures(setup, [*guarded])
        called |= {name: each for name, each in guarded.items() if is_protected(each[0], setup.countermeasures)}
        names, wanted = [name for name in PROTOCOLS if name in called], [x for each in called.values() for x in each]
        hooks = [name for each in parts for name in each.hooks]
        if names or hooks:
            check_reservable(setup)
        functions = library_functions(setup, names, wanted) if names else []
        return functions + (ED25519.functions(setup, hooks) if hooks else [])

    def _of_contracts(self, setup: Setup, parts: Sequence[Part]) -> list[Function]:
        functions, width = [], setup.machine.width
        for stem, listed in self.contracts.items():
            users = [each for each in parts if each.contract == stem]
            taken = [keys for keys in listed if any(each.takes(str(keys.get("symbol")), width) for each in users)]
            source = f"{stem}.toml" if self.is_built_in else self.host.name
            functions += seam_functions(setup, (setup.options.prefix or "ls_") + stem, source, taken) if taken else []
        return functions


def dropin(
    host: str | os.PathLike[str],
    target: str | None = None,
    options: Options | None = None,
    *,
    progress: Progress | None = None,
) -> Generated:
    """Generate assembly under another library's symbols and conventions, with any C shim and a README.

    `host` is a name from `catalogue("hosts")`, or the path of a contract, which may give the target.
    Raises `RequestError` for a request that cannot be met.
    """
    is_file = not isinstance(host, str) or bool(re.search(r"[./\\]", host))
    request = _from_file(Path(host)) if is_file else _by_name(str(host))
    stated = next(
        (keys["target"] for listed in request.contracts.values() for keys in listed if "target" in keys), None
    )
    if not (target := target or stated):
        raise RequestError(f"name the processor with --target. Choose from: {', '.join(_targets_for(request.host))}")
    setup = Setup(str(target), options or Options(), progress)
    _check(request.host, setup)
    generated = fit(setup, request.draft)
    parts = setup.settle_only(list(request.host.parts), has_prefix=False)
    return layouts.laid_out(_with_shims(generated, request, parts, setup), setup)


def draft_dropin(setup: Setup, host: str) -> Draft:
    return _by_name(host).draft(setup)


def _by_name(typed: str) -> _Request:
    names = {"mbed-tls": "mbedtls", "uecc": "micro-ecc", "fiat": "fiat-crypto", "supercop": "nacl"}
    try:
        host = HOSTS[choose("host", names.get("-".join(typed.lower().split()), typed), HOSTS)]
    except RequestError as error:
        raise RequestError(f"{error}. For any other library, give the path of a contract, such as mine.toml") from None
    return _Request(host, {x.contract: contract_named(x.contract) for x in host.parts.values() if x.contract}, True)


def _from_file(path: Path) -> _Request:
    name = recorded_name(path)
    with as_request():
        listed = read_functions(contract_text(os.path.expanduser(path)), name)
    if any("symbol" not in keys for keys in listed):
        raise RequestError(f"{name} names no function. Give a symbol, or a table [functions.SYMBOL] for each")
    stem, symbols = re.sub(r"[^A-Za-z0-9_]", "_", path.stem)[:40], [str(keys["symbol"]) for keys in listed]
    widths = [each.width for each in TARGETS.values()]
    parts = {each: Part(contract=stem, symbols=dict.fromkeys(widths, f"^{re.escape(each)}$")) for each in symbols}
    return _Request(Host(name, name, "the functions of that contract", parts, widths), {stem: listed}, False)


def _targets_for(host: Host) -> list[str]:
    return [name for name, kind in TARGETS.items() if issubclass(kind, Machine) and kind.width in host.widths]


def _check(host: Host, setup: Setup) -> None:
    machine, options = setup.machine, setup.options
    if machine.name not in (targets := _targets_for(host)):
        cause = host.objection if isinstance(machine, Machine) else "a drop-in is proved assembly"
        raise RequestError(
            f"{host.title} has no drop-in for {machine.name}: {cause}. Choose from: {', '.join(targets)}"
        )
    if options.extension != 1:
        raise RequestError("a contract has its own extension. Leave out --extension")
    if setup.countermeasures and not any(each.protected for each in host.parts.values()):
        raise RequestError(
            f"the drop-in for {host.title} has no random generator to protect with. Only that for wolfssl has. "
            "Leave out --protect and --countermeasure, or call the functions of limbsmith library --protect"
        )
    if options.layout == "arduino":
        raise RequestError("--layout arduino is for libraries, as a host needs compiler flags. Leave it out")
    if options.layout == "rust" and any(x.endswith(".c") for each in host.parts.values() for x in each.shims):
        raise RequestError(f"{host.title} is built and called as C, so a crate cannot replace it. Use --layout cmake")
    if (options.comb or options.wnaf) and not any(each.hooks or each.functions for each in host.parts.values()):
        raise RequestError(f"{host.title} keeps its own tables. Leave out --comb and --wnaf")


def _with_shims(generated: Generated, request: _Request, parts: Sequence[str], setup: Setup) -> Generated:
    host, manifest, prefix = request.host, generated.manifest, setup.options.prefix
    symbols = [each.symbol for each in manifest.functions if each.public]
    facts = {"host": host, "parts": parts, "symbols": symbols, "width": setup.machine.width}
    guarded = [each for each in manifest.functions if each.op.endswith("-protected")]
    facts["protected"] = [each.op.partition("-")[0] for each in guarded]
    facts["prototypes"] = [TESTED_OPS[each.op].prototype(each.symbol) for each in guarded]
    names = dict.fromkeys(name for part in parts for name in host.parts[part].shims)
    extras = {
        name: render.runtime_file(f"dropins/{_template_of(name)}.j2", prefix, file=name, **facts) for name in names
    }
    architecture = architecture_of(manifest.target)
    compiler = " ".join([*(architecture.gnu_compiler or ("clang", *architecture.clang_flags)), *manifest.cflags])
    extras["README.md"] = render.template_file(
        "dropins/readme.md.j2",
        steps=f"dropins/{host.name if request.is_built_in else 'contract'}.md.j2",
        manifest=manifest,
        compiler=compiler,
        prefix=prefix,
        shims=[*names],
        **facts,
    )
    changed = manifest.model_copy(update={"host": host.name, "extra_files": [*extras]})
    return replace(generated, manifest=changed, extras=extras)


def _template_of(file: str) -> str:
    """NaCl's primitives of one kind share theirs."""
    return re.sub(r"^(crypto_[a-z]+)_\w+", r"\1", file)
