"""The options that all generating commands share."""

from __future__ import annotations

import inspect
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..schedules import SCHEDULES, PlanBook, Schedule
from .dsl.words import Condition, Variable
from .errors import RequestError, choose
from .fields.choice import REDUCTIONS, field_for
from .fields.field import Field
from .fields.products import Multiplier, parse_variant
from .parallel import Workers
from .search.driver import Progress, Searcher
from .targets import TARGETS, Machine

SEARCHED = "searched"
MAX_PREFIX = 32
MAX_EFFORT = 1000
UNRECORDED = ("jobs", "cluster")
"""Options that cannot change the result."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to generate. Each field is the command-line option of the same name."""

    registers: int | None = None
    reserve: Sequence[str] = ()
    fpu: bool = False
    optimize: str = "balanced"
    schedule: str = SEARCHED
    variant: Sequence[str] = ()
    reduction: str | None = None
    select: str | None = None
    effort: float | None = None
    seed: int | None = None
    prefix: str = "ls_"
    jobs: int | None = None
    cluster: str | None = None


class Setup:
    """A target and its options, checked and put in one spelling. Raises `RequestError`."""

    def __init__(self, target: str, options: Options, progress: Progress | None = None) -> None:
        kind = TARGETS[choose("target", target, TARGETS)]
        self.machine: Machine = kind(options.registers, split_list(options.reserve), options.fpu)
        schedule = _schedule(options.schedule)
        self.schedules = {"mul": schedule, "sqr": schedule} if schedule else {}
        self.options = options = replace(
            options,
            reserve=self.machine.reserved,
            optimize=choose("--optimize goal", options.optimize, ("speed", "balanced")),
            schedule=schedule.name if schedule else SEARCHED,
            variant=parse_variant(split_list(options.variant)),
            reduction=options.reduction and choose("reduction", options.reduction, REDUCTIONS),
            select=options.select and choose("--select method", options.select, (kind.select_instruction, "mask")),
            prefix=_prefix(options.prefix),
        )
        if not 0 <= (effort := 1 if options.effort is None else options.effort) <= MAX_EFFORT:
            raise RequestError(f"--effort {effort:g} is out of range. Use 0 to {MAX_EFFORT}; the default is 1")
        self.workers = Workers(options.jobs, options.cluster)
        shipped = PlanBook.shipped(kind.name)
        replayed = shipped.plans if options.effort is None and options.seed is None else []
        book = PlanBook(target=kind.name, plans=replayed)
        self.searcher = Searcher(book, shipped, self.schedules, effort, options.seed or 0, progress)

    def field(self, prime: int) -> Field:
        return field_for(prime, self.machine.width, self.multiplier, self.options.reduction)

    @property
    def multiplier(self) -> Multiplier:
        return Multiplier(len(self.machine.registers), self.machine.cached, self.schedules, self.options.variant)

    def condition(self, name: str, in_frame: bool) -> Condition:
        if self.options.select != "mask":
            return Condition(name)
        return Condition(name, Variable.in_frame(f"{name} mask") if in_frame else Variable(f"{name} mask"))

    def command(self, verb: str, *arguments: str) -> str:
        """The command that gives these files, in one spelling whatever was typed."""
        words = ["limbsmith", verb, "--target", self.machine.name, *arguments]
        for name, value in vars(self.options).items():
            if name in UNRECORDED:
                continue
            if value is True:
                words.append(f"--{name}")
            elif value not in ([], getattr(Options, name)):
                words += [
                    f"--{name}",
                    ",".join(value)
                    if isinstance(value, list)
                    else f"{value:g}"
                    if isinstance(value, float)
                    else str(value),
                ]
        return shlex.join(words)


def split_list(values: Sequence[str]) -> list[str]:
    """Names from options that may be repeated, or separated by commas or spaces."""
    return (values if isinstance(values, str) else " ".join(values)).replace(",", " ").split()


def _prefix(prefix: str) -> str:
    if len(prefix) > MAX_PREFIX or not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", prefix):
        nearest = re.sub(r"[^A-Za-z0-9_]+", "_", prefix).lstrip("0123456789")[:MAX_PREFIX]
        raise RequestError(
            f"the prefix {prefix[:80]!r} is not a C identifier of at most {MAX_PREFIX} characters. "
            f"Try --prefix {nearest if nearest.strip('_') else 'my_'}"
        )
    return prefix


def _schedule(typed: str) -> Schedule | None:
    """A named schedule with its parameters, as in `operand-caching:e=3`."""
    name, _, settings = typed.partition(":")
    name = choose("schedule", name, (SEARCHED, *SCHEDULES))
    known = list(inspect.signature(SCHEDULES[name].order).parameters)[1:] if name in SCHEDULES else []
    parameters = {}
    for setting in filter(None, "".join(settings.lower().split()).split(",")):
        key, _, value = setting.partition("=")
        if key not in known or not re.fullmatch("[1-9][0-9]{0,2}", value):
            takes = " and ".join(f"{each}=N, from 1 to 999" for each in known) or "no parameters"
            raise RequestError(f"cannot use {setting!r}: the schedule {name} takes {takes}")
        parameters[key] = int(value)
    if name == SEARCHED:
        return None
    spelled = ":".join([name, *(f"{key}={value}" for key, value in parameters.items())])
    return replace(SCHEDULES[name], name=spelled, order=partial(SCHEDULES[name].order, **parameters))
