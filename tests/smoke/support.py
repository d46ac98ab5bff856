"""Small real environments and images to test in."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from builder.files import cache_dir
from builder.labels import StackLabel
from builder.smoke.outcomes import PROBES
from tests.support import toolchains

CELL = "cu12.8-py3.8-sm_89"
WHEEL = "tiny-1.0+cu128.sm89-py3-none-any.whl"


def stack(**changes):
    return StackLabel(**{"id": CELL, "project": "tiny", "python": "3.8", "arch": ["sm_89"], "cuda": "12.8", **changes})


def probe(name, *args, python=sys.executable, **env):
    """Runs a probe on its own, as a user would."""
    env = {"PYTHONPYCACHEPREFIX": cache_dir() / "tests/bytecode", "PYTHONDONTWRITEBYTECODE": "", **env}
    variables = {**os.environ, **{key: str(value) for key, value in env.items()}}
    return subprocess.run([python, PROBES / name, *args], env=variables, capture_output=True, text=True)


def last_line(done):
    return (done.stderr if done.returncode not in (0, 77) else done.stdout).strip().splitlines()[-1]


def install(site, files, name="tiny", version="1.0+cu128.sm89"):
    """Lays out an installed distribution. A file whose text is None is there already."""
    info = site / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "RECORD").write_text("".join(f"{path},,\n" for path in files))
    for path, text in files.items():
        if text is not None:
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_text(text)


def cc(output, source, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-fPIC", "-x", "c", "-", "-o", output, *flags], input=source, text=True, check=True)
    return output


def oldest_python():
    """A prefix with the oldest Python that the probes run on."""
    return toolchains.conda_prefix("python=3.8")


def write_root_filesystem(path, scratch):
    """Python 3.8 with the package `tiny`, a shell, ldd, and this host's C library."""
    prefix = oldest_python()
    tools = [shutil.which(name) for name in ("bash", "sh", "ldd", "sleep")]
    linked = "".join(toolchains.run("ldd", program) for program in (*tools[:2], prefix / "bin/python"))
    libraries = {Path(found) for found in re.findall(r"\s(/\S+) \(", linked) if str(prefix) not in found}
    libc = next(library for library in libraries if library.name == "libc.so.6")
    libraries |= {libc.with_name(name) for name in ("librt.so.1", "libdl.so.2", "libpthread.so.0", "libm.so.6")}
    site, inside = scratch / "site", "opt/builder/env"
    install(site, {"tiny/__init__.py": "ANSWER = 42\n"})
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)

    def needed(entry):
        return None if re.search("/(site-packages|config-3.8.*|idlelib|ensurepip|test)$", entry.name) else entry

    with tarfile.open(path, "w", dereference=True) as archive:
        for library in libraries:
            archive.add(library)
        for tool in tools:
            archive.add(tool, f"bin/{Path(tool).name}")
        for pattern in ("bin/python", "lib/python3.8", "lib/libffi.so.*", "lib/libz.so.1"):
            for file in prefix.glob(pattern):
                archive.add(file, f"{inside}/{file.relative_to(prefix)}", filter=needed)
        archive.add(site, f"{inside}/lib/python3.8/site-packages")
        archive.add(scratch / "tmp", "tmp")
