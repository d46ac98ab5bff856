"""Static PEP 503 indexes, one for each cell.

In one index for all cells pip would take the highest local version, which belongs to some other stack.
"""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from email.parser import BytesHeaderParser
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from builder.errors import BuilderError, InputError
from builder.files import exclusive, sha256_file, write_atomic
from builder.results import Result

_MARK = '<meta name="generator" content="gpu-matrix-builder">'
_LARGEST_METADATA = 16 << 20


def write_index(result: Result, dist: Path, output: Path) -> Path:
    """Replaces the cell's index with one of its present wheels, and gives its folder."""
    target = output / result.id
    with exclusive(output):
        for folder, taken in ((output, output / "index.html"), (target, target)):
            if taken.exists() and not _is_ours(folder / "index.html"):
                raise InputError(f"{taken} exists, and `builder index` did not write it", "choose another --output")
        with tempfile.TemporaryDirectory(prefix=".index-", dir=output) as scratch:
            fresh = Path(scratch, "new")
            projects: dict[str, list[str]] = {}
            for name, sha256 in sorted(result.wheels.items()):
                project = canonicalize_name(name.partition("-")[0])
                link = _add_wheel(dist / result.id / name, sha256, fresh / project)
                projects.setdefault(project, []).append(link)
            for folder_name, links in projects.items():
                _write_page(fresh / folder_name, folder_name, links)
            _write_page(fresh, result.id, map(_folder_link, projects))
            if target.exists():
                target.rename(Path(scratch, "old"))
            fresh.rename(target)
        _list_cells(output)
    return target


def remove_index(cell_id: str, output: Path) -> None:
    """For a cell that has failed since it was indexed."""
    if _is_ours(output / cell_id / "index.html") and _is_ours(output / "index.html"):
        with exclusive(output):
            shutil.rmtree(output / cell_id)
            _list_cells(output)


def _list_cells(output: Path) -> None:
    cells = sorted(page.parent.name for page in output.glob("[!.]*/index.html") if _is_ours(page))
    _write_page(output, "One index for each stack", map(_folder_link, cells))


def _is_ours(page: Path) -> bool:
    return page.is_file() and _MARK in page.read_text(errors="replace")


def _add_wheel(wheel: Path, sha256: str, folder: Path) -> str:
    if not wheel.is_file() or sha256_file(wheel) != sha256:
        raise BuilderError(f"{wheel} is not the wheel that was built", f"run `builder build {wheel.parent.name}`")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(wheel, folder / wheel.name)
    attributes = f'href="{quote(wheel.name)}#sha256={sha256}"'
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if member.endswith(".dist-info/METADATA") and member.count("/") == 1:
                with archive.open(member) as file:
                    python = BytesHeaderParser().parsebytes(file.read(_LARGEST_METADATA)).get("Requires-Python")
                attributes += f' data-requires-python="{escape(str(python))}"' if python else ""
    return f"<a {attributes}>{escape(wheel.name)}</a>"


def _folder_link(name: str) -> str:
    return f'<a href="{quote(name)}/">{escape(name)}</a>'


def _write_page(folder: Path, title: str, links: Iterable[str]) -> None:
    head = f'<meta charset="utf-8">{_MARK}<title>{escape(title)}</title>'
    body = "".join(f"{link}<br>\n" for link in links)
    write_atomic(folder / "index.html", f"<!DOCTYPE html>\n<html><head>{head}</head><body>\n{body}</body></html>\n")
