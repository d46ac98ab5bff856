"""Inspects wheels, libraries, folders and images, with no toolkit and without running them."""

from pathlib import Path
from typing import TYPE_CHECKING

from builder.audit.checks import RULE_IDS
from builder.audit.model import Binary, Environment, Expect, Report

if TYPE_CHECKING:
    from builder.compat import Data

__all__ = ["RULE_IDS", "Binary", "Environment", "Expect", "Report", "audit"]


def audit(path: Path, expect: Expect, data: "Data") -> Report:
    """Judges a wheel, a binary or a folder. Raises InputError if it cannot be read."""
    from builder.audit.contents import read_path
    from builder.audit.judge import judge

    return judge(read_path(path), expect, data)
