"""What an engine is given, and what it gives back. An engine knows no cell and no workspace."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from builder.build.model import Build, hash_record
from builder.files import sha256_text
from builder.host.devices import host_platform
from builder.kit.source import copy_files
from builder.recipe.model import Recipe
from builder.recipe.snapshot import Snapshot
from builder.results import Result

Call = tuple[list[str], dict[str, str]]  # a command line, and all its variables
Files = dict[str, bytes]  # rendered files, by their names in a build's context
TARGETS = ("runtime", "devel", "wheels")
READS = "reads.json"  # beside the wheels: what a build on the host read from outside its key
LIBRARIES = "lib"  # beside the wheels: what they load from a fetched toolkit, and the environment lacks


@dataclass(frozen=True)
class Job:
    """A build, with the files that were rendered from it."""

    build: Build
    files: Files
    root: Path  # the folder from which the paths of its recipes count
    target: str = "runtime"
    wheels: Snapshot | None = None  # another build's, which its script repacks in place of compiling the source
    served_by: Mapping[str, str] = field(default_factory=dict)  # the `id` and `key` of that build
    with_libraries: bool = False  # copy the toolkit's libraries that the wheels load into LIBRARIES
    has_user_layers: bool = False  # its Dockerfile has steps of the user's, whose files have the time of the build
    has_run_time_compiler: bool = False  # `builder exec` can lend one where the wheels run; an image has none

    @property
    def id(self) -> str:
        return self.build.id

    def digest_of(self, *starts: str) -> str:
        """Returns a hash of the rendered files whose names start so."""
        chosen = sorted(name for name in self.files if name.startswith(starts))
        return sha256_text(*(f"{name}\n{self.files[name].decode()}" for name in chosen))

    def key(self, bases: Sequence[str] = ()) -> str:
        """Returns the hash of all its inputs. `bases` are the images that it stands on; on the host there are none."""
        return hash_record({"build": self.build.record(image=bool(bases)), "target": self.target, "bases": list(bases)})

    @cached_property
    def kernel_group(self) -> str:
        """A hash that is the same for jobs that may share device code: those of one project, toolchain and archs."""
        build = self.build
        return sha256_text(build.name, *build.environment.toolchain.record(), *map(str, build.archs))

    def stage(self, context: Path) -> None:
        """Writes the build context: the rendered files, with the source in source/."""
        for name, content in self.files.items():
            (context / name).parent.mkdir(parents=True, exist_ok=True)
            (context / name).write_bytes(content)
        for path in context.rglob("*"):
            path.chmod(0o755 if path.is_dir() or path.suffix == ".sh" else 0o644)
        for recipe in self.build.recipes:
            copy_files((self.wheels or recipe.snapshot).files, context / self.build.folder_of(recipe))


@dataclass(frozen=True)
class Run:
    """How one build is to go."""

    out: Path  # gets the wheels and environment.json
    jobs: int
    log: Callable[[str], None]
    stage: Callable[[str], None]
    fresh: bool = False  # with no layer cache and no compiler cache
    repeats_compile: bool = False  # the last one downloaded something, so its cached layer will not do
    slots: Path | None = None  # on the host: a file for each compile job that it shares with other builds


class Product(Protocol):
    """What a build made, before it is accepted."""

    def accept(self, result: Result) -> Result:
        """Puts it in the place of the last build, and says in the result where that is."""

    def differences(self, result: Result) -> tuple[list[str], str]:
        """Returns how it differs from that earlier build, apart from the wheels, and what was compared."""


class Engine(Protocol):
    name: str

    def cannot(self, job: Job) -> str | None:
        """Returns why this engine cannot build the job here, or None."""

    def key(self, job: Job) -> str:
        """Returns the hash of all the inputs of the job on this engine."""

    def still_has(self, result: Result) -> bool:
        """Returns whether the image or environment of an earlier build is there."""

    def changed_input(self, job: Job, folder: Path) -> str | None:
        """Returns what has changed outside the key since the job's wheels in this folder were built, or None."""

    def check_disk(self, jobs: Sequence[Job], *, fresh: bool = False) -> None:
        """Raises HostError if the disk has no room for what these jobs would add, or with `fresh` make again."""

    def build(self, job: Job, run: Run) -> AbstractContextManager[Product]:
        """Builds the wheels into `run.out`. What is not accepted is removed on leaving."""

    def shell(self, job: Job, run: Run, recipe: Recipe, command: Sequence[str]) -> AbstractContextManager[Call]:
        """Gives the call that runs the command in the package's build tree, as its last attempt left it."""

    def move_ccache(self, job: Job, folder: Path, *, inward: bool) -> None:
        """Copies the folder into the engine's compiler cache, or the cache into the folder."""


def wrong_machine(job: Job) -> str | None:
    """Returns why this host's processor cannot build the job, or None."""
    here, wanted = host_platform(), job.build.environment.spec.platform
    return None if wanted == here else f"the cell is for {wanted}, and this host is {here}"
