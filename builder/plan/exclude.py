"""Whether a row of `exclude` matches a cell."""

import re
from typing import Any

from builder.plan.cell import Cell
from builder.spec.axes import Range
from builder.spec.model import Exclude


def excludes(row: Exclude, cell: Cell) -> bool:
    return all(any(_has(cell, axis, value) for value in values) for axis, values in row.conditions)


def _has(cell: Cell, axis: str, wanted: Any) -> bool:
    if axis == "arch":
        return all(any(own.name == each.name and own.ptx >= each.ptx for own in cell.arch) for each in wanted)
    typed = getattr(cell, axis)
    if wanted is None or axis in ("name", "platform"):
        return bool(typed == wanted)
    exact = _exact(cell, axis) or typed
    if isinstance(wanted, Range):
        return exact is not None and wanted.holds(exact)
    return any(_begins(version, wanted) for version in (typed, exact) if version)


def _exact(cell: Cell, axis: str) -> str | None:
    """The version that the cell's value stands for: 2.8.0+cu128 for torch 2.8."""
    resolved = cell.resolved
    if axis == "torch" and resolved.torch:
        return resolved.torch + (f"+{resolved.torch_build}" if resolved.torch_build else "")
    if axis in ("cuda", "rocm") and getattr(cell, axis):
        return resolved.toolkit
    return resolved.triton if axis == "triton" else None


def _begins(version: str, start: str) -> bool:
    """2.8 begins 2.8.0+cu126, and openmpi begins openmpi-4.1, but 2.1 does not begin 2.10."""
    public, _, local = start.partition("+")
    if local and version.partition("+")[2] != local:
        return False
    return version.startswith(public) and re.match(r"$|[.+-]", version[len(public) :]) is not None
