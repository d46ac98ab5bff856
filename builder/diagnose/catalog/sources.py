"""Source code that was written for another release of the toolkit or of torch."""

import re

from builder.diagnose import lookup
from builder.diagnose.signs import Hit, plain, sign

# A name by its start, and the feature that it belongs to.
_FEATURE_NAMES = (
    (r"(__)?nv_fp8|__NV_E[45]M[23]|CUDA_R_8F_E|CUBLASLT_MATMUL_DESC_[A-D]_SCALE_POINTER", "fp8"),
    (r"(__)?nv_fp4|CUDA_R_4F_E", "fp4"),
    (r"(__)?nv_bfloat16|__\w*bfloat16", "bf16"),
)
_TOOLKIT_NAME = re.compile(r"cuda[A-Z]|cu[A-Z]|CU[a-z_]|CUDA_|cublas|CUBLAS|cusparse|CUSPARSE|cudnn|CUDNN|nccl[A-Z]")
_HIP_NAME = re.compile(r"_*hip(blas|sparse|solver|[A-Z_])|HIP(BLAS)?_|rocblas_")
_OLD_TORCH_NAME = re.compile(r"AT_CHECK$|THC\w|THCuda")


@sign(
    "undeclared-name",
    "cuda rocm torch",
    "error: identifier '{name}' is undefined",
    "error: '{name}' was not declared in this scope",
    "error: '{name}' does not name a type",
    "error: unknown type name '{name}'",
    "error: use of undeclared identifier '{name}'",
)
def undeclared(hit: Hit) -> tuple[str, str] | None:
    """Any other name is a mistake in the project's own code, which the compiler has already said best."""
    name = hit.values["name"]
    if feature := next((feature for start, feature in _FEATURE_NAMES if re.match(start, name)), None):
        arch = lookup.first_arch_with(feature, hit.data)
        cuda = lookup.first_cuda_for(arch, hit.data)
        return (
            f"{name} is a part of {feature}, which this toolkit or one of the archs lacks",
            f"use CUDA {cuda} or later, include cuda_{feature}.h, and compile only for {arch} and later",
        )
    if _OLD_TORCH_NAME.match(name):
        return f"{name} has been removed from torch", "port the code to ATen and TORCH_CHECK, or use an older torch"
    for pattern, toolkit in ((_TOOLKIT_NAME, "CUDA"), (_HIP_NAME, "ROCm")):
        if pattern.match(name):
            return (
                f"these headers have no {name}: the code is written for another {toolkit} release, or lacks an include",
                f"use the {toolkit} version that the project names, and keep other toolkits off the include path",
            )
    return None


torch_api = plain(
    "torch-api",
    "torch",
    "DeprecatedTypeProperties' to 'c10::ScalarType'",
    cause="the code passes tensor.type() to an AT_DISPATCH macro, which this torch no longer takes",
    fix="write tensor.scalar_type() there, or use an older torch",
)
cccl_api = plain(
    "cccl-api",
    "cuda",
    "namespace 'thrust' has no member '{name}'",
    "namespace 'cub' has no member '{name}'",
    cause="this toolkit's Thrust or CUB has removed {name}, or no longer includes its header by the way",
    fix="include the header that declares it, or use the CUDA version that the project names",
)
warp_mask = plain(
    "wavefront-mask",
    "rocm arch",
    "The mask must be a 64-bit integer",
    cause="the code passes CUDA's 32-bit lane mask to a HIP warp function, and a wavefront can have 64 lanes",
    fix="make the mask an unsigned long long when __HIP_PLATFORM_AMD__ is defined",
)
defined_twice = plain(
    "defined-twice",
    "gcc",
    "multiple definition of '{text}'",
    "error: duplicate symbol: {text}",
    cause="{text} is defined in more than one object",
    fix="make a definition in a header inline or static; old C code needs -fcommon from gcc 10",
)
