"""The extensions of one project compile side by side, within the jobs, and give what they give one by one."""

import ctypes
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from builder import kit
from builder.kit.parallel import compile_slot
from tests.recipe.test_scan import write

SETUP = """\
from setuptools import Extension, setup

def extension(name, value, **more):
    return Extension(name, ["shared.c"], define_macros=[("VALUE", value), ("NAME", name)], **more)

first, broken = extension("first", "1"), extension("broken", "=", optional={optional})
setup(name="several", version="1", ext_modules=[first, broken, extension("second", "2"), extension("third", "3")])
"""
# The first extension's compile ends only once the second one's has begun.
MEETING = """\
#!/bin/sh
case "$*" in
    *NAME=second*) touch second.begun ;;
    *NAME=first*) [ "$MAX_JOBS" = 1 ] || timeout 60 sh -c 'until [ -e second.begun ]; do sleep 0.05; done' || exit ;;
    *-shared*) for last; do :; done; basename "$last" | cut -d. -f1 >> linked ;;
esac
exec gcc "$@"
"""


def build(folder, jobs, optional=True):
    files = {"setup.py": SETUP.format(optional=optional), "shared.c": "int value(void) { return VALUE; }\n"}
    write(folder, {**files, "cc": MEETING})
    (folder / "cc").chmod(0o755)
    return run_backend(folder, MAX_JOBS=str(jobs), CC="./cc", LDSHARED="./cc -shared")


def run_backend(folder, **env):
    env["BUILDER_ALIKE"] = str(folder)
    argv = [sys.executable, Path(kit.__file__).parent, "backend", "setuptools.build_meta", "wheels"]
    return subprocess.run(argv, cwd=folder, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize("jobs", [1, 4])
def test_each_gets_its_own_object_of_a_shared_source_and_they_link_in_order(tmp_path, jobs):
    done = build(tmp_path, jobs)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "linked").read_text().split() == ["first", "second", "third"]
    with zipfile.ZipFile(next(tmp_path.glob("wheels/*.whl"))) as wheel:
        files = [wheel.extract(name, tmp_path / "site") for name in sorted(wheel.namelist()) if name.endswith(".so")]
    assert [ctypes.CDLL(file).value() for file in files] == [1, 2, 3]


def test_extensions_that_share_a_source_from_above_keep_their_own_code(tmp_path):
    extensions = '[Extension(f"e{n}", ["../c.c"], define_macros=[("V", str(n))]) for n in (1, 2)]'
    setup = f'from setuptools import *\nsetup(name="above", version="1", ext_modules={extensions})\n'
    write(tmp_path, {"c.c": "int value(void) { return V; }\n", "bindings/setup.py": setup})
    assert run_backend(tmp_path / "bindings", MAX_JOBS="2").returncode == 0
    assert [ctypes.CDLL(file).value() for file in sorted(tmp_path.glob("bindings/build/lib*/*.so"))] == [1, 2]


def test_one_that_fails_fails_the_build_with_its_own_error(tmp_path):
    done = build(tmp_path, 4, optional=False)
    assert done.returncode and "expected expression" in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "linked").read_text().split() == ["first"] and not list(tmp_path.glob("wheels/*.whl"))


ONE_EXTENSION = 'from setuptools import *\nsetup(name="one", version="1", ext_modules=[Extension("one", {})])\n'
# The compile of a.c ends only once that of b.c has begun.
FILES_MEETING = """\
#!/bin/sh
case "$*" in
    *"-c b.c"*) touch b.begun ;;
    *"-c a.c"*) timeout 60 sh -c 'until [ -e b.begun ]; do sleep 0.05; done' || exit ;;
esac
exec gcc "$@"
"""


@pytest.mark.parametrize("last", ["int c = 2;", "int c = ;"])
def test_the_files_of_one_extension_compile_side_by_side(tmp_path, last):
    sources = {"a.c": "extern int b, c;\nint value(void) { return b + c; }\n", "b.c": "int b = 40;\n", "c.c": last}
    write(tmp_path, {**sources, "setup.py": ONE_EXTENSION.format(list(sources)), "cc": FILES_MEETING})
    (tmp_path / "cc").chmod(0o755)
    done = run_backend(tmp_path, MAX_JOBS="2", CC="./cc")
    values = [ctypes.CDLL(file).value() for file in tmp_path.glob("build/lib*/*.so")]
    if last == "int c = 2;":
        assert (done.returncode, values) == (0, [42]), done.stderr
    else:
        assert done.returncode and not values and "expected expression" in done.stderr
        assert "Traceback" not in done.stderr


def test_a_compile_waits_while_all_slots_are_taken(tmp_path):
    write(tmp_path, {"0": "", "1": ""})
    env, has_slot = {"BUILDER_SLOTS": str(tmp_path)}, threading.Event()

    def third():
        with compile_slot(env):
            has_slot.set()

    with compile_slot(env), compile_slot(env):
        threading.Thread(target=third).start()
        assert not has_slot.wait(0.2)
    assert has_slot.wait(60)
