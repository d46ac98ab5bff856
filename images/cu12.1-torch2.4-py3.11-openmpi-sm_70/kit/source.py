"""Chooses the files of a source folder, and copies them so that nothing of this checkout shows."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from . import KitError, ignore

# Left by an earlier build. A reused one would keep that build's arch.
_LEFTOVER = re.compile(r"(.*/)?(__pycache__|[^/]*\.egg-info|build/(lib(\.[^/]*)?|temp\.[^/]*|bdist\.[^/]*))")
_LEFTOVER_MARKS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG")
PREBUILT = "builder-prebuilt"


def _tracked(folder: Path) -> set[str]:
    """Files under version control, and their folders: .gitignore does not apply to those."""
    if not shutil.which("git"):
        return set()
    argv = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"]
    listed = subprocess.run(argv, cwd=folder, capture_output=True).stdout
    files = {os.fsdecode(name) for name in listed.split(b"\0") if name}
    return files | {str(parent) for name in {os.path.dirname(f) for f in files} for parent in Path(name, "_").parents}


def folder_files(folder: Path, skip: Collection[Path] = ()) -> dict[str, Path]:
    """What .gitignore and .dockerignore leave of a folder, by relative name."""
    folder = folder.resolve()
    skipped = {os.path.realpath(path) for path in skip}
    tracked = _tracked(folder)
    docker = ignore.docker_rules(folder)
    docker_keeps = any(rule.keeps for rule in docker)

    def walk(here: Path, git: list[ignore.Rule], only_tracked: bool) -> Iterator[tuple[str, Path]]:
        git = git + ignore.git_rules(here)
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            name, path = os.path.relpath(entry.path, folder), Path(entry.path)
            is_folder = entry.is_dir(follow_symlinks=False)
            hidden = only_tracked or ignore.ignored(git, entry.path + "/" * is_folder)
            if is_folder and not hidden:
                hidden = bool(_LEFTOVER.fullmatch(name)) or any((path / mark).exists() for mark in _LEFTOVER_MARKS)
            if entry.name == ".git" or entry.path in skipped or (hidden and name not in tracked):
                continue
            left_out = ignore.ignored(docker, entry.path)
            if is_folder and (docker_keeps or not left_out):
                yield from walk(path, git, hidden)
            elif not left_out and (entry.is_symlink() or entry.is_file()):
                yield name, path

    return dict(walk(folder, ignore.inherited_git_rules(folder), only_tracked=False))


def all_files(folder: Path) -> dict[str, Path]:
    """For a fetched source, where every file counts."""
    paths = sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(folder)): path for path in paths}


def with_prebuilt(files: Mapping[str, Path], folder: Path, prebuilt: Collection[Path]) -> dict[str, Path]:
    """Adds binaries to link, ignored or not. One from outside the folder goes into builder-prebuilt/."""
    files = dict(files)
    for path in prebuilt:
        inside = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
        files[f"{PREBUILT}/{path.name}" if inside.startswith("../") else inside] = path.resolve()
    return files


def is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)


def copy_files(files: Mapping[str, Path], target: Path) -> None:
    """The copy has fixed modes, whatever the umask. Its times stay new: BuildKit spots an edit by them."""
    target.mkdir(parents=True, exist_ok=True)
    for name, path in files.items():
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            copy.symlink_to(os.readlink(path))
        else:
            shutil.copyfile(path, copy)
            copy.chmod(0o755 if is_executable(path) else 0o644)
    for folder, _, _ in os.walk(target):
        os.chmod(folder, 0o755)


def main(argv: list[str]) -> None:
    """Makes a build context: this cell's folder, with the source in source/."""
    from . import fetch

    parser = argparse.ArgumentParser(prog="kit source")
    parser.add_argument("target", type=Path)
    for option in ("--pypi", "--sha256", "--git", "--rev"):
        parser.add_argument(option)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--skip", type=Path, action="append", default=[])
    parser.add_argument("--prebuilt", type=Path, action="append", default=[])
    args = parser.parse_args(argv)
    if args.target.exists() and any(args.target.iterdir()):
        raise KitError(f"{args.target} is not empty")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch, "source")
        if args.pypi:
            fetch.sdist(args.pypi, args.sha256, folder, shutil.which("uv"), os.environ)
        elif args.git:
            fetch.git(args.git, args.rev, folder, os.environ)
        files = folder_files(folder, args.skip) if args.folder else all_files(folder)
        copy_files(with_prebuilt(files, folder, args.prebuilt), args.target / "source")
    copy_files(all_files(Path(__file__).parent.parent), args.target)
