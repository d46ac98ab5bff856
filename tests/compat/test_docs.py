import re
import runpy
import shlex
from pathlib import Path

from builder.compat import FEATURES, RULE_IDS, load_data
from builder.compat.keys import KEYS
from builder.compat.load import TABLES
from tests.compat.support import DATA, findings

ROOT = Path(__file__).parents[2]
RULES = (ROOT / "docs/rules.md").read_text()


def named_in(section):
    """What the first column of a section's tables names."""
    text = RULES.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return [name for cell in re.findall(r"(?m)^\| (`[^|]+)", text) for name in re.findall(r"`([^`]+)`", cell)]


def test_every_rule_feature_key_and_table_has_its_entry():
    assert sorted(named_in("The rules")) == sorted(RULE_IDS)
    assert sorted(named_in("Features")) == sorted(FEATURES)
    assert set(KEYS) <= set(named_in("check"))
    assert all(f"| `{table}` |" in RULES for table in TABLES)


def test_the_example_of_check_is_what_it_prints(cli):
    command, output = re.findall(r"```console\n\$ builder (.*)\n([^`]*)```", RULES)[0]
    assert cli(*shlex.split(command)).stdout == output


def test_the_example_of_a_data_file_works(tmp_path):
    (tmp_path / "own.yaml").write_text(re.findall(r"```yaml\n([^`]*)```", RULES)[0])
    data = load_data([tmp_path / "own.yaml"])
    assert findings("cuda=14.0 gcc=17 gpu='RTX 6080' library=my-kernels==2", data) == ()
    assert [each.rule for each in findings("gpu=A100 library=my-kernels==2", data)] == ["library-arch"]


def test_the_compatibility_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_compatibility.py"))
    assert script["PAGE"].read_text() == script["page"](DATA), "run python scripts/write_compatibility.py"
