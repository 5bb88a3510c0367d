"""The campaign passes the verifier as it is, and fails one with a check taken out."""

import random

import campaign
import pytest
from limbsmith.generator.api import draft_library
from limbsmith.generator.protocols import PROTOCOLS
from limbsmith.verify import check, formula, operations
from limbsmith.verify.fpga import ladder
from limbsmith.verify.prover.goals import Prover
from limbsmith.verify.prover.solver import Solver
from mutation import Subject
from soundness import impostors
from soundness.kernels import sources
from soundness.trials import WRONG

full = pytest.mark.full
M4 = "cortex-m4"
SMALL = ["--target", M4, "--part", "sub", "--scale", "0.5"]


def totals(printed):
    """The last row of the first table."""
    row = next(line for line in printed.splitlines() if line.startswith("| All"))
    return [int(each) for each in row.strip("| ").split(" | ")[1:]]


def test_a_small_campaign_passes(capsys):
    assert campaign.main(SMALL) == 0
    tried, *outcomes = totals(capsys.readouterr().out)
    assert tried == sum(outcomes) > 8 and outcomes[1] > 0 == outcomes[-1]


def test_it_fails_a_prover_that_takes_any_equation(monkeypatch, capsys):
    monkeypatch.setattr(Prover, "prove_zero", lambda *_: None)
    assert campaign.main(SMALL) == 1
    printed = capsys.readouterr().out
    assert totals(printed)[-1] == printed.count(f"{WRONG}: {M4}") > 0


def test_a_campaign_of_nothing_does_not_pass():
    with pytest.raises(SystemExit, match="2"):
        campaign.main(["--target", "c", "--part", "ladder"])


WEAKER = {
    "z3 agrees to anything": (Solver, "_follows", True, M4, "freeze"),
    "no contract is too weak": (operations.FieldOperation, "weakness", "", M4, "contracts"),
    "names say nothing": (check, "misnaming", "", M4, "contracts"),
    "flags are not read": (check, "check_flags", None, M4, "manifests"),
    "strays are overlooked": (check, "stray_files", [], "c", "manifests"),
    "an invariant always holds": (ladder.LadderProof, "_expect", None, "fpga", "plain"),
}


@full
@pytest.mark.parametrize("name", WEAKER)
def test_it_fails_a_verifier_without_one_check(monkeypatch, name):
    owner, method, answer, target, part = WEAKER[name]
    monkeypatch.setattr(owner, method, lambda *_, **__: answer)
    assert any(each.outcome == WRONG for each in campaign.run([target], [part], seed=0, scale=1))


@full
def test_it_fails_a_verifier_that_believes_hints_which_agree_with_the_code(monkeypatch, tmp_path):
    monkeypatch.setattr(formula.StatedFormula, "finish", lambda *_: None)
    (trial,) = impostors.impersonate(M4, tmp_path, ["a formula with another sign"])
    assert trial.outcome == WRONG


def kinds_of(protocol, **options):
    """For each kind of kernel in a library, the text and the symbol of one. Each stated formula is a kind."""
    functions = []

    def make(setup):
        functions.extend(draft_library(setup, [protocol]).functions)
        return functions

    texts = sources(M4, make, **options)
    kernels = [(texts[each.file], each.contract) for each in functions if each.file.endswith(".S")]
    return {each.symbol if each.op == "formula" else each.op: (text, each.symbol) for text, each in kernels}


@full
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_kernel_that_protection_adds_is_proved_once_it_is_broken(tmp_path, protocol):
    plain, protected = kinds_of(protocol), kinds_of(protocol, protect=True)
    added = sorted(protected.keys() - plain.keys())
    assert added
    for kind in added:
        subject = Subject(tmp_path / "kernel.S", *protected[kind])
        reached = subject.reached()
        assert reached and not subject.fails(subject.image, 4), kind
        mutants = (each for each in subject.mutants(random.Random(kind), reached) if each.decodes)
        broken = (each for each in mutants if subject.fails(each.image, 4))
        for mutant in (next(broken), next(broken)):
            assert not subject.is_proved(mutant.image), f"{kind}: {mutant.description}"
