# Known projects: the variables that their builds read, and what they demand of a stack.
libraries:
  tensorrt-llm:
    wheels_only: true
    source: TensorRT-LLM's release notes and installation guide
    aliases: trtllm trt-llm
    releases: 0.7 0.9 0.10 0.11 0.12 0.13 0.14 0.15 0.16 0.17 0.18 0.20 0.21 1.0 1.1 1.2
    cmake: {CMAKE_CUDA_ARCHITECTURES: "{cmake_archs}"}
    limits:
    - {nvidia_only: true}
    - versions: "<0.8"
      mpi_abi: openmpi
      reason: even a source build links a static library that was compiled against Open MPI
      source: TensorRT-LLM's issue "Build TensorRT-LLM occur error without container"
    - versions: ">=0.7"
      "on": sm_90
      needs: vector-atomics
      source: TensorRT-LLM's issue "Build TensorRT-LLM occur error without container"
    - {versions: ">=0.8", mpi_abi: openmpi, advisory: true, reason: its wheel links Open MPI and any other needs a source build}
    - {versions: "<0.15", arch_min: sm_70}
    - {versions: ">=0.15", arch_min: sm_75, reason: Volta was removed in 0.15}
    - {versions: ">=0.15", arch_min: sm_80, advisory: true}
    - {versions: "<0.17", arch_max: sm_90, reason: Blackwell came with 0.17}
    - {versions: ">=0.17,<1.0", arch_max: sm_120, advisory: true, reason: sm_121 came with 1.0}
    - {versions: ">=0.20", cxx11_abi: true}
    - {versions: "==0.7", built_with: {cuda: 12.2}}
    - {versions: "==0.9", built_with: {cuda: 12.3, torch: 2.2}}
    - {versions: "==0.10", built_with: {cuda: 12.4, torch: 2.2}}
    - {versions: "==0.11", built_with: {cuda: 12.4, torch: 2.3}}
    - {versions: ">=0.12,<0.15", built_with: {cuda: 12.5, torch: 2.4}}
    - {versions: ">=0.15,<0.17", built_with: {cuda: 12.6, torch: 2.5}}
    - {versions: "==0.17", built_with: {cuda: 12.8, torch: 2.5}}
    - {versions: "==0.18", built_with: {cuda: 12.8, torch: 2.6}}
    - {versions: ">=0.20,<1.1", built_with: {cuda: 12.9, torch: 2.7}}
    - {versions: "==1.1", built_with: {torch: 2.9}}
    - {versions: "==1.2", built_with: {cuda: 13.1, torch: 2.9}}
  transformer-engine:
    source: TransformerEngine's setup.py, CMakeLists.txt and installation guide
    aliases: te
    releases: 0.7 1.9 1.13 2.1 2.8 2.18
    cuda_env: {NVTE_CUDA_ARCHS: "{arch_codes}", NVTE_PYTORCH_FORCE_BUILD: "TRUE"}
    limits:
    - {nvidia_only: true, advisory: true, reason: AMD keeps a fork of its own}
    - {arch_min: sm_80, advisory: true}
    - {versions: "<0.7", "on": sm_89, lacks: fp8, reason: FP8 on Ada came with 0.7}
    - {versions: "<1.10", cuda_min: 11.8, advisory: true}
    - {versions: ">=1.10,<2.9", cuda_min: 12.0}
    - {versions: ">=2.0,<2.9", cuda_min: 12.1, advisory: true}
    - {versions: ">=2.9", cuda_min: 12.1, gcc_min: 9}
    - {versions: ">=2.2", torch_min: 2.1}
    - {"on": sm_100 sm_103 sm_110 sm_120 sm_121, cuda_min: 12.8}
  transformer-engine-torch:
    like: transformer-engine
    source: TransformerEngine's setup.py, installation guide and common/__init__.py, which compares its packages' versions
    aliases: []
    local_version: false
    without: transformer-engine-cu12 transformer-engine-cu13
    requires: ["transformer-engine=={version}", "transformer-engine-cu{cuda_major}=={version}"]
  tiny-cuda-nn:
    repository: "https://github.com/NVlabs/tiny-cuda-nn#subdirectory=bindings/torch"
    source: tiny-cuda-nn's CMakeLists.txt and bindings/torch/setup.py
    aliases: tcnn
    releases: 1.6 2.0
    cuda_env: {TCNN_CUDA_ARCHITECTURES: "{arch_numbers}"}
    limits:
    - {nvidia_only: true, cuda_min: 10.2}
    - {arch_min: sm_75, advisory: true, reason: below that the whole binary falls back from FullyFusedMLP to the slower CutlassMLP}
    - {"on": sm_75, needs: tensor-cores, advisory: true, reason: FullyFusedMLP is chosen by the arch alone}
    - {versions: "<2.0", arch_max: sm_90, advisory: true, reason: it lowers a later target with only a warning}
  instant-ngp: {like: tiny-cuda-nn, aliases: [], releases: 2.0, wheels_only: true, source: instant-ngp's README}
  flash-attn:
    source: flash-attention's setup.py and README
    aliases: flash-attention flash-attention-2 flash-attn-2 fa2
    releases: 2.0.0 2.3.6 2.5.9 2.6.3 2.7.0 2.7.4 2.8.3
    env: {FLASH_ATTENTION_FORCE_BUILD: "TRUE"}
    cuda_env: {FLASH_ATTN_CUDA_ARCHS: "{base_archs}", BUILD_TARGET: cuda}
    rocm_env: {GPU_ARCHS: "{arch_names}", BUILD_TARGET: rocm}
    base_archs: sm_80 sm_90 sm_100 sm_110 sm_120
    job_memory: 9GB  # as its setup.py counts a job of four nvcc threads
    no_kernels_with: FLASH_ATTENTION_TRITON_AMD_ENABLE
    limits:
    - {versions: ">=2", arch_min: sm_80}
    - {versions: ">=2,<2.3.6", cuda_min: 11.4, advisory: true}
    - {versions: ">=2.3.6,<2.7", cuda_min: 11.6}
    - {versions: ">=2.7", cuda_min: 11.7}
    - {versions: ">=2.7.4", cuda_min: 12.0, advisory: true}
    - {versions: ">=2.7.4,<2.8.3", torch_min: 2.1, advisory: true}
    - {versions: ">=2.8.3", torch_min: 2.2, advisory: true}
    - {versions: "<=2.7.0", arch_max: sm_90, reason: it builds for sm_80 and sm_90 only}
    - {versions: "<2.6", nvidia_only: true}
    - {versions: ">=2.6,<=2.7.0", gfx: gfx90a gfx940 gfx941 gfx942}
    - {versions: ">2.7.0,<2.8", gfx: gfx90a gfx940 gfx941 gfx942, other_gfx_env: {FLASH_ATTENTION_TRITON_AMD_ENABLE: "TRUE"}}
    - {versions: ">=2.8,<=2.8.3", gfx: gfx90a gfx942 gfx950, other_gfx_env: {FLASH_ATTENTION_TRITON_AMD_ENABLE: "TRUE"}}
    # Its setup.py downloads a wheel from the project's releases, where there is one for this torch.
    - {prebuilt: true, versions: "<2.3.3", torch_max: 2.1}
    - {prebuilt: true, versions: ">=2.3.3,<2.5.8", torch_max: 2.2}
    - {prebuilt: true, versions: ">=2.5.8,<2.6.2", torch_max: 2.3}
    - {prebuilt: true, versions: ">=2.6.2,<2.7", torch_max: 2.4}
    - {prebuilt: true, versions: ">=2.7,<2.7.4", torch_max: 2.5}
    - {prebuilt: true, versions: "==2.7.4", torch_max: 2.6}
    - {prebuilt: true, versions: ">=2.8,<2.8.3", torch_max: 2.7}
    - {prebuilt: true, versions: "==2.8.3", torch_max: 2.8}
    - {prebuilt: true, versions: "<2.8", arch_max: sm_90}
    - {prebuilt: true, versions: ">=2.8,<=2.8.3", cxx11_abi: true, source: "https://github.com/huggingface/open-r1/issues/684"}
    - {prebuilt: true, versions: ">=2.7,<2.8", old_abi: true, source: "https://github.com/Dao-AILab/flash-attention/issues/1644"}
    - versions: ">2.8.3"
      gfx: gfx90a gfx942 gfx950 gfx1100 gfx1101 gfx1102 gfx1150 gfx1151 gfx1200 gfx1201
      rocm_min: 6.0
  flash-attn-3:
    repository: "https://github.com/Dao-AILab/flash-attention#subdirectory=hopper"
    source: flash-attention's hopper/setup.py and README
    aliases: flash-attention-3 flashattn-hopper fa3
    job_memory: 9GB
    keep_arch: ["*_sm80.cu", "*_sm90.cu", "*_sm100.cu"]
    env: {FLASH_ATTENTION_FORCE_BUILD: "TRUE"}
    limits:
    - {nvidia_only: true, cuda_min: 12.3, arch_min: sm_80, arch_max: sm_90}
    - {arch_min: sm_90, advisory: true, reason: it is documented for Hopper alone}
    - {"on": sm_90, needs: wgmma, advisory: true, reason: its Hopper kernels are compiled as sm_90a}
  flash-attn-4:
    source: flash-attention's flash_attn/cute/pyproject.toml and README
    aliases: flash-attention-4 fa4
    limits:
    - {nvidia_only: true, python_min: 3.10}
    - {arch_min: sm_90, arch_max: sm_103, advisory: true, reason: it is documented for sm_90 and sm_100}
  cutlass:
    source: CUTLASS's CMakeLists.txt and README
    aliases: nvidia-cutlass
    releases: 2.11.0 3.0.0 3.8.0 3.9.2 4.2.0 4.7.0
    cmake: {CUTLASS_NVCC_ARCHS: "{arch_codes}"}
    limits:
    - {nvidia_only: true}
    - {versions: ">=3", cuda_min: 11.4}
    - {versions: ">=3", arch_min: sm_70, advisory: true}
    - {versions: ">=3", "on": sm_90, needs: wgmma, advisory: true, reason: its fast Hopper kernels need sm_90a}
    - {versions: "<3.8", arch_max: sm_90, reason: sm_100 came with 3.8}
    - {versions: "==3.8", arch_max: sm_100, advisory: true, reason: sm_120 came with 3.9}
    - {versions: ">=3.9,<4.2", arch_max: sm_120, advisory: true, reason: sm_121 came with 4.2}
  nccl:
    source: NCCL's makefiles/common.mk
    cuda_env: {NVCC_GENCODE: "{gencode}"}
    limits: [{nvidia_only: true, reason: ROCm has RCCL in its place}]
  causal-conv1d:
    source: causal-conv1d's setup.py
    env: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}
    rocm_env: {HIP_ARCHITECTURES: "{arch_commas}"}
    limits:
    - {cuda_min: 11.6, rocm_min: 6.0}
    - {prebuilt: true, versions: "<1.2.2", torch_max: 2.2}
    - {prebuilt: true, versions: ">=1.2.2,<1.5", torch_max: 2.4}
    - {prebuilt: true, versions: "==1.5.0", torch_max: 2.6}
    - {prebuilt: true, versions: "<=1.5.0", arch_min: sm_70, arch_max: sm_90}
  mamba-ssm:
    source: mamba's setup.py
    aliases: mamba
    env: {MAMBA_FORCE_BUILD: "TRUE"}
    rocm_env: {HIP_ARCHITECTURES: "{arch_commas}"}
    limits:
    - {cuda_min: 11.6, rocm_min: 6.0}
    - {prebuilt: true, versions: "<1.2.1", torch_max: 2.2}
    - {prebuilt: true, versions: ">=1.2.1,<2.2.3", torch_max: 2.4}
    - {prebuilt: true, versions: ">=2.2.3,<2.2.5", torch_max: 2.6}
    - {prebuilt: true, versions: "<2.2.5", arch_min: sm_70, arch_max: sm_90}
  fast-hadamard-transform:
    source: fast-hadamard-transform's setup.py
    env: {FAST_HADAMARD_TRANSFORM_FORCE_BUILD: "TRUE"}
  torch-scatter, torch-sparse, torch-spline-conv:
    source: the setup.py of PyG's extensions
    env: {FORCE_CUDA: "1"}
  torch-cluster:
    source: torch-cluster's setup.py, and nearest.py, which imports scipy also in releases that do not require it
    env: {FORCE_CUDA: "1"}
    requires: [scipy]
  torch-dwconv:
    source: torch-dwconv's dwconv_kernel.cu
    patches:
    - versions: "==0.1.0"
      what: took CUB from the toolkit, in place of a copy that needs texture references
      diff: |+
        --- a/torch_dwconv/dwconv_kernel.cu
        +++ b/torch_dwconv/dwconv_kernel.cu
        @@ -10,3 +10,3 @@

        -#include "cub/cub.cuh"
        +#include <cub/cub.cuh>

  mmcv:
    source: mmcv's setup.py
    aliases: mmcv-full
    env: {MMCV_WITH_OPS: "1", FORCE_CUDA: "1"}
    limits:
    - {prebuilt: true, versions: "<=1.7.1", torch_max: 2.0, source: mmcv's installation guide}
    - {prebuilt: true, versions: ">=1.7.2,<2.2", torch_max: 2.1, source: mmcv's installation guide}
    - {prebuilt: true, versions: "==2.2", torch_max: 2.4, source: mmcv's installation guide}
  llama-cpp-python:
    source: llama.cpp's ggml/CMakeLists.txt
    cmake: {GGML_NATIVE: "OFF", GGML_CUDA: "ON"}
    rocm_cmake: {GGML_NATIVE: "OFF", GGML_HIP: "ON"}
  natten:
    source: NATTEN's setup.py
    env: {NATTEN_CUDA_ARCH: "{arch_dots}", NATTEN_N_WORKERS: "{jobs}", NATTEN_BUILD_DIR: .}
    job_memory: 6GB
