"""The --registry option of the commands that publish and fetch."""

from typing import Annotated

import typer

from builder.errors import InputError

Registry = Annotated[
    str | None,
    typer.Option(
        "--registry", envvar="BUILDER_REGISTRY", metavar="HOST/PATH", help="Default: `registry` in the matrix."
    ),
]


def chosen_registry(option: str | None, in_matrix: str | None) -> str:
    if registry := option or in_matrix:
        return registry
    raise InputError("no registry is named", "add `registry: HOST/PATH` to matrix.yaml, or give --registry")
