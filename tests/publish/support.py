"""Matrices, wheels and made-up result records."""

import json
import zipfile

from builder import results
from builder.files import sha256_file
from builder.labels import StackLabel
from builder.results import Result
from builder.workspace import open_workspace


def write_matrix(folder, matrix="{cuda: 12.8, arch: [sm_80, sm_89]}", more="", name="demo"):
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "src/setup.py").write_text("import setuptools\nsetuptools.setup()\n")
    (folder / "matrix.yaml").write_text(f"project: {{name: {name}, source: src}}\nmatrix: {matrix}\n{more}\n")
    return open_workspace(folder / "matrix.yaml")


def write_wheel(folder, local):
    """Its module says which build it is."""
    folder.mkdir(parents=True, exist_ok=True)
    version = f"1.0+{local}"
    path = folder / f"Demo_Kernels-{version}-py3-none-any.whl"
    info = f"Demo_Kernels-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("demo_kernels.py", f"BUILD = {local!r}\n")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: Demo.Kernels\nVersion: {version}\nRequires-Python: >=3\n"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def label_of(cell):
    return StackLabel(
        id=cell.id,
        project=cell.project.name,
        python=cell.python,
        arch=[str(arch) for arch in cell.arch],
        platform=cell.platform,
        cuda=cell.cuda and cell.resolved.toolkit,
        rocm=cell.rocm and cell.resolved.toolkit,
        torch=cell.resolved.torch,
        torch_build=cell.resolved.torch_build,
        mpi=cell.mpi,
    )


def save_result(workspace, cell, dist=None, **fields):
    """A record with a wheel and no image."""
    dist = dist or workspace.dist
    wheel = write_wheel(dist / cell.id, cell.id.replace("-", ".").replace("_", ""))
    usual = {"status": "built", "evidence": ["built", "audited"], "wheels": {wheel.name: sha256_file(wheel)}}
    result = Result(cell.id, **{**usual, "stack": label_of(cell), **fields})
    results.save(dist, result)
    return result


def rows(done):
    """The results of a command that ran with --json, by id."""
    assert "Traceback" not in done.stderr, done.stderr
    document = json.loads(done.stdout)
    assert "results" in document, done.stderr
    return {row["id"]: row for row in document["results"]}
