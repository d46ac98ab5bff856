// The few places where the two vendors' runtimes differ.
#pragma once

#include <stdexcept>
#include <string>

#include "kernels.h"

#ifdef __HIP__
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

// builder defines these for each feature under `needs` and `wants`. Any other build gets the portable code.
#ifndef BUILDER_HAS_FP8
#define BUILDER_HAS_FP8 0
#endif
#ifndef BUILDER_HAS_TENSOR_CORES
#define BUILDER_HAS_TENSOR_CORES 0
#endif

namespace demo {

inline GPU(Stream_t) native(Stream stream) { return static_cast<GPU(Stream_t)>(stream); }

inline void check(GPU(Error_t) status, const char* what) {
  if (status != GPU(Success)) throw std::runtime_error(std::string(what) + ": " + GPU(GetErrorString)(status));
}

}  // namespace demo
