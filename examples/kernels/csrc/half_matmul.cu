#include "gpu.h"

#if BUILDER_HAS_TENSOR_CORES && !defined(__HIP__)
#define DEMO_WMMA 1
#include <mma.h>
#else
#define DEMO_WMMA 0
#endif

namespace demo {

constexpr int kTile = 16;
constexpr int kLanes = 32;

// One block of 32 threads for each 16 x 16 tile of c.
__global__ void half_matmul_kernel(const __half* a, const __half* b, float* c, int n, int k) {
  const size_t row = static_cast<size_t>(blockIdx.x) / (n / kTile) * kTile;
  const size_t column = static_cast<size_t>(blockIdx.x) % (n / kTile) * kTile;
  a += row * k;
  b += column * k;
  c += row * n + column;

#if DEMO_WMMA && __CUDA_ARCH__ >= 700
  namespace wmma = nvcuda::wmma;
  // Row-major b[n, k] is its own transpose in column-major order.
  wmma::fragment<wmma::matrix_a, kTile, kTile, kTile, __half, wmma::row_major> a_tile;
  wmma::fragment<wmma::matrix_b, kTile, kTile, kTile, __half, wmma::col_major> b_tile;
  wmma::fragment<wmma::accumulator, kTile, kTile, kTile, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  for (int i = 0; i < k; i += kTile) {
    wmma::load_matrix_sync(a_tile, a + i, k);
    wmma::load_matrix_sync(b_tile, b + i, k);
    wmma::mma_sync(sum, a_tile, b_tile, sum);
  }
  wmma::store_matrix_sync(c, sum, n, wmma::mem_row_major);
#else
  for (int element = threadIdx.x; element < kTile * kTile; element += kLanes) {
    const size_t r = element / kTile, s = element % kTile;
    float sum = 0.0f;
    for (int i = 0; i < k; ++i) sum += __half2float(a[r * k + i]) * __half2float(b[s * k + i]);
    c[r * n + s] = sum;
  }
#endif
}

void half_matmul(const void* a, const void* b, float* c, Shape shape, Stream stream) {
  const int tiles = (shape.m / kTile) * (shape.n / kTile);
  const auto* a_half = static_cast<const __half*>(a);
  const auto* b_half = static_cast<const __half*>(b);
  half_matmul_kernel<<<tiles, kLanes, 0, native(stream)>>>(a_half, b_half, c, shape.n, shape.k);
  check(GPU(GetLastError)(), "half_matmul");
}

bool built_with_tensor_cores() { return DEMO_WMMA; }

}  // namespace demo
