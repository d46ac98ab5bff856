"""Gives the loop one build for each planned package. The user's environment is only read."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from builder.build.engine import READS, Job
from builder.build.loop import run_builds
from builder.build.model import Build
from builder.build.options import Options
from builder.build.progress import Progress
from builder.build.sharing import shared_key, versions_read
from builder.build.task import LastBuild, ReusePlace, Task
from builder.compat import Data
from builder.engines.host import HostEngine
from builder.errors import HostError
from builder.files import cache_dir, read_text, write_atomic
from builder.host.interpreter import Interpreter
from builder.host.tracing import can_trace
from builder.index.options import IndexOptions
from builder.install.environment import installed_environment
from builder.install.packages import Package
from builder.install.planning import PlannedPackage
from builder.install.registry import RegistryWheels, TeamRegistry
from builder.install.settings import Settings
from builder.kit import surroundings
from builder.kit.stage import CHANGED_STACK
from builder.recipe.discovered import DiscoveredRequirements
from builder.recipe.model import make_recipe
from builder.render.renderer import Renderer
from builder.requirements import name_of
from builder.results import FILE_NAME, Origin, Result
from builder.sources.snapshots import Snapshots
from builder.spec.project import InstallSource

# Takes a package, refuses a conflict of its run requirements, and returns the wheels that the environment is to get, by
# their pins. In a dry run they are not downloaded.
Additions = Callable[[PlannedPackage], Mapping[str, Path | None]]
_DISCOVERED = "discovered.json"  # beside a key's dist/: what a build under that key asked for
_SET_BY_BUILDER = re.compile(r"PATH|HOME|CC|CXX|MAX_JOBS|FORCE_CUDA|LD_LIBRARY_PATH|(CUDA|ROCM|HIP)_(HOME|PATH)")


@dataclass(frozen=True)
class Resolution:
    """What builds need to know of the request's resolution."""

    additions: Additions
    overridden: Callable[[Iterable[str]], tuple[str, ...]]  # applies --override to requirements
    index: IndexOptions  # where build requirements come from
    registry: TeamRegistry | None = None


@dataclass(frozen=True)
class BuiltPackage:
    package: Package
    result: Result
    folder: Path  # of its wheels and its log
    shared_key: str | None = None  # in the team's registry, if the wheels may go there
    versions_read: Mapping[str, str | None] = field(default_factory=dict)  # which another machine must have too

    def result_with_paths(self) -> Result:
        """Returns the result with the whole path of each wheel, since the user has no dist/ to look in."""
        wheels = {str(self.folder / name): sha256 for name, sha256 in self.result.wheels.items()}
        return replace(self.result, wheels=wheels, findings=[each.with_options() for each in self.result.findings])


def wheel_folder(key: str) -> Path:
    """Returns the folder in the cache that keeps what was built under this key."""
    return cache_dir() / "host/wheels" / key[:16]


def build_packages(
    plans: Sequence[PlannedPackage],
    python: Interpreter,
    settings: Settings,
    data: Data,
    progress: Progress,
    resolution: Resolution,
) -> list[BuiltPackage]:
    """Reuses or compiles each package, in the order of the plans. A failure stops only the packages that need it."""
    request = _InstallRequest({each.name: each for each in plans}, python, settings, data, progress, resolution)
    run_builds(request, Options("host", target="wheels", jobs=settings.jobs), data, progress)
    return list(request.built.values())


def reusable_packages(
    plans: Sequence[PlannedPackage],
    python: Interpreter,
    settings: Settings,
    data: Data,
    progress: Progress,
    resolution: Resolution,
) -> set[str]:
    """Returns the names of the packages that `build_packages` would not compile."""
    if not (resolution.registry or wheel_folder("").exists()):  # working out a key can take a toolchain's lock
        return set()
    request = _InstallRequest({each.name: each for each in plans}, python, settings, data, progress, resolution)
    for plan in plans:
        if request.built.keys() >= set(plan.recipe.built_with):
            task = request.task(plan.name)
            if result := next(filter(None, (place.take(task, 1) for place in task.reuse_from)), None):
                request.accept(task, result)
    return set(request.built)


@dataclass
class _InstallRequest:
    """Gives each package the result that it has when it is compiled against the wheels of all those before it.

    Packages that do not say that they need one another are built side by side. Such an early result stands only if the
    build read nothing that those wheels would have changed.
    """

    plans: dict[str, PlannedPackage]
    python: Interpreter
    settings: Settings
    data: Data
    progress: Progress
    resolution: Resolution
    built: dict[str, BuiltPackage] = field(default_factory=dict)
    _early: dict[str, Result | None] = field(default_factory=dict)  # None is a build that has to wait for its turn
    _in_turn: str = ""  # of the running packages, the one whose result is final
    _has_company: bool = False  # whether early builds run beside that one
    _alone: set[str] = field(default_factory=set)  # failed beside others, perhaps through their fault
    _shared_keys: dict[str, str | None] = field(default_factory=dict)
    _announced: set[str] = field(default_factory=set)
    _snapshots: Snapshots = field(default_factory=lambda: Snapshots(Path(), has_git=True))
    _renderer: Renderer = field(default_factory=Renderer)

    def next_tasks(self) -> list[Task]:
        for name, plan in self.plans.items():
            if name in self.built:
                continue
            if failed := [other for other in plan.recipe.built_with if self.built[other].result.status == "failed"]:
                note = f"{name} was not built, since it needs {failed[0]}, which failed"
                self.built[name] = BuiltPackage(plan.package, Result(plan.spec.id, "failed", note=note), Path())
                continue
            task = self.task(name)
            if (early := self._early.pop(name, None)) and self._stands(task, early):
                self.accept(task, early)
                continue
            tasks = [task] if name in self._alone else [task, *self._early_tasks(name)]
            self._in_turn, self._has_company = name, len(tasks) > 1
            for each in tasks:
                self._announce(self.plans[each.name])
            return tasks
        return []

    def _early_tasks(self, in_turn: str) -> list[Task]:
        """Returns the tasks that can run before their turn. One with an earlier result will probably keep that."""
        whole = {name for name, each in self.built.items() if each.result.status != "failed"}
        waiting = (plan for name, plan in self.plans.items() if name not in (*self.built, *self._early, in_turn))
        ready = [plan.name for plan in waiting if whole.issuperset(plan.recipe.built_with)]
        tasks = map(self.task, ready) if ready and can_trace() else ()
        return [task for task in tasks if self.settings.rebuild or not (task.folder / FILE_NAME).exists()]

    def _stands(self, task: Task, early: Result) -> bool:
        """Returns whether an early result is also that of the task, which has all the wheels that come before it."""
        if early.origin == "registry":
            return True
        if early.status == "failed":
            self.progress.say(f"{task.name} is tried again, with the wheels of the packages before it")
            return False
        return early.key == task.engine.key(task.job) and not task.engine.changed_input(task.job, task.folder)

    def add_requirements(self, task: Task, discovered: Mapping[str, DiscoveredRequirements]) -> None:
        """Keeps them under the key that lacked them, where `task` finds them now and in later commands."""
        more = discovered[task.name]
        built_here = {name for each in self.plans.values() for name in each.recipe.distribution_names}
        if task.name != self._in_turn and built_here.intersection(map(name_of, more.build_requires)):
            self._early[task.name] = None
            return
        self.progress.say(f"{task.name} asks for {more.describe().as_option}")
        write_atomic(task.dist.with_name(_DISCOVERED), json.dumps(asdict(_read_discovered(task.dist.parent) | more)))

    def finish(self, task: Task, result: Result) -> None:
        if task.name != self._in_turn:
            self._early[task.name] = result
        elif self._has_company and _may_be_fault_of_another(result):
            self.progress.say(f"{task.name} is tried again, with no other build beside it")
            self._alone.add(task.name)
        else:
            self.accept(task, result)

    def accept(self, task: Task, result: Result) -> None:
        plan = self.plans[task.name]
        note = "\n".join(filter(None, (plan.toolchain.describe(plan.spec.gpu), result.note)))
        result = replace(result, stack=task.job.build.label, findings=[*result.findings, *plan.findings], note=note)
        origins: dict[str, Origin] = {"built": "compiled", "cached": "cache"}
        result = replace(result, origin=result.origin or origins.get(result.status))
        read_around = task.job.build.recipes[0].snapshot.origin and not surroundings.is_self_contained(task.folder)
        if result.origin != "registry" and (read_around or not (task.folder / READS).is_file()):
            self._shared_keys[task.name] = None
        key = self._shared_keys.get(task.name)
        read = versions_read(task.job.build, task.folder, self.python.distributions) if key else {}
        self.built[task.name] = BuiltPackage(plan.package, result, task.folder, key, read)

    def _announce(self, plan: PlannedPackage) -> None:
        """Says once what the package is built for, and which of the user's variables its setup.py will miss."""
        if plan.name not in self._announced:
            self._announced.add(plan.name)
            toolchain = plan.toolchain.describe(plan.spec.gpu)
            self.progress.say(f"{plan.name} for {plan.spec.id} in {self.python.prefix}\n{toolchain}")
            for name in _unforwarded_variables(plan.package, self.settings):
                self.progress.say(f"setup.py reads {name}, which the build does not get: --env {name}=VALUE passes it")

    def task(self, name: str) -> Task:
        """Returns the package's task, with all that earlier builds of it discovered."""
        engine = HostEngine()
        while True:
            plan = self.plans[name]
            job = self._job(plan)
            if self.resolution.registry and name not in self._shared_keys:  # before anything is discovered
                self._shared_keys[name] = self._shared_key(plan, job.build)
            folder = wheel_folder(engine.key(job))
            metadata = _read_discovered(folder).added_to(plan.recipe.metadata)
            if metadata == plan.recipe.metadata:
                break
            recipe = make_recipe(plan.recipe.package, metadata, plan.spec, plan.stack.arch, self.data)
            recipe = replace(recipe, pin=plan.recipe.pin, built_with=plan.recipe.built_with)
            self.plans[name] = replace(plan, recipe=recipe)
        if why := engine.cannot(job):
            raise HostError(f"cannot build here: {why}")
        places: list[ReusePlace] = [LastBuild(self.progress.say)]
        no_binary = {name_of(each) or each for names in self.settings.no_binary for each in names.split(",")}
        if self.resolution.registry and (key := self._shared_keys[name]) and no_binary.isdisjoint((name, ":all:")):
            places.append(RegistryWheels(self.resolution.registry, key, self.python, plan.stack.driver))
        reuse_from = () if self.settings.rebuild else tuple(places)
        return Task(name, job, engine, folder / "dist", reuse_from, has_matrix=False, shares_jobs=len(self.plans) > 1)

    def _shared_key(self, plan: PlannedPackage, build: Build) -> str | None:
        """Returns the package's key in a registry. An editable one has none, nor has what is built against it."""
        (recipe,), others = build.recipes, [self._shared_keys.get(name) for name in plan.recipe.built_with]
        if None in others or (isinstance(recipe.source, InstallSource) and recipe.source.editable):
            return None
        recipe = replace(recipe, built_with=plan.recipe.built_with)
        return shared_key(build, recipe, list(filter(None, others)), self.settings.build_requires)

    def _job(self, plan: PlannedPackage) -> Job:
        """Returns the job in an environment that has the wheels built so far, and no older version of any package."""
        recipe, additions = self._snapshots.with_snapshot(plan.recipe), self.resolution.additions(plan)
        overridden = self.resolution.overridden
        of_others = overridden(line for name in recipe.built_with for line in self.plans[name].recipe.requires)
        needs_cmake = "CMakeLists.txt" in recipe.snapshot.files and not plan.toolchain.has_cmake
        wheels = [each.folder / name for each in self.built.values() for name in each.result.wheels]
        environment = replace(
            installed_environment(
                plan.spec, self.python, plan.toolchain, self.progress.say, mpi=plan.mpi, headers=recipe.metadata.headers
            ),
            build_requires=overridden(recipe.build_requires),
            also_needed=(*of_others, *(["cmake<4"] if needs_cmake else [])),
            additions=additions,
            index=self.resolution.index,
            replaced=frozenset(name for each in self.plans.values() for name in each.recipe.distribution_names),
            wheels={path: "{}=={}".format(*parse_wheel_filename(path.name)) for path in wheels},
        )
        recipe = replace(recipe, built_with=())  # it finds those in the environment
        build = Build(
            environment, (recipe,), plan.stack.arch, plan.name, self._renderer.tools, smoke=recipe.package.smoke
        )
        return Job(
            build, self._renderer.host_files(build), Path(), "wheels", with_libraries=True, has_run_time_compiler=True
        )


def _may_be_fault_of_another(result: Result) -> bool:
    """Returns whether a build failed over what it shares with those beside it: the stack, or the memory."""
    lacked_memory = any(finding.rule == "out-of-memory" for finding in result.findings)
    return result.status == "failed" and (lacked_memory or CHANGED_STACK in result.note)


def _read_discovered(folder: Path) -> DiscoveredRequirements:
    stored = json.loads(read_text(folder / _DISCOVERED) or "{}")
    return DiscoveredRequirements(**{key: tuple(lines) for key, lines in stored.items()})


def _unforwarded_variables(package: Package, settings: Settings) -> list[str]:
    """Returns the variables that setup.py reads and that are set here. A build gets none that its key does not hold."""
    text = read_text(package.folder / "setup.py")
    read = set(re.findall(r"""(?:getenv|environ(?:\.get)?)\s*[(\[]\s*["'](\w+)""", text))
    return sorted(
        name for name in read & os.environ.keys() - settings.env.keys() if not _SET_BY_BUILDER.fullmatch(name)
    )
