"""Reads a core's Verilog as data: its parameters, the words of its microprogram, and a digest of all the rest."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, Unsupported
from ..inputs import MIB, read_text
from .manifest import MOST_BLINDING_BITS, MOST_CORES, CoreManifest
from .modelled import DIGESTS

PARAMETERS = {
    "LIMB_BITS": range(18, 32),
    "WRAPPED_BITS": range(19, 33),
    "SUM_BITS": range(35, 65),
    "BLINDING_BITS": range(1, MOST_BLINDING_BITS + 1),
    "CURVE_ORDER": range(1 << 256),
    "TWIST_ORDER": range(1 << 256),
    "CORES": range(2, MOST_CORES + 1),
    "DIVSTEPS": range(1, 1024),
}
"""The constants that the model reads from the files, and the values for which it follows the Verilog."""

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"translate_o|\r|^/[/*]\s*(synthesis|synopsys|pragma|verilator)\b", re.IGNORECASE)
_TOKEN = re.compile(r"[\w$']+|[][(){},;:]|[^][(){},;:\w$'\s]+", re.ASCII)
_PARAMETER = re.compile(
    rf"(localparam (?:\[ 255 : 0 \] )?({'|'.join(PARAMETERS)}) =) (?:([0-9]{{1,9}})|256'h([0-9a-fA-F]{{1,64}})) ;"
)
_WORD = re.compile(r"8'd([0-9]{1,3}) : word = 56'h([0-9a-fA-F][0-9a-fA-F_]*) ; ")
_TABLE = re.compile(rf"(?<=case \( address \) )(?:{_WORD.pattern})*")


@dataclass(frozen=True)
class Module:
    file: str
    text: str
    code: str
    """Its tokens, with a space between them."""
    digest: str
    """Of its tokens, without the prefix, the values of `parameters` and the `words`."""
    parameters: dict[str, int]
    words: list[tuple[int, int]]

    def place(self, pattern: str) -> str:
        """`file:line` of the first match."""
        found = re.search(pattern, self.text)
        return f"{self.file}:{1 + self.text.count(chr(10), 0, found.start())}" if found else self.file


@dataclass(frozen=True)
class Sources:
    parameters: dict[str, int]
    words: dict[int, int]
    """By address. Any other address holds 0."""
    program: Module


def read_module(file: str, text: str, stem: str) -> Module:
    text = text.replace("\r\n", "\n")
    if any(_DIRECTIVE.search(comment) for comment in _COMMENT.findall(text)):
        raise Unsupported("a comment may hide code from a tool, or give it a directive", file)
    tokens = _TOKEN.findall(_COMMENT.sub(" ", text))
    # No token holds a space, so nothing else can pass for a name with the prefix.
    code = " ".join(f" {each.removeprefix(stem)}" if each.startswith(stem) else each for each in tokens)
    parameters = {name: int(dec) if dec else int(digits, 16) for _, name, dec, digits in _PARAMETER.findall(code)}
    table = _TABLE.search(code)
    words = [(int(at), int(word.replace("_", ""), 16)) for at, word in _WORD.findall(table[0] if table else "")]
    rest = _TABLE.sub("", _PARAMETER.sub(r"\1 ;", code))
    return Module(file, text, code, hashlib.sha256(rest.encode()).hexdigest()[:32], parameters, words)


def read_sources(folder: Path, manifest: CoreManifest) -> Sources:
    """Raises `Unsupported` unless the files are the hardware that the verifier has a model of."""
    digests = DIGESTS[manifest.protected, manifest.cores > 1]
    files = {role: f"{manifest.stem}{role}.v" for role in digests}
    if sorted(manifest.files) != sorted(files.values()):
        raise Unsupported(f"the manifest does not list the files of such a core: {', '.join(files.values())}")
    modules = {role: read_module(file, _text(folder / file), manifest.stem) for role, file in files.items()}
    for role, module in modules.items():
        if module.digest != digests[role]:
            raise Unsupported(
                "this is not the Verilog that the verifier has a model of. Generate it again", module.file
            )
        # The digest is the same for a constant that has no value.
        if blank := re.search(r"(\w+) = ;", module.code):
            raise Unsupported(f"{blank[1]} has no value", module.place(rf"{blank[1]}\s*="))
        for name, value in module.parameters.items():
            if value not in PARAMETERS[name]:
                raise Unsupported(f"the verifier has no model for {name} = {value}", module.place(rf"{name}\s*="))
    program = modules["program"]
    words = dict(program.words)
    if len(words) < len(program.words) or any(at >> 8 or word >> 56 for at, word in words.items()):
        raise Unsupported("an address of the microprogram comes twice, or a number is too wide", program.file)
    return Sources(
        {name: value for each in modules.values() for name, value in each.parameters.items()}, words, program
    )


def _text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is missing. Restore it, or generate the core again")
    return read_text(path, MIB, "part of a core")
