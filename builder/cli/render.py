"""builder render"""

from typing import Annotated

import typer

from builder.cli.options import File, Json, Locked, Selectors
from builder.cli.render_output import show_render


def command(
    selectors: Selectors = None,
    file: File = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if images/ is out of date.")] = False,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Write each cell's Dockerfile, scripts and package lists into images/. Needs no network and no lock.

    Example: builder render --check
    """
    raise typer.Exit(show_render(selectors, file, check=check, locked=locked, as_json=as_json))
