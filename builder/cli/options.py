"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[
    Path | None, typer.Option("--file", "-f", metavar="PATH", help="The matrix file. Default: matrix.yaml.")
]
Selectors = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SEL]...", help="Cells: an id, a part of one, a glob, a card or `native`. Default: all."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; progress goes to standard error.")]
