"""Generated files: proving them, comparing them with a folder, and writing them all or not at all."""

from __future__ import annotations

import os
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp

from ..verify import InputError, Manifest, Verdict, verify
from ..verify.manifest import MANIFEST
from .errors import RequestError


class ProofError(Exception):
    """Generated code that was not proved, and so was not written. This is a fault in limbsmith."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        super().__init__("; ".join(f"{each.symbol}: {each.reason}" for each in verdicts if not each.passed))
        self.verdicts = verdicts


@contextmanager
def staged(files: dict[str, str]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="limbsmith-") as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode())
        yield Path(folder)


@dataclass(frozen=True)
class Output:
    """Files in memory. `write` proves them before anything reaches the folder."""

    manifest: Manifest
    sources: dict[str, str]

    @property
    def _files(self) -> dict[str, str]:
        return self.sources | {MANIFEST: self.manifest.to_json()}

    def stale_files(self, folder: str | PathLike[str]) -> list[str]:
        """The files that are missing from the folder, or differ from these."""
        paths = {Path(folder, name): text.encode() for name, text in self._files.items()}
        return [path.name for path, content in paths.items() if not (path.is_file() and path.read_bytes() == content)]

    def write(self, folder: str | PathLike[str]) -> list[Verdict]:
        """Prove the files, then put them into the folder in place of those that limbsmith wrote there before.

        Raises `ProofError` or `RequestError`, and then leaves the folder as it was.
        """
        folder, files = Path(folder), self._files
        with staged(files) as scratch:
            verdicts = verify(scratch)
        if not all(each.passed for each in verdicts):
            raise ProofError(verdicts)
        old, real = owned_files(folder), real_path(folder)
        if foreign := [name for name in files if name not in old and os.path.lexists(real / name)]:
            raise RequestError(
                f"{folder / foreign[0]} is in the way, and limbsmith did not write it. Move it, or use another folder"
            )
        try:
            with uninterrupted():
                _replace(real, old, files)
        except OSError as error:
            raise RequestError(f"cannot write to {folder}: {error.strerror}. Use another folder") from None
        return verdicts


def owned_files(folder: Path) -> list[str]:
    """What limbsmith wrote into the folder before. Raises `RequestError` if it cannot write there."""
    try:
        real = real_path(folder)
        nearest = next(each for each in (real, *real.parents) if os.path.lexists(each))
        TemporaryFile(dir=nearest).close()
        if not os.path.lexists(real / MANIFEST):
            return []
        return [name for name in (*Manifest.read(real).files, MANIFEST) if (real / name).is_file()]
    except (OSError, ValueError) as error:
        raise RequestError(
            f"cannot write to {folder}: {getattr(error, 'strerror', error)}. Use another folder"
        ) from None
    except InputError as error:
        raise RequestError(str(error)) from None


def real_path(folder: Path) -> Path:
    """`missing/../src` does not exist, yet writing there would reach the files of `src`."""
    return Path(os.path.realpath(folder))


def _replace(folder: Path, old: Sequence[str], files: dict[str, str]) -> None:
    """Write beside the old files, then exchange them by renaming. Any failure is undone."""
    with ExitStack() as undo:
        for each in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
            each.mkdir(exist_ok=True)
            undo.callback(each.rmdir)
        scratch = Path(mkdtemp(prefix=".limbsmith-", dir=folder))
        # This fails, and so keeps them, if old files could not be moved back.
        undo.callback(scratch.rmdir)
        for name, text in files.items():
            undo.callback((scratch / name).unlink, missing_ok=True)
            (scratch / name).write_bytes(text.encode())
        moves = [(folder / name, scratch / f"{name}.old") for name in dict.fromkeys(old)]
        for source, destination in moves + [(scratch / name, folder / name) for name in files]:
            undo.callback(source.rename(destination).rename, source)
        undo.pop_all()
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and `kill` come too late once files are being exchanged. Only the main thread can say so."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield
