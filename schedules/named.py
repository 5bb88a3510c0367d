"""The published orders of a multiplication's word products."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from .definition import Key, Schedule, Site, schedule
from .traffic import traffic


@schedule("operand-scanning")
def operand_scanning(site: Site) -> Key:
    """All of a, once for each word of b."""
    return site.j, site.i


@schedule("product-scanning")
def product_scanning(site: Site) -> Key:
    """One column of the result after another."""
    return 0, site.column, site.j


@schedule("strips")
def strips(site: Site, e: int = 0) -> Key:
    """e words of a stay in registers while all of b streams past."""
    # Only one operand is held, which leaves room for a word more than the caching schedules have.
    return site.i // (e or site.cached + 1), site.j, site.i


@schedule("operand-caching", flush=True)
def operand_caching(site: Site, e: int = 0) -> Key:
    """Hutter and Wenger: an initial block, then rows of width e."""
    return -(min(site.i, site.n - 1 - site.j) // (e or site.cached)), site.column, site.j


def _consecutive_row(site: Site, e: int) -> int:
    """Rows count up from 0, after the initial block, which is row -1."""
    row = site.i // e
    if site.j >= site.n - row * e:
        row -= 1
    return -1 if row == (site.n - 1) // e else row


@schedule("consecutive-operand-caching", strict=True)
def consecutive_operand_caching(site: Site, e: int = 0) -> Key:
    """Seo and Kim: each row ends holding the words of a that the next one starts with."""
    return _consecutive_row(site, e or site.cached), site.column, site.j


def _widened_last_row(site: Site, e: int = 0) -> Key:
    e, n = e or site.cached, site.n
    last = (n - 1) // e - 1
    joins_last_row = last > 0 and site.i >= n - e and site.j >= n - last * e
    return last if joins_last_row else _consecutive_row(site, e), site.column, site.j


@cache
def _cheaper_full_order(n: int, e: int) -> Callable[..., Key]:
    """With a small initial block, Hutter and Wenger's rows, never flushed, move fewer words."""
    orders = (_widened_last_row, operand_caching.order)
    return min(orders, key=lambda order: sum(traffic(Schedule("", order), n, e)))


@schedule("full-operand-caching", strict=True)
def full_operand_caching(site: Site, e: int = 0) -> Key:
    """Seo and Kim: as consecutive caching, with the last row ending on a full cache."""
    return _cheaper_full_order(site.n, e or site.cached)(site, e)


@schedule("sliding-block-doubling", square="doubled-sum")
def sliding_block_doubling(site: Site, e: int = 0) -> Key:
    """Seo, Liu, Choi and Kim: the upper triangle; then e words at a time, doubled, plus the diagonal."""
    if site.kind == "product":
        return 0, site.column, site.j
    return 1, site.column // (e or 2 * site.cached), site.kind == "diagonal", site.column


@schedule("sliding-block-doubling-initial", square="doubled-sum")
def sliding_block_doubling_initial(site: Site, h: int = 0) -> Key:
    """Fujii and Aranha: the triangle's tip first; then columns at most h high, each doubled at once."""
    in_tip = site.j - site.i > 2 * (h or max(1, site.cached - 1))
    return not in_tip, site.column, ("product", "double", "diagonal").index(site.kind), site.j


SCHEDULES = {
    each.name: each
    for each in (
        operand_scanning,
        product_scanning,
        operand_caching,
        consecutive_operand_caching,
        full_operand_caching,
        sliding_block_doubling,
        sliding_block_doubling_initial,
        strips,
    )
}
