"""A build's env/ for an installed environment: a venv with the build requirements, and links to all that the user has.

So the build sees the user's torch where it would see a locked one, and installs nothing beside it.
"""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from builder import network, process
from builder.environment import lookups
from builder.errors import BuilderError, HostError
from builder.host import requirements
from builder.host.interpreter import Distribution, Interpreter, own_variables
from builder.host.toolkits import HostMpi
from builder.host.tracing import can_trace
from builder.index import resolution
from builder.index.options import IndexOptions
from builder.kit.toolkit import link_entries
from builder.requirements import accepts, name_of

_LENT = ("setuptools", "wheel", "packaging")  # builder has them, so the commonest builds need no index
_HELD = re.compile(r"torch|.*triton.*|nvidia-.*")


def make_overlay(
    env: Path,
    python: Interpreter,
    mpi: HostMpi | None,
    needed: Iterable[Requirement],
    wheels: Sequence[Path],
    hidden: Mapping[str, Distribution | None],
    log: Callable[[str], None],
    index: IndexOptions | None = None,
) -> None:
    """Makes the venv, with the `wheels`, what the user lacks of `needed`, and links to all that the user has.

    The names in `hidden` come from those wheels or not at all: never from an index, nor from the user's copy.
    """
    done = process.run([python.executable, "-I", "-B", "-m", "venv", "--without-pip", env], env=own_variables())
    if not done.ok:
        raise HostError(f"{python.executable} cannot make a venv: {done.last_line}", "install its venv module")
    (site,) = env.glob("lib/python*/site-packages")
    lacking = requirements.unmet(needed, python)
    if clash := next(
        (each for each in lacking if name_of(each) in hidden and name_of(each) in python.distributions), None
    ):
        message = f"the build requires {clash}, and {python.distributions[name_of(clash)].version} was asked for"
        raise BuilderError(message, f"ask for '{clash}'")
    lacking = [each for each in lacking if name_of(each) not in hidden]
    lent = _lendable(lacking, python)
    held = [name for name in python.distributions if _HELD.fullmatch(name) and name not in hidden]
    if fetched := resolution.additions([r for r in lacking if name_of(r) not in lent], python, held, hidden, index):
        log(f"for the build only: {' '.join(fetched)}")
    wheels = [each for each in wheels if name_of(each.name.partition("-")[0]) not in (*map(name_of, fetched), *lent)]
    if fetched or wheels:
        done = resolution.uv_pip_install(
            env / "bin/python", "--no-deps", "--", *resolution.fetch_wheels(fetched, python, index), *wheels
        )
        if not done.ok:
            raise BuilderError(network.redact(f"cannot install the build requirements:\n{done.stderr.strip()}"))
    shutil.copyfile(lookups.__file__, site / "_builder_lookups.py")
    (site / "_builder_lookups.pth").write_text("import _builder_lookups\n")
    # From here on env/ holds links into other environments, and nothing may install into it.
    for distribution in lent.values():
        tops = {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}
        _link_packages([Path(str(distribution.locate_file(top))) for top in sorted(tops)], site)
    _link_packages([Path(python.torch.folder)] if python.torch else [], site)
    hidden_files = {path for each in hidden.values() if each for path in files_of(each)}
    for folder in python.sites:
        _link_packages(sorted(folder.iterdir()), site, hidden_files)
    _link_prefix(env, python, mpi)
    if not can_trace():
        _replace_links_by_copies(site)


def add_pip_scripts(env: Path, python: Interpreter) -> None:
    """Gives the overlay a `pip`. A setup.py that runs it would otherwise change whichever Python is next on PATH."""
    command = shlex.join(python.pip_command(str(env / "bin/python")))
    for script in (env / "bin/pip", env / "bin/pip3"):
        if not script.exists():
            script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            script.chmod(0o755)


def _replace_links_by_copies(folder: Path) -> None:
    """Copies the user's packages, for a host on which nothing can stop a build from writing through a link."""
    for path in folder.iterdir():
        if path.is_symlink() and (target := path.resolve()).exists():
            path.unlink()
            shutil.copytree(target, path, symlinks=True) if target.is_dir() else shutil.copy2(target, path)
        elif path.is_dir():
            _replace_links_by_copies(path)


def files_of(distribution: Distribution) -> list[Path]:
    """Returns the files that a distribution lists as its own, and those of its metadata."""
    listed = metadata.PathDistribution(distribution.info).files or ()
    return [*(Path(os.path.normpath(file.locate())) for file in listed), *distribution.info.rglob("*")]


def _lendable(lacking: Collection[Requirement], python: Interpreter) -> dict[str, metadata.Distribution]:
    """Returns those of builder's own distributions that meet a lacking requirement on this Python."""
    own = {name: each for name in _LENT for each in list(metadata.distributions(name=name))[:1]}
    names = set(map(name_of, lacking))
    names |= {"packaging"} - python.distributions.keys() if "wheel" in names else set()
    return {
        name: each
        for name, each in own.items()
        if name in names
        and each.files
        and python.version in SpecifierSet(each.metadata["Requires-Python"] or "")
        and all(accepts(r, each.version) for r in lacking if name_of(r) == name)
    }


def _distribution(entry: Path) -> str | None:
    """Returns the name of the distribution whose metadata the entry is, if it is any."""
    return canonicalize_name(entry.stem.partition("-")[0]) if entry.suffix in (".dist-info", ".egg-info") else None


def _link_packages(entries: Sequence[Path], site: Path, hidden: Collection[Path] = ()) -> None:
    """Links the entries into `site`. What is there first wins, as on Python's path. Namespace packages are merged."""
    taken = set(map(_distribution, site.iterdir())) - {None}
    partly_hidden = {folder for path in hidden for folder in path.parents}
    for entry in entries:
        link = site / entry.name
        if entry.name == "__pycache__" or entry.name.startswith(".") or _distribution(entry) in taken:
            continue
        if entry in hidden or (entry in partly_hidden and not _has_others(entry, hidden)):
            continue
        if entry in partly_hidden and not os.path.lexists(link):
            link.mkdir()
        if not os.path.lexists(link):
            link.symlink_to(entry)
        elif link.is_dir() and entry.is_dir() and _is_namespace(link) and link.resolve() != entry.resolve():
            if link.is_symlink():
                first = link.readlink()
                link.unlink()
                link_entries([first], link)
            _link_packages(sorted(entry.iterdir()), link, hidden)


def _has_others(folder: Path, files: Collection[Path]) -> bool:
    """Returns whether the folder holds anything but these files and bytecode."""
    return any(path not in files and not path.is_dir() and path.suffix != ".pyc" for path in folder.rglob("*"))


def _is_namespace(folder: Path) -> bool:
    return folder.name == "nvidia" or not (folder / "__init__.py").exists()


def _link_prefix(env: Path, python: Interpreter, mpi: HostMpi | None) -> None:
    """Links what a locked environment has beside its packages: conda's libraries and headers, and MPI."""
    if mpi:
        link_entries([mpi.include], env / "include")
        for path in [path for folder in mpi.libraries for path in folder.glob("libmpi*")]:
            if not os.path.lexists(env / "lib" / path.name):
                (env / "lib" / path.name).symlink_to(path)
        for name in ("mpicc", "mpicxx", "mpic++", "mpiexec"):
            if (program := mpi.compiler.with_name(name)).exists():
                (env / "bin" / name).symlink_to(program)
    if python.is_conda:
        for name in ("lib", "include", "targets"):
            link_entries([python.prefix / name], env / name)
    # Debian's pyconfig.h includes one from a folder that a fetched compiler does not search.
    own = Path(sysconfig.get_config_var("MULTIARCH") or ".", python.include.name)
    if (python.include.parent / own) != python.include and (python.include.parent / own).is_dir():
        (env / "multiarch" / own).parent.mkdir(parents=True)
        (env / "multiarch" / own).symlink_to(python.include.parent / own)
