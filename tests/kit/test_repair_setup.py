"""A setup.py that today's tools refuse is run again with a repair, by the real setuptools."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.version import Version

from builder import kit
from builder.kit.repair_log import summarize_repairs
from builder.kit.repair_setup import valid_version
from tests.recipe.test_scan import write

# Python 3.11 still has imp, and numpy is no dependency of these tests.
AS_OF_TODAY = {
    "imp.py": "raise ModuleNotFoundError(\"No module named 'imp'\", name='imp')",
    "lib/libopenblas.so": "",
    "numpy/__init__.py": "def get_include(): return '/numpy/include'",
}


def build(work, before, arguments, **variables):
    setup = f"from setuptools import setup\n{before}\nsetup(name='old', {arguments})\n"
    write(work / "source", {"setup.py": setup, "old.py": "VERSION = '2.5'"})
    write(work / "site", AS_OF_TODAY)
    command = [sys.executable, Path(kit.__file__).parent, "backend", "setuptools.build_meta:__legacy__", work / "out"]
    env = {**os.environ, "PYTHONPATH": str(work / "site"), "BUILDER_ALIKE": str(work), **variables}
    env["LIBRARY_PATH"] = str(work / "site/lib")
    return subprocess.run(command, cwd=work / "source", env=env, capture_output=True, text=True)


def metadata(work):
    (wheel,) = (work / "out").glob("*.whl")
    with zipfile.ZipFile(wheel) as files:
        return files.read(next(name for name in files.namelist() if name.endswith("/METADATA"))).decode()


@pytest.mark.parametrize(
    ("before", "arguments", "stated"),
    [
        ("import imp", "version=imp.load_source('v', 'old.py').VERSION", ["Version: 2.5"]),
        (
            "import numpy.distutils.misc_util\nfrom numpy.distutils.system_info import get_info",
            "description=str([numpy.distutils.misc_util.get_numpy_include_dirs(), "
            "get_info('blas_opt')['libraries'], get_info('mkl', 0), get_info('flexiblas')])",
            ["Summary: [['/numpy/include'], ['openblas'], {}, {}]"],
        ),
        ("", "version='0.5.2+'", ["Version: 0.5.2\n"]),
        ("", "install_requires=['a>=1.5.*', 'b==2.*', 'c<=1.9.*']", ["a>=1.5\n", "b==2.*\n", "c<1.10\n"]),
        ("import imp", "version='1.0-nightly', python_requires='>=3.6.*'", ["1.0+nightly", "Python: >=3.6\n"]),
    ],
)
def test_what_was_valid_once_builds_again(tmp_path, before, arguments, stated):
    refused = build(tmp_path, before, arguments, BUILDER_REPAIR="0")
    assert refused.returncode and not summarize_repairs(tmp_path)
    done = build(tmp_path, before, arguments)
    assert not done.returncode, done.stderr
    assert [line for line in stated if line not in metadata(tmp_path)] == []
    assert [(each["id"], each["files"]) for each in summarize_repairs(tmp_path)] == [("old-setup", ["setup.py"])]


def test_a_library_that_numpy_could_have_found_is_never_called_absent(tmp_path):
    done = build(tmp_path, "from numpy.distutils.system_info import get_info\nget_info('fftw3')", "")
    assert done.returncode == 1 and "cannot answer get_info('fftw3')" in done.stderr


def test_a_setup_that_copes_by_itself_is_left_alone(tmp_path):
    before = "try:\n    import imp\nexcept ImportError:\n    imp = None"
    assert not build(tmp_path, before, "version='1' if imp else '2'").returncode
    assert "Version: 2\n" in metadata(tmp_path) and not summarize_repairs(tmp_path)


def test_a_repair_that_does_not_help_is_tried_once(tmp_path):
    done = build(tmp_path, "", "install_requires=['a>=1.*', 'not a requirement']")
    assert done.returncode == 1 and done.stderr.count("builder: repaired") == 1


def test_eggs_are_reported_as_build_requirements_and_not_fetched(tmp_path):
    done = build(tmp_path, "from setuptools import dist\ndist.Distribution().fetch_build_eggs(['no-such-egg>=2'])", "")
    asked = [json.loads(line.removeprefix("builder: asks")) for line in done.stdout.splitlines() if " asks " in line]
    assert (done.returncode, asked[0]["build_requires"]) == (0, ["no-such-egg>=2"])


def test_a_setup_that_needs_its_own_setup_requires_before_it_states_them_is_asked_for_them(tmp_path):
    before = "import sys\nif 'egg_info' not in sys.argv:\n    raise RuntimeError('no late-tool')"
    done = build(tmp_path, before, "setup_requires=['late-tool>=2']")
    assert done.returncode == 1 and '"build_requires": ["late-tool>=2"]' in done.stdout


@pytest.mark.parametrize(
    ("old", "valid"), [("1.0.rc0+", "1.0.rc0"), ("dev", "0+dev"), ("0.1-beta_cuda", "0.1+beta.cuda"), ("1.0.", "1.0")]
)
def test_a_version_keeps_its_valid_start(old, valid):
    assert Version(valid_version(old)) == Version(valid)
