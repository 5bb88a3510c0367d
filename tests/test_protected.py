"""Protected functions give what OpenSSL and the models give, whatever is drawn. Broken kernels are not proved."""

import random
import re
import shutil
from itertools import islice

import pytest
from exchanges import CURVE448, CURVE25519, low_order_points, openssl
from firmware.tools import link_folder, manifest_of
from limbsmith.generator import Options, RequestError, kernel
from limbsmith.generator.protection import COUNTERMEASURES
from limbsmith.generator.protocols import PROTOCOLS, countermeasures_of, public_functions
from limbsmith.generator.targets import TARGETS
from limbsmith.verify import fourq, verify
from limbsmith.verify.prover.goals import Prover
from limbsmith.verify.rfc7748 import CURVES, ladder_step
from mutation import no_search
from protecting import BLINDING, FROZEN, SEED, Device
from sympy import ZZ
from sympy.polys.rings import ring
from test_cli import refusal
from workloads import CALLS

full = pytest.mark.full
FAILING, M4 = b"\xff" * 4, "cortex-m4"


@pytest.fixture(scope="module")
def protected(generate):
    """Writing it proves and tests it."""

    def folder(protocol, *options, target=M4):
        usual = ["--protect"] * ("--countermeasure" not in options)
        return generate("library", "--protocol", protocol, "--effort", "0", *usual, *options, target=target)

    return folder


@pytest.fixture(scope="module")
def ladder(protected):
    return protected("x25519", "--only", "x25519_protected")


def peers_of(curve, rng):
    """Points of the curve and of its twist, of any order and in every spelling."""
    special = [each for u in low_order_points(curve) for each in curve.spellings(u)]
    return [*(rng.randbytes(curve.size) for _ in range(8)), *special, b"\xff" * curve.size]


def check_exchange(device, curve):
    rng = random.Random(0)
    for i, peer in enumerate(peers_of(curve, rng)):
        secret, seed = rng.choice([rng.randbytes(curve.size), b"\xff" * curve.size]), rng.choice([SEED, FROZEN])
        wanted, same = openssl(secret, peer), i % 3
        status, *buffers = getattr(device, curve.name)(peer, secret, peer, seed, same=same)
        assert (status, buffers[same]) == (0 if any(wanted) else -1, wanted)


def test_x25519_agrees_with_openssl_on_the_curve_and_on_its_twist(ladder, tmp_path):
    check_exchange(device := Device(ladder, tmp_path), CURVE25519)
    for u in low_order_points(CURVE25519):
        assert device.x25519(b"a" * 32, b"b" * 32, CURVE25519.encoded(u), SEED)[-1] == SEED, "it went on to draw"
    assert device.x25519(b"a" * 32, b"b" * 32, b"c" * 32, FAILING)[:2] == (-1, bytes(32))
    assert {each["proof"] for each in manifest_of(ladder)["functions"] if not each["public"]} == {"proved"}


@full
@pytest.mark.parametrize(("curve", "target"), [(CURVE448, M4), (CURVE25519, "cortex-m0"), (CURVE25519, "c")], ids=str)
def test_so_do_the_other_ladders(protected, tmp_path, curve, target):
    check_exchange(Device(protected(curve.name, "--only", f"{curve}_protected", target=target), tmp_path), curve)


@full
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_function_gives_the_plain_ones_bytes(protected, tmp_path, protocol):
    device = Device(folder := protected(protocol), tmp_path)
    names = [name for name in CALLS if f"{name}_protected" in PROTOCOLS[protocol].protected]
    assert len(names) >= 2
    for name in names:
        (arguments, output), context = CALLS[name][0], [BLINDING] * ("ecdh" in name)
        for seed, wanted in {SEED: (0, output), FROZEN: (0, output), FAILING: (-1, bytes(len(output)))}.items():
            assert getattr(device, name)(b"\x5a" * len(output), *arguments, *context, seed)[:2] == wanted
    assert all(each.passed for each in verify(folder, elf=link_folder(tmp_path / "image", folder).read_bytes()))


@full
def test_the_blinding_point_moves_and_has_to_be_a_point(protected, tmp_path):
    device, ((secret, peer), shared) = Device(protected("fourq"), tmp_path), CALLS["fourq_ecdh32"][0]

    def point(context):
        x, y, z = (fourq.Element.read(int.from_bytes(context[at : at + 32], "little")) for at in (0, 32, 64))
        return x / z, y / z

    (status, context, seed), signs = device.call("fourq_blinding_init", bytes(96), SEED), set()
    assert status == 0 and fourq.is_on_curve(*point(context))
    for _ in range(6):
        x, y = fourq.multiply(3, point(context))
        status, found, _, _, context, seed = device.fourq_ecdh32(shared, secret, peer, context, seed)
        assert (status, found) == (0, shared) and point(context) in ((x, y), (-x, y))
        signs.add(point(context)[0] == x)
    assert signs == {True, False}
    for damaged in (bytes(96), b"\xff" * 96, bytes([context[0] ^ 1]) + context[1:]):
        assert device.fourq_ecdh32(shared, secret, peer, damaged, seed)[:2] == (-1, bytes(32))


ALONE = [
    (protocol, only, name)
    for protocol, only in (("x25519", "x25519"), ("fourq", "fourq_ecdh64"), ("ed25519", "ed25519_sign"))
    for name in countermeasures_of(protocol)
]


@full
@pytest.mark.parametrize(("protocol", "only", "name"), ALONE)
def test_each_countermeasure_works_alone(protected, tmp_path, protocol, only, name):
    folder = protected(protocol, "--only", f"{only}_protected", "--countermeasure", name)
    (arguments, output), context = CALLS[only][0], [BLINDING] * (protocol == "fourq")
    assert manifest_of(folder)["countermeasures"] == [name]
    assert getattr(Device(folder, tmp_path), only)(bytes(len(output)), *arguments, *context, SEED)[:2] == (0, output)


@full
@pytest.mark.parametrize("target", [each for each in TARGETS if each not in (M4, "cortex-m0plus")])
@pytest.mark.parametrize("only", ["x25519", "ed25519_sign", "fourq_ecdh32"])
def test_each_target(protected, target, only):
    if (target, only) == ("atmega328p", "fourq_ecdh32"):
        pytest.skip("its table alone takes all of the part's RAM")
    goal = "size" if target == "atmega328p" else "balanced"
    folder = protected(only.partition("_")[0], "--only", f"{only}_protected", "--optimize", goal, target=target)
    assert f"ls_{only}_protected" in [each["symbol"] for each in manifest_of(folder)["functions"] if each["public"]]


@full
@pytest.mark.parametrize(
    "options", [("--reserve", "r7,r9", "--select", "mask"), ("--registers", "8", "--prefix", "my_")]
)
def test_budgets_apply(protected, options):
    folder = protected("x25519", "--protocol", "fourq", "--only", "x25519_protected,fourq_ecdh64_protected", *options)
    assert sum(each["op"].endswith("-protected") for each in manifest_of(folder)["functions"]) == 2


def test_a_ladders_step_is_homogeneous():
    """So random projective coordinates change no result."""
    _, x1, x2, z2, x3, z3, first, second, base = ring("x1,x2,z2,x3,z3,l,m,n", ZZ)
    a, b, c, d = ladder_step(CURVES["x25519"], 0, x1, x2, z2, x3, z3)
    e, f, g, h = ladder_step(CURVES["x25519"], 0, base * x1, first * x2, first * z2, second * x3, second * z3)
    factor = (first * second) ** 2 * base
    assert (e, f, g * base, h) == (first**4 * a, first**4 * b, factor * c, factor * d)


@pytest.mark.parametrize("seed", range(4))
def test_the_provers_rule_for_stripes_gives_the_values_of_its_witnesses(seed):
    rng, prover = random.Random(seed), Prover()
    values, rejoined = [prover.unknown(255) for _ in range(3)], 0
    for _ in range(200):
        x, y, z = (rng.choice(values[-6:] + values[:3]) for _ in range(3))
        masks, difference = rng.choices([0x55, 0xAA], k=2), prover.bitwise("xor", x, y, 8)
        first, second = (prover.bitwise("and", difference, each, 8) for each in masks)
        values.append(found := prover.bitwise("xor", prover.bitwise("xor", z, first, 8), second, 8))
        runs = zip(*map(prover.witnesses, (x, y, z)))
        assert [*prover.witnesses(found)] == [c ^ (a ^ b) & (masks[0] ^ masks[1]) for a, b, c in runs]
        rejoined += masks[0] != masks[1] and z == x and found == y
    assert rejoined


def is_proved(source, folder, change):
    """The first function of a file, after a change to its text."""
    (folder / source.name).write_text(changed := change(source.read_text()))
    assert changed != source.read_text()
    with no_search():
        return verify(folder / source.name)[0].passed


def without(pattern, number=0):
    def change(text):
        line = next(islice(re.finditer(f"(?m)^.*{pattern}.*\n", text), number, None))
        return text[: line.start()] + text[line.end() :]

    return change


def replacing(old, new):
    return lambda text: text.replace(old, new)


BROKEN_LADDERS = {
    "a factor may be zero": without("// not zero"),
    "a factor may be p": without("// below p", 1),
    "the last swap takes another bit": without("str.*lowest bit"),
    "both masks are the same": replacing("#0x55555555", "#0x15555555"),
    "a byte too few": replacing("shape.bits = 416", "shape.bits = 424"),
    "the base point is said to be plain": replacing("shape.randomised = 2", "shape.randomised = 1"),
}


@pytest.mark.parametrize("name", [pytest.param(x, marks=[full] * bool(i)) for i, x in enumerate(BROKEN_LADDERS)])
def test_a_broken_ladder_is_not_proved(ladder, tmp_path, name):
    assert not is_proved(ladder / "ls_x25519_protected_ladder.S", tmp_path, BROKEN_LADDERS[name])


@pytest.mark.parametrize(
    ("protocol", "stem"),
    [
        ("x25519", "x25519_blind_for_twist"),
        *(pytest.param("ed25519", f"edwards25519_{each}", marks=full) for each in ("factor", "compare")),
        *(pytest.param("fourq", f"curve4q_{each}", marks=full) for each in ("factor", "spread", "pick")),
    ],
)
def test_no_kernel_is_proved_without_one_of_its_computing_instructions(protected, ladder, tmp_path, protocol, stem):
    source = (ladder if protocol == "x25519" else protected(protocol)) / f"ls_{stem}.S"
    computing = r"(?<=^    )(umaal|umull|mul|eors?|ands?|orrs?|bic|sbcs|adcs)(\.[nw])? "
    # A difference of bytes is zero or not whether or not it is cut to a byte.
    computing += "(?!.*#255$)" * stem.endswith("compare")
    count = len(re.findall(f"(?m)^.*{computing}", source.read_text()))
    assert is_proved(source, tmp_path, lambda text: text + "\n")
    for number in random.Random(0).sample(range(count), min(count, 3 if protocol == "x25519" else 8)):
        assert not is_proved(source, tmp_path, without(computing, number)), number


@full
def test_a_subroutine_is_held_to_its_kind_of_mask(protected, tmp_path):
    folder = protected("x25519", "--only", "x25519_protected", "--optimize", "balanced", target="cortex-m0")
    source = folder / "ls_x25519_protected_ladder.S"
    assert not is_proved(source, tmp_path, replacing("takes balanced bit", "takes bit"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("kind == ON_TWIST, ", "0, "),
        pytest.param(
            "random(state, drawn, sizeof drawn)", "(erase(drawn, sizeof drawn), !random + !state)", marks=full
        ),
        pytest.param("== 0 ? 0 : -1;", "== 0 ? 0 : 0;", marks=full),
        pytest.param("    erase(drawn, sizeof drawn);\n", "", marks=full),
    ],
)
def test_a_runtime_that_lacks_a_check_or_a_wipe_does_not_pass(ladder, tmp_path, old, new):
    source = shutil.copytree(ladder, tmp_path / "out") / "x25519_protected.c"
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    assert [each.symbol for each in verify(source.parent) if each.failed] == ["ls_x25519_protected"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("library --protocol x25519 --countermeasure fault", "fault is no countermeasure of x25519. Choose from: coo"),
        ("library --protocol x25519 --countermeasure scaler", "Did you mean scalar?"),
        ("library --protocol x25519 --only x25519_protected", "Add --protect"),
        ("dropin libsodium --protect", "no random generator"),
    ],
)
def test_refusals(tmp_path, line, reason):
    assert reason in refusal(tmp_path, f"{line} --target {M4} -o {tmp_path / 'out'}")


def test_kernels_alone_have_no_countermeasures():
    with pytest.raises(RequestError, match="whole protocols"):
        kernel(M4, "2^61-1", ["mul"], Options(protect=True))


def test_a_function_that_no_countermeasure_suits_gets_no_twin():
    twins = [each for each in public_functions(["x25519", "fourq"], None, ["fault", "point"]) if "_protected" in each]
    assert twins == ["fourq_ecdh32_protected", "fourq_ecdh64_protected"]
    assert countermeasures_of(*PROTOCOLS) == [*COUNTERMEASURES]
