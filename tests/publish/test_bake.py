import json
import shutil
import subprocess

import pytest

from builder.publish.bake import bake_file
from tests.publish.support import write_matrix


@pytest.mark.engine
def test_buildx_reads_the_file_and_expands_nothing(tmp_path):
    if not (buildx := shutil.which("docker-buildx")):
        pytest.skip("needs docker-buildx")
    blocks = "[{cuda: 12.8, arch: [sm_89, [sm_80, sm_90+PTX]]}, {cuda: 12.8, arch: sm_90, platform: linux/arm64}]"
    local, remote, arm = cells = write_matrix(tmp_path, blocks).plan.cells
    odd = 'my "source" ${HOME} %{ if } \\ é'
    (tmp_path / "bake.hcl").write_text(bake_file(cells, {local.id: odd, arm.id: "."}, "example.org/kernels"))
    done = subprocess.run([buildx, "bake", "-f", "bake.hcl", "--print"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    by_tag = {target["tags"][0].removeprefix("example.org/kernels:"): target for target in printed["target"].values()}
    assert len(printed["group"]["default"]["targets"]) == len(by_tag) == 3
    assert by_tag[local.id]["context"] == f"images/{local.id}"
    # Newer versions print it escaped, ready to be read again.
    assert by_tag[local.id]["contexts"]["source"].replace("$${", "${").replace("%%{", "%{").removeprefix("./") == odd
    assert by_tag[remote.id]["context"] == f"dist/{remote.id}/context"
    assert by_tag[arm.id]["platforms"] == ["linux/arm64"]
