"""`--schedule`: users' own functions, parameters, and the products that have to wait."""

import json
import random
import re

import cloudpickle
import pytest
from limbsmith.generator import Options, RequestError, kernel
from limbsmith.generator.api import draft_kernel
from limbsmith.generator.options import Setup
from limbsmith.schedules import SCHEDULES, Site, schedule
from support import ROOT, limbsmith

ZIGZAG = ROOT / "examples" / "zigzag.py"
MUL = ("kernel", "--target", "cortex-m4", "--prime", "2^255-19", "--op", "mul")


def issued(request, op="mul-wide", bits=192, effort=0):
    """The setup, and the (i, j) of each product in the order of the code."""
    setup = Setup("cortex-m4", Options(schedule=request, effort=effort))
    (function,) = draft_kernel(setup, None, [op], bits).functions
    nodes = [each.node for each in function.assembly.allocations[0].operations if each.node]
    return setup, [(node.site.i, node.site.j) for node in nodes if node.site]


def spelling(request):
    return Setup("cortex-m4", Options(schedule=request)).options.schedule


def test_the_example_is_proved_and_recorded_by_its_base_name(tmp_path):
    done = limbsmith(*MUL, "--schedule", f"{ZIGZAG}:zigzag:w=3", "--effort", "0", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"ls_fe_mul .* proved", done.stdout)
    assert re.search(r"products had to wait:\nproduct +places +waited for", done.stdout)
    for file in tmp_path.iterdir():
        assert "zigzag.py:zigzag:w=3" in file.read_text()
        assert str(ROOT) not in file.read_text()


def test_the_tutorial_shows_the_example_as_it_is():
    function = ZIGZAG.read_text().partition("def zigzag")[2]
    assert f"def zigzag{function}" in (ROOT / "docs" / "schedules.md").read_text()


def test_json_has_the_waits_and_the_manifest_does_not(tmp_path):
    done = limbsmith(*MUL, "--schedule", f"{ZIGZAG}:zigzag", "--effort", "0", "--json", "-o", tmp_path)
    printed = json.loads(done.stdout)
    assert {"piece", "product", "i", "j", "places", "waited_for"} == printed.pop("waits")[0].keys()
    assert printed == json.loads((tmp_path / "manifest.json").read_text())


@pytest.mark.parametrize("effort", [0, 0.01])
def test_products_keep_the_order_of_a_function(effort):
    setup, order = issued(lambda site: site.i * site.n + site.j, effort=effort)
    assert order == [(i, j) for i in range(6) for j in range(6)]
    assert setup.searcher.waits() == []


@pytest.mark.parametrize("seed", range(8))
def test_waits_are_exactly_the_products_that_were_overtaken(seed):
    wanted = [(i, j) for i in range(6) for j in range(6)]
    random.Random(seed).shuffle(wanted)
    setup, order = issued(lambda site: wanted.index((site.i, site.j)))
    overtakers = {
        each: [x for x in order[: order.index(each)] if wanted.index(x) > wanted.index(each)] for each in wanted
    }
    expected = [
        (*each, len(others), "a[{}]*b[{}]".format(*others[-1])) for each, others in overtakers.items() if others
    ]
    assert expected
    assert [(each.i, each.j, each.places, each.waited_for) for each in setup.searcher.waits()] == expected


@pytest.mark.parametrize("square", [None, "doubled-sum"])
def test_any_order_gives_proved_code(square, tmp_path):
    scrambled = schedule("scrambled", square=square)(lambda site: random.Random(repr(site)).random())
    output = kernel("cortex-m4", "2^255-19", ["mul", "sqr"], Options(schedule=scrambled, effort=0, registers=9))
    assert [each.status for each in output.write(tmp_path)] == ["proved", "proved"]
    assert len({each.piece for each in output.waits}) == 2


@pytest.mark.parametrize(
    ("typed", "recorded"),
    [
        (" Operand_Caching : E = 3 ", "operand-caching:e=3"),
        ("mul=strips:e=4,sqr=sliding-block-doubling", "mul=strips:e=4,sqr=sliding-block-doubling"),
        ("SQR = sliding-block-doubling, mul=strips:e=4", "mul=strips:e=4,sqr=sliding-block-doubling"),
        (["sqr=product-scanning", "strips"], "mul=strips,sqr=product-scanning"),
        ("mul=strips sqr=strips", "strips"),
        (["strips", "sqr=searched"], "mul=strips"),
        (f"sqr={ZIGZAG}:zigzag:W=2", "sqr=zigzag.py:zigzag:w=2"),
        ({"mul": SCHEDULES["strips"]}, "mul=strips"),
    ],
)
def test_one_spelling(typed, recorded, monkeypatch):
    monkeypatch.chdir(ZIGZAG.parent)
    assert spelling(typed) == spelling(recorded) == recorded


def test_each_operation_gets_its_own():
    request = "mul=operand-scanning,sqr=product-scanning"
    assert issued(request)[1] == issued("operand-scanning")[1] != issued("product-scanning")[1]
    assert issued(request, "sqr-wide")[1] == issued("product-scanning", "sqr-wide")[1]


def test_a_parameter_reaches_the_function():
    assert issued(f"{ZIGZAG}:zigzag:w=1")[1] == [(i, j) for i in range(6) for j in range(6)]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("strip", "Did you mean strips"),
        ("mine:zigzag", "FILE.py:NAME"),
        ("strips:e=0", "e=N, from 1 to 999"),
        ("strips:e=" + "9" * 5000, "e=N, from 1 to 999"),
        ("strips:e=2,e=3", "two values for e"),
        ("operand-scanning:e=2", "no parameters"),
        ("add=strips", "Choose from: mul, sqr"),
        (["strips", "operand-caching"], "two schedules are given"),
        ("absent.py:zigzag", "cannot read the schedule absent.py: No such file"),
        (f"{ZIGZAG}", "Try --schedule .*zigzag.py:zigzag"),
        (f"{ZIGZAG}:zig_zag", "no function 'zig_zag'. Try --schedule .*zigzag.py:zigzag"),
        (f"{ZIGZAG}:zigzag:e=2", r"zigzag.py:4\) takes w=N"),
        (7, "cannot be a schedule"),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_bad_requests(typed, message):
    with pytest.raises(RequestError, match=message):
        spelling(typed)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(site)\n    return 0", "1: SyntaxError"),
        ("def f(site):\nreturn 0", "2: IndentationError"),
        ("\nimport absent_module", "2: ModuleNotFoundError"),
        ("import sys\n\nsys.exit(0)", "3: it exits the program"),
        ("def f(site):\n    raise SystemExit", "2: in f, .* it exits the program"),
        ("def g(x):\n    return 1 // x\ndef f(site):\n    return g(site.j - 2)", "2: in f, for i=0, j=2, n=6: ZeroDiv"),
        ("def f(site):\n    raise ValueError('two\\nlines')", "2: .* ValueError: two lines"),
        ("def f(site):\n    return site.row", "2: .* a site has no 'row'. It has: kind, i, j, n, registers"),
        ("def f(site):\n    return f(site)", "2: .* RecursionError"),
        ("\ndef f(i, j):\n    return i, j", r"2: cannot call f\(i, j\) with a site"),
        ("def f():\n    return 0", r"1: cannot call f\(\)"),
        ("def f(site):\n    site.i", "1: .* returned None. Return a number"),
        ("def f(site):\n    return ()", r"1: .* returned \(\)"),
        ("def f(site):\n    return 0, float('nan')", r"1: .* returned \(0, nan\)"),
        ("def f(site):\n    return {site.i}", r"1: .* returned \{0\}"),
        ("def f(site):\n    return site.i or 'first'", "1: .* cannot be compared"),
        ("from limbsmith.schedules import *\n@schedule(square='x')\ndef f(site): return 0", "2: unknown square"),
    ],
)
def test_a_mistake_is_one_line_with_its_place(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(RequestError, match=rf"^\S*mine\.py:{message}[^\n]*\Z"):
        issued(f"{tmp_path}/mine.py:f")


def test_a_mistake_exits_2_and_writes_nothing(tmp_path):
    (tmp_path / "mine.py").write_text("def f(site):\n    print('looking')\n    return site.i / 0\n")
    done = limbsmith(*MUL, "--schedule", "mine.py:f", "--json", "-o", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(r"looking\nlimbsmith: mine.py:3: in f, .*ZeroDivisionError.*\n", done.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("decorator", ["@schedule", "@schedule()", "@schedule('other')", "@functools.cache", ""])
def test_decorators_a_byte_order_mark_and_crlf(decorator, tmp_path):
    source = f"import functools\nfrom limbsmith.schedules import schedule\n{decorator}\ndef f(s): return [s.j, s.i]\n"
    (tmp_path / "mine.py").write_text(source, "utf-8-sig", newline="\r\n")
    assert issued(f"{tmp_path}/mine.py:f")[1] == issued("operand-scanning")[1]


def test_names_stay_inside_comments(tmp_path):
    file = tmp_path / "a\n.word 7 \\ *.py"
    file.write_text("def f(site): return site.j")
    named = schedule("*/ oops\n#error")(lambda site: site.j)
    for request in (f"{file}:f", named):
        output = kernel("cortex-m4", None, ["mul-wide"], Options(schedule=request, effort=0), bits=64)
        assert not re.search(r"[*\n\\]", output.manifest.command)
        assert all(each.passed for each in output.write(tmp_path / "out"))


def test_a_loaded_schedule_travels_without_its_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("import functools\n@functools.cache\ndef g(x): return -x\ndef f(site, w): return g(site.i * w)")
    packed = cloudpickle.dumps(spelling(f"{file}:f:w=5"))
    file.unlink()
    setup = Setup("cortex-m4", Options(schedule=cloudpickle.loads(packed)))
    assert setup.options.schedule == "mine.py:f:w=5"
    assert setup.schedules["mul"].order(Site("product", 2, 0, 8, 14, 3)) == (-10,)
