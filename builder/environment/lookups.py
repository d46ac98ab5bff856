"""Runs in an overlay's Python, and makes each lookup that finds nothing show as a file that was looked for.

Python answers those from a folder's listing, which would make every package in the environment an input of a build.
It uses the standard library of Python 3.8 alone.
"""

from __future__ import annotations

import os
import sys
from typing import Any


def _project_is_asking() -> bool:
    """Whether the caller of importlib.metadata is the project's code. setuptools and torch scan in every build."""
    frame = sys._getframe(2)
    while frame.f_back and "importlib" in frame.f_globals.get("__name__", ""):
        frame = frame.f_back
    return "-packages/" not in frame.f_code.co_filename


class _LastFinder:
    """Is asked when no other finder has a module or a distribution."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if not path:
            os.path.exists(f"{os.path.dirname(__file__)}/.module/{name}")

    @staticmethod
    def find_distributions(context: Any = None) -> tuple[()]:
        if getattr(context, "name", None):
            os.path.exists(f"{os.path.dirname(__file__)}/.distribution/{context.name}")
        elif _project_is_asking():
            os.path.exists(f"{os.path.dirname(__file__)}/.distributions")
        return ()


if __name__ == "_builder_lookups":
    sys.meta_path.append(_LastFinder)
