from pathlib import Path

import pytest

from builder.errors import FileProblems
from builder.lock.file import lock_text, read_lock

FORMAT_1 = Path(__file__).with_name("format-1.lock")


def test_format_1_opens_whole():
    lock = read_lock(FORMAT_1)
    assert lock_text(lock) == FORMAT_1.read_text()
    assert "pip" in {package.name for layer in lock.layers.values() for package in layer.packages}


def test_a_bom_and_crlf_change_nothing(tmp_path):
    (tmp_path / "matrix.lock").write_bytes(b"\xef\xbb\xbf" + FORMAT_1.read_bytes().replace(b"\n", b"\r\n"))
    assert read_lock(tmp_path / "matrix.lock") == read_lock(FORMAT_1)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('  "layers"', '<<<<<<< HEAD\n  "layers"', "merge conflict"),
        ('"version": 1,', '"version": 2,', "format 2"),
        ('"layers": {', '"layers": {,', "corrupt"),
        ('"name": "pip"', '"name": "--index-url=x"', "not a name"),
        ('.whl": "', '.whl": "0', "not a sha256"),
        ('"from": "conda-forge/', '"from": "../x/', "not a channel"),
    ],
)
def test_damage_is_named_with_its_line(tmp_path, old, new, said):
    text = FORMAT_1.read_text()
    (tmp_path / "matrix.lock").write_text(text.replace(old, new, 1))
    with pytest.raises(FileProblems, match=said) as caught:
        read_lock(tmp_path / "matrix.lock")
    (problem,) = caught.value.problems
    assert problem.line == text.count("\n", 0, text.index(old)) + 1
    assert problem.fix


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"null", b"\xff\xfe\x00", b'{"version": "1"}', b"[" * 100_000], ids=len
)
@pytest.mark.parametrize("command", ["lock", "render", "build"])
def test_commands_refuse_a_corrupt_lock_and_write_nothing(cli, tmp_path, command, content):
    (tmp_path / "matrix.yaml").write_text("project: {name: demo}\nmatrix: {cuda: 12.8, arch: sm_89}\n")
    (tmp_path / "matrix.lock").write_bytes(content)
    done = cli(command)
    assert (done.returncode, "matrix.lock:1: the lock is corrupt" in done.stderr) == (2, True), done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["matrix.lock", "matrix.yaml"]
    assert (tmp_path / "matrix.lock").read_bytes() == content
