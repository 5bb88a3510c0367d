"""What the benchmark generates, and the most that each may cost."""

from typing import NamedTuple

M4, MEGA, UNO = "cortex-m4", "atmega2560", "atmega328p"
M0, M0PLUS = "cortex-m0", "cortex-m0plus"
NEON, SCALAR = "neon", "armv7-a"
MPY16, MPY32 = "msp430-mpy16", "msp430-mpy32"
FR5969_FLASH, FR5969_RAM = 44_000, 2048
"""What a library may take of the part's memory below 64 KB."""
PROTOCOLS = {
    "x25519": ["x25519"],
    "ed25519": ["ed25519_sign", "ed25519_verify"],
    "x448": ["x448"],
    "ed448": ["ed448_sign", "ed448_verify"],
    "fourq": ["fourq_ecdh32"],
    "schnorrq": ["schnorrq_sign", "schnorrq_verify"],
}
"""With the functions whose floors docs/profile.md gives."""
PROFILED = (M4, M0PLUS, NEON, MEGA, MPY32)
"""One target of each instruction set."""
WAIT_STATES = {
    M4: (
        ("stm32f4", "nrf52"),
        [f"{x} {goal}" for x in ("x25519", "ed25519") for goal in ("speed", "balanced", "size")],
    ),
    MPY32: (("fr5969",), ["x25519 balanced", "x25519 size"]),
}
"""The presets, and the libraries that are timed with them."""
SIDE_BY_SIDE = "neon x25519 side-by-side"


class Library(NamedTuple):
    target: str
    options: str
    """The protocol, the goal of `--optimize`, and any other options."""
    cycles: dict
    """For each function of the row. None where there is no goal."""
    flash: int | None = None
    """Of one image with these functions."""
    stack: int | None = None
    more: tuple = ()
    """Further (function, cycles) of the same library, each in a row of its own."""
    whole_flash: int | None = None
    """Of one image with all its public functions but the self-test."""
    ram: int | None = None
    """The stack of a call and the buffers of its arguments, for every function that has a workload."""
    overhead: float | None = None
    """The most percent that the row's second function may take longer than its first."""

    @property
    def title(self):
        return f"{self.target} {self.options}"

    @property
    def protocol(self):
        return self.options.split()[0]

    @property
    def goal(self):
        return self.options.split()[1]

    @property
    def is_protected(self):
        return "_protected" in self.options

    @property
    def is_profiled(self):
        return self.target in PROFILED and self == profiled(self.target, self.protocol)

    @property
    def waits_for(self):
        presets, libraries = WAIT_STATES.get(self.target, ((), ()))
        return presets if self.options in libraries else ()

    def balanced(self):
        """A quarter more cycles than the goals of `speed`, in three fifths of its flash."""
        return self._replace(
            options=self.options.replace("speed", "balanced"),
            cycles={name: most and most * 5 // 4 for name, most in self.cycles.items()},
            flash=self.flash and self.flash * 3 // 5,
            more=tuple((name, most and most * 5 // 4) for name, most in self.more),
        )


class Kernel(NamedTuple):
    options: str
    cycles: int | None = None
    target: str = M4

    @property
    def title(self):
        return f"kernel {self.target} {self.options}"


class Core(NamedTuple):
    options: str
    """Of `limbsmith fpga`."""
    most: dict
    megahertz: int | None = None
    """The least, on an ECP5. A core without it is not routed."""

    @property
    def title(self):
        return f"fpga {self.options}".strip()


def signing(name, *cycles):
    return {f"{name}_{role}": most for role, most in zip(("keypair", "sign", "verify"), cycles or [None] * 3)}


def exchanging(*cycles):
    return dict(zip(("fourq_public32", "fourq_ecdh32", "fourq_ecdh64"), cycles or [None] * 3))


def and_balanced(*row, **more):
    return [fast := Library(*row, **more), fast.balanced()]


def protected(name, options="--protect", cycles=None, overhead=None):
    """A function on the Cortex-M4, and its protected twin."""
    request = f"{name.partition('_')[0]} speed --only {name},{name}_protected {options}"
    return Library(M4, request, {name: None, f"{name}_protected": cycles}, overhead=overhead)


def protected_ladder(name, cycles):
    return [
        protected(name, cycles=cycles),
        protected(name, "--countermeasure starting-points", overhead=2),
        protected(name, "--countermeasure coordinates", overhead=13),
    ]


def on_msp430(target, x25519, x448, fourq_ecdh32, ed25519_verify):
    """The cycles are the goals of `speed`."""

    def balanced(protocol, cycles, ram=None):
        return Library(target, f"{protocol} balanced", cycles, whole_flash=FR5969_FLASH, ram=ram)

    return [
        Library(target, "x25519 speed", {"x25519": x25519}, 14_000, 520, more=(("x25519_public", None),)),
        balanced("x25519", {"x25519": None}, FR5969_RAM),
        Library(target, "x25519 size", {"x25519": None}, stack=384),
        Library(target, "ed25519 speed", signing("ed25519", None, None, ed25519_verify)),
        balanced("ed25519", signing("ed25519"), FR5969_RAM),
        Library(target, "x448 speed", {"x448": x448}),
        balanced("x448", {"x448": None}, FR5969_RAM),
        balanced("ed448", signing("ed448")),
        Library(target, "fourq speed", exchanging(None, fourq_ecdh32, None)),
        balanced("fourq", exchanging()),
        balanced("schnorrq", signing("schnorrq")),
    ]


LIBRARIES = [
    Library(M4, "x25519 speed", {"x25519": 335_000}, 7500, 720, more=(("x25519_public", 160_000),)),
    Library(M4, "x25519 balanced", {"x25519": 410_000}, 3000, 720, more=(("x25519_public", 200_000),)),
    Library(M4, "x25519 size", {"x25519": 457_430}, 1700, 600),
    Library(M4, "x25519 speed --only x25519 --reserve r9", {"x25519": None}),
    Library(M4, "x25519 speed --only x25519 --reserve r7,r9", {"x25519": None}),
    *and_balanced(M4, "ed25519 speed", signing("ed25519", 170_000, 180_000, 450_000), 36_000, 2560),
    Library(M4, "ed25519 size", signing("ed25519", 350_000, 420_000, 830_000), 10_000),
    Library(M4, "ed25519 size --only ed25519_verify", {"ed25519_verify": 830_000}, 6144),
    *and_balanced(M4, "x448 speed", {"x448": 1_950_000}, 20_000, 1200, more=(("x448_public", 850_000),)),
    Library(M4, "x448 size", {"x448": None}),
    *and_balanced(M4, "ed448 speed", signing("ed448", 850_000, 950_000, 2_700_000), 56_000, 4096),
    Library(M4, "ed448 size", signing("ed448")),
    *and_balanced(M4, "fourq speed", exchanging(170_000, 360_000, 340_000), 44_000, 3200),
    Library(M4, "fourq size", exchanging()),
    *and_balanced(M4, "schnorrq speed", signing("schnorrq", None, 215_000, 385_000), 44_000, 3200),
    Library(M4, "schnorrq size", signing("schnorrq")),
    *protected_ladder("x25519", 700_000),
    *protected_ladder("x448", 3_900_000),
    protected("fourq_ecdh32", cycles=750_000),
    protected("fourq_ecdh32", "--protect --countermeasure table", 1_350_000),
    *(
        protected(f"{name}_sign", options)
        for name in ("ed25519", "ed448", "schnorrq")
        for options in ("--protect", "--countermeasure coordinates,scalar", "--countermeasure coordinates")
    ),
    Library(M0, "x25519 speed --only x25519", {"x25519": 3_300_000}, 12_000, 720),
    Library(M0, "x25519 balanced", {"x25519": None}),
    Library(M0PLUS, "x25519 speed", {"x25519": 3_050_000}, 12_000, 720, more=(("x25519_public", None),)),
    Library(M0PLUS, "x25519 balanced", {"x25519": None}),
    Library(M0PLUS, "x25519 size", {"x25519": None}),
    Library(M0PLUS, "x25519 speed --only x25519 --reserve r9", {"x25519": None}),
    Library(M0PLUS, "x25519 speed --only x25519 --reserve r7,r9", {"x25519": None}),
    Library(M0PLUS, "ed25519 speed", signing("ed25519", 980_000, 1_050_000, 4_000_000), 40_000, 2560),
    Library(M0PLUS, "ed25519 balanced", signing("ed25519")),
    Library(M0PLUS, "ed25519 size", signing("ed25519")),
    Library(M0PLUS, "x448 speed", {"x448": 15_500_000}),
    Library(M0PLUS, "ed448 speed", signing("ed448")),
    Library(M0PLUS, "fourq speed", exchanging(None, 2_100_000, None)),
    Library(M0PLUS, "schnorrq speed", signing("schnorrq")),
    Library(NEON, "x25519 speed", {"x25519": 400_000}, more=(("x25519_public", None),)),
    Library(NEON, "x25519 balanced", {"x25519": None}),
    Library(NEON, "x25519 size", {"x25519": None}),
    Library(NEON, "ed25519 speed", signing("ed25519", None, 235_000, 600_000)),
    Library(NEON, "x448 speed", {"x448": 1_650_000}),
    Library(NEON, "ed448 speed", signing("ed448")),
    Library(NEON, "fourq speed", exchanging(None, None, 225_000)),
    Library(NEON, "schnorrq speed", signing("schnorrq")),
    Library(SCALAR, "x25519 speed", {"x25519": None}),
    Library(SCALAR, "x25519 balanced", {"x25519": None}),
    Library(SCALAR, "ed25519 speed", signing("ed25519")),
    Library(SCALAR, "x448 speed", {"x448": None}),
    Library(MEGA, "x25519 speed", {"x25519": 12_400_000}, 20_000, 600, more=(("x25519_public", None),)),
    Library(MEGA, "x25519 balanced", {"x25519": 13_800_000}, 11_000, 600),
    *and_balanced(MEGA, "ed25519 speed", signing("ed25519", None, 4_900_000, 17_000_000), 64_000, 2048),
    *and_balanced(MEGA, "x448 speed", {"x448": 62_000_000}),
    Library(MEGA, "ed448 balanced", signing("ed448")),
    *and_balanced(MEGA, "fourq speed", exchanging(2_900_000, 7_500_000, 7_150_000)),
    Library(MEGA, "schnorrq balanced", signing("schnorrq")),
    Library(UNO, "x25519 balanced", {"x25519": 13_800_000}, 11_000, 600),
    Library(UNO, "x25519 size", {"x25519": 25_000_000}, 3300, 494),
    Library(UNO, "ed25519 size", signing("ed25519")),
    *on_msp430(MPY16, 7_600_000, 35_000_000, 4_800_000, 10_000_000),
    *on_msp430(MPY32, 4_750_000, 21_000_000, 3_400_000, 6_100_000),
]
KERNELS = [
    Kernel("--prime 2^255-19 --op mul", 170),
    Kernel("--prime 2^255-19 --op sqr", 126),
    Kernel("--prime 2^255-19 --op mul --registers 12", 188),
    Kernel("--prime 2^255-19 --op mul --registers 8", 265),
    Kernel("--prime curve448 --op mul", 500),
    Kernel("--prime curve448 --op sqr", 360),
    Kernel("--prime p256 --op mul", 250),
    Kernel("--prime p256 --op sqr", 210),
    Kernel("--prime secp256k1 --op mul", 215),
    Kernel("--prime secp256k1 --op sqr", 170),
    Kernel("--prime 2^127-1 --extension 2 --op mul", 230),
    Kernel("--prime 2^127-1 --extension 2 --op sqr"),
]
INVERSIONS = [
    Kernel(f"--prime 2^255-19 --op invert --optimize speed --variant {variant}", target=target)
    for variant in ("divsteps", "fermat")
    for target in (M4, M0PLUS)
]
TRACES_A_SECOND = 10_000
"""That the leakage lab simulates on one core, with a window of 4,000 instructions."""
CORES = [
    Core("", {"cycles": 45_000, "DSP48E1": 16, "LUTs": 4000}, 100),
    Core("--protect", {"cycles": 60_000, "DSP48E1": 18}),
    Core("--cores 14", {"per result": 3100, "divider": 2500, "DSP48E1": 220, "LUTs": 48_000}),
]
WITH_STORE_WAITS = {f"{M4} x25519 speed": 405_000}


def profiled(target, protocol):
    """The library under the fastest goal that has a row."""
    plain = f"{protocol} speed", f"{protocol} balanced"
    return next(each for each in LIBRARIES if each.target == target and each.options in plain)


def most_seconds(library):
    """To generate and prove it from the shipped plans. ARMv7-A has none of its own, nor has each countermeasure."""
    if library.target in (NEON, SCALAR) or library.is_protected:
        return None
    return 60 if library.target == M4 or library.options.startswith("x25519") else 180
