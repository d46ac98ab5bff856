"""Judges a stack by every rule. docs/rules.md has an entry for each."""

from builder.compat.rules import hardware, libraries, needs, toolkit, torch, triton, unknown  # noqa: F401
from builder.compat.rules.registry import RULES
from builder.compat.stack import Stack
from builder.compat.subject import subject_of
from builder.compat.tables import Data
from builder.findings import SEVERITIES, Finding

RULE_IDS = tuple(RULES)


def judge(stack: Stack, data: Data) -> tuple[Finding, ...]:
    """The findings, worst first. A failure of a rule in `allow` becomes a warning that says so."""
    subject = subject_of(stack, data)
    findings: dict[Finding, None] = {}
    for name, check in RULES.items():
        for severity, involves, message, fix, source in check(subject):
            if severity == "fail" and name in stack.allow:
                severity, message = "warn", f"{message} (allowed by `allow: [{name}]`)"
            findings[Finding(name, severity, tuple(dict.fromkeys(involves)), message, fix, source)] = None
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
