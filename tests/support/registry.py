"""A real registry (CNCF Distribution) on loopback, thrown away after the test."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

USER = "tester"
PASSWORD = "only-for-this-test"


@dataclass
class Registry:
    host: str  # 127.0.0.1:PORT
    folder: Path
    process: subprocess.Popen

    def login(self, password=PASSWORD):
        """The environment of a user who has run `docker login`."""
        return docker_login(self.folder / f"login-{password}", self.host, password)

    def requests(self):
        """The access log so far."""
        return [line for line in (self.folder / "log").read_text().splitlines() if line.startswith("127.0.0.1")]

    def stop(self):
        self.process.kill()
        self.process.wait()


def docker_login(folder, host, password=PASSWORD):
    folder.mkdir(parents=True, exist_ok=True)
    secret = base64.b64encode(f"{USER}:{password}".encode()).decode()
    (folder / "config.json").write_text(json.dumps({"auths": {host: {"auth": secret}}}))
    return {"DOCKER_CONFIG": str(folder)}


@contextmanager
def running_registry(folder, *, password=False):
    """With `password`, it takes USER and PASSWORD only."""
    program = shutil.which("docker-registry") or shutil.which("registry")
    if not program or (password and not shutil.which("htpasswd")):
        pytest.skip("needs docker-registry and htpasswd")
    folder.mkdir(parents=True, exist_ok=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config = {
        "version": "0.1",
        "log": {"level": "error"},
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}, "delete": {"enabled": True}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    if password:
        subprocess.run(["htpasswd", "-Bbc", folder / "htpasswd", USER, PASSWORD], check=True, capture_output=True)
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(json.dumps(config))
    with (folder / "log").open("w") as log:  # with no environment: it takes any REGISTRY_ variable for a setting
        process = subprocess.Popen([program, "serve", folder / "config.yml"], stdout=log, stderr=log, env={})
    registry = Registry(f"127.0.0.1:{port}", folder, process)
    try:
        while not _listens(port):
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.02)
        yield registry
    finally:
        registry.stop()
        shutil.rmtree(folder / "data", ignore_errors=True)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
