"""`builder index`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from builder import results
from builder.cli.options import File, Json, Selectors
from builder.cli.output import print_json, say
from builder.errors import BuilderError
from builder.publish.index import remove_index, write_index
from builder.publish.push import refusal
from builder.workspace import open_workspace


def command(
    selectors: Selectors = None,
    file: File = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Default: dist/simple.")] = None,
    as_json: Json = False,
) -> None:
    """Write a static wheel index for each built cell, for pip and any web server.

    Example: builder index --output site/whl
    """
    workspace = open_workspace(file)
    output = (output or workspace.dist / "simple").absolute()
    indexes = []
    for cell in workspace.select(selectors):
        result = results.load(workspace.dist, cell.id)
        if result and (reason := refusal(result)):
            remove_index(cell.id, output)
            say(f"{cell.id} is left out: {reason}")
        elif result and result.wheels:
            url = write_index(result, workspace.dist, output).as_uri() + "/"
            indexes.append({"id": cell.id, "url": url, "wheels": list(result.wheels)})
            if not as_json:
                names = " ".join(f"{name}=={version}" for name, version, *_ in (w.split("-") for w in result.wheels))
                print(f"{cell.id}\n  pip install --extra-index-url {shlex.quote(url)} {names}")
    if not indexes:
        raise BuilderError("no selected cell has wheels to publish", "run `builder build` or `builder pull` first")
    if as_json:
        print_json({"path": str(output), "indexes": indexes})
