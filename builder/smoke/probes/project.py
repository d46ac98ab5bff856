"""Loads all that some distributions installed (`imports`), or checks the cuBLASLt that they get (`cublas`)."""

from __future__ import annotations

import argparse
import contextlib
import csv
import ctypes
import importlib
import importlib.metadata
import importlib.util
import mmap
import os
import re
import subprocess
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

SKIP = 77
OPTIONAL_BINARIES = "BUILDER_OPTIONAL_BINARIES"  # a variable: paths in a wheel, one a line, that need not load
NO_DEPS = "BUILDER_NO_DEPS"  # a variable: set if the user chose to leave out what the distributions depend on
LACKS_MARK = "not imported, for want of"
MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_LEFT_PYTHON = {"imp", "asyncore", "asynchat", "cgi", "audioop", "imghdr", "pipes", "parser", "cPickle"}
_STRAYS = {"test", "tests", "testing", "docs", "example", "examples", "benchmark", "benchmarks", "setup", "conftest"}
STRAY_MARK = "shipped beside the package, and not importable"
_COMPILED_FAULT = re.compile(r"undefined symbol|\.so\b|crashed with signal|ended the process")
# pybind11's words
_REGISTERED_TWICE = re.compile(r"^(?!it crashed).*(is already registered|with that name is already defined)")
_OF_A_PARENT = "attempted relative import beyond top-level package"
_DRIVER_LIBRARY = r"lib(?:cuda|nvidia-[\w-]+|nvcuvid)\.so"
_NEEDS_GPU = re.compile(
    rf"{_DRIVER_LIBRARY}|no NVIDIA driver|No (?:CUDA|HIP) GPUs|0 active drivers|driver version is insufficient"
    r"|no (?:CUDA|ROCm)-capable device|Unknown compute capability"
)


class Loadables(NamedTuple):
    packages: list[str]
    extensions: dict[str, Path]  # by module name
    libraries: list[Path]  # with no PyInit: for torch.ops.load_library, ctypes or a linker
    executables: list[Path]
    strays: list[str]  # those of `packages` that are no distribution's main one
    files: set[str]  # all of them, as real paths
    namesakes: list[str]  # those of `packages` that have their distribution's name


class EditableFile(NamedTuple):
    """Stands for a row of a RECORD."""

    path: Path
    parts: tuple[str, ...]
    name: str
    suffix: str

    def locate(self) -> Path:
        return self.path


def _elf_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


def _is_host_binary(path: Path) -> bool:
    """Whether this is a library or a program for this machine. Object files and GPU code are ELF too."""
    header = _elf_header(path)
    return (
        header[:4] == b"\x7fELF"
        and header[16:17] in (b"\2", b"\3")
        and header[18:] == _elf_header(Path(sys.executable))[18:]
    )


def _has_init(path: Path, name: str) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(f"PyInit_{name}\0".encode()) >= 0


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def main_packages(distribution: str, packages: list[str], files: list[Any], binaries: list[Path]) -> list[str]:
    """Returns the packages that a distribution exists for: `find_packages()` often ships other folders too.

    They are those named like it and those that hold a binary, or else those that import one of its extensions. If
    there is none, and no extension is named like it, all of them count.
    """
    own = _letters(distribution)

    def is_alike(name: str) -> bool:
        return bool(_letters(name)) and (_letters(name) in own or own in _letters(name))

    def files_in(package: str) -> list[Path]:
        inside = (file for file in files if f"{'.'.join(file.parts)}.".startswith(f"{package}."))
        return [Path(os.path.normpath(file.locate())) for file in inside]

    named = [name for name in packages if _letters(name) == own] or [name for name in packages if is_alike(name)]
    if main := [name for name in packages if name in named or set(files_in(name)).intersection(binaries)]:
        return main
    stems = [path.name.split(".")[0] for path in binaries]
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, stems))})\b".encode())
    sources = {name: [path for path in files_in(name) if path.suffix == ".py"] for name in packages}
    main = [name for name in packages if any(mention.search(path.read_bytes()) for path in sources[name])]
    return main if main or any(map(is_alike, stems)) else packages


def distributions_built_for(arch: str) -> list[str]:
    everything = importlib.metadata.distributions()
    names = {dist.metadata["Name"] for dist in everything if _letters(arch) in _letters(dist.version.partition("+")[2])}
    return sorted(names) or sys.exit(f"nothing that was built for {arch} is installed")


def distribution_files(name: str) -> list[Any]:
    """Lists a distribution's files. Those of an editable install are named as they import, wherever they lie."""
    dist = importlib.metadata.distribution(name)
    files = list(dist.files or ())
    if (listed := dist.read_text("builder-in-place-binaries")) is None:
        return files
    binaries = [Path(os.path.normpath(str(dist.locate_file(row[0])))) for row in csv.reader(listed.splitlines())]
    parts = {path: path.parts for path in binaries}
    for top in (dist.read_text("top_level.txt") or re.sub(r"[-.]", "_", name)).split():
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
        for place in (spec.submodule_search_locations or [spec.origin or ""]) if spec else ():
            for path in (*Path(place).rglob("*.py"), Path(place), *binaries):
                if path.is_file() and Path(place) in (path, *path.parents):
                    inner = path.relative_to(place).parts
                    parts[path] = (top, *inner) if inner else (path.name,)
    own = {Path(str(file.locate())) for file in files}
    in_folder = [EditableFile(path, each, path.name, path.suffix) for path, each in parts.items() if path not in own]
    return [*(file for file in files if "editable" not in file.name), *in_folder]


def list_loadables(names: list[str]) -> Loadables:
    found = Loadables([], {}, [], [], [], set(), [])
    for name in names:
        try:
            files = distribution_files(name)
        except importlib.metadata.PackageNotFoundError:
            sys.exit(f"{name} is not installed")
        modules, binaries = set(), []
        for file in files:
            path, parts = Path(os.path.normpath(file.locate())), (*file.parts[:-1], file.name.split(".")[0])
            importable = all(part.isidentifier() for part in parts)
            if file.suffix == ".pyc":
                continue
            if not path.is_file():
                sys.exit(f"{path} is in the record of {name}, and is missing")
            found.files.add(os.path.realpath(path))
            if file.suffix == ".py" and importable and (parts[-1] == "__init__" or len(parts) == 1):
                modules.add(parts[:-1] or parts)
            if not _is_host_binary(path):
                continue
            binaries.append(path)
            if str(file) in os.environ.get(OPTIONAL_BINARIES, "").splitlines():
                continue
            if not re.search(r"\.so(\.\d+)*$", file.name):
                found.executables.append(path)
            elif importable and _has_init(path, parts[-1]):
                found.extensions[".".join(parts)] = path
            else:
                found.libraries.append(path)
        outermost = [parts for parts in modules if not any(parts[:n] in modules for n in range(1, len(parts)))]
        packages = sorted(".".join(p) for p in outermost if p[0] not in _STRAYS and p[0] != "__main__")
        main = main_packages(name, packages, files, binaries)
        found.packages.extend(packages)
        found.strays.extend(package for package in packages if package not in main)
        found.namesakes.extend(package for package in packages if _letters(package) == _letters(name))
    return found


def _hidden_by(name: str, found: Loadables) -> str:
    """Returns an error if Python would take this top-level module from another place than the distribution."""
    spec = None if "." in name or name in sys.modules else importlib.util.find_spec(name)
    if not (spec and spec.has_location and spec.origin) or os.path.realpath(spec.origin) in found.files:
        return ""
    in_stdlib = Path(sysconfig.get_path("stdlib")) in Path(spec.origin).parents and "-packages" not in spec.origin
    return "" if in_stdlib else f"{spec.origin} hides it, as it comes first on Python's path"


def _import(name: str) -> None:
    """Imports a module, unless its package loaded it under another name: an extension may not bear a second load."""
    spec = importlib.util.find_spec(name)
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    if not (spec and spec.origin and spec.origin in files):
        importlib.import_module(name)


def _load_in_child(item: str | Path, first: list[str]) -> NoReturn:
    try:
        for name in first:
            importlib.import_module(name)
        ctypes.CDLL(str(item)) if isinstance(item, Path) else _import(item)
    except BaseException as error:
        traceback.print_exc()
        print(f"{type(error).__name__}: {' '.join(str(error).split())}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def load_error(item: str | Path, first: list[str]) -> str:
    """Loads a module or a library after the packages in `first`, and returns the error, if any.

    Each load gets a process: it may crash, and a CPU and a GPU library often register the same torch ops.
    """
    reader, writer = os.pipe()
    sys.stdout.flush()
    child = os.fork()
    if not child:
        os.dup2(writer, 2)
        _load_in_child(item, first)
    os.close(writer)
    with open(reader, errors="replace") as pipe:
        log = pipe.read().strip()
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        thrown = re.findall(r"(?m)^terminate called after throwing .*\n +what\(\): +(.+)", log)
        return ": ".join([f"{log}\nit crashed with signal {os.WTERMSIG(status)}", *thrown[-1:]])
    return (log or "it ended the process") if status else ""


def _ldd(path: Path, *options: str) -> str:
    return subprocess.run(
        ["ldd", *options, str(path)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout.decode()


def link_error(path: Path) -> str:
    """Resolves an executable's libraries and symbols without running it."""
    faults = [line.strip() for line in _ldd(path, "-r").splitlines() if re.search("not found|undefined symbol", line)]
    missing = [line for line in faults if "not found" in line]
    return "\n".join(sorted(missing, key=lambda line: not re.match(_DRIVER_LIBRARY, line)) or faults)


def _is_stray(item: str | Path, cause: str, found: Loadables, errors: dict[str | Path, str]) -> bool:
    """Whether a failed import is of a folder that was shipped by accident, and so fails after pip's install too."""
    if item in found.packages and _OF_A_PARENT in cause and not all(errors.values()):
        return item not in found.namesakes
    return item in found.strays and not _COMPILED_FAULT.search(cause)


def _package_loads(extension: str, packages: list[str]) -> bool:
    """Whether the extension lies in one of the packages that import."""
    return extension.startswith(tuple(f"{package}." for package in packages))


def is_own_part(module: str, packages: list[str]) -> bool:
    """Whether a missing module is named like a compiled part of these packages, and so is no dependency."""
    return module.startswith(("_", *(f"{package}_" for package in packages)))


def _left_out_dependencies(errors: dict[str | Path, str], found: Loadables) -> dict[str | Path, str]:
    """Returns the module that each item lacks after `--no-deps`.

    An extension among them is loaded as a plain library, and gets that error if it misses a symbol.
    """
    if not os.environ.get(NO_DEPS):
        return {}
    lacking, first = {}, ["torch"] if importlib.util.find_spec("torch") else []
    for item, error in errors.items():
        missing = MISSING_MODULE.fullmatch(error.rpartition("\n")[2])
        if not missing or is_own_part(missing[1], found.packages) or missing[1] in _LEFT_PYTHON:
            continue
        if item in found.extensions and (unlinked := load_error(found.extensions[str(item)], first)):
            errors[item] = unlinked
        else:
            lacking[item] = missing[1]
    return lacking


def check_imports(found: Loadables, has_gpu: bool) -> None:
    errors: dict[str | Path, str] = {name: _hidden_by(name, found) or load_error(name, []) for name in found.packages}
    packages = [name for name in found.packages if not errors[name]]
    binaries: list[str | Path] = [*found.extensions, *found.libraries]
    for item in binaries:
        if isinstance(item, str) and (hidden := _hidden_by(item, found)):
            errors[item] = hidden
            continue
        error = load_error(item, [])
        # It may count on its package to have loaded what it needs.
        errors[item] = "" if error and packages and not load_error(item, packages) else error
    errors.update((path, link_error(path)) for path in found.executables)
    lacking = _left_out_dependencies(errors, found)

    loaded, waiting, strays, alternatives, broken = [], [], [], [], []
    for item, error in errors.items():
        name, cause = item.name if isinstance(item, Path) else item, error.rpartition("\n")[2]
        if not error:
            loaded.append(name)
        elif not has_gpu and _NEEDS_GPU.search(cause):
            waiting.append(name)
        elif item in found.extensions and _REGISTERED_TWICE.search(cause) and _package_loads(str(item), packages):
            alternatives.append(name)
        elif _is_stray(item, cause, found, errors):
            strays.append(f"{name} ({cause})")
        elif item not in lacking:
            print(f"{item}:\n{error}", file=sys.stderr)
            broken.append(f"{name} does not load: {cause}")
    if broken:
        sys.exit(broken[0] + (f" (and {len(broken) - 1} more)" if broken[1:] else ""))
    unproven = f"; not loaded without a GPU: {', '.join(waiting)}" if waiting else ""
    if alternatives:
        unproven += f"; an alternative to a module that its package has loaded: {', '.join(alternatives)}"
    if lacking:
        names = ", ".join(map(str, list(lacking)[:3])) + (f" and {len(lacking) - 3} more" if len(lacking) > 3 else "")
        unproven += f"; {LACKS_MARK} {', '.join(sorted(set(lacking.values())))}: {names}"
    if strays:
        unproven += f"; {STRAY_MARK}: {', '.join(strays)}"
    only_programs = loaded and {path.name for path in found.executables}.issuperset(loaded)
    verb = "resolved the libraries of" if only_programs else "loaded"
    print(f"{verb} {', '.join(loaded) or 'nothing'}{unproven}")
    sys.exit(0 if loaded and not lacking else SKIP)


def check_cublas(found: Loadables, floors: list[str]) -> None:
    for name in (*found.packages, *found.extensions):
        with contextlib.suppress(Exception):  # `imports` reports these
            importlib.import_module(name)
    pattern = re.compile(r"(?<=\s)/.*/libcublasLt[^/\s]*\.so[.\d]*")
    paths = pattern.findall(Path("/proc/self/maps").read_text())
    for path in (*found.executables, *([] if paths else found.libraries)):
        paths += pattern.findall(_ldd(path))
    if not paths:
        print("nothing here loads a cuBLASLt")
        sys.exit(SKIP)
    seen = []
    for library in sorted({os.path.realpath(path) for path in paths}):
        version, part = [], ctypes.c_int()
        for index in range(3):
            ctypes.CDLL(library).cublasLtGetProperty(index, ctypes.byref(part))
            version.append(part.value)
        seen.append(f"cuBLASLt {'.'.join(map(str, version))} from {library}")
        for feature, _, floor in (pair.partition("=") for pair in floors):
            if version < [int(number) for number in floor.split(".")[:3]]:
                sys.exit(f"{feature} needs cuBLASLt {floor}, and what gets loaded is {seen[-1]}")
    print("; ".join(seen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("imports", "cublas"))
    parser.add_argument("distributions", nargs="*")
    parser.add_argument("--built-for", metavar="ARCH", help="take the distributions whose local version names this")
    parser.add_argument("--gpu", action="store_true", help="a GPU is present, so a missing driver is a failure")
    parser.add_argument("--floor", action="append", default=[], metavar="FEATURE=VERSION")
    args = parser.parse_args()
    del sys.path[0]  # the probes' names must not hide the project's
    found = list_loadables(
        args.distributions or distributions_built_for(args.built_for or parser.error("name a distribution"))
    )
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch")  # extensions count on its libraries being loaded
    if args.check == "imports":
        check_imports(found, args.gpu)
    else:
        check_cublas(found, args.floor)


if __name__ == "__main__":
    main()
