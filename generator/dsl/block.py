"""Builds the straight-line graphs of the word-level language.

A `Block` records what is computed; the order in which it was written is only a starting point for the search.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .words import (
    Array,
    Cell,
    Column,
    Condition,
    Node,
    Number,
    Place,
    Pointer,
    Table,
    Variable,
    Word,
    fits_word,
    stripes,
)

if TYPE_CHECKING:
    from .program import Routine


class Block:
    """Builds one straight-line graph. Arithmetic wraps at `width` bits."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.ones = (1 << width) - 1
        self.nodes: list[Node] = []
        self.columns: list[Column] = []
        self.reads: dict[Variable, Word] = {}
        self.writes: dict[Variable, Word] = {}
        self.strict_orders: list[list[Node]] = []
        """For each multiplication whose products must not wait for addends, those products in order."""
        self.claims: list[str] = []
        """Hints that tell the verifier what the tagged words will be."""
        self.operand_names: dict[Word, str] = {}
        """What hints call the current operation's operands, by their first words."""
        self.congruent_to = ""
        """A number that the current operation's result is to be proved from, in place of its operands."""
        self.taken: list[Word] = []
        """The words that it reads from a table, in order."""
        self.keeps_order = False
        """Whether its operations have to be done as they were written, and not in the order that a search likes."""
        self.prompt: list[Word] = []
        """Words that such a block computes where they were written, even on targets that wait until one is needed."""
        self._names = self._parts = 0
        self._constants: dict[int, Word] = {}
        self._memory: dict[Cell, Word] = {}
        self._last_carry: list[Node] = []
        self._last_condition: list[Node] = []
        self._operation = self._sweep = 0

    @property
    def arrays(self) -> list[Array]:
        """The arrays that the block reads, writes or takes the address of."""
        cells = [*self._memory, *(cell for node in self.nodes for cell in (node.cell, *node.arguments) if cell)]
        return list(dict.fromkeys(cell.array for cell in cells))

    def next_operation(self, operands: Mapping[str, Number] | None = None) -> None:
        """Mark the start of a field operation, so that the search can interleave it with its neighbour."""
        self._operation, self._sweep = self._operation + 1, 0
        self.operand_names = {words[0]: name for name, words in (operands or {}).items()}
        self.congruent_to = ""

    def merge_passes(self) -> None:
        """Have the search start from an order in which all passes so far advance together, a word at a time."""
        members: list[Column | Node] = [*self.columns, *self.nodes]
        for each in members:
            if each.position:
                each.position = 0, 0, each.position[2]

    def next_part(self) -> int:
        """The number of a new multiplication, counted from 0."""
        self._parts += 1
        return self._parts - 1

    def fresh_name(self, stem: str) -> str:
        """A name for a hint that is this block's own."""
        self._names += 1
        return f"_{stem}{self._names}"

    def claim(self, kind: str, name: str, words: Sequence[Word], statement: str = "", shape: str = "") -> None:
        """Tag a number for the verifier, which proves `statement` about it and from then on uses only that."""
        self.claims.append(f"{kind} {name}[{shape or len(words)}] {statement}".strip())
        for i, word in enumerate(words):
            word.tags.append(f"{name}[{i}]")

    def _next_sweep(self) -> tuple[int, int]:
        self._sweep += 1
        return self._operation, self._sweep

    def _emit(self, op: str, *inputs: Word, note: str = "", amount: int = 0) -> Word:
        result = Word(note)
        self.nodes.append(Node(op, list(inputs), result, note, amount))
        return result

    # Constants, variables and memory

    def constant(self, value: int) -> Word:
        value &= self.ones
        return self._constants.setdefault(value, Word(str(value) if value < 1 << 20 else hex(value), constant=value))

    def constants(self, value: int, words: int) -> Number:
        return [self.constant(value >> self.width * i) for i in range(words)]

    def get(self, variable: Variable) -> Word:
        if variable.home and fits_word(variable, self.width):
            word = self.load(variable.home, 0)
            word.name = variable.name if word.cell else word.name
            return word
        if variable in self.writes:
            return self.writes[variable]
        return self.reads.setdefault(variable, Word(variable.name, variable=variable))

    def set(self, variable: Variable, word: Word) -> None:
        if variable.home and fits_word(variable, self.width):
            self.store(variable.home, 0, word, variable.name)
        elif word in self.writes.values():
            self.writes[variable] = self.copy(word)
        else:
            self.writes[variable] = word

    def _cell(self, array: Array, offset: int, size: int) -> Cell:
        return Cell(array, array.start + offset, size, self.get(array.pointer) if array.pointer else None)

    def _load(self, cell: Cell, name: str) -> Word:
        return self._memory.setdefault(cell, Word(name, cell=cell))

    def _store(self, cell: Cell, word: Word, note: str) -> None:
        self.nodes.append(Node("store", [word], note=note, cell=cell))
        self._memory[cell] = word

    def load(self, array: Array, index: int) -> Word:
        size = self.width // 8
        return self._load(self._cell(array, index * size, size), f"{array.name}[{index}]")

    def store(self, array: Array, index: int, word: Word, note: str = "") -> None:
        size = self.width // 8
        self._store(self._cell(array, index * size, size), word, note or f"{array.name}[{index}]")

    def load_byte(self, array: Array, index: int) -> Word:
        return self._load(self._cell(array, index, 1), f"byte {index} of {array.name}")

    def store_byte(self, array: Array, index: int, word: Word) -> None:
        self._store(self._cell(array, index, 1), word, f"byte {index} of {array.name}")

    def address(self, array: Array) -> Word:
        if array.pointer:
            pointer = self.get(array.pointer)
            return self.add(pointer, self.constant(array.start), f"address of {array.name}") if array.start else pointer
        result = self._emit("address", note=f"address of {array.name}")
        self.nodes[-1].cell = Cell(array, 0, 0)
        return result

    def window(self, array: Array, index: Word, words: int = 1) -> Array:
        """Group number `index` of `words` words (a power of two). The index has to be public.

        A block must not write a word through one view of an array and read it through another.
        """
        return self._view(array, index, (words * self.width // 8).bit_length() - 1, words)

    def byte_window(self, array: Array, index: Word) -> Array:
        """The same for a byte string, from the byte with that index."""
        return self._view(array, index, 0, 1)

    def _view(self, array: Array, index: Word, shift: int, words: int) -> Array:
        scaled, name = self.shift_left(index, shift), f"{array.name}+{index.name}"
        pointer = Pointer(name)
        self.reads[pointer] = self.add(self.address(array), scaled, f"address of {name}")
        return Array(name, words, pointer)

    def take(self, table: Table, count: int, name: str = "") -> Number:
        """The next words of a table, which then points past them."""
        start, size = self.get(table), self.width // 8
        array = Array(name or table.name, count, table)
        words = [self._load(Cell(array, i * size, size, start), f"{array.name}[{i}]") for i in range(count)]
        self.advance(table, count)
        self.taken += words
        return words

    def advance(self, pointer: Pointer, words: int) -> None:
        """Move a table, or a pointer that fits a word. It has to stay within its array, or just past it."""
        distance = abs(words) * self.width // 8
        move = self.add if words > 0 else self.subtract
        self.set(pointer, move(self.get(pointer), Word(str(distance), constant=distance), f"move {pointer.name}"))

    def read(self, place: Place, name: str = "") -> Number:
        """All words of a place. Comments call them `name`, if one is given."""
        if isinstance(place, Array):
            words = [self.load(place, i) for i in range(place.words)]
        else:
            words = [self.get(variable) for variable in place]
        for i, word in enumerate(words if name else []):
            word.name = f"{name}[{i}]"
        return words

    def write(self, place: Place, words: Sequence[Word], name: str = "") -> None:
        for i, word in enumerate(words):
            if isinstance(place, Array):
                self.store(place, i, word, name and f"{name}[{i}]")
            else:
                self.set(place[i], word)

    def loaded_again(self, word: Word) -> Word:
        """A second load of a word, which the first one's register cannot serve."""
        return Word(word.name, cell=word.cell) if word.cell else word

    # Calls

    def in_memory(self, words: Sequence[Word], name: str) -> Cell:
        """Where a callee finds these words: where they were loaded from, or else in a new array."""
        size, first = self.width // 8, words[0].cell
        if first and all(word.cell == replace(first, offset=first.offset + i * size) for i, word in enumerate(words)):
            return replace(first, size=len(words) * size)
        array = Array(name, len(words))
        self.write(array, words)
        return self.cells(array, 0, len(words))

    def cells(self, array: Array, start: int, words: int) -> Cell:
        return self._cell(array, start * self.width // 8, words * self.width // 8)

    def call(self, routine: Routine, result: Cell, *operands: Cell) -> None:
        """Call a subroutine that takes a pointer to each. It may overwrite every register."""
        node = Node("call", [], callee=routine, arguments=(result, *operands), position=(*self._next_sweep(), 0))
        self.nodes.append(node)
        self._memory = {cell: word for cell, word in self._memory.items() if not cell.may_overlap(result)}

    # Single words

    def copy(self, x: Word) -> Word:
        return self._emit("copy", x, note=x.name)

    def computed(self, x: Word) -> Word:
        """The word as the result of an instruction, which is all that a hint can name."""
        source = x
        while column := next((each for each in self.columns if each.result is source), None):
            if len(column.terms) > 1 or any(column in (node.column, node.carry) for node in self.nodes):
                return x
            source = column.terms[0] if column.terms else self.constant(0)
        return self.copy(x) if source.cell or source.variable or source.constant is not None else x

    def add(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("add", x, y, note=note)

    def subtract(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("subtract", x, y, note=note)

    def multiply_low(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("multiply-low", x, y, note=note)

    def multiply_add(self, x: Word, y: Word, z: Word, note: str = "") -> Word:
        """`x + y*z`. Only for targets that have `multiplies_and_adds`."""
        return self._emit("multiply-add", x, y, z, note=note)

    def bit(self, x: Word, position: int, note: str = "") -> Word:
        """One bit of `x`, as 0 or 1. Only for targets that have `multiplies_and_adds`."""
        return self._emit("bit", x, note=note, amount=position)

    def and_(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("and", x, y, note=note)

    def and_not(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("and-not", x, y, note=note)

    def or_(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("or", x, y, note=note)

    def xor(self, x: Word, y: Word, note: str = "") -> Word:
        return self._emit("xor", x, y, note=note)

    def shift_left(self, x: Word, amount: int) -> Word:
        return self._emit("shift-left", x, amount=amount) if amount else x

    def shift_right(self, x: Word, amount: int) -> Word:
        return self._emit("shift-right", x, amount=amount) if amount else x

    def shift_signed(self, x: Word, amount: int) -> Word:
        """Shift right, and copy the top bit. Only for words of 32 bits."""
        return self._emit("shift-signed", x, amount=amount)

    def rotate(self, x: Word, amount: int) -> Word:
        """Rotate right."""
        return self._emit("rotate", x, amount=amount) if amount else x

    def rotate_right(self, x: Word, amount: Word) -> Word:
        """Bring bit number `amount`, which is public and taken modulo the width, to bit 0. Use no other bit."""
        return self._emit("rotate-right", x, amount)

    def top_bit_mask(self, x: Word) -> Word:
        """All ones if the top bit is set, else zero."""
        return self._emit("shift-signed", x, amount=self.width - 1)

    def low_bit_mask(self, x: Word, note: str = "") -> Word:
        """All ones if bit 0 is set, else zero."""
        return self._emit("low-bit-mask", x, note=note)

    # Carries

    def _flagged(self, op: str, *inputs: Word, note: str) -> Word:
        result = self._emit(op, *inputs, note=note)
        self.nodes[-1].after = self._last_carry
        self._last_carry = [self.nodes[-1]]
        return result

    def _chain(self, op: str, xs: Sequence[Word], ys: Sequence[Word], note: str) -> Number:
        sweep, results = self._next_sweep(), []
        for i, x in enumerate(xs):
            y = ys[i] if i < len(ys) else self.constant(0)
            results.append(self._flagged(f"{op}-{'next' if i else 'first'}", x, y, note=note.format(i=i)))
            self.nodes[-1].position = (*sweep, i)
        return results

    def add_chain(self, xs: Sequence[Word], ys: Sequence[Word], note: str = "") -> Number:
        """`xs + ys`, as long as `xs`. `{i}` in the note stands for the word's index."""
        return self._chain("add", xs, ys, note)

    def subtract_chain(self, xs: Sequence[Word], ys: Sequence[Word], note: str = "") -> Number:
        """`xs - ys`, as long as `xs`."""
        return self._chain("subtract", xs, ys, note)

    def halve_chain(self, xs: Sequence[Word], note: str = "") -> Number:
        """`xs >> 1`, for targets that shift by one: from the top down, each word's low bit goes through the carry."""
        return self._chain("halve", xs[::-1], [], note)[::-1]

    def borrow_mask(self) -> Word:
        """All ones if the latest `subtract_chain` borrowed, else zero."""
        last = self._last_carry[0].result
        assert last is not None
        return self._flagged("subtract-next", last, last, note="all ones on borrow")

    def count_down(self, counter: Variable) -> None:
        """Decrement a loop's counter. The loop goes on unless this borrows."""
        self.set(counter, self.subtract_chain([self.get(counter)], [self.constant(1)], counter.name)[0])

    # Selects

    def set_condition(self, condition: Condition, x: Word) -> None:
        """Make bit 0 of `x` the condition."""
        if condition.is_balanced:
            one = self.constant(1)
            named = self.and_(x, one, condition.name)
            mask = self.multiply_low(self.add(named, one), self._stripes, f"0xa..a if {condition.name}, else 0x5..5")
        else:
            named = mask = self.low_bit_mask(x, f"all ones if {condition.name}")
        named.tags.append(condition.name)
        if condition.mask:
            self.set(condition.mask, mask)
        else:
            self._emit("set-condition", mask, note=f"select flags = {condition.name}")
            self._last_condition = [self.nodes[-1]]

    def select(self, condition: Condition, if_set: Word, if_clear: Word) -> Word:
        note = f"{condition.name} ? {if_set.name} : {if_clear.name}"
        if condition.mask and condition.is_balanced:
            # Half of the bits are exchanged. The mask then takes those back, or else exchanges the other half.
            difference = self.xor(if_set, if_clear, f"{if_set.name} ^ {if_clear.name}")
            mixed = self.xor(if_clear, self.and_(difference, self._stripes))
            return self.xor(mixed, self.and_(difference, self.get(condition.mask)), note)
        if condition.mask:
            return self.xor(if_clear, self._masked_difference(condition.mask, if_set, if_clear), note)
        result = self._emit("select", if_set, if_clear, note=note)
        self.nodes[-1].after = self._last_condition
        return result

    def swap(self, condition: Condition, x: Word, y: Word) -> tuple[Word, Word]:
        if not condition.mask or condition.is_balanced:
            return self.select(condition, y, x), self.select(condition, x, y)
        difference = self._masked_difference(condition.mask, x, y)
        return self.xor(x, difference, f"new {x.name}"), self.xor(y, difference, f"new {y.name}")

    @property
    def _stripes(self) -> Word:
        return self.constant(stripes(self.width))

    def _masked_difference(self, mask: Variable, x: Word, y: Word) -> Word:
        return self.and_(self.xor(x, y, f"{x.name} ^ {y.name}"), self.get(mask))

    # Sums of products

    def sum(self, length: int, name: str) -> list[Column]:
        """The columns of a new `length`-word sum, lowest first. The top one wraps."""
        sweep = self._next_sweep()
        columns: list[Column] = []
        for i in reversed(range(length)):
            columns.insert(0, Column(Word(f"{name}[{i}]"), columns[0] if columns else None, (*sweep, i)))
        self.columns += columns
        return columns

    def add_term(self, column: Column, x: Word) -> None:
        column.terms.append(self.copy(x) if x in column.terms else x)

    def add_numbers(self, columns: Sequence[Column], *numbers: Sequence[Word]) -> None:
        """Add each number's words to the columns, as far as both go."""
        for number in numbers:
            for column, word in zip(columns, number):
                self.add_term(column, word)

    def column_beside(self, column: Column, name: str, rank: int) -> Column:
        """A second column of the same weight, for sums that start from the first one's result."""
        self.columns.append(Column(Word(name), None, (*column.position[:2], rank)))
        return self.columns[-1]

    def add_product(self, column: Column, x: Word, y: Word, carry: Column | None = None) -> Node:
        """Add the low half of `x*y` to a column, and the high half to `carry` or the next column."""
        node = Node("product", [x, y], note=f"{x.name}*{y.name}", column=column, position=column.position)
        node.carry = carry or column.carry
        self.nodes.append(node)
        return node
