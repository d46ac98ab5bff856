"""Runs a compile as it is, and if that fails, again with the repairs that its errors call for.

So a source that compiles is never touched, and each file's repairs depend on that file alone.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import subprocess
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from .arguments import Argument, flatten, has, is_link, last, sources
from .diagnostics import Diagnostics
from .preprocess import hash_preprocessed, preprocessor_passes
from .repair_linkage import restore_template_linkage
from .repair_log import record_repair
from .repair_rules import FailedCompile, Repair, find_repairs, standard_of, torch_standard

_FEATURE_TEST = re.compile(r"/(CMakeScratch|CMakeTmp|CompilerId\w+|meson-private|test_compile)/|/conftest\.\w+$")
# These answer errors that lean headers cannot cause, so no plain compile has to confirm them.
_WHATEVER_THE_HEADERS = {
    "dispatch-type", "renamed-macro", "thc", "cccl-name", "cuda-name", "cub-debug", "global-lerp", "own-nvtx",
    "memory-location", "to-address",
}  # fmt: skip


def _is_feature_test(source: str, env: Mapping[str, str]) -> bool:
    """Whether a build system compiles this file to learn if it compiles. A repair would change the answer."""
    path = os.path.abspath(source)
    temporary_folder = os.path.abspath(env.get("TMPDIR") or "/tmp")
    named_by_tempfile = re.fullmatch(rf"{re.escape(temporary_folder)}/(tmp\w{{8}}/[^/]+|\w{{8,}}\.\w+)", path)
    is_worked_in = os.path.dirname(path) != temporary_folder and Path(path).parent in (Path.cwd(), *Path.cwd().parents)
    return bool((named_by_tempfile and not is_worked_in) or _FEATURE_TEST.search(path))


class _FailureCache:
    """Keeps the errors of a repaired compile, so that the next build goes straight to the object in the cache."""

    def __init__(self, kind: str, real: str, arguments: list[Argument], env: Mapping[str, str]) -> None:
        command = repr([real, env.get("CCACHE_COMPILERCHECK"), os.getcwd(), flatten(arguments)])
        name = hashlib.sha256(command.encode(errors="replace")).hexdigest()[:32]
        is_on = env.get("CCACHE_DIR") and not is_link(arguments)
        self._file = Path(env["CCACHE_DIR"], "failures", name) if is_on else None
        self._compile = (kind, real, arguments, env)

    def _hash_input(self) -> bytes:
        return hash_preprocessed(*self._compile).encode()

    def load(self) -> bytes | None:
        """Returns the errors of the same command on the same preprocessed text."""
        with contextlib.suppress(OSError, zlib.error):
            if self._file:
                seen, _, errors = zlib.decompress(self._file.read_bytes()).partition(b"\n")
                return errors if seen == self._hash_input() else None
        return None

    def store(self, errors: bytes) -> None:
        with contextlib.suppress(OSError):
            if self._file and (seen := self._hash_input()):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.write_bytes(zlib.compress(seen + b"\n" + errors))


def _preprocessor_errors(kind: str, real: str, arguments: list[Argument], env: Mapping[str, str]) -> bytes | None:
    """Returns the preprocessor's first error where torch may refuse the standard. A compile would go on after it."""
    if not has(arguments, "-c", "-dc") or standard_of(arguments) >= torch_standard(arguments):
        return None
    for command in preprocessor_passes(kind, real, arguments, env, "-Wfatal-errors")[:1]:
        done = subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode:
            return done.stderr
    return None


def run_with_repairs(
    kind: str,
    real: str,
    arguments: list[Argument],
    env: Mapping[str, str],
    run: Callable[..., subprocess.CompletedProcess[bytes]],
) -> subprocess.CompletedProcess[bytes]:
    """Calls `run` until it succeeds or no further repair answers its errors, and returns the last attempt.

    `run` takes the arguments, and optionally `is_real`, which tells if a lean compile's errors are the source's own.
    """
    files = sources(arguments)
    if any(not os.path.isfile(name) or _is_feature_test(name, env) for name in files):  # a pipe is read only once
        return run(arguments)
    applied: list[Repair] = []

    def new_repairs(errors: bytes | None) -> list[Repair]:
        if not errors:
            return []
        failed = FailedCompile(kind, arguments, Diagnostics(errors), Path(env["BUILDER_SDK"]))
        return [repair for repair in find_repairs(failed) if repair not in applied]

    def is_fault_of_source(errors: bytes) -> bool:
        ids = {repair.id for repair in new_repairs(errors)}
        return bool(ids) and ids <= _WHATEVER_THE_HEADERS

    while True:
        failures = _FailureCache(kind, real, arguments, env)
        repairs = new_repairs(_preprocessor_errors(kind, real, arguments, env)) or new_repairs(failures.load())
        if not repairs:
            done = run(arguments, is_real=is_fault_of_source)
            if done.returncode <= 0 or not (repairs := new_repairs(done.stderr)):
                break
            failures.store(done.stderr)
        for repair in repairs:
            arguments = repair.apply(kind, arguments)
        applied += repairs
    lacks_symbols = kind == "host" and done.returncode and re.search(rb"undefined (hidden )?(ref|symbol)", done.stderr)
    if lacks_symbols and restore_template_linkage(arguments, env):
        done = run(arguments)
    if not done.returncode and not has(arguments, "-E", "-M", "-MM"):
        standard = max((repair.standard for repair in applied), default=0)
        for repair in (each for each in applied if each.standard in (0, standard)):
            record_repair(repair.id, repair.what, files or [last(arguments, "-o")], env)
    return done
