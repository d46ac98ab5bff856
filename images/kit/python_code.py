"""Finds and rewrites the uses of a module's attributes in a package's Python code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple


def parse_module(path: Path) -> ast.Module:
    """Returns the file's syntax tree, which is empty if it is absent or is not for this Python."""
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def _bindings(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Yields each name that the code binds in any scope, with what it imports there or `None`, and otherwise ""."""
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    to_none = {target for each in assignments if getattr(each.value, "value", "") is None for target in each.targets}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for each in node.names:
                top = each.name.partition(".")[0]
                yield (each.asname, each.name) if each.asname else (top, top)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((each.asname or each.name, f"{module}.{each.name}") for each in node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, "None" if node in to_none else ""
        elif isinstance(node, ast.arg):
            yield node.arg, ""
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name, ""


def bound_names(tree: ast.Module) -> set[str]:
    """Returns the names that the code binds in any scope, with `*` if it imports all of a module's."""
    return {name for name, _ in _bindings(tree)}


def _attributes_of(module: str, tree: ast.Module) -> list[ast.Attribute]:
    """Returns each `MODULE.NAME`, under whatever name the module is imported. A name with two meanings is left out."""
    meanings: dict[str, str] = {}
    for name, imported in _bindings(tree):
        if imported != "None":  # the usual stand-in for a module that is not installed
            meanings[name] = imported if meanings.get(name, imported) == imported else ""

    def full_name(node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{full_name(node.value)}.{node.attr}"
        return meanings.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    return [node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and full_name(node.value) == module]


class Rewrite(NamedTuple):
    text: str
    whole: bool = False  # whether it stands for the module's name too, and not only for the attribute's


def _rewrite(line: bytes, node: ast.Attribute, new: Rewrite) -> bytes:
    """Returns the last line of the expression with the new text, or as it is if the expression is not seen there."""
    old = node.attr
    if new.whole and isinstance(node.value, ast.Name):
        old = f"{node.value.id}.{old}"
    elif new.whole:
        return line
    start, end = line[: node.end_col_offset], line[node.end_col_offset :]
    return start[: -len(old.encode())] + new.text.encode() + end if start.endswith(old.encode()) else line


def rewrite_attributes(
    folder: Path, module: str, rewrite_of: Callable[[str, set[str]], Rewrite | None]
) -> Iterator[tuple[Path, str]]:
    """Rewrites the uses of the module's attributes in a folder, and yields each file with each name changed in it.

    `rewrite_of` takes an attribute and the names that its file binds. An attribute that any file assigns is left alone.
    """
    word = module.rpartition(".")[2].encode()
    trees = {path: parse_module(path) for path in sorted(folder.rglob("*.py")) if word in path.read_bytes()}
    uses = {path: _attributes_of(module, tree) for path, tree in trees.items()}
    assigned = {node.attr for nodes in uses.values() for node in nodes if not isinstance(node.ctx, ast.Load)}
    for path, nodes in uses.items():
        lines, changed = path.read_bytes().splitlines(keepends=True), set()
        bound = bound_names(trees[path])
        for node in sorted(nodes, key=lambda node: node.end_col_offset or 0, reverse=True):
            row = (node.end_lineno or 0) - 1
            new = None if node.attr in assigned else rewrite_of(node.attr, bound)
            if new and (line := _rewrite(lines[row], node, new)) != lines[row]:
                lines[row] = line
                changed.add(node.attr)
        if changed:
            path.write_bytes(b"".join(lines))
        yield from ((path, name) for name in sorted(changed))
