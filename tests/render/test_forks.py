import os
import signal

import pytest

from builder.errors import FileProblems, HostError, Problem
from builder.forks import in_shares


@pytest.fixture(autouse=True)
def three_cores_and_one_thread(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.setattr("threading.active_count", lambda: 1)


@pytest.mark.parametrize(("items", "processes"), [(0, 1), (19, 1), (20, 2), (101, 3)])
def test_each_item_is_worked_once_and_in_order(items, processes):
    shares = in_shares(lambda share: (os.getpid(), list(share)), range(items), least=10)
    assert [item for _, share in shares for item in share] == list(range(items))
    assert len({pid for pid, _ in shares}) == processes


def test_an_error_in_a_fork_arrives_whole():
    problem = Problem("templates/Dockerfile.j2", 3, "no such name", "did you mean id?")

    def work(share):
        if 29 in share:
            raise FileProblems([problem])

    with pytest.raises(FileProblems) as caught:
        in_shares(work, range(30), least=10)
    assert caught.value.problems == (problem,)


def test_a_killed_fork_is_not_taken_for_done():
    with pytest.raises(HostError, match="killed"):
        in_shares(lambda share: 29 in share and os.kill(os.getpid(), signal.SIGKILL), range(30), least=10)
