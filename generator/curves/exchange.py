"""X25519 and X448 as protocols of a library: the ladder's routines, and the runtime's C around them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...verify.check import SELF_TEST
from ...verify.stepped import ROLES, STEPPED_OPS
from ..backend.build import build_together
from ..bundle import contract_for
from ..dsl.divsteps import assumptions
from ..options import Setup
from ..render import Function, runtime_file
from .edwards import EdwardsCurve
from .ladder import Ladder
from .montgomery import CURVE448, CURVE25519
from .protected_exchange import ProtectedExchange, ladder_field
from .signatures import ED448, ED25519, Signatures
from .stepping import Pace, SteppedLadder


class Example(NamedTuple):
    """Alice's and Bob's keys from a section of RFC 7748, in hexadecimal."""

    section: str
    secret: str
    public: str
    peer_secret: str
    peer_public: str
    shared: str


@dataclass(frozen=True)
class Exchange:
    name: str
    pace: Pace
    signatures: Signatures
    """Those on the same curve."""
    example: Example

    self_test = "exchange_test.c.j2"

    @property
    def title(self) -> str:
        return self.name.upper()

    @property
    def summary(self) -> str:
        return f"{self.title} key exchange, as in RFC 7748, whole or in steps"

    def maker(self, function: str, goal: str) -> Exchange | ProtectedExchange | Signatures:
        """A comb gives a public key sooner than the ladder, at the price of a table."""
        if function in self.protected:
            assert isinstance(self.signatures.curve, EdwardsCurve)
            return ProtectedExchange(self.name, self.signatures.curve)
        return self.signatures if function.endswith("_public") and goal != "size" else self

    @property
    def size(self) -> int:
        """Of a key, in bytes."""
        return -(-self.pace.curve.bits // 8)

    @property
    def _stepping(self) -> list[str]:
        return [f"{self.name}_{role}" for role in ROLES]

    @property
    def companions(self) -> dict[str, list[str]]:
        whole = [self.name, f"{self.name}_public"]
        return {**{each: [] for each in whole}, **dict.fromkeys(self._stepping, self._stepping), SELF_TEST: whole}

    @property
    def protected(self) -> dict[str, list[str]]:
        return {f"{self.name}_protected": [], f"{self.name}_public_protected": []}

    def functions(self, setup: Setup, wanted: Sequence[str]) -> list[Function]:
        name, curve, prefix, stepping = self.name, self.pace.curve, setup.options.prefix, self._stepping
        field, symbol = ladder_field(setup, name, curve), f"{prefix}{name}_ladder"
        ladder = Ladder(curve, setup.compiler(field, symbol), setup.condition("swap", in_frame=True))
        # This one comes first, so that its code is the same with and without the others.
        whole = [ladder.routine()] if {*wanted} - {*stepping} else []
        phases = SteppedLadder(ladder, self.pace, symbol).routines() if stepping[0] in wanted else []
        bounds, functions = ((1 << 8 * self.size) - 1, curve.prime - 1), []
        if whole:
            contract = contract_for(setup, field, symbol, name, *bounds)
            functions.append(Function(contract, symbol + setup.machine.suffix, public=False, field=field))
        for each in wanted:
            contract = contract_for(setup, field, prefix + each, each.replace("_", "-"), *bounds)
            ending = "_steps" if each in stepping else each.removeprefix(name)
            text = runtime_file(
                f"exchange{ending}.c.j2", prefix, protocol=self, multiplies_in_c=setup.machine.multiplies_in_c
            )
            routines = [phase.name for phase in phases if each == f"{name}_step"]
            functions.append(Function(contract, f"{name}{ending}.c", routines=routines, field=field, runtime=text))
        for function in functions:
            function.rests_on = () if function.contract.op in STEPPED_OPS else assumptions(whole[0])
        functions[0].assembly = build_together([*whole, *phases], setup.machine, setup.searcher)
        return functions


X25519 = Exchange(
    "x25519",
    Pace(CURVE25519, windows=8),
    ED25519,
    Example(
        section="6.1",
        secret="77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
        public="8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a",
        peer_secret="5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb",
        peer_public="de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
        shared="4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
    ),
)
X448 = Exchange(
    "x448",
    Pace(CURVE448, windows=14),
    ED448,
    Example(
        section="6.2",
        secret="9a8f4925d1519f5775cf46b04b5800d4ee9ee8bae8bc5565d498c28d"
        "d9c9baf574a9419744897391006382a6f127ab1d9ac2d8c0a598726b",
        public="9b08f7cc31b7e3e67d22d5aea121074a273bd2b83de09c63faa73d2c"
        "22c5d9bbc836647241d953d40c5b12da88120d53177f80e532c41fa0",
        peer_secret="1c306a7ac2a0e2e0990b294470cba339e6453772b075811d8fad0d1d"
        "6927c120bb5ee8972b0d3e21374c9c921b09d1b0366f10b65173992d",
        peer_public="3eb7a829b0cd20f5bcfc0b599b6feccf6da4627107bdb0d4f345b430"
        "27d8b972fc3e34fb4232a13ca706dcb57aec3dae07bdc1c67bf33609",
        shared="07fff4181ac6cc95ec1c16a94a0f74d12da232ce40a77552281d282b"
        "b60c0b56fd2464c335543936521c24403085d59a449a5037514a879d",
    ),
)
