"""The structured comments of an assembly file. They are data: every one is checked, and none is run.

`//:` lines are the contract. A `//>` comment on a line of its own is a hint about the next instruction;
after an instruction, it names that instruction's results.
"""

from __future__ import annotations

import ast
import base64
import hashlib
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from .contract import FORMAT
from .errors import Unproved
from .expressions import ExpressionError, evaluate, parse, parse_number
from .image import Image
from .inputs import refuse_later


@dataclass(frozen=True, eq=False)
class Claim:
    """The words tagged with `name` will be a number equal to `value`: modulo p, unless `exact`."""

    where: str
    text: str
    name: str
    words: int
    value: ast.expr | None
    exact: bool
    maximum: int | None
    offset: int | None = None
    """Where the words already lie above SP, if they are not tagged."""
    is_pair: bool = False
    """Whether the words are the halves x and y of x + y*i. The value is then one too, and the maximum is of each."""
    in_limbs: bool = False
    """Whether the words are limbs that share the bits of p evenly. The maximum is then that of the widest."""


@dataclass(frozen=True)
class Let:
    """New names for numbers, all given at once."""

    where: str
    names: dict[str, str]


@dataclass(frozen=True)
class Invariant:
    """These numbers are these expressions in the specification's state."""

    where: str
    values: dict[str, ast.expr]


@dataclass(frozen=True)
class Divsteps:
    """An inversion by divsteps has come to this point."""

    where: str
    phase: str


@dataclass(frozen=True)
class Operand:
    """A number that a subroutine takes behind the pointer in `register`; with no words, a mask in that register."""

    name: str
    register: str
    words: int
    maximum: int | None
    is_pair: bool = False
    is_balanced: bool = False
    """Whether the mask is 0xa..a or 0x5..5, and not all ones or zero."""


@dataclass(frozen=True)
class Result:
    """A number that a subroutine leaves behind the pointer that was in `register`."""

    claim: Claim
    register: str


@dataclass
class Procedure:
    """The contract of a subroutine."""

    where: str
    takes: list[Operand] = field(default_factory=list)
    gives: list[Result] = field(default_factory=list)


Hint = Claim | Let | Invariant | Divsteps
Tag = tuple[str, int | None]
"""A word of a number or, with no index, a bit: the lowest of the result. `X[n+]` has the index ~n."""

_CLAIM = re.compile(
    r"(claim|exact|name) (\w+)\[((?:2x)?\d{1,3}(?: limbs)?)\](?: = (.+?))?(?: < (.+?))?(?: at sp \+ (\d{1,9}))?"
)
_TAKES = re.compile(r"takes (?:(?:balanced )?bit (\w+) in (\w+)|(\w+)\[((?:2x)?[1-9]\d{0,2})\] at (\w+)(?: < (.+))?)")
_GIVES = re.compile(r"gives (exact )?(\w+\[(?:2x)?\d+\]) at (\w+) (= .+)")
_FORMAT = re.compile(r"\s*//:\s*format\s*=\s*([0-9]{0,9})", re.IGNORECASE)
MAX_DEGREE = 16


class Source:
    def __init__(self, path: Path) -> None:
        """Raises `InputError` if its comments are of a later format, whose hints could mean something else."""
        self.name = path.name
        try:
            self.lines = path.read_text("utf-8-sig", "replace").split("\n")
        except OSError as error:
            raise Unproved(f"cannot read {path.name}: {error.strerror}") from None
        self._formats = {i: found[1] for i, line in enumerate(self.lines) if (found := _FORMAT.match(line))}
        for digits in filter(None, self._formats.values()):
            refuse_later(int(digits), FORMAT, path)

    @property
    def contracts(self) -> list[str]:
        """TOML, with its lines where they are in the file. The second `format` starts the second, and so on."""
        lines = [line.strip()[3:].strip() if line.strip().startswith("//:") else "" for line in self.lines]
        starts = [0, *[*self._formats][1:], len(lines)]
        return ["\n" * start + "\n".join(lines[start:end]) for start, end in pairwise(starts) if any(lines)]

    @property
    def contract(self) -> str:
        """The first, if there is one."""
        return "".join(self.contracts[:1])

    def instruction_hashes(self) -> dict[int, str]:
        """Two characters for each line that holds an instruction."""
        code = {number: "".join(line.partition("//")[0].lower().split()) for number, line in enumerate(self.lines, 1)}
        return {
            number: base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()[:2]
            for number, text in code.items()
            if text and text[0] not in ".#" and not text.endswith(":")
        }

    def changed_lines(self, recorded: str) -> list[int]:
        """The lines at which instructions differ from those that were generated."""
        now = self.instruction_hashes()
        numbers, then = [*now, len(self.lines)], [recorded[i : i + 2] for i in range(0, len(recorded), 2)]
        edits = SequenceMatcher(None, then, list(now.values()), autojunk=False).get_opcodes()
        return [numbers[start] for kind, _, _, start, _ in edits if kind != "equal"]


@dataclass
class Annotations:
    """Hints and tags by address, found through the assembler's line table."""

    before: dict[int, list[Hint]] = field(default_factory=dict)
    tags: dict[int, list[list[Tag]]] = field(default_factory=dict)
    procedures: dict[int, Procedure] = field(default_factory=dict)

    def add(self, source: Source, image: Image) -> None:
        addresses: dict[int, int] = {}
        for address, (name, number) in image.lines.items():
            if name == source.name:
                addresses.setdefault(number, address)
        numbers = sorted(addresses)
        for number, line in enumerate(source.lines, 1):
            _, marker, text = line.partition("//>")
            where, following = f"{source.name}:{number}", bisect_right(numbers, number)
            try:
                if marker and number in addresses:
                    self.tags[addresses[number]] = [
                        [_tag(each) for each in part.split() if each != "-"] for part in text.split(",")
                    ]
                elif marker and line.lstrip().startswith(marker) and following < len(numbers):
                    self._add_hint(addresses[numbers[following]], " ".join(text.split()), where)
            except ExpressionError as error:
                raise Unproved(f"cannot read the hint: {error}", where) from None

    def _add_hint(self, address: int, text: str, where: str) -> None:
        if text.startswith("takes "):
            self.procedures.setdefault(address, Procedure(where)).takes.append(_operand(text))
        elif text.startswith("gives "):
            self.procedures.setdefault(address, Procedure(where)).gives.append(_result(text, where))
        else:
            self.before.setdefault(address, []).append(read_hint(text, where))


def _operand(text: str) -> Operand:
    if not (match := _TAKES.fullmatch(text)):
        raise ExpressionError(f"{text!r} takes neither a number nor a bit")
    if match[1]:
        return Operand(match[1], match[2], 0, 1, is_balanced=text.startswith("takes balanced "))
    words, is_pair = _size(match[4])
    return Operand(match[3], match[5], words, parse_number(match[6]) - 1 if match[6] else None, is_pair)


def _size(text: str) -> tuple[int, bool]:
    """All the words of `n` or `2xn`, and whether they are two halves."""
    _, by, words = text.removesuffix(" limbs").rpartition("x")
    return int(words) * (2 if by else 1), bool(by)


def _result(text: str, where: str) -> Result:
    match = _GIVES.fullmatch(text)
    claim = read_hint(f"{match[1] or 'claim '}{match[2]} {match[4]}", where) if match else None
    if not (match and isinstance(claim, Claim) and claim.offset is None):
        raise ExpressionError(f"{text!r} does not give a number at a pointer")
    return Result(claim, match[3])


def _tag(text: str) -> Tag:
    if not (match := re.fullmatch(r"(\w+)(?:\[(\d{1,3})\]|\[(\d{0,3})\+\])?", text)):
        raise ExpressionError(f"{text!r} is neither a word of a number nor a bit")
    if match[3] is not None:
        return match[1], ~int(match[3] or 0)
    return match[1], int(match[2]) if match[2] else None


def read_hint(text: str, where: str) -> Hint:
    kind, _, rest = text.partition(" ")
    if kind == "divsteps":
        return Divsteps(where, rest)
    if kind in ("let", "invariant"):
        pairs = {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in rest.split(","))}
        return (
            Let(where, pairs)
            if kind == "let"
            else Invariant(where, {name: _polynomial(each) for name, each in pairs.items()})
        )
    match = _CLAIM.fullmatch(text)
    if not match or (kind == "name") != (match[4] is None) or not _size(match[3])[0]:
        raise ExpressionError(f"{text!r} is not a claim")
    words, is_pair = _size(match[3])
    if ((in_limbs := match[3].endswith("limbs")) or is_pair) and kind != "claim":
        raise ExpressionError(
            f"a {'number in limbs' if in_limbs else 'pair of halves'} can only be congruent to its value"
        )
    value = _polynomial(match[4]) if match[4] else None
    maximum = parse_number(match[5]) - 1 if match[5] else None
    offset = int(match[6]) if match[6] else None
    text = f"{match[2]} = {match[4]}"
    return Claim(where, text, match[2], words, value, kind != "claim", maximum, offset, is_pair, in_limbs)


def _polynomial(text: str) -> ast.expr:
    tree = parse(text)
    try:
        if _degree(tree) > MAX_DEGREE:
            raise ExpressionError(f"its degree is above {MAX_DEGREE}")
    except RecursionError:
        raise ExpressionError("it is nested too deeply") from None
    return tree


def _degree(tree: ast.AST) -> int:
    """An upper bound."""
    degrees = [_degree(each) for each in ast.iter_child_nodes(tree)]
    match tree:
        case ast.Name():
            return 1
        case ast.BinOp(op=ast.Mult()):
            return sum(degrees)
        case ast.BinOp(op=ast.Pow()):
            return 2 * max(degrees)
    return max(degrees, default=0)


@lru_cache(maxsize=1 << 14)
def names_in(tree: ast.expr) -> list[str]:
    return sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})


def constant_of(tree: ast.expr) -> int | None:
    """The value of a part of a hint that mentions no name."""
    if names_in(tree):
        return None
    try:
        return evaluate(tree)
    except ExpressionError as error:
        raise Unproved(f"cannot read the hint: {error}") from None
