"""Builds with no container: the same lists and scripts, in prefixes under the user's cache.

host/toolchains/HASH       shared by every cell with that toolkit
host/stacks/HASH           a build's root: env/, sdk/, and in work/ the tree that each cell left
host/work/HASH             where a compile runs
host/packages/HASH         the wheels of one of a cell's several packages
host/cells/HASH-X/env      what the runtime image would hold; X is from the key and the wheels
"""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from builder import network, process
from builder.build import resources
from builder.build.engine import LIBRARIES, Call, Job, Run, wrong_machine
from builder.engines.ccache import copy_entries
from builder.engines.environments import CELL_FILE, holds
from builder.engines.prefixes import forget_edited_downloads, is_whole, lock_of, make_whole, shared_prefix
from builder.engines.reads import changed_read, merge_reads, record_reads
from builder.environment.model import Environment
from builder.environment.steps import PREFLIGHT, TOOLCHAIN, BuildStep
from builder.errors import BuilderError
from builder.files import cache_dir, exclusive, read_text, remove_tree, scratch_folder, sha256_text, write_atomic
from builder.index.tools import tool_variables
from builder.kit import KitError, surroundings
from builder.kit.stage import gather
from builder.recipe.model import Recipe
from builder.results import Result

_OWNER = "project"  # in a build tree: the folder of the project that it is of
_OF_EVERY_SYSTEM = ("libstdc++.so", "libgcc_s.so")


@dataclass(frozen=True)
class HostBuild:
    """One job on the host: its stack, its compiles, and the environment that it leaves."""

    job: Job
    run: Run
    context: Path  # a scratch folder with the rendered files and the sources
    replaced: list[Path] = field(default_factory=list)  # the cell's earlier environments, once this is accepted

    @property
    def environment(self) -> Environment:
        return self.job.build.environment

    @cached_property
    def toolchain(self) -> Path:
        """The toolchain's folder, which all builds with that toolchain share."""
        toolchain = self.environment.toolchain
        name = sha256_text(*toolchain.record(), *toolchain.links().values())[:12]
        return cache_dir() / "host/toolchains" / name / TOOLCHAIN.tree

    @cached_property
    def root(self) -> Path:
        """The stack's folder, with env/, toolchain/, sdk/ and kit/, as an image has them under /opt/builder."""
        rendered = self.job.digest_of("lists/", *PREFLIGHT.files, "kit/")
        name = sha256_text(rendered, str(self.toolchain), self.environment.prefix_stamp())[:12]
        return cache_dir() / "host/stacks" / name

    def stage(self, name: str) -> None:
        self.run.stage(name)

    def log(self, line: str) -> None:
        self.run.log(line)

    def _call(self, *argv: str | Path, env: dict[str, str]) -> None:
        if not process.run(argv, env=env, cwd=self.context, on_line=self.run.log).ok:
            raise BuilderError("the build failed")

    def _run_installer(self, stage: str, *args: str | Path) -> None:
        self.run.stage(stage)
        self._call(sys.executable, "-P", "kit/install.py", *args, env={**os.environ, **tool_variables()})

    def install_lists(self, root: Path, steps: Sequence[BuildStep]) -> None:
        """Installs the steps' packages under `root`. A prefix has no layers, so conda's lists go in together."""
        if conda := [step for step in steps if step.program.startswith("conda")]:
            self._run_installer(conda[0].name, *replace(conda[-1], program="conda").arguments(root, self.context))
        for step in steps:
            if step.program == "wheels":
                self._run_installer(step.name, *step.arguments(root, self.context))

    def make_stack(self) -> None:
        """Fills the root with the environment, links the toolchain, and runs the preflight, which makes sdk/."""
        self.environment.create_prefix(self.root, self)
        (self.root / TOOLCHAIN.tree).symlink_to(self.toolchain)
        shutil.copytree(self.context / "kit", self.root / "kit")
        self.run.stage(PREFLIGHT.name)
        self._call("sh", *PREFLIGHT.files, env=self.script_variables())

    def script_variables(self) -> dict[str, str]:
        """Returns the variables of a script, with none of the user's: a loaded module must not matter."""
        (self.context / "home").mkdir(exist_ok=True)
        own = {"PATH": "/usr/bin:/bin", "HOME": str(self.context / "home"), "BUILDER_ROOT": str(self.root)}
        return {**network.variables(), **own, **self.environment.script_variables(self.root)}

    def compile_variables(self, recipe: Recipe, out: Path) -> dict[str, str]:
        """Returns the variables of the recipe's build.sh, which puts its wheels into `out`."""
        own = {
            "BUILDER_WORK": self._work_folder(recipe),
            "BUILDER_SOURCE": self.context / self.job.build.folder_of(recipe),
            "BUILDER_BUILT": self.context / "built",
            "BUILDER_OUT": out,
            "BUILDER_PROTECTED": json.dumps(list(map(str, self.environment.protected_folders()))),
            "BUILDER_WRITABLE": json.dumps([str(cache_dir()), "/tmp", "/dev"]),
            "MAX_JOBS": self.run.jobs,
            "CCACHE_DIR": self.context / "ccache" if self.run.fresh else cache_dir() / "ccache",
            **({network.REMOTE_CACHE: ""} if self.run.fresh else {}),
        }
        if recipe.snapshot.origin and not self.job.build.has_several:
            own["BUILDER_ORIGIN"] = recipe.snapshot.origin
        if self.run.slots:
            own["BUILDER_SLOTS"] = self.run.slots
        if recipe.editable:
            own["BUILDER_EDITABLE"] = "1"
        return {**self.script_variables(), **{name: str(value) for name, value in own.items()}}

    def _work_folder(self, recipe: Recipe) -> Path:
        """Returns where the recipe is compiled. The path ends up in objects, so builds that share them share it."""
        return cache_dir() / "host/work" / sha256_text(self.job.kernel_group, recipe.name)[:12]

    @contextmanager
    def work_tree(self, recipe: Recipe, *, as_left: bool = False) -> Iterator[None]:
        """Holds the work folder, empty or as the last build left it, and afterwards puts it aside for `shell`."""
        work = self._work_folder(recipe)
        aside = self.root / "work" / f"{self.job.id}-{recipe.name}"
        with exclusive(lock_of(work), lambda: self.run.stage("waiting for another builder")):
            remove_tree(work)
            for folder in (work, aside):
                folder.parent.mkdir(exist_ok=True)
            if as_left and read_text(aside / _OWNER) == str(self.job.root):
                aside.rename(work)
            remove_tree(aside)
            try:
                yield
            finally:
                with suppress(OSError):
                    write_atomic(work / _OWNER, str(self.job.root))
                    work.rename(aside)

    def compile(self, recipe: Recipe, out: Path) -> None:
        """Runs the recipe's build.sh, and records beside the wheels what it read."""
        traced = self.context / f"{recipe.name}.traced"
        with self.work_tree(recipe):
            variables, started = {**self.compile_variables(recipe, out), "BUILDER_READS": str(traced)}, time.time_ns()
            self._call("sh", str(self.context / self.job.build.script_of(recipe)), env=variables)
            record_reads(traced, out, self.environment.host_view(), self.root, started)

    def compile_or_reuse(self, recipe: Recipe) -> None:
        """Gets the wheels of one of several packages. As an image's layer is, they are kept under their own key."""
        out, script = self.context / "built" / recipe.name, self.job.digest_of(self.job.build.script_of(recipe))
        kept = cache_dir() / "host/packages" / sha256_text(self.job.build.key_of(recipe), script, str(self.root))[:24]
        with exclusive(lock_of(kept)):
            if is_whole(kept) and not self.run.fresh and not changed_read(kept / "out", self.environment.host_view()):
                self.run.log(f"builder: {recipe.name} has not changed")
                shutil.copytree(kept / "out", out)
                return
            self.compile(recipe, out)
            if not self.run.fresh:
                make_whole(kept, lambda: shutil.copytree(out, kept / "out"))

    def accept(self, result: Result) -> Result:
        """Installs the wheels in an environment like the runtime image's, unless only the wheels are wanted."""
        libraries = (self.run.out / "libraries.txt").read_text().split()
        if (noted := self.run.out / surroundings.RECORD).is_file():
            noted.replace(self.run.out.parent / noted.name)
        if self.job.with_libraries:
            remove_tree(beside := self.run.out.parent / LIBRARIES)
            beside.mkdir()
            for name in (name for name in libraries if not name.startswith(_OF_EVERY_SYSTEM)):
                shutil.copy(self.toolchain / "lib" / name, beside / name)
        if self.job.target == "wheels":
            return result
        cell = sha256_text(str(self.job.root), self.job.id)[:12]
        folder = cache_dir() / "host/cells" / f"{cell}-{sha256_text(str(result.key), str(result.digest))[:8]}"
        earlier = set(folder.parent.glob(f"{cell}*")) - {folder}

        def make() -> None:
            self.install_lists(folder, [step for step in self.environment.steps if step.to_run])
            for name in libraries:
                _link_or_copy((self.toolchain / "lib" / name).resolve(), folder / "env/lib" / name)
            self._run_installer("runtime", "project", folder / "env", self.run.out)
            cell_file = {"digest": result.digest, "env": dict(self.job.build.run_variables)}
            write_atomic(folder / CELL_FILE, json.dumps(cell_file))

        for each in earlier:
            forget_edited_downloads(each)
        make_whole(folder, make)
        self.replaced.extend(earlier)
        return replace(result, environment=str(folder / "env"))

    def differences(self, result: Result) -> tuple[list[str], str]:
        return [], "the host engine makes no image"


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


class HostEngine:
    name = "host"

    def cannot(self, job: Job) -> str | None:
        if sys.platform != "linux":
            return "it needs Linux"
        if reason := job.build.environment.needs_container:
            return reason
        if not re.fullmatch(r"[\w/.+@~-]+", str(cache_dir())):
            return f"compilers cannot live under {str(cache_dir())!r}; set BUILDER_CACHE to a path with no spaces"
        return wrong_machine(job)

    def key(self, job: Job) -> str:
        return job.key()

    def still_has(self, result: Result) -> bool:
        return not result.environment or (Path(result.environment).is_relative_to(cache_dir()) and holds(result))

    def changed_input(self, job: Job, folder: Path) -> str | None:
        return changed_read(folder, job.build.environment.host_view())

    def check_disk(self, jobs: Sequence[Job], *, fresh: bool = False) -> None:
        layers = {layer: size for job in jobs for layer, size in job.build.environment.disk_estimates().items()}
        resources.check_disk(self.name, cache_dir(), layers, fresh=fresh)

    @contextmanager
    def stack(self, job: Job, run: Run) -> Iterator[HostBuild]:
        """Makes the job's toolchain and stack if they are not whole, and holds them. The job may have no recipe."""
        with scratch_folder() as context:
            job.stage(context)
            build = HostBuild(job, run, context)
            tools = build.toolchain.parent
            with (
                shared_prefix(tools, lambda: build.environment.toolchain.create(tools, build), run),
                shared_prefix(build.root, build.make_stack, run),
            ):
                yield build

    @contextmanager
    def _turn_on_stack(self, job: Job, run: Run) -> Iterator[HostBuild]:
        """Holds the stack, on which no other builder works for the same id and project meanwhile."""
        with (
            self.stack(job, run) as build,
            exclusive(
                lock_of(build.root / f"{job.id}-{job.build.name}"), lambda: run.stage("waiting for another builder")
            ),
        ):
            yield build

    @contextmanager
    def build(self, job: Job, run: Run) -> Iterator[HostBuild]:
        with self._turn_on_stack(job, run) as build:
            if job.build.has_several:
                for recipe in job.build.recipes:
                    build.compile_or_reuse(recipe)
                try:
                    gather(build.context / "built", run.out)
                except KitError as error:
                    raise BuilderError(str(error)) from None
                merge_reads((build.context / "built").iterdir(), run.out)
            else:
                build.compile(job.build.recipes[0], run.out)
            yield build
        for earlier in build.replaced:  # the record names the new one by now
            remove_tree(earlier)

    @contextmanager
    def shell(self, job: Job, run: Run, recipe: Recipe, command: Sequence[str]) -> Iterator[Call]:
        with self._turn_on_stack(job, run) as build:
            for each in job.build.recipes:
                if each.name in recipe.built_with:
                    build.compile_or_reuse(each)
            variables = {**build.compile_variables(recipe, run.out), "TERM": os.environ.get("TERM", "dumb")}
            with build.work_tree(recipe, as_left=True):
                yield ["/bin/sh", str(build.context / job.build.script_of(recipe)), *command], variables

    def move_ccache(self, job: Job, folder: Path, *, inward: bool) -> None:
        own = cache_dir() / "ccache"
        copy_entries(*((folder, own) if inward else (own, folder)))
