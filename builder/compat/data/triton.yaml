# Triton assembles with the ptxas in its own wheel, whatever toolkit is installed.
triton:
  defaults: {source: "tags and ptxas of Triton's wheels; from 3.0, an ahead-of-time compile of an fp16 tl.dot"}
  2.0.0: {python_min: 3.7, python_max: 3.11, ptxas: 12.0.76, lowest: sm_70, amd: false, arm64: false, unconfirmed: lowest}
  # Builds from before the release (2.0.0a2, 2.0.0+COMMIT) write PTX 7.4, which is that of CUDA 11.4.
  2.0.0.dev: {like: 2.0.0, ptxas: 11.4, source: "https://github.com/pytorch/pytorch/issues/95082"}
  2.1.0: {like: 2.0.0, ptxas: 12.1.105}
  2.2.0, 2.3.0, 2.3.1: {like: 2.0.0, python_max: 3.12, ptxas: 12.3.52}
  3.0.0, 3.1.0: {python_min: 3.8, python_max: 3.12, ptxas: 12.4.99, lowest: sm_70, rocm_min: 5.2, arm64: false}
  3.2.0: {like: 3.1.0, python_min: 3.9, python_max: 3.13}
  3.3.1: {like: 3.2.0, second_ptxas: 12.8.61, second_ptxas_from: sm_100, lowest: sm_80, rocm_min: 6.2}
  3.3.0: {like: 3.3.1, fails: sm_120}
  3.4.0: {python_min: 3.9, python_max: 3.13, ptxas: 12.8.93, tensor_cores_from: sm_80, rocm_min: 6.2, arm64: false}
  3.5.0, 3.5.1: {like: 3.4.0, python_min: 3.10, python_max: 3.14, fails: gfx906 gfx1250, arm64: true}
  3.6.0: {like: 3.5.1, second_ptxas: 12.9.86, second_ptxas_from: sm_100, fails: gfx906, plain: gfx1250}
  3.7.0, 3.7.1: {like: 3.6.0, second_ptxas: 13.1.80, plain: []}
  3.8.0: {like: 3.7.1, ptxas: 12.9.86, second_ptxas: 13.3.33, fails: []}
  3.9.0: {like: 3.8.0, python_min: 3.11, python_max: 3.15, second_ptxas: 13.4.59, second_ptxas_from: sm_90, fails: gfx1030}
