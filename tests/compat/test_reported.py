from pathlib import Path

import pytest
import yaml

from builder.findings import verdict
from builder.workspace import open_workspace
from tests.compat.support import findings

CASES = yaml.safe_load(Path(__file__).with_name("reported.yaml").read_text())


@pytest.mark.parametrize("name", CASES)
def test_reported_stack(name):
    text, verdicts, keys = CASES[name]
    found = findings(text)
    assert verdict(found) in verdicts.split()
    if keys:
        assert any(finding.severity == verdict(found) and {*keys.split()} & {*finding.involves} for finding in found)


def test_the_release_matrix_of_flash_attention_needs_no_exclude(tmp_path):
    (tmp_path / "matrix.yaml").write_text(
        "project: {name: flash-attn}\n"
        "matrix:\n"
        "  cuda: [12.9.1, 13.0.1]\n"
        "  torch: [2.6.0, 2.7.1, 2.8.0, 2.9.1, 2.10.0]\n"
        "  python: [3.10, 3.11, 3.12, 3.13]\n"
        "  arch: [[sm_80, sm_90]]\n"
    )
    plan = open_workspace(tmp_path / "matrix.yaml").plan
    assert (len(plan.cells), len(plan.dropped)) == (28, 12)
    assert {(cell.cuda, cell.torch) for cell in plan.dropped} == {("13.0.1", v) for v in ("2.6.0", "2.7.1", "2.8.0")}
    assert not any(cell.findings for cell in plan.cells)
