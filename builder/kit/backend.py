"""Calls a project's PEP 517 backend in this environment, so that it builds against the locked torch."""

from __future__ import annotations

import argparse
import functools
import gc
import importlib
import importlib.util
import json
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any

from .editable import build_editable
from .repair_log import record_repair
from .repair_setup import SETUP_REPAIRS, find_setup_repair
from .setuptools_hooks import hook_setuptools, report_requirements


def torch_arch_list(asked: str, extension_builder: str) -> str:
    """Replaces each target that torch refuses and nvcc takes by a lower one, which the nvcc wrapper swaps back."""
    known = set(re.findall(r"'(\d+\.\d[af]?)'", extension_builder))
    plain = sorted((name for name in known if name[-1].isdigit()), key=float)
    entries = []
    for entry in asked.split(";"):
        name, plus, ptx = entry.partition("+")
        lower = [other for other in plain if float(other) <= float(name.rstrip("af"))]
        entries.append(entry if name in known or not lower else lower[-1] + plus + ptx)
    return ";".join(entries)


def _adjust_environment() -> None:
    """Sets the variables that make setup.py compile, and an arch list that torch takes."""
    setup = Path("setup.py")
    if setup.is_file():  # such a variable stops setup.py from downloading a prebuilt wheel
        for name in re.findall(r"[\"'](\w+_FORCE_BUILD)[\"']", setup.read_text(errors="replace")):
            os.environ.setdefault(name, "TRUE")
    torch = importlib.util.find_spec("torch")
    asked = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
    if torch and torch.origin and os.environ.get("BUILDER_FORCE_ARCH") == "1" and re.fullmatch(r"[\d.af;+PTX]+", asked):
        builder = Path(torch.origin).parent / "utils/cpp_extension.py"
        if builder.is_file():
            os.environ["TORCH_CUDA_ARCH_LIST"] = torch_arch_list(asked, builder.read_text(encoding="utf-8"))


def _show_scan_of_distributions() -> None:
    """Lists the distributions if setup.py will with pkg_resources, whose lookups no trace shows. This one does show."""
    setup = Path("setup.py")
    text = setup.read_bytes() if setup.is_file() else b""
    if b"pkg_resources" in text and re.search(rb"get_distribution|working_set|iter_entry_points|\brequire\(", text):
        list(importlib.import_module("importlib.metadata").distributions())


def _call_backend(args: argparse.Namespace) -> None:
    settings: dict[str, Any] = {}
    for name, value in args.setting:
        settings.setdefault(name, []).append(value)
    settings = {name: values if values[1:] else values[0] for name, values in settings.items()}
    module, _, attributes = args.backend.partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    kind = "editable" if os.environ.get("BUILDER_EDITABLE") else "wheel"
    if args.ask:
        report_requirements(
            build_requires=getattr(backend, f"get_requires_for_build_{kind}", lambda _: [])(settings or None)
        )
        return
    if "setuptools" in sys.modules or (Path("setup.py").is_file() and importlib.util.find_spec("setuptools")):
        hook_setuptools()
    for name in args.repair:
        SETUP_REPAIRS[name].apply()
    build = functools.partial(build_editable, backend) if kind == "editable" else backend.build_wheel
    print("built", build(args.wheels, settings or None))


def _ended_before_setup(error: BaseException) -> bool:
    """Whether setup.py raised this before setuptools ran any command."""
    functions = {frame.name for frame in traceback.extract_tb(error.__traceback__)}
    return isinstance(error, Exception) and "run_commands" not in functions


def _restart_with_repair(error: BaseException, applied: list[str], again: list[str], variables: dict[str, str]) -> None:
    """Replaces this process by one with a further repair of setup.py, if one answers the error."""
    if variables.get("BUILDER_REPAIR") != "0" and (repair := find_setup_repair(error, applied)):
        record_repair("old-setup", SETUP_REPAIRS[repair].what, ["setup.py"], variables)
        os.execve(again[0], [*again, "--repair", repair], variables)


def _ask_for_requirements(again: list[str], variables: dict[str, str]) -> None:
    """Prints the build requirements that a setup.py states only when it is asked for them."""
    asked = subprocess.run([*again, "--ask"], env=variables, capture_output=True).stdout
    sys.stdout.buffer.writelines(re.findall(rb"(?m)^builder: asks .*\n", asked))
    sys.stdout.flush()


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="kit backend")
    parser.add_argument("backend")
    parser.add_argument("wheels")
    parser.add_argument("--path", action="append", default=[])
    parser.add_argument("--setting", action="append", type=json.loads, default=[], help='["NAME", "VALUE"]')
    parser.add_argument("--ask", action="store_true", help="only ask what the build requires")
    parser.add_argument("--repair", action="append", choices=SETUP_REPAIRS, default=[])
    args = parser.parse_args(argv)
    again = [sys.executable, os.path.dirname(__file__), "backend", *argv]
    folder, variables = os.getcwd(), dict(os.environ)
    _adjust_environment()
    _show_scan_of_distributions()
    if not (args.ask or args.backend.startswith("setuptools.")):  # setuptools tells this as it builds
        subprocess.run([*again, "--ask"], check=False)
    sys.dont_write_bytecode = False
    sys.path[:0] = map(os.path.abspath, args.path)
    gc.set_threshold(100_000)  # collecting among torch's objects, at its import and at the exit, takes a second
    try:
        _call_backend(args)
        gc.freeze()
    except (Exception, SystemExit) as error:
        os.chdir(folder)
        sys.stdout.flush()
        if not args.ask:
            _restart_with_repair(error, args.repair, again, variables)
            if args.backend.startswith("setuptools.") and _ended_before_setup(error):
                _ask_for_requirements(again, variables)
        if isinstance(error, ModuleNotFoundError):
            report_requirements(module=(error.name or "").partition(".")[0])
        raise
