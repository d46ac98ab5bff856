import sys

import pytest

from builder.kit import repair_numpy
from builder.kit.repair_log import summarize_repairs
from tests.recipe.test_scan import write
from tests.support.toolchains import conda_prefix, run


def repaired(tmp_path, files, numpy="2.3.1"):
    write(tmp_path, {f"site/numpy-{numpy}.dist-info/METADATA": ""})
    (tmp_path / "wheel").mkdir()
    for name, text in files.items():
        (tmp_path / "wheel" / name).write_bytes(text.encode())
    repair_numpy.repair_numpy_aliases(tmp_path / "wheel", tmp_path / "site", tmp_path)
    return {name: (tmp_path / "wheel" / name).read_bytes().decode() for name in files}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("π = x.astype(np.float) + np.int(np.Inf)\r\n", "π = x.astype(float) + int(np.inf)\r\n"),
        ("x = np.product(\n  y, dtype=np.float_)  # np.float", "x = np.prod(\n  y, dtype=np.float64)  # np.float"),
        ("def f(int): return np.int, np.float", "def f(int): return (0).__class__, float"),
        ("class A:\n def float(self): np.float", "class A:\n def float(self): float"),
        ("try: ...\nexcept E as str: np.str", "try: ...\nexcept E as str: ().__repr__().__class__"),
        ("match x:\n case [int]: np.int", "match x:\n case [int]: (0).__class__"),
        ("def f(np=np.float): np.float()", "def f(np=float): np.float()"),
        ("np = None\nx = np.NaN", "np = None\nx = np.nan"),
        ("from torch import *\nx = np.float", "from torch import *\nx = (0.0).__class__"),
    ],
)
def test_an_alias_becomes_what_it_stood_for(tmp_path, old, new):
    assert repaired(tmp_path, {"a.py": f"import numpy as np\n{old}"}) == {"a.py": f"import numpy as np\n{new}"}
    assert [(each["id"], each["files"]) for each in summarize_repairs(tmp_path)] == [("numpy-alias", ["a.py"])]


@pytest.mark.parametrize(
    ("files", "numpy"),
    [
        ({"a.py": "import numpy as np\nnp.float, np.Inf"}, "1.23.5"),
        ({"a.py": "import numpy as np\nnp.Inf"}, "1.26.4"),
        ({"a.py": "import numpy as np\nnp.bool, np.long, np.float32, 'np.float', self.np.float"}, "2.3.1"),
        ({"a.py": "import numpy as np\nnp.float", "b.py": "import numpy\nnumpy.float = numpy.float32"}, "2.3.1"),
        ({"a.py": "import numpy as np\ndef f(np): return np.float()"}, "2.3.1"),
        ({"a.py": "try: import cupy as np\nexcept ImportError: import numpy as np\nnp.float"}, "2.3.1"),
        ({"a.py": "import numpy as np\nmatch t:\n case np.float: ..."}, "2.3.1"),
        ({"a.py": "import numpy as np\nsetattr(np, 'float', np.float32)\nnp.float"}, "2.3.1"),
        ({"a.py": "import numpy as np\ndef f():\n global np\n np = x\nnp.float()"}, "2.3.1"),
        ({"a.py": "import numpy\na" + ".b" * 1100, "b.py": "import numpy\n" + "+1" * 9000}, "2.3.1"),
        ({"a.py": "from . import numpy\nnumpy.float"}, "2.3.1"),
        ({"a.py": "import numpy as np\n(np\n  .float)"}, "2.3.1"),
    ],
)
def test_all_else_stays_as_it_is(tmp_path, files, numpy):
    assert repaired(tmp_path, files, numpy) == files
    assert not summarize_repairs(tmp_path)


@pytest.mark.parametrize(("start", "encoding"), [("# coding: latin-1\n", "latin-1"), ("", "utf-8-sig")])
def test_a_file_keeps_its_encoding(tmp_path, start, encoding):
    text = start + "import numpy as np; x = 'éééééééééé', {}, np.float32"
    write(tmp_path, {"site/numpy-2.3.1.dist-info/METADATA": "", "wheel/folder.py/data": ""})
    (tmp_path / "wheel/a.py").write_text(text.format("np.float"), encoding)
    repair_numpy.repair_numpy_aliases(tmp_path / "wheel", tmp_path / "site", tmp_path)
    assert (tmp_path / "wheel/a.py").read_bytes() == text.format("float").encode(encoding)


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize("shadow", ["", "from math import *"])
def test_on_numpy_2_each_alias_gives_what_it_gave_on_the_last_numpy_that_had_them_all(tmp_path, shadow):
    python = conda_prefix("python=3.11") / "bin/python"
    for site, numpy in (("old", "numpy==1.23.5"), ("new", "numpy>=2")):
        run(sys.executable, "-m", "uv", "pip", "install", "--python", python, "--target", tmp_path / site, numpy)
    names = [*repair_numpy._BUILT_IN_TYPES, *repair_numpy._OTHER_NAMES]
    source = f"""\
import numpy as np
{shadow}
for it in {", ".join(f"np.{name}" for name in names)}:
    if isinstance(it, type):
        print(it.__module__, np.dtype(it).str)
    else:
        print(it([2.5, 0, 3]) if callable(it) else it)
"""
    write(tmp_path, {"wheel/a.py": source})

    def output(site):
        return run(python, tmp_path / "wheel/a.py", env={"PYTHONPATH": str(tmp_path / site)}, check=False)

    meant = output("old")
    assert len(meant.splitlines()) == len(names) and not output("new")
    repair_numpy.repair_numpy_aliases(tmp_path / "wheel", tmp_path / "new", tmp_path)
    assert output("new") == meant
