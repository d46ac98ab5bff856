"""Tells from names alone which of the headers in ATen/ops a source file can use. There are thousands, so none is read.

torch generates them, one set for each operator. ATen/ops/NAME.h declares NAME and its variants, such as NAME_,
NAME_out and __iNAME__, and defines no macro.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

OPERATORS = "ATen/ops/"
OPERATOR_LISTS = ("ATen/Functions.h", "ATen/NativeFunctions.h")
_HANDWRITTEN = ("from_blob", "tensor")
# Between them, these include all that any operator's headers include from outside ATen/ops.
_SAMPLE = (*_HANDWRITTEN, "add", "add_native")
_OPERATOR_INCLUDE = re.compile(rb"^#include <ATen/ops/(?!(?:%s)\.h>).*" % "|".join(_SAMPLE).encode(), re.MULTILINE)


def sampled_lists(torch: str) -> dict[str, bytes]:
    """Returns copies of the headers that list all operators, in which only a sample is left."""
    paths = {name: Path(torch, name) for name in OPERATOR_LISTS}
    return {name: _OPERATOR_INCLUDE.sub(b"", path.read_bytes()) for name, path in paths.items() if path.is_file()}


def possible_operators(names: set[bytes]) -> set[str]:
    """Returns each operator, without its outer underscores, of which one of the names could be a variant."""
    stems = names | {name.removeprefix(start) for name in names for start in (b"__i", b"__dispatch_")}
    words = [os.fsdecode(stem).strip("_").split("_") for stem in stems]
    return {"_".join(each[:count]) for each in words for count in range(1, len(each) + 1)}


def operator_test(names: set[bytes], rest_of_torch: bytes) -> Callable[[str], bool]:
    """Returns the test of whether a header of ATen/ops may declare one of `names`, or a function that torch calls."""
    functions = possible_operators(names | set(re.findall(rb"(?:at|torch)::(?:symint::)?(\w+)", rest_of_torch)))
    natives = possible_operators(set(re.findall(rb"native::(\w+)", rest_of_torch)))

    def is_used(header: str) -> bool:
        stem = header.removeprefix(OPERATORS).removesuffix(".h")
        if b"_ops" in names or stem in _HANDWRITTEN:  # `_ops` has the structs behind the functions
            return True
        if stem.endswith("_native"):  # the functions of at::native are named freely
            return b"native" in names or stem.removesuffix("_native").strip("_") in natives
        return stem.strip("_") in functions

    return is_used
