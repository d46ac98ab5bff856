"""Binaries compiled against real Open MPI and MPICH."""

import json

import pytest

from builder.audit.prebuilt import read_prebuilt
from builder.errors import InputError
from tests.audit.support import findings, gcc, messages, only_binary
from tests.support import toolchains

pytestmark = pytest.mark.engine
RANK = "int rank(void) { int r; MPI_Comm_rank(MPI_COMM_WORLD, &r); return r; }"
SUM = "void sum(double *x, MPI_Comm c) { MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, c); }"
NO_HANDLE = "void wait_for(MPI_Comm c) { MPI_Barrier(c); }"
OTHER = {"openmpi": "mpich", "mpich": "openmpi"}


def build(path, flavour, source, *flags, **options):
    prefix = toolchains.mpi(flavour)
    return gcc(path, f"#include <mpi.h>\n{source}", f"-I{prefix}/include", f"-L{prefix}/lib", *flags, **options)


@pytest.mark.parametrize("flavour", OTHER)
@pytest.mark.parametrize(
    ("name", "source", "flag"),
    [
        ("libx.a", RANK, "-O0"),
        ("libx.a", RANK, "-O2"),
        ("libx.a", SUM, "-O2"),
        ("libx.so", RANK, "-O2"),
        ("libx.so", NO_HANDLE, "-lmpi"),
    ],
    ids=["archive-O0", "archive-O2", "datatype", "unlinked", "soname"],
)
def test_the_other_mpi_is_caught(tmp_path, flavour, name, source, flag):
    path = build(tmp_path / name, flavour, source, flag)
    assert read_prebuilt(path).mpi_abi == flavour
    assert "audit-mpi" not in findings(path, mpi=flavour)
    assert findings(path, mpi=OTHER[flavour])["audit-mpi"] == "fail"
    assert findings(path, mpi="none")["audit-mpi"] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("flavour", OTHER)
@pytest.mark.parametrize("source", [RANK, SUM], ids=["communicator", "datatype"])
def test_an_aarch64_object_in_a_bsd_archive(tmp_path, flavour, source):
    tools = toolchains.conda_prefix("clang=21", "llvm-tools=21") / "bin"
    (tmp_path / "x.c").write_text(f"#include <mpi.h>\n{source}")
    flags = ["--target=aarch64-linux-gnu", "-ffreestanding", "-O2", f"-I{toolchains.mpi(flavour)}/include"]
    toolchains.run(tools / "clang", *flags, "-c", "x.c", "-o", "a_name_of_over_16_letters.o", cwd=tmp_path)
    toolchains.run(tools / "llvm-ar", "--format=bsd", "rcs", "libx.a", "a_name_of_over_16_letters.o", cwd=tmp_path)
    binary = only_binary(tmp_path / "libx.a")
    assert (binary.machine, list(binary.mpi)) == ("aarch64", [flavour])


def test_with_no_evidence_the_abi_is_unknown(tmp_path):
    path = build(tmp_path / "libx.a", "openmpi", NO_HANDLE)
    assert read_prebuilt(path).mpi_abi is None
    assert findings(path, mpi="mpich") == {"audit-mpi": "unknown"}
    assert findings(path, mpi="none") == {"audit-mpi": "fail"}


def test_cxx_names_show_open_mpis_handles(tmp_path):
    assert read_prebuilt(build(tmp_path / "libx.a", "openmpi", NO_HANDLE, language="cpp")).mpi_abi == "openmpi"


def test_an_open_mpi_archive_linked_into_an_mpich_library(tmp_path):
    archive = build(tmp_path / "libx.a", "openmpi", RANK)
    path = build(tmp_path / "liby.so", "mpich", "int rank(void); int f(void) { return rank(); }", archive, "-lmpi")
    assert findings(path, mpi="mpich") == findings(path) == {"audit-mpi": "fail"}
    assert "ompi_mpi_comm_world" in messages(path, mpi="mpich")
    with pytest.raises(InputError, match="both"):
        read_prebuilt(path)


def test_an_open_mpi_archive_drops_the_mpich_cell(tmp_path, cli):
    path = build(tmp_path / "libx.a", "openmpi", RANK)
    (tmp_path / "matrix.yaml").write_text(
        "project: {name: x, prebuilt: [libx.a]}\nmatrix: {cuda: 12.8, arch: sm_89, mpi: [openmpi, mpich]}\n"
    )
    plan = json.loads(cli("plan", "--json").stdout)
    assert [[cell["mpi"] for cell in plan[key]] for key in ("cells", "dropped")] == [["openmpi"], ["mpich"]]
    assert [cli("audit", path, "--mpi", name).returncode for name in ("Open MPI", "cray-mpich")] == [0, 1]
