"""One attempt at a build: its log, its audit, and the cause if it fails."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from builder import network, results
from builder.build.engine import READS, Job, Run
from builder.build.failure import explain_failure
from builder.build.judge import audit_build, read_outputs
from builder.build.progress import Progress
from builder.build.repairs import read_repairs
from builder.build.task import Task
from builder.build.watch import BuildWatcher
from builder.compat import Data
from builder.errors import BuilderError
from builder.files import remove_tree, sha256_file, sha256_text
from builder.findings import Finding, verdict
from builder.fixes import Advice
from builder.kit.observe import USES
from builder.results import Result


@contextmanager
def logged_run(
    job: Job, log: Path, jobs: int, progress: Progress, *, fresh: bool = False, watcher: BuildWatcher | None = None
) -> Iterator[Run]:
    """Yields a Run that writes to `log`. Its output folder lies beside the log, and is gone at the end."""
    stage, out = partial(progress.stage, job.id), log.with_name(".building")
    watcher = watcher or BuildWatcher(job, stage)
    remove_tree(out)
    out.mkdir(parents=True)
    try:
        with log.open("w", encoding="utf-8", buffering=1) as file:

            def write(line: str) -> None:
                line = network.redact(line)
                file.write(line + "\n")
                progress.line(job.id, line)
                watcher.read_line(line)

            yield Run(out, jobs, write, stage, fresh)
    finally:
        remove_tree(out)


def build_and_audit(
    task: Task, jobs: int, data: Data, progress: Progress, watcher: BuildWatcher | None = None
) -> Result:
    """Builds, audits and stores the result. Until both have passed, the last good wheels and image stay."""
    job, engine, folder, started = task.job, task.engine, task.folder, time.monotonic()
    log, watcher = folder / "build.log", watcher or BuildWatcher(job, partial(progress.stage, job.id))
    result = Result(job.id, "failed", engine.name, key=engine.key(job), stack=job.build.label)
    result = replace(result, inputs=job.build.inputs(image=engine.name != "host"), served_by=dict(job.served_by))

    def finish(result: Result) -> Result:
        return task.word_advice(replace(result, seconds=round(time.monotonic() - started, 1)))

    remove_tree(folder / "rejected")
    last = results.load_whole(task.dist, job.id)
    had_downloads = bool(last and last.has_downloads)
    try:
        with (
            logged_run(job, log, jobs, progress, watcher=watcher) as run,
            engine.build(job, replace(run, repeats_compile=had_downloads, slots=task.slots)) as product,
        ):
            run.stage("audit")
            result = _with_audit(result, job, run.out, data, watcher)
            if verdict(result.findings) != "fail":
                accepted = product.accept(_with_wheels(result, run.out))
                if not job.wheels:  # else the records of their compile still hold
                    _replace_records(run.out, folder)
                _move_wheels(run.out, folder)
                results.save(task.dist, accepted := finish(accepted))  # before the engine lets go of the last build
                _remove_earlier_files(folder, accepted)
                return accepted
            _move_wheels(run.out, folder / "rejected")
            result = replace(result, note=f"the audit failed; what was built is in {folder / 'rejected'}")
    except (BuilderError, OSError) as error:
        result = explain_failure(replace(result, evidence=[]), error, log, data, watcher)
    results.save_failure(task.dist, result := finish(result))
    return result


def _with_audit(result: Result, job: Job, out: Path, data: Data, watcher: BuildWatcher) -> Result:
    """Returns the result with the audit's findings, and with what the build's log and outputs showed."""
    build, outputs = job.build, read_outputs(job, out)
    programs = [name for each in outputs.values() for name in each["uses"].get("downloads", ())]
    downloads = [*watcher.downloads, *(f"it did so with {name}" for name in programs)]
    findings = [*audit_build(job, out, data), *_unlocked_findings(downloads, watcher)]
    result = replace(result, evidence=["built"], findings=findings, cache=dict(watcher.cache))
    outputs = read_outputs(job, out)
    reasons = (output["environment"].get("not_manylinux", {}) for output in outputs.values())
    result = replace(result, not_manylinux={name: why for each in reasons for name, why in each.items()})
    if build.has_several:
        packages = {r.name: {"key": build.key_of(r), "wheels": outputs[r.name]["wheels"]} for r in build.recipes}
        result = replace(result, packages=packages)
    if downloads:
        result = replace(result, stack=replace(build.label, unlocked=[*build.label.unlocked, "downloads"]))
    return result


def _unlocked_findings(downloads: list[str], watcher: BuildWatcher) -> Iterator[Finding]:
    """Yields a warning for what a build that succeeded used or asked for, and that nothing pins."""
    for line in downloads[:1]:
        message = f"the build downloaded something that the lock does not pin: {line}"
        yield Finding("unlocked-download", "warn", ("library",), message, "point the build at a copy in its source")
    for name, discovered in watcher.discovered.items():
        message = f"{name} states requirements that the environment lacks"
        yield Finding("unlocked-requirement", "warn", ("library",), message, Advice("add ", discovered.describe()))


def _with_wheels(result: Result, out: Path) -> Result:
    """Returns the result as a passed one, with the hashes and the size of the wheels in `out`."""
    paths = sorted(out.glob("*.whl"))
    wheels = {path.name: sha256_file(path) for path in paths}
    digest, size = f"sha256:{sha256_text(*wheels.values())}", sum(path.stat().st_size for path in paths)
    result = replace(result, repairs=read_repairs(paths))
    return replace(result, status="built", evidence=["built", "audited"], wheels=wheels, digest=digest, size=size)


def _move_wheels(out: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for wheel in out.glob("*.whl"):
        wheel.replace(folder / wheel.name)


def _replace_records(out: Path, folder: Path) -> None:
    """Moves the records of what the build read into the folder. The last result goes first, as they are not of it."""
    for name in (results.FILE_NAME, READS, USES):
        (folder / name).unlink(missing_ok=True)
        if (out / name).is_file():
            (out / name).replace(folder / name)


def _remove_earlier_files(folder: Path, result: Result) -> None:
    (folder / results.ATTEMPT_NAME).unlink(missing_ok=True)
    for wheel in folder.glob("*.whl"):
        if wheel.name not in result.wheels:
            wheel.unlink()
