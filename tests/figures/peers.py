"""The peers that the chart and the README set beside our builds. docs/figures.md says more of each."""

from typing import NamedTuple

from goals import M0PLUS, M4, MEGA, MPY16, MPY32, NEON, SIDE_BY_SIDE

from .records import image_with

MEASURED, COUNTED, PUBLISHED = "measured by make bench", "counted earlier", "published"
PARTS = {
    M4: "Cortex-M4",
    M0PLUS: "Cortex-M0+",
    NEON: "NEON",
    MEGA: "ATmega2560",
    MPY32: "MSP430 MPY32",
    MPY16: "MSP430 MPY16",
}


class Match(NamedTuple):
    """One of our functions against a peer's."""

    target: str
    library: str
    function: str
    peer: str
    source: str = COUNTED
    """Of the figures that are given here."""
    cycles: int | None = None
    flash: int | None = None
    stack: int | None = None
    measured: tuple = ()
    """The keys that lead to the peer's cycles in the records, if the benchmark measures them."""

    def ours(self, records, figure):
        image = image_with(records[f"{self.target} {self.library}"], self.function)
        return image["cycles"][self.function] if figure == "cycles" else image[figure]

    def theirs(self, records, figure):
        """The number, if there is one, and its source."""
        if figure == "cycles" and self.measured:
            row, function, build = self.measured
            return records[row][function][build], MEASURED
        return getattr(self, figure), self.source


def _wolfssl(function, cycles, flash, stack, build):
    library = f"{function.partition('_')[0]} speed"
    return Match(M4, library, function, "wolfSSL", COUNTED, cycles, flash, stack, ("dropin wolfssl", function, build))


def _host(peer, symbol, build="C", **more):
    return Match(M4, "x25519 speed", "x25519", peer, measured=(f"dropin {peer.lower()}", symbol, build), **more)


X25519 = Match(M4, "x25519 speed", "x25519", "Lenngren", COUNTED, 457_431, 1544, 348)
SMALL_X25519 = X25519._replace(library="x25519 size")
X448 = Match(M4, "x448 speed", "x448", "Lenngren", COUNTED, 2_346_932, 3120, 644)
ED25519 = [
    _wolfssl("ed25519_sign", 289_430, 82_704, 2776, "assembly"),
    _wolfssl("ed25519_verify", 712_815, 82_704, 2776, "assembly"),
]
ED448 = [_wolfssl("ed448_sign", 2_470_485, 92_956, 6328, "C"), _wolfssl("ed448_verify", 7_176_009, 92_956, 6328, "C")]
FOURQ = Match(M4, "fourq speed", "fourq_ecdh32", "FourQlib", COUNTED, 533_856, 15_000, 3272)
ON_M0 = Match(M0PLUS, "x25519 speed", "x25519", "Pornin", COUNTED, 3_229_851, 8996, 640)
ON_NEON = Match(NEON, "x25519 speed", "x25519", "Bernstein and Schwabe", measured=(SIDE_BY_SIDE, "theirs", "cycles"))
ON_AVR = Match(MEGA, "x25519 speed", "x25519", "Düll et al.", PUBLISHED, 13_900_397, 17_710, 494)
ON_MSP430 = [
    Match(MPY32, "x25519 speed", "x25519", "Düll et al.", PUBLISHED, 5_301_792, 10_088),
    Match(MPY16, "x25519 speed", "x25519", "Düll et al.", PUBLISHED, 7_933_296, 13_112, 384),
]
MATCHES = [
    X25519,
    SMALL_X25519,
    _host("wolfSSL", "curve25519", "assembly", flash=13_420, stack=272),
    _host("Monocypher", "crypto_x25519", flash=5740, stack=816),
    _host("libsodium", "crypto_scalarmult_curve25519"),
    X448,
    X448._replace(library="x448 size"),
    *ED25519,
    *ED448,
    FOURQ,
    Match(M4, "schnorrq speed", "schnorrq_verify", "FourQlib", COUNTED, 599_687, stack=6160),
    ON_M0,
    ON_NEON,
    Match(NEON, "x448 speed", "x448", "Goldilocks", COUNTED, 1_592_328),
    ON_AVR,
    *ON_MSP430,
]
HEADLINES = {
    "X25519, Cortex-M4": [X25519],
    "X448, Cortex-M4": [X448],
    "Ed25519 sign / verify, Cortex-M4": ED25519,
    "Ed448 sign / verify, Cortex-M4": ED448,
    "FourQ key exchange, Cortex-M4": [FOURQ],
    "X25519, Cortex-M0+": [ON_M0],
    "X25519, NEON on a Cortex-A8": [ON_NEON],
    "X25519, ATmega2560": [ON_AVR],
    "X25519, MSP430 with MPY32 / MPY16": ON_MSP430,
}
PROTECTED = {
    ("x448", "--protect"): "About 4,500,000, in wolfSSL",
    ("fourq_ecdh32", "--protect"): "1,180,000 (Liu et al.)",
    ("fourq_ecdh32", "--protect --countermeasure table"): "2,600,000",
    ("ed448_sign", "--countermeasure coordinates,scalar"): "Under 6.4% over the plain one",
}
"""What is published, by our function and options."""


class Paper(NamedTuple):
    """A core of Sasdrich and Güneysu."""

    name: str
    kind: str
    figures: dict
    results_a_second: int
    """At its 200 MHz."""


def _resources(*counts):
    return dict(zip(("DSP48E1", "LUTs", "flip-flops", "block RAMs"), counts))


CORES = {
    "fpga": Paper("single core", "One core", {"cycles": 79_400} | _resources(20, 2783, 3592, 2), 2519),
    "fpga --protect": Paper("protected core", "Protected", {"cycles": 83_252} | _resources(22, 2862, 3784, 2), 2402),
    "fpga --cores 14": Paper(
        "11 cores", "Many cores", {"per result": 6191} | _resources(220, 34_009, 43_875, 22), 32_304
    ),
}
"""By the title of ours that stands beside it."""
