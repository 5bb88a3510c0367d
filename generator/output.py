"""Generated files: proving them, comparing them with a folder, and putting them there."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from ..verify import Manifest, Verdict, verify
from ..verify.fpga import CoreManifest, holds_core
from ..verify.manifest import MANIFEST
from .errors import RequestError, as_request
from .writer import check_writable, exchange, only_writer, real_path


class ProofError(Exception):
    """Generated code that was not proved, and so was not written. This is a fault in limbsmith."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        failed = [each for each in verdicts if not each.passed]
        super().__init__("; ".join(f"{x.symbol}: {x.findings[0] if x.findings else x.reason}" for x in failed))
        self.verdicts = verdicts


@contextmanager
def staged(files: dict[str, str]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="limbsmith-") as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text.encode())
        yield Path(folder)


class Files(ABC):
    """Files in memory. `write` proves them before anything reaches the folder."""

    @property
    @abstractmethod
    def files(self) -> dict[str, str]:
        """The text of each file, by its path in the folder."""

    def stale_files(self, folder: str | PathLike[str]) -> list[str]:
        """The files that are missing from the folder, or differ from these."""
        return [
            name
            for name, text in self.files.items()
            if not ((path := Path(folder, name)).is_file() and path.read_bytes() == text.encode())
        ]

    def write(self, folder: str | PathLike[str]) -> list[Verdict]:
        """Prove the files, then put them into the folder in place of those that limbsmith wrote there before.

        Raises `ProofError` or `RequestError`, and then leaves the folder as it was.
        """
        folder, files = Path(folder), self.files
        with staged(files) as scratch:
            verdicts = verify(scratch)
        if not all(each.passed for each in verdicts):
            raise ProofError(verdicts)
        with only_writer(folder):
            _replace(folder, files)
        return verdicts


def _replace(folder: Path, files: dict[str, str]) -> None:
    old, real = owned_files(folder), real_path(folder)
    foreign = [each for each in _subfolders(files) if os.path.lexists(real / each) and not _is_folder(real / each)]
    foreign += [Path(name) for name in files if name not in old and os.path.lexists(real / name)]
    if foreign:
        raise RequestError(
            f"{folder / foreign[0]} is in the way, and limbsmith did not write it. Move it, or use another folder"
        )
    # The old manifest leaves last and the new one comes first. So if the process is killed, the manifest lists
    # all our files that are there, and the next run can replace them.
    in_order = sorted(files, key=lambda name: name != MANIFEST)
    exchange([real / name for name in old], {real / name: files[name] for name in in_order}, folder)
    for each in reversed(_subfolders(old)):
        with suppress(OSError):  # It still holds something.
            (real / each).rmdir()


@dataclass(frozen=True)
class Output(Files):
    """The files of a library or of kernels."""

    manifest: Manifest
    sources: dict[str, str]
    extras: dict[str, str] = field(default_factory=dict, kw_only=True)
    """What a layout adds to the sources."""

    @property
    def files(self) -> dict[str, str]:
        sources = {_source_path(self.manifest, name): text for name, text in self.sources.items()}
        return sources | self.extras | {MANIFEST: self.manifest.to_json()}


def owned_files(folder: Path) -> list[str]:
    """What limbsmith wrote into the folder before. Raises `RequestError` if it cannot write there."""
    check_writable(folder)
    real = real_path(folder)
    if not os.path.lexists(real / MANIFEST):
        return []
    with as_request():
        names = [*_listed_files(real), MANIFEST]
    # Beyond a link to a folder are someone else's files, whatever their names.
    return [
        name
        for name in names
        if all(_is_folder(real / each) for each in _subfolders([name])) and os.path.isfile(real / name)
    ]


def _listed_files(folder: Path) -> list[str]:
    if holds_core(folder):
        return CoreManifest.read(folder).written
    manifest = Manifest.read(folder)
    return [*(_source_path(manifest, name) for name in manifest.files), *(manifest.extra_files or ())]


def _source_path(manifest: Manifest, name: str) -> str:
    return (manifest.sources_in(Path()) / name).as_posix()


def _subfolders(names: Iterable[str]) -> list[Path]:
    """The folders on the way to these files, each before those inside it."""
    return sorted({each for name in names for each in Path(name).parents[:-1]})


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
