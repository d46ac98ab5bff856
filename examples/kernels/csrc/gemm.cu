// BLAS is column-major, so it is asked for transpose(c)[n, m] = transpose(B) * A, where B[k, n] and A[k, m] are the
// bytes of b and a as they are. That is the "TN" layout, the only one that FP8 has on Ada and Hopper.
#include <map>
#include <memory>
#include <type_traits>

#include "gpu.h"

#ifdef __HIP__
#include <hipblas/hipblas.h>
#else
#include <cublasLt.h>
#endif

#define BLAS_CHECK(call)                                                                                \
  do {                                                                                                  \
    if (const int status = (call)) throw std::runtime_error(#call ": status " + std::to_string(status)); \
  } while (0)

namespace demo {
namespace {

// A handle belongs to the device on which it was made, and destroying one synchronises: they are kept.
template <typename Handle, typename Status>
Handle current_handle(Status (*create)(Handle*)) {
  thread_local std::map<int, Handle> handles;
  int device = 0;
  check(GPU(GetDevice)(&device), "gemm");
  Handle& handle = handles[device];
  if (!handle) BLAS_CHECK(create(&handle));
  return handle;
}

}  // namespace

#ifdef __HIP__

// hipBLAS serves every AMD card, which hipBLASLt does not. It has no FP8.
bool built_with_fp8() { return false; }

void gemm(const void* a, const void* b, float* c, Shape shape, bool fp8, Workspace, Stream stream) {
  if (fp8) throw std::runtime_error("gemm: built without FP8");
  const auto [m, n, k] = shape;
  const float one = 1.0f, zero = 0.0f;
  const hipblasHandle_t handle = current_handle(hipblasCreate);
  BLAS_CHECK(hipblasSetStream(handle, native(stream)));
  BLAS_CHECK(hipblasSgemm(handle, HIPBLAS_OP_T, HIPBLAS_OP_N, n, m, k, &one, static_cast<const float*>(b), k,
                          static_cast<const float*>(a), k, &zero, c, n));
}

#else

namespace {

template <typename Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, cublasStatus_t (*)(Pointer)>;

Owned<cublasLtMatrixLayout_t> layout(cudaDataType type, int rows, int columns) {
  cublasLtMatrixLayout_t made;
  BLAS_CHECK(cublasLtMatrixLayoutCreate(&made, type, rows, columns, rows));
  return {made, cublasLtMatrixLayoutDestroy};
}

Owned<cublasLtMatmulDesc_t> first_operand_transposed() {
  cublasLtMatmulDesc_t made;
  BLAS_CHECK(cublasLtMatmulDescCreate(&made, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  Owned<cublasLtMatmulDesc_t> owned{made, cublasLtMatmulDescDestroy};
  const cublasOperation_t transpose = CUBLAS_OP_T;
  BLAS_CHECK(cublasLtMatmulDescSetAttribute(made, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose));
  return owned;
}

Owned<cublasLtMatmulPreference_t> within(uint64_t workspace_bytes) {
  cublasLtMatmulPreference_t made;
  BLAS_CHECK(cublasLtMatmulPreferenceCreate(&made));
  Owned<cublasLtMatmulPreference_t> owned{made, cublasLtMatmulPreferenceDestroy};
  BLAS_CHECK(cublasLtMatmulPreferenceSetAttribute(made, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                                  sizeof workspace_bytes));
  return owned;
}

cudaDataType input_type(bool fp8) {
  if (!fp8) return CUDA_R_32F;
#if BUILDER_HAS_FP8
  return CUDA_R_8F_E4M3;  // with no scale pointers set, both scales are 1
#else
  throw std::runtime_error("gemm: built without FP8");
#endif
}

}  // namespace

bool built_with_fp8() { return BUILDER_HAS_FP8; }

void gemm(const void* a, const void* b, float* c, Shape shape, bool fp8, Workspace workspace, Stream stream) {
  const cublasLtHandle_t handle = current_handle(cublasLtCreate);
  const auto operation = first_operand_transposed();
  const auto b_layout = layout(input_type(fp8), shape.k, shape.n);
  const auto a_layout = layout(input_type(fp8), shape.k, shape.m);
  const auto c_layout = layout(CUDA_R_32F, shape.n, shape.m);

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  BLAS_CHECK(cublasLtMatmulAlgoGetHeuristic(handle, operation.get(), b_layout.get(), a_layout.get(), c_layout.get(),
                                            c_layout.get(), within(workspace.bytes).get(), 1, &best, &found));
  if (found == 0) throw std::runtime_error("gemm: cuBLASLt has no algorithm for this shape and type on this card");

  const float one = 1.0f, zero = 0.0f;
  BLAS_CHECK(cublasLtMatmul(handle, operation.get(), &one, b, b_layout.get(), a, a_layout.get(), &zero, c,
                            c_layout.get(), c, c_layout.get(), &best.algo, workspace.data, workspace.bytes,
                            native(stream)));
}

#endif

}  // namespace demo
