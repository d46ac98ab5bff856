"""Real container engines for tests."""

import subprocess
import sys

import pytest

from builder.build.engines.bases import BOOTSTRAP_IMAGE
from builder.build.engines.cli import ContainerCli


def bootstrapped(engine: str) -> str:
    """The name of a base image in that engine, made by `builder bootstrap` if it is not there."""
    cli = ContainerCli(engine)
    if reason := cli.silent_because():
        pytest.skip(f"{engine}: {reason}")
    if not cli.image(BOOTSTRAP_IMAGE):
        subprocess.run([sys.executable, "-m", "builder", "bootstrap", "--engine", engine], check=True)
    return BOOTSTRAP_IMAGE
