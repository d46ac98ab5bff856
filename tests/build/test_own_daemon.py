"""What cannot be done to a Docker daemon that other tests use: killing it, and cleaning it."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.daemon import own_daemon
from tests.support.faults import start, wait_until

pytestmark = [pytest.mark.engine, pytest.mark.slow]


@pytest.fixture
def daemon(base_image):
    if os.geteuid() or not shutil.which("dockerd"):
        pytest.skip("needs root and dockerd")
    with own_daemon(base_image) as own:
        yield own


def test_a_build_goes_on_after_the_daemon_died_and_clean_takes_only_its_own(daemon, base_image, project, run, cli):
    folder = project()
    child = start("build", "sm_89", "--engine=docker", f"--base={base_image}", cwd=folder, env=daemon.env)
    log = folder / "dist/cu12.8-py3.12-sm_89/build.log"
    wait_until(lambda: log.exists() and "install.py tools" in log.read_text(), child)
    daemon.process.kill()
    daemon.process.wait()
    assert "docker stopped during the build" in child.communicate()[0]
    assert (child.returncode, list(folder.glob("dist/*/*.whl"))) == (1, [])
    daemon.start()
    run("build", folder, "docker", env=daemon.env)
    (folder / "notes.txt").write_text("so that the first image loses its tag")
    (result,) = run("build", folder, "docker", env=daemon.env)

    theirs = [
        daemon.build(f"FROM {base_image}\nRUN echo mine > /mine", "--tag=mine:1"),
        daemon.build(f"FROM {result['image']}\nRUN /opt/builder/env/bin/python -V > /mine"),
        daemon.cli.image(base_image).id,
    ]
    cache = Path(daemon.env["BUILDER_CACHE"])
    (cache / "mine.txt").write_text("mine")
    assert "would remove" in cli("clean", "--dry-run", env=daemon.env).stdout
    assert daemon.cli.image(result["image"])
    done = cli("clean", "--json", env=daemon.env)
    assert (done.returncode, json.loads(done.stdout)["kept"]) == (0, {}), done.stderr
    assert sorted(daemon.cli.check("images", "--quiet", "--no-trunc").split()) == sorted(theirs)
    records = json.loads(daemon.cli.check("system", "df", "--verbose", "--format={{json .BuildCache}}"))
    assert sum("/mine" in record["Description"] for record in records) == 2
    assert not [r for r in records if "toolchain.txt" in r["Description"] or r["CacheType"] == "exec.cachemount"]
    assert [path.name for path in cache.iterdir()] == ["mine.txt"]
    assert len(list(folder.glob("dist/*/*.whl"))) == 1
