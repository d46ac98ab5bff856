"""What the planner needs to know of a binary that the project links."""

from pathlib import Path

from builder.audit.contents import read_path
from builder.compat.stack import Prebuilt
from builder.errors import InputError


def read_prebuilt(path: Path) -> Prebuilt:
    contents = read_path(path)
    for name, why in contents.unreadable.items():
        raise InputError(f"{path / name} {why}", "fetch or build it again")
    mpi = {abi: evidence for binary in contents.binaries for abi, evidence in binary.mpi.items()}
    if len(mpi) > 1:
        both = " and ".join(f"{abi} ({evidence})" for abi, evidence in sorted(mpi.items()))
        raise InputError(f"{path} was built for both {both}, so no cell can link it", "rebuild it with one MPI")
    cxx11 = {binary.cxx11_abi for binary in contents.binaries} - {None}
    return Prebuilt(str(path), next(iter(mpi), None), cxx11.pop() if len(cxx11) == 1 else None)
