"""What check, explain, doctor and audit report."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["fail", "warn", "unknown"]
Verdict = Literal["fail", "warn", "unknown", "ok"]
SEVERITIES: tuple[Severity, ...] = ("fail", "warn", "unknown")


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    involves: tuple[str, ...]
    message: str
    fix: str = ""
    source: str = ""

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "involves": list(self.involves)}


def verdict(findings: Iterable[Finding]) -> Verdict:
    """The worst severity among the findings, or "ok"."""
    seen = {finding.severity for finding in findings}
    for severity in SEVERITIES:
        if severity in seen:
            return severity
    return "ok"
