"""Finds and rewrites the uses of a module's attributes in a package's Python code."""

from __future__ import annotations

import ast
import io
import tokenize
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def python_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.py") if path.is_file())


def parse_module(path: Path) -> ast.Module:
    """Returns the file's syntax tree, which is empty if it is absent or is not for this Python."""
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


class Scope:
    """The names that a module, a class or a function binds. Each has what is imported under it, or "" for all else."""

    def __init__(self, node: ast.AST, outer: Scope | None = None) -> None:
        self.is_class = isinstance(node, ast.ClassDef)
        self.outer: Scope | None = outer.outer if outer and outer.is_class else outer
        self.names: dict[str, set[str]] = {}

    def meanings(self, name: str) -> set[str]:
        """Returns what the name may mean here, which is nothing if no scope binds it."""
        return self.names.get(name) or (self.outer.meanings(name) if self.outer else set())

    def bind(self, name: str, meaning: str, outside_too: bool = False) -> None:
        self.names.setdefault(name, set()).add(meaning)
        if outside_too and self.outer:
            self.outer.bind(name, meaning, outside_too)


def _bind_names(node: ast.AST, scope: Scope) -> None:
    if isinstance(node, ast.Import):
        for each in node.names:
            top = each.name.partition(".")[0]
            scope.bind(each.asname or top, each.name if each.asname else top)
    elif isinstance(node, ast.ImportFrom):
        for each in node.names:
            scope.bind(each.asname or each.name, f"{'.' * node.level}{node.module or ''}.{each.name}")
    elif isinstance(node, (ast.Global, ast.Nonlocal)):
        for name in node.names:
            scope.bind(name, "", outside_too=True)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        scope.bind(node.id, "")
    elif not isinstance(node, ast.alias):  # a definition, `except ... as`, or a capture of `match`
        for field in ("name", "rest"):
            if isinstance(bound := getattr(node, field, None), str):
                scope.bind(bound, "")


def _nodes_in_scopes(tree: ast.Module, top: Scope) -> list[tuple[ast.AST, Scope]]:
    """Returns every node with the scope in which it runs. A comprehension counts as part of the scope around it."""
    nodes: list[tuple[ast.AST, Scope]] = [(tree, top)]
    for node, scope in nodes:
        _bind_names(node, scope)
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and node.value.value is None:
            # `np = None` stands for a module that is not installed, and is no second meaning.
            children = [child for child in children if not isinstance(child, ast.Name)]
        if not isinstance(node, _SCOPES):
            nodes += ((child, scope) for child in children)
            continue
        inner, body = Scope(node, scope), {*node.body} if isinstance(node.body, list) else {node.body}
        for each in ast.iter_child_nodes(node.args) if not isinstance(node, ast.ClassDef) else ():
            if isinstance(each, ast.arg):
                inner.bind(each.arg, "")
        nodes += ((child, inner if child in body else scope) for child in children)
    return nodes


def top_level_names(tree: ast.Module) -> set[str]:
    """Returns the names that a module defines or imports."""
    _nodes_in_scopes(tree, top := Scope(tree))
    return set(top.names)


def _is_module(node: ast.AST, module: str, scope: Scope) -> bool:
    """Whether the expression can only mean this module, under whatever name that was imported."""
    if isinstance(node, ast.Attribute):
        parent, _, name = module.rpartition(".")
        return node.attr == name and _is_module(node.value, parent, scope)
    return isinstance(node, ast.Name) and (scope.meanings(node.id) or {node.id}) == {module}


def _uses_of(module: str, tree: ast.Module, assigned: set[str]) -> list[tuple[ast.Attribute, Scope]]:
    """Returns each `MODULE.NAME` outside a pattern of `match`, and adds those that the code assigns to `assigned`."""
    nodes, uses = _nodes_in_scopes(tree, Scope(tree)), []
    patterns = filter(None, (getattr(node, "pattern", None) for node, _ in nodes))
    in_patterns = {node for pattern in patterns for node in ast.walk(pattern)}
    for node, scope in nodes:
        if isinstance(node, ast.Attribute) and node not in in_patterns and _is_module(node.value, module, scope):
            uses.append((node, scope))
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr" and node.args[1:]:
            owner, name = node.args[:2]
            if isinstance(name, ast.Constant) and _is_module(owner, module, scope):
                assigned.add(str(name.value))
    assigned.update(node.attr for node, _ in uses if not isinstance(node.ctx, ast.Load))
    return uses


class Rewrite(NamedTuple):
    text: str
    whole: bool = False  # whether it stands for the module's name too, and not only for the attribute's


def _rewrite(line: bytes, node: ast.Attribute, new: Rewrite) -> bytes:
    """Returns the last line of the expression with the new text, or as it is if the expression is not seen there."""
    old = (f"{getattr(node.value, 'id', '?')}.{node.attr}" if new.whole else node.attr).encode()
    start, end = line[: node.end_col_offset], line[node.end_col_offset :]
    return start[: -len(old)] + new.text.encode() + end if start.endswith(old) else line


def _recode(content: bytes, old: str, new: str) -> bytes:
    return content.decode(old, "surrogateescape").encode(new, "surrogateescape")


def rewrite_attributes(
    folder: Path, module: str, rewrite_of: Callable[[str, Scope], Rewrite | None]
) -> Iterator[tuple[Path, str]]:
    """Rewrites the uses of the module's attributes in a folder, and yields each file with each name changed in it.

    An attribute that any file assigns is left alone.
    """
    word = module.rpartition(".")[2].encode()
    assigned: set[str] = set()
    files = (path for path in python_files(folder) if word in path.read_bytes())
    uses_by_file = {path: uses for path in files if (uses := _uses_of(module, parse_module(path), assigned))}
    for path, uses in uses_by_file.items():
        content, changed = path.read_bytes(), set()
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        lines = _recode(content, encoding, "utf-8").splitlines(keepends=True)  # the tree counts in UTF-8
        for node, scope in sorted(uses, key=lambda use: use[0].end_col_offset or 0, reverse=True):
            row = (node.end_lineno or 0) - 1
            new = None if node.attr in assigned else rewrite_of(node.attr, scope)
            if new and (line := _rewrite(lines[row], node, new)) != lines[row]:
                lines[row] = line
                changed.add(node.attr)
        if changed:
            path.write_bytes(_recode(b"".join(lines), "utf-8", encoding))
        yield from ((path, name) for name in sorted(changed))
