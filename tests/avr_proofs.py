"""Proves small pieces of assembly that the tests write out."""

import json
import re

from limbsmith.verify import Unproved
from limbsmith.verify.annotations import Source
from limbsmith.verify.execution import Execution
from limbsmith.verify.program import Program
from limbsmith.verify.stages import Stages
from limbsmith.verify.toolchain import build
from support import read_contract

THUMB = [".syntax unified", ".thumb"]


def function_file(folder, code, target, **contract):
    """A file with the function `f` and its contract. Lines of `code` end at a semicolon or a newline."""
    keys = {"target": target, "symbol": "f", **contract}
    lines = [f"//: {key} = {json.dumps(value)}" for key, value in keys.items()]
    lines += [*THUMB * (not target.startswith(("atmega", "msp430"))), ".global f", ".type f, %function", "f:"]
    path = folder / "f.S"
    path.write_text("\n".join([*lines, *re.split(r"\s*[;\n]\s*", code), ""]))
    return path


def failure(folder, code, target="atmega2560", **contract):
    """Why the function `f` is not proved, or "" if it is."""
    path = function_file(folder, code, target, **contract)
    source = Source(path)
    convention = read_contract(source.contract, path.name)
    with build(convention.architecture, [path]) as objects:
        image = objects.link()
    try:
        program = Program(convention.architecture, image, [source])
        stages = Stages(program)
        for overlap in convention.overlaps:
            execution = Execution(program, stages, convention, overlap)
            execution.prove()
            if not execution.state.order_matters and overlap == convention.overlaps[0]:
                break
    except Unproved as error:
        return error.reason
    return ""
