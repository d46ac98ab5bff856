"""A job on an engine, and the places from which its result may be reused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from builder import results
from builder.build.engine import Engine, Job
from builder.build.model import Build
from builder.files import sha256_file, sha256_text
from builder.fixes import as_options
from builder.kit import surroundings
from builder.results import Result

UNKNOWN_INPUTS = "its inputs were not recorded in a form that can be compared, so it may be out of date"
_OUT_OF_DATE = "it is out of date: its {} changed after it was built"


class ReusePlace(Protocol):
    """A place that may have what a task would build."""

    runs_engine: bool  # it builds something, so it is asked only when the task has its turn

    def take(self, task: "Task", jobs: int) -> Result | None:
        """Puts the wheels into the task's folder and returns their result, or returns None."""


@dataclass(frozen=True)
class Task:
    name: str  # tells it from the others of its request: a cell's id, or a package's name
    job: Job
    engine: Engine
    dist: Path
    reuse_from: tuple[ReusePlace, ...] = ()  # in the order in which they are asked
    has_matrix: bool = True  # else its advice names options, not keys
    shares_jobs: bool = False  # it takes the compile jobs that the others leave free, and not a fixed part of them
    slots: Path | None = None  # the loop's folder of those jobs

    @property
    def folder(self) -> Path:
        """Where its wheels, its log and its result go."""
        return self.dist / self.job.id

    def word_advice(self, result: Result) -> Result:
        """Returns the result with its advice worded for this task's user: as keys, or as options."""
        if self.has_matrix:
            return result
        return replace(result, note=as_options(result.note), findings=[each.with_options() for each in result.findings])


@dataclass
class LastBuild:
    """The task's own folder, if its last build had the same inputs and all that it made is still there."""

    say: Callable[[str], None] = lambda _: None
    wheels_suffice: bool = False
    from_elsewhere: bool = False  # it was built on another machine, so this one's files say nothing of it
    runs_engine = False
    _said: str | None = None

    def take(self, task: Task, jobs: int) -> Result | None:
        job, engine = task.job, task.engine
        last = results.load_whole(task.dist, job.id)
        if not last or "audited" not in last.evidence or out_of_date(last, job.build):
            return None
        if (last.engine, last.key) != (engine.name, engine.key(job)):  # another base or target
            return None
        if not (has_wheels(last, task.folder) and (self.wheels_suffice or engine.still_has(last))):
            return None
        origins = (recipe.snapshot.origin for recipe in job.build.recipes if recipe.snapshot.origin)
        if not all(surroundings.is_unchanged(origin, task.folder) for origin in origins):
            return None
        if not self.from_elsewhere and (change := engine.changed_input(job, task.folder)):
            if change != self._said:
                self.say(f"{task.name} is built again, since {change}")
            self._said = change
            return None
        (task.folder / results.ATTEMPT_NAME).unlink(missing_ok=True)
        note = f"it failed its last check: {last.note}" if last.status == "failed" else ""
        return replace(last, status="cached", note=note)


def has_wheels(result: Result, folder: Path) -> bool:
    """Returns whether the folder holds the result's wheels, unchanged."""
    wheels = {folder / name: sha256 for name, sha256 in result.wheels.items()}
    return all(path.is_file() and sha256_file(path) == sha256 for path, sha256 in wheels.items())


def out_of_date(result: Result, build: Build) -> str | None:
    """Returns why the result is not of this build's inputs, or None if it is."""
    if not result.inputs:
        return UNKNOWN_INPUTS
    if "version" not in result.inputs:  # from before keys had a record: only its hash of the source can be compared
        source = sha256_text(repr([recipe.snapshot.digest for recipe in build.recipes]))
        return UNKNOWN_INPUTS if source == result.inputs.get("source") else _OUT_OF_DATE.format("source")
    present = build.inputs(image=result.engine != "host")
    changed = [part for part in present if present[part] != result.inputs.get(part)]
    allowed = {rule for recipe in build.recipes for rule in recipe.allow}
    if any(finding.was_allowed and finding.rule not in allowed for finding in result.findings):
        changed.append("`allow`")
    return _OUT_OF_DATE.format(" and ".join(changed)) if changed else None
