// Checks arguments, and hands raw pointers to the kernels. On ROCm, torch translates this file to HIP.
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

#include <climits>
#include <cmath>
#include <cstdint>

#include "collectives.h"
#include "kernels.h"

namespace {

constexpr int64_t kWorkspaceBytes = 32 << 20;

demo::Stream current_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

// A slice can be contiguous and still start where tensor cores and BLAS cannot load from.
at::Tensor aligned(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.numel() <= INT_MAX, "the tensor is too large");
  const at::Tensor dense = tensor.contiguous();
  return reinterpret_cast<std::uintptr_t>(dense.data_ptr()) % 256 == 0 ? dense : dense.clone();
}

void check_rms_norm(const at::Tensor& x, const at::Tensor& weight) {
  TORCH_CHECK(x.dim() == 2 && weight.dim() == 1 && x.size(1) == weight.size(0), "expected x[r, c] and weight[c]");
  TORCH_CHECK(x.scalar_type() == at::kFloat && weight.scalar_type() == at::kFloat, "expected float32");
  TORCH_CHECK(x.device() == weight.device(), "x and weight are on different devices");
}

at::Tensor rms_norm_cpu(const at::Tensor& x, const at::Tensor& weight, double eps) {
  check_rms_norm(x, weight);
  at::Tensor out = at::empty(x.sizes(), x.options());
  const auto in = x.accessor<float, 2>();
  const auto weights = weight.accessor<float, 1>();
  auto result = out.accessor<float, 2>();
  for (int64_t r = 0; r < x.size(0); ++r) {
    double sum = 0;
    for (int64_t c = 0; c < x.size(1); ++c) sum += in[r][c] * in[r][c];
    const double scale = 1 / std::sqrt(sum / x.size(1) + eps);
    for (int64_t c = 0; c < x.size(1); ++c) result[r][c] = in[r][c] * scale * weights[c];
  }
  return out;
}

at::Tensor rms_norm_gpu(const at::Tensor& x, const at::Tensor& weight, double eps) {
  check_rms_norm(x, weight);
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor out = at::empty(x.sizes(), x.options());
  if (out.numel() == 0) return out;
  demo::rms_norm(aligned(x).data_ptr<float>(), aligned(weight).data_ptr<float>(), out.data_ptr<float>(), x.size(0),
                 x.size(1), eps, current_stream());
  return out;
}

demo::Shape product_shape(const at::Tensor& a, const at::Tensor& b, int multiple) {
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(1), "expected a[m, k] and b[n, k]");
  TORCH_CHECK(a.device() == b.device() && a.scalar_type() == b.scalar_type(), "a and b differ in device or dtype");
  for (const int64_t size : {a.size(0), b.size(0), a.size(1)}) {
    TORCH_CHECK(size > 0 && size <= INT_MAX && size % multiple == 0, "sizes must be positive multiples of ", multiple);
  }
  return {static_cast<int>(a.size(0)), static_cast<int>(b.size(0)), static_cast<int>(a.size(1))};
}

at::Tensor gemm_gpu(const at::Tensor& a, const at::Tensor& b) {
  const bool fp8 = a.scalar_type() == at::kFloat8_e4m3fn;
  TORCH_CHECK(fp8 || a.scalar_type() == at::kFloat, "expected float32 or float8_e4m3fn");
  const demo::Shape shape = product_shape(a, b, fp8 ? 16 : 1);
  const c10::cuda::CUDAGuard guard(a.device());
  at::Tensor c = at::empty({shape.m, shape.n}, a.options().dtype(at::kFloat));
  const at::Tensor workspace = at::empty({kWorkspaceBytes}, a.options().dtype(at::kByte));
  demo::gemm(aligned(a).data_ptr(), aligned(b).data_ptr(), c.data_ptr<float>(), shape, fp8,
             {workspace.data_ptr(), kWorkspaceBytes}, current_stream());
  return c;
}

at::Tensor half_matmul_gpu(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.scalar_type() == at::kHalf, "expected float16");
  const demo::Shape shape = product_shape(a, b, 16);
  const c10::cuda::CUDAGuard guard(a.device());
  at::Tensor c = at::empty({shape.m, shape.n}, a.options().dtype(at::kFloat));
  demo::half_matmul(aligned(a).data_ptr(), aligned(b).data_ptr(), c.data_ptr<float>(), shape, current_stream());
  return c;
}

// Goes through host memory, so that it works whether or not the MPI is GPU-aware.
at::Tensor all_reduce(const at::Tensor& x) {
  TORCH_CHECK(x.numel() <= INT_MAX, "the tensor is too large");
  at::Tensor sum = at::empty(x.sizes(), at::kDouble).copy_(x.detach());
  const int status = demo_all_reduce(sum.data_ptr<double>(), sum.numel());
  TORCH_CHECK(status == 0, "the all-reduce failed with MPI error ", status);
  return sum.to(x.options());
}

std::pair<int, int> world() {
  int rank = 0, size = 0;
  const int status = demo_world(&rank, &size);
  TORCH_CHECK(status == 0, "MPI did not start: error ", status);
  return {rank, size};
}

}  // namespace

TORCH_LIBRARY(demo_kernels, m) {
  m.def("rms_norm(Tensor x, Tensor weight, float eps) -> Tensor");
  m.def("gemm(Tensor a, Tensor b) -> Tensor");
  m.def("half_matmul(Tensor a, Tensor b) -> Tensor");
}

TORCH_LIBRARY_IMPL(demo_kernels, CPU, m) { m.impl("rms_norm", rms_norm_cpu); }

TORCH_LIBRARY_IMPL(demo_kernels, CUDA, m) {
  m.impl("rms_norm", rms_norm_gpu);
  m.impl("gemm", gemm_gpu);
  m.impl("half_matmul", half_matmul_gpu);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("all_reduce", all_reduce, "The sum of a tensor over all MPI ranks.");
  m.def("world", world, "This process's MPI rank, and the number of ranks.");
  m.def("finalize", demo_finalize, "Ends MPI, if this module started it.");
  m.attr("HAS_FP8") = demo::built_with_fp8();
  m.attr("HAS_TENSOR_CORES") = demo::built_with_tensor_cores();
  m.attr("HAS_MPI") = demo_built_with_mpi() != 0;
}
