"""`builder lock` with the real solvers, against a mirror on loopback."""

import hashlib
import json
import signal
import subprocess

import pytest

from tests.support.faults import on_small_disk, start, wait_until
from tests.support.registry import running_registry

MATRIX = """\
project: {name: demo, build: script}
matrix: {cuda: 12.8, torch: 2.8, mpi: [openmpi, mpich], arch: [sm_80, sm_89]}
"""


@pytest.fixture
def lock(cli, mirror, tmp_path):
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    (tmp_path / "build.sh").write_text("true\n")

    def run(*args, matrix=None, code=0, env=None):
        if matrix:
            (tmp_path / "matrix.yaml").write_text(matrix)
        done = cli("lock", *args, env={**mirror.env, **(env or {})})
        assert done.returncode == code, done.stderr
        return done

    return run


def layers(folder, kind):
    found = json.loads((folder / "matrix.lock").read_text())["layers"]
    return [
        {row["name"]: row for row in layer.get("conda") or layer.get("wheel") or ()}
        for key, layer in found.items()
        if key.startswith(kind)
    ]


def test_cells_share_entries_that_hold_true_hashes_and_no_host(lock, mirror, tmp_path):
    lock()
    (wheels,), (toolchain,) = layers(tmp_path, "wheels"), layers(tmp_path, "toolchain")
    assert sorted(name for layer in layers(tmp_path, "mpi") for name in layer) == ["mpich", "openmpi"]
    for folder, row in (("simple", wheels["torch"]), ("conda-forge/noarch", toolchain["cuda-nvcc"])):
        ((file, sha256),) = row["files"].items()
        assert sha256 == hashlib.sha256((mirror.folder / folder / file).read_bytes()).hexdigest()
    assert "127.0.0.1" not in (tmp_path / "matrix.lock").read_text()


def test_only_upgrade_moves_a_pin(lock, mirror, tmp_path):
    lock()
    before = (tmp_path / "matrix.lock").read_bytes()
    mirror.add_wheel("numpy", "2.4.0")
    mirror.add_conda("ninja", "1.14")
    mirror.requests.clear()
    lock(matrix=MATRIX.replace("sm_80", "sm_80, sm_90"))
    assert (tmp_path / "matrix.lock").read_bytes() == before
    assert mirror.requests == []
    lock("--upgrade")
    assert layers(tmp_path, "wheels")[0]["numpy"]["version"] == "2.4.0"
    assert layers(tmp_path, "toolchain")[0]["ninja"]["version"] == "1.14"


def test_entries_of_cells_that_are_gone_go(lock, tmp_path):
    lock()
    lock(matrix=MATRIX.replace("openmpi, ", ""))
    assert [list(layer) for layer in layers(tmp_path, "mpi")] == [["mpich"]]


def test_locked_refuses_a_stale_lock_and_an_unlocked_base(lock, cli, mirror, tmp_path):
    lock("openmpi")
    before = (tmp_path / "matrix.lock").read_bytes()
    assert "stale" in lock("--locked", code=2).stderr
    assert "base: its registry gave no digest" in lock("--locked", "openmpi", code=2).stderr
    built = cli("build", "--locked", "--engine=host", "mpich", env=mirror.env)
    assert (built.returncode, "stale" in built.stderr) == (2, True)
    assert (tmp_path / "matrix.lock").read_bytes() == before
    assert not (tmp_path / "images").exists()


@pytest.mark.engine
def test_the_base_is_pinned_by_its_digest(lock, cli, base_image, tmp_path):
    with running_registry(tmp_path / "hub") as hub:
        name = f"{hub.host}/library/python:3.12-slim-trixie"
        subprocess.run(["docker", "tag", base_image, name], check=True)
        pushed = subprocess.run(["docker", "push", name], capture_output=True, text=True).stdout
        subprocess.run(["docker", "rmi", name], check=True)
        lock(env={"BUILDER_HUB_MIRROR": hub.host})
    digest = pushed.split("digest: ")[1].split()[0]
    lock("--locked")
    cli("render")
    dockerfile = (tmp_path / "images/cu12.8-torch2.8-py3.12-mpich-sm_89/Dockerfile").read_text()
    assert f"ARG BASE=docker.io/library/python:3.12-slim-trixie@{digest}\n" in dockerfile
    assert "UNLOCKED" not in dockerfile


@pytest.mark.parametrize(
    ("block", "build", "triton"),
    [
        ("cuda: 12.8, torch: 2.8.0+cu126, arch: sm_89", "cu126", "triton"),
        ("rocm: 6.4, torch: 2.8, arch: gfx942", "rocm6.4", "pytorch-triton-rocm"),
    ],
)
def test_torch_from_its_own_index(lock, mirror, tmp_path, block, build, triton):
    sha256 = mirror.add_wheel("torch", f"2.8.0+{build}", requires=[f"{triton}==3.4.0"], index=f"whl/{build}")
    mirror.add_wheel(triton, "3.4.0", index=f"whl/{build}")
    lock(matrix=f"project: {{name: demo, build: script}}\nmatrix: {{{block}}}\n")
    (wheels,) = layers(tmp_path, "wheels")
    assert wheels["torch"]["files"] == {f"torch-2.8.0+{build}-py3-none-any.whl": sha256}
    assert [wheels[name]["from"] for name in ("torch", triton, "numpy")] == ["torch-index", "torch-index", "pypi"]


def test_a_triton_off_the_pin_is_locked_as_asked(lock, mirror, tmp_path):
    mirror.add_wheel("triton", "3.3.1")
    lock(matrix=MATRIX.replace("torch: 2.8", "torch: 2.8, triton: 3.3.1"))
    assert layers(tmp_path, "wheels")[0]["triton"]["version"] == "3.3.1"


def test_build_requirements_are_locked_with_torch_held(lock, mirror, tmp_path):
    mirror.add_wheel("torch", "2.9.0")
    mirror.add_wheel("helper", "1.0", requires=["torch"])
    (tmp_path / "pyproject.toml").write_text('[build-system]\nrequires = ["torch>=2.9", "helper"]\n')
    lock(matrix=MATRIX.replace(", build: script", ""))
    assert [list(layer) for layer in layers(tmp_path, "backend")] == [["helper"]]
    assert layers(tmp_path, "wheels")[0]["torch"]["version"] == "2.8.0"


def test_arm64_locks_and_renders(lock, cli, tmp_path):
    lock(matrix="project: {name: demo, build: script}\nmatrix: {cuda: 12.8, arch: sm_90, platform: linux/arm64}\n")
    assert cli("render").returncode == 0
    assert "sysroot_linux-aarch64" in (tmp_path / "images/cu12.8-py3.12-sm_90-arm64/lists/toolchain.txt").read_text()


def test_specs_with_no_solution_fail_and_the_rest_is_locked(lock, tmp_path):
    done = lock(matrix=MATRIX.replace("build: script", "build: script, requires: [numpy>9]"), code=1)
    assert "numpy" in done.stderr
    assert "cuda-nvcc" in layers(tmp_path, "toolchain")[0]


def test_an_index_out_of_reach_is_recorded_as_unlocked(lock, refusing_host):
    env = {"BUILDER_TORCH_MIRROR": f"http://user:hunter22@{refusing_host}", "UV_HTTP_RETRIES": "0"}
    done = lock("--json", matrix="project: {name: demo}\nmatrix: {rocm: 6.4, torch: 2.8, arch: gfx942}\n", env=env)
    assert json.loads(done.stdout)["cells"][0]["unlocked"]["wheels"] == "its index could not be reached"
    assert "hunter22" not in done.stdout + done.stderr


def test_a_busy_mirror_is_asked_again(lock, mirror, tmp_path):
    mirror.faults = {"/simple/torch/": [429, 503], "noarch/repodata.json": [503, "cut"]}
    lock(env={"UV_HTTP_RETRIES": "0"})
    assert not any(mirror.faults.values())
    assert "torch" in layers(tmp_path, "wheels")[0]
    assert all(layers(tmp_path, "toolchain") + layers(tmp_path, "python") + layers(tmp_path, "mpi"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_lock_keeps_the_old_one_and_can_go_on(lock, mirror, tmp_path, number):
    lock()
    before = (tmp_path / "matrix.lock").read_bytes()
    mirror.add_wheel("numpy", "2.4.0")
    mirror.faults = {"/simple/numpy/": ["hang"]}
    child = start("lock", "--upgrade", cwd=tmp_path, env=mirror.env)
    wait_until(mirror.hanging.is_set, child)
    child.send_signal(number)
    assert "Traceback" not in child.communicate()[0]
    assert child.returncode in (130, -signal.SIGKILL)
    assert (tmp_path / "matrix.lock").read_bytes() == before
    mirror.closing.set()
    lock("--upgrade")
    assert layers(tmp_path, "wheels")[0]["numpy"]["version"] == "2.4.0"


def test_two_builders_at_once_lose_neither_entry(lock, mirror, tmp_path):
    children = [start("lock", mpi, cwd=tmp_path, env=mirror.env) for mpi in ("openmpi", "mpich")]
    assert [(child.communicate(), child.returncode)[1] for child in children] == [0, 0]
    assert sorted(name for layer in layers(tmp_path, "mpi") for name in layer) == ["mpich", "openmpi"]


@pytest.mark.engine
def test_a_full_disk_keeps_the_old_lock(lock, mirror, tmp_path):
    lock("openmpi")
    script = """
        cp ../matrix.* . && cat /dev/zero > filler 2>/dev/null
        builder lock; echo "exit $?"
        cmp matrix.lock ../matrix.lock && rm filler && builder lock && grep -c '"name": "mpich"' matrix.lock
    """
    done = on_small_disk(tmp_path / "small", "1m", script, mirror.env)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "exit 3"), done.stderr
    assert "the disk is full" in done.stderr
