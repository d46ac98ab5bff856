"""How one package is built."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from builder.arch import Arch
from builder.compat import Data, with_own_library
from builder.compat.libraries import build_settings, find_library
from builder.compat.tables import KnownPatch, PackageSettings
from builder.compat.versions import satisfies, series
from builder.environment.pins import SourcePin
from builder.environment.spec import EnvironmentSpec
from builder.kit.source import PREBUILT
from builder.recipe.metadata import Metadata
from builder.recipe.scan import SourceTree
from builder.recipe.snapshot import Snapshot
from builder.recipe.variables import BuildVariables
from builder.requirements import name_of
from builder.spec.project import InstallSource, Project, Source

ALWAYS_PROVIDED = ("torch", "cmake", "ninja")  # build requirements that every environment meets by itself


@dataclass(frozen=True, kw_only=True)
class Recipe:
    package: Project  # as the user gave it
    metadata: Metadata  # as its source states it
    source: Source
    pin: SourcePin = field(default_factory=SourcePin)
    snapshot: Snapshot = field(default_factory=Snapshot)  # empty while the recipe is only rendered
    kind: str  # wheel, cmake or script; or prebuilt, for a wheel that is only repacked
    version: str  # of a cmake or script project
    local_version: str | None  # empty for none. With None, its wheels keep what their build gave them
    backend: tuple[str, ...]  # the PEP 517 backend, and its paths
    cmake_args: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    prebuilt: tuple[str, ...]  # relative to the matrix file
    requires: tuple[str, ...]
    build_requires: tuple[str, ...]
    allow: tuple[str, ...]
    torch: str | None  # the series that its wheel is to require
    dropped: tuple[str, ...]  # requirements that its wheel is not to state
    job_memory: int | None
    kernel_env: tuple[tuple[str, str], ...]  # variables that are known to turn its kernels on
    known_patches: tuple[str, ...] = ()  # their texts, from the table of known packages
    built_with: tuple[str, ...] = ()  # other packages of the same request that its build sees

    @property
    def name(self) -> str:
        return self.package.name

    @property
    def distribution_names(self) -> set[str]:
        """The names by which other packages may require it."""
        return {name_of(name) for name in (self.name, self.metadata.name) if name}

    @property
    def subdirectory(self) -> str:
        return self.source.subdirectory or ""

    @property
    def reads_git(self) -> bool:
        """Whether its build needs git and the source's history. An sdist states its version and lists its files."""
        return self.metadata.reads_git and not self.source.pypi

    @property
    def editable(self) -> bool:
        return isinstance(self.source, InstallSource) and self.source.editable

    @property
    def tree(self) -> SourceTree:
        return SourceTree(self.snapshot.files, self.subdirectory)

    @property
    def entry_files(self) -> tuple[str, ...]:
        """The files from which its build may start. The source must have one of them."""
        script = os.path.normpath(self.package.script)
        by_kind = {"wheel": ("pyproject.toml", "setup.py"), "cmake": ("CMakeLists.txt",), "script": (script,)}
        names = [os.path.join(self.subdirectory, name) for name in by_kind.get(self.kind, ())]
        if script in self.prebuilt:
            names.append(f"{PREBUILT}/{os.path.basename(script)}")
        return tuple(names) or (os.path.basename(str(self.source)),)

    @property
    def known_patch_files(self) -> dict[str, str]:
        """Its known patches, by their paths among the rendered files."""
        return {f"patches/{self.name}-{number}.patch": text for number, text in enumerate(self.known_patches, 1)}

    def record(self) -> dict[str, object]:
        """Returns its part of a build's key. The source and the requirements reach the key by their own parts."""
        return {
            "name": self.name,
            "kind": self.kind,
            "version": self.version,
            "local_version": self.local_version,
            "script": self.package.script,
            "subdirectory": self.subdirectory,
            "backend": self.backend,
            "config_settings": self.package.config_settings,
            "cmake_args": self.cmake_args,
            "variables": self.variables,
            "torch": self.torch,
            "dropped": self.dropped,
            "built_with": self.built_with,
        }


def make_recipe(
    package: Project, metadata: Metadata, spec: EnvironmentSpec, archs: Sequence[Arch], data: Data, root: Path = Path()
) -> Recipe:
    """Layers the defaults, what the source and the data say of the package, and the user's settings, in that order.

    `root` is the folder from which the package's relative paths count.
    """
    source, version = package.source, package.version or metadata.version or "0"
    kind = "prebuilt" if source.is_wheel else package.build
    names = (metadata.name, source.name if source.pypi else None, package.name)
    own_name = next((name for name in names if name and find_library(name, data)), "")
    known = find_library(own_name, data) or PackageSettings("")
    variables = BuildVariables(spec, tuple(archs))
    project = _with_known_settings(package, known, variables, version)
    libraries = with_own_library(
        package.libraries, own_name, source.release or package.version or metadata.version, data
    )
    known_env, known_cmake = build_settings(libraries, tuple(archs), bool(spec.rocm), data)
    cmake_args = variables.cmake_args(project, known_cmake)
    env = variables.defaults(project, cmake_args)
    if not project.repair:
        env["BUILDER_REPAIR"] = "0"
    if patches := _known_patches(project, known, source.release or metadata.version):
        named = ([each.what, re.findall(r"(?m)^\+\+\+ (?:b/)?(\S+)", each.diff)] for each in patches)
        env["BUILDER_KNOWN_PATCHES"] = json.dumps(list(named))
    if project.keep_arch:
        env["BUILDER_KEEP_ARCH"] = "\n".join(project.keep_arch)
    env |= {name: variables.expand(value) for name, value in (*known_env, *project.env)}

    stated = metadata if kind in ("wheel", "prebuilt") else Metadata(build_requires=())
    # On ROCm, torch's own Triton has another name, and the two would write one module.
    dropped = ("triton",) if spec.rocm and spec.torch else ()
    if source.pypi and not source.release and metadata.version:
        source = replace(source, pypi=f"{source.name}=={metadata.version}")
    requires = (*(each for each in stated.requires if name_of(each) not in known.without), *project.requires)
    local_version = variables.local_version() if known.local_version and kind != "prebuilt" else None
    return Recipe(
        package=package,
        metadata=metadata,
        source=source,
        kind=kind,
        version=version if re.fullmatch(r"[\w.!+]+", version) else "0",
        local_version=local_version if project.local_version else "",
        backend=(stated.backend, *(f"--path={path}" for path in stated.backend_path)),
        cmake_args=tuple(cmake_args),
        variables=tuple(env.items()),
        prebuilt=_files_beside(project, root),
        requires=tuple(each for each in requires if name_of(each) not in dropped and not each.endswith(".whl")),
        build_requires=(
            *(each for each in stated.build_requires if name_of(each) not in (*ALWAYS_PROVIDED, *dropped)),
            *(each for each in project.build_requires if not each.endswith(".whl")),
        ),
        allow=(*project.allow, "audit-cpu-only") if known.no_kernels_with in env else project.allow,
        torch=series(spec.torch.partition("+")[0]) if spec.torch and kind != "prebuilt" else None,
        dropped=dropped,
        job_memory=project.job_memory,
        kernel_env=known.kernel_env,
        known_patches=tuple(each.diff.removesuffix("\n") + "\n" for each in patches),
    )


def _known_patches(package: Project, known: PackageSettings, version: str | None) -> list[KnownPatch]:
    """Returns the table's patches for this release. They are for the sdist as it was released, and no other source."""
    if not (package.source.pypi and version and package.repair) or package.patches:
        return []
    return [each for each in known.patches if each.diff and satisfies(version, each.versions or "")]


def _with_known_settings(package: Project, known: PackageSettings, variables: BuildVariables, version: str) -> Project:
    """Returns the package with its row of the table of known packages laid under the user's settings."""
    requires = (variables.expand(each).replace("{version}", version) for each in known.requires if version != "0")
    return replace(
        package,
        keep_arch=(*known.keep_arch, *package.keep_arch),
        job_memory=package.job_memory or known.job_memory,
        requires=(*requires, *package.requires),
    )


def _files_beside(package: Project, root: Path) -> tuple[str, ...]:
    """Returns the files that travel with the source: prebuilt binaries, and a script from outside it."""
    folder, script = package.source.folder, root / package.script
    names = [name if (root / name).is_file() else os.path.join(folder or ".", name) for name in package.prebuilt]
    is_inside = folder is not None and script.resolve().is_relative_to((root / folder).resolve())
    if package.build == "script" and not is_inside and script.is_file():
        names.append(package.script)
    return tuple(names)
