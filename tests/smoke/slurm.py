"""A real Slurm of one node, with its own daemons, key, ports and state."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=1
PartitionName=ada Nodes=node Default=YES State=UP
"""


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def wait_for(condition, explain=lambda: ""):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)


def ask(slurm, *argv):
    return subprocess.run(argv, env={**os.environ, **slurm}, capture_output=True, text=True, check=True).stdout


@contextmanager
def running_slurm():
    """Gives the variables that make Slurm's commands use it."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    programs = ("munged", "slurmctld", "slurmd", "salloc", "apptainer")
    if missing := [name for name in programs if not shutil.which(name, path=path)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))  # a socket's path must be short
        facts = {"host": socket.gethostname().split(".")[0], "ports": _free_ports(), "user": getpass.getuser()}
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home, **facts))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 needs systemd, though no cgroup is used
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        variables = {"SLURM_CONF": str(home / "slurm.conf")}
        env = {**os.environ, **variables, "PATH": path}
        log = stack.enter_context((home / "log").open("w"))

        def start(*argv):
            daemon = subprocess.Popen(argv, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            stack.callback(daemon.wait, 30)
            stack.callback(daemon.terminate)

        def is_idle():
            return subprocess.run(["sinfo", "-h", "-o%t"], env=env, capture_output=True).stdout.strip() == b"idle"

        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={home}/munge.sock", *files)
        wait_for((home / "munge.sock").exists, (home / "log").read_text)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_for(is_idle, (home / "log").read_text)
        yield variables
