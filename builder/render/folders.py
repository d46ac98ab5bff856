"""Keeps images/ equal to what was rendered, and touches nothing there that builder did not write.

Each folder has a manifest: its own name, and the checksum of every file that was written into it. A copy of the
folder under another name is therefore the user's, and so is an edited file in the folder of a cell that is gone.
"""

import contextlib
import os
import shutil
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from builder.errors import InputError
from builder.forks import in_shares
from builder.render.cell import Files
from builder.render.lists import GENERATED

MANIFEST = ".generated"
STAGING = ".rendering"
_CELLS_PER_FORK = 100


@dataclass
class Changes:
    """Paths are relative to images/."""

    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # the user's own, in folders that are no longer cells


@lru_cache(maxsize=256)
def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def _with_manifest(name: str, files: Files) -> Files:
    rows = "".join(f"{_checksum(content)} {path}\n" for path, content in files.items())
    return {**files, MANIFEST: f"# {GENERATED}\n{name}\n{rows}".encode()}


def _manifest(images: Path, name: str) -> dict[str, str]:
    """Empty if the folder is not builder's."""
    lines = (_read(f"{images}/{name}/{MANIFEST}") or b"").decode(errors="replace").splitlines()
    if lines[:2] != [f"# {GENERATED}", name] or os.path.islink(f"{images}/{name}"):
        return {}
    rows = (line.partition(" ") for line in lines[2:])
    return {path: checksum for checksum, _, path in rows if path and ".." not in path and not path.startswith("/")}


class _Stager:
    """Writes into the staging folder. Files that cells share become links to one, which is much faster."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._first: dict[bytes, str] = {}

    def write(self, name: str, files: Files) -> None:
        root = f"{self.folder}/{name}/"
        os.makedirs(root, exist_ok=True)
        for folder in {path.rpartition("/")[0] for path in files} - {""}:
            os.mkdir(root + folder)
        for path, content in files.items():
            target = root + path
            if "/" in path or path == "prepare.sh":
                try:
                    os.link(self._first[content], target)
                    continue
                except (KeyError, OSError):  # the first of its kind, or a file system with no more links
                    self._first[content] = target
            descriptor = os.open(target, os.O_WRONLY | os.O_CREAT, 0o777 if path.endswith(".sh") else 0o666)
            try:
                while content:
                    content = content[os.write(descriptor, content) :]
            finally:
                os.close(descriptor)


def _refuse_foreign(images: Path, path: str) -> None:
    content = _read(f"{images}/{path}")
    if content is not None and GENERATED.encode() not in content[:200]:
        raise InputError(f"{images.name}/{path} is in the way, and builder did not write it", "move it elsewhere")


def _obsolete(images: Path, name: str, listed: dict[str, str], wanted: Collection[str], changes: Changes) -> None:
    for path, checksum in listed.items():
        content = None if path in wanted else _read(f"{images}/{name}/{path}")
        if content is not None:
            (changes.removed if _checksum(content) == checksum else changes.kept).append(f"{name}/{path}")


def _stage(
    images: Path, existing: Collection[str], files_of: Callable[[str], Files], write: bool, names: Sequence[str]
) -> Changes:
    changes, stager = Changes(), _Stager(images / STAGING)
    for name in names:
        files = _with_manifest(name, files_of(name))
        if name in existing:
            listed = _manifest(images, name)
            _obsolete(images, name, listed, files, changes)
            files = {path: new for path, new in files.items() if _read(f"{images}/{name}/{path}") != new}
            for path in files.keys() - listed.keys():
                _refuse_foreign(images, f"{name}/{path}")
        changes.written += [f"{name}/{path}" for path in files] if name in existing else [name]
        if write and files:
            stager.write(name, files)
    return changes


def sync(
    images: Path,
    names: Sequence[str],
    files_of: Callable[[str], Files],
    alive: Collection[str],
    loose: Files,
    *,
    write: bool,
) -> Changes:
    """Brings the named folders and the `loose` files up to date, and removes the folders that are not `alive`.

    Everything is written aside first, so that a full disk or a bad template leaves images/ as it was.
    """
    changes = Changes()
    existing = {entry.name for entry in os.scandir(images) if entry.is_dir()} if images.is_dir() else set()
    stager = _Stager(images / STAGING)
    made_images = write and not images.exists()
    try:
        if write:
            shutil.rmtree(stager.folder, ignore_errors=True)
        for share in in_shares(partial(_stage, images, existing, files_of, write), names, _CELLS_PER_FORK):
            changes.written += share.written
            changes.removed += share.removed
            changes.kept += share.kept
        loose = {path: new for path, new in loose.items() if _read(f"{images}/{path}") != new}
        for path in loose:
            _refuse_foreign(images, path)
        changes.written += loose
        for name in sorted(existing.difference(alive)):
            if listed := _manifest(images, name):
                _obsolete(images, name, listed, (), changes)
                changes.removed.append(f"{name}/{MANIFEST}")
        if write:
            if loose:
                stager.write(".", loose)
            _commit(images, changes.written, changes.removed)
    finally:
        if write:
            shutil.rmtree(stager.folder, ignore_errors=True)
        if made_images:
            with contextlib.suppress(OSError):
                images.rmdir()
    return changes


def _commit(images: Path, moves: list[str], removed: list[str]) -> None:
    for path in moves:
        if "/" in path:
            (images / path).parent.mkdir(exist_ok=True)
        os.replace(f"{images}/{STAGING}/{path}", f"{images}/{path}")
    for path in removed:
        (images / path).unlink()
        with contextlib.suppress(OSError):  # it goes only when it is empty
            (images / path).parent.rmdir()
