cmake_minimum_required(VERSION 3.21)
project(demo-cmake VERSION 0.1.0 LANGUAGES C CXX)

set(BUILDER_GPU cuda CACHE STRING "The vendor to build for: cuda or rocm")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_HIP_STANDARD 17)

if(BUILDER_GPU STREQUAL "cuda")
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(blas CUDA::cublas)
elseif(BUILDER_GPU STREQUAL "rocm")
  enable_language(HIP)
  find_package(hipblas REQUIRED)
  set_source_files_properties(device.cu PROPERTIES LANGUAGE HIP)
  set(blas roc::hipblas)
else()
  message(FATAL_ERROR "BUILDER_GPU is '${BUILDER_GPU}': it must be cuda or rocm")
endif()

find_package(MPI REQUIRED COMPONENTS C)

# Apart from the program, so that MPI's flags do not reach the GPU compiler.
add_library(device STATIC device.cu)
set_target_properties(device PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(device PRIVATE ${blas})

add_executable(demo-cmake main.cpp)
target_compile_definitions(demo-cmake PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(demo-cmake PRIVATE device MPI::MPI_C)

install(TARGETS demo-cmake)
