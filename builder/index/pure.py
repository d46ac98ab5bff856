"""Has pip build the wheel of an sdist that needs no GPU toolchain."""

import os
import re
from pathlib import Path

from builder import network, process
from builder.errors import BuilderError
from builder.files import cache_dir, scratch_folder, sha256_file, sha256_text
from builder.host.interpreter import own_variables
from builder.index.client import PipClient
from builder.index.resolver import Choice


def wheel_of(pip: PipClient, choice: Choice) -> Path:
    """Returns the chosen wheel, or the one that pip builds of the chosen source."""
    link = choice.link
    assert link
    if choice.is_direct and not link.is_wheel:
        return build_with_pip(pip, link.url)
    file = pip.download(link, choice.name, choice.hashes)
    return file if link.is_wheel else build_with_pip(pip, file)


def build_with_pip(pip: PipClient, source: Path | str) -> Path:
    """Returns the wheel that `pip wheel` makes of an sdist, or of an address, in an isolated environment.

    That of an sdist or of a commit is made once for each ABI of Python.
    """
    python = pip.python
    assert python
    identity, shown = (sha256_file(source), source.name) if isinstance(source, Path) else (source, source)
    folder = cache_dir() / "downloads/built" / sha256_text(identity, python.abi)
    is_fixed = isinstance(source, Path) or re.search(r"@[0-9a-f]{40,64}(#|$)", source)
    if not is_fixed or not any(folder.glob("*.whl")):
        pip.say(network.redact(f"pip builds {shown}"))
        start = python.pip_command(python.executable)
        with scratch_folder() as scratch:
            argv = [*start, "wheel", "--no-deps", "--use-pep517", "--no-input", "--wheel-dir", scratch, source]
            env = {**own_variables(), **_variables(pip), "PYTHONDONTWRITEBYTECODE": "1"}
            done = process.run(argv, env=env, on_line=lambda _: None)
            if not done.ok:
                last_lines = "\n".join(done.stdout.splitlines()[-30:])
                message = network.redact(f"pip cannot build {shown}:\n{last_lines}")
                raise BuilderError(message, "name it in the command, and builder builds it")
            folder.mkdir(parents=True, exist_ok=True)
            (wheel,) = scratch.glob("*.whl")
            return wheel.replace(folder / wheel.name)
    return next(folder.glob("*.whl"))


def _variables(pip: PipClient) -> dict[str, str]:
    """Returns where the client looks, as pip's variables. On a command line, other users could read the logins."""
    index = pip.effective_options()
    lists = {
        "PIP_EXTRA_INDEX_URL": [*pip.finder.ranked, *index.extra_index_urls],
        "PIP_TRUSTED_HOST": index.trusted_hosts,
    }
    lists["PIP_FIND_LINKS"] = [Path(p).absolute().as_uri() if os.path.exists(p) else p for p in index.find_links]
    variables = {name: " ".join(values) for name, values in lists.items()}
    return {**variables, "PIP_INDEX_URL": index.index_url or "", "PIP_NO_INDEX": str(int(index.no_index))}
