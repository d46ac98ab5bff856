"""The one loop under `build` and `install`: reuse, compile, discover requirements, and try again."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from builder import process
from builder.build import resources
from builder.build.attempt import build_and_audit
from builder.build.options import Options
from builder.build.progress import NamedProgress, Progress
from builder.build.schedule import run_all
from builder.build.shards import fill_cache
from builder.build.task import Task
from builder.build.watch import BuildWatcher
from builder.compat import Data
from builder.files import cache_dir, exclusive, scratch_folder, tag_as_cache
from builder.kit.parallel import make_slots
from builder.recipe.discovered import DiscoveredRequirements
from builder.results import Result

_MOST_RESTARTS = 7  # of one task, for requirements that its build discovers


class BuildRequest(Protocol):
    """A matrix, or the packages of an install, as the loop sees it."""

    def next_tasks(self) -> Sequence[Task]:
        """Returns the tasks that can run now, side by side. With none, the loop ends."""

    def add_requirements(self, task: Task, discovered: Mapping[str, DiscoveredRequirements]) -> None:
        """Takes what the task's packages asked for, by package. A later `next_tasks` gives the task again with it."""

    def finish(self, task: Task, result: Result) -> None:
        """Takes the task's last result."""


def run_builds(request: BuildRequest, options: Options, data: Data, progress: Progress) -> None:
    """Runs the request's tasks until it has none left."""
    _Loop(request, options, data, progress).run()


@dataclass
class _Loop:
    request: BuildRequest
    options: Options
    data: Data
    progress: Progress
    restarts: Counter[str] = field(default_factory=Counter)

    def run(self) -> None:
        while tasks := self.request.next_tasks():
            todo = []
            for task in tasks:
                found = (place.take(task, 1) for place in task.reuse_from if not place.runs_engine)
                if result := next(filter(None, found), None):
                    self._finish(task, result)
                else:
                    todo.append(task)
            if todo:
                self._run_side_by_side(todo)

    def _progress_of(self, task: Task) -> Progress:
        return NamedProgress(self.progress, task.name) if task.shares_jobs else self.progress

    def _finish(self, task: Task, result: Result) -> None:
        self._progress_of(task).done(result)
        self.request.finish(task, result)

    def _run_side_by_side(self, tasks: Sequence[Task]) -> None:
        """Shares the compile jobs among the tasks, and makes each shared layer once."""
        by_name = {task.name: task for task in tasks}
        recipes = (recipe for task in tasks for recipe in task.job.build.recipes)
        slots = self.options.jobs or resources.compile_slots(
            max(r.job_memory or resources.MEMORY_PER_JOB for r in recipes)
        )
        with (
            exclusive(cache_dir(), lambda: self.progress.say("waiting for `builder clean`"), shared=True),
            self._engines_ready(tasks),
        ):
            if len(tasks) > 1 and all(task.shares_jobs for task in tasks):
                self._run_on_shared_slots(by_name, slots)
                return
            unbuilt = {task.name: _unbuilt_layers(task) for task in tasks}
            turns = {task.name: task.job.kernel_group for task in tasks}
            run_all(unbuilt, slots, lambda name, jobs: self._reuse_or_compile(by_name[name], jobs), turns)

    def _run_on_shared_slots(self, tasks: Mapping[str, Task], slots: int) -> None:
        """Lets each task start `slots` compiles. The compiler wrappers see to it that no more run in all."""
        with scratch_folder() as folder:
            make_slots(str(folder), slots)
            no_layers = dict.fromkeys(tasks, ())  # on the host, a prefix is made under a lock
            run_all(no_layers, slots, lambda name, _: self._reuse_or_compile(replace(tasks[name], slots=folder), slots))

    @contextmanager
    def _engines_ready(self, tasks: Sequence[Task]) -> Iterator[None]:
        """Checks each engine's disk, and lends it the compiler cache of --ccache for the time of the builds."""
        one_job_of, folder = {task.engine: task.job for task in tasks}, self.options.ccache
        for engine, job in one_job_of.items():
            if self.options.check_disk:
                engine.check_disk([task.job for task in tasks if task.engine is engine])
            if folder and folder.is_dir():
                engine.move_ccache(job, folder, inward=True)
        try:
            yield
        finally:  # a CI job that is stopped at its time limit goes on from what it compiled
            if folder:
                process.interrupted.clear()
                for engine, job in one_job_of.items():
                    engine.move_ccache(job, folder, inward=False)
                tag_as_cache(folder)

    def _reuse_or_compile(self, task: Task, jobs: int) -> None:
        """Asks the places under the task's lock, since another builder may have been faster, and else compiles."""
        stage = partial(self._progress_of(task).stage, task.job.id)
        may_restart = not self.options.locked and self.restarts[task.name] < _MOST_RESTARTS
        watcher = BuildWatcher(task.job, stage, stops=may_restart)
        with exclusive(task.folder, lambda: stage("waiting for another builder")):
            found = (place.take(task, jobs) for place in task.reuse_from)
            result = next(filter(None, found), None) or self._compile(task, jobs, watcher)
        if may_restart and watcher.discovered and result.status == "failed":
            self.restarts[task.name] += 1
            self.request.add_requirements(task, watcher.discovered)
            return
        if "built" in result.evidence:
            resources.note_built(task.engine.name, task.job.build.environment.disk_estimates())
        self._finish(task, result)

    def _compile(self, task: Task, jobs: int, watcher: BuildWatcher) -> Result:
        """Compiles, and halves the number of jobs for as long as the host runs out of memory."""
        attempt = partial(fill_cache, self.options.shard) if self.options.shard else build_and_audit
        while True:
            result = attempt(task, jobs, self.data, self._progress_of(task), watcher)
            if jobs == 1 or all(finding.rule != "out-of-memory" for finding in result.findings):
                return result
            jobs //= 2
            count = "1 compile job" if jobs == 1 else f"{jobs} compile jobs"
            self.progress.say(f"{task.name}: out of memory; trying again with {count}")


def _unbuilt_layers(task: Task) -> list[str]:
    layers = task.job.build.environment.disk_estimates()
    return [layer for layer in layers if not resources.is_built(task.engine.name, layer)]
