"""Hooks into setuptools, to check a project's distribution before it compiles and to report what it requires."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import re
import sys
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from . import KitError
from .compiler import NO_KERNEL
from .editable import fix_build_folder
from .own_headers import missing_own_headers
from .parallel import build_extensions_side_by_side

_OWN_STEPS = {"build", "build_py", "build_clib", "build_ext"}


def report_requirements(**answer: Any) -> None:
    """Prints what the project requires. builder reads the line, and adds what the environment lacks."""
    print("builder: asks", json.dumps({"package": os.environ.get("BUILDER_PACKAGE"), **answer}), flush=True)


def _requirement_lines(value: Any) -> list[str]:
    lines = value.splitlines() if isinstance(value, str) else map(str, value or ())
    return [line.strip() for line in lines if line.strip()]


def _check_distribution(distribution: Any) -> None:
    """Reports what setup.py requires, and stops before the compile if sources are missing or none is a kernel."""
    marked = (distribution.extras_require or {}).items()  # older setuptools moves requirements with markers there
    requires = [
        f"{line}; {key[1:]}" for key, lines in marked if key.startswith(":") for line in _requirement_lines(lines)
    ]
    requires += _requirement_lines(distribution.install_requires)
    report_requirements(requires=requires, build_requires=_requirement_lines(distribution.setup_requires))
    commands = {name: each.__module__ for name, each in distribution.cmdclass.items() if name in _OWN_STEPS}
    if not all(module.startswith(("torch.", "setuptools.", "pybind11.")) for module in commands.values()):
        return  # a command of the project's own may make sources, or compile kernels by itself
    extensions = distribution.ext_modules or ()
    sources = [str(source) for each in extensions for source in each.sources]
    missing = [source for source in sources if not os.path.exists(source)]
    if missing := missing or [*dict.fromkeys(missing_own_headers(distribution))]:
        raise KitError(f"the source lacks files that setup.py compiles: {', '.join(missing[:3])}")
    linked = any(each.extra_objects or (each.library_dirs and not each.sources) for each in extensions)
    kernels = any(source.endswith((".cu", ".hip")) for source in sources)
    made = any(Path().rglob("*.so")) if not kernels else False  # by setup.py itself, before this
    if os.environ.get("BUILDER_WANTS_KERNELS") and sources and not (kernels or linked or made):
        sys.exit(NO_KERNEL)


def _refuse_prebuilt_wheel(distribution: Any) -> None:
    """Answers a download of the package's own wheel with a 404, and keeps the build that follows from running twice."""

    def refuse(event: str, args: tuple[Any, ...]) -> None:
        if event == "urllib.Request":
            file = args[0].rpartition("/")[2]
            if file.endswith(".whl") and file.partition("-")[0].lower() == own:
                raise HTTPError(args[0], 404, "builder builds it from its source", Message(), None)

    def once(self: Any) -> None:
        if not any(command == "bdist_wheel" for command, _, _ in distribution.dist_files):
            run(self)

    own = re.sub(r"[-_.]+", "_", distribution.get_name()).lower()
    sys.addaudithook(refuse)
    command = distribution.get_command_class("bdist_wheel")
    bases = [each for each in command.__mro__[1:] if each.__module__.endswith(".bdist_wheel") and "run" in vars(each)]
    if bases:
        run, bases[0].run = bases[0].run, once


def hook_setuptools() -> None:
    """Checks the distribution before setuptools runs its commands, and reports what setup.py would fetch."""
    distribution = importlib.import_module("setuptools.dist").Distribution
    run_commands = distribution.run_commands
    if not importlib.util.find_spec("setuptools.command.bdist_wheel"):  # before 70.1
        report_requirements(build_requires=["wheel"])

    def checked(self: Any) -> None:
        if {"bdist_wheel", "editable_wheel"}.intersection(self.commands):
            _check_distribution(self)
            _refuse_prebuilt_wheel(self)
            build_extensions_side_by_side(self)
            # torch runs nvcc in this folder, whose name ends up in the objects. By default it names the Python.
            self.get_option_dict("build").setdefault("build_temp", ("builder", "build/temp.linux"))
        if "editable_wheel" in self.commands:
            fix_build_folder(self, "build/temp.linux")
        run_commands(self)

    def report_eggs(self: Any, requires: Any) -> list[Any]:
        report_requirements(build_requires=_requirement_lines(requires))
        return []

    distribution.run_commands = checked
    distribution.fetch_build_eggs = report_eggs  # which would download them, unlocked, with a pip that is not there
