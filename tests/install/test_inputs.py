"""A package is built against what its command names, and is reused only while what it read is unchanged."""

import tempfile

import pytest

from tests.install.support import add_distribution, site, tree
from tests.recipe.test_scan import write
from tests.support import toolchains

pytestmark = pytest.mark.engine
APP = """\
import os, core
from setuptools import setup
try:
    from optional import VALUE
except ImportError:
    VALUE = None
try:
    open(os.path.join(os.path.dirname(os.path.realpath(__import__("mine").__file__)), "mine.py"), "w")
except OSError:
    pass
open("app.py", "w").write(f"SEEN = {core.VERSION, VALUE, open(os.environ['OUTSIDE']).read()}")
setup(name="app", version="1", py_modules=["app"], setup_requires=["core"], install_requires=["core"])
"""


def test_app_is_built_against_that_core_and_again_when_what_it_read_changes(run, env, tmp_path):
    core = {"core.py": "VERSION = 2", "setup.py": "from setuptools import setup; setup(name='core', version='2')"}
    write(tmp_path, {"app/setup.py": APP, "outside": "a", **{f"core/{name}": text for name, text in core.items()}})
    add_distribution(env, "core", "1", files={"core.py": "VERSION = 1"})
    add_distribution(env, "mine", "1", files={"mine.py": "MINE = 1"})

    def install():
        flags = [f"--python={env}", "--arch=sm_89", f"--env=OUTSIDE={tmp_path}/outside"]
        rows = run("install", tmp_path / "app", tmp_path / "core", *flags)["results"]
        (app,) = (row for row in rows if row["wheels"][0].rpartition("/")[2].startswith("app-"))
        assert "matrix" not in str([(row["note"], row["findings"]) for row in rows]).replace("gpu-matrix", "")
        return app["status"], toolchains.run(env / "bin/python", "-B", "-c", "import app; print(*app.SEEN)").strip()

    mine = tree(site(env))["mine.py"]
    assert install() == ("built", "2 None a") and tree(site(env))["mine.py"] == mine
    add_distribution(env, "bystander", "1", files={"bystander.py": ""})
    assert install() == ("cached", "2 None a")
    (tmp_path / "outside").write_text("b")
    assert install() == ("built", "2 None b")
    add_distribution(env, "optional", "1", files={"optional.py": "VALUE = 3"})
    assert install() == ("built", "2 3 b")


# Each of the two ends only once the other has begun.
MEETING = """\
import os, time
open("{folder}/{name}", "w")
for _ in range(1200):
    if len(os.listdir("{folder}")) == 2:
        break
    time.sleep(0.1)
else:
    raise SystemExit("the other one never began")
"""
METADATA = "from importlib import metadata\n"
SETUP = """\
from setuptools import setup
{code}
open("{name}.py", "w").write(f"SEEN = {{seen}}")
setup(name="{name}", version="1", py_modules=["{name}"], entry_points={{"console_scripts": ["{name}-tool={name}:f"]}})
"""


@pytest.fixture
def shared_memory():
    """A folder that a build may write to, and that counts as none of its inputs."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder


def test_packages_are_built_side_by_side_and_each_as_if_those_before_it_were_there(run, env, tmp_path, shared_memory):
    codes = {
        "first": MEETING.format(folder=shared_memory, name="first") + "seen = 7",
        "second": MEETING.format(folder=shared_memory, name="second") + "seen = 2",
        "optional": "try:\n    seen = __import__('fir' + 'st').SEEN\nexcept ImportError:\n    seen = 0",
        "needy": "seen = __import__('fir' + 'st').SEEN",
        "program": "seen = bool(__import__('shutil').which('first-tool'))",
        "scan": METADATA + "seen = 'first-tool' in metadata.entry_points(group='console_scripts').names",
        "version": METADATA + "seen = len(list(metadata.distributions(name='first')))",
    }
    write(tmp_path, {f"{name}/setup.py": SETUP.format(name=name, code=code) for name, code in codes.items()})
    flags = (f"--python={env}", "--arch=sm_89", "-j2", f"--env=NOT_CACHED={shared_memory}")
    for status in ("built", "cached"):
        rows = run("install", *(tmp_path / name for name in codes), *flags)["results"]
        assert [row["status"] for row in rows] == [status] * len(codes)
        code = f"print(*(__import__(name).SEEN for name in {list(codes)}))"
        assert toolchains.run(env / "bin/python", "-B", "-c", code).split() == ["7", "2", "7", "7", "True", "True", "1"]


POLLUTES = """\
import os, sysconfig, time
while not os.listdir("{folder}"):
    time.sleep(0.1)
if not seen:
    open(sysconfig.get_path("purelib") + "/added.py", "w")
"""


@pytest.mark.parametrize(("flags", "then"), [(["-e"], ""), ([], POLLUTES)], ids=["editable", "writes into the stack"])
def test_an_early_build_that_lacks_the_first_package_harms_neither(run, env, tmp_path, shared_memory, flags, then):
    lookup = "try:\n    seen = __import__('fir' + 'st').SEEN\nexcept ImportError:\n    seen = 0\n"
    codes = {
        "first": MEETING.format(folder=shared_memory, name="first") + "seen = 7",
        "second": lookup + (then + MEETING).format(folder=shared_memory, name="second"),
    }
    write(tmp_path, {f"{name}/setup.py": SETUP.format(name=name, code=code) for name, code in codes.items()})
    write(tmp_path, {"first/first.py": "SEEN = 7"})  # an editable package is imported from its own folder
    packages = (word for name in codes for word in (*flags, tmp_path / name))
    run("install", *packages, f"--python={env}", "--arch=sm_89", "-j2", f"--env=NOT_CACHED={shared_memory}")
    assert toolchains.run(env / "bin/python", "-B", "-c", "import second; print(second.SEEN)").split() == ["7"]
