"""Folders under the cache that are used only while they are as they were made."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from builder.build.engine import Run
from builder.files import cache_dir, exclusive, remove_tree, write_atomic
from builder.kit.stage import changed, listing

_FINISHED = ".finished"  # lists the files. It is written last, so that a half-made prefix is never taken for whole


def lock_of(folder: Path) -> Path:
    """Returns the folder to lock for this one, which may itself be removed and made again."""
    return cache_dir() / "locks" / f"{folder.parent.name}-{folder.name}"


def _list_files(folder: Path) -> dict[str, str]:
    own = (name for name in ("env", "toolchain", "sdk", "kit", "out") if not (folder / name).is_symlink())
    return listing(folder, *own)


def _listed_when_made(folder: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads((folder / _FINISHED).read_bytes()))
    except (OSError, TypeError, ValueError):
        return None


def is_whole(folder: Path, *, or_more: bool = False) -> bool:
    """Returns whether the folder's files are as they were made. With `or_more`, added files do not count."""
    before, now = _listed_when_made(folder), _list_files(folder)
    return before is not None and (before.items() <= now.items() if or_more else before == now)


def remove_additions(folder: Path) -> None:
    """Removes the files that were added since the folder was made."""
    if before := _listed_when_made(folder):
        for name in _list_files(folder).keys() - before.keys():
            (folder / name).unlink(missing_ok=True)


def forget_edited_downloads(folder: Path) -> None:
    """Removes the downloads that an edit in place has reached, since a prefix's files are hard links to them."""
    before, now = _listed_when_made(folder) or {}, _list_files(folder)
    stats = [os.lstat(folder / name) for name in changed(before, now) if name in before and name in now]
    if inodes := {stat.st_ino for stat in stats if stat.st_nlink > 1}:
        for package in cache_dir().glob("downloads/*/*/*/"):
            if any(path.lstat().st_ino in inodes for path in package.rglob("*")):
                remove_tree(package)


def make_whole(folder: Path, make: Callable[[], object]) -> None:
    """Empties the folder, calls `make`, and then lists what it made. A failure leaves no folder."""
    forget_edited_downloads(folder)
    (folder / _FINISHED).unlink(missing_ok=True)
    remove_tree(folder)
    folder.mkdir(parents=True)
    try:
        make()
    except BaseException:
        remove_tree(folder)
        raise
    write_atomic(folder / _FINISHED, json.dumps(_list_files(folder)))


@contextmanager
def shared_prefix(folder: Path, make: Callable[[], None], run: Run) -> Iterator[None]:
    """Makes the prefix once, however many builders want it, and again if something has changed it."""
    again, waiting = run.fresh, partial(run.stage, "waiting for another builder")
    while True:
        with exclusive(lock_of(folder), shared=True):
            if not again and is_whole(folder):
                yield
                return
        # Who waits here for the maker must not then wait for the end of the maker's build.
        with exclusive(lock_of(folder).with_name(f"making-{folder.name}"), waiting):
            if again or not is_whole(folder):
                with exclusive(lock_of(folder), waiting):
                    make_whole(folder, make)
        again = False
