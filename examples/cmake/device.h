// The work that runs on the GPU. Errors are thrown as std::runtime_error.
#pragma once

#include <vector>

using Floats = std::vector<float>;

// Also false on a host with no driver.
bool has_gpu();

// scale * x + y
Floats gpu_saxpy(float scale, const Floats& x, const Floats& y);

// a[m, k] * b[k, n], all column-major
Floats gpu_gemm(const Floats& a, const Floats& b, int m, int n, int k);
