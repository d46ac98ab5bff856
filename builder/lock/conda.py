"""Solves conda packages. It runs as a child, because py-rattler can crash at the interpreter's exit.

Standard input holds {specs, subdir, beside}; standard output gets the packages that `specs` add to `beside`.
"""

import json
import sys
from typing import Any

from builder.kit import install


def _solve(specs: list[str], subdir: str, beside: list[list[str]]) -> list[dict[str, Any]]:
    held = [f"{name} =={version} {build}" for name, version, build in beside]
    names = {name for name, _, _ in beside}
    return [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "origin": f"{install.CHANNEL}/{record.subdir}",
            "file": record.file_name,
            "sha256": record.sha256.hex(),
        }
        for record in install.solve([*specs, *held], subdir, [])
        if record.name.normalized not in names
    ]


def main() -> None:
    request = json.load(sys.stdin)

    def attempt() -> str | None:
        try:
            print(json.dumps(_solve(**request)))
        except Exception as error:  # py-rattler's errors share no base class
            return f"{type(error).__name__}: {error}"
        return None

    install.with_retries(attempt)
    install.leave(0)


if __name__ == "__main__":
    main()
