"""Seeded text, made of what shells, Dockerfiles and templates give a meaning to, must arrive unchanged."""

import json
import os
import random
import subprocess

import pytest

from builder.oci.cli import ContainerCli
from builder.render import quoting

PIECES = [
    "'", '"', "\\", "$(touch pwned)", "`touch pwned`", "$HOME", "${HOME:-x}", "\n", "\t", " ", "{{ 7*7 }}", "{% raw %}",
    "${{ secrets.X }}", "../", "<script>", "#", ";", "&&", "*", "~", "!", "é", "=", "-", "<<EOF", "\nRUN false", "a",
]  # fmt: skip


def texts(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randint(1, 8))) for _ in range(count)]


def rendered(cli, folder, **project):
    matrix = {"project": {"name": "demo", **project}, "matrix": {"cuda": "12.8", "arch": "sm_89"}}
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    done = cli("render")
    assert done.returncode == 0, done.stderr
    return folder / "images/cu12.8-py3.12-sm_89"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_shell_words(tmp_path, shell):
    words = texts(1, 500)
    done = subprocess.run([shell, "-c", "printf '%s\\0' " + quoting.sh(words)], cwd=tmp_path, capture_output=True)
    assert done.stdout.decode().split("\0")[:-1] == words
    assert not list(tmp_path.iterdir())


def test_values_reach_the_build_as_typed(cli, tmp_path):
    """The rendered build.sh runs whole, with programs that only record what they are given."""
    env, arguments = {f"V{n}": text for n, text in enumerate(texts(2, 100))}, texts(3, 100)
    folder, root = rendered(cli, tmp_path, build="cmake", env=env, cmake_args=arguments), tmp_path / "root"
    for name, text in {
        "sdk/activate.sh": f'PATH="{root}/env/bin:$PATH"',
        "env/bin/python": '[ "$2" != observe ] || { shift 5; exec "$@"; }',
        "env/bin/cmake": f'[ "$1" != -G ] || {{ env -0 > {root}/env.txt; printf "%s\\0" "$@" > {root}/args.txt; }}',
        "source/CMakeLists.txt": "",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"#!/bin/sh\n{text}\n")
        (root / name).chmod(0o755)
    subprocess.run([folder / "build.sh"], env={"PATH": os.defpath, "BUILDER_ROOT": root}, cwd=tmp_path, check=True)
    seen = dict(entry.split("=", 1) for entry in (root / "env.txt").read_text().split("\0")[:-1])
    assert {name: seen[name] for name in env} == env
    assert (root / "args.txt").read_text().split("\0")[-101:-1] == arguments
    assert not list(tmp_path.rglob("pwned"))


def test_a_source_folder_may_have_any_name(cli, tmp_path):
    name = "my 'é' $(touch pwned) {{ x }} \"src\""
    (tmp_path / name).mkdir()
    (tmp_path / name / "setup.py").write_text("# mine")
    folder = rendered(cli, tmp_path, source=name)
    subprocess.run([folder / "docker-build.sh", "--stage", "the context"], cwd=tmp_path, check=True)
    assert (tmp_path / "the context/source/setup.py").read_text() == "# mine"
    assert not list(tmp_path.rglob("pwned"))


@pytest.mark.engine
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_values_reach_the_image_as_typed(cli, tmp_path, engine):
    driver, tag = ContainerCli(engine), f"quoting-test:{os.urandom(4).hex()}"
    if reason := driver.silent_because():
        pytest.skip(f"{engine}: {reason}")
    env, smoke = {f"V{n}": text for n, text in enumerate(texts(4, 60))}, texts(5, 60)
    dockerfile = (rendered(cli, tmp_path, env=env, smoke=smoke) / "Dockerfile").read_text()
    assert "\nRUN false" not in dockerfile
    (tmp_path / "Dockerfile").write_text(
        "FROM scratch\nCOPY Dockerfile /\n" + dockerfile[dockerfile.rindex("\nFROM") :].split("/dist\n")[-1]
    )
    driver.check("build", "--tag", tag, tmp_path, env={**os.environ, "DOCKER_BUILDKIT": "1"})
    image = driver.image(tag)
    driver.check("rmi", tag)
    seen = dict(entry.split("=", 1) for entry in image.env if entry.startswith("V"))
    assert seen == {name: text for name, text in env.items() if "\n" not in text}
    assert json.loads(image.labels["builder.stack"])["smoke"] == smoke
