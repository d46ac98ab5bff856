"""Makes any text stay text."""

import shlex
from collections.abc import Iterable


def sh(value: str | Iterable[str]) -> str:
    """One shell word, or one for each item of a list."""
    return shlex.quote(value) if isinstance(value, str) else shlex.join(value)


def fits_dockerfile(text: str) -> bool:
    """A Dockerfile has no way to write a line break, or another control character, in a value."""
    return text.replace("\t", "").isprintable()


def docker(text: str) -> str:
    """A value for ENV or LABEL."""
    if not fits_dockerfile(text):
        raise ValueError(f"a Dockerfile cannot hold {text!r}")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'
