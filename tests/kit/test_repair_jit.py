import subprocess
from functools import partial

import pytest

from builder.kit.repair_jit import repair_jit_names
from builder.kit.repair_log import summarize_repairs
from tests.recipe.test_scan import write
from tests.support.toolchains import python, site_packages

HIDING = "from torch.jit._script import Attribute\nfrom torch.jit._async import fork as _fork\n"
EXPORTING = "from torch.jit._script import script\nfrom torch.jit._async import fork\n"


def repaired(tmp_path, files, exports=HIDING):
    jit = {"__init__.py": exports, "_script.py": "def script(obj): ...", "_async.py": "def fork(call): ..."}
    write(tmp_path / "site/torch/jit", jit)
    (tmp_path / "wheel/old").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "wheel/old" / name).write_bytes(text.encode())
    repair_jit_names(tmp_path / "wheel", tmp_path / "site", tmp_path)
    return {name: (tmp_path / "wheel/old" / name).read_bytes().decode() for name in files}


@pytest.mark.parametrize(
    "text",
    [
        "import torch\r\n@torch.jit.«_script.»script\r\ndef f(): ...\r\n",
        "import torch as t\nπ = t.jit.«_async.»fork(t.jit.«_script.»script(f))",
        "import torch as th\n@th.jit.«_script.»script\ndef crop(size):\n  th, tw = size\n  th.jit.script",
        "from torch import jit\nf = (jit\n  .«_script.»script(f))",
        "import torch.jit as j\nf = j.«_script.»script(f)  # j.script\ng = 'torch.jit.script', j.trace, j.script_x",
    ],
)
def test_a_hidden_function_is_taken_from_its_module(tmp_path, text):
    old = "".join(part.partition("«")[0] for part in text.split("»"))
    assert repaired(tmp_path, {"a.py": old}) == {"a.py": text.replace("«", "").replace("»", "")}
    assert [(each["id"], each["files"]) for each in summarize_repairs(tmp_path)] == [("jit-name", ["old/a.py"])]


@pytest.mark.parametrize(
    ("files", "exports"),
    [
        ({"a.py": "import torch\ntorch.jit.script(f)"}, EXPORTING),
        ({"a.py": "import torch\ntorch.jit.script(f)", "b.py": "import torch\ntorch.jit.script = id"}, HIDING),
        ({"a.py": "from other import jit\njit.script(f)\nself.torch.jit.script(f)"}, HIDING),
        ({"a.py": "print torch.jit.script"}, HIDING),
    ],
)
def test_all_else_stays_as_it_is(tmp_path, files, exports):
    assert repaired(tmp_path, files, exports) == files
    assert not summarize_repairs(tmp_path)


@pytest.mark.slow
@pytest.mark.engine
def test_the_newest_torch_scripts_and_runs_the_repaired_function(tmp_path):
    site = site_packages("torch==2.16.0")
    source = """\
import torch
FACTOR = torch.tensor(7)
def helper(x): return x + 1
@torch.jit.script
def f(x): return helper(x)
print(type(f).__name__, int(f(torch.tensor(5)) * FACTOR))
"""
    write(tmp_path, {"wheel/a.py": source})
    run = partial(subprocess.run, [python(), tmp_path / "wheel/a.py"], env={"PYTHONPATH": site}, capture_output=True)
    assert b"has no attribute 'script'" in run().stderr
    repair_jit_names(tmp_path / "wheel", site, tmp_path)
    assert run().stdout == b"ScriptFunction 42\n"
