"""builder plan"""

import typer

from builder.cli.options import File, Json, Selectors
from builder.cli.plan_output import show_plan


def command(selectors: Selectors = None, file: File = None, as_json: Json = False) -> None:
    """List the cells that are kept, and why the others are dropped. Works offline.

    Example: builder plan sm_89,mpich
    """
    raise typer.Exit(show_plan(selectors, file, as_json))
