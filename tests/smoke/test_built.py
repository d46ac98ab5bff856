"""Cells that `builder build` really made, on each engine and through Slurm."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from builder import results
from tests.smoke.slurm import ask, wait_for
from tests.support.projects import MATRIX, tiny_project

pytestmark = pytest.mark.engine
CELL = "cu12.8-py3.12-sm_89"


def build(folder, *options):
    """Under a name of its own, so that no other test's image loses its tag."""
    tiny_project(folder, matrix=MATRIX.replace("name: tiny", "name: tiny-smoke"))
    argv = [sys.executable, "-m", "builder", "build", "sm_89", *options]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    folder = build(tmp_path_factory.mktemp("host"), "--engine", "host")
    environment = results.load(folder / "dist", CELL).environment
    yield folder
    shutil.rmtree(os.path.dirname(environment))


@pytest.fixture(scope="module")
def on_docker(tmp_path_factory, docker, base_image):
    folder = build(tmp_path_factory.mktemp("docker"), "--engine", "docker", "--base", base_image)
    image = results.load(folder / "dist", CELL).image
    yield folder
    docker.call("rmi", image)


@pytest.fixture
def project(request, tmp_path):
    """A copy, in tmp_path, of the project that the engine built."""
    shutil.copytree(request.getfixturevalue(f"on_{request.param}"), tmp_path, dirs_exist_ok=True)
    return request.param


def probes(result):
    return {probe["name"]: probe["status"] for probe in result["tests"]["probes"]}


@pytest.mark.parametrize("project", ["host", "docker"], indirect=True)
def test_a_built_cell_is_tested_run_and_audited(cli, project):
    done = cli("test", "sm_89", "--json")
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert (result["evidence"], result["tests"]["where"]) == (["built", "audited", "ran-cpu"], project)
    assert probes(result) == {"versions": "passed", "imports": "passed", "cublas": "skipped", "smoke: tiny": "passed"}
    assert cli("run", "sm_89", "--", "tiny").stdout == "tiny says hello\n"

    subject = result["image"] or result["wheels"][0]
    report = json.loads(cli("audit", subject, "--json").stdout)
    assert report["verdict"] != "fail" and any("sm_89" in binary["sass"] for binary in report["binaries"])


@pytest.mark.parametrize("project", ["host", pytest.param("docker", marks=pytest.mark.slow)], indirect=True)
def test_a_test_goes_through_slurm_into_the_report(cli, project, slurm, tmp_path):
    """An image goes through Apptainer, and a host environment goes as it is."""
    comment = f'it\'s "$(touch {tmp_path}/ran)" `id`; --partition=other'
    inside = f'test {"-n" if project == "docker" else "-z"} "$APPTAINER_CONTAINER"'
    matrix = tmp_path / "matrix.yaml"
    runners = json.dumps({"sm_89": {"slurm": {"partition": "ada", "comment": comment}}})
    matrix.write_text(matrix.read_text().replace("[tiny]", json.dumps(["tiny", inside])) + f"runners: {runners}\n")

    def reported():
        (cell,) = json.loads(cli("report", "sm_89", "--json").stdout)["cells"]
        return cell

    assert reported()["state"] == "audited"
    done = cli("test", "sm_89", env=slurm)
    assert done.returncode == 0, done.stdout + done.stderr

    cell = reported()
    assert (cell["state"], probes(cell["result"])[f"smoke: {inside}"]) == ("ran-cpu", "passed")
    job = cell["result"]["tests"]["where"].removeprefix("Slurm job ")
    assert f"Comment={comment}" in ask(slurm, "scontrol", "show", "job", job)
    assert not (tmp_path / "ran").exists()
    wait_for(lambda: not ask(slurm, "squeue", "-h"))
