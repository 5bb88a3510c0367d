"""Reads `--schedule`: named schedules and users' own, their parameters, and which operation each is for."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from ..schedules import SCHEDULES, Schedule
from ..schedules.definition import Order
from .errors import RequestError, choose
from .files import recorded_name
from .user_code import Script, UserOrder

SEARCHED = "searched"
PRODUCTS = ("mul", "sqr")
MAX_PARAMETER = 999

OneSchedule: TypeAlias = str | Schedule | Order
ScheduleRequest: TypeAlias = OneSchedule | Sequence[OneSchedule] | Mapping[str, OneSchedule]
"""Text as on the command line, a `Schedule` or a function; a list of them; or one each for "mul" and "sqr"."""


class Orders(str):
    """A `--schedule` in its one spelling. It carries the schedules along, so a worker needs none of the files."""

    schedules: dict[str, Schedule]
    """For `mul` and for `sqr`. An operation with none is searched."""


def read_schedules(request: ScheduleRequest) -> Orders:
    """Load and check the schedules. Raises `RequestError`."""
    if isinstance(request, Orders):
        return request
    given: dict[str, Schedule | None] = {}
    for operation, one in _parts(request):
        loaded = _load(one)
        if _name(given.setdefault(operation, loaded)) != _name(loaded):
            raise RequestError(
                f"two schedules are given for {operation or 'all products'}. "
                "Give one, or one each as in --schedule mul=strips,sqr=sliding-block-doubling"
            )
    chosen = {operation: given.get(operation, given.get("")) for operation in PRODUCTS}
    schedules = {operation: each for operation, each in chosen.items() if each}
    if _name(chosen["mul"]) == _name(chosen["sqr"]):
        orders = Orders(_name(chosen["mul"]))
    else:
        orders = Orders(",".join(f"{operation}={each.name}" for operation, each in schedules.items()))
    orders.schedules = schedules
    return orders


def _name(schedule: Schedule | None) -> str:
    return schedule.name if schedule else SEARCHED


def _parts(request: ScheduleRequest) -> Iterator[tuple[str, OneSchedule]]:
    """Each schedule with its operation, which is "" for all."""
    if isinstance(request, str):
        for part in re.split(r"(?i)[,;\s](?=(?:mul|sqr)\s*=)", request.strip()):
            match = re.fullmatch(r"(?is)(?:([a-z-]+)\s*=)?(.*)", part.rstrip(",; "))
            assert match
            yield choose("operation in --schedule", match[1], PRODUCTS) if match[1] else "", match[2].strip()
    elif isinstance(request, Mapping):
        yield from ((choose("operation in --schedule", key, PRODUCTS), each) for key, each in request.items())
    elif isinstance(request, Sequence):
        yield from (part for each in request for part in _parts(each))
    else:
        yield "", request


def _load(one: OneSchedule) -> Schedule | None:
    if isinstance(one, str):
        in_file = re.fullmatch(r"(?is)(.*\.py)\s*(?::([^:]*)(?::(.*))?)?", one)
        return _from_file(in_file[1], (in_file[2] or "").strip(), in_file[3] or "") if in_file else _named(one)
    found = one if isinstance(one, Schedule) else Schedule("", one)
    if found in SCHEDULES.values() or isinstance(found.order, UserOrder):
        return found
    order = UserOrder(found.order, {})
    return _checked(found, order, recorded_name(found.name or order.name))


def _named(typed: str) -> Schedule | None:
    """As in `operand-caching:e=3`."""
    name, _, settings = typed.partition(":")
    try:
        name = choose("schedule", name, (SEARCHED, *SCHEDULES))
    except RequestError as error:
        raise RequestError(f"{error}, or your own as FILE.py:NAME") from None
    known = list(inspect.signature(SCHEDULES[name].order).parameters)[1:] if name in SCHEDULES else []
    parameters = _parameters(name, settings, known, lowest=1)
    if name == SEARCHED:
        return None
    return replace(SCHEDULES[name], name=_spell(name, parameters), order=partial(SCHEDULES[name].order, **parameters))


def _from_file(path: str, name: str, settings: str) -> Schedule:
    """As in `mine.py:zigzag:w=2`."""
    script = Script.read(path)
    found, order = script.find(name), UserOrder((script, name), {})
    known = list(order.signature().parameters)[1:]
    parameters = _parameters(f"{name} ({order.where})", settings, known, lowest=-MAX_PARAMETER)
    spelled = _spell(f"{recorded_name(path)}:{recorded_name(name)}", parameters)
    return _checked(found, replace(order, parameters=parameters), spelled)


def _checked(found: Schedule, order: UserOrder, name: str) -> Schedule:
    order.check_signature()
    squares = sorted({each.square for each in SCHEDULES.values() if each.square})
    if found.square is not None and found.square not in squares:
        raise RequestError(f"{order.where}: unknown square={found.square!r}. Leave it out, or use {squares[0]!r}")
    return replace(found, name=name, order=order)


def _parameters(name: str, settings: str, known: Sequence[str], lowest: int) -> dict[str, int]:
    spellings = {each.lower(): each for each in known}
    parameters: dict[str, int] = {}
    for setting in filter(None, re.split("[,:]", "".join(settings.split()))):
        typed, _, value = setting.partition("=")
        key = typed if typed in known else spellings.get(typed.lower())
        if not (key and re.fullmatch("-?[0-9]{1,9}", value) and lowest <= int(value) <= MAX_PARAMETER):
            takes = " and ".join(f"{each}=N" for each in known) + f", from {lowest} to {MAX_PARAMETER}"
            raise RequestError(
                f"cannot use {setting!r}: the schedule {name} takes {takes if known else 'no parameters'}"
            )
        if parameters.setdefault(key, int(value)) != int(value):
            raise RequestError(f"the schedule {name} is given two values for {key}. Give one")
    return {key: parameters[key] for key in known if key in parameters}


def _spell(name: str, parameters: Mapping[str, int]) -> str:
    return ":".join([name, *(f"{key}={value}" for key, value in parameters.items())])
