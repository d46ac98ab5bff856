"""Spreads pure-Python work over the cores."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Sequence
from typing import BinaryIO, TypeVar

from builder.errors import HostError

T = TypeVar("T")
R = TypeVar("R")
_MOST = 8


def _start(work: Callable[[Sequence[T]], R], share: Sequence[T]) -> tuple[int, BinaryIO]:
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        return child, open(reader, "rb")
    try:
        os.close(reader)
        with open(writer, "wb") as pipe:
            try:
                answer: object = work(share)
            except Exception as error:
                answer = error
            pipe.write(pickle.dumps(answer))
    finally:
        os._exit(0)


def in_shares(work: Callable[[Sequence[T]], R], items: Sequence[T], least: int) -> list[R]:
    """Calls `work` on consecutive shares of at least `least` items, all but the first in forks of this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") and threading.active_count() == 1 else 1
    count = max(1, min(cores, _MOST, len(items) // least))
    shares = [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
    children: list[tuple[int, BinaryIO]] = []
    try:
        children += (_start(work, share) for share in shares[1:])
        results = [work(shares[0])]
        for _, pipe in children:
            try:
                answer = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                raise HostError("a worker process was killed", "check the free memory, and run it again") from None
            if isinstance(answer, Exception):
                raise answer
            results.append(answer)
        return results
    finally:
        for child, pipe in children:
            pipe.close()
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
