"""Sees to it that all that a project installs ends in its wheel, and nothing in the stack that it was built with.

stage link ROOT WORK               makes the links through which compilers reach the stack, and lists the kernels
stage note ROOT WORK               lists the stack, before the compile
stage collect ROOT WORK            moves what was installed under WORK/stage, as DESTDIR, into WORK/prefix
stage unpack ROOT WORK FOLDER...   puts the wheels of other packages of the cell into WORK/with
stage gather BUILT OUT             puts together what the packages in BUILT came to
"""

from __future__ import annotations

import json
import os
import shutil
import sysconfig
import zipfile
from collections.abc import Iterator
from pathlib import Path

from . import EPOCH, KitError
from .layout import Layout

CHANGED_STACK = "the build changed the stack that it was built with"
_NOTE = "stack.json"
_TREES = ("env", "toolchain")


def listing(root: Path, *trees: str) -> dict[str, str]:
    """Returns the size and time of each file. Running Python rewrites its bytecode, which does not count."""
    found = {}
    folders = [tree for tree in trees if (root / tree).is_dir()]
    for folder in folders:
        for entry in os.scandir(f"{root}/{folder}"):
            if not entry.is_dir(follow_symlinks=False):
                stat = entry.stat(follow_symlinks=False)
                found[f"{folder}/{entry.name}"] = f"{stat.st_size} {stat.st_mtime_ns}"
            elif entry.name != "__pycache__":
                folders.append(f"{folder}/{entry.name}")
    return found


def list_stack(root: Path) -> dict[str, str]:
    """Lists the files that a build could change: those of the trees that are not mounted read-only."""
    there = (tree for tree in _TREES if (root / tree).is_dir())
    return listing(root, *(tree for tree in there if not os.statvfs(root / tree).f_flag & os.ST_RDONLY))


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ after.items()})


def _abbreviate(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def refuse_changes_since_note(root: Path, work: Path) -> None:
    if (note := work / _NOTE).is_file():
        refuse_changes(root, json.loads(note.read_bytes()))


def refuse_changes(root: Path, before: dict[str, str]) -> None:
    """Fails if the stack differs from its listing before the compile."""
    if names := changed(before, list_stack(root)):
        raise KitError(
            f"{CHANGED_STACK}, so its wheel would lack this: {_abbreviate(names)}. "
            "Install into $BUILDER_PREFIX, and name what the build needs among its build requirements."
        )


def _entries(folder: Path) -> Iterator[Path]:
    """Yields the files and links under a folder."""
    for here, folders, files in os.walk(folder):
        paths = (Path(here, name) for name in sorted((*folders, *files)))
        yield from (path for path in paths if path.is_symlink() or not path.is_dir())


def _prefixes(layout: Layout, work: Path) -> list[Path]:
    """Returns the names under which a project may know the place that its wheel gets installed to."""
    return [work / "prefix", layout.env, layout.env.resolve(), Path("/opt/builder/env")]


def _within(path: Path, folders: list[Path]) -> Path | None:
    return next((path.relative_to(folder) for folder in folders if folder in path.parents), None)


def collect(layout: Layout, work: Path) -> None:
    """Moves what was installed under WORK/stage into WORK/prefix, and refuses files that are meant for elsewhere."""
    outside = []
    for path in list(_entries(work / "stage")):
        meant = Path("/", path.relative_to(work / "stage"))
        if name := _within(meant, _prefixes(layout, work)):
            (work / "prefix" / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(work / "prefix" / name)
        else:
            outside.append(str(meant))
    if outside:
        raise KitError(
            f"the project installs files where no wheel can hold them: {_abbreviate(outside)}. "
            "Give install() a relative DESTINATION, or set the project's CMake option for it."
        )


def copy_installed(layout: Layout, work: Path, data: Path, site: Path) -> None:
    """Copies the install tree into a wheel's. A wheel holds no links, so each becomes a copy of what it leads to."""
    prefix, packages = work / "prefix", layout.site.relative_to(layout.env)
    for link in [path for path in _entries(prefix) if path.is_symlink()]:
        name = _within(Path(os.readlink(link)), _prefixes(layout, work))
        if name and os.path.lexists(prefix / name):
            link.unlink()
            link.symlink_to(prefix / name)
    todo = [(path, path.relative_to(prefix)) for path in _entries(prefix)]
    for path, name in todo:
        if not path.exists() or len(name.parts) > 64 or (path.is_dir() and path.resolve() in path.parents):
            raise KitError(f"the installed link {name} leads nowhere, or in a circle. Install what it leads to too.")
        if path.is_dir():
            todo += [(inner, name / inner.relative_to(path)) for inner in _entries(path)]
        elif "__pycache__" not in name.parts:
            target = site / name.relative_to(packages) if packages in name.parents else data / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            target.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def link(layout: Layout, work: Path) -> None:
    """Makes the links through which compilers reach the stack, and lists the kernels, largest first."""
    for name, folder in (("root", layout.root), ("site", layout.site), ("python", sysconfig.get_paths()["include"])):
        (work / name).symlink_to(folder)
    kernels = [path for path in _entries((work / "source").resolve()) if path.suffix in (".cu", ".hip")]
    kernels.sort(key=lambda path: (-path.lstat().st_size, path))
    (work / "kernels.txt").write_bytes(b"".join(os.fsencode(path) + b"\n" for path in kernels))


def unpack(layout: Layout, work: Path, folders: list[str]) -> None:
    """Unpacks the wheels in `folders` into WORK/with, which is laid out as the environment is."""
    site = work / "with" / layout.site.relative_to(layout.env)
    site.mkdir(parents=True)
    (work / "with/site").symlink_to(site)
    for wheel in (wheel for folder in folders for wheel in sorted(Path(folder).glob("*.whl"))):
        with zipfile.ZipFile(wheel) as archive:
            for info in archive.infolist():
                place = work / "with" / installed_at(layout, Path(info.filename)).relative_to(layout.env)
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(archive.read(info))
                place.chmod(info.external_attr >> 16 & 0o755)
                os.utime(place, (EPOCH, EPOCH))


def installed_at(layout: Layout, name: Path) -> Path:
    """Returns the place where a file of a wheel gets installed."""
    if not name.parts[0].endswith(".data"):
        return layout.site / name
    folder = {"data": layout.env, "scripts": layout.env / "bin"}.get(name.parts[1], layout.site)
    return folder.joinpath(*name.parts[2:])


def installed_beside(layout: Layout, work: Path) -> dict[Path, Path]:
    libraries = (path for path in _entries(work / "with") if ".so" in path.name)
    return {path: layout.env / path.relative_to(work / "with") for path in libraries}


def gather(built: Path, out: Path) -> None:
    """Copies all packages' wheels into `out`, with a packages.json that says whose each is and what its audit needs."""
    out.mkdir(parents=True, exist_ok=True)
    packages, libraries = {}, set()
    for folder in sorted(built.iterdir()):
        wheels = sorted(wheel.name for wheel in folder.glob("*.whl"))
        for name in wheels:
            if any(out.glob(f"{name.partition('-')[0]}-*.whl")):
                raise KitError(f"two packages make a wheel of {name.partition('-')[0]}. Leave one of them out.")
        for name in wheels:
            shutil.copyfile(folder / name, out / name)
        libraries.update((folder / "libraries.txt").read_text().split())
        packages[folder.name] = {
            "wheels": wheels,
            "environment": json.loads((folder / "environment.json").read_bytes()),
            "uses": json.loads((folder / "uses.json").read_bytes()) if (folder / "uses.json").is_file() else {},
        }
    (out / "libraries.txt").write_text("".join(f"{name}\n" for name in sorted(libraries)))
    (out / "packages.json").write_text(json.dumps(packages, indent=1) + "\n")


def main(argv: list[str]) -> None:
    action, root, work = argv[0], Path(argv[1]), Path(argv[2])
    if action == "note":
        (work / _NOTE).write_text(json.dumps(list_stack(root)))
    elif action == "link":
        link(Layout(root), work)
    elif action == "collect":
        collect(Layout(root), work)
    elif action == "unpack":
        unpack(Layout(root), work, argv[3:])
    else:
        gather(root, work)
