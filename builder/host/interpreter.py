"""Finds the environment that the user means, and reads it: a venv, a conda environment or a uv project."""

import csv
import json
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.errors import InputError
from builder.files import read_text
from builder.host import describe

# Files of builder's own in a .dist-info. The second has the format of a RECORD.
INSTALL_RECORD, IN_PLACE_BINARIES = "builder-install.json", "builder-in-place-binaries"
_TRITONS = ("triton", "triton-rocm", "pytorch-triton-rocm", "pytorch-triton")


@dataclass(frozen=True)
class Distribution:
    version: str
    requires: tuple[str, ...]
    info: Path  # its .dist-info or .egg-info

    def in_place_binaries(self) -> list[Path]:
        """Returns the binaries that builder's editable install put into the source folder."""
        rows = csv.reader(read_text(self.info / IN_PLACE_BINARIES).splitlines())
        return [Path(os.path.normpath(self.info.resolve().parent / row[0])) for row in rows]


@dataclass(frozen=True)
class InstalledTorch:
    version: str  # with its local part
    folder: str
    cuda: str | None
    hip: str | None
    rocm: str | None  # only later torches say
    cxx11_abi: bool | None
    identity: str  # tells two builds of one version apart

    @property
    def build(self) -> str:
        """cu128, rocm6.4 or cpu. From ROCm 7.14 on HIP's version is not ROCm's, so it is the last resort."""
        if self.hip:
            local = re.search(r"\+.*?rocm(\d+\.\d+)", self.version)
            return "rocm" + ".".join((local[1] if local else self.rocm or self.hip).split(".")[:2])
        return "cu" + "".join(self.cuda.split(".")[:2]) if self.cuda else "cpu"


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: Path
    version: str
    abi: str
    include: Path  # where Python.h belongs
    scheme: dict[str, str]  # where a wheel's purelib, platlib, scripts and data go
    sites: tuple[Path, ...]  # the folders of packages on its path, in order
    managed: bool  # by the system's package manager, as PEP 668 marks it
    markers: dict[str, str]
    distributions: dict[str, Distribution]  # by normalised name
    torch: InstalledTorch | None

    @property
    def is_conda(self) -> bool:
        return (self.prefix / "conda-meta").is_dir()

    @property
    def has_headers(self) -> bool:
        return (self.include / "Python.h").is_file()

    @property
    def triton(self) -> str | None:
        """The distribution that gives the module."""
        return next((name for name in _TRITONS if name in self.distributions), None)

    def pip_command(self, executable: str) -> list[str]:
        """Returns the command that runs pip for this Python, or for a venv that has its packages.

        Its own pip comes first, since builder's may be too new for it.
        """
        if "pip" in self.distributions:
            return [executable, "-m", "pip"]
        return [sys.executable, "-m", "pip", "--python", executable]

    def header_folders(self) -> list[Path]:
        """Returns the folders where its packages keep CUDA's headers."""
        of_wheels = [folder for site in self.sites for folder in sorted(site.glob("nvidia/*/include"))]
        return [*of_wheels, *(self.prefix.glob("targets/*/include") if self.is_conda else ())]


def find_python(named: str | Path | None = None) -> str:
    """Returns the interpreter that is named, else the active one, else the project's, else the one on PATH.

    `named` is an interpreter or an environment's folder. Conda's base yields to a project's .venv, as with uv.
    """
    if named:
        path = Path(named).expanduser()
        if found := shutil.which(path / "bin/python" if path.is_dir() else path):
            return os.path.abspath(found)
        raise InputError(f"{named} is neither a Python nor an environment", "name one such as .venv/bin/python")
    conda = None if os.environ.get("CONDA_DEFAULT_ENV") == "base" else os.environ.get("CONDA_PREFIX")
    if active := os.environ.get("VIRTUAL_ENV") or conda:
        return find_python(active)
    own = os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / own / "pyvenv.cfg").is_file():
            return find_python(folder / own)
    return shutil.which("python") or shutil.which("python3") or sys.executable


def own_variables() -> dict[str, str]:
    """Returns the user's variables, without those that would show the interpreter another environment's packages."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}


def read_interpreter(python: str, *, as_user: bool = False) -> Interpreter:
    """Reads the environment alone, or with `as_user` as its Python is started: with PYTHONPATH and the user's site."""
    program = Path(describe.__file__).read_bytes()
    with tempfile.TemporaryDirectory() as empty:  # the current folder is on the path too
        argv, env = ([python, "-B", "-"], None) if as_user else ([python, "-I", "-B", "-"], own_variables())
        done = process.run(argv, stdin=program, env=env, cwd=Path(empty), timeout=120)
    _, marked, text = done.stdout.rpartition(describe.MARK)
    if not (done.ok and marked):
        raise InputError(
            f"{python} does not run as Python 3.8 or later: {done.last_line}", "name another with --python"
        )
    facts = json.loads(text.partition("\n")[0])
    facts.update(
        prefix=Path(facts["prefix"]),
        include=Path(facts["include"]),
        sites=tuple(Path(site) for site in facts["sites"] if not site.endswith(("lib-dynload", empty))),
        torch=facts["torch"] and InstalledTorch(**facts["torch"]),
        distributions={
            name: Distribution(row["version"], tuple(row["requires"] or ()), Path(row["info"]))
            for name, row in facts["distributions"].items()
        },
    )
    return Interpreter(**facts)
