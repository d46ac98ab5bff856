"""Compiles the extensions and files of one setuptools project side by side, and links them in their own order.

setuptools' `--parallel` uses threads, which race in torch's one build folder. Here each extension gets a process and a
folder of its own, each file that no ninja compiles gets a process, and the compiler wrappers share MAX_JOBS slots.
"""

from __future__ import annotations

import contextlib
import fcntl
import importlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

GENERATING_SOURCES = (".pyx", ".py", ".i")  # from which Cython and SWIG write files that another source may read
_STOCK = ("setuptools.", "distutils.", "torch.", "pybind11.")


def make_slots(folder: str, jobs: int) -> str:
    """Gives the folder a file for each job, which a compile locks while it runs, and returns it."""
    os.makedirs(folder, exist_ok=True)
    for number in range(jobs):
        open(f"{folder}/{number}", "wb").close()
    return folder


@contextlib.contextmanager
def compile_slot(env: Mapping[str, str]) -> Iterator[None]:
    """Waits for one of the slots in the folder BUILDER_SLOTS, if there is such a folder, and holds it."""
    with contextlib.ExitStack() as files:
        folder = env.get("BUILDER_SLOTS")
        slots = [files.enter_context(open(entry.path, "rb")) for entry in os.scandir(folder)] if folder else []
        while slots and not any(map(_take, slots)):
            time.sleep(0.05)
        yield


def _take(slot: Any) -> bool:
    try:
        fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _fork(work: Callable[[], object]) -> int:
    """Starts a process that does the work and says why it failed, if it did. Returns its id."""
    sys.stdout.flush()
    sys.stderr.flush()
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        status = 0
    except BaseException as error:
        print(f"error: {error}", file=sys.stderr)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _run_side_by_side(starts: list[Callable[[], int]], jobs: int) -> list[int]:
    """Starts processes, `jobs` at a time, and returns the wait status of each that failed. None starts after that."""
    waiting = list(starts)
    running: list[int] = []
    failed: list[int] = []
    while running or (waiting and not failed):
        if waiting and not failed and len(running) < jobs:
            running.append(waiting.pop(0)())
            continue
        time.sleep(0.02)  # waiting for any child could take one that the project started
        for child, status in [os.waitpid(each, os.WNOHANG) for each in running]:
            if child:
                running.remove(child)
                failed += [status] if status else []
    return failed


def _build_in_turn(command: Any, extension: Any, earlier: int | None, finished: int) -> None:
    """Builds one extension. It links once the pipe `earlier` says that the one before it is built."""
    link = command.compiler.link

    def wait_for_earlier() -> None:
        nonlocal earlier
        if earlier is not None and not os.read(earlier, 1):
            os._exit(1)  # the one that failed has said why
        earlier = None

    def link_in_turn(*args: Any, **options: Any) -> None:
        wait_for_earlier()
        link(*args, **options)

    command.compiler.link = link_in_turn
    with command._filter_build_errors(extension):  # an optional one may fail
        command.build_extension(extension)
    wait_for_earlier()
    os.write(finished, b"1")


def _build_extensions(command: Any, work: str, jobs: int) -> None:
    """Builds the command's extensions, `jobs` at a time."""
    slots = os.environ.get("BUILDER_SLOTS") or make_slots(f"{work}/slots", jobs)
    earlier: int | None = None

    def start(number: int) -> int:
        nonlocal earlier
        turn, finished = os.pipe()

        def build() -> None:
            os.environ["BUILDER_SLOTS"], command.build_temp = slots, f"{command.build_temp}/{number}"
            _build_in_turn(command, command.extensions[number], earlier, finished)

        child = _fork(build)
        os.close(finished)
        if earlier is not None:
            os.close(earlier)
        earlier = turn
        return child

    failed = _run_side_by_side([partial(start, number) for number in range(len(command.extensions))], jobs)
    if signals := [os.WTERMSIG(status) for status in failed if os.WIFSIGNALED(status)]:
        sys.exit(f"error: the build of an extension was ended by signal {signals[0]}")
    if failed:
        sys.exit(1)


def _compile_files_side_by_side(jobs: int) -> None:
    """Changes distutils' loop over the files of an extension. With ninja, torch puts its own in its place."""
    compiler = importlib.import_module("distutils.ccompiler").CCompiler
    in_turn = compiler.compile

    def compile_files(self: Any, sources: list[str], output_dir: str | None = None, *args: Any, **options: Any) -> Any:
        objects = self.object_filenames(sources, output_dir=output_dir or self.output_dir or "")
        if len(set(objects)) < max(2, len(objects)):  # of two sources with one object, the later one counts
            return in_turn(self, sources, output_dir, *args, **options)
        compiles = [partial(in_turn, self, [source], output_dir, *args, **options) for source in sources]
        if _run_side_by_side([partial(_fork, each) for each in compiles], jobs):
            raise importlib.import_module("distutils.errors").CompileError("a file could not be compiled")
        return objects

    compiler.compile = compile_files


def build_extensions_side_by_side(distribution: Any) -> None:
    """Changes the distribution's build_ext, unless it builds extensions in a way of its own."""
    command, work = distribution.get_command_class("build_ext"), os.environ.get("BUILDER_ALIKE")
    names = ("run", "build_extensions", "build_extension", "_build_extensions_serial")
    if not work or not all(getattr(getattr(command, n, None), "__module__", "").startswith(_STOCK) for n in names):
        return
    asked = os.environ.get("MAX_JOBS", "")
    jobs = max(1, int(asked) if asked.isdecimal() else 1)
    extensions = distribution.ext_modules or ()
    if extensions and jobs > 1:
        _compile_files_side_by_side(jobs)
    sources = [Path(name) for each in extensions for name in each.sources]
    # The object of ../a.c would leave its extension's folder.
    are_apart = not any(".." in path.parts or path.suffix in GENERATING_SOURCES for path in sources)
    if are_apart and len(extensions) > 1:
        command._build_extensions_serial = lambda self: _build_extensions(self, work, jobs)
