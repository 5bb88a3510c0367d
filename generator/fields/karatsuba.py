"""One level of subtractive Karatsuba: three half products, and no branch."""

from __future__ import annotations

from collections.abc import Callable

from ..dsl.words import Block, Number, Word, results
from .numbers import Bounded, exactly, padded


def karatsuba(block: Block, multiply: Callable[..., Bounded], *factors: Bounded) -> Number:
    """The product of two numbers of one length, or the square of one. `multiply` does the halves.

    The middle term a0*b1 + a1*b0 is a0*b0 + a1*b1 - (a0 - a1)*(b0 - b1).
    """
    n = len(factors[0].words)
    h = (n + 1) // 2
    lows, highs = [each.part(0, h) for each in factors], [each.part(h) for each in factors]
    low, high = multiply(block, *lows), multiply(block, *highs)
    distances, signs = zip(*(_distance(block, *halves) for halves in zip(lows, highs)))
    third = multiply(block, *distances)

    # The third product is subtracted if the signs agree, as its complement plus one.
    one = subtracts = block.constant(1)
    mask = block.constant(block.ones)
    if len(signs) == 2:
        first, second = (block.and_(each, one, "sign") for each in signs)
        subtracts = block.xor(block.xor(first, second), one, "1 if the signs agree")
        mask = block.low_bit_mask(subtracts, "all ones if the signs agree")
    signed = [block.xor(word, mask, f"{word.name} with its sign") for word in third.words[: n + 1]]
    columns = block.sum(n + 1, "middle")
    block.add_numbers(columns, [subtracts], low.words, high.words, signed + [mask] * (n + 1 - len(signed)))
    value = f"{lows[0]} * {highs[-1]} + {highs[0]} * {lows[-1]}"
    maximum = lows[0].maximum * highs[-1].maximum + highs[0].maximum * lows[-1].maximum
    middle = exactly(block, "K", results(columns), value, maximum)

    outer = low.words[h:] + padded(block, high.words, 2 * (n - h))
    return low.words[:h] + block.add_chain(outer, middle.words, "add the middle, word {i}")


def _distance(block: Block, x: Bounded, y: Bounded) -> tuple[Bounded, Word]:
    """|x - y|, and a mask that is all ones if x < y."""
    difference = block.subtract_chain(x.words, y.words, "difference of the halves, word {i}")
    mask, sign = block.borrow_mask(), block.fresh_name("s")
    mask.tags.append(sign)
    flipped = [block.xor(word, mask) for word in difference]
    words = block.subtract_chain(flipped, [mask] * len(flipped), "distance[{i}]")
    return exactly(block, "D", words, f"select({sign}, {y} - {x}, {x} - {y})", x.maximum, evident=False), mask
