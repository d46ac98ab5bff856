"""pip, torch's extension builder, and imports."""

from builder.arch import Arch
from builder.diagnose import lookup
from builder.diagnose.signs import Hit, plain, sign


@sign(
    "cuda-mismatch",
    "cuda torch",
    "The detected CUDA version ({version}) mismatches the version that was used to compile PyTorch ({torch_version})",
    "The detected CUDA version ... '{version}', '{torch_version}')",
)
def cuda_mismatch(hit: Hit) -> tuple[str, str]:
    toolkit, own = hit.values["version"], hit.values["torch_version"]
    return (
        f"nvcc is CUDA {toolkit} and torch was built with CUDA {own}; their major versions must agree",
        f"install {lookup.torch_build_for(toolkit, hit.data)}, or point CUDA_HOME at CUDA {own}; "
        "build with --no-build-isolation, or pip brings a torch of its own",
    )


companion = plain(
    "cuda-mismatch",
    "cuda torch",
    "were compiled with different CUDA",
    "being compiled with a version of Cuda that does not match the version used to compile Pytorch",
    cause="torch and a package that extends it use different CUDA versions",
    fix="install both from one index (cu128, say), or rebuild the package with torch's own CUDA",
)
cuda_home = plain(
    "no-toolkit",
    "cuda",
    "CUDA_HOME environment variable is not set",
    "nvcc: command not found",
    "nvcc: not found",
    "nvcc: No such file or directory",
    "No such file or directory: '{path}/nvcc'",
    "No such file or directory: 'nvcc'",
    "nvcc' failed: No such file or directory",
    "cicc: not found",
    "name 'bare_metal_version' is not defined",
    cause="there is no CUDA compiler: torch's wheels and the runtime images have no nvcc",
    fix="install a toolkit (conda-forge's cuda-nvcc, or a -devel image), and set CUDA_HOME to it",
)
rocm_home = plain(
    "no-toolkit",
    "rocm",
    "ROCM_HOME environment variable is not set",
    "hipcc: command not found",
    "hipcc: not found",
    "hipcc: No such file or directory",
    cause="there is no HIP compiler",
    fix="install ROCm's hipcc (a rocm/dev image has it), and set ROCM_PATH and ROCM_HOME to it",
)
no_arch_list = plain(
    "no-arch-list",
    "arch",
    "arch_list[-1] += '+PTX'",
    cause="torch asks the GPUs which arch to build for, and none is visible",
    fix="set TORCH_CUDA_ARCH_LIST, to 8.9 for instance",
)


@sign("torch-unknown-arch", "torch arch", "Unknown CUDA arch ({text}) or GPU not supported")
def unknown_arch(hit: Hit) -> tuple[str, str]:
    arch = Arch.parse(hit.values["text"])
    first = lookup.torch_naming(arch, hit.data) if arch else None
    newer = f"use torch {first} or later, which takes {arch.name}; or " if arch and first else ""
    return (
        f"this torch's extension builder does not know the arch {hit.values['text']}",
        f"{newer}correct TORCH_CUDA_ARCH_LIST, which is written like 8.0;9.0+PTX",
    )


isolation = plain(
    "torch-missing",
    "torch",
    "ModuleNotFoundError: No module named 'torch'",
    cause="torch is not installed here; if this is setup.py, pip's build isolation hides it",
    fix="install torch first, and build with pip's --no-build-isolation",
)
cpu_torch = plain(
    "cpu-build",
    "torch cuda",
    "Torch not compiled with CUDA enabled",
    cause="this torch is a CPU build",
    fix="install a CUDA or ROCm build of torch",
)
cpu_extension = plain(
    "cpu-build",
    "cuda",
    "Error: Not compiled with CUDA support",
    "Error: Not compiled with GPU support",
    cause="the extension was built where no GPU was visible, and its setup.py left the GPU code out",
    fix="rebuild it with FORCE_CUDA=1 and TORCH_CUDA_ARCH_LIST set",
)
other_torch = plain(
    "torch-abi",
    "torch",
    "operator torchvision::nms does not exist",
    "Couldn't load custom C++ ops",
    cause="torchvision was built for another release of torch",
    fix="install torch and torchvision together, from one index",
)


@sign(
    "numpy-2",
    "numpy torch",
    "Error: Numpy is not available",
    "compiled using NumPy 1.x cannot be run in NumPy",
    "_ARRAY_API not found",
    "numpy.dtype size changed",
    "numpy.core.multiarray failed to import",
)
def numpy(hit: Hit) -> tuple[str, str]:
    return (
        "numpy is missing, or numpy 2 is installed beside a module that was built for numpy 1",
        f'install "numpy<2", or use torch {lookup.torch_for_numpy2(hit.data)} or later',
    )


@sign(
    "no-torch-wheel",
    "torch python",
    "No matching distribution found for torch=={release}",
    "Could not find a version that satisfies the requirement torch=={release}",
    "there is no version of torch=={release}",
    "torch=={release} has no wheels with a matching",
)
def no_torch_wheel(hit: Hit) -> tuple[str, str]:
    release = hit.values["release"]
    pythons, build = lookup.pythons_of(release, hit.data), release.partition("+")[2]
    index = f"pass --index-url https://download.pytorch.org/whl/{build}, and " if build else ""
    return (
        f"the index has no wheel of torch {release} for this Python, glibc and platform",
        f"{index}use {f'Python {pythons}' if pythons else 'a Python that this release has wheels for'}",
    )


no_wheel = plain(
    "no-distribution",
    "python",
    "No matching distribution found for {package}",
    "Because {package} was not found in the package registry",
    "Could not find a version that satisfies the requirement {package}",
    cause="the index has no release of {package} that fits this Python, platform and version",
    fix="check the name, the version, the index, and which Pythons it has wheels for",
)
wrong_wheel = plain(
    "wrong-wheel",
    "python platform",
    "is not a supported wheel on this platform",
    "requires a different Python",
    "Python version mismatch: module was compiled for",
    "undefined symbol: _Py{rest}",
    "undefined symbol: Py{rest}",
    cause="the package is for another Python or platform",
    fix="match the wheel's tags (cp312, manylinux_2_28, x86_64) to this Python, or rebuild it with this Python",
)
conflict = plain(
    "dependency-conflict",
    "torch",
    "ResolutionImpossible",
    "No solution found when resolving",
    "because these package versions have conflicting dependencies",
    cause="the requirements contradict each other, often by pinning another torch or triton",
    fix="loosen the pin that the lines around it name, or use the torch that it asks for",
)
hashes = plain(
    "hash-mismatch",
    "",
    "DO NOT MATCH THE HASHES",
    "Hash mismatch for",
    "hash mismatch when extracting",
    cause="a download does not have the hash that was locked",
    fix="try again, and check the mirror; if the file really changed, find out why before `builder lock --upgrade`",
)
no_ninja = plain(
    "missing-tool",
    "",
    "Ninja is required to load C++ extensions",
    "unable to find a build program corresponding to 'Ninja'",
    cause="ninja is not installed",
    fix="pip install ninja",
)
no_tool = plain(
    "missing-tool",
    "",
    "cmake: command not found",
    "cmake: not found",
    "No such file or directory: 'cmake'",
    "CMake must be installed to build",
    cause="cmake is not installed",
    fix="pip install cmake",
)
no_setuptools = plain(
    "missing-tool",
    "python",
    "invalid command 'bdist_wheel'",
    "Error: No module named 'distutils",
    "Error: No module named 'pkg_resources'",
    "cannot import name 'packaging' from 'pkg_resources'",
    cause="the build needs parts of setuptools or wheel that this environment lacks",
    fix='install wheel and "setuptools<70"; in matrix.yaml, list them under `build_requires`',
)
managed = plain(
    "managed-python",
    "python",
    "error: externally-managed-environment",
    cause="this Python belongs to the system's package manager",
    fix="install into a virtual environment",
)


@sign("missing-module", "python", "ModuleNotFoundError: No module named '{module}'")
def missing_module(hit: Hit) -> tuple[str, str] | None:
    if "warning" in hit.line.lower():
        return None
    return (
        f"Python cannot find the module {hit.values['module']}",
        "install its package; in matrix.yaml, list it under `requires`, or `build_requires` if setup.py imports it",
    )
