// One source for both vendors, whose runtimes and BLAS differ here only by a prefix.
#include "device.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>
#define GPU(name) hip##name
#define BLAS(name) hipblas##name
#define BLAS_OP_N HIPBLAS_OP_N
#else
#include <cublas_v2.h>
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#define BLAS(name) cublas##name
#define BLAS_OP_N CUBLAS_OP_N
#endif

__global__ void saxpy_kernel(float scale, const float* x, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += scale * x[i];
}

namespace {

void check(GPU(Error_t) status) {
  if (status != GPU(Success)) throw std::runtime_error(GPU(GetErrorString)(status));
}

void check(BLAS(Status_t) status) {
  if (status != 0) throw std::runtime_error("BLAS status " + std::to_string(status));
}

using DeviceFloats = std::unique_ptr<float, GPU(Error_t) (*)(void*)>;

DeviceFloats upload(const Floats& values) {
  void* memory = nullptr;
  check(GPU(Malloc)(&memory, values.size() * sizeof(float)));
  DeviceFloats owned(static_cast<float*>(memory), GPU(Free));
  check(GPU(Memcpy)(memory, values.data(), values.size() * sizeof(float), GPU(MemcpyHostToDevice)));
  return owned;
}

// The copy waits for the default stream, on which everything here runs.
Floats download(const DeviceFloats& memory, size_t count) {
  Floats values(count);
  check(GPU(Memcpy)(values.data(), memory.get(), count * sizeof(float), GPU(MemcpyDeviceToHost)));
  return values;
}

}  // namespace

bool has_gpu() {
  int count = 0;
  return GPU(GetDeviceCount)(&count) == GPU(Success) && count > 0;
}

Floats gpu_saxpy(float scale, const Floats& x, const Floats& y) {
  const int count = static_cast<int>(x.size()), threads = 256;
  const DeviceFloats device_x = upload(x), device_y = upload(y);
  saxpy_kernel<<<(count + threads - 1) / threads, threads>>>(scale, device_x.get(), device_y.get(), count);
  check(GPU(GetLastError)());
  return download(device_y, y.size());
}

Floats gpu_gemm(const Floats& a, const Floats& b, int m, int n, int k) {
  BLAS(Handle_t) handle = nullptr;
  check(BLAS(Create)(&handle));
  const std::unique_ptr<std::remove_pointer_t<BLAS(Handle_t)>, decltype(&BLAS(Destroy))> owned(handle, BLAS(Destroy));

  const size_t count = static_cast<size_t>(m) * n;
  const DeviceFloats device_a = upload(a), device_b = upload(b), device_c = upload(Floats(count));
  const float one = 1.0f, zero = 0.0f;
  check(BLAS(Sgemm)(handle, BLAS_OP_N, BLAS_OP_N, m, n, k, &one, device_a.get(), m, device_b.get(), k, &zero,
                    device_c.get(), m));
  return download(device_c, count);
}
