"""All that one Edwards curve gives a library: its point kernels, its tables, and the runtime's C that joins them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

from ..backend.build import build_together
from ..bundle import contract_for
from ..dsl.divsteps import assumptions
from ..errors import RequestError
from ..fields.field import Field
from ..options import Setup
from ..render import Function, runtime_file
from ..tables import c_words, fetch_function, words_of
from ..targets import Target
from .blinding import compare_function, factor_function
from .edwards import EdwardsCurve, Number, Twisted
from .edwards_points import EdwardsFormulas
from .lookup import lookup_function, lookup_layout
from .points import GroupLaw, Kernels, Power
from .scalars import clamp_function, mul_add_function, mul_sub_function, recode_function, reduce_function, wipe_function
from .tables import Comb, Windows, read_comb, read_windows

MOST_TABLE_BYTES = 32_767
"""No C object may be larger where int has 16 bits."""
C_FRAMES = 176
"""The most bytes of stack that the runtime's functions take between a public one and a kernel, without their arrays."""
SMALL_RAM = 2048
"""A part with no more than this gets a smaller table of the key's multiples."""
ROOMY_FLASH = 64 * 1024
HALVES_COUNTERS = 24
"""The bytes of verification's state that count for scalars of half the length."""


class Shape(NamedTuple):
    """What a goal of `--optimize` suggests."""

    comb: Comb
    power_window: int
    windows: Windows = Windows(5, 7)
    cramped_windows: Windows | None = None
    """For a part with less than `ROOMY_FLASH`, if the protocol nearly fills that."""

    def windows_on(self, machine: Target) -> Windows:
        flash, ram = machine.flash_bytes, machine.ram_bytes
        windows = self.cramped_windows if self.cramped_windows and flash and flash < ROOMY_FLASH else self.windows
        return windows._replace(key=3) if ram and ram <= SMALL_RAM else windows


Maker = Callable[[Setup, str], Function]
"""Gives a kernel with this symbol."""


class Suite(ABC):
    family: ClassVar[str]
    """Picks the runtime's templates."""
    power: Power
    key_entries: int
    """In verification's table on the stack."""
    scalars_bytes: int
    """What verification's state needs for its scalars, besides the signature."""
    halves: bool = False
    """Whether verification first cuts its scalars to half their length."""

    def __init__(self, setup: Setup, curve: Twisted, field: Field, shape: Shape) -> None:
        self.setup, self.curve, self.field = setup, curve, field
        self.stem = f"{setup.options.prefix}{curve.name}_"
        if field.montgomery_r != 1 or field.loose < (1 << curve.prime.bit_length()) - 1:
            raise RequestError(f"{curve.name} does not work with {field.reduction} reduction. Leave out --reduction")
        self.comb = read_comb(setup.options.comb) if setup.options.comb else shape.comb

    @abstractmethod
    def formulas(self) -> dict[str, tuple[Field, Kernels]]:
        """By the stem of their file, in which they share the field's subroutines."""

    @abstractmethod
    def makers(self) -> dict[str, Maker]:
        """The kernels that are no formulas, by the names that the runtime has for them."""

    @abstractmethod
    def comb_layout(self, entries: Sequence[Sequence[Number]]) -> list[int]:
        """The words of one table of the comb."""

    @property
    @abstractmethod
    def base_multiples(self) -> str:
        """Verification's table, as C."""

    # What the runtime's templates take

    @property
    def facts(self) -> dict[str, object]:
        curve, field = self.curve, self.field
        names = {"suite": self, "curve": curve, "family": self.family, "k": f"ls_{curve.name}_", "power": self.power}
        sizes = {"width": field.width, "words": field.words, "size": field.bytes, "encoded": curve.encoded}
        machine = self.setup.machine
        names |= {"multiplies_in_c": machine.multiplies_in_c, "preamble": machine.c_preamble}
        names |= {
            "reserved": machine.reserved,
            "divsteps": self.setup.takes_divsteps(field.base),
            "halves": self.halves,
        }
        return {**names, **sizes, "comb": self.comb, "digits": self.comb.digits(curve), "rows": self.comb.rows(curve)}

    def table(self, numbers: Sequence[int]) -> str:
        return c_words(self.setup, words_of(self.setup, numbers, self.field.bytes))

    @cached_property
    def comb_tables(self) -> str:
        curve, comb = self.curve, self.comb
        size = len(range(0, comb.digits(curve), comb.rows(curve))) * 3 * self.field.bytes << comb.teeth - 1
        if size > MOST_TABLE_BYTES:
            raise RequestError(
                f"--comb {comb} takes {size:,} bytes of tables for {curve.name}, and the limit is "
                f"{MOST_TABLE_BYTES:,}. Use fewer teeth or fewer tables"
            )
        tables = [[curve.entry(each) for each in table] for table in comb.points(curve)]
        return "\n\n".join(c_words(self.setup, self.comb_layout(each)) for each in tables)

    # Kernels

    def with_kernels(
        self, template: str, facts: Mapping[str, object], beside: Sequence[Function]
    ) -> tuple[str, list[Function]]:
        """The runtime's text, and the kernels that it calls. It also calls those `beside` them."""
        render = partial(runtime_file, template, self.setup.options.prefix, **facts)
        called = set(re.findall(rf"\b{self.stem}(\w+)\(", render(prototypes=[])))
        makers = self.makers() | self._common_makers()
        kernels = [each for stem, group in self.formulas().items() for each in self._in_one_file(stem, *group, called)]
        kernels += [make(self.setup, self.stem + name) for name, make in makers.items() if name in called]
        if "wipe" in called:
            kernels.append(wipe_function(self.setup, f"{self.stem}wipe", self._stack_below([*kernels, *beside])))
        return render(prototypes=[each.prototype for each in kernels]), kernels

    def _common_makers(self) -> dict[str, Maker]:
        curve = self.curve
        return {
            "mul_add": partial(mul_add_function, order=curve.order),
            "mul_sub": partial(mul_sub_function, order=curve.order),
            "factor": partial(factor_function, prime=curve.prime),
            "compare": partial(compare_function, size=2 * curve.encoded),
        }

    def _stack_below(self, kernels: Sequence[Function]) -> int:
        """How far below a public function's frame a secret may have got."""
        deepest = max(each.assembly.stack for each in kernels if each.assembly)
        return (deepest or 16 * self.field.bytes) + C_FRAMES + 2 * self.field.bytes

    def _in_one_file(self, stem: str, field: Field, kernels: Kernels, called: set[str]) -> list[Function]:
        setup, routines, functions = self.setup, [], []
        compiler, file = setup.compiler(field, self.stem + stem), f"{self.stem}{stem}{setup.machine.suffix}"
        for name, kernel in kernels.items():
            if name in called:
                statement, symbol = kernel.statement(field), self.stem + name
                routines.append(kernel.routine(symbol, statement, compiler))
                most = field.prime - 1 if kernel.canonical else field.loose
                contract = contract_for(setup, field, symbol, kernel.op, field.loose, most)
                contract = contract.model_copy(update={"formula": statement})
                functions.append(
                    Function(contract, file, public=False, field=field, rests_on=assumptions(routines[-1]))
                )
        compiler.finish()
        functions[0].assembly = build_together(routines, setup.machine, setup.searcher)
        return functions


class EdwardsSuite(Suite):
    family = "edwards"
    curve: EdwardsCurve

    def __init__(self, setup: Setup, shape: Shape, curve: EdwardsCurve) -> None:
        super().__init__(setup, curve, setup.field(curve.prime), shape)
        self.power = Power(curve.root_exponent, shape.power_window)
        self.windows = read_windows(setup.options.wnaf) if setup.options.wnaf else shape.windows_on(setup.machine)
        self.key_entries, self.halves = 1 << self.windows.key - 2, self.windows.halves
        self.scalars_bytes = self.field.bytes + HALVES_COUNTERS * self.halves

    def formulas(self) -> dict[str, tuple[Field, Kernels]]:
        groups = GroupLaw(2 * self.curve.twisted_d), self.power, EdwardsFormulas(self.curve)
        return {"points": (self.field, {name: each for group in groups for name, each in group.kernels().items()})}

    def makers(self) -> dict[str, Maker]:
        curve, bits, teeth = self.curve, self.curve.comb_bits, self.comb.teeth
        return {
            "lookup": partial(lookup_function, prime=curve.prime, teeth=teeth),
            "fetch": partial(fetch_function, size=self.field.bytes),
            "clamp": partial(clamp_function, bits=bits, cofactor_bits=curve.montgomery.cofactor_bits),
            "recode": partial(recode_function, order=curve.order, bits=bits, teeth=teeth),
            "reduce": partial(reduce_function, order=curve.order, wide_bytes=2 * curve.encoded),
        }

    def comb_layout(self, entries: Sequence[Sequence[Number]]) -> list[int]:
        return lookup_layout(self.setup, self.curve.prime, entries)

    @cached_property
    def base_multiples(self) -> str:
        points = self.windows.points(self.curve, self.field.bytes)
        return self.table([each for point in points for each in self.curve.entry(point)])
