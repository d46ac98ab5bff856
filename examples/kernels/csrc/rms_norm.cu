#include "gpu.h"

namespace demo {

constexpr int kThreads = 256;

// One block a row. The sum goes through shared memory, so the width of a warp (32 or 64) does not matter.
__global__ void rms_norm_kernel(const float* x, const float* weight, float* out, int columns, float eps) {
  __shared__ float sums[kThreads];
  const int thread = threadIdx.x;
  const size_t row = static_cast<size_t>(blockIdx.x) * columns;

  float sum = 0.0f;
  for (int i = thread; i < columns; i += kThreads) sum += x[row + i] * x[row + i];
  sums[thread] = sum;
  __syncthreads();
  for (int stride = kThreads / 2; stride > 0; stride /= 2) {
    if (thread < stride) sums[thread] += sums[thread + stride];
    __syncthreads();
  }

  const float scale = rsqrtf(sums[0] / columns + eps);
  for (int i = thread; i < columns; i += kThreads) out[row + i] = x[row + i] * scale * weight[i];
}

void rms_norm(const float* x, const float* weight, float* out, int rows, int columns, float eps, Stream stream) {
  rms_norm_kernel<<<rows, kThreads, 0, native(stream)>>>(x, weight, out, columns, eps);
  check(GPU(GetLastError)(), "rms_norm");
}

}  // namespace demo
