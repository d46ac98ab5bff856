"""Runs a cell where it belongs, and records how far that got."""

from builder.smoke.session import run_smoke

__all__ = ["run_smoke"]
