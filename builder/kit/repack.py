"""Gives every wheel its local version, platform tag, RUNPATH and file times, whatever made it."""

from __future__ import annotations

import argparse
import base64
import csv
import hashlib
import io
import json
import os
import re
import time
import zipfile
from pathlib import Path

from . import EPOCH, KitError, stage
from .layout import Layout
from .linkage import Linker, is_elf
from .manylinux import NotManylinux, manylinux_tag
from .repair_imports import repair_imports
from .repair_jit import repair_jit_names
from .repair_log import SUMMARY, summarize_repairs
from .repair_numpy import repair_numpy_aliases


def _extract_wheel(wheel: Path, tree: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for info in archive.infolist():
            if not info.is_dir() and "__pycache__/" not in info.filename:
                os.chmod(archive.extract(info, tree), 0o755 if (info.external_attr >> 16) & 0o100 else 0o644)


def _wrap_prefix(layout: Layout, work: Path, tree: Path, name: str, version: str) -> None:
    """Makes a wheel's tree from an install tree. Its files install under the environment's prefix."""
    stem = re.sub(r"[-_.]+", "_", name).lower() + f"-{version}"
    stage.copy_installed(layout, work, tree / f"{stem}.data/data", tree)
    info = tree / f"{stem}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "WHEEL").write_text("Wheel-Version: 1.0\nGenerator: builder\nRoot-Is-Purelib: false\nTag: py3-none-any\n")


def _list_files(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*") if path.is_file())


def set_requirements(tree: Path, torch: str | None, dropped: list[str]) -> None:
    """Removes the `dropped` requirements, and pins the series of torch that the wheel was built with."""
    (path,) = tree.glob("*.dist-info/METADATA")
    head, gap, body = path.read_bytes().partition(b"\n\n")
    lines = head.rstrip(b"\n").split(b"\n")
    for name in [*dropped, "torch"] if torch else dropped:
        stated = re.compile(rb"Requires-Dist: *%s(?![\w.-])(?!.*\bextra *==)" % re.escape(name).encode(), re.IGNORECASE)
        lines = [line for line in lines if not stated.match(line)]
    if torch:
        lines.append(f"Requires-Dist: torch=={torch}.*".encode())
    path.write_bytes(b"\n".join(lines) + (gap or b"\n") + body)


def require_version(tree: Path, stated: str) -> None:
    """Replaces the zero that a backend gives when git tells it nothing by the `stated` version, or refuses it."""
    (path,) = tree.glob("*.dist-info/METADATA")
    if zero := re.search(rb"^Version: *0(\.0)*(\+.*)?$", path.read_bytes(), re.MULTILINE):
        if stated == "0":
            raise KitError(
                "the project takes its version from git, and got none. Set project.version, "
                "or make the top of its repository the source, and fetch its tags."
            )
        path.write_bytes(path.read_bytes().replace(zero[0], f"Version: {stated}".encode(), 1))


def set_version_and_tags(tree: Path, local: str | None, platform: str | None) -> str:
    """Sets the local version and the platform tag, each if it is given. Returns the wheel's file name."""
    (info,) = tree.glob("*.dist-info")
    metadata = (info / "METADATA").read_bytes()
    stated = re.search(rb"^Version: *([^+\s]+)(\S*)", metadata, re.MULTILINE)
    if not stated:
        raise KitError(f"{info.name}/METADATA has no version")
    version = stated[1].decode() + (stated[2].decode() if local is None else local and f"+{local}")
    (info / "METADATA").write_bytes(metadata[: stated.start(1)] + version.encode() + metadata[stated.end() :])

    lines = [line for line in (info / "WHEEL").read_text().splitlines() if line and not line.startswith("Build:")]
    tags = [line.split()[1].split("-") for line in lines if line.startswith("Tag:")]
    tags = [[python, abi, platform or own] for python, abi, own in tags]
    lines = [line for line in lines if not line.startswith("Tag:")] + sorted({"Tag: " + "-".join(t) for t in tags})
    (info / "WHEEL").write_text("\n".join(lines) + "\n")

    stem = f"{info.name.split('-')[0]}-{version}"
    for folder in (info, *tree.glob(f"{info.stem}.data")):
        folder.rename(tree / (stem + folder.suffix))
    return "-".join([stem, *(".".join(sorted(set(part))) for part in zip(*tags))]) + ".whl"


def _add_repairs(tree: Path, work: Path) -> None:
    """Lists the build's repairs, if it had any, in the wheel's .dist-info. Another cell's wheel keeps its own."""
    if repairs := summarize_repairs(work):
        (info,) = tree.glob("*.dist-info")
        earlier = json.loads((info / SUMMARY).read_bytes()) if (info / SUMMARY).is_file() else []
        by_id = {str(repair["id"]): repair for repair in (*earlier, *repairs)}
        (info / SUMMARY).write_text(json.dumps([by_id[name] for name in sorted(by_id)], indent=1) + "\n")


def write_wheel(tree: Path, wheel: Path) -> None:
    """Zips the tree with a new RECORD, in a fixed order and with fixed times."""
    (info,) = tree.glob("*.dist-info")
    files = [path for path in _list_files(tree) if not (path.parent == info and path.name.startswith("RECORD"))]
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w") as archive:

        def add_member(name: str, content: bytes, executable: bool) -> None:
            entry = zipfile.ZipInfo(name, time.gmtime(EPOCH)[:6])
            entry.external_attr = (0o100755 if executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)

        for path in sorted(files, key=lambda path: info in path.parents):
            name, content = str(path.relative_to(tree)), path.read_bytes()
            add_member(name, content, bool(path.stat().st_mode & 0o100))
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.writerow([name, f"sha256={digest}", len(content)])
        rows.writerow([f"{info.name}/RECORD", "", ""])
        add_member(f"{info.name}/RECORD", record.getvalue().encode(), False)


def main(argv: list[str]) -> None:
    """Repacks all that a build left in `work` into wheels in `out`, with the facts that the audit needs."""
    parser = argparse.ArgumentParser(prog="kit repack")
    parser.add_argument("root", type=Path)
    parser.add_argument("work", type=Path, help="holds what was built, in wheels/ or prefix/")
    parser.add_argument("out", type=Path)
    for option in ("--name", "--version"):
        parser.add_argument(option, required=True)
    parser.add_argument("--local", help="replaces the local version, or if it is empty removes it")
    parser.add_argument("--torch")
    parser.add_argument("--needs-version", action="store_true", help="its version comes from git, and may not be zero")
    parser.add_argument("--drop", action="append", default=[])
    args = parser.parse_args(argv)
    layout = Layout(args.root)
    stage.refuse_changes_since_note(args.root, args.work)
    trees = args.work / "trees"
    for wheel in sorted(args.work.glob("wheels/*.whl")):
        _extract_wheel(wheel, trees / wheel.name)
        if args.needs_version:
            require_version(trees / wheel.name, args.version)
    if _list_files(args.work / "prefix"):
        _wrap_prefix(layout, args.work, trees / "prefix", args.name, args.version)
    if not trees.exists():
        raise KitError(
            "the build made nothing. A CMake project needs install() rules; "
            "a script puts wheels in $BUILDER_WHEELS, or installs into $BUILDER_PREFIX."
        )
    binaries = {
        tree: {path: stage.installed_at(layout, path.relative_to(tree)) for path in _list_files(tree) if is_elf(path)}
        for tree in sorted(trees.iterdir())
    }
    linker = Linker(layout, Path(os.environ["BUILDER_TOOLKIT"]), stage.installed_beside(layout, args.work))
    linker.relink({path: place for of_tree in binaries.values() for path, place in of_tree.items()})
    args.out.mkdir(parents=True, exist_ok=True)
    not_manylinux = {}
    for tree, of_tree in binaries.items():
        set_requirements(tree, args.torch, args.drop)
        if args.torch and os.environ.get("BUILDER_REPAIR") != "0":  # a prebuilt wheel has no --torch
            for repair in (repair_jit_names, repair_imports, repair_numpy_aliases):
                repair(tree, layout.site, args.work)
        _add_repairs(tree, args.work)
        try:
            platform, reason = manylinux_tag(linker.readelf, of_tree) if of_tree or tree.name == "prefix" else None, ""
        except NotManylinux as error:
            platform, reason = f"linux_{os.uname().machine}", str(error)
        name = set_version_and_tags(tree, args.local, platform)
        write_wheel(tree, args.out / name)
        print("packed", name)
        if reason:
            not_manylinux[name] = reason
    own = [path.name.partition("-")[0] for path in args.out.glob("*.whl")]
    facts = {**linker.environment(own), "not_manylinux": not_manylinux}
    (args.out / "environment.json").write_text(json.dumps(facts, indent=1) + "\n")
    (args.out / "libraries.txt").write_text("".join(f"{name}\n" for name in sorted(linker.from_toolchain)))
