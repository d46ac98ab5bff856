"""Ways to hurt a running builder."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

BUILDER = [sys.executable, "-m", "builder"]


def start(*args, cwd, env=None):
    """builder in the background, in a process group of its own, as a shell would start it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and children inherit that
    return subprocess.Popen([*BUILDER, *args], cwd=cwd, env={**os.environ, **(env or {})}, process_group=0, **pipes)


def wait_until(condition, child=None, pause=0.05, limit=600):
    deadline = time.monotonic() + limit
    while not condition():
        assert child is None or child.poll() is None, child.stdout.read()
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def snapshot(folder):
    """Each file's content."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def processes_with(word):
    """The ids of the processes whose command line holds the word, in containers too."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if word.encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def on_small_disk(folder, size, script, env=None):
    """Runs a shell script with a file system of that size over the folder, which only the script sees."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace")
    folder.mkdir(exist_ok=True)
    start = (
        f'mount -t tmpfs -o size={size} small "$1" && cd "$1" || exit 99\nbuilder() {{ {shlex.join(BUILDER)} "$@"; }}\n'
    )
    argv = [*unshare, "sh", "-c", start + script, "sh", folder]
    return subprocess.run(argv, env={**os.environ, **(env or {})}, capture_output=True, text=True)
