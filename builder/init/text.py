"""The text of a first matrix.yaml."""

from builder.compat.stack import Stack
from builder.errors import InputError
from builder.init.survey import Survey
from builder.spec.values import FORMAT, PROJECT_VERSION


def matrix_text(project: Survey, stack: Stack, *, for_this_host: bool) -> str:
    def listed(values: tuple[object, ...]) -> str | None:
        return f"[{', '.join(map(str, values))}]" if values else None

    def axis(value: str | None, *defaults: str) -> str | None:
        return None if value in (None, *defaults) else f"[{value}]"

    arch_note = "this host's GPU" if for_this_host else "a default: put your own archs or cards here"
    settings = (
        ("name", f'"{project.name}"' if project.name == "null" else project.name, ""),
        ("version", _version(project), ""),
        ("build", None if project.build == "wheel" else project.build, ""),
        ("needs", listed(stack.needs), "a cell without one of these is dropped"),
        ("wants", listed(stack.wants), "a cell without one is built with BUILDER_HAS_<FEATURE>=0"),
    )
    axes = (
        ("cuda", axis(stack.cuda), ""),
        ("rocm", axis(stack.rocm), ""),
        ("torch", axis(stack.torch, "none"), ""),
        ("python", axis(stack.python), ""),
        ("mpi", axis(stack.mpi, "none"), "or mpich, cray-mpich, intel-mpi"),
        ("arch", listed(stack.arch), f"{arch_note}; [[a, b]] is one fat binary"),
        ("platform", axis(stack.platform, "linux/amd64"), ""),
    )
    head = "# Add values to any list: `builder plan` shows which combinations work, and `builder build` builds them.\n"
    return f"{head}version: {FORMAT}\nproject:\n{_lines(settings)}matrix:\n{_lines(axes)}"


def _lines(rows: tuple[tuple[str, str | None, str], ...]) -> str:
    return "".join(f"  {key}: {value}{f'  # {note}' if note else ''}\n" for key, value, note in rows if value)


def _version(project: Survey) -> str | None:
    """A wheel project has its version in its own metadata."""
    try:
        return PROJECT_VERSION.convert(str(project.version)) if project.build != "wheel" else None
    except InputError:
        return None
