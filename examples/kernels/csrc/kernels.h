// What the bindings call. Matrices are row-major and contiguous, and start on a 256-byte boundary.
// No torch header is included from here or from a .cu file, which keeps their compiles short.
#pragma once

#include <cstddef>

namespace demo {

using Stream = void*;  // the runtime's own stream, on the current device

struct Shape {
  int m, n, k;
};

struct Workspace {
  void* data;
  std::size_t bytes;
};

// out[r] = x[r] * weight / sqrt(mean(x[r]^2) + eps)
void rms_norm(const float* x, const float* weight, float* out, int rows, int columns, float eps, Stream stream);

// c[m, n] = a[m, k] * transpose(b[n, k]). With `fp8`, a and b hold e4m3 and not float.
void gemm(const void* a, const void* b, float* c, Shape shape, bool fp8, Workspace workspace, Stream stream);
bool built_with_fp8();

// The same product of half-precision matrices, whose sizes are multiples of 16.
void half_matmul(const void* a, const void* b, float* c, Shape shape, Stream stream);
bool built_with_tensor_cores();

}  // namespace demo
