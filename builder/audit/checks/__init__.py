"""The rules. Each function judges what was read against what is expected, and touches no file."""

from collections.abc import Iterable

RULE_IDS = (
    "audit-no-code", "audit-cpu-only", "audit-partial-code", "audit-ptx-only", "audit-missing-target",
    "audit-extra-arch", "audit-mpi", "audit-cxx11-abi", "audit-cuda-major", "audit-missing-library",
    "audit-undefined-symbol", "audit-glibc", "audit-glibcxx", "audit-rpath", "audit-platform", "audit-metadata",
    "audit-module-clash", "audit-unreadable",
)  # fmt: skip


def some(names: Iterable[str], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")
