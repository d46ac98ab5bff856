"""Compiles a file with lean copies of torch's headers where that gives the same program, and plainly otherwise."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from . import EPOCH
from .arguments import Argument, flatten, include_folder_of, last, parse, values
from .compiler_cache import compiles_one_file, run_cached
from .lean_headers import LeanHeaders, text_by_file
from .lean_operators import OPERATOR_LISTS, OPERATORS, sampled_lists
from .preprocess import hash_preprocessed, is_gcc, preprocess

_LACKED_RESOURCES = re.compile(rb"[Ss]ignal \d|Killed|[Oo]ut of memory|No space left")
# gcc first collects its garbage at twice this size in kB, and torch's headers leave it little to collect.
_LARGER_HEAP = "--param=ggc-min-heapsize=655360"
ErrorTest = Callable[[bytes], bool]


def _write_whole(path: Path, content: bytes) -> None:
    """Replaces the file in one step, since other compiles may be reading it, and gives it a fixed time, for ninja."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    os.chmod(file.name, 0o644)
    os.utime(file.name, (EPOCH, EPOCH))
    os.replace(file.name, path)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _hash_files(paths: list[str]) -> str:
    files = hashlib.sha256()
    for path in paths:
        with contextlib.suppress(OSError), open(path, "rb") as file:  # <built-in> is no file
            files.update(hashlib.sha256(file.read()).digest())
    return files.hexdigest()


class _Choice(NamedTuple):
    contents: dict[str, bytes]  # the lean headers, of which a plain compile has none
    seen: str  # the hash of the lean compile's preprocessor passes
    read: list[str]  # the files that the choice was made from


class _ChoiceCache:
    """Keeps the choice for one command and its first passes, for as long as no file that it was made from has changed.

    The output of those passes is not enough: a condition may be edited so that only the lean passes see a difference.
    """

    def __init__(self, command: list[str], first_passes: str, env: Mapping[str, str]) -> None:
        code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("lean*.py"))]
        name = _digest(env.get("CCACHE_COMPILERCHECK"), os.getcwd(), command, code, first_passes)
        self._file = Path(env["CCACHE_DIR"], "lean-choices", name) if env.get("CCACHE_DIR") else None

    def load(self) -> _Choice | None:
        with contextlib.suppress(OSError, zlib.error):
            if self._file:
                seen, state, paths, *parts = zlib.decompress(self._file.read_bytes()).split(b"\0")
                if _hash_files(read := os.fsdecode(paths).split("\n")) == state.decode():
                    return _Choice(dict(zip(map(os.fsdecode, parts[::2]), parts[1::2])), seen.decode(), read)
        return None

    def store(self, choice: _Choice) -> _Choice:
        head = map(os.fsencode, (choice.seen, _hash_files(choice.read), "\n".join(choice.read)))
        parts = (part for name, content in choice.contents.items() for part in (os.fsencode(name), content))
        with contextlib.suppress(OSError):
            if self._file:
                _write_whole(self._file, zlib.compress(b"\0".join([*head, *parts])))
        return choice


def _parent_folder(env: Mapping[str, str]) -> str:
    return env.get("BUILDER_ALIKE") or env.get("CCACHE_DIR", "")


def _with_headers(
    kind: str, arguments: list[Argument], contents: dict[str, bytes], env: Mapping[str, str]
) -> list[Argument]:
    """Writes the lean headers into a folder that is named after their content, and returns the command that has it."""
    folder = os.path.abspath(f"{_parent_folder(env)}/lean-headers/{_digest(sorted(contents.items()))}")
    for header, content in contents.items():
        if not os.path.isfile(f"{folder}/{header}"):
            _write_whole(Path(folder, header), content)
    return parse(kind, [f"-I{folder}"]) + arguments


def _with_larger_heap(kind: str, real: str, arguments: list[Argument]) -> list[Argument]:
    """Returns the command with which gcc collects garbage later. A project's own setting comes after it, and stands."""
    if not is_gcc(last(arguments, "-ccbin") if kind == "nvcc" else real):
        return arguments
    return parse(kind, [f"-Xcompiler={_LARGER_HEAP}" if kind == "nvcc" else _LARGER_HEAP]) + arguments


def _has_operators_of_its_own(arguments: list[Argument], torch: str) -> bool:
    """Whether another include folder has a list of operators or their headers, which the first passes would not see."""
    folders, names = values(arguments, "-I", "-isystem"), (OPERATORS, *OPERATOR_LISTS)
    pairs = ((f"{folder}/{name}", torch + name) for folder in folders for name in names)
    return any(os.path.exists(path) and not os.path.samefile(path, of_torch) for path, of_torch in pairs)


def _choose(kind: str, real: str, arguments: list[Argument], env: Mapping[str, str], headers: LeanHeaders) -> _Choice:
    """Makes the lean headers, and preprocesses the file with them. Where that shows a difference, it chooses none."""
    contents = headers.contents()
    lean = _with_headers(kind, arguments, contents, env)
    passes = [text_by_file(text) for text in preprocess(kind, real, lean, env)]
    read = sorted(path for path in headers.paths.union(*passes) if not path.startswith(f"{lean[0].value}/"))
    if not headers.leave_the_rest_alike(passes, folder=lean[0].value):
        return _Choice({}, "", read)
    return _Choice(contents, hash_preprocessed(kind, real, lean, env), read)


def _try_lean(
    kind: str, real: str, arguments: list[Argument], env: Mapping[str, str], torch: str, is_real: ErrorTest | None
) -> subprocess.CompletedProcess[bytes] | None:
    """Runs the lean compile, and returns nothing if the plain one has to run."""
    try:
        if _has_operators_of_its_own(arguments, torch):
            return None
        first = _with_headers(kind, arguments, sampled_lists(torch), env)
        passes, seen = preprocess(kind, real, first, env), hash_preprocessed(kind, real, first, env)
        cache = _ChoiceCache([real, *flatten(arguments)], seen, env)
        if not (choice := cache.load()):
            copies, originals = (os.fsencode(f'"{folder}') for folder in (f"{first[0].value}/", torch))
            headers = LeanHeaders(arguments, [text.replace(copies, originals) for text in passes])
            if not headers.includes_an_umbrella():  # so those passes were the plain compile's
                return run_cached(kind, real, arguments, env, seen)
            choice = cache.store(_choose(kind, real, arguments, env, headers))
        if not choice.contents:
            return None
        lean = _with_headers(kind, arguments, choice.contents, env)
    except OSError:
        return None
    done = run_cached(kind, real, _with_larger_heap(kind, real, lean), env, choice.seen)
    if done.returncode < 0 or not (done.returncode or b"used but never defined" in done.stderr):
        return done
    if done.returncode and is_real and is_real(done.stderr):
        return done
    if not _LACKED_RESOURCES.search(done.stderr):
        cache.store(_Choice({}, "", choice.read))
    return None


def _makes_an_object(arguments: list[Argument]) -> bool:
    """Whether it compiles one file to an object. A precompiled header serves files whose needs are not known."""
    return compiles_one_file(arguments) and not last(arguments, "-x").endswith("-header")


def run_lean(
    kind: str, real: str, arguments: list[Argument], env: Mapping[str, str], is_real: ErrorTest | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Runs a compile, and returns what it printed. The errors of a lean compile count only if `is_real` says so."""
    torch = include_folder_of("ATen/ATen.h", arguments)
    is_wanted = env.get("BUILDER_LEAN_HEADERS") != "0" and torch and _parent_folder(env)
    if is_wanted and _makes_an_object(arguments) and (done := _try_lean(kind, real, arguments, env, torch, is_real)):
        return done
    return run_cached(kind, real, arguments, env)
