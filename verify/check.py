"""Verifies an output folder or a single file, as it is now."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from .annotations import Source
from .architecture import Architecture
from .contract import Contract, contract_text, parse_contract, parse_toml
from .convention import Convention
from .errors import InputError, Unproved
from .fpga import holds_core, verify_core
from .glue import ProgramWithGlue, assumed_of_c, unreservable
from .handwritten import convention_from, in_words, read_functions
from .image import Image
from .inputs import MIB, Location, read_bytes
from .inventory import check_flags, misnaming, stray_files
from .manifest import MANIFEST, FunctionEntry, Manifest
from .matching import Match, read_image
from .portable.testing import judge_by_tests, judge_steps_by_tests
from .program import Program
from .references import References
from .registry import FIELDLESS, architecture_for, architecture_of, specification_of
from .stages import Stages
from .stepped import ROLES, STEPPED_OPS, Stepped, Trio
from .stepping import judge_steps
from .tested import TESTED_OPS
from .tested.callees import with_callees
from .tested.judging import Trials
from .toolchain import BUILT_IN, Toolchain, build
from .verdicts import Verdict, judge

SELF_TEST = "selftest"
MOST_ELF_BYTES = 512 * MIB
PLATFORM_KEYS = ("target", "multiplier_base", "masks_interrupts")


def verify(
    path: Location,
    contract: Location | None = None,
    *,
    elf: bytes | Location | None = None,
    toolchain: Toolchain = BUILT_IN,
) -> list[Verdict]:
    """Prove every function or the FPGA core of a folder that limbsmith wrote, or the function of one assembly file.

    A file's contract is read from its comments, unless `contract` names a TOML file. The code is built with
    `toolchain`. With `elf`, the path or content of an image that was linked from the same files, its bytes are proved
    instead, and secrets are followed through each function of the folder that it has. The others are `absent`.
    Raises `InputError` if the folder, manifest, contract or image cannot be read, or the toolchain is missing.
    """
    path = Path(path)
    if isinstance(elf, str | PathLike):
        elf = read_bytes(elf, MOST_ELF_BYTES, "linked image")
    if path.is_file():
        return _verify_file(path, Path(contract) if contract else None, elf, toolchain)
    if contract and path.is_dir():
        raise InputError(f"a contract goes with one assembly file, and {path} is a folder")
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder that limbsmith wrote, or a .S file")
    if holds_core(path):
        if elf is not None:
            raise InputError(f"{path} holds an FPGA core, which has no linked image. Leave out --elf")
        return [verify_core(path)]
    manifest = Manifest.read(path)
    if elf is None:
        return verify_folder(manifest.sources_in(path), manifest, None, toolchain)
    # It needs Numba, which takes long to import.
    from .firmware import verify_image

    return verify_image(manifest.sources_in(path), manifest, elf, toolchain)


def link(
    architecture: Architecture,
    files: Sequence[Path],
    reserved: Sequence[str],
    toolchain: Toolchain,
    partial: bool = False,
) -> Image:
    with build(architecture, files, reserved, toolchain) as objects:
        return objects.link(partial=partial)


def _verify_file(path: Path, contract_file: Path | None, elf: bytes | None, toolchain: Toolchain) -> list[Verdict]:
    if path.suffix in (".toml", ".json", ".h", ".c", ".v"):
        raise InputError(f"{path} is not assembly. Give a .S file, or a folder that limbsmith wrote")
    try:
        source = Source(path)
    except Unproved as error:
        raise InputError(error.reason) from None
    texts = [contract_text(contract_file)] if contract_file else source.contracts
    if not texts:
        raise InputError(f"{path} holds no contract. Give one with --contract, or verify the folder")
    name = str(contract_file or f"the contract in {path}")
    listed = [keys for text in texts for keys in read_functions(text, name)]
    if contract_file and source.contract and any("target" not in keys for keys in listed):
        # A drop-in's contract may suit any target. The file says which it was generated for.
        own = parse_toml(source.contract, f"the contract in {path}")
        listed = [{key: own[key] for key in PLATFORM_KEYS if key in own} | keys for keys in listed]
    conventions = [
        convention_from(keys, f"{name}, {keys['symbol']}" if listed[1:] and "symbol" in keys else name)
        for keys in listed
    ]
    return [_verify_function(path, source, each, elf, toolchain) for each in conventions]


def _verify_function(
    path: Path, source: Source, convention: Convention, elf: bytes | None, toolchain: Toolchain
) -> Verdict:
    architecture, symbol = convention.architecture, convention.specification.contract.symbol
    if not architecture.is_provable:
        raise InputError(f"target {architecture.name} is tested and never proved, and only as a folder. Verify that")
    if convention.specification.contract.op in STEPPED_OPS:
        raise InputError(f"{path} is proved together with the C that calls it. Verify its folder")
    try:
        image = _image_of(architecture, path, symbol, elf, toolchain)
        convention.architecture = architecture.running(image) if elf else architecture
        program = Program(convention.architecture, image, [source])
    except Unproved as error:
        may_need_options = error.reason.startswith("does not build") and toolchain.name == BUILT_IN.name
        options = "-I, -D or --toolchain gnu" if architecture.gnu_compiler else "-I or -D"
        advice = f". It may need {options}" * may_need_options
        return Verdict(symbol, "unknown", error.reason + advice, error.where)
    return replace(judge(program, Stages(program), convention), terms=in_words(convention))


def _image_of(architecture: Architecture, path: Path, symbol: str, elf: bytes | None, toolchain: Toolchain) -> Image:
    """A user's image with no lines for the file borrows them from a build of the file alone."""
    image = link(architecture, [path], (), toolchain, partial=True) if elf is None else read_image(elf, architecture)
    image.take_as_function(symbol)
    if elf is None or any(name == path.name for name, _ in image.lines.values()):
        return image
    if symbol not in image.functions:
        raise InputError(f"the image does not have {symbol}. Does anything call it?")
    own = _image_of(architecture, path, symbol, None, toolchain)
    return Match(architecture, own, image, {symbol} & own.functions.keys()).with_lines([path.name])


def verify_folder(folder: Path, manifest: Manifest, elf: Image | None, toolchain: Toolchain) -> list[Verdict]:
    """The proofs, of a user's image if there is one."""
    architecture = architecture_for(manifest).running(elf) if elf else architecture_for(manifest)
    if unknown := [name for name in architecture.words_of(manifest.reserved) if name not in architecture.registers]:
        raise InputError(f"{manifest.target} has no register {unknown[0]} to reserve")
    check_flags(manifest)
    # Assembly alone does without the flag where the only compiler has none.
    needs_flags = architecture.gnu_compiler or any(name.endswith(".c") for name in manifest.files)
    if needs_flags and (missing := [name for name in manifest.reserved if f"-ffixed-{name}" not in manifest.cflags]):
        raise InputError(f"{MANIFEST} is damaged: it reserves {missing[0]}, and its cflags do not")
    if architecture.is_provable and not any(name.endswith(".S") for name in manifest.files):
        raise InputError(f"{MANIFEST} is damaged: it is for {manifest.target}, and lists no assembly")
    in_c = [each.symbol for each in manifest.functions if each.file.endswith(".c")]
    is_built_in = not elf and toolchain.name.strip().lower() == BUILT_IN.name
    excused = unreservable(architecture, manifest.reserved) if is_built_in else []
    try:
        sources = {name: Source(folder / name) for name in manifest.files}
        files = [folder / name for name in sources]
        image = elf or link(architecture, files, manifest.reserved, toolchain.for_goal(manifest.optimize))
        assembly = [source for name, source in sources.items() if name.endswith(".S")]
        program = ProgramWithGlue(architecture, image, assembly, in_c, excused)
    except Unproved as error:
        return [Verdict(each.symbol, "unknown", error.reason, error.where) for each in manifest.functions]
    stages = Stages(program)
    together = Trials(architecture, image, manifest, bool(elf), excused).verdicts()
    for group in stepped_groups(manifest):
        together |= _verify_steps(group, manifest, program, stages)
    verdicts = [
        together[each.symbol]
        if each.op in (*STEPPED_OPS, *TESTED_OPS)
        else _verify_entry(each, manifest, sources, program, stages)
        for each in manifest.functions
    ]
    verdicts, shared = with_callees(verdicts, manifest, image, folder)
    for entry, verdict in zip(manifest.functions, verdicts):
        if verdict.passed and architecture.is_provable and entry.op != SELF_TEST and entry.symbol in in_c:
            verdict.assumes = [*verdict.assumes, *assumed_of_c(excused)]
        names = [] if verdict.passed else [entry.file] if entry.file.endswith(".S") else manifest.instruction_hashes
        for name in (each for each in names if each in sources and each in manifest.instruction_hashes):
            verdict.edited += [
                f"{name}:{line}" for line in sources[name].changed_lines(manifest.instruction_hashes[name])
            ]
    listed = {each.symbol for each in manifest.functions} | shared
    listed |= {name for each in manifest.functions if each.op in STEPPED_OPS for name in _routines(each)}
    unlisted = [name for name, each in image.functions.items() if each.exported and name not in listed and not elf]
    # Users build every file of the folder, so a generated one must not escape by being struck from the list.
    unlisted += stray_files(folder, manifest)
    return verdicts + [Verdict(name, "unknown", "the manifest does not list it") for name in unlisted]


def promised(entry: FunctionEntry, manifest: Manifest) -> Contract:
    """The contract that a manifest gives a function."""
    listed = manifest.field_of(entry)
    field = (
        listed.model_dump(include={"prime", "extension", "montgomery_r"})
        if listed and entry.op not in FIELDLESS
        else {}
    )
    if field and listed and listed.limb_max:
        field |= listed.model_dump(include={"limb_bits", "limb_max"})
    shared = entry.model_dump(include={"symbol", "op", "input_max", "output_max", "formula", "shape", "order"})
    return Contract(
        target=manifest.target,
        **field,
        reserved=manifest.reserved,
        multiplier_base=manifest.multiplier_base,
        masks_interrupts=manifest.masks_interrupts,
        **shared,
    )


def convention_of(entry: FunctionEntry, manifest: Manifest) -> Convention:
    """How a manifest says that a function is called."""
    if entry.contract is not None:
        return convention_from(entry.contract, f"{MANIFEST}, {entry.symbol}")
    return Convention(architecture_for(manifest), specification_of(promised(entry, manifest)))


def stepped_groups(manifest: Manifest) -> list[list[FunctionEntry]]:
    """The functions that run a protocol in steps, for each protocol that has any."""
    groups: dict[str, list[FunctionEntry]] = {}
    for each in manifest.functions:
        if each.op in STEPPED_OPS:
            groups.setdefault(STEPPED_OPS[each.op], []).append(each)
    return list(groups.values())


def stepped_trio(entries: Sequence[FunctionEntry], manifest: Manifest, image: Image) -> Trio:
    """Raises `Unproved` unless the entries are start, step and finish once each, and the image has their code."""
    if sorted(each.op.rpartition("-")[2] for each in entries) != sorted(ROLES):
        raise Unproved("the manifest has to list start, step and finish, once each")
    for each in entries:
        if not ((function := image.functions.get(each.symbol)) and function.exported):
            raise Unproved(f"the code exports no function {each.symbol}", each.file)
        if not each.symbol.endswith(name := each.op.replace("-", "_")):
            raise Unproved(f"{each.op} is only for a function whose name ends in {name}", each.file)
    specifications = [specification_of(promised(each, manifest)) for each in entries]
    return {each.role: each for each in specifications if isinstance(each, Stepped)}


def _routines(entry: FunctionEntry) -> list[str]:
    return entry.stepping.routines if entry.stepping else []


def _verify_steps(
    group: Sequence[FunctionEntry], manifest: Manifest, program: Program, stages: Stages
) -> dict[str, Verdict]:
    entries, routines = {each.symbol: each for each in group}, [name for each in group for name in _routines(each)]
    try:
        trio = stepped_trio(group, manifest, program.image)
        stated = entries[trio["step"].contract.symbol].stepping
        if not stated or stated.state_bytes != trio["step"].state.size:
            raise Unproved(
                f"the manifest has to give the number of steps, and {trio['step'].state.size} bytes of state"
            )
        if not program.architecture.is_provable:
            _check_reached(routines, list(entries), program.image)
    except Unproved as error:
        return {symbol: Verdict(symbol, "unknown", error.reason, error.where) for symbol in entries}
    if not program.architecture.is_provable:
        return {
            each.symbol: each for each in judge_steps_by_tests(program.architecture, program.image, trio, stated.steps)
        }
    return {each.symbol: each for each in judge_steps(program, stages, trio, stated.steps, routines)}


def _check_reached(routines: Sequence[str], callers: Sequence[str], image: Image) -> None:
    """Routines have no verdict of their own, so no other function may pass for one. A proof sees to that itself."""
    references = References(image.objects)
    reached = {name for each in callers for name in references.reached_from(each)}
    if unused := [name for name in routines if name not in reached]:
        raise Unproved(f"no call reaches {unused[0]}, which the manifest lists")


def _verify_entry(
    entry: FunctionEntry, manifest: Manifest, sources: dict[str, Source], program: Program, stages: Stages
) -> Verdict:
    if not ((function := program.image.functions.get(entry.symbol)) and function.exported):
        return Verdict(entry.symbol, "unknown", "the code exports no function of that name", entry.file)
    if entry.op == SELF_TEST:
        return _run_self_test(entry, program)
    contract = promised(entry, manifest)
    if entry.file not in sources:
        return Verdict(entry.symbol, "unknown", f"the manifest's files do not include {entry.file}")
    # The file decides whether a contract of the function's own is read, so the manifest may not choose another.
    file, _ = program.image.lines.get(function.address, ("", 0))
    if file.endswith(".S") and file in sources and file != entry.file:
        return Verdict(entry.symbol, "unknown", f"the manifest puts it in {entry.file}, and it is in {file}")
    if entry.contract is not None:
        return _verify_drop_in(entry, manifest, sources[entry.file], program, stages)
    if entry.file.endswith(".S"):
        try:
            stated = [parse_contract(each, "its contract") for each in sources[entry.file].contracts or [""]]
        except InputError as error:
            return Verdict(entry.symbol, "unknown", str(error), entry.file)
        own = next((each for each in stated if each.symbol == entry.symbol), stated[0])
        if difference := _disagreement(own, contract, entry):
            return Verdict(
                entry.symbol, "unknown", f"its contract and the manifest disagree on {difference}", entry.file
            )
        contract = own
    elif program.architecture.is_provable and not entry.symbol.endswith(name := entry.op.replace("-", "_")):
        # C has no contract in its comments, so its name stands for one.
        return Verdict(entry.symbol, "unknown", f"in C, {entry.op} is only for a function whose name ends in {name}")
    specification = specification_of(contract)
    if reason := misnaming(entry):
        return Verdict(entry.symbol, "unknown", reason)
    if specification.is_value_tested and entry.proof != "tested":
        return Verdict(entry.symbol, "unknown", "the manifest calls it proved, and its value can only be tested")
    numbers = [each for each in specification.parameters if each.kind == "number" and contract.prime]
    field = manifest.field_of(entry)
    if field and any(getattr(each, "element_size", each.size) != field.bytes for each in numbers):
        return Verdict(entry.symbol, "unknown", "its contract and the manifest disagree on the size of an element")
    if numbers and any(entry.output_max > each.input_max for each in _taking(contract.prime, manifest)):
        return Verdict(entry.symbol, "unknown", "its contract is too weak: some results are too large to be operands")
    convention = Convention(program.architecture, specification)
    if not program.architecture.is_provable:
        return judge_by_tests(program.image, convention)
    return judge(program, stages, convention)


def _verify_drop_in(
    entry: FunctionEntry, manifest: Manifest, source: Source, program: Program, stages: Stages
) -> Verdict:
    """Its host sets its terms, so the verdict shows them."""
    if not (manifest.host and entry.public and entry.file.endswith(".S") and program.architecture.is_provable):
        return Verdict(entry.symbol, "unknown", "only the public assembly of a drop-in may have terms of its own")
    try:
        stated = [parse_toml(each, "its contract") for each in source.contracts]
    except InputError as error:
        return Verdict(entry.symbol, "unknown", str(error), entry.file)
    if (terms := (entry.contract or {}) | {"stack": entry.stack}) not in stated:
        return Verdict(entry.symbol, "unknown", "its contract and the manifest disagree", entry.file)
    convention = convention_from(terms, f"{MANIFEST}, {entry.symbol}")
    own, listed = convention.specification.contract, promised(entry, manifest)
    keys = ("symbol", "op", "input_max", "output_max", *PLATFORM_KEYS)
    is_kept = {*program.architecture.words_of(manifest.reserved)} <= {*own.reserved}
    if difference := next(
        (key for key in keys if getattr(own, key) != getattr(listed, key)), "reserved" * (not is_kept)
    ):
        return Verdict(entry.symbol, "unknown", f"its contract and the manifest disagree on {difference}", entry.file)
    convention.architecture = program.architecture
    return replace(judge(program, stages, convention), terms=in_words(convention))


def _taking(prime: int, manifest: Manifest) -> list[FunctionEntry]:
    """The functions with operands modulo this prime, however many fields the manifest lists for it."""
    # A look-up's only operands are constants.
    entries = [each for each in manifest.functions if each.op not in (SELF_TEST, "lookup", *FIELDLESS)]
    return [
        each for each in entries if not each.contract and (field := manifest.field_of(each)) and field.prime == prime
    ]


def _disagreement(own: Contract, listed: Contract, entry: FunctionEntry) -> str:
    if not {*listed.reserved} <= {*own.reserved}:
        return "reserved"
    if own.stack != entry.stack:
        return "stack"
    ours, theirs = (_with_defaults(each, architecture_of(listed.target)) for each in (own, listed))
    return next((key for key in ours if ours[key] != theirs[key] and key not in ("reserved", "stack")), "")


def _with_defaults(contract: Contract, target: Architecture) -> dict[str, object]:
    defaults = {"multiplier_base": target.multiplier_base, "masks_interrupts": target.masks_interrupts}
    return {key: defaults.get(key) if value is None else value for key, value in contract.model_dump().items()}


def _run_self_test(entry: FunctionEntry, program: Program) -> Verdict:
    if entry.proof != "tested" or not entry.symbol.endswith(SELF_TEST):
        return Verdict(entry.symbol, "unknown", "the manifest should list the self-test, and nothing else, as tested")
    try:
        outcome = program.architecture.emulator(program.image).call(entry.symbol, [], {})
    except Unproved as error:
        return Verdict(entry.symbol, "unknown", f"it cannot be run: {error.reason}", error.where)
    if outcome.fault or program.architecture.joined(outcome.registers, program.architecture.status):
        return Verdict(entry.symbol, "refuted", outcome.fault or "the self-test fails")
    return Verdict(entry.symbol, "tested")
