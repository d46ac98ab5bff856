"""Each fault is injected into a real build."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from builder.files import cache_dir
from builder.oci.cli import ContainerCli
from tests.build.conftest import engine_flags
from tests.support.faults import BUILDER, on_small_disk, processes_with, snapshot, start, wait_until
from tests.support.projects import MATRIX, SCRIPT

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("engine", ["host", "docker", pytest.param("podman", marks=pytest.mark.slow)])
def test_a_stopped_compile_leaves_nothing_running_and_the_last_wheel_whole(project, run, engine, number):
    folder = project()
    (good,) = run("build", folder, engine)
    wheel = Path(good["wheels"][0]).read_bytes()
    seconds = f"600.{int.from_bytes(os.urandom(4))}"
    (folder / "build.sh").write_text(f'echo half > "$BUILDER_WHEELS/half.whl"\nsleep {seconds}\n')
    listing = ["ps", "--all", "--quiet", *["--external"] * (engine == "podman")]
    containers = engine != "host" and ContainerCli(engine).check(*listing)
    child = start("build", "sm_89", *engine_flags(engine), cwd=folder)
    wait_until(lambda: processes_with(seconds), child)
    os.killpg(child.pid, number)
    assert "Traceback" not in child.communicate()[0]
    assert child.returncode == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not processes_with(seconds), limit=60)
    wait_until(lambda: engine == "host" or ContainerCli(engine).check(*listing) == containers, limit=60)
    assert [path.read_bytes() for path in folder.glob("dist/*/*.whl")] == [wheel]
    (folder / "build.sh").write_text(SCRIPT + "true\n")
    assert run("build", folder, engine)[0]["status"] == "built"


def test_a_half_made_environment_is_made_again(project, run, cli):
    folder = project(matrix=MATRIX.replace("  build:", "  requires: [six]\n  build:"))
    (folder / "templates").mkdir()
    (folder / "templates/prepare.sh.j2").write_text(f"{{% block sdk %}}# {folder}\n{{{{ super() }}}}{{% endblock %}}")
    child, locked = start("build", "sm_89", "--engine=host", cwd=folder), set()

    def has_begun_its_stack():
        """Tells its stack from those of other builders by the lock that it holds."""
        with contextlib.suppress(OSError):
            names = (os.path.basename(os.readlink(each)) for each in Path(f"/proc/{child.pid}/fd").iterdir())
            locked.update(cache_dir() / "host" / name.replace("-", "/") for name in names if name.startswith("stacks-"))
        return any((stack / "env/bin").exists() for stack in locked)

    wait_until(has_begun_its_stack, child, pause=0.005)
    os.killpg(child.pid, signal.SIGKILL)
    child.communicate()
    (stack,) = locked
    assert not (stack / ".finished").exists()
    (result,) = run("build", folder, "host")
    subprocess.run([f"{result['environment']}/bin/python", "-c", "import six"], check=True)
    shutil.rmtree(stack)


def test_two_builders_at_once_compile_once(project, tmp_path):
    folder = project(script=f'echo >> "{tmp_path}/compiles"\n' + SCRIPT)
    children = [start("build", "sm_89", "--engine=host", cwd=folder) for _ in range(2)]
    assert [(child.communicate(), child.returncode)[1] for child in children] == [0, 0]
    assert (tmp_path / "compiles").read_text() == "\n"


def test_a_compiler_killed_for_memory_is_tried_again_with_fewer_jobs(project, run):
    """The compiler proper gets SIGKILL, as from the kernel, while it waits for a header that never comes."""
    script = """
    if [ "$MAX_JOBS" -gt 1 ]; then
        mkfifo never.h && echo '#include "never.h"' > big.cpp
        CCACHE_DIR= g++ -c big.cpp -o big.o & wrapper=$!
        last_child() { child=$(cat /proc/$1/task/*/children); [ -z "$child" ] && echo $1 || last_child $child; }
        until compiler=$(last_child $wrapper); grep -qx cc1plus /proc/$compiler/comm; do sleep 0.1; done
        kill -9 $compiler; wait $wrapper
    fi
    """
    assert run("build", project(script=script + SCRIPT), "host", "sm_89", "--jobs=2")[0]["status"] == "built"


def test_a_compiler_that_always_runs_out_of_memory_is_explained(project, run):
    script = "echo '#include </dev/zero>' > big.cpp; ulimit -v 400000; CCACHE_DIR= g++ -c big.cpp -o big.o\n"
    (result,) = run("build", project(script=script), "host", code=1)
    assert [finding["rule"] for finding in result["findings"]] == ["out-of-memory"]


def test_a_disk_too_small_is_refused_first_and_one_that_fills_is_named(project, run, tmp_path):
    folder = project()
    script = f"""
        export BUILDER_CACHE="$PWD"
        builder build sm_89 --engine host -f "{folder}"; echo "exit $?"
        builder build sm_89 --engine host -f "{folder}" --no-disk-check; echo "exit $?"
        find . -name .finished
    """
    done = on_small_disk(tmp_path / "small", "20m", script)
    lines = done.stdout.splitlines()
    assert (lines[0], lines[-1]) == ("exit 3", "exit 1"), done.stdout + done.stderr
    assert "GB of disk" in done.stderr
    assert "the disk is full" in done.stdout
    assert run("build", folder, "host")[0]["status"] == "built"


@pytest.mark.parametrize("engine", ["docker", pytest.param("host", marks=pytest.mark.slow)])
def test_a_user_who_is_not_root_owns_all_that_is_left(project, engine):
    """As root, it becomes `nobody`, who may still read this Python and use Docker's socket."""
    flags, user, become = engine_flags(engine), os.geteuid() or 65534, []
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(project(), f"{home}/project")
        if user != os.geteuid():
            subprocess.run(["chown", "-R", f"{user}:{user}", home], check=True)
            socket = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
            become = ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={os.stat(socket).st_gid}"]
            become += [
                "--inh-caps=+dac_read_search",
                "--ambient-caps=+dac_read_search",
                "--securebits=+no_setuid_fixup",
            ]
        env = {**os.environ, "HOME": home, "BUILDER_CACHE": f"{home}/cache"}
        for command in (["build", *flags], ["test"]):
            argv = [*become, *BUILDER, *command, "sm_89", "--json"]
            done = subprocess.run(argv, cwd=f"{home}/project", env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        assert {path.lstat().st_uid for path in Path(home).rglob("*")} == {user}
    if image := json.loads(done.stdout)["results"][0]["image"]:
        ContainerCli("docker").call("rmi", image)


def test_bad_input_writes_nothing(project, cli):
    folder = project()
    (folder / "build.sh").unlink()
    before = snapshot(folder)
    for args, said in (
        (["--engine=dokcer"], "did you mean docker?"),
        (["sm_98"], "no cell matches"),
        ([], "no build.sh"),
    ):
        done = cli("build", *args, cwd=folder)
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert snapshot(folder) == before
