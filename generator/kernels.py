"""The field operations that `limbsmith kernel` exports, each as a routine."""

from __future__ import annotations

from collections.abc import Callable

from .dsl.compiler import Compiler
from .dsl.formula import Element, Formula
from .dsl.jobs import Job
from .dsl.program import Piece, Routine, Step, piece
from .dsl.transfers import word_from_bytes, word_to_bytes
from .dsl.words import Array, Block, Condition, Number, Place, Variable, results
from .fields.products import Multiplier

FORMULAS: dict[str, tuple[str, Callable[..., Element]]] = {
    "mul": ("ab", lambda a, b: a * b),
    "sqr": ("a", lambda a: a * a),
    "add": ("ab", lambda a, b: a + b),
    "sub": ("ab", lambda a, b: a - b),
    "neg": ("a", lambda a: -a),
    "freeze": ("a", lambda a: a.frozen()),
}
"""The operations that are one short formula: their operands, and that formula."""

OPERATIONS = (
    "mul",
    "sqr",
    "add",
    "sub",
    "neg",
    "mul-word",
    "select",
    "swap",
    "freeze",
    "from-bytes",
    "to-bytes",
    "invert",
    "mul-wide",
    "sqr-wide",
)


class Kernel:
    """Writes one exported operation."""

    def __init__(self, compiler: Compiler, flag: Condition) -> None:
        self.compiler, self.field, self.flag = compiler, compiler.field, flag
        self.parameters: list[Variable] = []

    def routine(self, op: str) -> Routine:
        special = {
            "mul-word": self._multiply_by_word,
            "select": self._select,
            "swap": self._swap,
            "from-bytes": self._from_bytes,
            "to-bytes": self._to_bytes,
        }
        if op in FORMULAS:
            steps: list[Step] = [self._formula(*FORMULAS[op])]
        elif op in special:
            steps = [piece("", self.field.width, special[op], hot=True)]
        else:
            steps = self._invert()
        return Routine(self.compiler.symbol, op, self.parameters, steps)

    def _word(self, name: str) -> Variable:
        self.parameters.append(Variable(name))
        return self.parameters[-1]

    def _arrays(self, *names: str) -> list[Array]:
        return [Array(name, self.field.words, self._word(name), shared=True) for name in names]

    def _formula(self, operands: str, compute: Callable[..., Element]) -> Piece:
        r, *arrays = self._arrays("r", *operands)
        formula = Formula(self.field)
        sources: dict[Element, Place] = {formula.input(array.name): array for array in arrays}
        result = compute(*sources).named("result")
        return Job(formula.needed_for([result]), sources, [(result, r)], hot=True).piece()

    def _multiply_by_word(self, block: Block) -> None:
        r, a = self._arrays("r", "a")
        block.write(r, self.field.multiply_by_word(block, block.read(a), [block.get(self._word("w"))]))

    def _set_flag(self, block: Block) -> None:
        block.set_condition(self.flag, block.get(self._word("flag")))

    def _select(self, block: Block) -> None:
        r, a, b = self._arrays("r", "a", "b")
        self._set_flag(block)
        block.write(r, [block.select(self.flag, y, x) for x, y in zip(block.read(a), block.read(b))])

    def _swap(self, block: Block) -> None:
        a, b = self._arrays("a", "b")
        self._set_flag(block)
        for i, pair in enumerate(zip(block.read(a), block.read(b))):
            for array, word in zip((a, b), block.swap(self.flag, *pair)):
                block.store(array, i, word)

    def _from_bytes(self, block: Block) -> None:
        r, source = self._arrays("r", "bytes")
        block.write(r, [word_from_bytes(block, source, i) for i in range(self.field.words)])

    def _to_bytes(self, block: Block) -> None:
        destination, a = self._arrays("bytes", "a")
        formula = Formula(self.field)
        words: Number = block.read(a)
        for element in formula.needed_for([formula.input("a").frozen()]):
            assert element.method
            block.next_operation()
            words = element.method.variants[""](block, words)
        for i, word in enumerate(words):
            word_to_bytes(block, destination, i, word)

    def _invert(self) -> list[Step]:
        """Fermat's a^(p-2), on a copy in the frame, where the shared subroutines work."""
        r, a = self._arrays("r", "a")
        width, kept = self.field.width, Variable.in_frame("r")
        base, result = self.compiler.array("a"), self.compiler.array("result")

        def copy_in(block: Block) -> None:
            block.set(kept, block.address(r))
            block.write(base, block.read(a))

        element = Formula(self.field).input("a")
        power = self.compiler.compile({element: base}, [((element ** (self.field.prime - 2)).named("result"), result)])
        self.compiler.finish()
        copy_out = piece(
            "Copy the result", width, lambda block: block.write(Array("r", r.words, kept), block.read(result))
        )
        return [piece("Copy a", width, copy_in), *power, copy_out]


def wide_routine(symbol: str, op: str, words: int, width: int, multiplier: Multiplier) -> Routine:
    """The product of two integers, or the square of one, with no reduction."""
    sizes = {"r": 2 * words, "a": words} | ({"b": words} if op == "mul-wide" else {})
    pointers = [Variable(name) for name in sizes]
    r, *operands = (Array(each.name, sizes[each.name], each, shared=True) for each in pointers)
    blocks = {}
    for name, product in (multiplier.multiplies() if op == "mul-wide" else multiplier.squares()).items():
        blocks[name] = block = Block(width)
        block.write(r, results(product(block, *map(block.read, operands))))
    return Routine(symbol, op, pointers, [Piece("", blocks, hot=True, computes=f"{op}, {words} words")])
