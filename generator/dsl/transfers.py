"""Byte conversion, copying and wiping, written in the word-level language."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .block import Block
from .program import Routine, Step, counted, piece
from .words import Array, Variable, Word

WIPE_UNROLL = 8
"""Words cleared in one turn of the wiping loop."""
MOST_WIPE_TURNS = 256
NARROWEST_ADDRESS = 16


def _bytes_of_word(block: Block, index: int, length: int | None) -> range:
    """The bytes of a string that belong to one word. A string of a given `length` may end inside the word."""
    size = block.width // 8
    return range(index * size, min((index + 1) * size, length or (index + 1) * size))


def _is_one_transfer(block: Block, string: Array, index: int, length: int | None) -> bool:
    return string.in_words and 8 * len(_bytes_of_word(block, index, length)) == block.width


def word_from_bytes(block: Block, source: Array, index: int, length: int | None = None) -> Word:
    """Little-endian word `index` of a byte string, which may be unaligned."""
    first, *others = _bytes_of_word(block, index, length)
    if _is_one_transfer(block, source, index, length):
        return block.load(source, index)
    word = block.load_byte(source, first)
    for at in others:
        word = block.or_(word, block.shift_left(block.load_byte(source, at), 8 * (at - first)))
    return word


def word_to_bytes(block: Block, destination: Array, index: int, word: Word, length: int | None = None) -> None:
    if _is_one_transfer(block, destination, index, length):
        block.store(destination, index, word)
        return
    for i, at in enumerate(_bytes_of_word(block, index, length)):
        block.store_byte(destination, at, block.shift_right(word, 8 * i))


def bits_from(block: Block, words: Sequence[Word], start: int) -> Word:
    """One word of a number, from bit `start` up."""
    index, shift = divmod(start, block.width)
    word = block.shift_right(words[index], shift)
    if shift and index + 1 < len(words):
        return block.or_(word, block.shift_left(words[index + 1], block.width - shift))
    return word


@dataclass(frozen=True)
class Strings:
    """Moves words between byte strings and arrays in the frame."""

    width: int
    by_bytes: bool
    """Whether to copy single bytes, which takes less code and more time. The frame has to be little-endian memory."""

    def read(self, array: Array, string: Array, words: int, first: int = 0) -> list[Step]:
        """Fill so many low words of the array, from the string's word `first` up."""

        def move(block: Block, to: Array, source: Array) -> None:
            block.store(to, 0, word_from_bytes(block, source, first))

        return self._loop(f"read_{string.name}", array, string, words, first, move)

    def write(self, string: Array, array: Array) -> list[Step]:
        """Fill the string from the array's low words."""

        def move(block: Block, to: Array, source: Array) -> None:
            word_to_bytes(block, to, 0, block.load(source, 0))

        return self._loop(f"write_{string.name}", string, array, string.words, 0, move)

    def read_together(self, *transfers: tuple[Array, Array], name: str = "read") -> list[Step]:
        """One loop that fills each (array, string) pair's array. All have the same length."""
        index = Variable("i")

        def one_byte(block: Block) -> None:
            for array, string in transfers:
                _move_byte(block, array, string, index)

        def one_word(array: Array, string: Array, block: Block) -> None:
            word = word_from_bytes(block, block.window(string, block.get(index)), 0)
            block.store(block.window(array, block.get(index)), 0, word)

        body: list[Step]
        if self.by_bytes:
            names = " and ".join(string.name for _, string in transfers)
            body = [piece(f"Read {names} byte by byte: they may be unaligned", self.width, one_byte)]
        else:
            # A piece for each transfer, so that only two addresses are in use at a time.
            title = "Read {} byte by byte: it may be unaligned"
            body = [piece(title.format(each[1].name), self.width, partial(one_word, *each)) for each in transfers]
        return counted(name, self.width, index, self._turns(transfers[0][0].words), body)

    def write_seeing(self, string: Array, array: Array, seen: Variable) -> list[Step]:
        """Fill the string from the whole array, and OR all that is written into `seen`."""
        index = Variable("i")

        def one_byte(block: Block) -> None:
            block.set(seen, block.or_(block.get(seen), _move_byte(block, string, array, index), seen.name))

        def one_word(block: Block) -> None:
            word = block.load(block.window(array, block.get(index)), 0)
            word_to_bytes(block, block.window(string, block.get(index)), 0, word)
            block.set(seen, block.or_(block.get(seen), word, seen.name))

        turn = one_byte if self.by_bytes else one_word
        body = piece("Write the bytes one by one: they may be unaligned", self.width, turn)
        return counted("write", self.width, index, self._turns(array.words), [body])

    def copy(self, destination: Array, string: Array) -> list[Step]:
        """From one string to another."""
        return replace(self, by_bytes=True).read(destination, string, string.words)

    def as_words(self, string: Array) -> tuple[list[Step], Array]:
        """An array of the string's words, and the steps that fill it. Where a word is a byte, there are none."""
        if self.width == 8:
            return [], string
        array = Array(f"words of {string.name}", string.words)
        return self.read(array, string, string.words), array

    def _loop(
        self, name: str, to: Array, source: Array, words: int, first: int, move: Callable[[Block, Array, Array], None]
    ) -> list[Step]:
        size, index = self.width // 8, Variable("i")

        def all_bytes(block: Block) -> None:
            for i in range(words * size):
                block.store_byte(to, i, block.load_byte(source, first * size + i))

        def one_byte(block: Block) -> None:
            _move_byte(block, to, source, index, first * size)

        def one_word(block: Block) -> None:
            move(block, block.window(to, block.get(index)), block.window(source, block.get(index)))

        title = f"Copy {source.name} to {to.name}, byte by byte: a string may be unaligned"
        if not words:
            return []
        # Addresses that take two words are dear to index. Such targets step through them, and roll straight code.
        if self.width < NARROWEST_ADDRESS:
            return [piece(title, self.width, all_bytes)]
        body = piece(title, self.width, one_byte if self.by_bytes else one_word)
        return counted(name, self.width, index, self._turns(words), [body])

    def _turns(self, words: int) -> int:
        return words * self.width // 8 if self.by_bytes else words


def _move_byte(block: Block, to: Array, source: Array, index: Variable, offset: int = 0) -> Word:
    byte = block.load_byte(block.byte_window(source, block.get(index)), offset)
    block.store_byte(block.byte_window(to, block.get(index)), 0, byte)
    return byte


def wipe(width: int, array: Array, unroll: int = WIPE_UNROLL) -> list[Step]:
    """Clear an array whose length is a multiple of `unroll`, which is a power of two."""
    index = Variable("i")

    def clear(block: Block) -> None:
        window = block.window(array, block.get(index), unroll)
        block.write(window, [block.constant(0)] * unroll)

    return counted("wipe", width, index, array.words // unroll, [piece("Wipe the frame", width, clear)])


def scrubbing(symbol: str, width: int, size: int, compiled: bool) -> Routine:
    """A routine that does nothing but clear a frame of at least `size` bytes, and then the registers."""
    words, unroll = -(-8 * size // width), WIPE_UNROLL
    # One word counts the turns. Few of them also make the frame's size a constant that instructions can hold.
    while words > unroll * MOST_WIPE_TURNS:
        unroll *= 2
    stack, summary = Array("dead stack", words + -words % unroll), "clear the stack and the scratch registers"
    if compiled:
        # A compiler would drop a loop like ours. One store gives the routine a frame, which `wipes` clears for good.
        touch = piece("", width, lambda block: block.store(stack, 0, block.constant(0)))
        return Routine(symbol, summary, [], [touch], wipes=True)
    return Routine(symbol, summary, [], wipe(width, stack, unroll), scrubs=True)
