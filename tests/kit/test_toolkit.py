from builder.kit.layout import Layout
from builder.kit.toolkit import Toolkit, lay_out_cuda
from tests.recipe.test_scan import write


def test_a_library_outside_the_toolkit_comes_with_the_folders_that_its_headers_include(tmp_path):
    own = ["include/cutensor.h", "include/cutensor/types.h", "lib/libcutensor.so.2", "include/zlib.h"]
    own += ["targets/x86_64-linux/include/cuda.h", "bin/nvcc"]
    write(tmp_path, {"env/lib/python3.12/site-packages/x.py": "", **{f"toolchain/{name}": name for name in own}})
    layout = Layout(tmp_path)
    lay_out_cuda(layout, Toolkit(layout.toolchain, layout.toolchain / "bin/nvcc", "12.8"))
    assert sorted(path.name for path in layout.toolkit.glob("include/*")) == ["cuda.h", "cutensor", "cutensor.h"]
    assert (layout.toolkit / "include/cutensor/types.h").read_text() == "include/cutensor/types.h"
    assert (layout.toolkit / "lib64/libcutensor.so").read_text() == "lib/libcutensor.so.2"
