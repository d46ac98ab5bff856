"""Runs the plain forms of `plan` and `render` without typer, which takes longer to load than they take to run."""

import sys
from collections.abc import Sequence
from pathlib import Path

_SWITCHES = {"plan": ("--json",), "render": ("--json", "--check", "--locked")}


def run_if_plain(command: str, words: Sequence[str]) -> None:
    """Exits, or returns to leave help, mistakes and rarer spellings to typer."""
    if command not in _SWITCHES:
        return
    selectors, file, on = [], None, set()
    rest = iter(words)
    for word in rest:
        if word in _SWITCHES[command]:
            on.add(word)
        elif word in ("-f", "--file") and (name := next(rest, "")):
            file = Path(name)
        elif word.startswith("-"):
            return
        else:
            selectors.append(word)
    if command == "plan":
        from builder.cli.plan_output import show_plan

        sys.exit(show_plan(selectors, file, "--json" in on))
    from builder.cli.render_output import show_render

    sys.exit(show_render(selectors, file, check="--check" in on, locked="--locked" in on, as_json="--json" in on))
