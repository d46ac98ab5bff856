"""What `builder render` prints."""

import sys
from collections.abc import Sequence
from pathlib import Path

from builder.cli.output import print_json, say
from builder.lock.pins import Lookup, refuse_unlocked
from builder.render.cell import Renderer
from builder.render.run import BAKE_FILE, render
from builder.workspace import open_workspace


def show_render(selectors: Sequence[str] | None, file: Path | None, *, check: bool, locked: bool, as_json: bool) -> int:
    """Returns the exit code."""
    workspace = open_workspace(file)
    cells = workspace.select(selectors)
    lookup = Lookup(workspace)
    unlocked = {cell.id: inputs for cell in cells if (inputs := lookup.pins(cell).unlocked())}
    if locked:
        refuse_unlocked(unlocked)
    # A check of some cells passes on the bake file of all.
    changes = render(workspace, cells, Renderer(lookup).files, write=not check, bake=not (check and selectors))
    for path in changes.kept:
        say(f"kept images/{path}, which was edited")
    if as_json:
        print_json({"cells": [cell.id for cell in cells], "unlocked": unlocked, **vars(changes)})
    elif check:
        for word, paths in (("out of date", changes.written), ("obsolete", changes.removed)):
            for path in paths:
                print(f"{word}: images/{path}")
        print("run `builder render`" if changes.written or changes.removed else "images/ is up to date")
    else:
        changed = {path.partition("/")[0] for path in changes.written} - {BAKE_FILE}
        gone = {path.partition("/")[0] for path in changes.removed} - {cell.id for cell in cells}
        print(f"rendered {len(cells)} cells into images/: {len(changed)} changed, {len(gone)} removed")
        if unlocked:
            names = ", ".join(dict.fromkeys(name for inputs in unlocked.values() for name in inputs))
            print(f"{len(unlocked)} have unlocked inputs ({names}); `builder lock` pins what it can reach")
    sys.stdout.flush()
    return int(check and bool(changes.written or changes.removed))
