"""Runs the preprocessor passes of a compile, and splits their output by the file that it came from."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator, Mapping

from .archs import HIP_OPTIONS
from .arguments import Argument, flatten, last, values, without

# `.incbin` and `.include`, also where they are spread over several string literals.
_GAP = rb'(?:"\s*")*'
ASSEMBLER_INCLUDE = re.compile(
    rb"\.%s(?:%s|%s)(?![\w(.;,)])"
    % (_GAP, *(_GAP.join(bytes([letter]) for letter in word) for word in (b"incbin", b"include"))),
    re.IGNORECASE,
)
_LINE_MARKER = re.compile(rb'\n# \d+ "(.*)"( [12])?.*')
_outputs: dict[tuple[str, ...], list[bytes]] = {}


def is_gcc(compiler: str) -> bool:
    return bool(re.search(r"[/-](gcc|g\+\+|gnu-c\+\+|gnu-cc)(-[\d.]+)?$", os.path.realpath(compiler)))


def quick_search_flags(compiler: str) -> list[str]:
    """Returns the flag that keeps gcc from resolving the links in each system header's path, a system call a folder."""
    return ["-fno-canonical-system-headers"] if is_gcc(compiler) else []


def preprocessor_passes(
    kind: str, real: str, arguments: list[Argument], env: Mapping[str, str], *more_flags: str
) -> list[list[str]]:
    """Returns the commands that print what each pass reads, with its #include lines. Empty, if they are not known."""
    if kind == "nvcc":
        # With threads, a dry run prints only some of its steps.
        serial = [word for word in flatten(without(arguments, "-t")) if not re.fullmatch(r"-t\d+", word)]
        steps = subprocess.run([real, *serial, "--dryrun"], env=env, capture_output=True).stderr
        found = re.findall(rb'^#\$ (.* -E .*) -o "[^"]*" *$', steps, re.MULTILINE)
        is_whole = len(found) == len(re.findall(rb"^#\$ .* -E ", steps, re.MULTILINE))
        flags = ["-dI", *more_flags, *quick_search_flags(last(arguments, "-ccbin"))]
        return [["/bin/sh", "-c", " ".join([os.fsdecode(line), *flags])] for line in found if is_whole]
    plain = without(arguments, "-o", "-MF", "-MT", "-MQ", "-MP", "-c", "-MD", "-MMD")
    whole = [real, *flatten(plain), "-E", "-dI", *more_flags]
    if kind == "host":
        return [[*whole, *quick_search_flags(real)]]
    device = [real, *flatten(without(plain, *HIP_OPTIONS)), "-E", "-dI", *more_flags, "--cuda-device-only"]
    archs = [arch for listed in values(plain, *HIP_OPTIONS) for arch in listed.split(",")]
    return [[*whole, "--cuda-host-only"], *([*device, f"--offload-arch={arch}"] for arch in archs)]


def preprocess(kind: str, real: str, arguments: list[Argument], env: Mapping[str, str]) -> list[bytes]:
    """Returns the output of each pass, or nothing if one fails or has the assembler read other files.

    A wrapper runs the passes of one command once, however often it asks.
    """
    command = (real, *flatten(arguments))
    if command not in _outputs:
        texts: list[bytes] = []
        for each in preprocessor_passes(kind, real, arguments, env):
            done = subprocess.run(each, env=env, capture_output=True)
            if done.returncode or not done.stdout or ASSEMBLER_INCLUDE.search(done.stdout):
                texts = []
                break
            texts.append(done.stdout)
        _outputs[command] = texts
    return _outputs[command]


def hash_preprocessed(kind: str, real: str, arguments: list[Argument], env: Mapping[str, str]) -> str:
    """Returns a hash of all passes. It is empty if they do not show all that the object is made of."""
    digests = [hashlib.sha256(text).digest() for text in preprocess(kind, real, arguments, env)]
    return hashlib.sha256(b"".join(digests)).hexdigest() if digests else ""


def split_by_file(text: bytes) -> Iterator[tuple[str, str, bytes]]:
    """Yields each stretch of a pass's output: its file, whether that is `entered` or `resumed` there, and its text."""
    parts = _LINE_MARKER.split(b"\n" + text)
    paths = {name: os.path.normpath(os.fsdecode(name)) for name in set(parts[1::3])}
    steps = {b" 1": "entered", b" 2": "resumed"}
    for name, flag, stretch in zip(parts[1::3], parts[2::3], parts[3::3]):
        yield paths[name], steps.get(flag, ""), stretch
