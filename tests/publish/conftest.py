import pytest

from tests.publish.images import DOCKER, own_project
from tests.publish.tiny import solve_lock
from tests.support.registry import running_registry


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch, tmp_path):
    """No test reads the developer's own logins or registry."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "no-login"))
    monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "no-login/auth.json"))
    for name in ("BUILDER_REGISTRY", "BUILDER_BASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path / "registry") as running:
        yield running


@pytest.fixture
def private_registry(tmp_path):
    with running_registry(tmp_path / "private-registry", password=True) as running:
        yield running


@pytest.fixture
def project_name():
    if reason := DOCKER.silent_because():
        pytest.skip(f"docker: {reason}")
    with own_project() as name:
        yield name


@pytest.fixture(scope="session")
def tiny_lock(tmp_path_factory):
    return solve_lock(tmp_path_factory.mktemp("lock"))
