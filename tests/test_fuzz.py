"""Properties of the readers, on seeded inputs: a spelling changes nothing, and damage is read or refused."""

import difflib
import io
import json
import random
import re
from functools import partial
from itertools import product

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from fpga.cores import core, unproved_copy
from fuzzing import Trial, as_toml, damaged_bytes, damaged_data, damaged_line, damaged_text
from limbsmith.generator import Options, dropin, kernel, tune
from limbsmith.generator.boards import read_board
from limbsmith.generator.curves.tables import read_comb, read_windows
from limbsmith.generator.fields.primes import parse_prime
from limbsmith.generator.orders import read_schedules
from limbsmith.generator.sizes import read_address, read_size
from limbsmith.generator.targets import TARGETS, target_named
from limbsmith.verify import Contract, InputError, Manifest, Toolchain, Unproved, bench, bench_core, verify
from limbsmith.verify.annotations import Source, read_hint
from limbsmith.verify.avr.decode import decode as decode_avr
from limbsmith.verify.expressions import ExpressionError, parse_number
from limbsmith.verify.fpga import check
from limbsmith.verify.fpga.microcode import Fault, Shape, unroll
from limbsmith.verify.fpga.pipeline import check_hazards
from limbsmith.verify.handwritten import Call, convention_from, in_words, read_functions
from limbsmith.verify.image import Image
from limbsmith.verify.leakage import analyse
from limbsmith.verify.msp430.decode import decode as decode_msp430
from limbsmith.verify.registry import SPECIFICATIONS, architecture_of
from limbsmith.verify.toolchain import build
from support import ROOT

full = pytest.mark.full
pytestmark = pytest.mark.filterwarnings("error")
PRIME, QUICK = "2^61-1", Options(effort=0, jobs=1)
CONTRACT_KEYS = [*Contract.model_fields, *Call.model_fields]
NAMES = [*SPECIFICATIONS, *TARGETS]
PROCESSORS = ["cortex-m4", "cortex-m0", "neon", "atmega328p", "msp430-mpy32"]


@pytest.fixture(params=[1, pytest.param(20, marks=full)])
def draws(request):
    """`draws(n)` gives one seeded generator n times, or in the full tests 20 times as often."""
    return lambda count: [random.Random(request.node.name)] * (count * request.param)


def changes(old, new):
    return [line for line in difflib.ndiff(old.splitlines(), new.splitlines()) if line[0] in "+-"]


def expression(draw, depth):
    """A value, and one of the ways to type it."""
    gap, kind = partial(draw.choice, ["", "", " ", "\t", "\r\n", "\u00a0"]), draw.randrange(4 if depth else 2)
    if kind == 0:
        value = draw.getrandbits(draw.choice([4, 70]))
        return value, draw.choice(["{}", "{:#x}", "{:#X}", "{:_}"]).format(value)
    if kind == 1:
        n = draw.randrange(100)
        raised = str(n).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
        return 2**n, draw.choice([f"2{gap()}^{gap()}{n}", f"2**{n}", f"2^{{{n}}}", f"2{raised}", f"(1<<{n})"])
    (a, left), (b, right) = expression(draw, depth - 1), expression(draw, depth - 1)
    value, signs = draw.choice([(a + b, "+"), (a - b, "-\u2212\u2013"), (a * b, "*\u00d7\u00b7")])
    return value, f"({left}{gap()}{draw.choice(signs)}{gap()}{right})"


def test_an_expression_has_its_value_however_it_is_typed(draws):
    for draw in draws(300):
        value, text = expression(draw, 3)
        assert parse_number(draw.choice(["", " ", "\ufeff"]) + text + draw.choice(["", "\r\n"])) == value, text


def test_damaged_expressions(draws):
    trial = Trial(ExpressionError)
    for draw in draws(500):
        text = damaged_text(draw, expression(draw, 2)[1])
        assert type(trial.run(text, parse_number, text)) in (int, type(None))
    trial.check()


def test_a_size_has_its_value_however_it_is_typed(draws):
    for draw in draws(200):
        count, (unit, factor) = draw.randrange(4000), draw.choice([("", 1), ("k", 1024), ("Ki", 1024), ("M", 1 << 20)])
        number = draw.choice(["{}", "{:,}", "{:_}"]).format(count)
        text = f" {number}{draw.choice(['', ' '])}{unit}{draw.choice(['', 'B', 'bytes'])}\r\n"
        assert read_size("--max-flash", draw.choice([text, text.upper(), text.lower()])) == count * factor, text


OPTIONS = {
    "p256-order": parse_prime,
    "2^127 - 1": parse_prime,
    "12.5 KiB": partial(read_size, "--max-flash"),
    "0x04C0u": partial(read_address, "--multiplier-base"),
    "5 x 3": read_comb,
    "5, 7": read_windows,
    "mul=strips:e=4, sqr=operand-caching": read_schedules,
    "32.768 kHz": lambda text: read_board(None, None, None, None, text, None),
    "STM32F4 ": lambda text: read_board(text, None, None, None, None, None),
    "r4-r6, r9": lambda text: target_named("cortex-m4")(None, [text], False),
    "r2-r5, r9": lambda text: target_named("atmega328p")(None, [text], False),
    "r4, r9": lambda text: target_named("msp430-mpy16")(None, [text], False),
    "r9, q4, d30-d31, s3": lambda text: target_named("neon")(None, [text], False),
}


@pytest.mark.parametrize("typed", OPTIONS)
def test_damaged_options(draws, typed):
    trial = Trial()
    for text in (typed, *(damaged_text(draw, typed) for draw in draws(60))):
        trial.run(text, OPTIONS[typed], text)
    trial.check()


@pytest.fixture(scope="module")
def contracts():
    """Those of the examples, of the drop-ins and of generated code, one function each."""
    files = [*(ROOT / "examples").glob("*.toml"), *(ROOT / "generator/dropins/contracts").glob("*.toml")]
    texts = [each.read_text() for each in sorted(files)]
    texts += [text for each in sorted((ROOT / "generated/cortex-m4").glob("*.S")) for text in Source(each).contracts]
    return [{"target": "cortex-m4"} | keys for text in texts for keys in read_functions(text, "")]


def terms_of(text):
    return [in_words(convention_from(keys, "it")) for keys in read_functions(text, "it")]


def test_damaged_contracts(draws, contracts):
    trial = Trial()
    for draw in draws(200):
        keys = draw.choice(contracts)
        text = as_toml(damaged_data(draw, keys, CONTRACT_KEYS, NAMES))
        text = damaged_text(draw, text) if draw.random() < 0.1 else text
        trial.run(changes(as_toml(keys), text) + [keys["symbol"]], terms_of, text)
    trial.check()


@full
def test_a_damaged_contract_of_a_drop_in_is_refused_or_proved(tmp_path):
    trial, draw, path = Trial(), random.Random(0), tmp_path / "mine.toml"
    keys = {"target": "cortex-m4", "symbol": "mine", "prime": PRIME, "op": "add", "parameters": "a, b, r"}
    for _ in range(150):
        limbs = draw.choice([{}, {"limb_bits": [21, 20, 20], "limb_max": "2^22", "output_limb_max": "2^23"}])
        path.write_text(text := as_toml(damaged_data(draw, keys | limbs, CONTRACT_KEYS, NAMES)))
        trial.run(text, lambda: dropin(path, None, QUICK).write(tmp_path / "out"))
    trial.check()


def test_damaged_hints(draws):
    trial, text = Trial(ExpressionError, Unproved), (ROOT / "generated/cortex-m4/ls_x25519_ladder.S").read_text()
    hints = sorted({line.strip()[4:] for line in text.splitlines() if line.strip().startswith("//> ")})
    for draw in draws(500):
        hint = damaged_text(draw, draw.choice(hints))
        trial.run(hint, read_hint, hint, "it")
    trial.check()


class Kernel:
    """A small function with hints, and its linked image."""

    def __init__(self, folder, target, op="mul"):
        kernel(target, "2^127-1" if target == "neon" else PRIME, [op], QUICK).write(folder)
        self.path = folder / f"ls_fe_{op}.S"
        self.text = self.path.read_text()
        with build(architecture_of(target), [self.path], (), Toolchain()) as objects:
            self.elf = objects._linked(())

    def span(self, *names):
        """Where those sections lie in the file."""
        sections = [each for each in ELFFile(io.BytesIO(self.elf)).iter_sections() if each.name.startswith(names)]
        return [each["sh_offset"] + i for each in sections for i in range(each["sh_size"])]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Kernel(tmp_path_factory.mktemp("small"), "cortex-m4")


@full
@pytest.mark.parametrize(
    ("target", "op"), [("cortex-m4", "mul"), ("cortex-m4", "invert"), ("atmega328p", "invert"), ("cortex-m0", "mul")]
)
def test_damaged_comments_give_a_verdict(tmp_path, target, op):
    trial, draw, code = Trial(), random.Random(target), Kernel(tmp_path, target, op)
    statuses, starts = set(), [each for each in ("//:", "//>", "\n    //>") if each in code.text]
    for _ in range(40):
        code.path.write_text(text := damaged_line(draw, code.text, draw.choice(starts)))
        verdicts = trial.run(changes(code.text, text), verify, code.path, elf=code.elf)
        statuses |= {each.status for each in verdicts or ()}
    trial.check()
    assert "unknown" in statuses


def read_image(elf):
    image = Image(elf, "EM_ARM")
    return image.lines, image.arm_version, [image.describe(each.address) for each in image.functions.values()]


def test_damaged_images(draws, small):
    trial, size = Trial(), len(small.elf)
    headers = [*range(52), *range(size - 400, size)]
    spans = [headers, small.span(".symtab", ".strtab", ".shstrtab"), small.span(".debug_line", ".ARM.attributes")]
    for number, draw in enumerate(draws(40)):
        trial.run(number, read_image, damaged_bytes(draw, small.elf, draw.choice(spans)))
    trial.check()


def test_a_length_of_zero_or_a_section_that_links_to_itself(small):
    trial, elf = Trial(), ELFFile(io.BytesIO(small.elf))
    start = elf["e_shoff"] + elf["e_shentsize"] * elf.get_section_index(".symtab")
    places = [*range(start, start + elf["e_shentsize"], 4), small.span(".ARM.attributes")[1]]
    for at, value in product(places, (0, 1, elf.get_section_index(".symtab"))):
        trial.run((at, value), read_image, small.elf[:at] + value.to_bytes(4, "little") + small.elf[at + 4 :])
    trial.check()


@full
@pytest.mark.parametrize("target", PROCESSORS)
def test_damaged_code_gives_a_verdict(tmp_path, target):
    trial, draw, code = Trial(), random.Random(target), Kernel(tmp_path, target, "add")
    spans, statuses = (
        [code.span(".text")] * 3 + [code.span(".symtab"), range(len(code.elf) - 400, len(code.elf))],
        set(),
    )
    for number in range(100):
        verdicts = trial.run(number, verify, code.path, elf=damaged_bytes(draw, code.elf, draw.choice(spans)))
        statuses |= {each.status for each in verdicts or ()}
    trial.check()
    assert "refuted" in statuses


@pytest.mark.parametrize("decode", [decode_avr, decode_msp430], ids=["avr", "msp430"])
def test_a_decoder_reads_only_the_bytes_of_its_instruction(draws, decode):
    trial = Trial(Unproved)
    for draw in draws(1000):
        data, address = draw.randbytes(draw.randrange(9)), draw.choice([0, 1, 0xFFFE, 2 * draw.randrange(1 << 15)])
        if found := trial.run(data, decode, data, address):
            assert found.size <= len(data) and decode(data[: found.size] + draw.randbytes(4), address) == found
            with pytest.raises(Unproved):
                decode(data[: found.size - 1], address)
    trial.check()


def test_damaged_manifests(draws, tmp_path):
    trial, whole = Trial(), json.loads((ROOT / "generated/neon/manifest.json").read_text())
    whole |= {"functions": whole["functions"][:3], "instruction_hashes": {}}
    for draw in draws(100):
        (tmp_path / "manifest.json").write_text(json.dumps(data := damaged_data(draw, whole)))
        if manifest := trial.run(data, Manifest.read, tmp_path):
            assert not any("/" in name for name in manifest.files)
    trial.check()


@full
@pytest.mark.parametrize("command", [verify, bench])
def test_a_damaged_manifest_gives_a_result_or_is_refused(tmp_path, command):
    kernel("cortex-m4", PRIME, ["add"], QUICK).write(tmp_path)
    trial, draw, path = (
        Trial(InputError, *[Unproved] * (command is bench)),
        random.Random(0),
        tmp_path / "manifest.json",
    )
    whole = json.loads(before := path.read_text())
    for _ in range(150):
        path.write_text(text := json.dumps(damaged_data(draw, whole, CONTRACT_KEYS, NAMES), indent=2))
        trial.run(changes(before, text), command, tmp_path)
    trial.check()


@full
def test_a_damaged_plan_is_refused_or_gives_proved_code(tmp_path):
    trial, draw, path = Trial(), random.Random(0), tmp_path / "plan.json"
    tune("cortex-m4", path, ops=["mul-wide"], bits=96, options=Options(effort=0.01, jobs=1))
    whole = json.loads(path.read_text())

    def replay():
        return kernel("cortex-m4", None, ["mul-wide"], Options(plan=path), bits=96).write(tmp_path / "out")

    for _ in range(60):
        data = damaged_data(draw, whole)
        if draw.random() < 0.3:
            nodes = range(len(whole["plans"][0]["order"].split()))
            order = " ".join(
                f"{each}:{draw.choice([0, 7, draw.randrange(10**6)])}" for each in draw.sample(nodes, len(nodes))
            )
            data = whole | {"plans": [whole["plans"][0] | {"order": order}, *whole["plans"][1:]]}
        path.write_text(json.dumps(data))
        trial.run(data, replay)
    trial.check()


def test_damaged_traces(draws, tmp_path):
    trial, path = Trial(), tmp_path / "traces.npy"
    for draw in draws(50):
        kind = draw.choice(["<f8", ">f4", "f2", "i1", "<u2", ">i8", "?"])
        np.save(path, np.random.default_rng(0).integers(0, 2, (520, 3)).astype(kind, draw.choice("CF")))
        whole = path.read_bytes()
        header = damaged_text(draw, whole[10:128].decode().rstrip()).encode()[:117].ljust(117) + b"\n"
        damaged = [damaged_bytes(draw, whole, range(draw.choice([12, 500]))), whole[:10] + header + whole[128:]]
        path.write_bytes(content := draw.choice(damaged))
        if evaluation := trial.run(content[:128], analyse, path):
            assert np.isfinite(evaluation.tests[0].t).all()
    trial.check()


def test_random_microcode_has_a_fault(draws):
    trial, shape = Trial(Fault), Shape(1, 1, 588)
    for draw in draws(50):
        words = {at: draw.randrange(13) << 52 | draw.getrandbits(52) for at in range(draw.randrange(6))}
        trial.run(words, lambda words: check_hazards(unroll(words, shape), shape), words)
    trial.check("refused")
    assert not trial.outcomes["read"]


@full
@pytest.mark.parametrize("kind", ["plain", "many protected"])
def test_a_damaged_core_is_proved_only_if_it_passes_its_test(tmp_path, monkeypatch, kind):
    trial, draw, files = Trial(), random.Random(kind), core(kind).files
    patterns = [
        r"localparam (?:\S+ )?\w+_(?:BITS|ORDER)",
        r"localparam (?:CORES|DIVSTEPS)",
        "//>",
        "8'd",
        "56'h",
        '": ',
    ]
    places = [(name, each) for name, text in files.items() for each in patterns if re.search(each, text)]
    proved = []
    for _ in range(40):
        name, pattern = draw.choice(places)
        unproved_copy(files | {name: (text := damaged_line(draw, files[name], pattern))}, tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(check, "find_failure", lambda *_: None)
            verdicts = trial.run(changes(files[name], text), verify, tmp_path)
        if verdicts and verdicts[0].passed:
            proved.append(bench_core(tmp_path))
    trial.check()
    assert 0 < len(proved) < 20
