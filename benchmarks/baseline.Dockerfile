# What a careful person writes for examples/kernels: the same packages, the largest layers first, no caches left
# behind, and the MPI and the arch as late build arguments.
ARG BASE
FROM ${BASE}
COPY micromamba uv /usr/local/bin/
ENV PREFIX=/opt/env CUDA_HOME=/opt/cuda MAMBA_ROOT_PREFIX=/opt/mamba
ENV PATH=${PREFIX}/bin:${PATH}

RUN --mount=type=secret,id=site,target=/run/site.sh --mount=type=secret,id=ca . /run/site.sh \
 && micromamba create --yes --prefix "$PREFIX" --channel conda-forge python=3.12 pip ninja binutils gxx=12 \
      sysroot_linux-64=2.28 cuda-version=12.8 cuda-nvcc cuda-cudart-dev libcublas-dev \
 && rm -rf /opt/mamba /root/.cache

RUN --mount=type=secret,id=site,target=/run/site.sh --mount=type=secret,id=ca . /run/site.sh \
 && uv pip install --no-cache --python "$PREFIX/bin/python" torch==2.8.0 numpy setuptools \
 && mkdir "$CUDA_HOME" \
 && ln -s "$PREFIX/bin" "$PREFIX/targets/x86_64-linux/include" "$CUDA_HOME" \
 && ln -s "$PREFIX/targets/x86_64-linux/lib" "$CUDA_HOME/lib64" \
 && python -c "import torch.utils.cpp_extension"

ARG MPI
RUN --mount=type=secret,id=site,target=/run/site.sh --mount=type=secret,id=ca . /run/site.sh \
 && micromamba install --yes --prefix "$PREFIX" --channel conda-forge --freeze-installed "$MPI" \
 && rm -rf /opt/mamba /root/.cache

COPY source /src
ARG ARCH
ARG HAS_FP8
RUN site=$PREFIX/lib/python3.12/site-packages \
 && CPATH=$site/nvidia/cusparse/include:$site/nvidia/cusolver/include MPI_HOME=$PREFIX CC=gcc CXX=g++ \
    TORCH_CUDA_ARCH_LIST=$ARCH NVCC_APPEND_FLAGS="-DBUILDER_HAS_FP8=$HAS_FP8 -DBUILDER_HAS_TENSOR_CORES=1" \
    pip install --no-index --no-build-isolation --no-deps --no-cache-dir /src \
 && rm -rf /src/build
