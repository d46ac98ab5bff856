"""Kernel libraries at run time: cuDNN, MIOpen, NVRTC, CUTLASS, TensorRT, xFormers and bitsandbytes."""

from builder.diagnose.signs import Hit, plain, sign

cudnn_start = plain(
    "cudnn-init",
    "torch cuda gpu",
    "CUDNN_STATUS_NOT_INITIALIZED",
    "CUDNN_STATUS_INTERNAL_ERROR",
    "CUDNN_STATUS_EXECUTION_FAILED",
    "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED",
    "was unable to find an engine to execute this computation",
    "Unable to find a valid cuDNN algorithm",
    cause="cuDNN failed: the GPU's memory is full, or the cuDNN that was loaded does not fit this torch or card",
    fix="free GPU memory, and take other copies of cuDNN and CUDA off LD_LIBRARY_PATH",
)
miopen = plain(
    "miopen",
    "rocm gpu",
    "miopenStatusUnknownError",
    "miopenStatusInternalError",
    cause="MIOpen could not compile or store a kernel for this gfx target",
    fix="point MIOPEN_USER_DB_PATH at an empty, writable folder; install libstdc++-dev; use a ROCm that has the card",
)
hipblas_call = plain(
    "hipblas-call",
    "rocm gpu",
    "HIPBLAS_STATUS_INTERNAL_ERROR",
    "HIPBLAS_STATUS_INVALID_VALUE",
    "HIPBLAS_STATUS_NOT_INITIALIZED",
    "rocblas_status_internal_error",
    "rocblas_status_arch_mismatch",
    cause="hipBLAS or rocBLAS refused a call: it has no kernel for this gfx target and type, or the shapes are wrong",
    fix="try TORCH_BLAS_PREFER_HIPBLASLT=0; `builder check rocm=VERSION gpu=CARD` says whether ROCm has the card",
)
nvrtc_arch = plain(
    "nvrtc-arch",
    "torch cuda gpu",
    "invalid value for --gpu-architecture",
    cause="the NVRTC that compiles kernels at run time, usually torch's own, predates this card's arch",
    fix="install a torch built with a newer CUDA: `builder check torch=VERSION gpu=CARD` names one",
)
nvrtc_builtins = plain(
    "missing-library",
    "cuda torch",
    "failed to open libnvrtc-builtins.so.{version}",
    cause="NVRTC cannot find libnvrtc-builtins of its own release, CUDA {version}",
    fix="install cuda-nvrtc {version}, and put its folder before any other toolkit's on LD_LIBRARY_PATH",
)
arch_conditional = plain(
    "needs-arch-suffix",
    "arch",
    "Arch conditional MMA instruction used without targeting",
    cause="CUTLASS's kernel needs a target with the `a` suffix, and was compiled for the plain one",
    fix="compile for sm_90a, sm_100a or sm_120a; `needs: [wgmma]` drops the cells that lack it on Hopper",
)
no_attention = plain(
    "no-attention-kernel",
    "library gpu torch",
    "no kernel found to launch",
    "No operator found for 'memory_efficient_attention",
    "No available kernel. Aborting execution",
    cause="no attention kernel fits this card's arch and data type, or the library was built for another torch",
    fix="use fp16 in place of bf16 before sm_80, and rebuild the library for this torch and arch",
)
xformers = plain(
    "torch-abi",
    "library torch",
    "xFormers can't load C++/CUDA extensions",
    cause="xFormers was built for another torch, CUDA or Python",
    fix="install it from the same index as torch, or rebuild it against the installed torch",
)
bitsandbytes = plain(
    "library-cuda",
    "library cuda",
    "CUDA Setup failed despite GPU being available",
    cause="bitsandbytes has no binary for torch's CUDA version, or cannot find that CUDA's libraries",
    fix="update bitsandbytes, or rebuild it with torch's CUDA; `python -m bitsandbytes` names what is missing",
)
tensorrt = plain(
    "library-arch",
    "library gpu",
    "Target GPU SM {capability} is not supported by this TensorRT release",
    cause="this TensorRT has no kernels for sm_{capability}",
    fix="use a later TensorRT for a new card; 10.4 is the last one for sm_70",
)


@sign("library-arch", "library gpu", "Minimum capability: {needed_capability}. Current capability: {capability}")
def least_capability(hit: Hit) -> tuple[str, str]:
    needed = f"sm_{hit.values['needed_capability'].replace('.', '')}"
    return f"this method needs {needed} or later, and the card is {hit.arch}", f"use another method, or {needed}"
