"""Stands in for nvcc, hipcc, gcc and g++: sets the build's archs and defines, compiles, and repairs what fails.

    compiler nvcc|hip|host REAL ARGUMENT...

Every flag goes on the command line before ccache sees it, so the cache cannot return another arch's object.
BUILDER_REPAIR=0 turns the repairs off.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import zlib
from collections.abc import Mapping
from functools import partial

from . import KitError
from .archs import swap_archs
from .arguments import Argument, expand_option_files, flatten, has, is_link, last, parse, sources, without
from .lean import ErrorTest, run_lean
from .parallel import compile_slot
from .paths import normalize_output, normalize_paths, strip_python_version
from .preprocess import quick_search_flags
from .repair import run_with_repairs
from .repair_linkage import note_compile

NO_KERNEL = "builder: error: no GPU compiler will run, though the source has kernels"
_USUAL_TOOLKIT = re.compile(r"/usr/local/cuda(-[\d.]+)?(?=/[^,]*$)")
_NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def _drop_interpreter_debug_flags(words: list[str], cflags: list[str]) -> list[str]:
    """Removes `-g` from the run of words that is Python's own CFLAGS. A `-g` elsewhere is the project's, and stays."""
    for start in range(len(words) if cflags else 0):
        if words[start : start + len(cflags)] == cflags:
            kept = [flag for flag in cflags if not re.fullmatch(r"-g(gdb)?\d?|-gdwarf.*", flag)]
            return [*words[:start], *kept, *words[start + len(cflags) :]]
    return words


def read_command(kind: str, words: list[str], env: Mapping[str, str]) -> list[Argument]:
    """Returns all that the project asks of the compiler: on the command line, in variables and in option files."""
    if kind == "nvcc":
        before, after = (env.get(name, "").split() for name in _NVCC_VARIABLES)
        words = [*before, *words, *after]
    else:
        words = _drop_interpreter_debug_flags(words, env.get("BUILDER_PYTHON_CFLAGS", "").split())
    return expand_option_files(kind, parse(kind, words))


def _nvcc_flags(arguments: list[Argument], env: Mapping[str, str]) -> list[str]:
    """Returns the flags that choose nvcc's host compiler, and keep its temporary names out of the object."""
    if is_link(arguments):
        return ["-ccbin", env["BUILDER_LINK_CXX"]]
    flags, output = ["-ccbin", env["BUILDER_REAL_CXX"]], last(arguments, "-o")
    if has(arguments, "-c", "-dc", "-dw") and output and not output.startswith("/dev/"):
        if not has(arguments, "-objtemp", "-keep"):
            flags.append("--objdir-as-tempdir")
        if env.get("BUILDER_NVCC_SEED") and not any("frandom-seed" in word for word in flatten(arguments)):
            flags.append(f"--frandom-seed={zlib.crc32(os.fsencode(strip_python_version(output)))}")
    return flags


def _use_own_toolkit(kind: str, arguments: list[Argument], env: Mapping[str, str]) -> list[Argument]:
    """Points a hard-coded /usr/local/cuda at the build's toolkit, where it is another one or is not there."""
    moved = []
    for argument in arguments:
        found = _USUAL_TOOLKIT.match(argument.value) if argument.name in ("-I", "-isystem", "-L") else None
        if found and os.path.realpath(found[0]) != os.path.realpath(env.get("BUILDER_TOOLKIT", found[0])):
            own = f"{env.get('BUILDER_SDK')}/toolkit{argument.value[found.end() :]}"
            moved += parse(kind, [argument.name, own]) if os.path.isdir(own) else [argument]
        else:
            moved.append(argument)
    return moved


def add_build_flags(kind: str, arguments: list[Argument], env: Mapping[str, str]) -> list[Argument]:
    """Returns the command with the build's archs, defines and library folders."""

    def flags_of(variable: str) -> list[Argument]:
        return parse(kind, env.get(variable, "").split())

    if env.get("BUILDER_GPU") != "rocm":
        arguments = _use_own_toolkit(kind, arguments, env)
    if kind != "host":
        arguments = swap_archs(kind, arguments, env)
    if kind == "nvcc":
        arguments = without(arguments, "-ccbin") + parse(kind, _nvcc_flags(arguments, env))
    arguments = arguments + flags_of("BUILDER_DEFINES")
    if kind == "host":
        arguments += flags_of("BUILDER_HOST_FLAGS")
    if kind != "nvcc" and is_link(arguments):
        return flags_of("BUILDER_LINK_FIRST") + arguments + flags_of("BUILDER_LINK_LAST")
    return arguments


def _quick_search(kind: str, real: str, arguments: list[Argument]) -> list[str]:
    """Returns the flags that spare gcc most of its system calls, at each of which a traced build stops."""
    if kind == "nvcc":
        return [f"-Xcompiler={flag}" for flag in quick_search_flags(last(arguments, "-ccbin"))]
    return quick_search_flags(real) if kind == "host" else []


def run_compiler(
    kind: str, real: str, arguments: list[Argument], env: Mapping[str, str], is_real: ErrorTest | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Runs one compile or link, and returns what it printed."""
    if is_link(arguments):
        env = {**env, "CCACHE_DIR": ""}  # what a link compiles has a temporary name
    elif (work := env.get("BUILDER_ALIKE")) and has(arguments, "-o") and not has(arguments, "-v"):  # CMake reads -v
        if kind != "host" and has(arguments, "-c", "-dc", "-dw"):
            arguments = normalize_output(kind, arguments, work)
        arguments = arguments + parse(kind, _quick_search(kind, real, arguments))
        real, *words = normalize_paths([real, *flatten(arguments)], work)
        arguments = parse(kind, words)
    with compile_slot(env):
        return run_lean(kind, real, arguments, {**env, "BUILDER_SLOTS": ""}, is_real)


def _no_kernel_planned(env: Mapping[str, str]) -> bool:
    """Whether this compile is of a CMake build of the whole project that will never call a GPU compiler."""
    if not (
        env.get("BUILDER_WANTS_KERNELS") == "cmake"
        and os.path.isfile("build.ninja")
        and os.path.isfile("CMakeCache.txt")
    ):
        return False
    with open("CMakeCache.txt", "rb") as cache, open("build.ninja", "rb") as plan:
        whole = os.fsencode(f"CMAKE_HOME_DIRECTORY:INTERNAL={env['BUILDER_START']}\n") in cache.read()
        steps = plan.read()
    # CMake's own targets, such as install, end in .util. Any other custom command may call a compiler.
    custom = re.search(
        rb"^build (?![^:\n]*\.util:)[^:\n]*: CUSTOM_COMMAND[^\n]*\n  COMMAND[^\n]*(--build|make |sh |python)",
        steps,
        re.MULTILINE,
    )
    return whole and not custom and not re.search(rb"\.(cu|hip)\b|nvcc|hipcc|(CUDA|HIP)_COMPILER", steps)


def _log_compile(kind: str, real: str, arguments: list[Argument], log: str) -> None:
    """Appends a line for each source, from which an editable install makes compile_commands.json."""
    import json  # slow to import, and seldom needed

    row = {"kind": kind, "compiler": real, "folder": os.getcwd(), "flags": [each[:2] for each in arguments]}
    with open(log, "ab", buffering=0) as file:
        file.write("".join(json.dumps({**row, "file": name}) + "\n" for name in sources(arguments)).encode())


def main(argv: list[str]) -> None:
    kind, real, *words = argv
    if os.environ.get("BUILDER_WRAPPING") == real:
        raise KitError(
            f"{real} is no compiler: it calls the next one on PATH, as ccache's links do. "
            "Name the compiler itself in CXX, or take that folder off PATH."
        )
    env = {name: value for name, value in os.environ.items() if name not in _NVCC_VARIABLES}
    env["BUILDER_WRAPPING"] = real
    arguments = read_command(kind, words, os.environ)
    if not has(arguments, "", "-optf"):  # a question, such as --version
        os.execvpe(real, [real, *words], env)
    if kind == "host" and has(arguments, "-c") and _no_kernel_planned(env):
        sys.exit(NO_KERNEL)
    if env.get("BUILDER_SHARD"):
        from .shards import apply_shard

        arguments = apply_shard(kind, arguments, env)
    asked, arguments = arguments, add_build_flags(kind, arguments, env)
    if env.get("BUILDER_COMPILE_LOG"):
        _log_compile(kind, real, arguments, env["BUILDER_COMPILE_LOG"])
    if has(arguments, "-run"):  # the program that it starts may read its input, and may call nvcc
        os.execvpe(real, [real, *flatten(arguments)], {**env, "BUILDER_WRAPPING": "", "CCACHE_DIR": ""})
    if env.get("BUILDER_REPAIR") == "0":
        done = run_compiler(kind, real, arguments, env)
    else:
        env["LANGUAGE"] = "C"  # repairs read the compiler's messages
        if kept := env.get("BUILDER_ALIKE") or env.get("CCACHE_DIR"):
            env.setdefault("BUILDER_COMMANDS", f"{kept}/commands")
        done = run_with_repairs(kind, real, arguments, env, partial(run_compiler, kind, real, env=env))
        if kind == "nvcc" and kept and env.get("BUILDER_HIDES_TEMPLATES") and has(asked, "-c") and not done.returncode:
            note_compile(asked, env)
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    sys.exit(done.returncode if done.returncode >= 0 else 128 - done.returncode)
