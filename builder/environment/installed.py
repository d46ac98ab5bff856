"""An environment that the user already has. Builds reach it through an overlay, and never change it."""

import os
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement

from builder.compat.versions import major
from builder.environment.model import Environment
from builder.environment.overlay import add_pip_scripts, files_of, make_overlay
from builder.environment.overlay_view import OverlayView
from builder.environment.steps import PREFLIGHT, TOOLCHAIN, BuildStep, StepRunner
from builder.files import sha256_file, sha256_text
from builder.host import requirements
from builder.host.interpreter import Distribution, Interpreter
from builder.host.toolkits import HostMpi
from builder.host.tracing import can_trace
from builder.index.options import IndexOptions
from builder.kit.stage import listing
from builder.requirements import filter_by_markers, name_of

# They drive a build and pack its result. Two environments that differ only in these have the same key.
_BUILD_DRIVERS = ("setuptools", "wheel", "packaging", "pip", "psutil", "ninja", "cmake")
_FOUND = "it was found on this host"


@dataclass(frozen=True)
class InstalledEnvironment(Environment):
    python: Interpreter
    mpi: HostMpi | None = None
    build_requires: tuple[str, ...] = ()  # what the environment lacks of these is installed in the overlay
    also_needed: tuple[str, ...] = ()  # the same, but outside the key: tools, and what the `wheels` require
    additions: Mapping[str, Path | None] = field(default_factory=dict)  # by pin, the wheels that it gets with them
    index: IndexOptions = field(default_factory=IndexOptions, repr=False)
    replaced: frozenset[str] = frozenset()  # distributions that the same command builds, which a build must not see
    wheels: Mapping[Path, str] = field(default_factory=dict)  # those built so far, each with its name==version

    @cached_property
    def _visible(self) -> Interpreter:
        """The interpreter without the distributions that are being replaced, and with their new wheels."""
        kept = {name: each for name, each in self.python.distributions.items() if name not in self.replaced}
        return replace(self.python, distributions=kept | _distributions(self.wheels.values()))

    @cached_property
    def _final(self) -> Interpreter:
        """The interpreter as it will be, so that a key is the same before and after the install."""
        return replace(self._visible, distributions=self._visible.distributions | _distributions(self.additions))

    @property
    def _host_libraries(self) -> list[str]:
        """The folders of an MPI outside the environment. A wheel names them, as one linked by mpicc would."""
        folders = self.mpi.libraries if self.mpi else ()
        return [str(folder) for folder in folders if not folder.is_relative_to(self.python.prefix)]

    @property
    def _search_path(self) -> list[str]:
        """The folders in which a build finds the programs that builder does not provide."""
        folders = ["/usr/bin", "/bin", self.python.scheme["scripts"], *filter(os.path.isabs, os.get_exec_path())]
        return list(map(os.path.normpath, folders))

    @property
    def steps(self) -> list[BuildStep]:
        return [PREFLIGHT] if self.toolchain.toolkit and not self.toolchain.layer.packages else [TOOLCHAIN, PREFLIGHT]

    @property
    def needs_container(self) -> None:
        return None

    def version_of(self, package: str) -> str | None:
        if package == "python":
            return self.python.version
        if self.mpi and package == self.mpi.abi:
            return self.mpi.version
        found = requirements.installed(Requirement(package), self._final)
        return found.version if found else None

    def unlocked(self) -> dict[str, str]:
        parts = [*(["toolchain"] if self.toolchain.toolkit else []), "python", "wheels", *(["mpi"] if self.mpi else [])]
        return {**dict.fromkeys(parts, _FOUND), "backend": "build requirements are those found here, or the newest"}

    def unmet(self, lines: Iterable[str], *, to_build: bool) -> list[str]:
        provided = set(filter_by_markers(self.build_requires, self.python)) if to_build else set()
        lacking = requirements.unmet(filter_by_markers(lines, self.python), self._final)
        names = set(map(name_of, provided))
        return [
            str(each) for each in lacking if each not in provided and (each.specifier or name_of(each) not in names)
        ]

    def record(self) -> dict[str, object]:
        python, there = self._final, self._final.distributions
        libraries = sorted(name for name in there if name.startswith("nvidia-") and "-ml-py" not in name)
        build_requires = [
            each for each in filter_by_markers(self.build_requires, python) if name_of(each) not in _BUILD_DRIVERS
        ]
        return {
            "toolchain": self.toolchain.record(),
            "python": [python.version, python.abi, *platform.libc_ver()],
            "torch": [python.torch.version, python.torch.identity] if self.spec.torch and python.torch else None,
            "libraries": {name: there[name].version for name in libraries},
            "mpi": [self.mpi.abi, self.mpi.version] if self.mpi else None,
            "build_requires": sorted(map(self._as_met, build_requires)),
            "numpy_1": "numpy" in there and major(there["numpy"].version) < 2,  # another ABI
        }

    def _as_met(self, requirement: Requirement) -> str:
        """Returns the installed release that meets the requirement, or the requirement itself if none does."""
        found = requirements.installed(requirement, self._final)
        if found and not requirements.unmet([requirement], self._final):
            return f"{name_of(requirement)}=={found.version}"
        return str(requirement)

    def disk_estimates(self) -> dict[str, float]:
        return {sha256_text(text): 2.5e9 for text in self.lists.values()}

    def create_prefix(self, root: Path, runner: StepRunner) -> None:
        runner.stage("environment")
        needed = list(filter_by_markers((*self.build_requires, *self.also_needed), self.python))
        hidden = {name: self.python.distributions.get(name) for name in self.replaced}
        wheels = [*filter(None, self.additions.values()), *self.wheels]
        make_overlay(root / "env", self._final, self.mpi, needed, wheels, hidden, runner.log, self.index)
        add_pip_scripts(root / "env", self._final)

    def prefix_stamp(self) -> str:
        """Returns a hash of what the overlay is made of, with the names in the user's folders that it links to."""
        python, is_visible = self.python, self.host_view().is_visible
        folders = [*python.sites, *(python.prefix / name for name in ("lib", "include", "targets"))]
        folders += [each for site in python.sites for each in site.glob("*/") if not (each / "__init__.py").exists()]
        paths = (str(path) for folder in folders for path in folder.glob("*") if "__pycache__" not in path.parts)
        names = sorted(filter(is_visible, paths))
        facts = [python.executable, str(self.mpi), str(self.toolchain.toolkit), *names, *sorted(self.replaced)]
        if not can_trace():  # the overlay then holds copies
            facts += [str(sorted(listing(site.parent, site.name).items())) for site in python.sites]
        return sha256_text(
            *facts,
            *self.build_requires,
            *self.also_needed,
            *map(str, self.additions.items()),
            *map(sha256_file, self.wheels),
        )

    def script_variables(self, root: Path) -> dict[str, str]:
        """Returns the scripts' variables. They keep the user's paths, which an environment module's tools need."""
        python, toolchain = self.python, root / TOOLCHAIN.tree
        variables = {
            "PATH": os.pathsep.join([str(toolchain / "compiler"), *self._search_path]),
            **self._bytecode_variables(root),
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # the host's may be CMake 4, which refuses older projects
            "BUILDER_HOST_LIBRARIES": ":".join(self._host_libraries),
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        }
        headers = []
        if toolkit := self.toolchain.toolkit:
            variables["CUDA_HOME" if self.spec.cuda else "ROCM_PATH"] = str(toolkit.root)
        elif not python.has_headers:
            headers.append(toolchain / f"include/python{self.spec.python}")
        elif (root / "env/multiarch").is_dir():
            headers.append(root / "env/multiarch")
        if python.is_conda and self.spec.cuda:  # conda-forge's torch does not look under CUDA_HOME for them
            headers += [root / "sdk/toolkit/include", root / "sdk/toolkit/include/cccl"]
        variables["CPATH"] = ":".join(map(str, headers))
        return {name: value for name, value in variables.items() if value}

    def _bytecode_variables(self, root: Path) -> dict[str, str]:
        """Keeps Python from writing bytecode through the links. It reads the user's, if torch has some."""
        if any(any(site.glob("torch/nn/__pycache__/*.pyc")) for site in self.python.sites):
            return {"PYTHONDONTWRITEBYTECODE": "1"}
        return {"PYTHONPYCACHEPREFIX": str(root / "bytecode")}

    def host_view(self) -> OverlayView:
        there, toolkit = self.python.distributions, self.toolchain.toolkit.root if self.toolchain.toolkit else None
        hidden = [path for name in self.replaced & there.keys() for path in files_of(there[name])]
        wheels = {name_of(release): path for path, release in self.wheels.items()}
        programs = [str(toolkit), str(self.toolchain.compiler and self.toolchain.compiler.path)]
        context = [*programs, *self._host_libraries, os.environ.get("LD_LIBRARY_PATH", "")]
        return OverlayView(self._visible, hidden, wheels, toolkit, self._search_path, context)

    def protected_folders(self) -> list[Path]:
        return [self.python.prefix, *self.python.sites]


def _distributions(pins: Iterable[str]) -> dict[str, Distribution]:
    """Returns the distributions that these name==version lines will install."""
    parts = (line.partition("==") for line in pins)
    return {name: Distribution(version, (), Path()) for name, _, version in parts if version}
