"""Answers from the compatibility data, in the words that the signs use. None means that the data does not say."""

from collections.abc import Iterable

from builder.arch import Arch
from builder.compat import Data, judge, resolve, runs_on
from builder.compat.stack import Stack
from builder.compat.targets import compiles, target_of
from builder.compat.torch_builds import tag_version
from builder.compat.versions import major, numbers, older, series
from builder.findings import Finding


def _first(versions: Iterable[str]) -> str | None:
    return min(versions, key=numbers, default=None)


def toolkits_for(arch: Arch, data: Data) -> tuple[str, str]:
    """Why a toolkit refuses an NVIDIA target, and which ones take it."""
    name, row = f"{arch.name} (compute_{arch.code})", target_of(arch, data)
    if row and row.cuda_max:
        later = _first(cuda for cuda, each in data.cuda.items() if each.released and older(row.cuda_max, cuda))
        since = f"needs CUDA {row.cuda_min} or later, and " if older(_first(data.cuda), row.cuda_min) else ""
        removed = f"was removed in CUDA {later}" if later else f"ends with CUDA {row.cuda_max}"
        return f"{name} {since}{removed}", f"leave {arch.name} out of the arch list, or use CUDA {row.cuda_max}"
    if row and row.cuda_min:
        return f"{name} needs CUDA {row.cuda_min} or later", f"use CUDA {row.cuda_min} or later"
    if arch.number < 35:
        return f"{name} was removed before CUDA {_first(data.cuda)}", f"leave {arch.name} out of the arch list"
    return f"{name} is not a target of any known CUDA toolkit", "check the arch list, or use a newer CUDA"


def cuda_for_ptx(ptx: str, data: Data) -> str | None:
    """The first toolkit that reads this PTX."""
    return _first(cuda for cuda, row in data.cuda.items() if row.ptx and not older(row.ptx, ptx))


def cuda_for_gcc_above(gcc: str, data: Data) -> str | None:
    return _first(cuda for cuda, row in data.cuda.items() if older(gcc, row.gcc_max))


def cuda_for_cublas(cublas: str, data: Data) -> str | None:
    return _first(cuda for cuda, row in data.cuda_releases.items() if row.cublas and not older(row.cublas, cublas))


def cuda_for_feature(feature: str, arch: Arch, data: Data) -> str | None:
    able = (cuda for cuda in data.cuda_releases if compiles(cuda, arch, data))
    first = _first(cuda for cuda in able if feature in resolve(Stack(cuda=cuda, arch=(arch,)), data).features)
    return first and first.removesuffix(".0")


def first_arch_with(feature: str, data: Data) -> str:
    names = (name for name, row in data.archs.items() if name.startswith("sm_") and feature in row.features)
    return min(names, key=lambda name: Arch(name).number)


def first_cuda_for(arch: str, data: Data) -> str | None:
    return data.archs[arch].cuda_min


def rocm_for(arch: Arch, data: Data) -> str | None:
    row = target_of(arch, data)
    return row.rocm_min if row and not row.rocm_max else None


def driver_of(cuda: str, data: Data) -> str | None:
    row = data.cuda.get(series(cuda))
    return row.driver if row else None


def drivers(data: Data) -> str:
    """The oldest driver for each major version of CUDA."""
    floors = {major(cuda): major(row.driver_min) for cuda, row in data.cuda.items() if row.driver_min}
    return ", ".join(f"CUDA {cuda} needs driver {driver}" for cuda, driver in sorted(floors.items()))


def triton_for(arch: Arch, data: Data) -> str | None:
    """The first release that compiles for the arch."""
    if not target_of(arch, data):
        return None
    released = (triton for triton in data.triton if not triton.endswith(".dev"))
    stacks = (Stack(triton=triton, arch=(arch,), needs=("triton",)) for triton in released)
    able = (stack for stack in stacks if not any("triton" in each.involves for each in _failures(stack, data)))
    return _first(stack.triton for stack in able if stack.triton)


def _failures(stack: Stack, data: Data) -> list[Finding]:
    return [finding for finding in judge(stack, data) if finding.severity == "fail"]


def triton_pin(torch: str, data: Data) -> str | None:
    return resolve(Stack(torch=torch), data).triton


def _cuda_builds(data: Data) -> list[tuple[str, str]]:
    """Each official (series, tag), oldest first."""
    keys = (key.partition("+")[::2] for key, row in data.torch_builds.items() if row.official and "+cu" in key)
    return sorted(keys, key=lambda key: (numbers(key[0]), key[1]))


def torch_for(arch: Arch, data: Data) -> str:
    """Which torch to install for a card: the first that has it, or for an old card the last."""
    builds = _cuda_builds(data)
    having = [
        (torch, tag)
        for torch, tag in builds
        if any(
            runs_on(code, arch, data) in ("native", "compatible") for code in data.torch_builds[f"{torch}+{tag}"].archs
        )
    ]
    if not having:
        return f"no known torch has kernels for {arch}: try a nightly, or build torch from source"
    if having[0] == builds[0]:
        return "install a build that has {}: the newest is torch {}+{}".format(arch, *having[-1])
    return "install a build that has {}: the first is torch {}+{}".format(arch, *having[0])


def torch_build_for(cuda: str, data: Data) -> str:
    """The build of torch that goes with a toolkit."""
    tags = sorted({tag for _, tag in _cuda_builds(data) if major(tag_version(tag)) == major(cuda)})
    if not tags:
        return f"a torch built with CUDA {major(cuda)}"
    best = max((tag for tag in tags if not older(cuda, tag_version(tag))), default=tags[0])
    torches = [torch for torch, tag in _cuda_builds(data) if tag == best]
    return f"a {best} build of torch ({' to '.join(dict.fromkeys((torches[0], torches[-1])))})"


def torch_for_numpy2(data: Data) -> str | None:
    return _first(torch for torch, row in data.torch.items() if row.numpy2)


def pythons_of(torch: str, data: Data) -> str | None:
    row = data.torch.get(series(torch))
    return f"{row.python_min} to {row.python_max}" if row and row.python_min and row.python_max else None


def torch_compiling_on(python: str, data: Data) -> str | None:
    """The first torch whose torch.compile takes this Python."""
    ceilings = {torch: row.compile_python_max or row.python_max for torch, row in data.torch.items()}
    return _first(torch for torch, most in ceilings.items() if most and major(torch) >= 2 and not older(most, python))


def torch_naming(arch: Arch, data: Data) -> str | None:
    """The first torch whose extension builder takes the arch's name."""
    row = target_of(arch, data)
    return row.torch_min if row and not row.torch_max else None


def cxx11_abi(data: Data) -> str:
    old = {key.partition("+")[0] for key, row in data.torch_builds.items() if not row.cxx11_abi}
    return f"torch's wheels have the C++11 ABI from {_first(set(data.torch) - old)}, and mostly the old one before"
