import gzip
import io
import json
import re
import textwrap
import tracemalloc
from pathlib import Path

import pytest
import yaml

from builder.compat import load_data
from builder.diagnose.catalog import SIGNS
from builder.diagnose.explain import BLOCK, MAX_PER_RULE, REACH, explain

CASES = yaml.safe_load(Path(__file__).with_name("logs.yaml").read_text())
CLEAN = "".join(f"{line}\n" for line in CASES["clean"])
NOISE = "[12/90] /env/bin/nvcc -O3 -gencode=arch=compute_80,code=sm_80 -c src/kernel.cu -o build/kernel.o\n"
TOO_NEW = "nvcc fatal   : Unsupported gpu architecture 'compute_120'\n"


def findings_in(log, data=None):
    return explain(io.BytesIO(log.encode() if isinstance(log, str) else log), data or load_data())


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def wrapped(text):
    return "\n".join(
        textwrap.fill(line, 30, break_long_words=False, break_on_hyphens=False) for line in text.split("\n")
    )


FORMS = {
    "bare": lambda text: text,
    "github": lambda text: prefixed("2026-03-01T10:00:00.1234567Z #14 61.27 ", NOISE + text + "\n" + NOISE),
    "colours": lambda text: re.sub(r"\S+", lambda word: f"\x1b[01;31m\x1b[K{word[0]}\x1b[m\x1b[K", text),
    "windows": lambda text: (NOISE + text + "\n").replace("\n", "\r\n").encode("utf-16"),
    "wrapped": lambda text: prefixed("build (ubuntu)\tRun pip\t2026-03-01T10:00:00Z   ", wrapped(text)),
}


@pytest.mark.parametrize("case", CASES["failures"], ids=lambda case: case["rule"])
def test_each_error_is_explained_in_every_form(case):
    for name, form in FORMS.items():
        found = findings_in(form(case["log"]))
        assert [(each.rule, each.severity) for each in found] == [(case["rule"], "fail")], name
        assert re.search(case["names"], f"{found[0].message} {found[0].fix}", re.IGNORECASE), name


def test_every_wording_finds_itself_and_has_a_whole_answer():
    values = {"sm": "sm_90", "gfx": "gfx942", "capability": "7.5", "version": "12.1", "number": "11040"}
    values["name"] = "cudaThing"
    for sign in SIGNS:
        for wording in sign.wordings:
            log = re.sub(r"\{(\w+)\}", lambda m: values.get(m[1].rpartition("_")[2], "thing"), wording.text)
            found = findings_in(log)
            assert sign.rule in [each.rule for each in found], log
            assert all(each.fix and not re.search(r"None|\{\w*\}", each.message + each.fix) for each in found), log


@pytest.mark.parametrize("form", ["bare", "github", "colours", "windows"])
def test_a_clean_log_has_no_finding(form):
    assert findings_in(FORMS[form](CLEAN)) == []


@pytest.mark.parametrize("edge", [BLOCK, BLOCK - REACH, BLOCK - 2 * REACH])
def test_a_message_is_found_whole_wherever_the_reading_divides_the_log(edge):
    coloured = TOO_NEW.replace("gpu", "\x1b[1;31mgpu\x1b[0m")
    for offset in range(0, len(coloured), 3):
        lead = (NOISE * 2000)[: edge - offset - 1] + "\n"
        (found,) = findings_in(lead + coloured + NOISE * 100)
        assert "sm_120" in found.message
        assert found.source == f"line {lead.count(chr(10)) + 1} of the log"


def test_memory_does_not_grow_with_a_log_that_is_one_line():
    log, data = io.BytesIO(b"cannot find x\xff\0 " * 500_000 + TOO_NEW.encode()), load_data()
    tracemalloc.start()
    found = explain(log, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [each.rule for each in found] == ["unsupported-arch"]
    assert peak < 4_000_000


def test_causes_come_once_each_in_the_order_of_the_log():
    many = "".join(f"undefined reference to `f{n}'\n" for n in range(500))
    log = "No space left on device\n" + TOO_NEW * 5000 + many + "undefined reference to `ompi_mpi_int'\n"
    rules = ["out-of-disk", "unsupported-arch", *["undefined-symbol"] * MAX_PER_RULE, "mpi-abi"]
    assert [each.rule for each in findings_in(log)] == rules


def test_a_compressed_log():
    assert len(findings_in(gzip.compress(NOISE.encode() * 9000) + gzip.compress(TOO_NEW.encode()))) == 1


def test_answers_come_from_the_data(tmp_path):
    (tmp_path / "more.yaml").write_text('archs: {sm_130: {cuda_min: "14.2", source: a test}}\n')
    (found,) = findings_in(TOO_NEW.replace("120", "130"), load_data([tmp_path / "more.yaml"]))
    assert "needs CUDA 14.2 or later" in found.message


def test_the_command(cli, tmp_path):
    failed = cli("explain", "-", "--json", stdin=TOO_NEW)
    assert failed.returncode == 1
    assert set(json.loads(failed.stdout)["findings"][0]) == {"rule", "severity", "involves", "message", "fix", "source"}
    (tmp_path / "clean.log").write_text(CLEAN)
    clean = cli("explain", "clean.log", "--json")
    assert (clean.returncode, json.loads(clean.stdout)) == (0, {"findings": []})
    missing = cli("explain", "gone.log")
    assert (missing.returncode, "cannot read gone.log" in missing.stderr) == (2, True)
