"""Keeps what a compile on the host read from outside its key, and says later whether any of it has changed."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder.build.engine import READS
from builder.environment.overlay_view import PROVIDED
from builder.environment.view import ABSENT, HostView, file_state
from builder.files import read_text, write_atomic
from builder.kit.observe import USES


def record_reads(traced: Path, out: Path, view: HostView, root: Path, started: int) -> None:
    """Writes the state of each input that the kit `traced` into `out`. A build that cannot be repeated gets no record.

    `started` is when the compile began, in nanoseconds.
    """
    uses = json.loads(read_text(out / USES) or "{}")
    if not uses.get("observed") or uses["downloads"] or not traced.is_file():
        return
    inputs: dict[tuple[str, str], str] = {}
    for path, seen in json.loads(traced.read_bytes()):
        for name in view.names(path, root):
            inputs.setdefault(("read" if seen == "probe" else seen, name), path)

    def state_of(kind: str, name: str) -> str:
        is_provided = name.startswith(PROVIDED)
        return file_state(inputs[kind, name], kind, started) if is_provided else view.state(name, kind, started)

    with ThreadPoolExecutor() as pool:  # importing torch reads gigabytes of libraries
        libraries = {key: pool.submit(state_of, *key) for key in inputs if ".so" in key[1]}
        others = {key: state_of(*key) for key in inputs if key not in libraries}
    states = {" ".join(key): libraries[key].result() if key in libraries else others[key] for key in inputs}
    write_atomic(out / READS, json.dumps({"context": view.context(), "states": states}, indent=0))


def merge_reads(folders: Iterable[Path], out: Path) -> None:
    """Writes one record for several packages, if each has one."""
    records = [json.loads(read_text(folder / READS) or "null") for folder in folders]
    if all(records):
        states = {key: state for record in records for key, state in record["states"].items()}
        write_atomic(out / READS, json.dumps({"context": records[0]["context"], "states": states}, indent=0))


def changed_read(folder: Path, view: HostView) -> str | None:
    """Returns why the wheels in the folder may be out of date, or None if all that their build read is as it was."""
    try:
        record = json.loads((folder / READS).read_bytes())
    except (OSError, ValueError):
        return "its last build downloaded something, or could not be observed"
    if record["context"] != view.context():
        return "the toolchain or the library path is another one"
    for key, state in record["states"].items():
        kind, _, name = key.partition(" ")
        if (now := view.state(name, kind)) != state and not (name.startswith(PROVIDED) and now == ABSENT):
            return f"{name} has changed"
    return None
