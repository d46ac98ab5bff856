import os
import socket
import subprocess
import sys

import pytest

from tests.support.engines import bootstrapped
from tests.support.mirror import running_mirror


@pytest.fixture(scope="session", autouse=True)
def no_docker_hub():
    """A port of our own that refuses connections stands where Docker Hub would, so that results are alike anywhere."""
    with socket.socket() as refusing, pytest.MonkeyPatch.context() as patch:
        refusing.bind(("127.0.0.1", 0))
        patch.setenv("BUILDER_HUB_MIRROR", f"127.0.0.1:{refusing.getsockname()[1]}")
        yield


@pytest.fixture(scope="session")
def refusing_host(no_docker_hub):
    return os.environ["BUILDER_HUB_MIRROR"]


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a child, by default in tmp_path."""

    def run(*args, cwd=tmp_path, env=None, stdin=None):
        argv = [sys.executable, "-m", "builder", *map(str, args)]
        return subprocess.run(
            argv, cwd=cwd, env={**os.environ, **(env or {})}, input=stdin, capture_output=True, text=True
        )

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything is installed, so a test that skips itself has found a fault."""
    report = yield
    if report.skipped and os.environ.get("BUILDER_TEST_STRICT"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def base_image():
    """The bootstrapped base, in Docker."""
    return bootstrapped("docker")


@pytest.fixture
def mirror(tmp_path_factory):
    with running_mirror(tmp_path_factory.mktemp("mirror") / "served") as served:
        yield served
