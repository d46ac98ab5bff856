"""Runs a build, notes all that it reads, and keeps it from writing into the user's environment.

    observe [--guard-stack] ROOT OUT COMMAND...

OUT/uses.json gets what is the same on every machine: the distributions that the build read, whether it used Python,
and which programs downloaded. If BUILDER_READS names a file, that gets every path. BUILDER_PROTECTED lists the folders
that may not be changed, and BUILDER_WRITABLE those inside them that may. With --guard-stack it fails if the
stack under ROOT has changed, which takes far less time to see from here than from the traced command.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from .layout import Layout
from .stage import list_stack, refuse_changes
from .trace import run_traced

USES = "uses.json"
_COMPILER_CACHES = ("ccache", "sccache", "distcc", "icecc")
_DNS = 53
_OF_PYTHON = re.compile(r"/(lib|include)/(python3|libpython3)")
_KIT = "(kit)"  # in place of a program's name: one of the kit's steps, or a child of one
_WRAPPER = "(wrapper)"


class BuildObserver:
    """Gathers the paths that a build reads before it has written them. The kit's own steps do not count."""

    def __init__(self, protected: list[str], writable: list[str], sees_links: bool = True) -> None:
        self.sees_links = sees_links
        self._may_write = {**dict.fromkeys(protected, False), **dict.fromkeys(writable, True)}
        self._programs: dict[int, str] = {}
        self._written: set[str] = set()
        self._refused: set[str] = set()
        self.reads: dict[tuple[str, str], bool] = {}  # by path and kind: whether more than a wrapper read it
        self.downloads: set[str] = set()
        self.is_complete = True

    def started(self, pid: int, parent: int) -> None:
        self._programs[pid] = self._programs.get(parent, "")

    def executed(self, pid: int, argv: list[str]) -> None:
        if self._programs.get(pid) == _KIT or not argv:
            return
        program, script = os.path.basename(argv[0]), next((word for word in argv[1:] if word[:1] != "-"), "")
        if program == "python" and script.endswith("/kit") and "backend" not in argv[2:3]:
            program = _WRAPPER if argv[1].startswith("-I") else _KIT
        elif program == "python" and argv[1:2] == ["-IS"]:
            program = _WRAPPER
        elif program == "git" and "clone" in argv:
            self.downloads.add("git clone")
        self._programs[pid] = program

    def looked(self, pid: int, path: str, kind: str) -> None:
        program = self._programs.get(pid)
        if program != _KIT and not self.reads.get((path, kind)) and path not in self._written:
            self.reads[path, kind] = program != _WRAPPER

    def may_change(self, pid: int, path: str, follows_link: bool) -> bool:
        if False in self._may_write.values():
            folder, name = os.path.split(path.rstrip("/"))
            real = Path(os.path.realpath(path) if follows_link else os.path.join(os.path.realpath(folder), name))
            nearest = next((str(each) for each in (real, *real.parents) if str(each) in self._may_write), None)
            if nearest and not self._may_write[nearest]:
                if "__pycache__" not in real.parts and not real.is_dir() and nearest not in self._refused:
                    self._refused.add(nearest)
                    print(f"builder: a build may not change your environment, and this one tried: {real}", flush=True)
                return False
        if not os.path.lexists(path):  # what is there already is an input, whatever the build does to it
            self._written.add(path)
        return True

    def connected(self, pid: int, port: int) -> None:
        if port != _DNS and (program := self._programs.get(pid, "")) not in (_KIT, *_COMPILER_CACHES):
            self.downloads.add(program)

    def lost_sight(self) -> None:
        self.is_complete = False


def _distributions(site: Path, files: set[str]) -> list[str]:
    """Returns the distributions in `site` that hold one of these files. Python reads each one's entry points."""
    start = f"{os.path.realpath(site)}/"
    names = {path[len(start) :] for path in files if path.startswith(start) and not path.endswith("/entry_points.txt")}
    found = []
    for record in sorted(site.glob("*.dist-info/RECORD")) if names else ():
        if not names.isdisjoint(row.partition(",")[0] for row in record.read_text(errors="replace").splitlines()):
            found.append(record.parent.name.partition("-")[0])
    return found


def _uses(observer: BuildObserver, layout: Layout) -> dict[str, object]:
    """Returns the content of uses.json."""
    paths = {path for (path, kind), counts in observer.reads.items() if counts and kind != "link"}
    files = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
    return {
        "observed": observer.is_complete,
        "distributions": _distributions(layout.site, files),
        "python": any(_OF_PYTHON.search(path) and "/site-packages/nvidia/" not in path for path in files),
        "downloads": sorted(observer.downloads),
    }


def _folders(variable: str) -> list[str]:
    return [os.path.realpath(folder) for folder in json.loads(os.environ.get(variable) or "[]")]


def main(argv: list[str]) -> None:
    guards = argv[0] == "--guard-stack"
    root, out, command = Path(argv[guards]), Path(argv[guards + 1]), argv[guards + 2 :]
    stack = list_stack(root) if guards else {}
    reads = os.environ.get("BUILDER_READS")  # links count for that record alone
    observer = BuildObserver(_folders("BUILDER_PROTECTED"), _folders("BUILDER_WRITABLE"), sees_links=bool(reads))
    status = run_traced(command, observer)
    if status is None:
        print("builder: ptrace is not allowed here, so what this build reads is not known", flush=True)
        status, observer.is_complete = subprocess.call(command), False
    if status == 0:
        if guards:
            refuse_changes(root, stack)
        (out / USES).write_text(json.dumps(_uses(observer, Layout(root)), indent=1) + "\n")
        if reads:
            Path(reads).write_text(json.dumps(list(observer.reads)))
    sys.exit(status)
