"""Triton and torch.compile."""

from builder.diagnose import lookup
from builder.diagnose.signs import Hit, plain, sign


def _newer_triton(hit: Hit) -> str:
    triton = lookup.triton_for(hit.arch, hit.data)
    return f"use triton {triton} or later, with the torch that pins it" if triton else "use a newer torch and triton"


@sign("triton-arch", "triton arch", "'{sm}' is not a recognized processor for this target", severity="warn")
def unknown_processor(hit: Hit) -> tuple[str, str]:
    return f"Triton's own code generator predates {hit.arch}, whatever the CUDA toolkit", _newer_triton(hit)


@sign("ptx-target", "triton cuda arch", "PTX .version {version} does not support .target {sm}")
def ptx_target(hit: Hit) -> tuple[str, str]:
    cause, toolkit = lookup.toolkits_for(hit.arch, hit.data)
    return (
        f"whatever wrote this PTX {hit.values['version']} predates the card: {cause}. "
        "Under torch.compile that is Triton, which has its own code generator",
        f"{_newer_triton(hit)}, and keep one triton distribution only; if nvcc wrote it, {toolkit}",
    )


@sign("ptxas-arch", "triton cuda arch", "Value '{sm}' is not defined for option 'gpu-name'")
def own_ptxas(hit: Hit) -> tuple[str, str]:
    """nvcc refuses an arch before its ptxas sees it, so this is a JIT's ptxas."""
    cause, toolkit = lookup.toolkits_for(hit.arch, hit.data)
    return (
        f"this ptxas, most likely Triton's own, does not take {hit.arch}: {cause}",
        f"{_newer_triton(hit)}; or {toolkit}, and point TRITON_PTXAS_PATH at its ptxas",
    )


@sign(
    "triton-off-pin",
    "triton torch",
    "cannot import name '{name}' from 'triton",
    "module 'triton{part}' has no attribute '{name}'",
    "module 'triton' has no attribute '{name}'",
    "No module named 'triton.{name}'",
    "'CompiledKernel' object has no attribute '{name}'",
    "'JITFunction' object has no attribute '{name}'",
    "'KernelMetadata' object has no attribute '{name}'",
)
def off_pin(hit: Hit) -> tuple[str, str]:
    torch = hit.near(r"\btorch[-= ]=?(\d+\.\d+\.\d+)")
    pin = torch and lookup.triton_pin(torch, hit.data)
    return (
        f"the installed triton has no {hit.values['name']}: it is not the release that the caller was written for, "
        "or two triton distributions have overwritten each other",
        "uninstall triton and pytorch-triton, then install "
        + (f"triton=={pin}, the pin of torch {torch}" if pin else "the triton that this torch pins"),
    )


no_triton = plain(
    "triton-missing",
    "triton",
    "Cannot find a working triton installation",
    "ModuleNotFoundError: No module named 'triton'",
    cause="Triton is not installed, or does not import",
    fix="install the triton that this torch pins; in matrix.yaml, `needs: [triton]`",
)
old_card = plain(
    "triton-old-card",
    "triton gpu",
    "too old to be supported by the triton GPU compiler",
    "Triton only supports devices of CUDA Capability",
    "Cannot select: intrinsic %llvm.nvvm.shfl.sync",
    cause="the card's arch is older than Triton supports",
    fix="run without torch.compile (TORCHDYNAMO_DISABLE=1), or on a newer card",
)
no_compiler = plain(
    "triton-c-compiler",
    "triton gcc",
    "Failed to find C compiler",
    "No working C++ compiler found",
    cause="Triton and torch.compile build a launcher at run time, and there is no compiler for it",
    fix="install gcc, g++ and Python's headers where it runs, or set CC and CXX",
)
no_libcuda = plain(
    "triton-libcuda",
    "triton driver",
    "libcuda.so cannot found",
    "0 active drivers",
    cause="Triton finds no GPU driver",
    fix="run with the GPU passed in (--gpus all); if libcuda.so.1 is there, set TRITON_LIBCUDA_PATH to its folder",
)
resources = plain(
    "triton-resources",
    "triton gpu",
    "out of resource: shared memory, Required: {needed}, Hardware limit: {limit}",
    cause="a Triton kernel asks for {needed} bytes of shared memory, and this card has {limit}",
    fix="lower the block sizes or num_stages",
)


@sign("triton-fp8", "triton arch", "type fp8e4nv not supported", "fp8e4nv data type is not supported")
def fp8(hit: Hit) -> tuple[str, str]:
    first = lookup.first_arch_with("fp8", hit.data)
    return f"a Triton kernel uses FP8, which needs {first} or later", "use bf16 or fp16 on this card"


@sign("triton-cuda", "triton cuda", "Triton only support CUDA 10.0 or higher, but got CUDA version: {version}")
def unknown_ptxas(hit: Hit) -> tuple[str, str]:
    major = hit.values["version"].partition(".")[0]
    return (
        f"this Triton was handed the ptxas of CUDA {hit.values['version']}, and predates CUDA {major}",
        "unset TRITON_PTXAS_PATH, or use a newer torch and triton",
    )


@sign(
    "compile-python",
    "torch python",
    "Dynamo is not supported on Python {version}",
    "torch.compile is not supported on Python {version}",
    "Python {version}+ not yet supported for torch.compile",
)
def compile_python(hit: Hit) -> tuple[str, str]:
    python = hit.values["version"]
    torch = lookup.torch_compiling_on(python, hit.data)
    return (
        f"this torch installs on Python {python}, but its torch.compile does not work there",
        f"use {f'torch {torch} or later' if torch else 'a newer torch'}, or an older Python",
    )


@sign("triton-pin", "triton torch", "torch {release} requires triton=={pin} ... have triton {version}", severity="warn")
def pip_pin(hit: Hit) -> tuple[str, str]:
    release, pin = hit.values["release"], hit.values["pin"]
    return (
        f"torch {release} pins triton {pin}, and {hit.values['version']} is installed, which can break torch.compile",
        f"install triton=={pin}, unless your own kernels need the other",
    )


no_lowering = plain(
    "triton-arch",
    "triton arch gpu",
    "computeCapability not supported",
    "Unsupported conversion from f16 to f16",
    "error: unsupported target: '{gfx}'",
    "Error: PassManager::run failed",
    cause="Triton's compiler gave up on a kernel, most often because this release does not support the card's arch",
    fix="`builder check triton=VERSION gpu=CARD needs=triton` names a release that does; install its torch with it",
)
launcher_build = plain(
    "triton-launcher",
    "triton gcc",
    "cuda_utils.cpython ... returned non-zero exit status",
    "hip_utils.cpython ... returned non-zero exit status",
    cause="Triton could not compile its launcher, which takes gcc, Python.h and the driver's library",
    fix="install Python's headers (python3-dev) and libc6-dev; triton up to 3.5 also needs the name libcuda.so",
)
no_ptxas = plain(
    "triton-tools",
    "triton cuda",
    "Error: Cannot find ptxas",
    cause="this Triton has lost its own ptxas, as when two triton distributions overwrite each other",
    fix="uninstall every triton and install torch's pin, or point TRITON_PTXAS_PATH at a ptxas",
)
no_lld = plain(
    "triton-tools",
    "triton rocm",
    "ld.lld not found. Set 'TRITON_HIP_LLD_PATH'",
    cause="Triton up to 3.4 links AMD kernels with ROCm's ld.lld, and cannot find it",
    fix="point TRITON_HIP_LLD_PATH at it, or use triton 3.5 or later",
)


@sign("triton-driver", "triton driver", "Triton Error ... device kernel image is invalid")
def old_driver(hit: Hit) -> tuple[str, str]:
    return (
        "the driver cannot load what Triton's own ptxas made for this arch: it is of an older CUDA than that ptxas",
        f"update the driver ({lookup.drivers(hit.data)}), or point TRITON_PTXAS_PATH at the ptxas of torch's CUDA",
    )
