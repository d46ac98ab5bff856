"""builder schema"""

from builder.cli.output import print_json
from builder.spec.schema import json_schema


def command() -> None:
    """Print the JSON Schema of matrix.yaml, which gives editors completion.

    Example: builder schema > matrix.schema.json
    """
    print_json(json_schema())
