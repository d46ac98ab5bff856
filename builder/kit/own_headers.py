"""Finds, before any compile, the headers that a source release should hold and does not.

setuptools puts an extension's sources into an sdist by itself, but its headers only if MANIFEST.in lists them.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import KitError
from .parallel import GENERATING_SOURCES
from .preflight import missing_headers

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE = re.compile(r'^[ \t]*#[ \t]*(?:(if)|(endif)|include[ \t]*"([\w./+-]+)")', re.MULTILINE)
_FLAG_VARIABLES = ("CFLAGS", "CPPFLAGS", "CXXFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def _certain_includes(source: Path) -> Iterator[str]:
    """Yields the headers that the file includes in quotes, outside every #if."""
    depth = 0
    for opens, closes, header in _DIRECTIVE.findall(_COMMENT.sub("", source.read_text(errors="replace"))):
        depth += bool(opens) - bool(closes)
        if header and not depth:
            yield header


def _is_on_include_path(header: str, extension: Any) -> bool:
    """Whether the compiler finds the header. Where flags add further folders, it is taken to."""
    own = extension.extra_compile_args
    flags = [flag for each in (own.values() if isinstance(own, dict) else [own]) for flag in each]
    flags += [os.environ.get(name, "") for name in _FLAG_VARIABLES]
    if any(re.search(r"(^|[\s,=])(-I|-i[a-z]|--include|--system|-optf|--options|@)", str(flag)) for flag in flags):
        return True
    toolkit = f"{os.environ.get('CUDA_HOME')}/include"
    folders = [*extension.include_dirs, toolkit, f"{toolkit}/cccl", f"{sys.prefix}/include"]
    try:
        return not missing_headers(os.environ.get("CXX", "c++"), folders, [header])
    except KitError:  # a compiler that fails here proves nothing about the header
        return True


def missing_own_headers(distribution: Any) -> Iterator[str]:
    """Yields each header that is named after one of an extension's sources, is included by one, and is nowhere."""
    has_more_folders = distribution.include_dirs or "include_dirs" in distribution.get_option_dict("build_ext")
    if has_more_folders or not os.path.isfile("PKG-INFO"):
        return
    extensions = distribution.ext_modules or ()
    if any(Path(name).suffix in GENERATING_SOURCES for each in extensions for name in each.sources):
        return
    for extension in extensions:
        sources = [Path(name) for name in extension.sources]
        stems = {source.stem for source in sources}
        for source in sources:
            for header in _certain_includes(source):
                is_lost = Path(header).stem in stems and not (source.parent / header).exists()
                if is_lost and not any(Path().rglob(Path(header).name)) and not _is_on_include_path(header, extension):
                    yield header
