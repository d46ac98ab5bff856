# Source code that was written for another release of the toolkit or of torch.
cccl_api:
  rule: cccl-api
  involves: cuda
  answer: sources.undeclared_in_cccl
  wordings:
    namespace 'thrust' has no member '{name}': 'a.cu(12): error: namespace "thrust" has no member "device"'
    namespace 'cub' has no member '{name}': 'a.cu(12): error: namespace "cub" has no member "Sum"'
undeclared:
  rule: undeclared-name
  involves: cuda rocm torch
  answer: sources.undeclared
  wordings:
    "error: identifier '{name}' is undefined": "a.cu(45): error: identifier 'THCState' is undefined"
    "error: '{name}' was not declared in this scope": "a.cpp:93:14: error: 'THCState' was not declared in this scope"
    "error: '{name}' does not name a type": "a.cpp:12:1: error: 'THCState' does not name a type"
    "error: unknown type name '{name}'": "a.hip:17:25: error: unknown type name 'THCState'"
    "error: use of undeclared identifier '{name}'": "a.hip:30:3: error: use of undeclared identifier 'THCState'"
    "error: '{name}' has not been declared": "a.cpp:20:5: error: 'uint32_t' has not been declared"
    "error: '{name}' undeclared": "a.c:20:5: error: 'CU_TARGET_COMPUTE_20' undeclared (first use in this function)"
    "error: implicit declaration of function '{name}'": "a.c:31:9: error: implicit declaration of function 'PyUnicode_GET_SIZE'"
    "error: {name} is not a template": "a.cu(9): error: texture is not a template"
    "error: no template named '{name}'": "a.cu:9:1: error: no template named 'texture'"
    class '{scope}' has no member '{name}': 'a.cu(293): error: class "cudaDeviceProp" has no member "clockRate"'
    enum '{scope}' has no member '{name}': 'a.cu(40): error: enum "c10::ScalarType" has no member "Float8_e4m3fn"'
    namespace '{scope}' has no member '{name}': 'a.h(40): error: namespace "std" has no member "uint32_t"'
    "has no member named '{name}'": "a.cpp:40:9: error: 'struct cudaDeviceProp' has no member named 'memoryClockRate'"
    "error: '{name}' is not a member of '{scope}'": "a.cpp:12:9: error: 'numeric_limits' is not a member of 'std'"
    "error: '{name}' in namespace '{scope}' does not name": "a.cpp:12:9: error: 'optional' in namespace 'std' does not name a template type"
    no member named '{name}' in namespace '{scope}': "a.hip:12:9: error: no member named 'kFloat8_e8m0fnu' in namespace 'at'"
    no type named '{name}' in namespace '{scope}': "a.hip:12:9: error: no type named 'uint8_t' in namespace 'std'"
    no member named '{name}' in '{scope}': "a.hip:12:9: error: no member named 'gcnArch' in 'hipDeviceProp_tR0600'"
torch_api:
  rule: torch-api
  involves: torch
  cause: the code passes tensor.type() to an AT_DISPATCH macro, which this torch no longer accepts
  fix: write tensor.scalar_type() there, or use an older torch
  setting: {patches: [FILE]}
  cure: repair
  wordings:
    DeprecatedTypeProperties' to 'c10::ScalarType': "a.cu:60:160: error: cannot convert 'const at::DeprecatedTypeProperties' to 'c10::ScalarType'"
warp_mask:
  rule: wavefront-mask
  involves: rocm arch
  cause: the code passes CUDA's 32-bit lane mask to a HIP warp function, and a wavefront can have 64 lanes
  fix: make the mask an unsigned long long when __HIP_PLATFORM_AMD__ is defined
  setting: {patches: [FILE]}
  wordings:
    The mask must be a 64-bit integer: "amd_warp_sync_functions.h:277:7: error: static assertion failed: The mask must be a 64-bit integer. Implicitly promoting a smaller integer is almost always an error."
defined_twice:
  rule: defined-twice
  involves: gcc
  cause: "{text} is defined in more than one object"
  fix: make a definition in a header inline or static; old C code needs -fcommon from gcc 10
  wordings:
    multiple definition of '{text}': "/usr/bin/ld: b.o:(.bss+0x0): multiple definition of 'counter'; a.o:(.bss+0x0): first defined here"
    "error: duplicate symbol: {text}": "ld.lld: error: duplicate symbol: counter"
memory_location:
  rule: undeclared-name
  involves: cuda
  cause: from CUDA 13.0, cudaMemAdvise and cudaMemPrefetchAsync take a cudaMemLocation in place of a device number
  fix: use CUDA 12, or pass a cudaMemLocation there
  setting: {patches: [FILE]}
  cure: repair
  wordings:
    from 'int' to 'cudaMemLocation': 'a.cu(80): error: no suitable constructor exists to convert from "int" to "cudaMemLocation"'
own_nvtx:
  rule: cccl-api
  involves: cuda
  cause: the source holds an old nvtx3.hpp, which clashes with the one that Thrust and CUB now include
  fix: compile with -DCCCL_DISABLE_NVTX
  setting: {patches: [FILE]}
  cure: repair
  wordings:
    "error: 'nvtx3::{name}' is ambiguous": 'nvtx3.hpp(747): error: "nvtx3::domain" is ambiguous'
to_address:
  rule: cccl-api
  involves: cuda
  cause: libcu++ now has a __to_address, which makes a call in libstdc++'s shared_ptr ambiguous
  fix: build that shared_ptr from the unique_ptr's release() and its deleter
  setting: {patches: [FILE]}
  cure: repair
  wordings:
    overloaded function 'std::__to_address': 'shared_ptr_base.h(1561): error: more than one instance of overloaded function "std::__to_address" matches the argument list:'
warp_size:
  rule: wavefront-size
  involves: rocm
  cause: from ROCm 7.0, warpSize is no longer a constant expression
  fix: use ROCm 6, or write a constant for each target (64 on gfx9, and otherwise 32)
  setting: {patches: [FILE]}
  wordings:
    non-constexpr function 'operator int' cannot be used in a constant expression: "a.hip:9:27: note: non-constexpr function 'operator int' cannot be used in a constant expression"
pybind11_cast:
  rule: gcc-headers
  involves: cuda gcc
  cause: this nvcc misreads pybind11's cast.h when the host compiler is gcc 12
  fix: use gcc 11, a newer CUDA, or a torch with pybind11 2.12 or later
  cure: toolchain
  wordings:
    cast.h ... expected template-name before: "pybind11/cast.h:45:120: error: expected template-name before '<' token"
strict_c:
  rule: strict-compiler
  involves: gcc
  cause: the project builds with -Werror, and this compiler warns of {name}
  fix: pass -Wno-error={name}, or use the gcc that the project names
  wordings:
    "[-Werror={name}]": "a.cpp:9:5: error: 'x' may be used uninitialized [-Werror=maybe-uninitialized]"
    "[-Werror,-W{name}]": "a.hip:9:5: error: ignoring return value of function [-Werror,-Wunused-result]"
