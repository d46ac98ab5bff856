"""What matrix.yaml says, with every spelling made uniform."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """Exactly one of `folder` (relative to matrix.yaml), `pypi` (name==version) and `git` (with `rev`) is set."""

    folder: str | None = None
    pypi: str | None = None
    git: str | None = None
    rev: str | None = None


@dataclass(frozen=True)
class Project:
    name: str
    source: Source = Source(folder=".")
    build: str = "wheel"  # wheel, cmake or script
    script: str = "build.sh"  # for `build: script`, relative to the source
    version: str | None = None  # of a cmake or script project, which has no metadata of its own
    cmake_args: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    wants: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()  # PEP 508
    build_requires: tuple[str, ...] = ()  # PEP 508, beside those in the project's own metadata
    conda: tuple[str, ...] = ()  # conda-forge match specs
    prebuilt: tuple[str, ...] = ()  # relative to matrix.yaml, or else to a source folder
    allow: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    smoke: tuple[str, ...] = ()  # shell commands
    force_arch: bool = True  # compile for the cell's archs, whatever the project's build asks for
