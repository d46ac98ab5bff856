"""The headers that repairs add to a compile: what torch, CUDA, CUB and Thrust once had, made of what they have now."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import EPOCH

_FUNCTION = "#if defined(__CUDACC__) || defined(__HIPCC__)\n__host__ __device__\n#endif\ninline"

_TH = """\
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/Exception.h>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace builder_th {
inline std::string format(const char* pattern, ...) {
  char text[2048];
  va_list values;
  va_start(values, pattern);
  vsnprintf(text, sizeof text, pattern, values);
  va_end(values);
  return text;
}

inline bool is_transposed(char op) { return op != 'n' && op != 'N'; }

// op(A), with these rows and columns, of a matrix that is stored by columns.
template <class T>
at::Tensor matrix(char op, const T* data, int64_t rows, int64_t columns, int64_t ld) {
  const int64_t one = 1, down = is_transposed(op) ? ld : one, across = is_transposed(op) ? one : ld;
  return at::from_blob(const_cast<T*>(data), {rows, columns}, {down, across}, c10::CppTypeToScalarType<T>::value);
}

template <class T>
void gemm(char op_a, char op_b, int64_t m, int64_t n, int64_t k, T alpha, const T* a, int64_t lda, const T* b,
          int64_t ldb, T beta, T* c, int64_t ldc) {
  matrix('n', c, m, n, ldc).addmm_(matrix(op_a, a, m, k, lda), matrix(op_b, b, k, n, ldb), beta, alpha);
}

template <class T>
void gemv(char op, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x, int64_t incx, T beta, T* y,
          int64_t incy) {
  const int64_t rows = is_transposed(op) ? n : m, columns = is_transposed(op) ? m : n;
  const auto result = matrix('t', y, rows, 1, incy);
  result.addmm_(matrix(op, a, rows, columns, lda), matrix('t', x, columns, 1, incx), beta, alpha);
}
}  // namespace builder_th

#define THError(...) TORCH_CHECK(false, ::builder_th::format(__VA_ARGS__))
#define THArgCheck(condition, number, ...) \\
  TORCH_CHECK(condition, "invalid argument ", number, ": ", ::builder_th::format(__VA_ARGS__))
#define THAssert(condition) TORCH_CHECK(condition)
#define THAssertMsg(condition, ...) TORCH_CHECK(condition, ::builder_th::format(__VA_ARGS__))
#define THFloatBlas_gemm ::builder_th::gemm<float>
#define THDoubleBlas_gemm ::builder_th::gemm<double>
#define THFloatBlas_gemv ::builder_th::gemv<float>
#define THDoubleBlas_gemv ::builder_th::gemv<double>
"""

# No macro evaluates its THCState: `extern THCState* state;` names a variable that torch no longer has.
_THC = """\
#include <TH/TH.h>
#include <ATen/Context.h>

#ifdef USE_ROCM
#include <ATen/hip/HIPContext.h>
#include <c10/hip/HIPCachingAllocator.h>
#define THCudaCheck(status) C10_HIP_CHECK(status)
#define THCState_getCurrentStream(state) (::c10::hip::getCurrentHIPStream().stream())
#define THCudaMalloc(state, bytes) ::c10::hip::HIPCachingAllocator::raw_alloc(bytes)
#define THCudaFree(state, pointer) ::c10::hip::HIPCachingAllocator::raw_delete(pointer)
#else
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <cuda.h>
#include <cuda_runtime.h>
#define THCudaCheck(status) C10_CUDA_CHECK(status)
#define THCudaCheckWarn(status) C10_CUDA_CHECK_WARN(status)
#define THCublasCheck(status) TORCH_CUDABLAS_CHECK(status)
#define THCState_getCurrentStream(state) (::c10::cuda::getCurrentCUDAStream().stream())
#define THCState_getCurrentStreamOnDevice(state, device) (::c10::cuda::getCurrentCUDAStream(device).stream())
#define THCState_getCurrentBlasHandle(state) ::at::cuda::getCurrentCUDABlasHandle()
#define THCState_getCurrentDeviceProperties(state) ::at::cuda::getCurrentDeviceProperties()
#define THCudaMalloc(state, bytes) ::c10::cuda::CUDACachingAllocator::raw_alloc(bytes)
#define THCudaFree(state, pointer) ::c10::cuda::CUDACachingAllocator::raw_delete(pointer)
#include <THC/THCBlas.h>
#endif

struct THCState;

// Context::lazyInitCUDA() returned the state, and now returns nothing. No macro can take back the `context.` before
// it, so that gets a harmless member, whose result the operator drops.
namespace builder_th {
struct Start {};
inline THCState* operator->*(bool, Start) {
  if (::at::cuda::is_available()) (void)::at::cuda::getCurrentDeviceProperties();  // often called at import
  return nullptr;
}
}  // namespace builder_th
#define lazyInitCUDA() hasCUDA()->*::builder_th::Start{}
#define getTHCState() lazyInitCUDA()
"""

_THC_BLAS = """\
#include <TH/TH.h>
#include <ATen/cuda/CUDAContext.h>
#include <algorithm>
#include <climits>

namespace builder_th {
inline cublasOperation_t operation(char op) { return is_transposed(op) ? CUBLAS_OP_T : CUBLAS_OP_N; }

inline int narrow(int64_t size) {
  TORCH_CHECK(size <= INT_MAX, "cuBLAS takes sizes up to ", INT_MAX);
  return static_cast<int>(size);
}

// THC took any leading dimension for a matrix that is stored as one column. cuBLAS does not.
inline int leading(char op, int64_t rows, int64_t columns, int64_t ld) {
  if (is_transposed(op)) std::swap(rows, columns);
  return narrow(columns <= 1 ? std::max<int64_t>(rows, 1) : ld);
}

template <class T, class Routine, class A, class B, class C, class... Count>
void cublas_gemm(Routine routine, char op_a, char op_b, int64_t m, int64_t n, int64_t k, T alpha, A a, int64_t lda,
                 B b, int64_t ldb, T beta, C c, int64_t ldc, Count... batches) {
  TORCH_CUDABLAS_CHECK(routine(::at::cuda::getCurrentCUDABlasHandle(), operation(op_a), operation(op_b), narrow(m),
                               narrow(n), narrow(k), &alpha, a, leading(op_a, m, k, lda), b, leading(op_b, k, n, ldb),
                               &beta, c, leading('n', m, n, ldc), narrow(batches)...));
}

template <class T, class Routine>
void cublas_gemv(Routine routine, char op, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
                 int64_t incx, T beta, T* y, int64_t incy) {
  TORCH_CUDABLAS_CHECK(routine(::at::cuda::getCurrentCUDABlasHandle(), operation(op), narrow(m), narrow(n), &alpha, a,
                               leading('n', m, n, lda), x, narrow(incx), &beta, y, narrow(incy)));
}
}  // namespace builder_th

#define THCudaBlas_Sgemm(state, ...) ::builder_th::cublas_gemm<float>(cublasSgemm, __VA_ARGS__)
#define THCudaBlas_Dgemm(state, ...) ::builder_th::cublas_gemm<double>(cublasDgemm, __VA_ARGS__)
#define THCudaBlas_SgemmBatched(state, ...) ::builder_th::cublas_gemm<float>(cublasSgemmBatched, __VA_ARGS__)
#define THCudaBlas_DgemmBatched(state, ...) ::builder_th::cublas_gemm<double>(cublasDgemmBatched, __VA_ARGS__)
#define THCudaBlas_Sgemv(state, ...) ::builder_th::cublas_gemv<float>(cublasSgemv, __VA_ARGS__)
#define THCudaBlas_Dgemv(state, ...) ::builder_th::cublas_gemv<double>(cublasDgemv, __VA_ARGS__)
"""

_CUB_FUNCTORS = {
    "Sum": "plus",
    "Difference": "minus",
    "Division": "divides",
    "Equality": "equal_to",
    "Inequality": "not_equal_to",
}
_CUB_LIMITS = """\
#include <cfloat>
namespace cub {
template <class T> struct FpLimits;
template <> struct FpLimits<float> {
  static __host__ __device__ float Max() { return FLT_MAX; }
  static __host__ __device__ float Lowest() { return -FLT_MAX; }
};
template <> struct FpLimits<double> {
  static __host__ __device__ double Max() { return DBL_MAX; }
  static __host__ __device__ double Lowest() { return -DBL_MAX; }
};
}
"""
# With a type, it converts its argument to that type. Its successor never does.
_THRUST_IDENTITY = f"""\
#include <cuda/std/functional>
namespace thrust {{
template <class T = void> struct identity {{
  typedef T argument_type;
  typedef T result_type;
{_FUNCTION} constexpr const T& operator()(const T& x) const {{ return x; }}
}};
template <> struct identity<void> : ::cuda::std::identity {{}};
}}
"""
_CUB_ITERATORS = {
    "Transform": "template <class Value, class Function, class Input, class Offset = ptrdiff_t>\n"
    "using TransformInputIterator = ::thrust::transform_iterator<Function, Input, Value, Value>;",
    "Counting": "template <class Value, class Offset = ptrdiff_t>\n"
    "using CountingInputIterator = ::thrust::counting_iterator<Value>;",
    "Constant": "template <class Value, class Offset = ptrdiff_t>\n"
    "using ConstantInputIterator = ::thrust::constant_iterator<Value>;",
}


def _include(*headers: str) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def _cub_iterator(kind: str) -> str:
    guard = f"BUILDER_CUB_{kind.upper()}_ITERATOR"
    body = _include(f"thrust/iterator/{kind.lower()}_iterator.h") + f"namespace cub {{\n{_CUB_ITERATORS[kind]}\n}}\n"
    return f"#ifndef {guard}\n#define {guard}\n{body}#endif\n"


def _cub_choice(name: str, comparison: str) -> str:
    """Returns cub::Max or cub::Min. Their successors may treat a NaN differently."""
    call = "typename ::std::common_type<A, B>::type operator()(A&& a, B&& b) const"
    body = f"template <class A, class B>\n{_FUNCTION} {call} {{ return b {comparison} a ? b : a; }}"
    return _include("type_traits") + f"namespace cub {{\nstruct {name} {{\n{body}\n}};\n}}\n"


# torch's stand-ins for parts of the standard library, by their namespace and the standard's header.
_NOW_IN_STD = {
    ("c10", "string_view"): "string_view",
    ("c10", "variant"): "variant monostate visit get_if holds_alternative",
    ("c10::guts", "memory"): "make_unique",
    ("c10::guts", "type_traits"): "conjunction disjunction negation bool_constant void_t",
}

# By repair: headers that are gone, under their old names.
REMOVED_HEADERS = {
    "thc": {
        "TH/TH.h": _TH,
        "THC/THC.h": _THC,
        "THC/THCBlas.h": _THC_BLAS,
        **dict.fromkeys(("TH/THGeneral.h", "TH/THBlas.h"), _include("TH/TH.h")),
        **dict.fromkeys(("THC/THCGeneral.h", "THC/THCCachingAllocator.h", "THC/THCStream.h"), _include("THC/THC.h")),
        # Often included and not used. What only they declared stays an error.
        **{
            f"THC/THC{name}": _include("THC/THC.h")
            for name in ("General.hpp", "Numerics.cuh", "Tensor.h", "Tensor.hpp", "TensorMath.h", "ThrustAllocator.cuh")
        },
        **dict.fromkeys(("THH/THH.h", "THH/THHGeneral.h"), _include("THC/THC.h")),  # as hipify renames them
    },
    "moved-header": {
        "ATen/CUDAGeneratorImpl.h": _include("ATen/cuda/CUDAGeneratorImpl.h"),
        "ATen/SparseTensorUtils.h": _include("ATen/native/SparseTensorUtils.h"),
        "ATen/NamedTensorUtils.h": _include("ATen/core/Tensor.h"),  # a use of named tensors stays an error
        **{f"c10/util/complex_{part}.h": _include("c10/util/complex.h") for part in ("math", "utils")},
        "c10/util/variant.h": _include("variant"),
        "ATen/cuda/CUDAGuard.h": _include("c10/cuda/CUDAGuard.h"),
        "ATen/cuda/CUDAStream.h": _include("c10/cuda/CUDAStream.h"),
        **{
            f"c10d/{name}.hpp": _include(f"torch/csrc/distributed/c10d/{name}.hpp")
            for name in ("ProcessGroup", "ProcessGroupNCCL", "ProcessGroupGloo", "Store", "Types", "Utils")
        },
        **{f"nvToolsExt{part}.h": _include(f"nvtx3/nvToolsExt{part}.h") for part in ("", "Cuda", "CudaRt")},
    },
    "cccl-name": {f"cub/iterator/{kind.lower()}_input_iterator.cuh": _cub_iterator(kind) for kind in _CUB_ITERATORS},
}

# By repair: names that are gone, each with its definition. A compile gets only those that it lacks.
REMOVED_NAMES = {
    "renamed-macro": {
        name: f"#define {name}(...) {meaning}\n"
        for name, meaning in {
            "AT_CHECK": "TORCH_CHECK(__VA_ARGS__)",
            "AT_WARN": "TORCH_WARN(__VA_ARGS__)",
            "AT_INDEX_ERROR": "TORCH_CHECK_INDEX(false, __VA_ARGS__)",
            "AT_DISPATCH_ALL_TYPES_AND_HALF": "AT_DISPATCH_ALL_TYPES_AND(::at::ScalarType::Half, __VA_ARGS__)",
            **{
                f"{check}_{test}": f"TORCH_{check}_{test}(__VA_ARGS__)"
                for check in ("CHECK", "DCHECK")
                for test in ("EQ", "NE", "LT", "LE", "GT", "GE", "NOTNULL")
            },
        }.items()
    },
    "thc": {
        "THCCeilDiv": f"template <class T>\n{_FUNCTION} T THCCeilDiv(T a, T b) {{ return (a + b - 1) / b; }}\n",
        "THCRoundUp": f"template <class T>\n{_FUNCTION} T THCRoundUp(T a, T b) {{ return (a + b - 1) / b * b; }}\n",
    },
    "now-in-std": {
        f"{scope}::{name}": _include(header) + f"namespace {scope} {{ using std::{name}; }}\n"
        for (scope, header), names in _NOW_IN_STD.items()
        for name in names.split()
    },
    "cuda-name": {
        f"cudaThread{old}": f"#define cudaThread{old} cudaDevice{'Reset' if old == 'Exit' else old}\n"
        for old in ("Synchronize", "Exit", "SetLimit", "GetLimit", "SetCacheConfig", "GetCacheConfig")
    },
    "cccl-name": {
        **{
            f"cub::{old}": _include("cuda/std/functional")
            + f"namespace cub {{ using {old} = ::cuda::std::{new}<>; }}\n"
            for old, new in _CUB_FUNCTORS.items()
        },
        "cub::Max": _cub_choice("Max", ">"),
        "cub::Min": _cub_choice("Min", "<"),
        **{f"cub::{kind}InputIterator": _cub_iterator(kind) for kind in _CUB_ITERATORS},
        "cub::FpLimits": _CUB_LIMITS,
        "cub::Int2Type": "namespace cub { template <int N> struct Int2Type { enum { VALUE = N }; }; }\n",
        "cub::DivideAndRoundUp": f"namespace cub {{\ntemplate <class N, class D>\n{_FUNCTION} constexpr N "
        "DivideAndRoundUp(N n, D d) { return static_cast<N>(n / d + (n % d != 0)); }\n}\n",
        "CUB_MAX": "#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))\n",
        "CUB_MIN": "#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))\n",
        "thrust::identity": _THRUST_IDENTITY,
        "cub::CTA_SYNC": "namespace cub { __device__ __forceinline__ void CTA_SYNC() { __syncthreads(); } }\n",
        "cub::WARP_SYNC": "namespace cub {\n"
        "__device__ __forceinline__ void WARP_SYNC(unsigned mask) { __syncwarp(mask); }\n}\n",
        "cub::LaneId": "namespace cub {\n__device__ __forceinline__ unsigned LaneId() {\n"
        '  unsigned lane;\n  asm("mov.u32 %0, %%laneid;" : "=r"(lane));\n  return lane;\n}\n}\n',
        "thrust::unary_function": "namespace thrust {\ntemplate <class A, class R>\n"
        "struct unary_function { typedef A argument_type; typedef R result_type; };\n}\n",
        "thrust::binary_function": "namespace thrust {\ntemplate <class A, class B, class R>\n"
        "struct binary_function {\n  typedef A first_argument_type; typedef B second_argument_type;\n"
        "  typedef R result_type;\n};\n}\n",
    },
}

# CUB's device-wide algorithms whose last parameter was `bool debug_synchronous`.
_SORTS = "SortKeys SortKeysDescending SortPairs SortPairsDescending"
CUB_ALGORITHMS = {
    "DeviceScan": "ExclusiveSum ExclusiveScan InclusiveSum InclusiveScan",
    "DeviceReduce": "Reduce Sum Min Max ReduceByKey",
    "DeviceSegmentedReduce": "Reduce Sum Min Max",
    "DeviceRadixSort": _SORTS,
    "DeviceSegmentedRadixSort": _SORTS,
    "DeviceSelect": "Flagged If Unique",
    "DevicePartition": "Flagged If",
    "DeviceHistogram": "HistogramEven HistogramRange",
    "DeviceRunLengthEncode": "Encode NonTrivialRuns",
}


def _with_debug_synchronous(struct: str) -> tuple[str, str]:
    """Returns the name and text of a header that shadows CUB's, and lets a call end in a stream and a bool."""
    header = f"cub/device/{re.sub('(?<=.)(?=[A-Z])', '_', struct).lower()}.cuh"
    members = []
    for function in CUB_ALGORITHMS[struct].split():
        members.append(f"using {struct}::{function};")
        for numbers in map(range, range(4, 13)):
            types, parameters = ("".join(map(each.format, numbers)) for each in ("class A{0}, ", "A{0}&& a{0}, "))
            members += [
                f"template <{types}class Flag, class = ::std::enable_if_t<::std::is_same_v<Flag, bool>>>",
                f"CUB_RUNTIME_FUNCTION __forceinline__ static cudaError_t {function}({parameters}cudaStream_t s, Flag)",
                f"{{ return {struct}::{function}({''.join(f'a{number}, ' for number in numbers)}s); }}",
            ]
    lines = [f"#include_next <{header}>", "#include <type_traits>", "CUB_NAMESPACE_BEGIN"]
    lines += [f"struct Old{struct} : {struct} {{", *members, "};", "CUB_NAMESPACE_END", f"#define {struct} Old{struct}"]
    return f"cub-debug/{struct}/{header}", "\n".join([*lines, ""])


DISPATCH_HEADER = "dispatch-type.h"
# nvcc includes the toolkit's atomics before any forced header, so a flag hides them, and this brings them back.
_OWN_ATOMIC = """\
#pragma once
#if defined(__CUDA_ARCH__) && !defined(BUILDER_OWN_ATOMIC)
#undef __SM_60_ATOMIC_FUNCTIONS_H__
#include <sm_60_atomic_functions.h>
#else
static __device__ double atomicAdd(double*, double);  // for the headers that come before the project's definition
#endif
"""
ATOMIC_HEADER = "own-atomic.h"
_MEMORY_LOCATION = """\
#pragma once
#include <cuda_runtime_api.h>
inline cudaMemLocation builder_location_of(int device) {
  cudaMemLocation place{};
  place.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  place.id = device == cudaCpuDeviceId ? 0 : device;
  return place;
}
inline cudaError_t cudaMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(start, bytes, advice, builder_location_of(device));
}
inline cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, int device, cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(start, bytes, builder_location_of(device), 0, stream);
}
"""
LOCATION_HEADER = "memory-location.h"
# libstdc++ calls __to_address there without `std::`. Under another name, the call cannot find libcu++'s as well.
_TO_ADDRESS = """\
#pragma once
#include <bits/ptr_traits.h>
namespace std {
template <class P> constexpr auto __builder_to_address(const P& p) noexcept { return std::__to_address(p); }
}
#define __to_address __builder_to_address
#include_next <bits/shared_ptr_base.h>
#undef __to_address
"""
LERP_FOLDER, TO_ADDRESS_FOLDER = "global-lerp", "to-address"
_OTHERS = {
    LOCATION_HEADER: _MEMORY_LOCATION,
    f"{TO_ADDRESS_FOLDER}/bits/shared_ptr_base.h": _TO_ADDRESS,
    ATOMIC_HEADER: _OWN_ATOMIC,
    DISPATCH_HEADER: "#pragma once\nnamespace detail {\ntemplate <class Type>\n"
    "inline auto scalar_type(const Type& type) -> decltype(type.scalarType()) { return type.scalarType(); }\n}\n",
    # From C++20 on, <math.h> has `using std::lerp;`. This turns that line into one that it has anyway.
    f"{LERP_FOLDER}/math.h": "#include <cmath>\n#define lerp abs\n#include_next <math.h>\n#undef lerp\n",
}


def header_of_name(name: str) -> str:
    return f"names/{name.replace('::', '-')}.h"


def write_headers(folder: Path) -> None:
    """Writes all headers under `folder`, with the fixed time that `-lineinfo` then records."""
    files = {f"{repair}/{name}": text for repair, texts in REMOVED_HEADERS.items() for name, text in texts.items()}
    files.update({header_of_name(name): text for texts in REMOVED_NAMES.values() for name, text in texts.items()})
    files.update(map(_with_debug_synchronous, CUB_ALGORITHMS))
    for name, text in {**{name: f"#pragma once\n{text}" for name, text in files.items()}, **_OTHERS}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        os.utime(folder / name, (EPOCH, EPOCH))
