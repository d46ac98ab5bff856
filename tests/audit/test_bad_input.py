"""Cut-off, corrupted and oversized input gives a clear error."""

import json
import os
import random
import re
import struct
import zipfile

import pytest
import zstandard

from builder.audit import Expect, audit, contents
from builder.errors import InputError
from tests.audit.support import FIXTURES, archs, data, findings, gcc, wheel

LIBRARY = FIXTURES / "hipcc-two-sources.so"
EVERYTHING = Expect(archs("gfx942", "sm_90"), "mpich", True, "12.8", "2.17", "3.4.19", ("/build",))
HEADERS = re.compile(rb"\x7fELF|\x50\xed\x55\xba|__CLANG_OFFLOAD|CCOB|\x10\xff\x10\xad|PK[\1\3\5]|`\n")


def damage(original, rng):
    """Most bytes are payload that nothing reads, so it aims at headers, and at the tables at either end."""
    if rng.random() < 0.15:
        return original[: rng.randrange(len(original))]
    damaged = bytearray(original)
    starts = [match.start() for match in HEADERS.finditer(original)]
    for _ in range(rng.choice((1, 2, 8))):
        place = rng.choice((rng.choice(starts) + rng.randrange(96), rng.randrange(2500), -rng.randrange(2000)))
        word = rng.choice((b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", rng.randbytes(1), rng.randbytes(4)))
        place %= len(original)
        damaged[place : place + len(word)] = word
    return bytes(damaged)


def fuzz(original, folder, rng, rounds):
    """How many damaged copies were refused. Any other exception fails the test."""
    (folder / "damaged").mkdir(exist_ok=True)
    path, content, refused = folder / "damaged" / original.name, original.read_bytes(), 0
    for _ in range(rounds):
        path.write_bytes(damage(content, rng))
        try:
            json.dumps(audit(path, EVERYTHING, data()).to_json())
        except InputError as error:
            assert str(path) in error.message and error.fix
            refused += 1
    return refused


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    source = "#include <string>\nstd::string name(const char *s) { return s; }"
    return {
        "archive": gcc(folder / "libx.a", source, language="cpp"),
        "library": gcc(folder / "libx.so", source, "-Wl,-rpath,/build", language="cpp"),
        "wheel": wheel(folder, {"demo/k.co": FIXTURES / "hipcc-genco.bundle"}),
        **{path.name: path for path in FIXTURES.iterdir()},
    }


SAMPLES = ["archive", "library", "wheel", *sorted(path.name for path in FIXTURES.iterdir() if path.suffix != ".sh")]


@pytest.mark.parametrize("rounds", [150, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SAMPLES)
def test_seeded_fuzz(tmp_path, samples, name, rounds):
    assert fuzz(samples[name], tmp_path, random.Random(f"{name}{rounds}"), rounds) > rounds // 10


@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_off_file_is_never_taken_for_whole(tmp_path, samples, name):
    content, path = samples[name].read_bytes(), tmp_path / samples[name].name
    for size in [len(content) - 2, *random.Random(1).sample(range(32, len(content) - 2), 20)]:
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="cut off or corrupt"):
            audit(path, Expect(), data())


def test_the_command_exits_2_and_names_the_member(tmp_path, cli):
    done = cli("audit", wheel(tmp_path, {"demo/_C.so": LIBRARY.read_bytes()[:9000]}))
    assert done.returncode == 2
    assert "is cut off or corrupt: in demo/_C.so, " in done.stderr
    assert "Traceback" not in done.stderr


def test_one_bad_file_does_not_hide_the_rest_of_a_folder(tmp_path):
    (tmp_path / "bad.so").write_bytes(LIBRARY.read_bytes()[:9000])
    (tmp_path / "good.so").write_bytes(LIBRARY.read_bytes())
    os.mkfifo(tmp_path / "pipe")
    report = audit(tmp_path, Expect(), data())
    assert [(f.rule, f.severity) for f in report.findings] == [("audit-unreadable", "fail")]
    assert [binary.path for binary in report.binaries] == ["good.so"]


def test_a_library_without_section_headers_is_not_called_fine(tmp_path):
    content = bytearray(LIBRARY.read_bytes())
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    (tmp_path / "x.so").write_bytes(content)
    assert findings(tmp_path / "x.so") == {"audit-unreadable": "unknown"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"INPUT(-lfoo)", "is not a wheel"),
        (b"!<thin>\n", "thin archive"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (None, "No such file"),
    ],
)
def test_files_that_are_no_binary(tmp_path, content, words):
    if content is not None:
        (tmp_path / "libx.a").write_bytes(content)
    with pytest.raises(InputError, match=words):
        audit(tmp_path / "libx.a", Expect(), data())


def test_a_member_outside_the_wheel_is_refused_and_never_written(tmp_path):
    (tmp_path / "in").mkdir()
    for member in ("../escaped.so", str(tmp_path / "escaped.so")):
        with pytest.raises(InputError, match="outside the folder"):
            audit(wheel(tmp_path / "in", {member: LIBRARY}), Expect(), data())
    assert not list(tmp_path.rglob("escaped.so"))


def test_a_zip_bomb_is_refused(tmp_path):
    path = tmp_path / "bomb-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb, bomb.open("x.so", "w") as member:
        member.write(b"\x7fELF")
        for _ in range(contents.FREE_EXPANSION >> 20):
            member.write(bytes(1 << 20))
    with pytest.raises(InputError, match="over a limit: it unpacks to"):
        audit(path, Expect(), data())


def test_too_many_members_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_MEMBERS", 5)
    with pytest.raises(InputError, match="more than 5 files"):
        audit(wheel(tmp_path, dict.fromkeys("abcde", "")), Expect(), data())


def test_a_bundle_that_inflates_past_its_stated_size(tmp_path):
    plain = (FIXTURES / "hipcc-genco.bundle").read_bytes()
    stream = zstandard.compress(plain + bytes(1 << 24))
    (tmp_path / "x.co").write_bytes(b"CCOB" + struct.pack("<HHI8x", 1, 1, len(plain)) + stream)
    with pytest.raises(InputError, match="larger than its header says"):
        audit(tmp_path / "x.co", Expect(), data())


@pytest.mark.parametrize("option", [("--arch", "sm_x"), ("--mpi", "lam"), ("--glibc", "new"), ("--env", "nowhere")])
def test_bad_options(cli, option):
    done = cli("audit", LIBRARY, *option)
    assert done.returncode == 2
    assert option[1] in done.stderr and "Traceback" not in done.stderr
