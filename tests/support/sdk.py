"""The kit's wrappers around real compilers, with no build around them."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from builder import kit
from tests.support.toolchains import conda_prefix, cuda


@dataclass
class Sdk:
    root: Path
    env: dict

    def run(self, command, cwd, check=True, **env):
        """Runs a shell command with the wrappers on PATH."""
        script = f'. "{self.root}/sdk/activate.sh"\nset -e\n{command}'
        done = subprocess.run(["sh", "-c", script], cwd=cwd, env=self.env | env, capture_output=True, text=True)
        assert done.returncode == 0 or not check, f"{command}\n{done.stdout}\n{done.stderr}"
        return done


def make_sdk(root, version="12.8", site=None, toolkit=None, gpu="cuda", arch="sm_89", path=()):
    """Sets the wrappers up under `root`. `site` has torch. By default the toolkit and g++ are conda-forge's."""
    toolkit = toolkit or cuda(version)
    packages = root / "env/lib/python3.12/site-packages"
    packages.parent.mkdir(parents=True)
    packages.symlink_to(site) if site else packages.mkdir()
    links = {"env/bin/python": sys.executable, "toolchain/bin/ccache": conda_prefix("ccache") / "bin/ccache"}
    for name, target in {**links, "toolchain/bin/nm": shutil.which("nm")}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target)
    env = {"PATH": os.pathsep.join(map(str, [*path, toolkit / "bin", "/usr/bin", "/bin"])), "LC_ALL": "C.UTF-8"}
    argv = [sys.executable, Path(kit.__file__).parent, "sdk", root, gpu, version, "--from-image"]
    subprocess.run(argv, env=env | {"CUDA_HOME" if gpu == "cuda" else "ROCM_PATH": str(toolkit)}, check=True)
    # Tests that run beside this one hard-link the same headers. ccache stores nothing if a ctime moves under it.
    env["CCACHE_SLOPPINESS"] = "include_file_ctime"
    return Sdk(root, env | {"BUILDER_ARCHS": arch, "BUILDER_FORCE_ARCH": "1", "CCACHE_DIR": str(root / "ccache")})
