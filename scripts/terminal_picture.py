"""Runs some commands on the root matrix in a terminal, and draws their standard output as docs/terminal.svg."""

import contextlib
import io
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 130
COMMANDS = (
    'check cuda=12.4 torch=2.5 gpu="RTX 5090"',
    "build sm_89 --engine host",
)


def shown(words: str) -> str:
    reader, terminal = pty.openpty()
    env = {**os.environ, "COLUMNS": str(WIDTH), "TERM": "xterm"}
    output = b""
    with subprocess.Popen([sys.executable, "-m", "builder", *shlex.split(words)], cwd=ROOT, env=env, stdout=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal says that it is closed
            while chunk := os.read(reader, 4096):
                output += chunk
    os.close(reader)
    return output.decode().replace("\r\n", "\n")


def main() -> None:
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    for words in COMMANDS:
        console.print(Text(f"$ builder {words}", style="bold"))
        console.print(Text.from_ansi(shown(words)))
    svg = re.sub(r"\s*@font-face \{.*?\}", "", console.export_svg(title="builder"), flags=re.DOTALL)
    (ROOT / "docs/terminal.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
