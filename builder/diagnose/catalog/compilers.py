"""nvcc, ptxas, hipcc and the host compiler."""

import re

from builder.arch import Arch
from builder.compat.versions import series
from builder.diagnose import lookup
from builder.diagnose.signs import Hit, plain, sign


@sign(
    "unsupported-arch",
    "cuda arch",
    "Unsupported gpu architecture '{sm}'",
    "Value '{sm}' is not defined for option",
    "Unsupported CUDA gpu architecture: {sm}",
    "Unsupported .target '{sm}'",
)
def unsupported_arch(hit: Hit) -> tuple[str, str]:
    return lookup.toolkits_for(hit.arch, hit.data)


@sign("no-arch-list", "arch", "Unsupported gpu architecture '{text}'")
def not_an_arch(hit: Hit) -> tuple[str, str] | None:
    if hit.values["text"].strip() != hit.values["text"] or re.search(r"(sm|compute)_\d{2,3}[af]?$", hit.values["text"]):
        return None
    return (
        f"nvcc was given {hit.values['text']} for an arch: the build found no GPU to ask, or the value is misspelt",
        "name the arch: TORCH_CUDA_ARCH_LIST=8.9, or CMAKE_CUDA_ARCHITECTURES=89",
    )


empty_arch = plain(
    "no-arch-list",
    "arch",
    "cannot determine amdgcn architecture",
    "cannot determine AMDGPU architecture",
    cause="the build tried to take its arch from a GPU, and none is visible",
    fix="name the target: PYTORCH_ROCM_ARCH=gfx942, CMAKE_HIP_ARCHITECTURES=gfx942 or --offload-arch=gfx942",
)
nvcc_option = plain(
    "nvcc-option",
    "cuda",
    "nvcc fatal: Unknown option '{option}'",
    cause="this nvcc has no option {option}: it is the host compiler's, or a newer nvcc's",
    fix="pass a host compiler's option behind -Xcompiler; check with `nvcc --version` that the right CUDA is found",
)
nvcc_inputs = plain(
    "nvcc-option",
    "cuda",
    "A single input file is required for a non-link phase",
    cause="nvcc took a stray word for a second source file: a path with a space, or an option that it does not know",
    fix="quote paths, and pass a host compiler's options behind -Xcompiler",
)
compiler_crash = plain(
    "compiler-crash",
    "cuda gcc",
    "died due to signal 11",
    "internal compiler error: Segmentation fault",
    "frontend command failed with exit code 139",
    cause="the compiler itself crashed",
    fix="try another release of the toolkit or of gcc, and rule out a lack of memory with one compile job",
)
newer_object = plain(
    "two-toolkits",
    "cuda",
    "newer than toolkit ({made} vs {linking})",
    cause="an object comes from a newer CUDA toolkit ({made}) than the one that links it ({linking})",
    fix="link with the newer toolkit, or rebuild that object; start from an empty build folder",
)


@sign("ptx-too-new", "cuda triton", "Unsupported .version {asked_version}; current version is '{version}'")
def ptx_too_new(hit: Hit) -> tuple[str, str]:
    asked, has = hit.values["asked_version"], hit.values["version"]
    needed, own = lookup.cuda_for_ptx(asked, hit.data), lookup.cuda_for_ptx(has, hit.data)
    return (
        f"the code is PTX {asked}, but this ptxas stops at PTX {has}" + (f" (CUDA {own})" if own else ""),
        f"use the ptxas of {f'CUDA {needed} or later' if needed else 'a newer CUDA'}: "
        "look for an older one on PATH, in CUDA_HOME or in TRITON_PTXAS_PATH",
    )


@sign("ptx-feature", "cuda", "requires PTX ISA .version {version} or later", "requires PTX ISA version {version} or")
def ptx_feature(hit: Hit) -> tuple[str, str]:
    cuda = lookup.cuda_for_ptx(hit.values["version"], hit.data)
    return (
        f"the code uses an instruction of PTX {hit.values['version']}, which this toolkit predates",
        f"use CUDA {cuda} or later" if cuda else "use a newer CUDA",
    )


@sign("vector-atomics", "cuda arch", "Vector qualifier is not allowed for instruction", "Illegal vector size for atom")
def vector_atomics(hit: Hit) -> tuple[str, str]:
    cuda = lookup.cuda_for_feature("vector-atomics", Arch("sm_90"), hit.data)
    return (
        "the code uses vector atomics, which this toolkit's ptxas does not have",
        f"use CUDA {cuda} or later, and sm_90 or later; `needs: [vector-atomics]` drops the other cells",
    )


arch_too_old = plain(
    "instruction-needs-arch",
    "arch",
    "requires .target {sm} or higher",
    cause="the code uses an instruction that needs {sm} or later, and is being compiled for an older arch",
    fix="compile only for {sm} and later, or guard that code with __CUDA_ARCH__",
)


@sign(
    "instruction-not-on-arch",
    "arch",
    "not supported on .target '{sm}'",
    "cannot be compiled for architecture '{sm}'",
)
def not_on_arch(hit: Hit) -> tuple[str, str]:
    arch = hit.arch.name
    found = re.search(r"(?:Instruction|Feature) '([\w.:]+)", hit.line)
    what = found[1] if found else "an instruction"
    if re.match("wgmma|tcgen05", what):
        home = "sm_90a" if what.startswith("wgmma") else "sm_100a and its family"
        return f"{what} exists only on {home}, and the code is compiled for {arch}", f"compile it for {home}"
    specific = (
        f"compile for {arch}a if it is specific to that arch, or " if re.fullmatch(r"sm_(90|1\d\d)", arch) else ""
    )
    return f"{what} is not available on {arch}", f"{specific}leave {arch} out, or guard that code with __CUDA_ARCH__"


@sign("gcc-too-new", "gcc cuda", "unsupported GNU version! gcc versions later than {version} are not")
def gcc_too_new(hit: Hit) -> tuple[str, str]:
    most = hit.values["version"]
    cuda = lookup.cuda_for_gcc_above(most, hit.data)
    return (
        f"this CUDA toolkit takes gcc {most} at most, and the host compiler is newer",
        f"use gcc {most} (set CC, CXX and nvcc's -ccbin)" + (f", or CUDA {cuda} or later" if cuda else ""),
    )


@sign("gcc-too-new", "gcc cuda", "is greater than the maximum required version by CUDA {version}")
def torch_refuses_gcc(hit: Hit) -> tuple[str, str]:
    cuda, row = hit.values["version"], hit.data.cuda.get(series(hit.values["version"]))
    return (
        f"the host compiler is too new for CUDA {cuda}",
        f"point CC and CXX at {f'gcc {row.gcc_max} or older' if row and row.gcc_max else 'an older gcc'}, "
        "or use a newer CUDA",
    )


host_compiler = plain(
    "host-compiler",
    "gcc cuda",
    "unsupported GNU version",
    "unsupported clang version",
    "Unsupported NVHPC compiler found",
    "is less than the minimum required version by CUDA",
    cause="the host compiler is outside the range that this CUDA toolkit supports",
    fix="point CC, CXX and nvcc's -ccbin at a gcc that it takes: `builder check cuda=VERSION gcc=VERSION` names one",
)
gcc_too_old = plain(
    "gcc-too-old",
    "gcc torch",
    "too old version of GCC. We need GCC {version} or later",
    cause="torch's headers need gcc {version} or later",
    fix="point CC and CXX at gcc {version} or later",
)
cxx_standard = plain(
    "cxx-standard",
    "torch gcc",
    "C++{version} or later compatible compiler is required",
    "You need C++{version} to compile PyTorch",
    "Value 'c++{version}' is not defined for option 'std'",
    "unrecognized command-line option '-std=c++{version}'",
    "unrecognized command line option '-std=c++{version}'",
    cause="the build needs C++{version}, and the compiler or its flags give an older standard",
    fix="remove any older -std flag; if the compiler refuses -std=c++{version}, use a newer gcc or CUDA",
)
glibc_headers = plain(
    "glibc-headers",
    "cuda glibc",
    "exception specification is incompatible with that of previous function 'cospi",
    "exception specification is incompatible with that of previous function 'sinpi",
    "exception specification is incompatible with that of previous function 'rsqrt",
    "identifier '_Float32' is undefined",
    "identifier '_Float128' is undefined",
    cause="the system's glibc headers are newer than this nvcc can read",
    fix="use a newer CUDA, or an older glibc: builder's conda toolkits compile against a glibc 2.28 sysroot",
)
std_function = plain(
    "gcc-headers",
    "cuda gcc",
    "std_function.h ... parameter packs not expanded with",
    cause="this nvcc cannot parse std::function as this gcc's library has it",
    fix="use gcc 10, or a newer CUDA",
)
missing_intrinsic = plain(
    "intrinsic-needs-arch",
    "arch",
    "identifier '__dp4a' is undefined",
    "identifier '__hfma2' is undefined",
    "identifier '__hadd2' is undefined",
    "no instance of overloaded function 'atomicAdd' matches",
    "name followed by '::' must be a class or namespace name ... wmma",
    "CUDA atomics are only supported for sm_60 and up",
    cause="the code uses an intrinsic that one of the archs being compiled for lacks",
    fix="leave the oldest archs out of TORCH_CUDA_ARCH_LIST or `arch`, or guard that code with __CUDA_ARCH__",
)
half_operators = plain(
    "half-operators",
    "torch",
    "no suitable conversion function from '__half' to",
    "no suitable conversion function from 'const __half' to",
    "no operator '{text}' matches these operands ... __half",
    cause="torch's extension builder switches off the operators and conversions of __half",
    fix="pass -U__CUDA_NO_HALF_OPERATORS__ and -U__CUDA_NO_HALF_CONVERSIONS__ to nvcc, or use __half2float",
)
shared_memory = plain(
    "static-shared-memory",
    "arch",
    "uses too much shared data",
    "error: local memory ... exceeds limit",
    cause="a kernel declares more shared memory than the arch allows",
    fix="use smaller tiles for that arch, or dynamic shared memory",
)
no_host_compiler = plain(
    "no-host-compiler",
    "gcc",
    "Failed to preprocess host compiler properties",
    "cannot execute 'cc1plus'",
    "error trying to exec 'cc1plus'",
    "No CMAKE_CXX_COMPILER could be found",
    "No CMAKE_C_COMPILER could be found",
    "command 'gcc' failed: No such file",
    "command 'g++' failed: No such file",
    "-linux-gnu-gcc' failed: No such file",
    "-linux-gnu-g++' failed: No such file",
    "g++: command not found",
    "g++: not found",
    "gcc: command not found",
    "gcc: not found",
    cause="there is no working C++ compiler",
    fix="install g++ of the same version as gcc, and point CC and CXX at them",
)


@sign(
    "unsupported-gfx",
    "rocm arch",
    "invalid target ID '{gfx}",
    "unsupported HIP gpu architecture: {gfx}",
    "'{gfx}' is not a recognized processor",
    "cannot find ROCm device library for {gfx}",
)
def unsupported_gfx(hit: Hit) -> tuple[str, str]:
    arch = hit.arch
    rocm = lookup.rocm_for(arch, hit.data)
    if rocm:
        return f"this hipcc does not know {arch}, which is supported from ROCm {rocm}", f"use ROCm {rocm} or later"
    return f"this hipcc does not know {arch}", "check the spelling against rocminfo, or use a newer ROCm"


device_libraries = plain(
    "rocm-device-libs",
    "rocm",
    "cannot find ROCm device library",
    "cannot find HIP runtime",
    cause="hipcc cannot find ROCm's device libraries or runtime",
    fix="install rocm-device-libs and hip-dev, and set ROCM_PATH (or HIP_DEVICE_LIB_PATH) to where they are",
)
hip_builtin = plain(
    "builtin-needs-gfx",
    "arch",
    "needs target feature {feature}",
    cause="the code uses an AMD builtin that needs {feature}, which one of the gfx targets lacks",
    fix="leave that target out of PYTORCH_ROCM_ARCH or `arch`, or guard the code with its __gfx macro",
)
hip_platform = plain(
    "hip-platform",
    "rocm",
    "Must define exactly one of __HIP_PLATFORM_",
    cause="HIP's headers were included by a compiler other than hipcc, with no platform named",
    fix="add -D__HIP_PLATFORM_AMD__, or link the CMake target hip::host",
)
