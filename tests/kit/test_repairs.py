"""Each repair, on real compilers: the old source fails as it is, and repaired gives the code of one mended by hand."""

import ctypes
import re

import pytest
from elftools.elf.elffile import ELFFile

from builder.kit.repair_log import summarize_repairs
from tests.recipe.test_scan import write
from tests.support.sdk import make_sdk
from tests.support.toolchains import conda_prefix, cuobjdump, site_packages

pytestmark = pytest.mark.engine
slow = pytest.mark.slow


def old_and_mended(text):
    """`«old|new»` marks each place that differs. Both have the same lines, which end up in messages."""
    return (re.sub(r"«(.*?)\|(.*?)»", side, text) for side in (r"\1", r"\2"))


def machine_code(folder):
    cuobjdump("-xelf", "all", folder / "a.o", version="13.2", check=False, cwd=folder)
    code = []
    for path in (folder / "a.o", *sorted(folder.glob("*.cubin"))):
        with path.open("rb") as file:
            code.append(sorted(each.data() for each in ELFFile(file).iter_sections() if each.name.startswith(".text")))
    assert any(code[-1])
    return code


def repairs_of(sdk, tmp_path, command, text):
    """Compiles both spellings, checks that their code is the same, and returns the ids of the repairs."""
    for name, line, source in zip(("old", "mended"), old_and_mended(command), old_and_mended(text), strict=True):
        folder = tmp_path / name / "source"
        write(folder, {re.search(r"\ba\.\w+", line)[0]: source})
        sdk.run(f"{line} -O2 -o a.o", folder, BUILDER_ALIKE=str(folder.parent), BUILDER_REPAIR=str(int(name == "old")))
    assert machine_code(tmp_path / "old/source") == machine_code(tmp_path / "mended/source")
    return [repair["id"] for repair in summarize_repairs(tmp_path / "old")]


def value_of(sdk, tmp_path, libraries=""):
    sdk.run(f"g++ -shared a.o -o a.so {libraries}", tmp_path / "old/source")
    return ctypes.CDLL(str(tmp_path / "old/source/a.so")).value()


NEEDS_20 = "#if __cplusplus < 202002L\n#error C++20 or later compatible compiler is required\n#endif\n"
HOST = {
    "missing-include": (
        "g++ -c a.cpp",
        """«|#include <cstdint>»
        «|#include <cfloat>»
        «|#include <array>»
        extern "C" int value() { std::array<uint32_t, 2> a{6, 7}; return FLT_MAX > 1e38 ? a[0] * a[1] : 0; }""",
    ),
    "cxx-standard": ("g++ -std=gnu++«14|20» -c a.cpp", NEEDS_20 + 'extern "C" int value() { return 42; }'),
    "cxx-standard global-lerp": (
        "g++ -std=c++«17|20» -c a.cpp",
        NEEDS_20
        + """#include <math.h>
        inline float «lerp|mix»(float a, float b, float t) { return a + t * (b - a); }
        extern "C" int value() { return «lerp|mix»(40.f, 44.f, .5f); }""",
    ),
    "now-in-std": (
        "g++ -std=c++17 -c a.cpp",
        """«|#include <memory>»
        «|#include <string_view>»
        namespace c10::guts {}
        static int size(«c10|std»::string_view text) { return text.size(); }
        extern "C" int value() { return *«c10::guts|std»::make_unique<int>(7) * size("kernel"); }""",
    ),
    "new-warning": (
        "gcc -Werror -c a.c",
        "«__attribute__((deprecated))|» static int old(void) { return 42; }\nint value(void) { return old(); }",
    ),
}


@pytest.mark.parametrize("ids", HOST)
def test_host_code(sdk, tmp_path, ids):
    assert repairs_of(sdk, tmp_path, *HOST[ids]) == ids.split()
    assert value_of(sdk, tmp_path) == 42


def test_a_relative_include_folder(sdk, tmp_path):
    for name in ("old", "mended"):
        write(tmp_path / name, {"setup.py": "", "include/answer.h": "#define ANSWER 42"})
    source = "#include <answer.h>\nint value(void) { return ANSWER; }"
    assert repairs_of(sdk, tmp_path, "gcc -I«|../»include -c a.c", source) == ["relative-include"]
    assert value_of(sdk, tmp_path) == 42


def test_device_code_that_lacks_an_include(sdk, tmp_path):
    source = "«|#include <cfloat>»\n__global__ void k(float* x) { *x = fminf(*x, FLT_MAX / 2); }"
    assert repairs_of(sdk, tmp_path, "nvcc -c a.cu", source) == ["missing-include"]


def test_a_project_keeps_its_own_atomic_add_for_doubles(sdk, tmp_path):
    source = """«|static __device__ double add(double*, double);»
    __device__ inline void of_a_header(double* x) { «atomicAdd|add»(x, 1.0); }
    static __device__ double «atomicAdd|add»(double* x, double more) {
      unsigned long long seen, now = __double_as_longlong(*x);
      do {
        seen = now;
        now = atomicCAS((unsigned long long*)x, seen, __double_as_longlong(__longlong_as_double(seen) + more));
      } while (seen != now);
      return __longlong_as_double(seen);
    }
    __global__ void k(double* x, float* y) { of_a_header(x); «atomicAdd|add»(x + 1, 2.0); atomicAdd(y, 1.f); }"""
    assert repairs_of(sdk, tmp_path, "nvcc -c a.cu", source) == ["own-atomic"]


def test_an_atomic_add_that_was_meant_for_old_gpus_alone_gives_way_to_the_toolkits(sdk, tmp_path):
    source = """#if «|defined(__CUDA_ARCH__) &&» __CUDA_ARCH__ < 600
    __device__ double atomicAdd(double* x, double more) { return *x + more; }
    #endif
    __global__ void k(double* x) { atomicAdd(x, 2.0); }"""
    assert repairs_of(sdk, tmp_path, "nvcc -c a.cu", source) == ["own-atomic"]


def test_a_source_that_compiles_gives_the_same_bytes_and_has_no_repair(sdk, tmp_path):
    write(tmp_path, {"a.cpp": "#if 0\n#include <THC/THC.h>\n#endif\nlong AT_CHECK() { return __cplusplus; }"})
    command = "g++ -g -std=c++14 -c a.cpp -o a.o; mv a.o on.o; BUILDER_REPAIR=0 g++ -g -std=c++14 -c a.cpp -o a.o"
    assert not sdk.run(command, tmp_path, CCACHE_DIR="").stderr
    assert (tmp_path / "on.o").read_bytes() == (tmp_path / "a.o").read_bytes()


@pytest.mark.parametrize(
    ("name", "env"),
    [("a.c", {"BUILDER_REPAIR": "0"}), ("CMakeFiles/CMakeScratch/a.c", {}), ("conftest.c", {}), ("tmpab12cd34.c", {})],
)
def test_no_repair_when_they_are_off_or_a_build_system_tests_a_feature(sdk, tmp_path, name, env):
    write(tmp_path, {name: "float most = FLT_MAX;", "real.c": "float most = FLT_MAX;"})
    assert sdk.run("gcc -c real.c", tmp_path).stderr == "builder: repaired real.c: included <float.h>\n"
    assert "FLT_MAX" in sdk.run(f"gcc -c {name}", tmp_path, check=False, TMPDIR=str(tmp_path), **env).stderr
    assert [path.name for path in tmp_path.glob("*.o")] == ["real.o"]


def test_a_failure_that_remains_shows_only_itself(sdk, tmp_path):
    write(tmp_path, {"a.c": "float most = FLT_MAX;\nint other = misspelt;"})
    done = sdk.run("gcc -c a.c", tmp_path, check=False)
    assert done.returncode == 1
    assert "misspelt" in done.stderr
    assert "FLT_MAX" not in done.stderr
    assert "repaired" not in done.stderr


def test_the_next_build_skips_the_failed_attempt_until_a_header_changes(sdk, tmp_path):
    def build():
        (tmp_path / "log").write_text("")
        said = sdk.run("gcc -c a.c -o a.o", tmp_path, CCACHE_STATSLOG=str(tmp_path / "log")).stderr
        return "compile_failed" in (tmp_path / "log").read_text(), "repaired" in said

    write(tmp_path, {"a.c": '#include "a.h"\nfloat most = FLT_MAX;', "a.h": ""})
    assert [build(), build()] == [(True, True), (False, True)]
    write(tmp_path, {"a.h": "#define FLT_MAX 1"})
    assert build() == (False, False)


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    """CUDA 13 and torch 2.16, for sm_120."""
    site = site_packages("torch==2.16.0")
    return make_sdk(tmp_path_factory.mktemp("root"), "13.2", site, arch="sm_120"), site


CUDA_13 = {
    "cccl-name cxx-standard": (
        "nvcc -std=c++«14|17» -Xcompiler -std=c++«14|17» -c a.cu",
        """«|#include <cuda/std/functional>»
        #include <cub/warp/warp_reduce.cuh>
        #include <«cub/iterator/counting_input_iterator.cuh|thrust/iterator/counting_iterator.h»>
        struct Twice «: thrust::unary_function<int, int>|» { __device__ int operator()(int x) const { return 2 * x; } };
        __global__ void k(int* x) {
          __shared__ cub::WarpReduce<int>::TempStorage room;
          «cub::CountingInputIterator|thrust::counting_iterator»<int> count(x[1]);
          int sum = cub::WarpReduce<int>(room).Reduce(Twice()(count[threadIdx.x]), «cub::Sum|cuda::std::plus<>»());
          «cub::CTA_SYNC|__syncthreads»();
          x[«cub::LaneId|cuda::ptx::get_sreg_laneid»()] = «cub::Max|cuda::maximum<>»()(sum, x[2]);
        }""",
    ),
    "cccl-name": (
        "nvcc -c a.cu",
        """«|#include <cuda/std/functional>»
        #include <cfloat>
        #include <cub/util_type.cuh>
        #include <thrust/functional.h>
        __global__ void k(float* x, unsigned* n) {
          x[0] = «cub::FpLimits<float>::Lowest()|-FLT_MAX»;
          x[1] = «thrust::identity<int>()|int»(x[2]) + «thrust::identity<>()|»(x[3]);
          x[4] = «CUB_MAX(x[5], x[6])|x[6] > x[5] ? x[6] : x[5]»;
          n[0] = «cub::DivideAndRoundUp(n[1], 4u)|n[1] / 4 + (n[1] % 4 != 0)» + «cub::Int2Type<3>::VALUE|3»;
          n[2] = «cub::Inequality|cuda::std::not_equal_to<>»()(«cub::Division|cuda::std::divides<>»()(n[3], 2), 1);
        }""",
    ),
    "missing-include": (
        "nvcc -c a.cu",
        """«|#include <thrust/binary_search.h>»
        «|#include <thrust/execution_policy.h>»
        «|#include <thrust/sequence.h>»
        __global__ void k(int* x) {
          thrust::sequence(thrust::seq, x, x + 4);
          *x = *thrust::lower_bound(thrust::seq, x, x + 9, 3);
        }""",
    ),
    "cub-debug": (
        "nvcc -c a.cu",
        """#define CUB_WRAPPED_NAMESPACE own
        #include <cub/device/device_scan.cuh>
        int scan(void* room, size_t& bytes, int* in, int* out, int count, cudaStream_t stream, bool debug) {
          return own::cub::DeviceScan::ExclusiveSum(room, bytes, in, out, count, stream«, debug|»);
        }""",
    ),
    "own-nvtx": (
        "nvcc -c a.cu",
        """«|#define CCCL_DISABLE_NVTX»
        #include <thrust/fill.h>
        namespace nvtx3 { struct domain { static constexpr int id = 42; }; }
        __global__ void k(int* x) { *x = nvtx3::domain::id; }""",
    ),
    "to-address": (
        "nvcc -c a.cu",
        """#include <cuda/std/array>
        #include <cuda/std/span>
        #include <memory>
        struct Own { int n[1]; };
        template <class T> struct Box { int n; };
        using Held = Box<«cuda::std::array<int, 1>|Own»>;
        __global__ void k(int* x) { *x = 1; }
        int share(std::unique_ptr<Held> box) { return std::shared_ptr<Held>(std::move(box))->n; }""",
    ),
    "cccl-folder cuda-name": (
        'g++ -I"$CUDA_HOME/include" «|-I"$CUDA_HOME/include/cccl"» -c a.cpp',
        """#include <cuda/std/utility>
        #include <cuda_runtime_api.h>
        int wait() { return «cudaThreadSynchronize|cudaDeviceSynchronize»(); }""",
    ),
}


@slow
@pytest.mark.parametrize("ids", CUDA_13)
def test_what_cuda_13_removed(newest, tmp_path, ids):
    assert repairs_of(newest[0], tmp_path, *CUDA_13[ids]) == ids.split()


@slow
def test_a_template_kernel_of_another_file_links_as_before_cuda_13(newest, tmp_path):
    kernel = "template <int N> __global__ void k(int* x)"
    files = {
        "a.cu": f"{kernel} {{ *x = N; }}\ntemplate __global__ void k<3>(int*);",
        "b.cu": f"{kernel};\nvoid launch(int* x) {{ k<3><<<1, 1>>>(x); }}",
        "c.cu": "__global__ void other() {}",
    }
    old_linkage = "-static-global-template-stub=false -device-entity-has-hidden-visibility=false"
    for name, flags in (("old", ""), ("mended", old_linkage)):
        write(tmp_path / name, files)
        command = f"for f in a b c; do nvcc {flags} -Xcompiler -fPIC -c $f.cu -o $f.o; done; g++ -shared ?.o -o k.so"
        newest[0].run(command, tmp_path / name, BUILDER_ALIKE=str(tmp_path / name))
    (repair,) = summarize_repairs(tmp_path / "old")
    assert (repair["id"], repair["files"]) == ("template-linkage", ["a.cu", "b.cu"])
    assert machine_code(tmp_path / "old") == machine_code(tmp_path / "mended")


@slow
@pytest.mark.parametrize("compiler", ['g++ -fPIC -I"$CUDA_HOME/include" -c a.cpp', "nvcc -Xcompiler -fPIC -c a.cu"])
def test_a_device_number_becomes_a_memory_location(newest, tmp_path, compiler):
    source = """#include <cuda_runtime.h>
    #ifdef __CUDACC__
    __global__ void k(int* x) { *x = 1; }
    #endif
    extern "C" int value() {
      int x, host = cudaMemPrefetchAsync(0, 4, «cudaCpuDeviceId|{cudaMemLocationTypeHost, 0}, 0»);
      x = cudaMemPrefetchAsync(0, 4, «3|{cudaMemLocationTypeDevice, 3}, 0», cudaStream_t(1));
      return host + x + cudaMemAdvise(0, 4, cudaMemAdviseSetAccessedBy, «7|{cudaMemLocationTypeDevice, 7}»);
    }"""
    runtime = """#include <cuda_runtime_api.h>
    static int number(cudaMemLocation at) { return at.type == cudaMemLocationTypeHost ? 31 : at.id; }
    cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation at) {
      return cudaError_t(number(at));
    }
    cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation at, unsigned flags, cudaStream_t stream) {
      return cudaError_t(number(at) + flags + size_t(stream));
    }"""
    assert repairs_of(newest[0], tmp_path, compiler, source) == ["memory-location"]
    write(tmp_path / "old/source", {"runtime.cpp": runtime})
    if "g++" in compiler:
        assert value_of(newest[0], tmp_path, '-fPIC -I"$CUDA_HOME/include" runtime.cpp') == 42


@slow
def test_nvtx_2(newest, tmp_path):
    source = '#include <«|nvtx3/»nvToolsExt.h>\nextern "C" int value() { nvtxMarkA("x"); return 42; }'
    assert repairs_of(newest[0], tmp_path, 'g++ -fPIC -I"$CUDA_HOME/include" -c a.cpp', source) == ["moved-header"]
    assert value_of(newest[0], tmp_path, "-lnvToolsExt") == 42


OLD_TORCH = """\
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
«#include <THC/THC.h>|#include <ATen/cuda/CUDAContext.h>»
«|#include <c10/cuda/CUDAGuard.h>»
«extern THCState* state;|»
«|namespace detail { inline auto scalar_type(const at::DeprecatedTypeProperties& t) { return t.scalarType(); } }»
extern "C" int value() {
  at::Tensor x = at::arange(7, at::kDouble);
  «AT_CHECK|TORCH_CHECK»(!x.type().is_cuda(), "a tensor on the CPU");
  «CHECK_EQ|TORCH_CHECK_EQ»(x.dim(), 1);
  return AT_DISPATCH_FLOATING_TYPES(x.type(), "value", [&] { return int(x.data<scalar_t>()[6]) * 7; });
}
cudaStream_t stream(int device) {
  at::cuda::CUDAGuard guard(device);
  «THCudaCheck|C10_CUDA_CHECK»(cudaGetLastError());
  return «THCState_getCurrentStream(state)|at::cuda::getCurrentCUDAStream().stream()»;
}
int blocks(int n) { return «THCCeilDiv(n, 256)|(n + 255) / 256»; }
"""
OLD_BLAS = """\
#include <THC/THC.h>
THCState* at_import = at::globalContext().lazyInitCUDA();
extern "C" int value() {
  float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 2, 0, 1, 0}, c[] = {1, 1, 1, 1}, x[] = {1, 9, 2}, y[] = {0, 0, 0};
  THFloatBlas_gemm('t', 'n', 2, 2, 3, 2.f, a, 3, b, 3, 1.f, c, 2);  // 2 * [[7, 2], [16, 5]] + 1
  THFloatBlas_gemv('n', 3, 2, 1.f, a, 3, x, 2, 0.f, y, 1);
  try { THArgCheck(false, 2, "%d is odd", 3); } catch (const c10::Error& error) {
    if (error.msg() != "invalid argument 2: 3 is odd") return 0;
  }
  return c[0] == 15 && c[1] == 33 && c[2] == 5 && c[3] == 11 && y[0] == 9 && y[1] == 12 && y[2] == 15;
}
void on_the_gpu(float* a, const float** batch, float** out) {
  THCState* state = at::globalContext().lazyInitCUDA();
  THCudaBlas_Sgemm(state, 't', 'n', 2, 2, 3, 1.f, a, 3, a, 3, 0.f, a, 2);
  THCudaBlas_SgemmBatched(state, 't', 'n', 2, 2, 3, 1.f, batch, 3, batch, 3, 0.f, out, 2, 4);
  THCudaBlas_Sgemv(state, 't', 3, 2, 1.f, a, 3, a, 1, 0.f, a, 1);
  THCudaFree(state, THCudaMalloc(state, 4));
}
"""


def torch_flags(site):
    include = f'-fPIC -I{site}/torch/include -I"$CUDA_HOME/include"'
    folders = f'-L{site}/torch/lib -L"$CUDA_HOME/lib64" -Wl,-rpath,{site}/torch/lib'
    return include, f"{folders} -ltorch_cpu -ltorch_cuda -lc10 -lc10_cuda -lcudart"


@slow
def test_what_torch_removed(newest, tmp_path):
    include, libraries = torch_flags(newest[1])
    ids = repairs_of(newest[0], tmp_path, f"g++ {include} -std=c++«14|20» -c a.cpp", OLD_TORCH)
    assert ids == ["cxx-standard", "dispatch-type", "missing-include", "renamed-macro", "thc"]
    assert value_of(newest[0], tmp_path, libraries) == 42


@slow
def test_the_blas_of_th_computes_the_right_values(newest, tmp_path):
    include, libraries = torch_flags(newest[1])
    write(tmp_path / "old/source", {"a.cpp": OLD_BLAS})
    newest[0].run(f"g++ {include} -std=c++20 -c a.cpp", tmp_path / "old/source")
    assert value_of(newest[0], tmp_path, libraries) == 1


@slow
def test_hip_through_cmake_s_launcher(sdk, tmp_path):
    """A real clang compiles for a real AMD target. It has no ROCm around it, and needs none for this source."""
    clang = conda_prefix("clangxx=19", "lld=19") / "bin"
    launcher = f"BUILDER_SDK={sdk.root}/sdk {sdk.root}/env/bin/python {sdk.root}/sdk/kit compiler hip {clang}/clang++"
    launcher = f"PATH={clang}:$PATH BUILDER_CCACHE_PROGRAM={sdk.root}/toolchain/bin/ccache {launcher}"
    command = f"BUILDER_ARCHS=gfx90a {launcher} -nogpulib -nogpuinc --offload-arch=gfx803"
    source = f"""{NEEDS_20}«|#include <float.h>»
        __attribute__((device, used)) float half() {{ «register|» float most = FLT_MAX; return most / 2; }}"""
    ids = repairs_of(
        sdk, tmp_path, f"{command} --cuda-device-only --no-gpu-bundle-output -std=c++«14|20» -c a.hip", source
    )
    assert ids == ["cxx-standard", "missing-include", "new-warning"]


@slow
def test_eigen_and_sparsehash(tmp_path):
    include = conda_prefix("eigen=3", "sparsehash") / "include"
    (tmp_path / "root/toolchain").mkdir(parents=True)
    (tmp_path / "root/toolchain/include").symlink_to(include)
    sdk = make_sdk(tmp_path / "root")
    source = """#include <Eigen/Core>
        #include <google/dense_hash_set>
        extern "C" int value() { return Eigen::Vector2i(40, 2).sum() + google::dense_hash_set<int>().size(); }"""
    command = f"g++ -fPIC «|-isystem {include}/eigen3 -isystem {include}» -c a.cpp"
    assert repairs_of(sdk, tmp_path, command, source) == ["header-library"]
    assert value_of(sdk, tmp_path) == 42
