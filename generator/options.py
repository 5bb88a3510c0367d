"""The options that all generating commands share."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from typing import Any

from ..schedules import PlanBook
from ..verify import Flash, InputError
from ..verify.registry import architecture_of
from .boards import read_flash, recorded_flash
from .curves.tables import read_comb, read_windows
from .dsl.compiler import Compiler
from .dsl.divstep_matrix import Processor
from .dsl.divsteps import Divsteps
from .dsl.words import Condition, Variable
from .errors import RequestError, as_request, choose
from .fields.choice import REDUCTIONS, extension_for, field_for
from .fields.field import Field
from .fields.products import DIVSTEPS, FERMAT, INVERSIONS, Multiplier, parse_variant
from .files import recorded_name
from .orders import SEARCHED as SEARCHED
from .orders import ScheduleRequest, read_schedules
from .parallel import Workers
from .plans import not_covered, read_plan
from .protection import in_effect, read_countermeasures
from .search.driver import Progress, Searcher
from .sizes import read_address, read_size
from .targets import TARGETS, Machine, Target, target_named
from .vectors.field import with_vectors

GOALS = ("speed", "balanced", "size")
"""For `--optimize`, the fastest first."""
LAYOUTS = ("flat", "arduino", "cmake", "zephyr", "rust")
MAX_PREFIX = 32
MAX_EFFORT = 1000


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to generate. Each field is the command-line option of the same name."""

    registers: int | None = None
    reserve: Sequence[str] = ()
    fpu: bool = False
    multiplier_base: int | str | None = None
    keep_interrupts: bool = False
    optimize: str | None = None
    max_flash: int | str | None = None
    max_stack: int | str | None = None
    wait_states: int | str | None = None
    flash_line: int | str | None = None
    flash_cache: int | str | None = None
    prefetch: bool | None = None
    only: Sequence[str] = ()
    layout: str = "flat"
    schedule: ScheduleRequest = SEARCHED
    variant: Sequence[str] = ()
    reduction: str | None = None
    extension: int = 1
    select: str | None = None
    comb: str | None = None
    wnaf: str | None = None
    protect: bool = False
    countermeasure: Sequence[str] = ()
    effort: float | None = None
    seed: int | None = None
    plan: str | os.PathLike[str] | None = None
    prefix: str = "ls_"
    jobs: int | None = None
    cluster: str | None = None


@dataclass(frozen=True, kw_only=True)
class Recorded(Options):
    """Options as generated files record them: in one spelling, with files by base name, and no workers."""

    optimize: str = "balanced"
    max_flash: int | None = None
    max_stack: int | None = None
    schedule: str = SEARCHED

    @property
    def has_budget(self) -> bool:
        return self.max_flash is not None or self.max_stack is not None

    @property
    def can_choose(self) -> bool:
        """Whether there is something to choose the goal by, unless that is given."""
        return self.has_budget or self.wait_states is not None


class Setup:
    """A target and its options, checked and put in one spelling. Raises `RequestError`."""

    def __init__(self, target: str, options: Options, progress: Progress | None = None) -> None:
        kind = target_named(target)
        _refuse_unsuited(kind, options)
        self.machine: Target = kind(options.registers, split_list(options.reserve), options.fpu)
        multiplier_base = _place_multiplier(self.machine, options)
        self.flash = _flash_for(kind, options)
        """The memory from which the goals are timed."""
        orders = read_schedules(options.schedule)
        self.schedules = orders.schedules
        self.all_goals: Sequence[str] = GOALS
        pinned = None if options.optimize is None else choose("--optimize goal", options.optimize, self.all_goals)
        selects = [*filter(None, [kind.select_instruction]), "mask"]
        self.options = replace(
            Recorded(**vars(options)),
            reserve=self.machine.reserved,
            multiplier_base=multiplier_base,
            optimize=pinned or Recorded.optimize,
            max_flash=read_size("--max-flash", options.max_flash),
            max_stack=read_size("--max-stack", options.max_stack),
            only=_only(options.only),
            layout=choose("layout", options.layout, LAYOUTS),
            schedule=orders,
            variant=parse_variant(split_list(options.variant)),
            reduction=None if options.reduction is None else choose("reduction", options.reduction, REDUCTIONS),
            select=None if options.select is None else choose("--select method", options.select, selects),
            comb=None if options.comb is None else str(read_comb(options.comb)),
            wnaf=None if options.wnaf is None else str(read_windows(options.wnaf)),
            countermeasure=read_countermeasures(split_list(options.countermeasure)),
            plan=None if options.plan is None else recorded_name(options.plan),
            prefix=checked_prefix(options.prefix),
            jobs=None,
            cluster=None,
            **recorded_flash(options.wait_states, self.flash),
        )
        if cause := kind.refused_layouts.get(self.options.layout):
            raise RequestError(
                f"--layout {self.options.layout} does not suit target {kind.name}: {cause}. Leave it out"
            )
        self.shared_multiplier: Multiplier | None = None
        """Where all functions go into one file, in which a subroutine for products may stand only once."""
        self.countermeasures = in_effect(self.options.protect, self.options.countermeasure)
        self.left_out: list[str] = []
        """The options of the request that `unpinned` has dropped."""
        self.asked: list[str] = []
        """What `settle_only` has chosen. A library may bring more public functions, such as those of a hash."""
        self._chooses_goal = self.options.can_choose and not pinned
        self.workers = Workers(options.jobs, options.cluster)
        self.searcher = self._searcher(options, progress)

    @property
    def processor(self) -> Machine:
        """The target, for work that is about orders and registers. Raises `RequestError` if it has neither."""
        if not isinstance(self.machine, Machine):
            choices = ", ".join(name for name, kind in TARGETS.items() if issubclass(kind, Machine))
            raise RequestError(
                f"target {self.machine.name} leaves order and registers to your compiler, so there is nothing to "
                f"search or compare. Choose from: {choices}"
            )
        return self.machine

    @property
    def goals(self) -> Sequence[str]:
        """Those that the request leaves to choose from, the fastest first."""
        return self.all_goals if self._chooses_goal else [self.options.optimize]

    def varied(self, **changes: Any) -> Setup:
        """The same with other options, which are not checked. What it searches is not added to this one's plans."""
        other, book = copy(self), self.searcher.book
        other.options = replace(self.options, **changes)
        other.searcher = replace(self.searcher, book=PlanBook(target=book.target, plans=list(book.plans)))
        return other

    def for_part(self, **changes: Any) -> Setup:
        """The same request, for a part of its output that has options of its own."""
        other = copy(self)
        other.options = replace(self.options, **changes)
        return other

    def unpinned(self) -> Setup:
        """The same without `--schedule` and `--variant`, which can keep products from being called or rolled."""
        other = self.varied(schedule=SEARCHED, variant=[])
        other.schedules = other.searcher.schedules = {}
        other.left_out = [f"--{name}" for name in ("schedule", "variant") if name in self.given]
        return other

    def settle_only(self, known: Sequence[str], has_prefix: bool = True) -> list[str]:
        """Check `--only` against these functions, named without the prefix, or else parts. Returns those to emit."""
        asked = {_function(each, self.options.prefix * has_prefix, known) for each in self.options.only}
        self.options = replace(self.options, only=[name for name in known if name in asked])
        self.asked = list(self.options.only or known)
        return self.asked

    def _searcher(self, options: Options, progress: Progress | None) -> Searcher:
        """Plans are replayed as they are. With an effort or a seed, they are where the search starts."""
        effort = checked_effort(1 if options.effort is None else options.effort)
        target, replays = self.machine.name, options.effort is None and options.seed is None
        is_searched = isinstance(self.machine, Machine)
        shipped = PlanBook.shipped(self.processor.plans_of or target) if is_searched else PlanBook(target=target)
        given = shipped if options.plan is None else read_plan(options.plan, target)
        book = PlanBook(target=target, plans=given.plans if replays else [])
        earlier = PlanBook(target=target, plans=list(dict.fromkeys([*given.plans, *shipped.plans])))
        refuse = partial(not_covered, options.plan, given) if replays and options.plan is not None else None
        return Searcher(book, earlier, self.schedules, effort, options.seed or 0, progress, self.workers, refuse)

    def field(self, prime: int, extension: int = 1, is_exported: bool = False) -> Field:
        """The user sees the elements of one that `is_exported`. A library's C keeps its own in whole words."""
        width, reduction = self.machine.width, self.options.reduction
        if extension != 1:
            field = extension_for(prime, extension, width, self.multiplier, reduction)
        else:
            field = field_for(prime, width, self.multiplier, reduction)
        return with_vectors(field, reduction, is_exported) if self.machine.has_vectors else field

    def compiler(self, field: Field, symbol: str) -> Compiler:
        machine, goal = self.machine, self.options.optimize
        compiler = machine.compiler(field, symbol, goal)
        if self.takes_divsteps(field):
            registers = len(machine.registers) if isinstance(machine, Machine) else None
            processor = Processor(registers, machine.multiplies_and_adds, machine.multiplies_at_once)
            compiler.divsteps = Divsteps(field.scalar, symbol, processor, goal)
        return compiler

    def takes_divsteps(self, field: Field) -> bool:
        """Whether inversions in a field are by divsteps. They take more code than a power that shares its products."""
        if field.extension != 1 or FERMAT in self.options.variant:
            return False
        is_quicker = field.prime.bit_length() >= self.machine.divsteps_from_bits
        return DIVSTEPS in self.options.variant or (is_quicker and self.options.optimize != "size")

    @property
    def multiplier(self) -> Multiplier:
        if self.shared_multiplier:
            return self.shared_multiplier
        variant = [each for each in self.options.variant if each not in INVERSIONS]
        return self.machine.multiplier(self.schedules, variant, self.options.optimize)

    def condition(self, name: str, in_frame: bool) -> Condition:
        if self.machine.select_instruction and self.options.select != "mask":
            return Condition(name)
        return Condition(name, Variable.in_frame(f"{name} mask") if in_frame else Variable(f"{name} mask"))

    def command(self, verb: str, *arguments: str) -> str:
        """The command that gives these files, in one spelling whatever was typed."""
        words = ["limbsmith", verb, "--target", self.machine.name, *arguments]
        for name, value in self.given.items():
            option = "--" + "no-" * (value is False) + name.replace("_", "-")
            words += [option] if isinstance(value, bool) else [option, _spell(value)]
        return shlex.join(words)

    @property
    def given(self) -> dict[str, object]:
        """The options that a request has to give. A goal that was chosen for it is not among them."""
        defaults = vars(Recorded())
        if self.options.can_choose:
            defaults["optimize"] = self.options.optimize if self._chooses_goal else None
        return {name: value for name, value in vars(self.options).items() if value not in ([], defaults[name])}


def _refuse_unsuited(kind: type[Target], options: Options) -> None:
    for name, cause in kind.refused_options.items():
        if getattr(options, name) not in (getattr(Options, name), []):
            option = f"--{name.replace('_', '-')}"
            raise RequestError(f"{option} does not suit target {kind.name}: {cause}. Leave it out")


def _flash_for(kind: type[Target], options: Options) -> Flash | None:
    flash = read_flash(options.wait_states, options.flash_line, options.flash_cache, options.prefetch)
    try:
        architecture_of(kind.name).waiting_for(flash)
    except InputError as error:
        raise RequestError(f"{error}. Leave out --wait-states") from None
    return flash


def _place_multiplier(machine: Target, options: Options) -> str | None:
    """Tell the target where its multiplier is. Returns that as a command records it, unless it is the default."""
    default, base = architecture_of(machine.name), read_address("--multiplier-base", options.multiplier_base)
    if default.multiplier_base is None:
        if base is not None or options.keep_interrupts:
            option = "--keep-interrupts" if base is None else "--multiplier-base"
            raise RequestError(f"{option} is for a multiplier that is a peripheral, as on the MSP430. Leave it out")
        return None
    with as_request():
        placed = default.configured(base, not options.keep_interrupts)
    machine.multiplier_base, machine.masks_interrupts = placed.multiplier_base, placed.masks_interrupts
    return None if base in (None, default.multiplier_base) else f"{base:#x}"


def _spell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def split_list(values: Sequence[str]) -> list[str]:
    """Names from options that may be repeated, or separated by commas or spaces."""
    return (values if isinstance(values, str) else " ".join(values)).replace(",", " ").split()


def _only(typed: Sequence[str]) -> list[str]:
    if typed and not split_list(typed):
        raise RequestError("--only names no function. Name one, as in --only x25519, or leave it out")
    return split_list(typed)


def _function(typed: str, prefix: str, known: Sequence[str]) -> str:
    """The function that `typed` stands for, with or without the prefix and in any letter case."""
    if typed in known:
        return typed
    spellings = {(start + name).lower(): name for start in (prefix, "") for name in known}
    if name := spellings.get(plain := typed.lower().replace("-", "_").removesuffix("()")):
        return name
    nearest = "".join(f" Did you mean {prefix}{spellings[each]}?" for each in get_close_matches(plain, spellings, n=1))
    if plain.endswith("_protected") and not any(each.endswith("_protected") for each in known):
        nearest = " Add --protect."
    choices = ", ".join(prefix + name for name in known)
    kind = "function" if prefix else "part"
    raise RequestError(
        f"--only names {typed[:80]!r}, which is no {kind} of this request.{nearest} Choose from: {choices}"
    )


def checked_effort(effort: float) -> float:
    if not 0 <= effort <= MAX_EFFORT:
        raise RequestError(f"--effort {effort:g} is out of range. Use 0 to {MAX_EFFORT}; the default is 1")
    return effort


def checked_prefix(prefix: str) -> str:
    if len(prefix) > MAX_PREFIX or not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", prefix):
        nearest = re.sub(r"[^A-Za-z0-9_]+", "_", prefix).lstrip("0123456789")[:MAX_PREFIX]
        raise RequestError(
            f"the prefix {prefix[:80]!r} is not a C identifier of at most {MAX_PREFIX} characters. "
            f"Try --prefix {nearest if nearest.strip('_') else 'my_'}"
        )
    return prefix
