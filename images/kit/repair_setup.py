"""Repairs for a setup.py that today's Python, numpy or setuptools refuses. Each is used only after its error."""

from __future__ import annotations

import importlib
import os
import re
import subprocess
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from types import ModuleType
from typing import Any, NamedTuple

_PUBLIC_VERSION = re.compile(r"v?\d+(\.\d+)*([._-]?(a|b|rc)\d+)?([._-]?post\d+)?([._-]?dev\d*)?")
_ORDERED_WILDCARD = re.compile(r"([<>]=?)\s*((?:\d+\.)*)(\d+)\.?\*")
# What numpy.distutils' `get_info` looked for under each name, in order.
_LIBRARIES = {
    **{name: (name,) for name in ("openblas", "blas", "lapack", "atlas")},
    "mkl": ("mkl_rt",),
    "blas_opt": ("mkl_rt", "openblas", "blas"),
    "lapack_opt": ("mkl_rt", "openblas", "lapack"),
}
# Every name that it could search for. Under any other, such as flexiblas, it found nothing.
_SEARCHED = re.compile(
    r"(atlas|blas|lapack|openblas|[ds]?fft|gdk|gtk|num).*"
    r"|accelerate|agg2|amd|armpl|blis|boost_python|djbfft|f2py|flame|freetype2|umfpack|wx|x11|xft"
)


def _add_module(name: str, **members: Any) -> None:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


def _load_source(name: str, path: str) -> ModuleType:
    loader = SourceFileLoader(name, path)
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _supply_imp() -> None:
    _add_module("imp", load_source=_load_source, new_module=ModuleType, reload=importlib.reload)


def _library_info(name: str, notfound_action: int = 0) -> dict[str, list[str]]:
    """Answers numpy.distutils' `get_info` for BLAS and LAPACK, from the folders that the compiler searches."""
    if name.lower() not in _LIBRARIES and _SEARCHED.fullmatch(name.lower()):
        raise NotImplementedError(f"numpy.distutils is gone, and builder cannot answer get_info({name!r})")
    for library in _LIBRARIES.get(name.lower(), ()):
        command = [os.environ.get("CXX", "c++"), f"-print-file-name=lib{library}.so"]
        path = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
        if os.path.isabs(path):
            return {"libraries": [library], "library_dirs": [os.path.dirname(path)]}
    if notfound_action == 2:
        raise OSError(f"the library {name} is not found")
    return {}


def _supply_numpy_distutils() -> None:
    numpy = importlib.import_module("numpy")
    _add_module("numpy.distutils")
    _add_module("numpy.distutils.misc_util", get_numpy_include_dirs=lambda: [numpy.get_include()])
    _add_module("numpy.distutils.system_info", get_info=_library_info)


def _change_setup_arguments(change: Callable[[dict[str, Any]], None]) -> None:
    """Lets `change` edit the arguments of setup() before setuptools checks them."""
    distribution = importlib.import_module("setuptools.dist").Distribution
    initialize = distribution.__init__

    def changed(self: Any, attrs: dict[str, Any] | None = None) -> None:
        attrs = dict(attrs or {})
        change(attrs)
        initialize(self, attrs)

    distribution.__init__ = changed


def valid_version(version: str) -> str:
    """Returns the version's valid start, with any other words as its local part: 1.0+beta.cuda for 1.0-beta_cuda."""
    start = _PUBLIC_VERSION.match(version.strip())
    local = ".".join(re.findall(r"[A-Za-z0-9]+", version.strip()[start.end() if start else 0 :]))
    return (start[0] if start else "0") + (f"+{local}" if local else "")


def _mend_version(arguments: dict[str, Any]) -> None:
    if arguments.get("version"):
        arguments["version"] = valid_version(str(arguments["version"]))


def _as_plain_bound(found: re.Match[str]) -> str:
    """Returns the bound that takes or leaves the whole series: >=1.5 for >=1.5.*, and <1.6 for <=1.5.*."""
    operator, start, last = found.groups()
    if past_series := {"<=": "<", ">": ">="}.get(operator):
        return f"{past_series}{start}{int(last) + 1}"
    return f"{operator}{start}{last}"


def _without_wildcards(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_wildcards(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_without_wildcards, value))
    return _ORDERED_WILDCARD.sub(_as_plain_bound, value) if isinstance(value, str) else value


def _mend_requirements(arguments: dict[str, Any]) -> None:
    for key in {"install_requires", "setup_requires", "extras_require", "python_requires"} & arguments.keys():
        arguments[key] = _without_wildcards(arguments[key])


class SetupRepair(NamedTuple):
    error: str  # a pattern for the traceback
    what: str
    apply: Callable[[], None]


SETUP_REPAIRS = {
    "imp": SetupRepair(r"No module named 'imp'", "supplied imp.load_source", _supply_imp),
    "numpy.distutils": SetupRepair(
        r"No module named 'numpy\.distutils'|numpy/distutils/[\s\S]*No module named 'distutils",
        "supplied numpy.distutils' include folder and library search",
        _supply_numpy_distutils,
    ),
    "version": SetupRepair(
        r"in _normalize_version[\s\S]*InvalidVersion",
        "made its version a valid one",
        lambda: _change_setup_arguments(_mend_version),
    ),
    "wildcard": SetupRepair(
        rf"setup command: [\s\S]*{_ORDERED_WILDCARD.pattern}",
        "read a requirement like >=1.5.* as >=1.5",
        lambda: _change_setup_arguments(_mend_requirements),
    ),
}


def find_setup_repair(error: BaseException, applied: list[str]) -> str | None:
    """Returns the name of a further repair that answers the error with which setup.py ended."""
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__, chain=False))
    return next((n for n, each in SETUP_REPAIRS.items() if n not in applied and re.search(each.error, text)), None)
