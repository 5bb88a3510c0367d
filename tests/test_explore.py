"""`limbsmith explore`: its figures, its input and its refusals."""

import csv
import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest
from limbsmith.generator import Options, ProofError, RequestError, compare_schedules, kernel
from limbsmith.generator.explore import cell as cells
from limbsmith.generator.explore.sweep import read_budgets, suited_schedules
from limbsmith.schedules import SCHEDULES
from limbsmith.verify.expressions import describe_number
from support import limbsmith

TARGET, PRIME = "cortex-m4", "2^255-19"
QUICK = Options(effort=0, jobs=1)
SMALL = ("--target", TARGET, "--op", "mul-wide", "--bits", "64", "--schedule", "strips", "--schedule", "searched")


def one(prime=PRIME, op="mul", schedule="strips", registers=None, bits=None, **options):
    options = replace(QUICK, **options)
    (cell,) = compare_schedules(TARGET, prime, op, registers, [schedule], options, bits=bits).cells
    return cell


def count(pattern, cell):
    return len(re.findall(rf"(?m)^ +(?:{pattern})", cell.source))


@pytest.fixture(scope="module")
def table():
    return compare_schedules(TARGET, PRIME, "mul", [14, 9], ["product-scanning", "operand-caching:e=2"], QUICK)


def test_cells_are_the_kernels_that_kernel_generates(table):
    assert [(cell.schedule, cell.registers) for cell in table.cells] == [
        (name, registers) for name in ("product-scanning", "operand-caching:e=2") for registers in (9, 14)
    ]
    for cell in table.cells[1:3]:
        output = kernel(
            TARGET, PRIME, ["mul"], replace(QUICK, optimize="speed", registers=cell.registers, schedule=cell.schedule)
        )
        (entry,) = output.manifest.functions
        assert (cell.cycles, cell.bytes, cell.stack) == (entry.cycles, entry.bytes, entry.stack)
        assert (cell.source, cell.command) == (output.sources[entry.file], output.manifest.command)


def test_counts_agree_with_the_source(table):
    for cell in table.cells:
        assert (cell.loads, cell.stores) == (count(r"ldr\b", cell), count(r"str\b", cell))
        assert cell.spills == count("str.*// spill", cell) > 0
        assert sum(line.cost.cycles for line in cell.lines) == cell.cycles
        assert cell.bytes - sum(line.cost.size for line in cell.lines) in (0, 2)
        # 64 word products, 8 that fold the upper half, and one for the bits from 255 up.
        assert (cell.floor, cell.over_floor) == (73, cell.cycles - 73)


def test_fpu_spills_are_not_memory_traffic():
    cell = one(fpu=True)
    assert cell.spills == count(r"vmov +s", cell) > 0
    assert (cell.loads, cell.stores) == (count(r"ldr\b", cell), 8)


def test_the_path_is_the_order_of_the_assembly(table):
    for cell in table.cells:
        (rhombus,) = cell.rhombuses
        printed = [(int(i), int(j)) for i, j in re.findall(r"// a\[(\d)\]\*b\[(\d)\]", cell.source)]
        assert [(each.i, each.j) for each in rhombus.products] == printed
        assert sorted(printed) == [(i, j) for i in range(8) for j in range(8)]
        assert sum(len(each.loads) for each in rhombus.products) == count(r"ldr.*// [ab]\[", cell)


def test_every_spilled_sum_is_marked_on_the_product_that_made_it():
    cell = one(None, "mul-wide", "operand-scanning", "10", bits=256)
    written = [(each.i + each.j, name) for each in cell.rhombuses[0].products for name in each.spills]
    spilled = re.findall(r"// spill (.*wide\[\d+\])", cell.source)
    assert spilled and sorted(name for _, name in written if "wide" in name) == sorted(spilled)
    assert all(int(re.search(r"\d+", name)[0]) - column in (0, 1) for column, name in written)


def test_occupancy_fills_the_budget_and_never_exceeds_it(table):
    for cell in table.cells:
        assert max(map(sum, zip(*cell.occupancy.values()))) == cell.registers
        assert cell.occupancy["pointer"][0] in (2, 3)
        assert cell.occupancy["first operand"][-1] == cell.occupancy["second operand"][-1] == 0


@pytest.mark.parametrize("schedule", ["strips", "sliding-block-doubling"])
def test_a_square_is_a_triangle(schedule):
    (rhombus,) = one(op="sqr", schedule=schedule).rhombuses
    assert rhombus.square
    assert sorted((each.i, each.j) for each in rhombus.products) == [(i, j) for i in range(8) for j in range(i, 8)]


def test_each_sub_product_has_a_rhombus():
    cell = one(variant=["karatsuba-1"])
    assert [(each.n, len(each.products)) for each in cell.rhombuses] == [(4, 16)] * 3
    assert sorted(product.turn for each in cell.rhombuses for product in each.products) == list(range(48))


def test_paper_counts():
    """Hutter and Wenger give 2n^2/e loads and n^2/e + n stores."""
    assert one(None, "mul-wide", "operand-caching:e=2", bits=192).paper == (36, 24)
    assert one(None, "mul-wide", "operand-caching", bits=192).paper == (24, 18)
    assert one(None, "mul-wide", "searched", bits=64).paper is None


def test_code_that_is_not_proved_is_not_shown(monkeypatch):
    assemble = cells.assemble

    def spoil(*arguments, **options):
        output = assemble(*arguments, **options)
        name = output.manifest.functions[0].file
        return replace(output, sources=output.sources | {name: output.sources[name].replace("umaal", "umlal")})

    monkeypatch.setattr(cells, "assemble", spoil)
    with pytest.raises(ProofError):
        one(None, "mul-wide", bits=96)


def test_default_schedules():
    assert suited_schedules("sqr") == [*SCHEDULES, "searched"]
    assert set(suited_schedules("sqr")) - set(suited_schedules("mul-wide")) == {
        "sliding-block-doubling",
        "sliding-block-doubling-initial",
    }


@pytest.mark.parametrize(
    ("typed", "budgets"),
    [
        (None, [14]),
        (12, [12]),
        ("12", [12]),
        (range(8, 11), [8, 9, 10]),
        *((text, [8, 9, 10]) for text in ("8..10", "8-10", " 8 .. 10 ", "10..8", "8\u201310", "8...10", "9,8..10")),
        *((text, [8, 10, 14]) for text in ("8,10,14", "14, 8 10,")),
    ],
)
def test_budgets_as_people_type_them(typed, budgets):
    assert read_budgets(TARGET, Options(), typed) == budgets


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"registers": "7..14"}, "Use --registers 8..14"),
        ({"registers": "8..999999999999"}, "Use --registers 8..14"),
        ({"registers": "8..14", "options": Options(reserve=["r9"])}, "Use --registers 8..13"),
        ({"registers": "15..20"}, "Use --registers 14"),
        ({"registers": "8.."}, "Write it like"),
        ({"registers": "many"}, "Write it like"),
        ({"registers": ""}, "at least one"),
        ({"op": "invert"}, "Choose from: mul, sqr"),
        ({"schedules": ["strips", "stripes"]}, "Did you mean strips"),
        ({"prime": None}, "needs a prime"),
        ({"prime": None, "op": "mul-wide"}, "needs --bits"),
        ({"options": Options(effort=-1)}, "out of range"),
    ],
)
def test_refusals_come_before_any_work(change, message):
    def progress(done, total):
        pytest.fail("the sweep has started")

    with pytest.raises(RequestError, match=re.escape(message)):
        compare_schedules(**{"target": TARGET, "prime": PRIME, "progress": progress} | change)


def test_progress_counts_cells_and_repeats_are_dropped():
    calls, names = [], ["strips", " Strips", "product scanning"]
    compare_schedules(TARGET, None, "mul-wide", 8, names, QUICK, progress=lambda *call: calls.append(call), bits=64)
    assert calls == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.full
def test_table_json_and_csv_agree_whatever_the_jobs(tmp_path):
    def run(*options):
        done = limbsmith("explore", *SMALL, "--registers", "8,14", "--seed", "5", *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    document = json.loads(run("--json", "--jobs", "2"))
    records = document["cells"]
    assert (document["format"], document["bits"], len(records)) == (1, 64, 4)
    assert all(each["proof"] == "proved" and each["effort"] > 0 for each in records)
    spelled = [{key: "" if value is None else str(value) for key, value in each.items()} for each in records]
    assert list(csv.DictReader(run("--csv", "--jobs", "1").splitlines())) == spelled
    text = run("--jobs", "1")
    columns = ("schedule", "registers", "cycles", "loads", "stores", "spills", "bytes", "stack", "floor", "over_floor")
    for record in spelled:
        assert [record[name] for name in columns] in [line.split()[:10] for line in text.splitlines()]
    assert all(words in text for words in ("paper loads", "modelled", "Effort for each cell: 0.06 for strips"))
    again = limbsmith(*shlex.split(records[-1]["command"])[1:], "-o", tmp_path, "--json")
    assert json.loads(again.stdout)["functions"][0]["cycles"] == records[-1]["cycles"]


@pytest.mark.parametrize(
    ("options", "message"), [(["--json", "--csv"], "one of the two"), (["-o", "report.pdf"], "-o report.html")]
)
def test_the_command_refuses_with_one_line(options, message, tmp_path):
    done = limbsmith("explore", *SMALL, *options, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_matplotlib_is_loaded_only_for_pictures():
    script = "import sys, limbsmith.generator.cli.app; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def backwards(site):
    return -site.j, site.i


def test_users_schedules_reach_the_workers(tmp_path):
    (tmp_path / "mine.py").write_text("def rows(site, w=1):\n    return site.i // w, site.j, site.i\n")
    schedules = [f"{tmp_path / 'mine.py'}:rows:w=2", "strips:e=2", backwards]
    table = compare_schedules(TARGET, None, "mul-wide", 14, schedules, replace(QUICK, jobs=2), bits=128)
    mine, named, function = table.cells
    assert table.schedules == ["mine.py:rows:w=2", "strips:e=2", "backwards"]
    assert mine.lines == named.lines != function.lines


def test_mistakes_in_users_schedules(tmp_path):
    for folder, key in (("a", "site.i"), ("b", "1 // site.j")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(f"def f(site):\n    return {key}\n")
    done = limbsmith("explore", *SMALL, "--schedule", "b/mine.py:f", "--jobs", "2", "-o", "r.html", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "b/mine.py:2" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "r.html").exists()
    with pytest.raises(RequestError, match="both called"):
        compare_schedules(TARGET, PRIME, schedules=[f"{tmp_path / folder / 'mine.py'}:f" for folder in "ab"])


def test_a_cluster_gives_the_same_table():
    distributed = pytest.importorskip("distributed")

    def explore(**workers):
        options = Options(effort=0.02, **workers)
        return compare_schedules(TARGET, None, "mul-wide", "8,14", [backwards, "searched"], options, bits=128)

    here = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **here) as cluster:
        assert explore(cluster=cluster.scheduler_address) == explore(jobs=1)


@pytest.mark.parametrize(
    ("prime", "subject"),
    [
        (2**127 - 1, "2^127 - 1"),
        (2**256 - 2**224 + 2**192 + 2**96 - 1, "p256"),
        (0x1234_5678_9ABC_DEF0_1234_5678_9ABC_DEF1, "a prime of 255 bits"),
    ],
)
def test_headings_stay_short_and_notes_give_the_prime(table, prime, subject):
    other = replace(table, prime=describe_number(prime))
    assert other.subject == f"mul modulo {subject}"
    assert describe_number(prime) in other.notes[-1]


@pytest.mark.full
@pytest.mark.parametrize(("prime", "op", "fpu"), [(PRIME, "sqr", True), ("p256", "mul", False), ("p521", "sqr", False)])
def test_all_default_schedules_make_a_report(prime, op, fpu, tmp_path):
    table = compare_schedules(TARGET, prime, op, "8,14", options=replace(QUICK, fpu=fpu))
    assert table.schedules == suited_schedules(op)
    for cell in table.cells:
        assert sum(line.cost.cycles for line in cell.lines) == cell.cycles
        assert max(map(sum, zip(*cell.occupancy.values()))) <= cell.registers
    (report,) = table.write(tmp_path / "report.html")
    products = sum(len(each.products) for cell in table.cells for each in cell.rhombuses)
    assert report.read_text("utf-8").count('class="product"') == products
