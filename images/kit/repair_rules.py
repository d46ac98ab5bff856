"""The repairs: which error each answers, and what it changes in the command. docs/repairs.md says why each is safe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .arguments import Argument, flatten, include_folder_of, last, parse, sources, values
from .diagnostics import Diagnostics
from .repair_headers import (
    ATOMIC_HEADER,
    CUB_ALGORITHMS,
    DISPATCH_HEADER,
    LERP_FOLDER,
    LOCATION_HEADER,
    REMOVED_HEADERS,
    REMOVED_NAMES,
    TO_ADDRESS_FOLDER,
    header_of_name,
)
from .repair_includes import library_header, standard_header

_STANDARD = re.compile(r"((?:^|-std=)(?:c|gnu)\+\+)(\w\w)\b")
_YEARS = {"98": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
_ASKS_FOR_STANDARD = re.compile(
    r"(?:#error|error: )(?=.*(?:requir|need|at least|or later)).*?C\+\+ ?(1[147]|2[03])", re.I
)
# A source that sets one of these configures a library, whose header must then not come first.
_CONFIGURES_A_LIBRARY = re.compile(
    rb"^\s*#\s*(?:define|undef)\s+(?:THRUST_(?:\w+_SYSTEM|WRAPPED_\w+|NS_\w+)|CUB_(?:WRAPPED_\w+|NS_\w+)"
    rb"|CUDA_API_PER_THREAD_DEFAULT_STREAM|__(?:CUDA|HIP)_NO_\w+|_GLIBCXX_\w+)",
    re.MULTILINE,
)
_NOW_ERRORS = "register|implicit-int|int-conversion|incompatible-pointer-types"


class Repair(NamedTuple):
    id: str
    what: str
    flags: tuple[str, ...] = ()  # to add
    standard: int = 0  # the C++ standard to raise the command's to
    dropped: str = ""  # an argument to take out

    def apply(self, kind: str, arguments: list[Argument]) -> list[Argument]:
        if self.standard:
            arguments = _with_standard(kind, arguments, self.standard)
        kept = [argument for argument in arguments if "".join(argument.words) != self.dropped or not self.dropped]
        return kept + parse(kind, self.flags)


class FailedCompile(NamedTuple):
    kind: str
    arguments: list[Argument]
    diagnostics: Diagnostics
    sdk: Path

    @property
    def is_c(self) -> bool:
        return last(self.arguments, "-x") in ("", "c") and all(name.endswith(".c") for name in sources(self.arguments))

    @property
    def may_force_library_header(self) -> bool:
        texts = (Path(name).read_bytes() for name in sources(self.arguments) if os.path.isfile(name))
        return not self.is_c and not any(map(_CONFIGURES_A_LIBRARY.search, texts))


def standard_of(arguments: list[Argument]) -> int:
    """Returns the C++ standard that the command names, as 17 or 20, and 0 if it names none."""
    found = _STANDARD.search(last(arguments, "-std"))
    return _year(found[2]) if found else 0


def _year(spelling: str) -> int:
    return _YEARS.get(spelling) or (int(spelling) if spelling.isdigit() else 99)


def _with_standard(kind: str, arguments: list[Argument], standard: int) -> list[Argument]:
    """Raises each `-std`, also one that nvcc passes on to its host compiler."""

    def raised(word: str) -> str:
        return _STANDARD.sub(lambda found: f"{found[1]}{max(standard, _year(found[2]))}", word)

    words = [raised(word) if each.name in ("-std", "-Xcompiler") else word for each in arguments for word in each.words]
    return parse(kind, words if standard_of(arguments) else [*words, f"-std=c++{standard}"])


def torch_standard(arguments: list[Argument]) -> int:
    """Returns the standard that the torch on the include path demands, and 0 if there is none."""
    folder = include_folder_of("ATen/ATen.h", arguments)
    found = folder and _ASKS_FOR_STANDARD.search(Path(folder, "ATen/ATen.h").read_text(errors="replace"))
    return int(found[1]) if found else 0


def _cxx_standard(failed: FailedCompile) -> Iterator[Repair]:
    """Raises -std when a header asks for a later standard, or one of torch's fails below torch's own."""
    asked = [int(found[1]) for line in failed.diagnostics.errors if (found := _ASKS_FOR_STANDARD.search(line))]
    if failed.diagnostics.errors and re.match(r"\S*torch/include/\S+(:\d+|\(\d+\)): ", failed.diagnostics.errors[0]):
        asked.append(torch_standard(failed.arguments))
    if (standard := max(asked, default=0)) > standard_of(failed.arguments) and not failed.is_c:
        yield Repair("cxx-standard", f"compiled as C++{standard}", standard=standard)


def _dispatch_type(failed: FailedCompile) -> Iterator[Repair]:
    if failed.diagnostics.has_error(r"DeprecatedTypeProperties.*ScalarType|no matching function.* 'scalar_type'"):
        what = "let the dispatch macros take tensor.type()"
        yield Repair("dispatch-type", what, ("-include", f"{failed.sdk}/repairs/{DISPATCH_HEADER}"))


def _removed_headers(failed: FailedCompile) -> Iterator[Repair]:
    for header in failed.diagnostics.missing_headers():
        for repair in (repair for repair, headers in REMOVED_HEADERS.items() if header in headers):
            yield Repair(repair, f"supplied <{header}>", ("-isystem", f"{failed.sdk}/repairs/{repair}"))


def _header_folders(failed: FailedCompile) -> Iterator[Repair]:
    """Adds the toolchain's folder that has the missing header."""
    folders = {failed.sdk / "toolkit/include/cccl": ("cccl-folder", "added the toolkit's include/cccl")}
    for library in sorted(failed.sdk.glob("libraries/*")):
        folders[library] = ("header-library", f"added {library.name}")
    for header in failed.diagnostics.missing_headers():
        for folder in (folder for folder in folders if (folder / header).is_file()):
            yield Repair(*folders[folder], ("-isystem", str(folder)))


def _relative_includes(failed: FailedCompile) -> Iterator[Repair]:
    """Resolves a relative -I from setup.py's folder, since torch 1.5 and later compile in another."""
    parents = (folder for name in sources(failed.arguments) for folder in Path(os.path.abspath(name)).parents)
    project = next((folder for folder in parents if (folder / "setup.py").is_file()), None)
    relative = [folder for folder in values(failed.arguments, "-I", "-isystem") if not os.path.isabs(folder)]
    for header in failed.diagnostics.missing_headers() if project else ():
        if folder := next((name for name in relative if os.path.isfile(f"{project}/{name}/{header}")), None):
            yield Repair("relative-include", f"looked for -I{folder} beside setup.py", (f"-I{project}/{folder}",))


def _removed_names(failed: FailedCompile) -> Iterator[Repair]:
    for name in sorted(failed.diagnostics.unknown_names()):
        for repair in (repair for repair, names in REMOVED_NAMES.items() if name in names):
            yield Repair(repair, f"defined {name}", ("-include", f"{failed.sdk}/repairs/{header_of_name(name)}"))


def _missing_includes(failed: FailedCompile) -> Iterator[Repair]:
    for name in sorted(failed.diagnostics.unknown_names() | failed.diagnostics.names_in_failed_lines()):
        header = standard_header(name, failed.is_c)
        if not header and failed.may_force_library_header:
            header = library_header(name, failed.sdk / "toolkit")
        if header:
            yield Repair("missing-include", f"included <{header}>", ("-include", header))


def _global_lerp(failed: FailedCompile) -> Iterator[Repair]:
    if failed.diagnostics.has_error(r"\blerp\b.*(conflicts|ambiguous)|(ambiguous|more than one instance).*\blerp\b"):
        what = "kept std::lerp out of the global namespace"
        yield Repair("global-lerp", what, (f"-I{failed.sdk}/repairs/{LERP_FOLDER}",))


def _own_atomic_add(failed: FailedCompile) -> Iterator[Repair]:
    """Hides the atomics that came with sm_60 from a source that has its own atomicAdd for doubles.

    Under `#if __CUDA_ARCH__ < 600` only the host pass sees that definition, so the device pass keeps them at first.
    """
    if not failed.diagnostics.has_error(r"function 'atomicAdd\(double \*, double\)' has already been defined"):
        return
    if "__SM_60_ATOMIC_FUNCTIONS_H__" in values(failed.arguments, "-D"):
        yield Repair("own-atomic", "used that atomicAdd in device code too", ("-DBUILDER_OWN_ATOMIC",))
    else:
        flags = ("-D__SM_60_ATOMIC_FUNCTIONS_H__", "-include", f"{failed.sdk}/repairs/{ATOMIC_HEADER}")
        yield Repair("own-atomic", "let the project define atomicAdd for doubles", flags)


def _own_nvtx(failed: FailedCompile) -> Iterator[Repair]:
    """Turns off the profiler ranges of Thrust and CUB, whose nvtx3.hpp clashes with a project's older copy."""
    if failed.diagnostics.has_error(r"nvtx3.*error: .*ambiguous|error: .*nvtx3::.*ambiguous"):
        yield Repair("own-nvtx", "kept CCCL's copy of NVTX out", ("-DCCCL_DISABLE_NVTX",))


def _memory_location(failed: FailedCompile) -> Iterator[Repair]:
    pattern = r"to 'cudaMemLocation'|no (instance|matching).* 'cudaMem(Advise|PrefetchAsync)"
    if failed.diagnostics.has_error(pattern) and failed.may_force_library_header:
        what = "let cudaMemAdvise and cudaMemPrefetchAsync take a device number"
        yield Repair("memory-location", what, ("-include", f"{failed.sdk}/repairs/{LOCATION_HEADER}"))


def _to_address(failed: FailedCompile) -> Iterator[Repair]:
    if failed.diagnostics.has_error(r"shared_ptr_base\.h.*(more than one instance|call of overloaded).*__to_address"):
        what = "kept libcu++'s __to_address out of std::shared_ptr"
        yield Repair("to-address", what, (f"-I{failed.sdk}/repairs/{TO_ADDRESS_FOLDER}",))


def _cub_debug_synchronous(failed: FailedCompile) -> Iterator[Repair]:
    pattern = r"error: no instance of .*cub::(Device\w+)::\w+' matches.*\n\s*argument types are: .* (?:__nv_)?bool\)"
    for struct in sorted(CUB_ALGORITHMS.keys() & re.findall(pattern, failed.diagnostics.text)):
        what = f"let cub::{struct} take debug_synchronous"
        yield Repair("cub-debug", what, (f"-I{failed.sdk}/repairs/cub-debug/{struct}",))


def _stricter_compiler(failed: FailedCompile) -> Iterator[Repair]:
    """Deprecations under the project's -Werror, and what newer compilers refuse by default."""
    pattern = rf"\[-(?:Werror(?:=|,-W)(deprecated(?:-declarations)?)|W({_NOW_ERRORS}))\]"
    for warning in sorted(
        {"".join(found) for line in failed.diagnostics.errors for found in re.findall(pattern, line)}
    ):
        flag = f"-Xcompiler=-Wno-error={warning}" if failed.kind == "nvcc" else f"-Wno-error={warning}"
        yield Repair("new-warning", f"left -W{warning} a warning", (flag,))


def _nvtx_library(failed: FailedCompile) -> Iterator[Repair]:
    if "cannot find -lnvToolsExt" in failed.diagnostics.text and "-lnvToolsExt" in flatten(failed.arguments):
        yield Repair("moved-header", "dropped -lnvToolsExt, since NVTX 3 is headers alone", dropped="-lnvToolsExt")


def find_repairs(failed: FailedCompile) -> list[Repair]:
    """Returns the repairs that answer the errors.

    A missing header or a low standard is answered alone, since most of the other errors then follow from it.
    """
    for_header = [*_relative_includes(failed)] or [*_removed_headers(failed), *_header_folders(failed)]
    first = [*_cxx_standard(failed), *for_header]
    rules = [_dispatch_type, _removed_names, _missing_includes, _global_lerp, _cub_debug_synchronous]
    rules += [_own_atomic_add, _own_nvtx, _memory_location, _to_address, _stricter_compiler, _nvtx_library]
    return list(dict.fromkeys(first or (repair for rule in rules for repair in rule(failed))))
