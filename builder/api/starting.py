"""init: the first matrix.yaml of a project."""

import contextlib
import os
from itertools import chain, count
from pathlib import Path

from builder.api.callbacks import Say, ignore
from builder.compat import load_data
from builder.errors import InputError
from builder.files import write_atomic
from builder.host.devices import host_platform
from builder.host.gpus import probe_gpus
from builder.host.interpreter import find_python, read_interpreter
from builder.init.choose import choose_stack, installed_versions
from builder.init.grid import release_grid
from builder.init.text import grid_text, matrix_text
from builder.recipe.survey import survey
from builder.render.folders import MANIFEST
from builder.workspace import FILE_NAMES


def init(folder: Path = Path(), *, publish: bool = False, say: Say = ignore) -> Path:
    """Writes a matrix.yaml for the project in `folder`, and returns its path.

    It has one stack for this host's GPU and torch or, to `publish`, the current torches and the common GPUs.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder", "name the folder that holds the project")
    for name in FILE_NAMES:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} already exists", "edit it, or move it away to start again")
    project, data, gpus = survey(folder), load_data(), [] if publish else probe_gpus()
    installed = None
    if "torch" in project.uses and not publish:
        with contextlib.suppress(InputError):  # a matrix brings its own Python, so a broken one is no obstacle
            installed = installed_versions(read_interpreter(find_python()))
    stack = choose_stack(project, gpus, host_platform(), data, installed)
    for_this_host = any(gpu.arch in stack.arch for gpu in gpus)
    if gpus and not for_this_host:
        say(f"no known stack builds this project for {gpus[0].name}; `builder check gpu={gpus[0].arch}` says more")
    if publish:
        text = grid_text(project, stack, release_grid(project, stack, data), _free_output(folder))
    else:
        text = matrix_text(project, stack, for_this_host=for_this_host, output=_free_output(folder))
    path = folder / FILE_NAMES[0]
    write_atomic(path, text)
    return path


def _free_output(folder: Path) -> str | None:
    """Returns another folder for `render` if images/ is the project's own, and else None."""
    names = chain(("images", "builder-images"), (f"builder-images-{number}" for number in count(2)))
    free = next(name for name in names if not os.path.lexists(folder / name) or (folder / name / MANIFEST).is_file())
    return None if free == "images" else free
