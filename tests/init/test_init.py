import json
import shutil
import sys
from pathlib import Path

import pytest

from builder import api
from builder.arch import Arch
from builder.compat import load_data
from builder.compat.torch_builds import official_tags
from builder.errors import InputError
from builder.host.gpus import Gpu
from builder.init.choose import choose_stack
from builder.init.text import matrix_text
from builder.recipe.survey import survey
from builder.workspace import open_workspace
from tests.diagnose.stand_ins import nvidia_smi
from tests.install.support import describe_torch, venv

EXAMPLES = Path(__file__).parents[2] / "examples"
TORCH_PROJECT = {"setup.py": "from torch.utils.cpp_extension import CUDAExtension", "a.cu": ""}


def cell_for(folder, files, gpus=()):
    """The one cell of the matrix that init writes for these files."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    project = survey(folder)
    stack = choose_stack(project, gpus, "linux/amd64", load_data())
    (folder / "matrix.yaml").write_text(matrix_text(project, stack, for_this_host=bool(gpus)))
    (cell,) = open_workspace(folder).plan.cells
    return cell


def copy_of(example, tmp_path):
    return shutil.copytree(EXAMPLES / example, tmp_path / "copy", ignore=shutil.ignore_patterns("matrix.*", "dist"))


def test_the_torch_example(tmp_path):
    cell = cell_for(copy_of("kernels", tmp_path), {})
    assert cell.id == "cu12.8-torch2.8-py3.12-openmpi-sm_89"
    assert (cell.project.name, cell.project.build) == ("demo-kernels", "wheel")
    assert (cell.project.needs, cell.project.wants) == (("cublas", "triton"), ("tensor-cores", "fp8"))
    assert cell.resolved.torch_index is None


def test_the_cmake_example(tmp_path):
    cell = cell_for(copy_of("cmake", tmp_path), {})
    assert cell.id == "cu12.8-py3.12-openmpi-sm_89"
    assert (cell.project.name, cell.project.build, cell.project.version) == ("demo-cmake", "cmake", "0.1.0")


@pytest.mark.slow
def test_what_init_writes_for_the_cmake_example_builds(cli, tmp_path):
    project = copy_of("cmake", tmp_path)
    assert cli("init", cwd=project).returncode == 0
    done = cli("build", "--engine", "host", "--json", cwd=project)
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert "audited" in result["evidence"]
    assert Path(result["wheels"][0]).name.startswith("demo_cmake-0.1.0+")


@pytest.mark.parametrize(
    ("arch", "driver", "expected"),
    [
        ("sm_120", "580.65", "cu12.8-torch2.8-py3.12-sm_120"),
        ("sm_61", "570.133", "cu12.6-torch2.7-py3.12-sm_61"),
        ("sm_80", "470.82", "cu11.8-torch2.7-py3.12-sm_80"),
        ("gfx1100", None, "rocm6.4-torch2.8-py3.12-gfx1100"),
    ],
)
def test_the_card_and_its_driver_choose_the_stack(tmp_path, arch, driver, expected):
    assert cell_for(tmp_path, TORCH_PROJECT, [Gpu(0, "a card", Arch(arch), driver)]).id == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('dependencies = ["torch>=2.10"]', "cu12.8-torch2.10-py3.12-sm_89"),
        ('dependencies = ["torch<2.7"]', "cu12.4-torch2.6-py3.12-sm_89"),
        ('dependencies = ["torch==2.7.0"]', "cu12.6-torch2.7.0-py3.12-sm_89"),
        ('requires-python = ">=3.9,<3.12"', "cu12.8-torch2.8-py3.11-sm_89"),
    ],
)
def test_the_projects_requirements_choose_the_stack(tmp_path, line, expected):
    assert cell_for(tmp_path, TORCH_PROJECT | {"pyproject.toml": f'[project]\nname = "a"\n{line}'}).id == expected


def test_only_the_projects_own_files_count(tmp_path):
    files = {
        "build.sh": "",
        "a.hip": "",
        "env/pyvenv.cfg": "",
        "env/a.py": "import torch",
        "tests/a.c": "#include <mpi.h>",
    }
    cell = cell_for(tmp_path / "Mon café 2", files)
    assert (cell.id, cell.project.name, cell.project.build) == ("rocm6.4-py3.12-gfx942", "mon-cafe-2", "script")


def test_a_folder_with_no_build_system_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no pyproject\.toml"):
        survey(tmp_path)


def test_the_command_uses_this_hosts_gpu_and_never_overwrites(cli, tmp_path):
    folder = copy_of("cmake", tmp_path)
    nvidia_smi(tmp_path, "NVIDIA A100-SXM4-80GB", "8.0")
    assert cli("init", folder, env={"PATH": str(tmp_path)}).returncode == 0
    assert json.loads(cli("plan", "--json", cwd=folder).stdout)["cells"][0]["arch"] == ["sm_80"]
    (folder / "matrix.yaml").rename(folder / "matrix.yml")
    again = cli("init", cwd=folder)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
    assert not (folder / "matrix.yaml").exists()


@pytest.mark.parametrize(
    ("torch", "cuda", "chosen"),
    [
        ("2.16.0", "13.2", "cu13.2-torch2.16"),
        ("2.9.1+cu130", "13.0", "cu13.0-torch2.9"),
        ("2.9.1+cpu", None, "cu12.8-torch2.9"),
        ("2.10.0a0+git1234", "12.8", "cu12.8-torch2.10"),
        (None, None, "cu12.8-torch2.8"),
    ],
)
def test_the_command_starts_from_the_installed_torch(cli, tmp_path, torch, cuda, chosen):
    env, folder = venv(tmp_path / "env"), copy_of("kernels", tmp_path)
    if torch:
        describe_torch(env, torch, cuda)
    assert cli("init", folder, env={"VIRTUAL_ENV": str(env), "PATH": str(tmp_path)}).returncode == 0
    python = "{}.{}".format(*sys.version_info) if torch else "3.12"
    assert open_workspace(folder).plan.cells[0].id.startswith(f"{chosen}-py{python}-")


def published_plan(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return open_workspace(api.init(folder, publish=True)).plan


def test_publishers_get_the_current_torches_each_with_its_own_builds_and_pythons(tmp_path):
    plan, data = published_plan(tmp_path, TORCH_PROJECT), load_data()
    assert (plan.dropped, plan.warnings) == ((), ())
    for torch in list(data.torch)[-3:]:
        cells = [cell for cell in plan.cells if cell.torch == torch]
        assert {cell.resolved.torch_build for cell in cells} == set(official_tags(torch, "cu", data))
        assert {data.torch[torch].python_min, data.torch[torch].python_max} <= {cell.python for cell in cells}
    assert len({cell.torch for cell in plan.cells}) == 3
    assert all({"sm_80", "sm_89", "sm_90"} <= {arch.name for arch in cell.arch} for cell in plan.cells)


def test_the_grid_keeps_to_what_the_project_takes(tmp_path):
    metadata = '[project]\nname = "flash-attn"\nversion = "2.8.3"\nrequires-python = ">=3.12,<3.14"\n'
    plan = published_plan(tmp_path, {**TORCH_PROJECT, "pyproject.toml": metadata + 'dependencies = ["torch<2.9"]'})
    assert {cell.torch for cell in plan.cells} == {"2.6", "2.7", "2.8"}
    assert {cell.python for cell in plan.cells} == {"3.12", "3.13"}
    assert ({cell.arch[0].name for cell in plan.cells}, plan.dropped) == ({"sm_80"}, ())
    assert {cell.arch[-1].name for cell in plan.cells if cell.cuda == "12.6"} == {"sm_90"}


@pytest.mark.parametrize(("source", "vendor"), [("a.cu", "cuda"), ("a.hip", "rocm")])
def test_a_grid_with_no_torch_and_no_extension_has_one_python(tmp_path, source, vendor):
    plan = published_plan(tmp_path, {"CMakeLists.txt": "project(k)", source: ""})
    assert {(cell.torch, cell.python) for cell in plan.cells} == {(None, "3.12")}
    assert len({getattr(cell, vendor) for cell in plan.cells} - {None}) > 1


def test_the_projects_own_images_folder_is_left_alone(cli, tmp_path):
    (tmp_path / "images").mkdir()
    published_plan(tmp_path, {"CMakeLists.txt": "project(k)", "a.cu": "", "images/logo.png": ""})
    assert "into builder-images/" in cli("render", "cu12.6").stdout
    assert [path.name for path in (tmp_path / "images").iterdir()] == ["logo.png"]
