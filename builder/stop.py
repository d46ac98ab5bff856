"""Ends a process group, and the containers that it started.

As a script, `stop.py GROUP` watches over the group for a parent that may be killed, and ends it if standard input
closes with nothing written.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable


def _signal(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _containers(ancestor: int) -> list[int]:
    """The descendants that are the first process of a PID namespace."""
    children: dict[int, list[int]] = {}
    first = set()
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError, KeyError), open(f"/proc/{name}/status", errors="replace") as file:
            status = {words[0]: words[-1] for words in map(str.split, file) if words}
            children.setdefault(int(status["PPid:"]), []).append(int(name))
            if status["NSpid:"] == "1":
                first.add(int(name))
    family = [ancestor]
    for pid in family:
        family += children.pop(pid, [])
    return [pid for pid in family if pid in first]


def _wait(ended: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not ended() and time.monotonic() < deadline:
        time.sleep(0.02)


def stop(group: int, ended: Callable[[], bool]) -> None:
    """Asks first, so that an engine's client can tidy up.

    `podman build` leaves its step's container running when it gets a signal, and tidies up when the step fails.
    """
    if containers := _containers(group):
        for pid in containers:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        _wait(ended, 5)
    _signal(group, signal.SIGTERM)
    _wait(ended, 10)
    _signal(group, signal.SIGKILL)


if __name__ == "__main__" and not sys.stdin.read():
    stop(int(sys.argv[1]), lambda: not _signal(int(sys.argv[1]), 0))
