"""What a target supplies. For a processor, that includes registers, lowering, costs and a printer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol, runtime_checkable

from ...verify.registry import architecture_of
from ..errors import RequestError
from ..fields.products import Multiplier
from ..search.naming import name_registers

if TYPE_CHECKING:
    from ...schedules import Schedule
    from ..backend.frame import Frame
    from ..dsl.block import Block
    from ..dsl.compiler import Compiler
    from ..dsl.program import Hint, Loop, Piece, Routine, VectorPiece
    from ..dsl.words import Variable, Word
    from ..fields.field import Field
    from ..search.driver import Searcher
    from ..search.problem import Costs, Graph, Operation
    from ..vectors.block import VectorCode


@dataclass
class Section:
    """One printed routine."""

    symbol: str
    summary: str
    takes: str
    """Which register holds what on entry."""
    lines: list[str]
    clobbers: list[str]
    stack: int = field(default=0, kw_only=True)
    """The words that it and its callees use below its return address, if it has a frame of its own."""
    cost: int = field(default=0, kw_only=True)
    """Then also the cost of its instructions, each once, as the search counts. Otherwise that of its bytes."""


class Printer(Protocol):
    """Is told a routine's code in order, with registers named."""

    def piece(self, piece: Piece, operations: Sequence[Operation], slots: Mapping[Word, int]) -> None: ...
    def hint(self, hint: Hint) -> None: ...
    def move(self, destination: int, source: int, note: str) -> None: ...
    def call(self, routine: Routine) -> None: ...
    def loop_start(self, loop: Loop) -> None: ...
    def loop_end(self, loop: Loop) -> None: ...
    def finish(self) -> Section: ...


@runtime_checkable
class VectorPrinter(Protocol):
    def vectors(self, code: VectorCode, variables: Mapping[Variable, int], busy: Sequence[int]) -> None:
        """It may use the general registers that are not `busy`."""


class Target(ABC):
    """What formulas, fields and the files of an output need to know of a target."""

    name: ClassVar[str]
    width: ClassVar[int]
    template: ClassVar[str]
    """The Jinja2 frame of its generated files."""
    suffix: ClassVar[str] = ".S"
    select_instruction: ClassVar[str]
    """The name by which users ask for its native select, in place of masks. Empty if it has none."""
    shifts_by_one: ClassVar[bool] = False
    """Whether a shift takes an instruction for each bit. If so it lowers `halve_chain`, and else `rotate`."""
    flash_bytes: ClassVar[int | None] = None
    ram_bytes: ClassVar[int | None] = None
    """The part's memories, where the target names one part."""
    has_little_ram: ClassVar[bool] = False
    """Whether its parts commonly have only a few kilobytes, so that stack is worth more than a few cycles."""
    table_address_bits: ClassVar[int] = 0
    """Where flash has addresses of its own, the size of the integer that holds one. Else tables have plain pointers."""
    multiplies_and_adds: ClassVar[bool] = False
    """Whether `x + y*z` is one instruction of fixed time, which beats masking y when z is a bit."""
    multiplies_at_once: ClassVar[bool] = False
    """Whether the low word of a product takes no longer than a sum, which beats masks for a factor of 0, 1 or -1."""
    has_vectors: ClassVar[bool] = False
    """Whether it computes in unsaturated limbs, for the primes that suit them. It then has `order_vectors`."""
    divsteps_from_bits: ClassVar[int] = 88
    """The size of prime from which divsteps invert sooner than Fermat's power. A quick multiplier makes it larger."""
    wiping: ClassVar[str] = "Secrets are wiped from the stack and the registers before a function returns."
    """What a library's header promises."""
    refused_options: ClassVar[Mapping[str, str]] = {}
    """Fields of `Options` that mean nothing here, each with the cause."""
    refused_layouts: ClassVar[Mapping[str, str]] = {}
    """The same for the values of `--layout`."""
    c_preamble: ClassVar[str] = ""
    """A template of the runtime that keeps this target's compilers out of trouble in the C of an Edwards curve."""

    @property
    def multiplies_in_c(self) -> bool:
        """Not where the multiplier is a peripheral: a compiler reaches that through its support library."""
        return architecture_of(self.name).multiplier_base is None

    reserved: list[str]
    untouched: list[str]
    """The reserved registers, and any others that the budget leaves out."""
    cflags: list[str]
    budget: str
    """The budget in words, such as "12 registers, FPU"."""
    multiplier_base: int | None = None
    masks_interrupts: bool | None = None
    """Where the multiplier is a peripheral: its address, and whether interrupts are off while it is in use."""

    @abstractmethod
    def __init__(self, registers: int | None, reserve: Sequence[str], fpu: bool) -> None:
        """Raises `RequestError` for a budget that the target cannot work in."""

    @abstractmethod
    def compiler(self, field: Field, symbol: str, goal: str) -> Compiler:
        """The way of compiling formulas that suits it."""

    @abstractmethod
    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        """The ways to form products that suit it."""


class Language(Target):
    """A target that prints routines as they are, and leaves order and registers to a compiler."""

    @abstractmethod
    def sections(self, exported: Sequence[Routine]) -> list[Section]:
        """The routines and all that they call."""


class Machine(Target):
    """A processor under one register budget."""

    plans_of: ClassVar[str] = ""
    """Another target whose shipped plans are also this one's."""
    return_address_words: ClassVar[int] = 0
    """What a call pushes. Subroutines then have frames of their own. With 0, a call sets a link register, and they
    work in the frame of their exported function."""
    saved_vector_words: ClassVar[int] = 0
    """The most that a function pushes of its vector registers."""
    doubles: Sequence[int] = ()
    """The 64-bit vector registers that generated code may use."""
    fixed_registers: int = 0
    """Those that count towards a budget, but have one use and are not among `registers`."""
    name_registers = staticmethod(name_registers)

    registers: list[int]
    """The registers that generated code may use, those with the shortest encodings first."""
    cached: int
    """Words of each operand that a caching schedule can hold."""
    spill_registers: int
    """Spill slots that are not in memory."""

    @property
    def register_count(self) -> int:
        """As `--registers` counts them."""
        return len(self.registers) + self.fixed_registers

    def multiplier(self, schedules: Mapping[str, Schedule], variant: Sequence[str], goal: str) -> Multiplier:
        return Multiplier(self.register_count, self.cached, schedules, variant)

    def order_vectors(self, piece: VectorPiece, searcher: Searcher) -> VectorCode:
        raise NotImplementedError(f"{self.name} has no vector unit")

    @abstractmethod
    def lower(self, block: Block, schedules: Mapping[str, Schedule], hot: bool) -> dict[str, Graph]:
        """The block in this target's instructions, in each way that is worth a search."""

    @abstractmethod
    def costs(self, graphs: Sequence[Graph], hot: bool, saves_registers: bool) -> Costs:
        """The costs of a piece, which with `saves_registers` is a whole exported function."""

    def cheapest_registers(self, count: int) -> list[int]:
        """The registers that cost an exported function least to use."""
        return self.registers[:count]

    @abstractmethod
    def convention(self, variables: Sequence[Variable], link: Variable | None) -> dict[Variable, int]:
        """The registers of a routine's parameters, or of its results. Only subroutines have a `link`."""

    @abstractmethod
    def printer(
        self, routine: Routine, exported: bool, frame: Frame, spills: int, printed: Mapping[Routine, Section]
    ) -> Printer:
        """`spills` is the number of spill slots in use. What the routine calls is among the `printed`."""


def checked_count(wanted: int | None, available: int, fewest: int, most: int) -> int:
    """The size of a register budget. `available` are those of the `most` there are that are not reserved."""
    if available < fewest:
        raise RequestError(
            f"that leaves {available} registers, and kernels need {fewest}. Reserve at most {most - fewest}"
        )
    if wanted is None:
        return available
    if wanted < fewest:
        raise RequestError(f"{wanted} registers are too few: kernels need {fewest}. Use --registers {fewest}")
    if wanted > available:
        raise RequestError(f"{wanted} registers are too many: {available} are available. Use --registers {available}")
    return wanted
