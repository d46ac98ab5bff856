"""A header counts as lost from an sdist only where no compile could find it."""

from types import SimpleNamespace

import pytest

from builder.kit.own_headers import missing_own_headers
from tests.recipe.test_scan import write

INCLUDE = '#include "scan.cuh"\n'


@pytest.mark.parametrize(
    ("files", "flags", "missing"),
    [
        ({"src/scan.cu": INCLUDE}, [], ["scan.cuh"]),
        ({"src/scan.cu": f"#if A\n#endif\n{INCLUDE}"}, {"nvcc": ["-O3"]}, ["scan.cuh"]),
        ({"src/scan.cu": "", "src/bind.cpp": INCLUDE}, [], ["scan.cuh"]),
        ({"src/scan.cu": INCLUDE, "src/scan.cuh": ""}, [], []),
        ({"src/scan.cu": INCLUDE, "elsewhere/scan.cuh": ""}, [], []),
        ({"src/scan.cu": INCLUDE, "../outside/scan.cuh": ""}, [], []),
        ({"src/scan.cu": INCLUDE}, {"nvcc": ["-I/opt/scan"]}, []),
        ({"src/scan.cu": f"#ifdef A\n{INCLUDE}#endif\n"}, [], []),
        ({"src/scan.cu": f"/*\n{INCLUDE}*/\n"}, [], []),
        ({"src/scan.cu": '#include "thrust/scan.h"\n', "../cuda/include/cccl/thrust/scan.h": ""}, [], []),
        ({"src/scan.pyx": "", "src/bind.cpp": '#include "scan.h"\n'}, [], []),
        ({"src/math.cu": '#include "math.h"\n'}, [], []),
        ({"src/scan.cu": '#include "THC/THC.h"\n'}, [], []),
    ],
)
def test_which_headers_are_lost(tmp_path, monkeypatch, files, flags, missing):
    write(tmp_path / "sdist", {"PKG-INFO": "", **files})
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    monkeypatch.chdir(tmp_path / "sdist")
    sources = [name for name in files if name.endswith((".cu", ".cpp", ".pyx"))]
    extension = SimpleNamespace(sources=sources, include_dirs=["../outside"], extra_compile_args=flags)
    setup = SimpleNamespace(ext_modules=[extension], include_dirs=None, get_option_dict=lambda _: {})
    assert list(missing_own_headers(setup)) == missing
    assert not list(missing_own_headers(SimpleNamespace(**{**vars(setup), "include_dirs": ["/opt/scan"]})))
    (tmp_path / "sdist/PKG-INFO").unlink()
    assert not list(missing_own_headers(setup))
