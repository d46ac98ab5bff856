# Which release added or removed a name, from the owners' release notes. CUDA's own names from 11.8 on are in
# headers.yaml; here are the others, and those with a known replacement. Each key is a pattern for the start of a name.

# C and C++. A member is SCOPE.NAME.
compiled:
  cudaDeviceProp\.(clockRate|memoryClockRate|computeMode|deviceOverlap|kernelExecTimeoutEnabled|maxTexture1DLinear|singleToDoublePrecisionPerfRatio)$:
    {owner: CUDA, removed: "13.0", instead: ask cudaDeviceGetAttribute for it}
  cudaThread(Synchronize|Exit|[GS]etLimit|[GS]etCacheConfig)$: {owner: CUDA, removed: "13.0", instead: call its cudaDevice counterpart}
  PFN_cu\w+(?<!\d{4})$: {owner: CUDA, removed: "13.0", instead: "write the type with its version, such as _v12000"}
  cub\.(Sum|Max|Min|Equality|Difference|(Counting|Constant|Transform)InputIterator|LaneId|CTA_SYNC)$|thrust\.(unary|binary)_function$:
    {owner: CUDA, removed: "13.0", instead: "use its counterpart in cuda::std, cuda or thrust (CCCL 3)"}
  cub\.(Inequality|Division|DiscardOutputIterator|FpLimits|WarpId|BFE|Mutex|GridBarrier)$|thrust\.(identity|optional|not1|not2|null_type)$:
    {owner: CUDA, removed: "13.0", instead: "use its counterpart in cuda::std, cuda or thrust (CCCL 3)"}
  (texture|surface|textureReference|cuda(Bind|Unbind)(Texture|Surface)\w*)$: {owner: CUDA, removed: "12.0", instead: use texture objects}
  cudaPointerAttributes\.(memoryType|isManaged)$: {owner: CUDA, removed: "11.0", instead: read its member `type`}
  cusparse[SDCZ](csrmv|csrmm2?|csr2csc|csrgemm|gtsv|hyb\w+)$: {owner: CUDA, removed: "11.0", instead: use cuSPARSE's generic API}
  __(shfl(_up|_down|_xor)?|ballot|any|all)$: {owner: CUDA, removed: "9.0", instead: "call its _sync form, with the mask of the lanes that take part"}
  cuda(MallocAsync|FreeAsync|MemPool_t|MallocFromPoolAsync)$: {owner: CUDA, added: "11.2"}
  (CUBLAS_COMPUTE_\w+(?<!BFX9)|cublasComputeType_t|CUBLAS_TF32_TENSOR_OP_MATH|CUDA_R_16BF)$(?<!FIXEDPOINT): {owner: CUDA, added: "11.0"}
  cublasGetStatus(String|Name)$: {owner: CUDA, added: "11.4.2"}
  (cudaLaunch(KernelEx|Config_t|Attribute$)|cudaDevAttrClusterLaunch): {owner: CUDA, added: "11.8"}
  cudnn(RNNForward(Inference|Training)|RNNBackward(Data|Weights)|SetRNNDescriptor_v6|GetRNNWorkspaceSize|GetRNNParamsSize|\w*PersistentRNNPlan\w*)$:
    {owner: cuDNN, removed: "9", instead: use the _v8 functions}
  cudnnGetConvolution(Forward|BackwardData|BackwardFilter)Algorithm$|CUDNN_CONVOLUTION_\w+_(PREFER_FASTEST|SPECIFY_WORKSPACE_LIMIT|NO_WORKSPACE)$:
    {owner: cuDNN, removed: "8", instead: use the _v7 functions}
  ncclComm(Register|Deregister)$|ncclMem(Alloc|Free)$: {owner: NCCL, added: "2.19"}
  ncclCommSplit$: {owner: NCCL, added: "2.18"}
  ncclCommInitRankConfig$|ncclConfig_t$: {owner: NCCL, added: "2.14"}
  ncclCommWindow\w+|ncclCommShrink$|ncclWindow_t$: {owner: NCCL, added: "2.27"}
  ncclGroupSimulateEnd$: {owner: NCCL, added: "2.22"}
  nvinfer1::\w+\.(destroy|enqueue|enqueueV2|getBinding\w+|getNbBindings|setMaxWorkspaceSize|setMaxBatchSize|buildEngineWithConfig|setBindingDimensions)$:
    {owner: TensorRT, removed: "10", instead: use the tensor-name API and enqueueV3}
  hipDeviceProp_t\w*\.gcnArch$: {owner: ROCm, removed: "6.0", instead: read gcnArchName}
  hipPointerAttribute_t\.memoryType$: {owner: ROCm, removed: "6.0", instead: read its member `type`}
  hipPointerAttribute_t\.type$: {owner: ROCm, added: "5.5"}
  hipblas(Datatype_t|Complex|DoubleComplex|\w+Ex_v2)$|HIPBLAS_[RC]_\d+[FBIU]$: {owner: ROCm, removed: "7.0", instead: use hipDataType and hipComplex}
  __AMDGCN_WAVEFRONT_SIZE(__)?$: {owner: ROCm, removed: "7.0", instead: read warpSize at run time}
  __(shfl(_up|_down|_xor)?|ballot|any|all)_sync$|__activemask$: {owner: ROCm, added: "6.2"}
  __hip_fp8\w*fnuz$: {owner: ROCm, added: "6.2"}
  __hip_fp8|HIP_R_8F_E\dM\d$: {owner: ROCm, added: "6.3"}
  __hip_fp[46]|HIP_R_4F_E2M1$|HIPBLASLT_MATMUL_MATRIX_SCALE_: {owner: ROCm, added: "7.0"}
  AT_CHECK$: {owner: torch, removed: "1.5", instead: write TORCH_CHECK}
  THC\w: {owner: torch, removed: "1.11", instead: port the code from THC to ATen}
  (at|c10|torch)(::ScalarType)?\.k?Float8_e(4m3fn|5m2)$: {owner: torch, added: "2.1"}
  (at|c10|torch)(::ScalarType)?\.k?Float8_e\dm\dfnuz$: {owner: torch, added: "2.2"}
  (at|c10|torch)(::ScalarType)?\.k?Float8_e8m0fnu$: {owner: torch, added: "2.7"}
  (at|c10|torch)(::ScalarType)?\.k?Float4_e2m1fn_x2$: {owner: torch, added: "2.8"}
  torch\.stable$|STABLE_TORCH_LIBRARY: {owner: torch, added: "2.8"}
  (_frame|PyFrameObject)\.f_|(_ts|PyThreadState)\.(frame|use_tracing|exc_type|recursion_depth)$: {owner: Python, removed: "3.11", instead: use a later pybind11 or Cython}
  (_longobject|PyLongObject)\.ob_digit$|(_ts|PyThreadState)\.curexc_|PyUnicode_(GET_SIZE|AS_UNICODE|FromUnicode)$: {owner: Python, removed: "3.12", instead: use a later pybind11 or Cython}
  _?PyArray_Descr\.(elsize|subarray|fields|names|f)$: {owner: numpy, removed: "2.0", instead: use the PyDataType_ accessors}
  MPI_(Type_struct|Address|Type_extent|Errhandler_set|Type_hvector|UB|LB)$: {owner: Open MPI, removed: "4.0", instead: use MPI-3's names}

# A part of a mangled symbol of torch, and which releases export it.
torch_symbols:
  .*3c108optional|.*NS\d?_8optional: "c10::optional in it is of torch 2.1 or older"
  .*4cuda9SetDeviceEi$: that signature is of torch 2.1 and 2.2
  .*4cuda9SetDeviceEa$: that signature is of torch 2.3 to 2.7
  .*4cuda9SetDeviceEab$: that signature is of torch 2.8 or later
  .*St8optional: "std::optional in it is of torch 2.2 or later"

# Python. An attribute or a submodule is MODULE.NAME, and a keyword argument is FUNCTION(NAME.
python:
  torch\._six: {owner: torch, removed: "2.0", instead: import those names from the standard library}
  torch\.(compile|_dynamo|_inductor|func)$|torch\.nn\.functional\.scaled_dot_product_attention$: {owner: torch, added: "2.0"}
  torch\.(compiler|float8_e4m3fn|float8_e5m2|_scaled_mm)$: {owner: torch, added: "2.1"}
  torch\.float8_\w+fnuz$|torch\.utils\._pytree\.register_pytree_node$|torch\.distributed\.device_mesh$: {owner: torch, added: "2.2"}
  torch\.(uint(16|32|64)|get_default_device|nn\.attention|amp\.GradScaler|compiler\.is_compiling)$: {owner: torch, added: "2.3"}
  torch\.library\.(custom_op|register_fake)$|torch\.amp\.custom_[fb]wd$|torch\.nn\.(RMSNorm|functional\.rms_norm)$|torch\.serialization\.add_safe_globals$:
    {owner: torch, added: "2.4"}
  torch\.nn\.attention\.flex_attention$|torch\.library\.infer_schema$|torch\.distributed\.tensor\.DTensor$|scaled_dot_product_attention\(enable_gqa: {owner: torch, added: "2.5"}
  torch\.library\.(wrap_triton|triton_op)$|torch\.(int[1-7]|accelerator)$|torch\.distributed\.fsdp\.fully_shard$: {owner: torch, added: "2.6"}
  torch\.float8_e8m0fnu$: {owner: torch, added: "2.7"}
  torch\.float4_e2m1fn_x2$: {owner: torch, added: "2.8"}
  torch\.(rfft|irfft)$: {owner: torch, removed: "1.8", instead: use torch.fft}
  torch\.utils\.ffi: {owner: torch, removed: "1.0", instead: port the extension to torch.utils.cpp_extension}
  torchvision\.transforms\.functional_tensor: {owner: torchvision, removed: "0.17", instead: import from torchvision.transforms.functional}
  torchaudio\.(AudioMetaData|list_audio_backends|set_audio_backend|info|backend|io)$: {owner: torchaudio, removed: "2.9", instead: use torchcodec}
  triton\.ops: {owner: triton, removed: "3.2", instead: update the package that imports it (bitsandbytes 0.45.1)}
  triton\.compiler\.compiler\.triton_key$: {owner: triton, removed: "3.5", instead: install the triton that this torch pins}
  triton\.\w+\.compiler\.AttrsDescriptor$: {owner: triton, removed: "3.3", instead: install the triton that this torch pins}
  numpy\.(float|int|bool|object|str|complex)$: {owner: numpy, removed: "1.24", instead: write the built-in type}
  numpy\.(BUFSIZE|float_|complex_|string_|unicode_|NaN|Inf|infty|product|sctypes|lib\.function_base)$: {owner: numpy, removed: "2.0"}
  numpy\.distutils: {owner: Python, removed: "3.12", instead: patch setup.py to do without it}
  (pkgutil\.ImpImporter|imp|configparser\.SafeConfigParser)$: {owner: Python, removed: "3.12", instead: update setuptools and the package}
  collections\.(Mapping|MutableMapping|Iterable|Sequence|Callable)$: {owner: Python, removed: "3.10", instead: import it from collections.abc}
  (inspect\.getargspec)$: {owner: Python, removed: "3.11"}
  (asyncore|asynchat)$: {owner: Python, removed: "3.12", instead: use asyncio}
  (cgi|audioop|imghdr|pipes)$: {owner: Python, removed: "3.13"}
  parser$: {owner: Python, removed: "3.10", instead: use ast}
  cPickle$: {owner: Python, removed: "3.0", instead: import pickle}
  typing\.(Self|NotRequired|Unpack)$|enum\.StrEnum$|tomllib$: {owner: Python, added: "3.11"}
  distutils\.version$: {owner: setuptools, removed: "59.6", instead: use torch 1.11 or later}
  huggingface_hub\.cached_download$: {owner: huggingface_hub, removed: "0.26", instead: update the package that imports it}
  mmcv\.(runner|parallel|Config)$: {owner: mmcv, removed: "2.0", instead: import it from mmengine}
