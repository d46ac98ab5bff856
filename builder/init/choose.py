"""Picks one stack for a project and a host."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from builder.arch import Arch
from builder.compat import Data, judge, resolve, with_own_library
from builder.compat.stack import Stack
from builder.compat.torch_builds import official_tags, tag_version
from builder.compat.versions import newest_patch, numbers, series
from builder.errors import BuilderError
from builder.findings import verdict
from builder.host.gpus import Gpu
from builder.host.interpreter import Interpreter
from builder.recipe.survey import Survey
from builder.spec.model import conda_has_toolkit

PREFERRED = {"cuda": "12.8", "rocm": "6.4", "torch": "2.8", "python": "3.12"}
DEFAULT_ARCH = {False: Arch("sm_89"), True: Arch("gfx942")}  # by whether the vendor is AMD
_PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
_NEEDS = ("cublas", "cudnn", "nccl", "triton")


def installed_versions(python: Interpreter) -> dict[str, str]:
    """Returns the versions of an environment that has torch, by axis. One without torch says nothing of a stack."""
    if not python.torch:
        return {}
    versions = {"torch": series(python.torch.version), "python": series(python.version)}
    if (build := python.torch.build) != "cpu":
        versions["rocm" if python.torch.hip else "cuda"] = series(tag_version(build))
    return versions


def choose_stack(
    project: Survey, gpus: Sequence[Gpu], platform: str, data: Data, installed: Mapping[str, str] | None = None
) -> Stack:
    """Returns the working stack nearest to the installed or preferred one, for this host's GPUs or a default arch."""
    preferred = {**PREFERRED, **(installed or {})}

    def rank(stack: Stack) -> tuple[bool, ...]:
        needs_image, needs_index = _extra_sources(stack, data)
        return needs_image, any(getattr(stack, axis) != preferred[axis] for axis in installed or ()), needs_index

    usable = [gpu for gpu in gpus if _supports_vendor(project, gpu.arch.is_amd)]
    usable = [gpu for gpu in usable if gpu.arch.is_amd == usable[0].arch.is_amd]
    amd = usable[0].arch.is_amd if usable else not _supports_vendor(project, amd=False)
    common = Stack(
        mpi="openmpi" if "mpi" in project.uses else "none",
        platform=platform,
        needs=tuple(feature for feature in _NEEDS if feature in project.uses),
        wants=project.wants,
        library=with_own_library((), project.name, project.version, data),
    )
    archs = tuple(dict.fromkeys(gpu.arch for gpu in usable))
    starts = [replace(common, arch=archs, driver=None if amd else usable[0].driver)] if usable else []
    starts.append(replace(common, arch=(DEFAULT_ARCH[amd],)))
    for start in starts:
        candidates = _candidate_stacks(start, project, data, preferred)
        if working := [stack for stack in candidates if verdict(judge(stack, data)) != "fail"]:
            return min(working, key=rank)
    message = f"no known torch and Python fit this project (torch{project.torch}, python{project.python})"
    raise BuilderError(message, "write matrix.yaml by hand: a version outside the data is still built")


def _supports_vendor(project: Survey, amd: bool) -> bool:
    """Says whether the project can build for AMD or for NVIDIA. Torch's extension builder turns CUDA into HIP."""
    if amd:
        return "hip" in project.uses or "torch" in project.uses
    return "cuda" in project.uses or "hip" not in project.uses


def _extra_sources(stack: Stack, data: Data) -> tuple[bool, bool]:
    """Says whether the stack needs a base image, and whether it needs more than the default index."""
    needs_image = not stack.cuda or not conda_has_toolkit(stack.cuda)
    return needs_image, needs_image or resolve(stack, data).torch_index is not None


def _candidate_stacks(start: Stack, project: Survey, data: Data, preferred: Mapping[str, str]) -> Iterator[Stack]:
    """Yields `start` with each toolkit, torch and Python that the project takes, the preferred ones first."""
    vendor = "rocm" if start.arch[0].is_amd else "cuda"
    pythons = _nearest_first(python_versions(project), preferred["python"])
    if "torch" in project.uses:
        pairs = [
            (toolkit, torch)
            for torch in _nearest_first(torch_versions(project, data), preferred["torch"])
            for toolkit in _nearest_first(toolkit_versions(torch, vendor, data), preferred[vendor])
        ]
    else:
        toolkits = _nearest_first(toolkit_versions(None, vendor, data), preferred[vendor])
        pairs = [(toolkit, "none") for toolkit in toolkits]
    for toolkit, torch in pairs:
        for python in pythons or [preferred["python"]]:
            cuda, rocm = (None, toolkit) if vendor == "rocm" else (toolkit, None)
            yield replace(start, cuda=cuda, rocm=rocm, torch=torch, python=python)


def python_versions(project: Survey) -> list[str]:
    """Returns the Python series that the project takes."""
    return [each for each in _PYTHONS if f"{each}.99" in project.python]


def torch_versions(project: Survey, data: Data) -> set[str]:
    """Returns each torch series that the project takes, with a patch number only if a later patch is ruled out."""
    newest = {series(each): each for each in sorted(data.torch_pins, key=numbers) if each in project.torch}
    return {name if newest_patch(name, data.torch_pins) == release else release for name, release in newest.items()}


def toolkit_versions(torch: str | None, vendor: str, data: Data) -> set[str]:
    """Returns the toolkits that this torch was built with or, for no torch, that any torch was."""
    torches = [torch] if torch else data.torch
    tags = (tag for each in torches for tag in official_tags(each, vendor.replace("cuda", "cu"), data))
    return {series(tag_version(tag)) for tag in tags}


def _nearest_first(versions: Iterable[str], preferred: str) -> list[str]:
    """Orders versions: the preferred one and later ones, oldest first; then earlier ones, newest first."""
    ordered = sorted(versions, key=numbers)
    later = [each for each in ordered if numbers(each) >= numbers(preferred)]
    return later + [each for each in reversed(ordered) if each not in later]
