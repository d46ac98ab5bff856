"""How a function becomes a rule."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from builder.compat.subject import Subject
from builder.findings import Severity


class Clash(NamedTuple):
    """A finding before it has its rule's id. `involves` must hold every key whose change could settle it."""

    severity: Severity
    involves: tuple[str, ...]
    message: str
    fix: str = ""
    source: str = ""


Rule = Callable[[Subject], Iterator[Clash]]
RULES: dict[str, Rule] = {}


def rule(function: Rule) -> Rule:
    """Registers the function. Its name, with hyphens, is the rule's id, which users write in `allow`: keep it."""
    RULES[function.__name__.replace("_", "-")] = function
    return function


def fail_if(sure: object) -> Severity:
    """Only a sourced fact rejects."""
    return "fail" if sure else "warn"


def listing(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))
