"""The pattern languages of .gitignore and .dockerignore."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path
from typing import NamedTuple

_TOKEN = re.compile(r"(?:(?<=/)|^)\*\*/|(?<=/)\*\*$|\*+|\?|\[[!^]?\]?[^\]]*\]|\\.|.", re.DOTALL)


class Rule(NamedTuple):
    pattern: re.Pattern[str]  # against an absolute path, with a slash at the end for a folder
    keeps: bool


def _translate(token: str) -> str:
    if token == "**/":
        return "(?:.*/)?"
    if token.startswith("*"):
        return ".+" if token == "**" else "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 2:
        inside = token[1:-1].replace("[", r"\[")
        return f"[^{inside[1:]}]" if inside[0] in "!^" else f"[{inside}]"
    return re.escape(token[-1])


def _rules(file: Path, docker: bool) -> list[Rule]:
    if not file.is_file():
        return []
    rules = []
    for line in file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines():
        text = line.strip() if docker else re.sub(r"(?<!\\) +$", "", line)
        if not text or text.startswith("#"):
            continue
        keeps = text.startswith("!")
        text = text[keeps:]
        if docker:  # always from the root, and a folder stands for all that it holds
            text, start, end = posixpath.normpath(text), "", "(?:/.*)?"
        else:
            start = "" if "/" in text.rstrip("/") else "(?:.*/)?"
            end = "/" if text.endswith("/") else "/?"
        body = "".join(map(_translate, _TOKEN.findall(text.strip("/"))))
        try:
            rules.append(Rule(re.compile(re.escape(f"{file.parent}/") + start + body + end, re.DOTALL), keeps))
        except re.error:
            continue  # git, too, lets a malformed pattern match nothing
    return rules


def git_rules(folder: Path) -> list[Rule]:
    return _rules(folder / ".gitignore", docker=False)


def docker_rules(folder: Path) -> list[Rule]:
    return _rules(folder / ".dockerignore", docker=True)


def inherited_git_rules(folder: Path) -> list[Rule]:
    """Those of the folders above, up to the root of the repository. Outside a repository there are none."""
    rules: list[Rule] = []
    for above in (folder, *folder.parents):
        if above != folder:
            rules = git_rules(above) + rules
        if (above / ".git").exists():
            return rules
    return []


def ignored(rules: list[Rule], path: str) -> bool:
    """The last rule that matches decides."""
    return next((not rule.keeps for rule in reversed(rules) if rule.pattern.fullmatch(path)), False)
