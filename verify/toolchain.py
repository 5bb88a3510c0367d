"""The built-in assembler, compiler and linker: the clang and lld that the `ziglang` package carries."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import ziglang

from .architecture import Architecture
from .errors import Unproved
from .image import Image

_HOME = Path(ziglang.__file__).parent
_CLANG, _LLD = [str(_HOME / "zig"), "clang"], [str(_HOME / "zig"), "ld.lld"]
_C_FLAGS = [
    "-std=c99",
    "-O2",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffreestanding",
    "-isystem",
    str(_HOME / "lib" / "include"),
]
_C_FLAGS += ["-ffunction-sections", "-fdata-sections", "-fomit-frame-pointer", "-fno-unwind-tables"]

_SCRIPT = """SECTIONS {
  .text 0x10000 : { *(.text .text.*) *(.rodata .rodata.*) }
  .data 0x20000000 : { *(.data .data.* .bss .bss.* COMMON) }
  /DISCARD/ : { *(.ARM.exidx*) }
}"""


class Build:
    """Object files, ready to be linked."""

    def __init__(self, folder: Path, objects: list[str]) -> None:
        self._folder, self._objects = folder, objects
        (folder / "link.ld").write_text(_SCRIPT)

    def link(self, only: str | None = None) -> Image:
        """Everything, or `only` one function and what it uses."""
        roots = ["--gc-sections", f"--entry={only}"] if only else ["--entry=0"]
        _run([*_LLD, "-T", "link.ld", *roots, *self._objects, "-o", "image.elf"], self._folder)
        return Image((self._folder / "image.elf").read_bytes())


@contextmanager
def build(architecture: Architecture, sources: Sequence[Path], reserved: Sequence[str] = ()) -> Iterator[Build]:
    """Assemble and compile the `.S` and `.c` files among `sources`. Raises `Unproved` if one does not build."""
    with TemporaryDirectory(prefix="limbsmith-") as scratch:
        objects: list[str] = []
        for source in (each.resolve() for each in sources if each.suffix != ".h"):
            is_c = source.suffix == ".c"
            flags = [*_C_FLAGS, *architecture.reserving(reserved)] if is_c else ["-x", "assembler-with-cpp"]
            objects.append(str(Path(scratch, f"{len(objects)}.o")))
            _run(
                [
                    *_CLANG,
                    *architecture.clang_flags,
                    "-gdwarf-4",
                    *flags,
                    "-c",
                    f"./{source.name}",
                    "-o",
                    objects[-1],
                ],
                source.parent,
            )
        yield Build(Path(scratch), objects)


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        first = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr.strip())
        raise Unproved(f"does not build: {first.removeprefix('./')}")
