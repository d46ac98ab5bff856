"""Errors at run time: the driver, the card, and the BLAS and collective libraries."""

from builder.arch import Arch
from builder.diagnose import lookup
from builder.diagnose.signs import Hit, plain, sign


@sign(
    "torch-lacks-arch",
    "torch gpu",
    "with CUDA capability {sm} is not compatible with the current PyTorch",
    "which is of cuda capability {capability}. PyTorch no longer supports",
    "which is of cuda capability {capability}. Minimum and Maximum",
    "which is of compute capability (CC) {capability}",
)
def torch_lacks_arch(hit: Hit) -> tuple[str, str]:
    return f"this build of torch has no kernels for the card's arch, {hit.arch}", lookup.torch_for(hit.arch, hit.data)


no_gfx = plain(
    "no-gfx-code",
    "arch gpu",
    "HIP error: invalid device function",
    "hipErrorInvalidDeviceFunction",
    "hipErrorNoBinaryForGpu",
    "HSA_STATUS_ERROR_INVALID_ISA",
    "HIP error: no kernel image is available for execution",
    "HIP error: shared object initialization failed",
    "Unable to find code object for all current devices",
    cause="a binary holds no code for this card's gfx target",
    fix="rebuild with the target that rocminfo shows in PYTORCH_ROCM_ARCH or `arch`; "
    "if it is torch that lacks it, use a newer ROCm build, or HSA_OVERRIDE_GFX_VERSION within one family",
)
no_kernel = plain(
    "no-kernel-image",
    "arch gpu",
    "no kernel image is available for execution",
    "cudaErrorNoKernelImageForDevice",
    "CUDA_ERROR_NO_BINARY_FOR_GPU",
    "CUDA error: invalid device function",
    "device kernel image is invalid",
    "CUBLAS_STATUS_ARCH_MISMATCH",
    "CUDNN_STATUS_ARCH_MISMATCH",
    "CUDA error: named symbol not found",
    "Cuda failure 'invalid device function'",
    "cudaErrorInvalidDeviceFunction",
    cause="a binary, the project's or torch's, holds no code for this card's arch",
    fix="rebuild with the card's arch in TORCH_CUDA_ARCH_LIST or `arch`: `builder doctor` names the card's arch, "
    "and `builder audit` those of a wheel",
)
ptx_toolchain = plain(
    "driver-ptx",
    "driver cuda",
    "the provided PTX was compiled with an unsupported toolchain",
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    "cudaErrorUnsupportedPtxVersion",
    "a PTX JIT compilation failed",
    cause="the driver has to compile PTX from a toolkit that is newer than it is",
    fix="build machine code for this card's arch, or update the driver, or use an older CUDA",
)


@sign(
    "driver-too-old",
    "driver cuda",
    "driver on your system is too old (found version {number})",
    "unsatisfied condition: cuda>={version}",
    "CUDA driver version is insufficient for CUDA runtime version",
    "cudaErrorInsufficientDriver",
)
def old_driver(hit: Hit) -> tuple[str, str]:
    if (number := hit.values.get("number", "")).isdecimal():
        most = f"{int(number) // 1000}.{int(number) % 1000 // 10}"
        return (
            f"the driver supports CUDA {most}, and torch was built for a newer one",
            f"install a cu{most.partition('.')[0]}x build of torch, or update the driver ({lookup.drivers(hit.data)})",
        )
    if cuda := hit.values.get("version"):
        driver = lookup.driver_of(cuda, hit.data)
        return (
            f"the image asks for a driver of CUDA {cuda}, and this host's is older",
            f"update the driver{f' to {driver} or later' if driver else ''}, or use an image with an older CUDA",
        )
    return (
        "the driver is older than the CUDA runtime, or a container was started without the GPU",
        f"update the driver ({lookup.drivers(hit.data)}), or build with an older CUDA",
    )


driver_mismatch = plain(
    "driver-mismatch",
    "driver",
    "Driver/library version mismatch",
    "system has unsupported display driver",
    "forward compatibility was attempted on non supported HW",
    cause="the driver's kernel module and its libraries are of different versions",
    fix="reboot after a driver update; in a container, take any cuda-compat folder off the library path",
)
no_gpu = plain(
    "no-gpu",
    "driver gpu",
    "Error: Found no NVIDIA driver on your system",
    "Error: No CUDA GPUs are available",
    "Error: No HIP GPUs are available",
    "no CUDA-capable device is detected",
    "no ROCm-capable device is detected",
    "couldn't communicate with the NVIDIA driver",
    "libcuda.so.1: cannot open shared object file",
    "libnvidia-ml.so.1: cannot open shared object file",
    "nvml error: driver not loaded",
    "Failed to initialize NVML: Unknown Error",
    "CUDA driver initialization failed",
    "CUDA unknown error - this may be due to an incorrectly set up environment",
    cause="no GPU or driver is visible",
    fix="pass the GPU in (`builder run`, or --gpus all), and check CUDA_VISIBLE_DEVICES and the driver",
)
kfd = plain(
    "kfd-access",
    "driver gpu",
    "Unable to open /dev/kfd",
    "ROCk module is NOT loaded",
    cause="AMD's GPU device cannot be opened",
    fix="load amdgpu and join the render and video groups; a container needs --device /dev/kfd --device /dev/dri",
)
container_toolkit = plain(
    "container-toolkit",
    "driver",
    "could not select device driver",
    "unresolvable CDI devices",
    "unknown or invalid runtime name: nvidia",
    cause="the container engine cannot pass GPUs in",
    fix="install nvidia-container-toolkit; run `nvidia-ctk runtime configure` (Podman: `nvidia-ctk cdi generate`)",
)


@sign("fp8-arch", "arch gpu library", "compute capability {version} ... required for FP8 execution")
def fp8_arch(hit: Hit) -> tuple[str, str]:
    first = Arch(lookup.first_arch_with("fp8", hit.data))
    cuda = lookup.cuda_for_feature("fp8", first, hit.data)
    if hit.values["version"].startswith("9"):
        return (
            f"this TransformerEngine runs FP8 only on sm_90, although {first} has the hardware",
            f"on {first}, use TransformerEngine 0.7 or later with CUDA {cuda} or later; older cards have no FP8",
        )
    return f"FP8 needs {first} or later, and this card is older", f"use bf16, or {first} with CUDA {cuda} or later"


@sign("fp8-cublas", "cublas cuda", "CublasLt version {version} ... or higher required")
def fp8_cublas(hit: Hit) -> tuple[str, str]:
    cublas = hit.values["version"]
    cuda = lookup.cuda_for_cublas(cublas, hit.data)
    return (
        f"this needs cuBLASLt {cublas}, and the one that was loaded is older; that can be torch's, not the toolkit's",
        f"use {f'CUDA {cuda} or later' if cuda else 'a newer CUDA'}, and a torch built with it; "
        "`builder doctor` shows which cuBLASLt loads",
    )


@sign("fp8-cuda", "cuda torch", "Cuda version {version} or higher required for FP8")
def fp8_cuda(hit: Hit) -> tuple[str, str]:
    cuda = hit.values["version"]
    return (
        f"FP8 on this card needs a torch built with CUDA {cuda} or later",
        f"install {lookup.torch_build_for(cuda, hit.data)}, or a later one",
    )


@sign("fp8-arch", "arch gpu", "_scaled_mm is only supported on")
def scaled_mm(hit: Hit) -> tuple[str, str]:
    return f"FP8 needs {lookup.first_arch_with('fp8', hit.data)} or later, or an MI300", "use bf16 on this card"


@sign(
    "bf16-arch",
    "arch gpu",
    "Device does not support bfloat16",
    "Bfloat16 is only supported on GPUs with compute capability",
    "Your setup doesn't support bf16",
)
def bf16(hit: Hit) -> tuple[str, str]:
    return f"bf16 needs {lookup.first_arch_with('bf16', hit.data)} or later", "use fp16 or fp32 on this card"


turing = plain(
    "tensor-cores",
    "arch gpu",
    "Tensor Core operations must be run on a machine with compute capability at least {capability}",
    cause="the code needs the tensor cores of sm_{capability} or later, and the card or the compiled arch is older",
    fix="build for the card's own arch (TCNN_CUDA_ARCHITECTURES); on an older card use CutlassMLP, not FullyFusedMLP",
)
fused_mlp = plain(
    "tensor-cores",
    "arch gpu",
    "FullyFusedMLP is not supported for the selected architecture {capability}",
    cause="tiny-cuda-nn's fused network needs sm_75 or later, and the lowest arch built for is sm_{capability}",
    fix="accept the slower CutlassMLP, or leave the older archs out of TCNN_CUDA_ARCHITECTURES",
    severity="warn",
)
flash_attention = plain(
    "library-arch",
    "library gpu",
    "FlashAttention only supports Ampere GPUs or newer",
    cause="flash-attention needs sm_80 or later",
    fix="on this card use torch's scaled_dot_product_attention",
)


@sign(
    "hipblaslt-arch",
    "arch gpu",
    "Attempting to use hipBLASLt on a unsupported architecture",
    "Attempting to use hipBLASLt on an unsupported architecture",
    "rocblaslt error: Cannot read",
    "rocblaslt error: Could not load",
    "HIPBLAS_STATUS_NOT_SUPPORTED",
)
def hipblaslt(hit: Hit) -> tuple[str, str]:
    return "hipBLASLt has no kernels for this gfx target or call", "set TORCH_BLAS_PREFER_HIPBLASLT=0 to use hipBLAS"


@sign("rocblas-arch", "arch gpu rocm", "rocBLAS error: Cannot read", "rocBLAS error: Could not initialize Tensile")
def rocblas(hit: Hit) -> tuple[str, str]:
    target = hit.near(r"(?s)(?:GPU.{0,90}?arch.{0,90}?|TensileLibrary_(?:lazy_)?)(gfx\d[0-9a-f]{2,3})")
    rocm = target and lookup.rocm_for(Arch(target), hit.data)
    return (
        f"this rocBLAS has no Tensile kernels for {target or 'the gfx target of this card'}",
        (f"use ROCm {rocm} or later and its torch" if rocm else "use a ROCm that supports the card")
        + ", or set HSA_OVERRIDE_GFX_VERSION to a supported target of the same family",
    )


gpu_memory = plain(
    "gpu-memory",
    "gpu",
    "CUDA out of memory",
    "HIP out of memory",
    "CUDA error: out of memory",
    "HIP error: out of memory",
    "cudaErrorMemoryAllocation",
    "CUDA_ERROR_OUT_OF_MEMORY",
    "hipErrorOutOfMemory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "HIPBLAS_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_ALLOC_FAILED",
    "HSA_STATUS_ERROR_OUT_OF_RESOURCES",
    "Triton Error [CUDA]: out of memory",
    cause="the GPU ran out of memory",
    fix="use a smaller batch or model, and check for other processes on the card",
)
cublas_start = plain(
    "cublas-init",
    "cublas gpu",
    "CUBLAS_STATUS_NOT_INITIALIZED",
    cause="cuBLAS could not start: the GPU's memory is full, or libcublas and libcublasLt are of different versions",
    fix="free GPU memory, and take other CUDA toolkits off LD_LIBRARY_PATH; `builder doctor` shows which one loads",
)
cublas_call = plain(
    "cublas-call",
    "cublas arch",
    "CUBLAS_STATUS_NOT_SUPPORTED",
    "CUBLAS_STATUS_INVALID_VALUE",
    "CUBLAS_STATUS_EXECUTION_FAILED",
    "CUBLAS_STATUS_INTERNAL_ERROR",
    cause="cuBLAS refused a call: this arch or this cuBLAS lacks the data type, the shapes are wrong, "
    "or another toolkit's cuBLAS was loaded",
    fix="`builder check gpu=CARD needs=fp8` (or bf16) judges the type; unset LD_LIBRARY_PATH to get torch's own cuBLAS",
)
cudnn_version = plain(
    "cudnn-version",
    "torch cuda",
    "cuDNN version incompatibility",
    "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH",
    "CUDNN_STATUS_VERSION_MISMATCH",
    cause="the cuDNN that was loaded is not the one that torch was built with",
    fix="take the other cuDNN off LD_LIBRARY_PATH",
)
nccl = plain(
    "nccl",
    "gpu driver",
    "ncclSystemError",
    "ncclUnhandledCudaError",
    "NCCL error: unhandled system error",
    "NCCL error: unhandled cuda error",
    cause="NCCL could not set up its transport",
    fix="give a container --ipc host or a larger --shm-size; NCCL_DEBUG=INFO names the call that failed",
)
illegal_access = plain(
    "kernel-fault",
    "gpu",
    "an illegal memory access was encountered",
    "Memory access fault by GPU node",
    "error: device-side assert triggered",
    cause="a kernel went out of bounds or failed an assertion",
    fix="find it with CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer; on AMD, with AMD_SERIALIZE_KERNEL=3",
)
launch_resources = plain(
    "launch-resources",
    "arch gpu",
    "too many resources requested for launch",
    cause="a kernel's block needs more registers than this card has",
    fix="launch fewer threads in a block, or give the kernel __launch_bounds__",
)
device_number = plain(
    "device-number",
    "gpu",
    "error: invalid device ordinal",
    "Duplicate GPU detected",
    cause="a process asked for a GPU that is not visible, or two ranks took the same one",
    fix="start at most one rank for each GPU, and check CUDA_VISIBLE_DEVICES",
)
forked = plain(
    "forked",
    "torch",
    "Cannot re-initialize CUDA in forked subprocess",
    cause="a process was forked after it had used the GPU",
    fix="use multiprocessing's spawn start method",
)
fabric = plain(
    "fabric-manager",
    "driver gpu",
    "Error 802: system not yet initialized",
    "cudaErrorSystemNotReady",
    cause="on a host with NVSwitch, the fabric manager is not running or is of another version than the driver",
    fix="install nvidia-fabricmanager of the driver's exact version, and start it",
)
atomics = plain(
    "pcie-atomics",
    "rocm gpu",
    "the operation cannot be performed in the present state",
    cause="ROCm could not start a kernel, most often because the card's slot or virtual machine has no PCIe atomics",
    fix="move the card to a slot on the CPU's own lanes; AMD_LOG_LEVEL=1 confirms the cause",
)
