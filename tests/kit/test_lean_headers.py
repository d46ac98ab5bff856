"""Lean copies of torch's headers give the program that the whole headers give."""

import ctypes
import os
import re

import pytest

from builder.kit.lean_operators import OPERATOR_LISTS, operator_test, sampled_lists
from tests.kit.test_repairs import machine_code
from tests.recipe.test_scan import write
from tests.support import toolchains
from tests.support.sdk import make_sdk

pytestmark = pytest.mark.engine
API = "torch/torch/csrc/api/include/torch"


def operator(name):
    return f"#pragma once\nnamespace at {{\ninline int {name}(Tensor t) {{\n  return t.n + {len(name)};\n}}\n}}\n"


# It is laid out as torch is, and is quick to compile.
SMALL_TORCH = {
    "torch/ATen/ATen.h": "#pragma once\nnamespace at { struct Tensor { int n; }; }\n#include <ATen/Functions.h>\n",
    "torch/ATen/Functions.h": "#pragma once\n#include <ATen/ops/sum.h>\n#include <ATen/ops/cumsum.h>\n",
    "torch/ATen/ops/sum.h": operator("sum"),
    "torch/ATen/ops/cumsum.h": operator("cumsum"),
    "torch/torch/extension.h": "#pragma once\n#include <torch/all.h>\n#include <torch/python.h>\n",
    f"{API}/all.h": "#pragma once\n#include <torch/nn.h>\n#include <torch/types.h>\n#include <torch/utils.h>\n",
    f"{API}/utils.h": "#pragma once\n#include <torch/csrc/api/include/torch/types.h>\nenum { GRAIN_SIZE = 42 };\n",
    f"{API}/types.h": "#pragma once\n#include <ATen/ATen.h>\nconstexpr int kOnce = 1;\n",
    f"{API}/nn.h": "#pragma once\n#include <overloads.h>\n#define HAS_NN\nenum { depth = 42 };\n"
    "namespace torch::nn { enum { width = 42 }; }\n",
    f"{API}/python.h": "#pragma once\n#include <torch/nn/module.h>\n#include <Python.h>\n"
    "namespace torch::python { enum { bound = nn::module_size }; }\n",
    f"{API}/nn/module.h": "#pragma once\nnamespace torch::nn { enum { module_size = 42 }; }\n",
    "other/overloads.h": "#pragma once\ninline int pick(int) { return 42; }\n",
    "python/Python.h": "#pragma once\nenum { PyAnswer = 42 };\n",
}
FLAGS = f"-std=c++17 -Itorch -I{API}/.. -Iother -Ipython -MD -MF a.d"


def read_by(folder):
    """The names of the headers that the last compile read."""
    return set(re.findall(r"(\w+\.h)\s", (folder / "a.d").read_text()))


@pytest.mark.parametrize(
    ("source", "unread"),
    [
        ("int answer() { return at::sum({39}); }", {"cumsum.h", "nn.h", "Python.h"}),
        ("#define CALL(f) cum##f\nint answer() { return CALL(sum)(at::Tensor{36}); }", {"sum.h", "nn.h", "Python.h"}),
        ("using namespace torch;\nint answer() { return nn::width; }", {"sum.h", "cumsum.h", "Python.h"}),
        ("int answer() { return PyAnswer; }", {"sum.h", "cumsum.h", "nn.h", "module.h"}),
        ("int answer() { return torch::python::bound; }", {"sum.h", "cumsum.h", "nn.h"}),
        ("int answer() { return GRAIN_SIZE; }", {"sum.h", "cumsum.h", "nn.h", "Python.h"}),
        # A part that goes was the only one to include the better overload.
        ("int pick(long) { return 0; }\nint answer() { return pick(1); }", {"sum.h", "cumsum.h", "nn.h", "Python.h"}),
        # These are compiled plainly: one would mean something else, and the other fails.
        ("#ifdef HAS_NN\nint answer() { return 42; }\n#else\nint answer() { return 0; }\n#endif", set()),
        ('int answer() { return depth + !"out of memory"; }', set()),
    ],
)
def test_only_what_a_file_cannot_use_is_left_out(sdk, tmp_path, source, unread):
    text = f'#include <torch/extension.h>\n{source}\nextern "C" int value() {{ return answer(); }}\n'
    write(tmp_path, {**SMALL_TORCH, "a.cpp": text})
    for _ in ("compiled", "from the cache"):
        assert sdk.run(f"g++ {FLAGS} -fPIC -c a.cpp -o a.o; g++ -shared a.o -o a.so", tmp_path).stderr == ""
        left_out = {"sum.h", "cumsum.h", "nn.h", "Python.h", "module.h"} - read_by(tmp_path)
        assert left_out == unread | ({"module.h"} if "Python.h" in unread else set())
    assert ctypes.CDLL(str(tmp_path / "a.so")).value() == 42


def test_gcc_gets_a_larger_heap_ahead_of_the_projects_own_setting(sdk, tmp_path):
    write(tmp_path, {**SMALL_TORCH, "a.cpp": "#include <torch/extension.h>\nint answer() { return 42; }\n"})
    for own, size in (("", b"655360"), ("--param ggc-min-heapsize=8192", b"8192")):
        sdk.run(f"g++ {FLAGS} {own} -frecord-gcc-switches -c a.cpp -o a.o", tmp_path)
        assert re.findall(rb"ggc-min-heapsize=(\d+)", (tmp_path / "a.o").read_bytes())[-1] == size


SCRIPT = {
    "torch/torch/script.h": "#pragma once\n#include <torch/csrc/api/include/torch/types.h>\n"
    "#include <torch/csrc/autograd/custom_function.h>\n#include <torch/csrc/jit/serialization/import.h>\n"
    "#include <torch/custom_class.h>\n",
    "torch/torch/csrc/autograd/custom_function.h": "namespace torch::autograd { enum { n = 42 }; }\n",
    "torch/torch/csrc/jit/serialization/import.h": "namespace torch::jit { enum { n = 42 }; }\n",
    "torch/torch/custom_class.h": "namespace torch { enum { class_ = 42 }; }\n",
}


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ("at::sum({39})", set()),
        ("torch::autograd::n", {"custom_function.h"}),
        ("torch::jit::n", {"import.h", "custom_class.h"}),
        ("torch::class_", {"custom_function.h", "import.h", "custom_class.h"}),
    ],
)
def test_torchscript_is_left_out_of_a_file_that_only_registers_operators(sdk, tmp_path, value, read):
    write(
        tmp_path, {**SMALL_TORCH, **SCRIPT, "a.cpp": f"#include <torch/script.h>\nint main() {{ return {value}; }}\n"}
    )
    done = sdk.run(f"g++ {FLAGS} -c a.cpp -o a.o; g++ a.o -o a; ./a", tmp_path, check=False)
    assert (done.returncode, done.stderr) == (42, "")
    assert read_by(tmp_path) & {"custom_function.h", "import.h", "custom_class.h"} == read


INCLUDE = "#include <torch/extension.h>\n"
TWIN = "#pragma once\nstruct object;\n"
TWINS = {
    "torch/c10/stub.h": TWIN,
    "torch/torch/stub.h": TWIN,
    f"{API}/utils.h": "#include <c10/stub.h>\n#include <torch/stub.h>\nenum { GRAIN_SIZE = 42 };\n",
}
GUARDED = INCLUDE + "#if {}\nint main() {{ return 42; }}\n#else\nint main() {{ return 1; }}\n#endif\n"


@pytest.mark.parametrize(
    ("files", "before", "flags"),
    [
        (
            {"a.cpp": GUARDED.format("defined(HAS_NN)"), "b.cpp": GUARDED.format(1)},
            "mv a.cpp c; mv b.cpp a.cpp; {}; mv c a.cpp",
            "",
        ),
        (
            {"pch.h": INCLUDE, "a.cpp": "int main() { return at::sum({39}); }"},
            f"g++ {FLAGS} -x c++-header -c pch.h -o pch.h.gch",
            "-include pch.h",
        ),
        (
            {
                "own/torch/extension.h": "#include_next <torch/extension.h>\ninline int own(int) { return 42; }\n",
                "a.cpp": INCLUDE + "int own(long) { return 1; }\nint main() { return own(1); }",
            },
            ":",
            "-Iown",
        ),
        (
            {
                "own/ATen/ops/sum.h": "inline int own(int) { return 42; }\n",
                "a.cpp": INCLUDE + "int own(long) { return 1; }\nint main() { return own(1); }",
            },
            ":",
            "-Iown",
        ),
        (
            {
                **TWINS,
                "own/torch/stub.h": "inline int own(int) { return 42; }\n",
                "a.cpp": INCLUDE + "int own(long) { return 1; }\nint main() { return own(GRAIN_SIZE); }",
            },
            ":",
            "-Iown",
        ),
        (
            {"a.cpp": INCLUDE + "int main() { return at::sum({38}); }"},
            "{}; sed -i 's/+ 3/+ 4/' torch/ATen/ops/sum.h",
            "",
        ),
        (
            {
                "python/Python.h": "enum { PyOne = 1 };\ntemplate <class> struct type_caster { enum { n = 1 }; };\n",
                f"{API}/nn/module.h": "template <> struct type_caster<int> { enum { n = 42 }; };\n",
                f"{API}/python.h": "#include <Python.h>\n#include <torch/nn/module.h>\n",
                "a.cpp": INCLUDE + "int main() { return PyOne * type_caster<int>::n; }",
            },
            ":",
            "",
        ),
    ],
    ids=["edited condition", "precompiled", "own umbrella", "own operator", "own twin", "edited operator", "caster"],
)
def test_what_lean_headers_would_change_keeps_its_meaning(sdk, tmp_path, files, before, flags):
    write(tmp_path, {**SMALL_TORCH, **files})
    compile_it = f"g++ {flags} {FLAGS} -c a.cpp -o a.o"
    done = sdk.run(f"{before.format(compile_it)}; {compile_it}; g++ a.o -o a; ./a", tmp_path, check=False)
    assert (done.returncode, done.stderr) == (42, "")


@pytest.mark.parametrize(("value", "plain_compiles"), [("THCCeilDiv(83, 2)", 0), ("THCCeilDiv(2 * depth, 2)", 1)])
def test_an_error_that_lean_headers_cannot_cause_is_repaired_without_a_plain_compile(
    sdk, tmp_path, value, plain_compiles
):
    write(tmp_path, {**SMALL_TORCH, "a.cpp": f"{INCLUDE}int main() {{ return {value}; }}"})
    command = f"g++ {FLAGS} -c a.cpp -o a.o; g++ a.o -o a; ./a"
    done = sdk.run(command, tmp_path, check=False, CCACHE_LOGFILE=str(tmp_path / "log"))
    assert (done.returncode, "error" in done.stderr) == (42, False)
    commands = re.findall(r"Command line: .* a\.cpp .*", (tmp_path / "log").read_text())
    assert [" -I/" not in command for command in commands] == [False, False, *[True] * plain_compiles]


def test_a_kernel_that_names_no_python_is_compiled_once_for_all_until_it_tests_for_one(sdk, tmp_path):
    def is_cached(python_h):
        write(tmp_path, {"python/Python.h": python_h, "log": ""})
        sdk.run(f"nvcc {FLAGS} -c a.cu -o a.o", tmp_path, CCACHE_STATSLOG=str(tmp_path / "log"))
        return "cache_hit" in (tmp_path / "log").read_text()

    kernel = "#include <torch/extension.h>\n__global__ void k(int* x) {\n#if NEWER\n*x = 1;\n#endif\n}\n"
    write(tmp_path, {**SMALL_TORCH, "a.cu": kernel})
    assert [is_cached(text) for text in ("int first;\n", "int second;\n", "#define NEWER 1\n")] == [False, True, False]


def test_a_kernel_is_shared_whether_or_not_twin_headers_were_installed_in_one_second(sdk, tmp_path):
    def is_cached(second):
        write(tmp_path, {"log": ""})
        os.utime(tmp_path / "torch/c10/stub.h", (1e9, 1e9))
        os.utime(tmp_path / "torch/torch/stub.h", (second, second))
        sdk.run(f"nvcc {FLAGS} -c a.cu -o a.o", tmp_path, CCACHE_STATSLOG=str(tmp_path / "log"))
        return "cache_hit" in (tmp_path / "log").read_text()

    write(tmp_path, {**SMALL_TORCH, **TWINS, "a.cu": INCLUDE + "__global__ void k(int* x) { *x = GRAIN_SIZE; }\n"})
    assert [is_cached(1e9), is_cached(1e9 + 1)] == [False, True]
    assert "nn.h" not in read_by(tmp_path)


def site_of(torch):
    return toolchains.torch_site() if torch == "2.8.0" else toolchains.site_packages(f"torch=={torch}")


KERNEL = """\
#include <torch/extension.h>
template <typename T> __global__ void twice(const T* x, T* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
torch::Tensor run(torch::Tensor x, float scale) {
  TORCH_CHECK(x.is_cuda(), "x is on the CPU");
  torch::NoGradGuard no_grad;
  auto y = torch::zeros_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] {
    twice<<<1, x.numel()>>>(x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>());
  });
  return at::sum(y) + cumsum(y, 0) * abs(scale) * sqrt(scale);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("torch", "cuda", "standard"), [("2.8.0", "12.8", 17), ("2.16.0", "13.2", 20)])
def test_with_the_real_torch_the_machine_code_is_that_of_a_plain_compile(tmp_path, torch, cuda, standard):
    site = site_of(torch)
    sdk, python = make_sdk(tmp_path / "root", cuda, site), toolchains.python().parents[1] / "include/python3.12"
    flags = f"-std=c++{standard} -I{site}/torch/include -I{site}/torch/include/torch/csrc/api/include -I{python}"
    for lean in "01":
        write(tmp_path / lean, {"a.cu": KERNEL})
        command = f"nvcc {flags} --expt-relaxed-constexpr -O3 -MD -MF a.d -c a.cu -o a.o"
        sdk.run(command, tmp_path / lean, BUILDER_LEAN_HEADERS=lean)
    assert {"Python.h", "nn.h", "conv2d.h"} <= read_by(tmp_path / "0") - read_by(tmp_path / "1")
    plain, lean = (machine_code(tmp_path / each) for each in "01")
    assert plain[1:] == lean[1:]
    # g++ inlines by the size of the whole file, so only the weak symbols and the calls into libstdc++ may differ.
    listings = [toolchains.run("nm", tmp_path / each / "a.o") for each in "01"]
    plain, lean = (re.findall(r" T \S+| U (?:_ZN2at|_ZN5torch|sqrt)\S*", listing) for listing in listings)
    assert plain == lean and any("_Z3run" in symbol for symbol in lean) and any("cumsum" in symbol for symbol in lean)


@pytest.mark.slow
@pytest.mark.parametrize("torch", ["2.8.0", "2.16.0"])
def test_the_real_operators_are_found_by_name_and_the_sample_includes_what_they_all_do(torch):
    include = site_of(torch) / "torch/include"

    def reached(texts):
        """Returns the headers that these texts include, directly or through ATen/ops."""
        names = {name for text in texts for name in re.findall(r"^#include <(.+)>", text, re.MULTILINE)}
        inner = [(include / name).read_text() for name in names if name.startswith("ATen/ops/")]
        return names | reached(inner) if inner else names

    whole = reached((include / name).read_text() for name in OPERATOR_LISTS)
    sampled = reached(text.decode() for text in sampled_lists(include).values())
    assert len(whole - sampled) > 3000 and all(name.startswith("ATen/ops/") for name in whole - sampled)
    declared = 0
    for header in whole - sampled:
        text = (include / header).read_bytes()
        assert b"#define" not in text
        if not header.endswith(("_ops.h", "_meta.h", "_native.h")):
            for name in set(re.findall(rb"^ *(?!return|//)\w[^(\n]* (\w+)\(", text, re.MULTILINE)):
                assert operator_test({name}, b"")(header), name
                declared += 1
    assert declared > 3000
