"""Rewrites torch's pins from the metadata of its wheels. It asks uv, so it uses whatever index uv is set up for.

python scripts/refresh_torch.py             read the known releases again, and add any later ones
python scripts/refresh_torch.py --check     only report what differs
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator

from uv import find_uv_bin

from builder.compat import Data, load_data
from builder.compat.load import BUILT_IN
from builder.compat.tables import BuildTag, TorchPins, Version
from builder.compat.versions import numbers, series
from builder.files import write_atomic

PINS = BUILT_IN / "torch_pins.yaml"
SOURCE = "metadata of torch's wheels"


def resolved(requirement: str, python: str, machine: str = "x86_64") -> dict[str, str] | None:
    """The version of each package that installing this would bring. None if no wheels fit."""
    argv = [find_uv_bin(), "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"]
    argv += ["--python-version", python, "--python-platform", f"{machine}-manylinux_2_28"]
    done = subprocess.run(argv, input=requirement, capture_output=True, text=True)
    if done.returncode and "No solution found" not in done.stderr:
        sys.exit(f"uv could not resolve {requirement}:\n{done.stderr}")
    return None if done.returncode else dict(re.findall(r"^([\w.-]+)==(\S+)", done.stdout, re.MULTILINE))


def python_for(release: str, data: Data) -> str:
    """A Python that the release has wheels for. A new series is taken to keep the newest Python of the last."""
    row = data.torch.get(series(release)) or data.torch[max(data.torch, key=numbers)]
    return str(row.compile_python_max or (row.python_min if numbers(release) < (2,) else row.python_max))


def pins_of(packages: dict[str, str], arm_packages: dict[str, str]) -> TorchPins:
    def version(pattern: str, among: dict[str, str]) -> Version | None:
        return next((Version(found) for name, found in among.items() if re.fullmatch(pattern, name)), None)

    runtime = version(r"nvidia-cuda-runtime(-cu\d+)?", packages)
    cublas = r"nvidia-cublas(-cu\d+)?"
    return TorchPins(
        source=SOURCE,
        build=BuildTag("cu" + series(runtime).replace(".", "")) if runtime else None,
        triton=version("triton", packages),
        cublas=version(cublas, packages),
        arm64=version(cublas, arm_packages) is not None,
    )


def read_pins(release: str, data: Data) -> TorchPins:
    python = python_for(release, data)
    packages = resolved(f"torch=={release}", python)
    if packages is None:
        sys.exit(f"torch {release} does not resolve for Python {python}")
    return pins_of(packages, resolved(f"torch=={release}", python, "aarch64") or {})


def later_releases(data: Data) -> Iterator[str]:
    """Walks down from the newest release to the newest known one."""
    known = max(data.torch_pins, key=numbers)
    requirement = f"torch>{known}"
    while packages := resolved(requirement, python_for(known, data)):
        yield packages["torch"]
        requirement = f"torch>{known},<{packages['torch']}"


def as_yaml(pins: dict[str, TorchPins]) -> str:
    lines = ["# Written by scripts/refresh_torch.py. Do not edit.", "torch_pins:", f"  defaults: {{source: {SOURCE}}}"]
    for release in sorted(pins, key=numbers):
        fields = {name: value for name, value in pins[release]._asdict().items() if value and name != "source"}
        lines.append(f"  {release}: {{{', '.join(f'{name}: {value}'.lower() for name, value in fields.items())}}}")
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if something differs")
    check = parser.parse_args().check
    data = load_data()
    pins = {release: read_pins(release, data) for release in (*data.torch_pins, *later_releases(data))}
    changed = [release for release, row in pins.items() if row != data.torch_pins.get(release)]
    for release in changed:
        print(f"torch {release}: {pins[release]}")
        if series(release) not in data.torch:
            print(f"  add the series {series(release)} and its builds to torch.yaml")
    print(f"{len(pins)} releases read, {len(changed)} new or different")
    if not check:
        write_atomic(PINS, as_yaml(pins))
    return 1 if check and changed else 0


if __name__ == "__main__":
    sys.exit(main())
