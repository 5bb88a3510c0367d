"""The named schedules: their orders and counts as published, and the same orders in the assembly."""

import re
from itertools import pairwise, product

import pytest
from limbsmith.generator import Options, kernel
from limbsmith.schedules import SCHEDULES, Schedule, traffic
from limbsmith.schedules.traffic import rows

CACHING, CONSECUTIVE, FULL = (SCHEDULES[f"{kind}operand-caching"] for kind in ("", "consecutive-", "full-"))
SLIDING, INITIAL = (SCHEDULES[f"sliding-block-doubling{kind}"] for kind in ("", "-initial"))
UNFLUSHED = Schedule("operand caching with no flush", CACHING.order)
SIZES = [(n, e) for n in (*range(3, 21), 24, 32) for e in range(2, min(n, 11))]


def shape(n, e):
    """The number of rows, and the side of the initial block."""
    r = (n - 1) // e
    return r, n - r * e


def caching_counts(n, e):
    r, s = shape(n, e)
    lengths = [n - row * e for row in range(r)]
    return 2 * s + sum(4 * m - 2 * e for m in lengths), 2 * s + sum(2 * m for m in lengths)


def carried_over_counts(n, e, stretched_rows):
    """Seo and Kim save s loads a row, and pay e - s words for each row that is stretched."""
    (r, s), (loads, stores) = shape(n, e), caching_counts(n, e)
    return loads - r * s + stretched_rows * (e - s), stores + stretched_rows * (e - s)


def pairs(schedule, n, e):
    return [[(site.i, site.j) for site in row] for row in rows(schedule, n, e)]


def test_operand_caching_counts():
    for n, e in SIZES:
        assert traffic(CACHING, n, e) == caching_counts(n, e), (n, e)
        if n % e == 0:
            assert traffic(CACHING, n, e) == (2 * n * n // e, n * n // e + n), "Hutter and Wenger's closed forms"


def test_the_published_80_loads_need_the_flush():
    assert traffic(CACHING, 20, 10) == (80, 60)
    assert traffic(UNFLUSHED, 20, 10) == (70, 60)


def test_consecutive_operand_caching_counts():
    for n, e in SIZES:
        assert traffic(CONSECUTIVE, n, e) == carried_over_counts(n, e, shape(n, e)[0] - 1), (n, e)


def test_full_operand_caching_takes_the_cheaper_of_its_two_orders():
    for n, e in ((n, e) for n, e in SIZES if shape(n, e)[0] >= 2):
        both = [carried_over_counts(n, e, shape(n, e)[0] - 2), traffic(UNFLUSHED, n, e)]
        assert traffic(FULL, n, e) == min(both, key=sum), (n, e)


def test_counts_for_256_bits_on_cortex_m4():
    assert [traffic(each, 8, 3) for each in (CACHING, CONSECUTIVE, FULL)] == [(44, 30), (41, 31), (40, 30)]


@pytest.mark.parametrize("schedule", [CACHING, CONSECUTIVE, FULL], ids=lambda each: each.name)
def test_caching_starts_with_a_block_and_scans_bands_by_column(schedule):
    for n, e in SIZES:
        (r, s), (block, *bands) = shape(n, e), pairs(schedule, n, e)
        assert {*block} == {*product(range(n - s, n), range(s))}
        assert len(bands) == r
        for band in (block, *bands):
            assert band == sorted(band, key=lambda pair: (sum(pair), pair[1]))
            columns = [sum(pair) for pair in band]
            assert max(map(columns.count, columns)) <= e


def test_scanning_orders():
    assert pairs(SCHEDULES["operand-scanning"], 2, 1) == [[(0, 0), (1, 0)], [(0, 1), (1, 1)]]
    (columns,) = pairs(SCHEDULES["product-scanning"], 8, 3)
    assert [sum(each) for each in columns] == sorted(i + j for i, j in product(range(8), repeat=2))
    assert pairs(SCHEDULES["strips"], 3, 1) == [
        [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2)],
        [(2, 0), (2, 1), (2, 2)],
    ]


def test_sliding_block_doubling_scans_the_triangle_and_then_the_diagonal():
    for n in range(2, 33):
        triangle, diagonal = pairs(SLIDING, n, n)
        assert sorted(triangle) == [(i, j) for i in range(n) for j in range(i + 1, n)]
        assert all(sum(earlier) <= sum(later) for earlier, later in pairwise(triangle))
        assert diagonal == [(i, i) for i in range(n)]
        assert traffic(SLIDING, n, n) == (3 * n - 2, 4 * n - 2)


def test_the_initial_block_of_a_square_is_a_tip_of_six_products():
    tip, band = pairs(INITIAL, 8, 3)
    assert sorted(tip) == [(0, 5), (0, 6), (0, 7), (1, 6), (1, 7), (2, 7)]
    assert len(band) == 8 * 9 // 2 - 6
    columns = [i + j for i, j in band if i != j]
    assert max(map(columns.count, columns)) == 2


def emitted_products(output, op):
    """The limb products of one kernel in order, from the comments on its multiply instructions."""
    named = re.findall(r"^ +(?:umull|umaal|umlal) .*// \(?(?:2\*)?a\)?\[(\d)\]\*[ab]\[(\d)\]", output.sources[op], re.M)
    return [(int(i), int(j)) for i, j in named]


@pytest.mark.parametrize(
    ("name", "registers", "e"),
    [
        *((name, 14, 3) for name in SCHEDULES),
        *(pytest.param(name, 10, 2, marks=pytest.mark.full) for name in SCHEDULES),
        ("operand-caching:e=2", 14, 2),
    ],
)
def test_the_assembly_keeps_the_order_and_is_proved(tmp_path, name, registers, e):
    schedule = SCHEDULES[name.partition(":")[0]]
    op = "sqr" if schedule.square else "mul"
    output = kernel("cortex-m4", "2^255-19", [op], Options(schedule=name, registers=registers, effort=0.01))
    assert [each.status for each in output.write(tmp_path)] == ["proved"]
    assert emitted_products(output, f"ls_fe_{op}.S") == [pair for row in pairs(schedule, 8, e) for pair in row]
