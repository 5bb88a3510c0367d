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
        turns, turn = (words * size, one_byte) if self.by_bytes else (words, one_word)
        return counted(name, self.width, index, turns, [piece(title, self.width, turn)])


def read_bytes(width: int, *transfers: tuple[Array, Array], name: str = "read") -> list[Step]:
    """One loop that fills each (array, byte string) pair's array. All have the same length."""
    index = Variable("i")

    def one_word(destination: Array, source: Array, block: Block) -> None:
        word = word_from_bytes(block, block.window(source, block.get(index)), 0)
        block.store(block.window(destination, block.get(index)), 0, word)

    # A piece for each transfer, so that only two addresses are in use at a time.
    body: list[Step] = [
        piece(f"Read {source.name} byte by byte: it may be unaligned", width, partial(one_word, destination, source))
        for destination, source in transfers
    ]
    return counted(name, width, index, transfers[0][0].words, body)


def write_bytes(width: int, destination: Array, source: Array, seen: Variable | None = None) -> list[Step]:
    """A loop that writes `source` as a byte string, and ORs each of its words into `seen`."""
    index = Variable("i")

    def one_word(block: Block) -> None:
        word = block.load(block.window(source, block.get(index)), 0)
        word_to_bytes(block, block.window(destination, block.get(index)), 0, word)
        if seen:
            block.set(seen, block.or_(block.get(seen), word, seen.name))

    body = piece("Write the bytes one by one: they may be unaligned", width, one_word)
    return counted("write", width, index, source.words, [body])


def read_single_bytes(width: int, *transfers: tuple[Array, Array]) -> list[Step]:
    """As `read_bytes`, in less code and more time. The frame has to be little-endian memory."""
    index, names = Variable("i"), " and ".join(source.name for _, source in transfers)

    def one_byte(block: Block) -> None:
        for destination, source in transfers:
            _move_byte(block, destination, source, index)

    body = piece(f"Read {names} byte by byte: they may be unaligned", width, one_byte)
    return counted("read", width, index, transfers[0][0].words * width // 8, [body])


def write_single_bytes(width: int, destination: Array, source: Array, seen: Variable) -> list[Step]:
    """The same for `write_bytes`."""
    index = Variable("i")

    def one_byte(block: Block) -> None:
        block.set(seen, block.or_(block.get(seen), _move_byte(block, destination, source, index), seen.name))

    body = piece("Write the bytes one by one: they may be unaligned", width, one_byte)
    return counted("write", width, index, source.words * width // 8, [body])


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
