"""Seeded damage to text, data and bytes, and a record of how a reader takes it."""

import copy
import json
import re
import signal
import traceback
from collections import Counter
from contextlib import contextmanager

from limbsmith.generator import RequestError
from limbsmith.verify import InputError

PATIENCE = 60
"""Seconds of processor time for one input. The first may have to compile the search."""
PIECES = [
    *"()[]{}<>=+-*/^,.:;#'\"\\_%!@~ \t\n\r\0\ufeff\u00a0\u00b2\u00e9\u0663\u2212",
    *("0", "1", "7", "32", "255", "999", "65536", "9" * 30, "-1", "0x", "1e9", "2^", "**", "<<", "..", "*/", "2x"),
    *("p", "r0", "r13", "sp", "a", "result", "select(", "conj(", "pair(", " limbs", " at sp + ", "if", "True", "[+]"),
]
VALUES = [
    *(0, 1, 2, -1, 3, 31, 32, 33, 64, 255, 1000, 65536, 2**32, 2**63 - 1, 0.5, True, False),
    *("", " ", "0", "1", "p", "2p", "-1", "2^64", "2^255", "2^4000", "2^127-1", "p256", "r0", "r0-r3", "r4-r11", "sp"),
    *("a", "r = a", "a, b", "any", "none", "carry", "../x.S", "x.S", "x.c", "\u00e9", "a\nb"),
    *([], [0], [1], [32] * 4, [16] * 8, [-1], ["r4"], ["2^32-1"], [[]], {}, {"r": "r1"}, {"bits": 8}, {"a": {}}),
]


def damaged_text(draw, text):
    """With one to three tokens dropped, doubled or replaced, or others put between them."""
    tokens = re.findall(r"\w+|\W", text) or [""]
    for _ in range(draw.choice([1, 1, 2, 3])):
        at, other = draw.randrange(len(tokens)), draw.choice(draw.choice([PIECES, tokens]))
        tokens[at] = draw.choice(["", tokens[at] * 2, other, other, tokens[at] + other])
    return "".join(tokens)


def damaged_line(draw, text, pattern):
    """The same for what follows `pattern` in one line that has it."""
    line = draw.choice([*re.finditer(f"(?:{pattern})(.*)", text)])
    return text[: line.start(1)] + damaged_text(draw, line[1]) + text[line.end(1) :]


def _places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from _places(value)


def damaged_data(draw, data, keys=(), values=()):
    """Parsed JSON or TOML with a value dropped, changed or replaced, or with one for another of `keys`."""
    data = copy.deepcopy(data)
    for _ in range(draw.choice([1, 1, 2])):
        holder, key = draw.choice([*_places(data)])
        value, way = copy.deepcopy(draw.choice(draw.choice([VALUES, values or VALUES]))), draw.randrange(5)
        if way == 0:
            del holder[key]
        elif way == 1 and isinstance(holder[key], str):
            holder[key] = damaged_text(draw, holder[key])
        elif way == 2 and keys and isinstance(holder, dict):
            holder[draw.choice(keys)] = value
        else:
            holder[key] = value
    return data


def damaged_bytes(draw, data, span):
    damaged = bytearray(data)
    for _ in range(draw.choice([1, 2, 4])):
        at = draw.choice(span)
        damaged[at] = draw.choice([0, 0xFF, 0x7F, draw.randrange(256), damaged[at] ^ 1 << draw.randrange(8)])
    return bytes(damaged[: draw.choice(span)] if draw.random() < 0.05 else damaged)


def as_toml(data):
    def spelled(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {spelled(each)}" for key, each in value.items()) + "}"
        return f"[{', '.join(map(spelled, value))}]" if isinstance(value, list) else json.dumps(value)

    return "".join(f"{json.dumps(key)} = {spelled(value)}\n" for key, value in data.items())


class TooSlow(BaseException):
    """No reader catches it."""


@contextmanager
def limited(seconds):
    def stop(*_):
        raise TooSlow

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class Trial:
    """Calls a reader on many inputs. Each has to be read, or refused in a short message, and soon."""

    def __init__(self, *refusals):
        self._refusals = refusals or (InputError, RequestError)
        self.outcomes, self.faults = Counter(), {}

    def run(self, shown, reader, *arguments, **options):
        """What it returns, or None. `shown` stands for the input in a failure."""
        result = None
        try:
            with limited(PATIENCE):
                result = reader(*arguments, **options)
            self.outcomes["read"] += 1
        except self._refusals as error:
            self.outcomes["refused"] += 1
            if not 10 < len(str(error)) < 1500:
                self.faults.setdefault(f"the message {str(error)[:200]!r}", shown)
        except (Exception, TooSlow) as error:
            last = [each for each in traceback.extract_tb(error.__traceback__) if "-packages" not in each.filename]
            last = last[-2 if isinstance(error, TooSlow) else -1]
            self.faults.setdefault(f"{type(error).__name__} at {last.filename}:{last.lineno}", (str(error), shown))
        return result

    def check(self, *outcomes):
        """Damage that is always read, or never, would try only one side of the reader."""
        assert not self.faults, "\n".join(f"{fault}: {shown!r:.1500}" for fault, shown in self.faults.items())
        assert {*self.outcomes} >= {*(outcomes or ("read", "refused"))}, self.outcomes
