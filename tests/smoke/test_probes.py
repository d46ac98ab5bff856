"""Each probe on its own, against real libraries."""

import os
import subprocess
import sysconfig

import pytest

from builder.smoke.outcomes import PROBES
from builder.smoke.probes.versions import has_code
from tests.smoke.support import cc, install, last_line, oldest_python, probe
from tests.support import toolchains

MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&definition); }
"""
CALLS = "int given(void); int main(void) { return given(); }"
ONLY_ONCE = """
#include <stdlib.h>
__attribute__((constructor)) static void start(void) { if (getenv("TAKEN")) abort(); setenv("TAKEN", "1", 1); }
"""


@pytest.fixture
def site(tmp_path):
    return tmp_path / "lib/site"


def imports(site, *args):
    return probe("project.py", "imports", *(args or ["tiny"]), PYTHONPATH=site)


def test_every_kind_of_file_that_a_project_installs_is_loaded(site, tmp_path):
    cc(site / "tiny/_C.abi3.so", MODULE, "-shared", "-I", sysconfig.get_paths()["include"])
    for name in ("_ops_cpu.so", "_ops_cuda.so"):  # as in torch-scatter: no PyInit, and never both in one process
        cc(site / "tiny" / name, ONLY_ONCE, "-shared")
    cc(site / "tiny/kernel.o", "int x;", "-c")
    cc(tmp_path / "bin/tool", "int main(void) { return 1; }")
    binaries = ["tiny/_C.abi3.so", "tiny/_ops_cpu.so", "tiny/_ops_cuda.so", "tiny/kernel.o", "../../bin/tool"]
    python = {
        "tiny/__init__.py": "",
        "space/inner/__init__.py": "",
        "suite.py": "",
        "tests/__init__.py": "import absent",
    }
    install(site, {**dict.fromkeys(binaries), **python})
    for done in (imports(site), imports(site, "--built-for=sm_89")):
        assert done.stdout == "loaded space.inner, suite, tiny, tiny._C, _ops_cpu.so, _ops_cuda.so, tool\n", done.stderr


@pytest.mark.parametrize("links", [True, False])
def test_after_no_deps_a_dependency_may_be_absent_but_no_symbol(site, links):
    source = MODULE if links else f"{MODULE}int given(void); int use(void) {{ return given(); }}"
    cc(site / "tiny/_C.abi3.so", source, "-shared", "-I", sysconfig.get_paths()["include"])
    install(site, {"tiny/__init__.py": "import left_out", "tiny/_C.abi3.so": None})
    assert "No module named 'left_out'" in last_line(imports(site))
    done = probe("project.py", "imports", "tiny", PYTHONPATH=site, BUILDER_NO_DEPS="1")
    if links:
        assert (done.returncode, done.stdout) == (
            77,
            "loaded nothing; not imported, for want of left_out: tiny, tiny._C\n",
        )
    else:
        assert done.returncode == 1 and "undefined symbol: given" in last_line(done)


@pytest.mark.parametrize("module", ["tiny_cuda", "_ext", "cPickle"])
def test_after_no_deps_a_module_that_no_dependency_can_bring_still_fails(site, module):
    install(site, {"tiny/__init__.py": f"import {module}"})
    assert probe("project.py", "imports", "tiny", PYTHONPATH=site, BUILDER_NO_DEPS="1").returncode == 1


def test_an_extension_that_its_package_loads_under_another_name_is_not_loaded_twice(site):
    once = MODULE.replace("{ return", "{ static int again; if (again++) abort(); return")
    cc(site / "tiny/inner/_C.abi3.so", once, "-shared", "-I", sysconfig.get_paths()["include"])
    code = "import sys; sys.path.append(__path__[0] + '/inner'); import _C"
    install(site, {"tiny/__init__.py": code, "tiny/inner/_C.abi3.so": None})
    assert imports(site).stdout == "loaded tiny, tiny.inner._C\n"


@pytest.mark.parametrize(("code", "passes"), [("from . import cpu", True), ("from . import cpu, cuda", False)])
def test_of_two_modules_that_register_the_same_types_the_package_may_load_one(site, code, passes):
    refuse = 'PyErr_SetString(PyExc_ImportError, "generic_type: type T is already registered!"); return 0;'
    once = MODULE.replace("{ return", f'{{ if (getenv("TAKEN")) {{ {refuse} }} setenv("TAKEN", "1", 1); return')
    for name in ("cpu", "cuda"):
        cc(
            site / f"tiny/{name}.abi3.so",
            once.replace("_C", name, 2),
            "-shared",
            "-I",
            sysconfig.get_paths()["include"],
        )
    install(site, {"tiny/__init__.py": code, "tiny/cpu.abi3.so": None, "tiny/cuda.abi3.so": None})
    done = imports(site)
    assert (done.returncode == 0, "its package has loaded: tiny.cuda" in done.stdout) == (passes, passes)


def test_an_extension_that_aborts_is_no_alternative_whatever_it_says(site):
    words = "terminate called after throwing an instance of 'E'\\n  what():  class T is already registered"
    aborts = MODULE.replace("{ return", f'{{ fputs("{words}", stderr); abort(); return')
    cc(site / "tiny/_C.abi3.so", aborts, "-shared", "-I", sysconfig.get_paths()["include"])
    install(site, {"tiny/__init__.py": "", "tiny/_C.abi3.so": None})
    done = imports(site)
    assert done.returncode == 1 and last_line(done).endswith("signal 6: class T is already registered")


WORKS, BEYOND, ABSENT = "import _C", "from ..functions import _C", "import absent"


@pytest.mark.parametrize(
    ("packages", "passes"),
    [
        ({"functions": WORKS, "modules": BEYOND}, True),
        ({"functions": WORKS, "tools": ABSENT}, True),
        ({"tiny": "", "scripts": "raise SystemExit('usage')"}, True),
        ({"tiny": ABSENT, "tools": ""}, False),
        ({"functions": f"{WORKS}; {ABSENT}"}, False),
        ({"tiny": "", "tools": "import ctypes; ctypes.CDLL('libabsent.so')"}, False),
    ],
)
def test_a_stray_folder_need_not_import_but_the_package_must(site, packages, passes):
    cc(site / "_C.abi3.so", MODULE, "-shared", "-I", sysconfig.get_paths()["include"])
    install(site, {"_C.abi3.so": None, **{f"{name}/__init__.py": code for name, code in packages.items()}})
    done = imports(site)
    assert (done.returncode == 0) == ("not importable" in done.stdout) == passes, done.stderr


def test_a_library_may_count_on_its_package(site):
    cc(site / "tiny/libgiver.so", "int given(void) { return 0; }", "-shared")
    cc(site / "tiny/_ops.so", CALLS, "-shared")
    code = "import ctypes; ctypes.CDLL(__path__[0] + '/libgiver.so', ctypes.RTLD_GLOBAL)"
    install(site, {"tiny/__init__.py": code, "tiny/_ops.so": None})
    assert imports(site).returncode == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CALLS, "undefined symbol: given"),
        ("__attribute__((constructor)) void f(void) { __builtin_trap(); }", "crashed"),
    ],
)
def test_a_library_that_does_not_load_fails(site, source, cause):
    cc(site / "tiny/_ops.so", source, "-shared")
    install(site, {"tiny/__init__.py": "", "tiny/_ops.so": None})
    done = imports(site)
    assert done.returncode == 1 and cause in last_line(done)


@pytest.mark.parametrize("kind", [["-shared"], []])
@pytest.mark.parametrize(("needed", "without_gpu"), [("libcuda.so.1", 77), ("libmpi.so.99", 1)])
def test_only_the_driver_may_be_missing_and_only_with_no_gpu(site, tmp_path, kind, needed, without_gpu):
    cc(tmp_path / "libgone.so", "int given(void) { return 0; }", "-shared", f"-Wl,-soname,{needed}")
    name = "libtool.so" if kind else "tool"
    cc(site / name, CALLS, *kind, f"-L{tmp_path}", "-lgone")
    install(site, {name: None})
    assert imports(site).returncode == without_gpu
    done = imports(site, "tiny", "--gpu")
    assert done.returncode == 1 and needed in last_line(done)


@pytest.mark.parametrize(("message", "without_gpu"), [("no CUDA-capable device is detected", 77), ("bad table", 1)])
def test_an_exception_at_load_is_named_and_may_only_be_the_lack_of_a_gpu(site, message, without_gpu):
    source = f'#include <stdexcept>\nint state = (throw std::runtime_error("{message}"), 0);'
    site.mkdir(parents=True)
    compile_it = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", site / "libtool.so"]
    subprocess.run(compile_it, input=source, text=True, check=True)
    install(site, {"libtool.so": None})
    assert imports(site).returncode == without_gpu
    done = imports(site, "tiny", "--gpu")
    assert done.returncode == 1 and last_line(done).endswith(f"crashed with signal 6: {message}")


def test_the_cublaslt_that_gets_loaded_is_held_to_the_floor(site, tmp_path):
    """The library here only reports a version. test_torch.py reads a real one."""
    source = "int cublasLtGetProperty(int which, int* value) { *value = (int[]){12, 1, 0}[which]; return 0; }"
    library = cc(tmp_path / "libcublasLt.so.12", source, "-shared")
    install(site, {"tiny.py": f"import ctypes; ctypes.CDLL('{library}')"})
    assert probe("project.py", "cublas", "tiny", "--floor=fp8=12.0", PYTHONPATH=site).returncode == 0
    done = probe("project.py", "cublas", "tiny", "--floor=fp8=12.1.3.1", PYTHONPATH=site)
    assert last_line(done) == f"fp8 needs cuBLASLt 12.1.3.1, and what gets loaded is cuBLASLt 12.1.0 from {library}"


def test_versions_are_compared_by_whole_parts(site):
    install(site, {}, version="2.10.0+cu128")
    codes = [probe("versions.py", f"tiny={v}", PYTHONPATH=site).returncode for v in ("2.10", "2.10.0+cu128", "2.1")]
    assert codes == [0, 0, 1]


def test_rocm_10_is_not_taken_for_its_hip_7(site):
    torch = """
__version__ = "2.13.0+rocm10.0.0"
class version: hip, cuda = "7.15.26333", None
class _C: _cuda_getArchFlags = lambda: "gfx942"
"""
    install(site, {"torch.py": torch}, "torch", "2.13.0+rocm10.0.0")
    assert probe("versions.py", "--torch-build=rocm10.0", "--arch=gfx942", PYTHONPATH=site).returncode == 0
    assert "is the rocm10.0 build" in last_line(probe("versions.py", "--torch-build=rocm7.15", PYTHONPATH=site))


def test_two_owners_of_triton_fail(site):
    for name in ("triton", "pytorch_triton"):
        install(site, {"triton/__init__.py": ""}, name, "2.0.0")
    assert "both own" in last_line(probe("versions.py", "triton=2.0.0", PYTHONPATH=site))


@pytest.mark.parametrize(
    ("flags", "runs", "does_not"),
    [
        ("sm_70 sm_86 sm_90", "sm_75 sm_89 sm_90a", "sm_61 sm_80 sm_120"),
        ("sm_90 compute_90", "sm_120", "sm_89"),
        ("sm_100a compute_100a sm_120f", "sm_100 sm_121", "sm_103 sm_110"),
        ("gfx90a:xnack- gfx942", "gfx90a gfx942:xnack+", "gfx1100"),
    ],
)
def test_torchs_arch_list(flags, runs, does_not):
    assert [arch for arch in f"{runs} {does_not}".split() if has_code(flags.split(), arch)] == runs.split()


def mpi_probe(library, launcher, *args):
    path = f"{toolchains.mpi(launcher)}/bin:{os.environ['PATH']}"
    folder = toolchains.mpi(library) / "lib"
    return probe(
        "allreduce.py", library, *args, python=oldest_python() / "bin/python", PATH=path, LD_LIBRARY_PATH=folder
    )


@pytest.mark.engine
@pytest.mark.parametrize(("flavour", "version"), [("openmpi", "5"), ("mpich", "4")])
def test_two_ranks_all_reduce(flavour, version):
    done = mpi_probe(flavour, flavour, f"--version={version}")
    assert done.stdout.startswith("2 ranks all-reduce to 3") and "GPU-aware: no" in done.stdout, done.stderr
    assert "should be version 3" in last_line(mpi_probe(flavour, flavour, "--version=3"))
    if flavour == "mpich":  # conda-forge builds it with no GPU support
        assert "the library is not GPU-aware" in last_line(mpi_probe(flavour, flavour, "--needs-gpu-aware"))


@pytest.mark.engine
def test_the_other_mpis_launcher_is_caught():
    done = mpi_probe("openmpi", "mpich")
    assert done.returncode == 1 and "sum to 1" in last_line(done)


@pytest.mark.slow
@pytest.mark.engine
def test_intel_mpi_takes_the_place_of_a_cells_mpich():
    """Python's RPATH leads to the MPICH beside it, and would hide the swap."""
    cell, intel = toolchains.conda_prefix("python=3.12", "mpich=4"), toolchains.conda_prefix("impi_rt")
    loopback = {"I_MPI_FABRICS": "shm", "I_MPI_HYDRA_BOOTSTRAP": "fork", "I_MPI_HYDRA_IFACE": "lo"}
    rank = [cell / "bin/python", PROBES / "allreduce.py", "mpich", "--as-rank"]
    launcher = [intel / "bin/mpiexec", "-hosts", "127.0.0.1", "-n", "2"]
    said = toolchains.run(*launcher, *rank, env={**loopback, "LD_LIBRARY_PATH": str(intel / "lib")})
    assert said.startswith("2 ranks all-reduce to 3 with Intel(R) MPI")


def triton_probe(version, arch, **env):
    site = toolchains.site_packages(f"triton=={version}", "setuptools")
    return probe("triton_kernel.py", f"--arch={arch}", python=toolchains.python(), PYTHONPATH=site, **env)


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("version", "archs"), [("3.0.0", "sm_70 sm_90a gfx942"), ("3.6.0", "sm_80 sm_120 gfx90a:xnack- gfx1100")]
)
def test_the_oldest_and_a_recent_triton_compile_for_both_vendors(tmp_path, version, archs):
    linker = toolchains.conda_prefix("lld") / "bin/ld.lld"  # Triton 3.0 links AMD code with the one in a ROCm base
    for arch in archs.split():
        done = triton_probe(version, arch, TRITON_CACHE_DIR=tmp_path, TRITON_HIP_LLD_PATH=linker)
        assert done.stdout == f"triton {version} compiles for {arch}\n", done.stderr


@pytest.mark.engine
def test_triton_3_1_is_caught_on_sm_120(tmp_path):
    def compile_for(arch, **env):
        return triton_probe("3.1.0", arch, TRITON_CACHE_DIR=tmp_path, **env)

    assert last_line(compile_for("sm_89")) == "triton 3.1.0 compiles for sm_89"
    done = compile_for("sm_120")
    assert (done.returncode, last_line(done)) == (1, "triton 3.1.0 cannot compile for sm_120")
    assert "cannot launch kernels" in last_line(compile_for("sm_89", CC="absent"))
