"""Contracts: what a function promises. They are TOML, in a file of their own or in the assembly's comments."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from .errors import InputError
from .expressions import MAX_BITS, parse_number
from .inputs import MIB, Location, read_text, refuse_later
from .limbs import Limbs
from .primes import named_prime
from .statement import Statement

FORMAT = 1
"""Of a contract, and of the hints in the code that it is for."""
MOST_BYTES = MIB


def _integer(value: object) -> object:
    if isinstance(value, bool | float):
        raise ValueError('write an integer, or an expression in quotes such as "2^255 - 19"')
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise ValueError(f"the number has more than {MAX_BITS} bits")
    return parse_number(value) if isinstance(value, str) else value


def _unquoted(value: object) -> object:
    """A small number may be in quotes too."""
    return parse_number(value) if isinstance(value, str) and re.match(r"\s*-?[0-9]", value) else value


def _prime(value: object) -> object:
    return named_prime(value) or value if isinstance(value, str) else value


def _name(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def register_list(value: object) -> object:
    """Register names from a list, or from text such as "r4-r7, lr"."""
    parts = [value] if isinstance(value, str) else value
    if not (isinstance(parts, list | tuple) and all(isinstance(part, str) for part in parts)):
        return value
    return register_names(parts)


def register_names(parts: Sequence[str]) -> tuple[str, ...]:
    names = []
    for word in re.sub(r"\s*-\s*", "-", " ".join(parts).lower()).replace(",", " ").split():
        span = re.fullmatch(r"([a-z])(\d\d?)-\1(\d\d?)", word)
        spanned = [f"{span[1]}{i}" for i in range(int(span[2]), int(span[3]) + 1)] if span else []
        # A range that runs backwards stays as it is, and so is refused as no register.
        names += spanned or [word]
    return tuple(names)


Big = Annotated[int, BeforeValidator(_integer), PlainSerializer(hex), Field(ge=0)]
"""An integer that may be written as an expression, and is stored in hexadecimal."""
Unquoted = BeforeValidator(_unquoted)
Prime = Annotated[Big, BeforeValidator(_prime)]
Name = Annotated[str, BeforeValidator(_name)]
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Shape = dict[str, Annotated[int, Field(ge=0, le=1 << 16)]]
"""Sizes and counts, for the operations that have any."""
Extension = Annotated[Literal[2] | None, BeforeValidator(lambda degree: None if degree == 1 else degree), Unquoted]
"""2 in GF(p^2), where an element is the halves x and y of x + y*i, and bounds hold for each."""
LimbBits = Annotated[tuple[Annotated[int, Field(ge=1, le=32)], ...] | None, Field(min_length=1, max_length=128)]
"""Where a number is unsaturated limbs, one to a word: the bits from each to the next."""
LimbMax = tuple[Big, ...] | None
"""The largest that each limb may be, in operands and in results."""
LimbMin = tuple[Annotated[int, BeforeValidator(_integer), PlainSerializer(hex), Field(le=0)], ...] | None
Returns = Annotated[Literal[0, 1, -1, "carry"] | None, BeforeValidator(_name), Unquoted]
Registers = Annotated[tuple[str, ...], BeforeValidator(register_list)]


def limbs_of(bits: tuple[int, ...] | None, minima: LimbMin, maxima: LimbMax, prime: int) -> Limbs | None:
    return Limbs.between(bits, minima or (), maxima, prime) if bits and maxima else None


class Contract(BaseModel):
    """What one function promises, with no default left open. `docs/contracts.md` has the keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    target: Name
    symbol: Symbol
    op: Name
    prime: Prime = 0
    """0 for the operations on plain integers."""
    extension: Extension = None
    montgomery_r: Big = 1
    input_max: Big
    output_max: Big
    limb_bits: LimbBits = None
    limb_max: LimbMax = None
    limb_min: LimbMin = None
    output_limb_max: LimbMax = None
    output_limb_min: LimbMin = None
    """Only where those of a result are not those of an operand."""
    bytes_max: Big | None = None
    """The largest number that `from-bytes` is given, if not any."""
    constant: Big | None = None
    """The factor of `mul-constant`, or the exponent of `power`."""
    returns: Returns = None
    unaligned_words: bool | None = None
    """Whether LDR and STR may move whole words of a byte string, whatever its address."""
    reserved: Registers = ()
    """Neither read nor written, at any time."""
    multiplier_base: Big | None = None
    masks_interrupts: bool | None = None
    """Both only where the multiplier is a peripheral. None is the target's default."""
    stack: Annotated[int | None, Unquoted] = None
    """The most bytes of stack that it uses."""
    formula: Statement | None = None
    shape: Shape | None = None
    order: Big | None = None
    """Of the group, for the operations on scalars."""

    @property
    def limbs(self) -> Limbs | None:
        return limbs_of(self.limb_bits, self.limb_min, self.limb_max, self.prime)

    @property
    def output_limbs(self) -> Limbs | None:
        return limbs_of(self.limb_bits, self.output_limb_min, self.output_limb_max, self.prime) or self.limbs

    def words(self, width: int) -> int:
        """Of a number modulo p."""
        return len(self.limbs.bits) if self.limbs else -(-max(self.prime, self.input_max).bit_length() // width)

    def count(self, name: str, least: int, most: int) -> int:
        """One entry of `shape`. Raises `InputError` if it is missing or out of range."""
        if not least <= (value := (self.shape or {}).get(name, -1)) <= most:
            raise InputError(f"{self.op} needs shape.{name}, from {least} to {most}")
        return value


def explain(error: ValidationError) -> str:
    """The first thing that is wrong, in one line."""
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f"{key} is missing"
    return f"{key}: {first['msg'].removeprefix('Value error, ')}" if key else first["msg"]


Model = TypeVar("Model", bound=BaseModel)


def parse_contract(text: str, source: str) -> Contract:
    return validated(Contract, parse_toml(text, source), source)


def contract_text(path: Location) -> str:
    return read_text(path, MOST_BYTES, "contract")


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML in UTF-8: {error}") from None
    refuse_later(next((data[key] for key in data if key.lower() == "format"), None), FORMAT, source)
    return data


def validated(model: type[Model], data: object, source: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}") from None
