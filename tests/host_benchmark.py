"""Each host's cycles on a Cortex-M4, before and after its drop-in. GCC builds both, and limbsmith's emulator counts."""

from typing import NamedTuple

import hosts
from cryptography.hazmat.primitives.asymmetric import ed448, ed25519
from firmware.tools import M4, flags_of, manifest_of, sources_of
from hosts import HERE, Build, as_its_readme_says, stock, succeeding
from limbsmith.verify.image import Image
from limbsmith.verify.registry import architecture_of
from limbsmith.verify.rfc8032 import VARIANTS
from workloads import CALLS, MESSAGE

TARGET, GCC = "cortex-m4", ("arm-none-eabi-gcc", *M4, "-O2")
NUMBER = bytes([1, 2, 3, 0] * 256)
"""Within every bound here, and long enough for a table."""


class Call(NamedTuple):
    symbol: str
    arguments: tuple = (NUMBER,) * 3
    gain: float = 1
    """How many times as fast it has to get. 0 where a loss is allowed."""
    over_assembly: float = 1
    succeeds: bool = False
    """Whether it has to return 0."""


def _ladder(symbol, name="x25519", **goals):
    (secret, peer), shared = CALLS[name][0]
    # wolfSSL leaves clamping to its caller.
    low, high = (248, secret[-1] & 127 | 64) if name == "x25519" else (252, secret[-1] | 128)
    return Call(symbol, (shared, bytes([secret[0] & low, *secret[1:-1], high]), peer), **goals)


def _signing(name, private, size):
    key = private.from_private_bytes(seed := bytes(range(size)))
    public, signature = key.public_key().public_bytes_raw(), key.sign(MESSAGE)
    return [
        Call(f"{name}_sign", (signature, seed + public), succeeds=True),
        Call(f"{name}_verify", (signature, public), succeeds=True),
    ]


def _own_symbols(folder):
    odd = {"fe_cmov_table": (NUMBER, NUMBER, 3), "fe448_cmov": (NUMBER, NUMBER, 1), "sc_muladd": (NUMBER,) * 4}
    odd |= dict.fromkeys(["fiat_p256_selectznz", "fiat_25519_selectznz"], (NUMBER, 1, NUMBER, NUMBER))
    symbols = [each["symbol"] for each in manifest_of(folder)["functions"] if "contract" in each]
    return [Call(each, odd.get(each, (NUMBER,) * 3)) for each in symbols]


def calls_of(host, folder):
    if manifest_of(folder).get("countermeasures"):
        signing = _signing("ed25519", ed25519.Ed25519PrivateKey, 32) + _signing("ed448", ed448.Ed448PrivateKey, 57)
        whole = [_ladder("curve25519"), _ladder("curve448", "x448"), *signing[::2]]
        return [each._replace(gain=0, over_assembly=0) for each in whole]
    if host == "wolfssl":
        whole = [_ladder("curve25519", over_assembly=1.7), _ladder("curve448", "x448", gain=2.5, over_assembly=2.5)]
        whole += _signing("ed25519", ed25519.Ed25519PrivateKey, 32) + _signing("ed448", ed448.Ed448PrivateKey, 57)
        return whole + _own_symbols(folder)
    if host == "micro-ecc":
        curves = "secp160r1", "secp192r1", "secp224r1", "secp256r1", "secp256k1"
        whole = [Call(f"{each}_public", (NUMBER, NUMBER[3:]), over_assembly=0, succeeds=True) for each in curves]
        operands = {"mult": 3, "square": 2, "add": 3, "sub": 3}
        return whole + [Call(f"uECC_vli_{op}", (*[NUMBER] * count, 8)) for op, count in operands.items()]
    if host == "monocypher":
        signature, public, *_ = CALLS["ed25519_verify"][0].arguments
        h = VARIANTS["ed25519"].challenge(signature[:32], public, MESSAGE).to_bytes(32, "little")
        checking = Call("crypto_eddsa_check_equation", (signature, public, h), gain=2, succeeds=True)
        return [_ladder("crypto_x25519", gain=2), Call("crypto_eddsa_scalarbase", gain=2), checking]
    if host == "libsodium":
        return [_ladder("crypto_scalarmult_curve25519", gain=3), Call("crypto_scalarmult_curve25519_base")]
    return [_ladder("Hacl_Curve25519_crypto_scalarmult", gain=3)] if host == "mbedtls" else _own_symbols(folder)


def builds_of(host, root, folder):
    """In C as it comes, with its own assembly if it has any, and with the drop-in."""
    build = stock(host, root).plus(sources=[HERE / "whole.c"] * (host in ("wolfssl", "micro-ecc")))
    if manifest_of(folder).get("countermeasures"):
        build = build.plus("-DWITH_RNG")
    ours = [each for each in sources_of(folder) if each.name != "mbedtls_psa.c"]
    changed = as_its_readme_says(build if host != "fiat-crypto" else Build([], []), folder)
    builds = {"C": build, "ours": changed.plus(*flags_of(folder), sources=ours)}
    if host == "monocypher":
        builds["ours"] = Build([*changed.objects(folder.parent / "weak", *GCC), *ours], flags_of(folder))
    if host == "wolfssl":
        port = [
            root / f"wolfcrypt/src/port/arm/thumb2-{each}.S"
            for each in ("curve25519", "sha256-asm", "sha512-asm", "sha3-asm")
        ]
        builds["C"] = build.plus("-DNO_CURVE25519_BLINDING")
        builds["assembly"] = builds["C"].plus(
            "-DWOLFSSL_ARMASM",
            "-DWOLFSSL_ARMASM_THUMB2",
            "-DWOLFSSL_ARMASM_NO_HW_CRYPTO",
            "-DWOLFSSL_ARMASM_NO_NEON",
            sources=port,
        )
    if host == "micro-ecc":
        build = build.plus("-DuECC_ENABLE_VLI_API=1", "-DuECC_SQUARE_FUNC=1")
        builds["C"] = build.plus("-DuECC_PLATFORM=0", "-DuECC_WORD_SIZE=4")
        builds["assembly"] = build.plus("-DuECC_OPTIMIZATION_LEVEL=3")
    return builds


def cycles_in(build, scratch, calls):
    """By symbol, for those that the build has."""
    objects, part = build.objects(scratch, *GCC), architecture_of(TARGET)
    defined = succeeding("arm-none-eabi-nm", "-g", "--defined-only", *objects).split()
    calls = [each for each in calls if each.symbol in defined]
    roots = [f"-Wl,-u,{each.symbol}" for each in calls] + [f"-Wl,--gc-sections,-e,{calls[0].symbol}"]
    succeeding(
        *GCC,
        "-nostartfiles",
        "--specs=nosys.specs",
        "-Wl,-Ttext=0x08000000,-Tdata=0x20000000",
        *roots,
        *(each for each in build.flags if each.startswith("-Wl,")),
        *objects,
        "-o",
        scratch / "image",
    )
    emulator, found = part.emulator(Image((scratch / "image").read_bytes())), {}
    for call in calls:
        buffers = [each for each in call.arguments if isinstance(each, bytes)]
        addresses = map(emulator.address_of, range(len(buffers)))
        registers, _ = part.passing([next(addresses) if isinstance(each, bytes) else each for each in call.arguments])
        outcome = emulator.call(call.symbol, buffers, registers, timed=True)
        assert not (outcome.fault or (call.succeeds and outcome.registers["r0"])), f"{call.symbol} {outcome.fault}"
        assert call.arguments[0] in (NUMBER, outcome.buffers[0]), f"{call.symbol} is wrong"
        found[call.symbol] = outcome.timing.cycles
    return found


def row(host, scratch, folder):
    """The cycles of each function in each build, and what they miss."""
    if not (root := hosts.source_of(host, scratch)):
        return None, ["its source could not be downloaded"]
    calls, missed, record = calls_of(host, folder), [], {}
    found = {name: cycles_in(build, scratch / name, calls) for name, build in builds_of(host, root, folder).items()}
    for call in calls:
        cycles = {build: each[call.symbol] for build, each in found.items() if call.symbol in each}
        record |= {call.symbol: cycles} if cycles.keys() - {"ours"} else {}
        for build, gain in (("C", call.gain), ("assembly", call.over_assembly)):
            if build in cycles and gain * cycles["ours"] > cycles[build]:
                times = cycles[build] / cycles["ours"]
                missed.append(f"{call.symbol} is {times:.2f} times as fast as its {build}, and not {gain}")
    return record, missed
