# The matrix of examples/kernels. `builder plan` lists its cells; docs/matrix.md describes every key.
version: 1
project:
  name: demo-kernels
  source: examples/kernels
  needs: [cublas, triton]
  wants: [fp8, tensor-cores]
  smoke: [python -m demo_kernels.selftest]
matrix:
  - cuda: 12.1
    torch: 2.4
    python: 3.11
    mpi: openmpi
    arch: sm_70
  - cuda: 12.8
    torch: 2.8
    mpi: [openmpi, mpich]
    arch: [sm_80, sm_89, sm_90]
  - cuda: 13.0
    torch: 2.11
    triton: 3.6.0
    mpi: [openmpi, mpich]
    arch: sm_120
  - rocm: 6.4
    torch: 2.8
    mpi: openmpi
    arch: [gfx942, gfx1100]
