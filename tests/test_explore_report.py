"""The report and its pictures, as files and in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from limbsmith.generator import Options, RequestError, compare_schedules
from support import limbsmith

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAME = "_<b>&\"$x^{$'/../\u65e5.py:f"

PROBE = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const visible = (selector) => all(selector).filter((each) => each.checkVisibility());
const follow = (link) => new Promise((done) => { addEventListener("hashchange", done); link.click(); });
addEventListener("load", async () => {
  const seen = { problems, atFirst: visible(".budget").map((each) => each.id) };
  seen.images = all("img").map((each) => each.naturalWidth);
  seen.requests = performance.getEntriesByType("resource").map((each) => each.name);
  seen.overflow = document.documentElement.scrollWidth - innerWidth;
  seen.names = all(".matrix th[scope=row]").map((each) => each.textContent);
  seen.ids = all("[id]").map((each) => each.id);
  seen.links = all("a").map((each) => each.hash.slice(1));
  await follow(all(".matrix a")[0]);
  const card = document.querySelector(".card:target");
  seen.card = { visible: card.checkVisibility(), name: card.querySelector("h3").textContent };
  seen.dots = all(".product", card).map((each) => each.querySelector("title").textContent);
  await follow(card.querySelector("a"));
  seen.listing = visible(".listing tr[class]").map((row) => all("td", row).map((each) => each.textContent));
  all("nav a").at(-1).click();
  seen.atLast = visible(".budget").map((each) => each.id);
  document.title = JSON.stringify(seen);
});
</script>"""


@pytest.fixture(scope="module")
def comparison():
    schedules = ["product-scanning", "strips"]
    found = compare_schedules("cortex-m4", "2^255-19", "mul", "10,14", schedules, Options(effort=0, jobs=1))
    cells = [replace(cell, schedule=ODD_NAME) if cell.schedule == "strips" else cell for cell in found.cells]
    return replace(found, cells=cells)


@pytest.fixture(scope="module")
def written(comparison, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    comparison.write(folder / "report.html", svg=folder / "pictures")
    return folder


def in_chromium(page, folder, width):
    """What `PROBE` sees as it clicks through the page."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (folder / "page.html").write_text(page.replace("<body>", "<body>" + PROBE), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += [f"--window-size={width},900", "--virtual-time-budget=5000", "--dump-dom"]
    done = subprocess.run(
        [browser, *flags, (folder / "page.html").as_uri()], capture_output=True, timeout=120, check=True
    )
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))


@pytest.mark.parametrize("width", [1280, 500])
def test_the_report_works_in_a_browser(comparison, written, tmp_path, width):
    seen, cell = in_chromium((written / "report.html").read_text("utf-8"), tmp_path, width), comparison.cells[0]
    assert seen["problems"] == seen["requests"] == []
    assert seen["overflow"] <= 0
    assert len(seen["images"]) == 2 + 2 + 4 and all(seen["images"])
    assert seen["names"] == ["product-scanning", ODD_NAME]
    assert len(set(seen["ids"])) == len(seen["ids"]) and set(seen["links"]) <= set(seen["ids"])
    assert seen["atFirst"] == seen["atLast"] == ["budget14"]
    assert seen["card"] == {"visible": True, "name": "product-scanning"}
    assert len(seen["dots"]) == 64 and seen["dots"][0].startswith("1. a[0]*b[0]; loads a[0], b[0]")
    assert [row[2] for row in seen["listing"]] == [line.text for line in cell.lines]
    assert sum(int(row[0]) for row in seen["listing"]) == int(seen["listing"][-1][1]) == cell.cycles


def test_the_report_refers_to_nothing_outside_itself(written):
    page = (written / "report.html").read_text("utf-8")
    assert {each[:1] if each[0] == "#" else each[:5] for each in re.findall(r'(?:src|href)="(.*?)"', page)} == {
        "#",
        "data:",
    }
    assert not re.search(r"url\(|@import|https?:", page)


def test_the_report_says_why(comparison, written):
    fast, slow = comparison.ranked(14)
    loads = slow.cycles_in("load") - fast.cycles_in("load")
    expected = f"{slow.cycles - fast.cycles} cycles behind {ODD_NAME}: {loads} more in operand loads"
    assert expected in html.unescape((written / "report.html").read_text("utf-8"))


def test_pictures_are_well_formed_and_keep_names_as_text(written):
    pictures = {path.name: ElementTree.parse(path).getroot() for path in (written / "pictures").iterdir()}
    assert len(pictures) == 3 + 2 + 2 * 4
    assert all(root.tag == f"{SVG}svg" for root in pictures.values())
    for name in ("overview.svg", "cycles-by-budget.svg", "cycles-by-size.svg", "expenses-10.svg"):
        assert ODD_NAME in [each.text for each in pictures[name].iter(f"{SVG}text")]


def test_the_rhombus_is_drawn_as_in_the_papers(comparison, written):
    root = ElementTree.parse(written / "pictures" / "rhombus-product-scanning-10.svg").getroot()
    dots = root.findall(".//*[@class='product']")
    products = comparison.cells[0].rhombuses[0].products
    at = {(each.i, each.j): (int(dot[1].get("cx")), int(dot[1].get("cy"))) for each, dot in zip(products, dots)}
    assert len(set(at.values())) == len(dots) == 64
    assert len({(i + j, x) for (i, j), (x, _) in at.items()}) == 15
    assert (max(at.values()), min(at.values())) == (at[0, 0], at[7, 7])
    assert min(at.values(), key=lambda point: point[1]) == at[7, 0]
    for product, dot in zip(products, dots):
        marks = {each.get("class") for each in dot}
        assert ("load" in marks, "spill" in marks, "reload" in marks) == tuple(
            map(bool, (product.loads, product.spills, product.reloads))
        )


def test_another_process_writes_the_same_bytes(tmp_path):
    request = ("--target", "cortex-m4", "--op", "sqr-wide", "--bits", "96", "--schedule", "strips", "--effort", "0")
    done = limbsmith("explore", *request, "--jobs", "1", "-o", "new/a.html", "--svg", "new", "--json", cwd=tmp_path)
    assert done.returncode == 0 and json.loads(done.stdout)["cells"]
    here = compare_schedules("cortex-m4", None, "sqr-wide", None, ["strips"], Options(effort=0, jobs=1), bits=96)
    for path in here.write(tmp_path / "again" / "a.html", tmp_path / "again"):
        assert path.read_bytes() == (tmp_path / "new" / path.name).read_bytes()
    here.write(tmp_path / "alone.SVG")
    assert (tmp_path / "alone.SVG").read_bytes() == (tmp_path / "new" / "overview.svg").read_bytes()


@pytest.fixture
def small(comparison):
    return replace(comparison, cells=comparison.cells[:1])


def test_only_our_own_pictures_are_replaced(small, tmp_path):
    first = small.write(svg=tmp_path)
    assert small.write(svg=tmp_path) == first
    (tmp_path / "overview.svg").write_text("mine")
    with pytest.raises(RequestError, match="did not write it"):
        small.write(tmp_path / "report.html", svg=tmp_path / "missing" / "..")
    assert (tmp_path / "overview.svg").read_text() == "mine"
    assert sorted(tmp_path.iterdir()) == sorted(first)


def test_a_full_disk_leaves_everything_as_it_was(small, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("the last report")
    write_bytes = Path.write_bytes

    def fill_up(path, data):
        if path.suffix == ".html":
            raise OSError(28, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(RequestError, match="No space left"):
        small.write(tmp_path / "report.html", svg=tmp_path / "new" / "pictures")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "the last report")]


def test_places_that_cannot_be_written(small, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder.html").mkdir()
    for places in (
        {"path": "folder.html"},
        {"path": "file/report.html"},
        {"svg": "file"},
        {"path": "a.svg", "svg": "a.svg"},
    ):
        with pytest.raises(RequestError, match=r"is a folder|cannot"):
            small.write(**{key: tmp_path / name for key, name in places.items()})
