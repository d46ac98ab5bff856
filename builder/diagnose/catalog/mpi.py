"""MPI: its two ABIs, and its launchers."""

from builder.diagnose.signs import Hit, plain, sign

open_mpi_symbol = plain(
    "mpi-abi",
    "mpi",
    "undefined reference to 'ompi_",
    "undefined symbol: ompi_",
    cause="something was compiled against Open MPI (openmpi), and is linked with another MPI or with none",
    fix="use Open MPI, or rebuild that object against this MPI; `project.prebuilt` drops the cells of another ABI",
)
mpich_symbol = plain(
    "mpi-abi",
    "mpi",
    "undefined reference to 'MPIR_",
    "undefined symbol: MPIR_",
    cause="something was compiled against MPICH, and is linked with another MPI",
    fix="use an MPI of the MPICH ABI (MPICH, Cray MPICH, Intel MPI, MVAPICH), or rebuild that object",
)
cxx_bindings = plain(
    "mpi-cxx-bindings",
    "mpi",
    "undefined reference to 'MPI::",
    "undefined symbol: _ZN3MPI{rest}",
    cause="mpi.h pulled in MPI's old C++ bindings, whose library is not linked",
    fix="compile with -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX",
)
not_linked = plain(
    "mpi-not-linked",
    "mpi",
    "undefined reference to 'MPI_",
    "undefined symbol: MPI_",
    cause="the code calls MPI, and libmpi is not linked",
    fix="add -lmpi after the objects that use it, or link the CMake target MPI::MPI_C",
)


@sign(
    "mpi-library",
    "mpi",
    "libmpi.so.{version}: cannot open shared object file",
    "libmpi.so.{version}, needed by ... not found",
    "libmpi_cxx.so.{version}: cannot open shared object file",
    "libmpich.so.{version}: cannot open shared object file",
)
def library(hit: Hit) -> tuple[str, str]:
    number = hit.values["version"].partition(".")[0]
    flavour = "MPICH, Cray MPICH (module cray-mpich-abi), Intel MPI or MVAPICH" if number == "12" else "Open MPI"
    return (
        f"the binary needs libmpi.so.{number}, which is from {flavour}; that MPI is not on the library path",
        f"install or load {flavour}, or rebuild against the MPI that is here",
    )


handles = plain(
    "mpi-abi",
    "mpi",
    "Fatal error in ... Invalid communicator",
    "MPI_ERR_COMM: invalid communicator",
    cause="MPI was handed a communicator that is not its own, as when Open MPI and MPICH code meet in one program",
    fix="build every part against one MPI; `builder audit PATH --mpi FLAVOUR` finds the odd one",
)
no_library = plain(
    "mpi-missing",
    "mpi",
    "cannot load MPI library",
    "Cannot compile MPI programs",
    "Cannot link MPI programs",
    cause="mpi4py finds no MPI",
    fix="install Open MPI or MPICH with its headers; in matrix.yaml, `mpi: openmpi`",
)
no_command = plain(
    "mpi-missing",
    "mpi",
    *(f"{tool}: {how}not found" for tool in ("mpicc", "mpicxx", "mpirun", "mpiexec") for how in ("", "command ")),
    cause="there is no MPI on PATH",
    fix="install Open MPI or MPICH, or load its module; in matrix.yaml, `mpi: openmpi`",
)
single_copy = plain(
    "mpi-single-copy",
    "mpi",
    "Read -1, expected {size}, errno =",
    cause="Open MPI's ranks may not read each other's memory in this container",
    fix="set OMPI_MCA_btl_vader_single_copy_mechanism=none, or start it with --cap-add SYS_PTRACE",
)
no_fabric = plain(
    "mpi-network",
    "mpi",
    "OFI addrinfo() failed",
    "OFI fi_getinfo() failed",
    "unable to reach each other for MPI communications",
    cause="MPI finds no network that it can use",
    fix="name one: FI_PROVIDER=tcp for the MPICH family, or --mca pml ob1 --mca btl self,tcp for Open MPI",
)
as_root = plain(
    "mpi-root",
    "mpi",
    "has detected an attempt to run as root",
    cause="Open MPI refuses to run as root",
    fix="pass --allow-run-as-root, or set OMPI_ALLOW_RUN_AS_ROOT=1 and OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
)
slots = plain(
    "mpi-slots",
    "mpi",
    "There are not enough slots available in the system",
    cause="more ranks were asked for than Open MPI counts cores",
    fix="pass --oversubscribe, or ask for fewer ranks",
)
launcher = plain(
    "mpi-launcher",
    "mpi",
    "direct launched using 'srun'",
    "PMI_Init returned",
    "PMI2_Init failed",
    "MPI_Init on a NULL communicator",
    "MPI_Init_thread on a NULL communicator",
    "It looks like MPI_INIT failed for some reason",
    "OPAL ERROR: Unreachable in file",
    "OPAL ERROR: Not initialized in file",
    cause="MPI could not start: the launcher and the library do not speak the same PMI",
    fix="use this MPI's own mpiexec, or `srun --mpi=pmix` for Open MPI and `srun --mpi=pmi2` for MPICH",
)
no_ssh = plain(
    "mpi-ssh",
    "mpi",
    "MCA parameter 'plm_rsh_agent' was set to a path",
    cause="Open MPI looks for ssh, even on one host, and there is none",
    fix="install openssh-client, or set OMPI_MCA_plm=isolated",
)
gpu_aware = plain(
    "mpi-gpu-aware",
    "mpi",
    "GPU_SUPPORT_ENABLED is requested, but GTL library is not linked",
    "process_vm_readv: Bad address",
    "MPI used doesn't have CUDA-aware MPI support",
    cause="GPU memory was handed to an MPI that is not GPU-aware here",
    fix="use `needs: [gpu-aware-mpi]`; with Cray MPICH, link or preload its GTL library (libmpi_gtl_cuda or _hsa)",
)
