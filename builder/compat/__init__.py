"""What works with what. Facts are in data/, their shape in tables.py, and the rules that read them in rules/."""

from builder.compat.cards import card_arch
from builder.compat.libraries import with_own_library
from builder.compat.load import load_data
from builder.compat.resolution import resolve
from builder.compat.rules import RULE_IDS, judge
from builder.compat.search import nearest
from builder.compat.tables import FEATURES, Data
from builder.compat.targets import runs_on

__all__ = [
    "FEATURES", "RULE_IDS", "Data", "card_arch", "judge", "load_data", "nearest", "resolve", "runs_on",
    "with_own_library",
]  # fmt: skip
