# Plain CUDA and HIP from one source, with CMake and no torch.
version: 1
project:
  name: demo-cmake
  version: 0.1.0
  build: cmake
  needs: [cublas]
  smoke: [mpiexec -n 2 demo-cmake]
matrix:
  - cuda: 12.8
    mpi: openmpi
    arch: sm_89
  - rocm: 5.7
    mpi: openmpi
    arch: [gfx942, gfx1100]
