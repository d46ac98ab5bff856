"""What two builds of one package must have in common."""

import re
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from tests.support import toolchains


class Program(NamedTuple):
    kernels: list[bytes]  # the machine code of each
    symbols: list[str]  # the strong ones that it exports. Which weak ones exist depends on what g++ inlines


def _machine_code(cubin: Path) -> list[bytes]:
    with cubin.open("rb") as file:
        return [each.data() for each in ELFFile(file).iter_sections() if each.name.startswith(".text")]


@cache
def _of_libstdcxx() -> set[str]:
    """Returns the symbols of the static libstdc++, of which builder links the newer parts into a wheel."""
    archive = toolchains.run(toolchains.cuda() / "bin/g++", "-print-file-name=libstdc++.a").strip()
    return set(re.findall(r" [A-Z] (\S+)", toolchains.run("nm", "--defined-only", "--quiet", archive)))


def program_of(wheel: Path) -> Program:
    """Returns the kernels and the package's own symbols, of all libraries in the wheel."""
    kernels, symbols = [], []
    with zipfile.ZipFile(wheel) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".so")):
            with TemporaryDirectory() as folder:
                library = archive.extract(name, folder)
                toolchains.cuobjdump("-xelf", "all", library, version="13.2", check=False, cwd=folder)
                kernels += [code for cubin in Path(folder).glob("*.cubin") for code in _machine_code(cubin)]
                rows = map(str.split, toolchains.run("nm", "-D", "--defined-only", library).splitlines())
                symbols += [f"{name} {row[2]}" for row in rows if row[1] in "TDBR" and row[2] not in _of_libstdcxx()]
    return Program(sorted(kernels), sorted(symbols))
