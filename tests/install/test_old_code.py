"""Repairs and patches, through `install` and `wheel`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.install.support import KERNEL, add_distribution, package, site, tree
from tests.recipe.test_scan import write
from tests.support.toolchains import conda_prefix

ARCH = ("--arch", "sm_89")
OLD = KERNEL.replace("1.0f", "FLT_EPSILON")
PATCH = """\
--- a/kernel.cu
+++ b/kernel.cu
@@ -1,2 +1,3 @@
+#include <cfloat>
""" + "".join(f" {line}\n" for line in OLD.splitlines())


@pytest.fixture
def old(tmp_path):
    (package(tmp_path / "old") / "kernel.cu").write_text(OLD)
    return tmp_path / "old"


@pytest.mark.engine
def test_a_repair_is_in_the_result_and_in_the_key(old, env, run, cli):
    (built,) = run("wheel", old, "--python", env, *ARCH)["results"]
    assert built["repairs"] == [{"id": "missing-include", "files": ["kernel.cu"], "what": "included <float.h>"}]
    assert (old / "kernel.cu").read_text() == OLD
    again = cli("wheel", old, "--python", env, *ARCH).stdout
    assert " cached " in again
    assert "  repaired: included <float.h>, in kernel.cu\n" in again
    (plain,) = run("wheel", old, "--python", env, *ARCH, "--no-repair", code=1)["results"]
    assert "FLT_EPSILON" in plain["note"]


@pytest.mark.engine
@pytest.mark.slow
def test_a_patch_is_applied_to_a_copy(old, env, run, tmp_path):
    (tmp_path / "fix.diff").write_text(PATCH)
    (result,) = run("install", old, "--python", env, *ARCH, "--no-repair", "--patch", "../fix.diff")["results"]
    assert result["repairs"] == []
    assert (old / "kernel.cu").read_text() == OLD
    assert list(site(env).glob("tiny_kernel/_native*.so"))


@pytest.mark.parametrize(
    ("more", "text", "message"),
    [
        (["other"], PATCH, "--patch is for one package"),
        ([], None, "there is no patch"),
        ([], PATCH.replace("add_one", "add_two"), "kernel.cu"),
    ],
)
def test_a_patch_that_cannot_be_used(old, env, run, tmp_path, more, text, message):
    if text:
        (tmp_path / "fix.diff").write_text(text)
    answer = run("wheel", old, *more, "--python", env, *ARCH, "--patch", tmp_path / "fix.diff", code=2)
    assert message in answer["error"]


GLM = "#include <glm/vec2.hpp>\n" + KERNEL.replace("1.0f", "glm::vec2(1, 2).y")


@pytest.mark.engine
@pytest.mark.slow
@pytest.mark.parametrize(
    ("toolkit", "text"), [("host", GLM), ("fetch", GLM), ("host", f"#if __cplusplus\n{GLM}#endif\n")]
)
def test_a_header_only_library_is_added(old, env, run, toolkit, text):
    (old / "kernel.cu").write_text(text)
    home = conda_prefix("cuda-version=12.8", "cuda-nvcc", "cuda-cudart-dev", "libcublas-dev", "gxx=12")
    (built,) = run("wheel", old, "--python", env, *ARCH, "--toolkit", toolkit, CUDA_HOME=home)["results"]
    assert [repair["what"] for repair in built["repairs"]] == ["added glm"]


@pytest.mark.engine
@pytest.mark.slow
def test_an_empty_submodule_is_not_replaced_and_its_command_fills_it(env, run, tmp_path):
    git = ["git", "-c", "user.name=x", "-c", "user.email=x@example.org", "-c", "protocol.file.allow=always"]
    write(tmp_path / "glm", {"glm/vec2.hpp": "namespace glm { struct vec2 { float x, y; }; }"})
    (package(tmp_path / "origin") / "kernel.cu").write_text(GLM)
    for folder, more in (("glm", []), ("origin", [["submodule", "add", "../glm", "third_party/glm"]])):
        for words in (["init"], *more, ["add", "."], ["commit", "-m", "x"]):
            subprocess.run([*git, *words], cwd=tmp_path / folder, check=True)
    subprocess.run([*git, "clone", "origin", "my clone"], cwd=tmp_path, check=True)
    (failed,) = run("wheel", tmp_path / "my clone", "--python", env, *ARCH, code=1)["results"]
    command = re.search(r"third_party/glm is empty: run `git (.*)`", failed["note"])[1]
    subprocess.run([*git, *shlex.split(command)], check=True)
    assert (tmp_path / "my clone/third_party/glm/glm/vec2.hpp").is_file()


@pytest.mark.engine
@pytest.mark.slow
def test_a_known_patch_is_applied_to_its_release(old, env, run, cli, mirror, tmp_path):
    files = {str(path.relative_to(old)): path.read_text() for path in old.rglob("*.*")}
    mirror.add_sdist("tiny-kernel", "1.0", files)
    patches = [{"versions": "<2", "what": "added a header", "diff": PATCH}, {"versions": ">=2", "diff": "not this"}]
    (tmp_path / "data.yaml").write_text(yaml.safe_dump({"libraries": {"tiny-kernel": {"patches": patches}}}))
    variables = {"BUILDER_DATA": str(tmp_path / "data.yaml"), "PIP_FIND_LINKS": f"{mirror.url}/simple/tiny-kernel/"}
    (built,) = run("wheel", "tiny-kernel==1.0", "--python", env, *ARCH, **variables)["results"]
    assert built["repairs"] == [{"id": "known-patch", "files": ["kernel.cu"], "what": "added a header"}]
    run("wheel", "tiny-kernel==1.0", "--python", env, *ARCH, "--no-repair", code=1, **variables)


@pytest.mark.engine
@pytest.mark.slow
@pytest.mark.parametrize(("header", "words"), [("k.h", "the source lacks files"), ("common.h", "if common.h is")])
def test_an_sdist_without_its_headers_names_the_repository(env, run, mirror, header, words):
    setup = 'from setuptools import *\nsetup(name="tiny-kernel", version="1.0", ext_modules=[Extension("k", ["k.c"])])'
    mirror.add_sdist("tiny-kernel", "1.0", {"setup.py": setup, "k.c": f'#include "{header}"\n'})
    links = f"{mirror.url}/simple/tiny-kernel/"
    (failed,) = run("wheel", "tiny-kernel==1.0", "--python", env, *ARCH, code=1, PIP_FIND_LINKS=links)["results"]
    assert words in failed["note"]
    assert "its source release is not whole: build it from its repository" in failed["note"]


def test_a_known_patch_reaches_a_plain_docker_build(old, cli, mirror, tmp_path):
    mirror.add_sdist("tiny-kernel", "1.0", {"kernel.cu": OLD + "\n", "setup.py": ""})
    ends_in_a_blank_line = PATCH.replace("-1,2 +1,3", "-1,3 +1,4") + "\n"
    matrix = (
        "project: {name: tiny, source: {pypi: tiny-kernel==1.0}}\nmatrix: {cuda: 12.8, arch: sm_89}\ndata: data.yaml"
    )
    data = yaml.safe_dump({"libraries": {"tiny-kernel": {"patches": [{"diff": ends_in_a_blank_line}]}}})
    write(tmp_path, {"matrix.yaml": matrix, "data.yaml": data})
    for command in ("lock", "render"):
        assert (done := cli(command, env=mirror.env)).returncode == 0, done.stderr
    (script,) = tmp_path.glob("images/*/docker-build.sh")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        [script, "--stage", tmp_path / "context"], env={**os.environ, **mirror.env, "PATH": path}, check=True
    )
    assert (tmp_path / "context/source/kernel.cu").read_text() == f"#include <cfloat>\n{OLD}\n"


RUNS_PIP = """\
import subprocess
subprocess.check_call(["pip", "uninstall", "-y", "tiny-kernel"])
subprocess.check_call(["pip3", "install", "--no-index", "bystander"])
"""


@pytest.mark.engine
@pytest.mark.parametrize("has_pip", [False, True])
def test_a_setup_that_runs_pip_gets_that_of_its_build_and_cannot_change_the_environment(tmp_path, env, run, has_pip):
    setup = package(tmp_path / "source") / "setup.py"
    setup.write_text(RUNS_PIP + setup.read_text())
    add_distribution(env, "bystander", "1", files={"bystander.py": ""})
    add_distribution(env, "tiny-kernel", "0.1", files={"tiny_kernel/__init__.py": ""})
    if has_pip:
        subprocess.run([env / "bin/python", "-m", "ensurepip"], check=True, capture_output=True)
    before = tree(env)
    (built,) = run("wheel", setup.parent, "--python", env, *ARCH)["results"]
    assert (built["status"], tree(env)) == ("built", before)
    setup.write_text(setup.read_text().replace('"-y", "tiny-kernel"', '"-y", "bystander"'))
    run("wheel", setup.parent, "--python", env, *ARCH, code=1)
    assert tree(env) == before
