import pytest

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
    from tests.publish.images import DOCKER, own_project

    if reason := DOCKER.silent_because():
        pytest.skip(f"docker: {reason}")
    with own_project() as name:
        yield name
