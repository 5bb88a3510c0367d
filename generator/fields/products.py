"""Double-length products and squares, as columns of word products."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...schedules import Schedule, Site
from ..dsl.words import Block, Column, Number, Word, results
from ..errors import choose


@dataclass(frozen=True)
class Multiplier:
    """Builds wide products for one register budget."""

    registers: int
    cached: int
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    """The order that the user named for `mul` and for `sqr`. An operation with none is searched."""
    variant: Sequence[str] = ()
    """The algebraic choices that the user has pinned."""

    def _site(
        self, kind: Literal["product", "diagonal", "double"], i: int, j: int, n: int, square: bool = True
    ) -> Site:
        return Site(kind, i, j, n, self.registers, self.cached, "sqr" if square else "mul")

    def multiply(self, block: Block, a: Number, b: Number) -> list[Column]:
        n, schedule = len(a), self.schedules.get("mul")
        columns = block.sum(2 * n, "wide")
        row_copies: dict[tuple[int, Word], Word] = {}

        def operand(word: Word, site: Site) -> Word:
            if not (schedule and schedule.flush):
                return word
            return row_copies.setdefault((schedule.order(site)[0], word), block.loaded_again(word))

        for i in range(n):
            for j in range(n):
                site = self._site("product", i, j, n, square=False)
                block.add_product(columns[i + j], operand(a[i], site), operand(b[j], site)).site = site
        return columns

    def multiplies(self) -> dict[str, Callable[..., list[Column]]]:
        """The ways of multiplying that are worth a search."""
        return {"schoolbook": self.multiply}

    def squares(self) -> dict[str, Callable[..., list[Column]]]:
        """The ways of squaring that are worth a search."""
        if "sqr" in self.schedules and self.schedules["sqr"].square == "doubled-sum":
            return {"doubled-sum": self._square_doubling_sum}
        return {"doubled-operand": self._square_doubling_operand}

    def _square_doubling_operand(self, block: Block, a: Number) -> list[Column]:
        """Lenngren's square: each a[j] times itself and twice the words below it.

        Doubling the words below a[j] shifts one bit out. Its product with a[j] is an AND.
        """
        n = len(a)
        columns = block.sum(2 * n, "wide")
        doubled = block.add_chain(a[:-1], a[:-1], f"(2*{_stem(a)})[{{i}}]")
        for j in range(n):
            if j:
                shifted_out = block.top_bit_mask(a[j - 1])
                block.add_term(columns[2 * j], block.and_(a[j], shifted_out, f"top bit of {a[j - 1].name}*{a[j].name}"))
            for i in range(j + 1):
                node = block.add_product(columns[i + j], doubled[i] if i < j else a[j], a[j])
                node.site = self._site("product", i, j, n)
        return columns

    def _square_doubling_sum(self, block: Block, a: Number) -> list[Column]:
        """The products above the diagonal, summed and doubled through the carry; then the diagonal."""
        n = len(a)
        triangle = block.sum(2 * n - 1, "triangle")
        for j in range(n):
            for i in range(j):
                block.add_product(triangle[i + j], a[i], a[j]).site = self._site("product", i, j, n)
        halves = results(triangle[1:]) + [block.constant(0)]
        doubled = block.add_chain(halves, halves)
        columns = block.sum(2 * n, "wide")
        for k, (word, node) in enumerate(zip(doubled, block.nodes[-len(doubled) :]), start=1):
            word.name = node.note = f"(2*triangle)[{k}]"
            node.site = self._site("double", k // 2, k - k // 2, n)
            block.add_term(columns[k], word)
        for i in range(n):
            block.add_product(columns[2 * i], a[i], a[i]).site = self._site("diagonal", i, i, n)
        return columns


def _stem(number: Number) -> str:
    return number[0].name.partition("[")[0]


def parse_variant(words: Sequence[str]) -> list[str]:
    return [choose("variant", word, ("schoolbook",)) for word in words]
