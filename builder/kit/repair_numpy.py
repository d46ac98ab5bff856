"""Rewrites a wheel's uses of the aliases that numpy has removed, such as `np.float`, as what they stood for."""

from __future__ import annotations

import re
from pathlib import Path

from .python_code import Rewrite, Scope, rewrite_attributes
from .repair_log import record_repair

# numpy 1.24 removed these. `np.bool` and `np.long` came back in 2.0 with another meaning, and are left alone.
# Each expression gives the type without naming it, for a place where that name may mean something else.
_BUILT_IN_TYPES = {
    "float": "(0.0).__class__",
    "int": "(0).__class__",
    "complex": "(0j).__class__",
    "object": "().__class__.__base__",
    "str": "().__repr__().__class__",
}
# numpy 2.0 removed these.
_OTHER_NAMES = {
    **{"float_": "float64", "complex_": "complex128", "cfloat": "complex128", "longfloat": "longdouble"},
    **{"bool8": "bool_", "int0": "intp", "uint0": "uintp", "string_": "bytes_", "unicode_": "str_"},
    **{"Inf": "inf", "Infinity": "inf", "infty": "inf", "PINF": "inf", "NaN": "nan", "NAN": "nan"},
    **{"product": "prod", "cumproduct": "cumprod", "alltrue": "all", "sometrue": "any", "round_": "round"},
}


def repair_numpy_aliases(wheel: Path, site: Path, work: Path) -> None:
    """Rewrites those aliases that the numpy in `site` lacks, in the tree of an unpacked wheel."""
    found = next((re.match(r"numpy-(\d+)\.(\d+)", path.name) for path in site.glob("numpy-*.dist-info")), None)
    if not found or (release := (int(found[1]), int(found[2]))) < (1, 24):
        return

    def rewrite_of(name: str, scope: Scope) -> Rewrite | None:
        if name in _BUILT_IN_TYPES:
            is_hidden = scope.meanings(name) or scope.meanings("*")
            return Rewrite(_BUILT_IN_TYPES[name] if is_hidden else name, whole=True)
        return Rewrite(_OTHER_NAMES[name]) if name in _OTHER_NAMES and release >= (2, 0) else None

    for path, name in rewrite_attributes(wheel, "numpy", rewrite_of):
        what = f"wrote np.{name} as {f'np.{_OTHER_NAMES[name]}' if name in _OTHER_NAMES else name}"
        record_repair("numpy-alias", what, [str(path)], {"BUILDER_ALIKE": str(work)}, top=str(wheel))
