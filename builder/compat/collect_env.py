"""Reads a stack out of what `python -m torch.utils.collect_env` prints, as it is pasted into bug reports."""

import re
from contextlib import suppress

from builder.compat.spelling import normalize
from builder.compat.tables import Data
from builder.compat.versions import series
from builder.errors import InputError

_NUMBER = r"(\d+(?:\.\d+)+)"
_PACKAGE = r"\[(?:pip3?|conda)\] +(?:{})(?:==| +)(\d\S*)"
# vLLM's copy of the script pads its labels with spaces, and people quote the whole with `>`.
_FIELDS = {
    "torch": r"PyTorch version *: *(\S+)",
    "cuda": rf"CUDA runtime version *: *{_NUMBER}",  # the nvcc on PATH, in spite of its label
    "python": rf"Python version *: *{_NUMBER}",
    "gcc": rf"GCC version *: *(?:\(.*?\) *)?{_NUMBER}",
    "glibc": rf"Libc version *: *glibc-{_NUMBER}",
    "driver": rf"Nvidia driver version *: *{_NUMBER}",
    "platform": r"(?:OS *:.*\(|Python platform *: *Linux.*-)(x86_64|aarch64)",
    "numpy": _PACKAGE.format("numpy"),
    "triton": _PACKAGE.format("(?:pytorch[-_])?triton(?:[-_]rocm)?|torchtriton"),
    "gpu": (
        r"GPU models and configuration *:[\s>]{0,40}(?:GPU \d+: *)?"
        r"(?!Could not|No CUDA)(\w[^\n:]*(?::\w+[+-])*\)?) *$"
    ),
}


def read_collect_env(text: str, data: Data) -> dict[str, str]:
    """The keys of `check` that the report settles. Of several GPUs, the first."""
    text = text.replace("\r", "")

    def find(pattern: str) -> str | None:
        match = re.search(rf"^[ \t>`]*{pattern}", text, re.MULTILINE | re.IGNORECASE)
        return match[1].strip() if match else None

    pairs = {key: value for key, pattern in _FIELDS.items() if (value := find(pattern))}
    if "torch" not in pairs:
        fix = "give the output of `python -m torch.utils.collect_env`"
        raise InputError("the report has no `PyTorch version:` line", fix)
    cuda = find(r"CUDA used to build PyTorch *: *(\d+\.\d)")
    hip = find(r"ROCM used to build PyTorch *: *(\d+\.\d+)")
    version, _, local = pairs["torch"].partition("+")
    if (cuda or hip) and not local.startswith(("cu", "rocm")):
        # A build that PyTorch never published is a distribution's or the user's own, and no mistake.
        tag = f"cu{cuda.replace('.', '')}" if cuda else f"rocm{hip}"
        published = not local and f"{series(version)}+{tag}" in data.torch_builds
        pairs["torch"] = f"{version}+{tag}" if published else f"{version}+{tag}.{local or 'own'}"
    if hip:  # a stray nvcc is no part of this stack
        pairs.pop("cuda", None)
        pairs.pop("driver", None)
    if gfx := re.search(r"gfx[0-9a-f]+", pairs.get("gpu", "")):
        pairs["gpu"] = gfx[0]

    readable = {"gpu": pairs.pop("gpu")} if "gpu" in pairs else {}
    for key, value in pairs.items():
        with suppress(InputError):  # such as `N/A`
            readable[key] = normalize(key, value)
    return readable
