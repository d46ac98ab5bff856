"""Makes copies of torch's umbrella headers that include only the parts which one source file can use.

Most of the time of an ordinary compile goes to parsing torch. A part is left out only if the preprocessed source names
nothing that it declares, so that no lookup could have found it.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from .arguments import Argument, include_folder_of
from .lean_operators import OPERATORS, operator_test
from .preprocess import split_by_file

# By the name that includes each, with its place under torch's include folder.
UMBRELLAS = {
    "ATen/Functions.h": "ATen/Functions.h",
    "ATen/NativeFunctions.h": "ATen/NativeFunctions.h",
    "torch/all.h": "torch/csrc/api/include/torch/all.h",
    "torch/extension.h": "torch/extension.h",
    "torch/python.h": "torch/csrc/api/include/torch/python.h",
    "torch/script.h": "torch/script.h",
    "torch/types.h": "torch/csrc/api/include/torch/types.h",
}
_PYTHON_PART = "torch/python.h"
# What torch/python.h includes only for its own code, which binds torch::nn modules, and the names that keep both.
_FOR_BINDING_MODULES = ("torch/nn/module.h", "torch/csrc/utils/python_numbers.h")
_BINDS_MODULES = re.compile(rb"python|THP\w+")
_FRONT_END = "torch/csrc/api/include/torch/"
# The parts of torch/all.h that may go, each with what it declares in the namespace `torch`.
_PARTS = {
    **{name: name for name in ("data", "fft", "linalg", "nested", "nn", "optim", "sparse", "special")},
    "autograd": "autograd dynamo",
    "jit": "jit",
    "serialize": "serialize save load pickle_save pickle_load jit",
}
# The same for torch/script.h. TorchScript's parts also declare caffe2::serialize.
_SCRIPT_PARTS = {
    "torch/csrc/autograd/custom_function.h": "autograd dynamo",
    "torch/csrc/jit/runtime/custom_operator.h": "jit",
    "torch/csrc/jit/serialization/import.h": "jit",
    "torch/csrc/jit/serialization/pickle.h": "jit",
    "torch/custom_class.h": "jit init arg make_custom_class",
}
# The parts that declare names in other namespaces too, each with the names that keep it.
_MIXED_PARTS = {
    _PYTHON_PART: re.compile(rb"pybind11|py|python|_?Py[A-Z_]\w*|PY_\w+|THP\w+|TypeError"),
    "torch/library.h": re.compile(
        rb"Library|CppFunction|class_|\w*CustomClass\w*|RegisterOperators|Dispatcher|\w*OperatorHandle|IValue|schema"
    ),
    "torch/utils.h": re.compile(
        rb"\w*Grad(Guard|Mode)|manual_seed|parallel_\w+|GRAIN_SIZE|divup|in_parallel_region|get_thread_num"
        rb"|(get|set|init)_num_\w*threads|equal_if_defined|profiler|\w*RecordFunction\w*|\w+Callbacks?"
    ),
}
# The headers of Python.h that add overloads, such as abs(float), or that sources lean on. They are the same for every
# Python, so that a file which needs none is compiled once for all.
_OF_PYTHON_H = (
    "assert.h",
    "errno.h",
    "inttypes.h",
    "limits.h",
    "math.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "unistd.h",
)
_OF_THE_COMPILER = re.compile(r"^<|/usr/include/|/include/c\+\+/|/lib/(gcc|clang)/")
_OF_A_TOOLKIT = ("/cuda_runtime_api.h", "/cublas_v2.h", "/cusparse.h", "/hip/hip_runtime_api.h")
_INCLUDE = re.compile(rb"^#\s*include\s*<([^>\n]+)>.*", re.MULTILINE)
_PLAIN_INCLUDE = re.compile(rb"\n#include <((?:\w+/)+[\w.-]+)>")
_LITERAL = re.compile(rb"""'\\?"'|"(?:\\.|[^"\\\n])*" """.strip())
_NAME = re.compile(rb"[A-Za-z_]\w*")
_DIRECTIVE = re.compile(rb"^#(?:.*\\\n)*.*", re.MULTILINE)


def text_by_file(text: bytes) -> dict[str, bytes]:
    """Returns all that each file adds to the output of one pass."""
    stretches = defaultdict(list)
    for path, _, stretch in split_by_file(text):
        stretches[path].append(stretch)
    return {path: b"\n".join(each) for path, each in stretches.items()}


def _code_of(text: bytes) -> bytes:
    """Returns preprocessed text without its #include lines and its white space, which vary with the order of files."""
    return b"".join(_INCLUDE.sub(b"", text).split())


def _type_casters(files: dict[str, bytes]) -> int:
    return sum(text.count(b"type_caster<") for text in files.values())


class LeanHeaders:
    """The lean umbrella headers of one compile, chosen from the output of its preprocessor passes.

    Those passes need to show only a sample of the operators.
    """

    def __init__(self, arguments: list[Argument], passes: list[bytes]) -> None:
        self._arguments, self._passes = arguments, passes
        self._files = [text_by_file(text) for text in passes]
        self.paths: set[str] = set().union(*self._files)
        self._torch = include_folder_of("ATen/ATen.h", arguments)
        self._python = include_folder_of("Python.h", arguments)
        self._umbrellas = {self._torch + path: name for name, path in UMBRELLAS.items()}

    def includes_an_umbrella(self) -> bool:
        return not self.paths.isdisjoint(self._umbrellas)

    def _text_of(self, paths: Iterable[str]) -> bytes:
        texts = dict.fromkeys(files[path] for path in paths for files in self._files if path in files)
        return _INCLUDE.sub(b"", b"\n".join(texts))

    def _is_stack(self, path: str) -> bool:
        """Whether the file is torch's, pybind11's or Python's."""
        return path.startswith((self._torch, self._python or self._torch)) or "/include/pybind11/" in path

    def _source_files(self) -> set[str]:
        """Returns the source, and every header that could name a part of torch."""
        toolkit = tuple(path[: 1 - len(end)] for path in self.paths for end in _OF_A_TOOLKIT if path.endswith(end))
        others = (path for path in self.paths if not (_OF_THE_COMPILER.search(path) or path.startswith(toolkit)))
        return {path for path in others if not self._is_stack(path)}

    def _staying_text(self, unused_parts: set[str]) -> bytes:
        """Returns torch's own code, without the operators and without the parts that go."""
        parts = (f"{_FRONT_END}{part}{end}" for part in unused_parts for end in (".h", "/"))
        gone = tuple(self._torch + start for start in (OPERATORS, *parts))
        return self._text_of(path for path in self.paths if path.startswith(self._torch) and not path.startswith(gone))

    def _choose_headers(self) -> Callable[[str], bool]:
        """Returns the test of whether an umbrella still includes a header."""
        source = _LITERAL.sub(b" ", self._text_of(self._source_files()))
        names = set(_NAME.findall(source))
        in_torch = set(re.findall(rb"\btorch\s*::\s*(\w+)", source))
        if re.search(rb"\bnamespace\b[^;{]*\btorch\s*[;{:]", source):
            in_torch = names
        parts = {part for part, declared in _PARTS.items() if in_torch.isdisjoint(declared.encode().split())}
        is_used = operator_test(names, self._staying_text(parts))
        unused = {f"torch/{part}.h" for part in parts}
        if b"caffe2" not in names and not any(b"CustomClass" in name or name == b"class_" for name in names):
            unused.update(part for part, own in _SCRIPT_PARTS.items() if in_torch.isdisjoint(own.encode().split()))
        unused.update(header for header, declared in _MIXED_PARTS.items() if not any(map(declared.fullmatch, names)))
        if {"nn", "jit"} <= parts and not any(map(_BINDS_MODULES.fullmatch, names)):
            unused.update(_FOR_BINDING_MODULES)
        return lambda header: is_used(header) if header.startswith(OPERATORS) else header not in unused

    def _brought_along(self, stays: Callable[[str], bool]) -> dict[str, list[str]]:
        """Returns, by umbrella, the headers from outside torch that came in through those which it loses."""
        brought: dict[str, list[str]] = defaultdict(list)
        if not stays(_PYTHON_PART):
            brought[self._torch + UMBRELLAS["torch/extension.h"]] += _OF_PYTHON_H
        for text in self._passes:
            stack = [("", "")]  # each open file, with the outermost umbrella that loses it
            before = b""
            for path, step, stretch in split_by_file(text):
                if step == "entered":
                    parent, loser = stack[-1]
                    found = _INCLUDE.match(before.rstrip().rpartition(b"\n")[2])
                    name = os.fsdecode(found[1]) if found else ""
                    if not loser and parent in self._umbrellas and not stays(name):
                        loser = parent
                    is_pythons = self._python and parent.startswith(self._python)
                    if loser and name and self._is_stack(parent) and not is_pythons and not self._is_stack(path):
                        brought[loser].append(name)
                    stack.append((path, loser))
                elif step == "resumed" and len(stack) > 1:
                    stack.pop()
                before = stretch if stretch.strip() or step else before
        return brought

    def _redirected_twins(self) -> dict[str, bytes]:
        """Returns a header that includes the original, for each one that torch has twice under `#pragma once`.

        gcc reads both only if they were installed in different seconds, so equal environments would share no object.
        """
        namesakes, redirected = defaultdict(list), {}
        for name in sorted(map(os.fsdecode, set().union(*map(_PLAIN_INCLUDE.findall, self._passes)))):
            namesakes[name.rpartition("/")[2]].append(name)
        first_with: dict[bytes, str] = {}
        for name in (name for names in namesakes.values() if names[1:] for name in names):
            if include_folder_of(name, self._arguments) == self._torch:
                content = Path(self._torch + name).read_bytes()
                if b"#pragma once" in content and first_with.setdefault(content, name) != name:
                    redirected[name] = f"#include <{first_with[content]}>\n".encode()
        return redirected

    def contents(self) -> dict[str, bytes]:
        """Returns the lean copy of each umbrella that the source includes, by the name that includes it.

        A copy still includes all that the original did from outside torch. Such a header may add an overload, so its
        loss could change the meaning of a call without an error.
        """
        stays = self._choose_headers()
        brought = self._brought_along(stays)
        copies = self._redirected_twins()
        for path in self.paths.intersection(self._umbrellas):
            kept = _INCLUDE.sub(lambda line: line[0] if stays(os.fsdecode(line[1])) else b"", Path(path).read_bytes())
            if self._umbrellas[path] == _PYTHON_PART and not stays(_FOR_BINDING_MODULES[0]):
                kept = b"\n".join(_DIRECTIVE.findall(kept))
            added = "".join(f"\n#include <{name}>" for name in dict.fromkeys(brought[path]))
            copies[self._umbrellas[path]] = kept + f"{added}\n".encode()
            if (place := path[len(self._torch) :]) != self._umbrellas[path]:  # torch includes it by both names
                copies[place] = f"#include <{self._umbrellas[path]}>\n".encode()
        return copies

    def leave_the_rest_alike(self, passes: list[dict[str, bytes]], folder: str) -> bool:
        """Whether each file reads the same with the copies in `folder`. One may test for a macro that is now gone."""
        if len(passes) != len(self._files):
            return False
        own = self._source_files()
        for plain, files in zip(self._files, passes):
            if not own.intersection(plain) <= files.keys():  # a copy hides a header of the project's
                return False
            if _type_casters(files) not in (0, _type_casters(plain)):  # pybind11 would fall back on its generic one
                return False
            for path, lean in files.items():
                if lean == plain.get(path) or path.startswith(f"{folder}/") or _OF_THE_COMPILER.search(path):
                    continue
                if path not in plain and path.startswith(self._torch + OPERATORS):  # it was not in the sample
                    continue
                # Under `#pragma once`, two files with one content are read under whichever name comes first.
                candidates = [plain[path]] if path in plain else plain.values()
                if _code_of(lean) not in map(_code_of, candidates):
                    return False
        return True
