"""Points a wheel's Python code at those functions of torch.jit that torch still has, and no longer exports."""

from __future__ import annotations

from pathlib import Path

from .python_code import Rewrite, parse_module, rewrite_attributes, top_level_names
from .repair_log import record_repair

# By private module of torch.jit: the functions that torch.jit itself once exported from it.
_ONCE_EXPORTED = {
    "_script": ("script", "script_method", "interface"),
    "_trace": ("trace", "trace_module"),
    "_serialization": ("save", "load"),
    "_async": ("fork", "wait"),
    "_freeze": ("freeze", "optimize_for_inference"),
}


def _hidden_functions(jit: Path) -> dict[str, str]:
    """Returns the private module of each function that the torch.jit in this folder has stopped exporting."""

    def defined(module: str) -> set[str]:
        return top_level_names(parse_module(jit / f"{module}.py"))

    exported = defined("__init__")
    gone = {module: set(names) - exported for module, names in _ONCE_EXPORTED.items()}
    return {name: module for module, names in gone.items() if names for name in names & defined(module)}


def repair_jit_names(wheel: Path, site: Path, work: Path) -> None:
    """Rewrites `torch.jit.script` as `torch.jit._script.script`, and so its kin, in the tree of an unpacked wheel."""
    hidden = _hidden_functions(site / "torch/jit")
    rewrites = {name: Rewrite(f"{module}.{name}") for name, module in hidden.items()}
    for path, name in rewrite_attributes(wheel, "torch.jit", lambda name, _: rewrites.get(name)) if hidden else ():
        what = f"took torch.jit.{name} from torch.jit.{hidden[name]}"
        record_repair("jit-name", what, [str(path)], {"BUILDER_ALIKE": str(work)}, top=str(wheel))
