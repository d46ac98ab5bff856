"""Rewrites a wheel's imports of names that `collections` and `torch._six` only passed on, and no longer have."""

from __future__ import annotations

import ast
import collections
import collections.abc
from collections.abc import Iterator
from pathlib import Path

from .python_code import parse_module, python_files
from .repair_log import record_repair

# What each name of torch._six was on Python 3.
_SIX = {
    "container_abcs": "import collections.abc as {}",
    "queue": "import queue as {}",
    "inf": "from math import inf as {}",
    "nan": "from math import nan as {}",
    "string_classes": "{} = (str, bytes)",
    "int_classes": "{} = int",
    "PY2": "{} = False",
    "PY3": "{} = True",
    "PY37": "{} = True",
}


def _unguarded_imports(node: ast.AST) -> Iterator[ast.ImportFrom]:
    """Yields each `from` import outside any `try` and `if`, where the code may already cope with its failure."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom) and not child.level:
            yield child
        elif isinstance(child, (ast.FunctionDef, ast.ClassDef)):
            yield from _unguarded_imports(child)


def _replacement(node: ast.ImportFrom, lacks_six: bool) -> str | None:
    """Returns statements that bind the same names, if the import would fail and every name of it is known."""
    names = [(each.name, each.asname or each.name) for each in node.names]
    if node.module == "torch._six" and lacks_six and all(name in _SIX for name, _ in names):
        return "; ".join(_SIX[name].format(bound) for name, bound in names)
    moved = {name for name, _ in names if name in vars(collections.abc) and not hasattr(collections, name)}
    if node.module == "collections" and moved:
        return "; ".join(f"from collections{'.abc' if n in moved else ''} import {n} as {bound}" for n, bound in names)
    return None


def repair_imports(wheel: Path, site: Path, work: Path) -> None:
    """Rewrites those imports in the tree of an unpacked wheel. Every line keeps its number."""
    lacks_six = not (site / "torch/_six.py").is_file()
    for path in python_files(wheel):
        text = path.read_bytes()
        if b"torch._six" not in text and b"from collections " not in text:
            continue
        lines, modules = text.splitlines(keepends=True), set()
        for node in reversed(list(_unguarded_imports(parse_module(path)))):
            first, last = node.lineno - 1, (node.end_lineno or 0) - 1
            if (new := _replacement(node, lacks_six)) and lines[first].startswith(b"from", node.col_offset):
                new = new.replace(" ", " " + "\\\n" * (last - first), 1)
                whole = lines[first][: node.col_offset] + new.encode() + lines[last][node.end_col_offset :]
                lines[first : last + 1] = whole.splitlines(keepends=True)
                modules.add(node.module)
        if modules:
            path.write_bytes(b"".join(lines))
        for module in sorted(map(str, modules)):
            what = f"took the names that {module} has lost from the standard library"
            record_repair("moved-import", what, [str(path)], {"BUILDER_ALIKE": str(work)}, top=str(wheel))
