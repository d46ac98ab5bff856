"""Reads a data file into text, lists and mappings that know their lines. No scalar becomes a number."""

from pathlib import Path
from typing import Any, TypeAlias

import yaml

from builder.errors import FileProblems, Problem

MAX_BYTES = 1_000_000
MAX_DEPTH = 8


class Map(dict[str, "Node"]):
    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


Node: TypeAlias = "str | list[Node] | Map"


def read_document(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _refusal(path, None, f"cannot read this data file: {error.strerror}", "check the path") from None
    if len(content) > MAX_BYTES:
        raise _refusal(path, None, "a data file may be at most 1 MB", "split it")
    parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        parser = parser(content)
        parser.get_event()
        if not isinstance(parser.get_event(), yaml.DocumentStartEvent):
            return Map()
        root = _node(parser, parser.get_event(), path, 0)
        parser.get_event()
        if isinstance(extra := parser.get_event(), yaml.DocumentStartEvent):
            raise _refusal(path, extra, "a data file holds one document", "remove the `---`")
        return root
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise FileProblems([Problem(str(path), mark and mark.line + 1, f"not valid YAML: {cause}")]) from None


def _node(parser: Any, event: Any, path: Path, depth: int) -> Node:
    kind = type(event)
    if kind is yaml.ScalarEvent:
        return str(event.value)
    if kind is yaml.AliasEvent:
        raise _refusal(path, event, "a data file takes no YAML aliases", "use `like: NAME` to copy a row")
    if depth > MAX_DEPTH:
        raise _refusal(path, event, f"nested deeper than {MAX_DEPTH} levels")
    if kind is yaml.SequenceStartEvent:
        items = []
        while type(event := parser.get_event()) is not yaml.SequenceEndEvent:
            items.append(_node(parser, event, path, depth + 1))
        return items
    mapping = Map()
    while (kind := type(event := parser.get_event())) is not yaml.MappingEndEvent:
        if kind is not yaml.ScalarEvent:
            raise _refusal(path, event, "a key must be plain text")
        if event.value in mapping:
            raise _refusal(path, event, f"{event.value} is given twice", "keep one")
        mapping.lines[event.value] = event.start_mark.line + 1
        mapping[event.value] = _node(parser, parser.get_event(), path, depth + 1)
    return mapping


def _refusal(path: Path, event: Any, message: str, fix: str = "") -> FileProblems:
    return FileProblems([Problem(str(path), event.start_mark.line + 1 if event else None, message, fix)])
