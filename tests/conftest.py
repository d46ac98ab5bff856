import os
import subprocess
import sys

import pytest

from tests.support.engines import bootstrapped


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
