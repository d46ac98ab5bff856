"""`builder test`."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from builder import results
from builder.cli.options import File, Json, Selectors
from builder.cli.output import paint, print_error, say
from builder.cli.results import finish
from builder.cli.run import Engine, EngineOption, ImageOption
from builder.errors import BuilderError, HostError, InputError
from builder.files import exclusive, write_atomic
from builder.results import Result
from builder.smoke.junit import junit_xml
from builder.smoke.outcomes import Outcome
from builder.smoke.runners import open_place, runner_for
from builder.smoke.scope import Scope, open_scope
from builder.smoke.session import DEFAULT_LIMIT, run_smoke
from builder.smoke.subjects import Changed, NotBuilt, from_image, load_built

_LOG_LINES = 20


def command(
    selectors: Selectors = None,
    file: File = None,
    require_gpu: Annotated[
        bool, typer.Option("--require-gpu", help="Exit 3 unless each cell ran on a card of its arch.")
    ] = False,
    image: ImageOption = None,
    engine: EngineOption = Engine.auto,
    local: Annotated[bool, typer.Option("--local", help="Test on this host, whatever `runners:` says.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="PATH", dir_okay=False, help="Write JUnit XML too.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86400, help="The time limit of each probe.")
    ] = DEFAULT_LIMIT,
    as_json: Json = False,
) -> None:
    """Smoke-test built cells, on their hardware where there is some.

    Example: builder test sm_89 --junit smoke.xml
    """
    scope = open_scope(file, selectors, image)
    given = from_image(image, engine, scope.dist) if image else None
    batch = _Batch(scope, engine, local, timeout, errors=[])
    done = [batch.test(cell_id, given) for cell_id in ([given.id] if given else scope.select(selectors))]
    if junit:
        write_atomic(junit, junit_xml(done))
    if all(result.status == "skipped" for result in done) and all(isinstance(e, NotBuilt) for e in batch.errors):
        raise batch.errors[0] if len(done) == 1 else _none_built(selectors, engine)
    finish(done, scope.dist, as_json=as_json)

    errors = [error for error in batch.errors if require_gpu or not isinstance(error, NotBuilt)]
    missed = [result.id for result in done if result.tests and result.tests["not_on_hardware"]]
    if require_gpu and missed:
        errors.insert(0, HostError(f"not run on hardware: {', '.join(missed)}", "test on a card of each cell's arch"))
    if errors:
        print_error(errors[0])
        raise typer.Exit(errors[0].exit_code)


def _none_built(selectors: list[str] | None, engine: Engine) -> InputError:
    how, flags = ("", []) if engine == Engine.auto else (f" with {engine}", ["--engine", engine])
    command = shlex.join(["builder", "build", *(selectors or ()), *flags])
    return InputError(f"none of these cells is built{how}", f"run `{command}`")


@dataclass(frozen=True)
class _Batch:
    scope: Scope
    engine: str
    local: bool
    limit: float
    errors: list[BuilderError]

    def test(self, cell_id: str, given: Result | None) -> Result:
        """A cell that cannot be tested keeps its record, and does not stop the others."""
        folder = self.scope.dist / cell_id
        try:
            if not (given or folder.is_dir()):
                raise NotBuilt(cell_id, "has not been built")
            with exclusive(folder, lambda: say(f"{cell_id}: waiting for another builder")):
                try:
                    built = given or self.scope.with_commands(load_built(self.scope.dist, cell_id, self.engine))
                    result = self._probe(built)
                except Changed as changed:
                    result = changed.voided
                results.save(self.scope.dist, result)
                return result
        except BuilderError as error:
            self.errors.append(error)
            return Result(cell_id, "skipped", note=f"{error.message}\nfix: {error.fix}")

    def _probe(self, result: Result) -> Result:
        assert result.stack
        scope = self.scope
        runner = None if self.local else runner_for(result.stack, scope.runners, scope.data)
        say(f"testing {result.id}")
        with open_place(result, runner, scope.dist, scope.data, lambda line: say(f"  {line}")) as place:
            return run_smoke(result, place, scope.data, limit=self.limit, on_outcome=_show)


def _show(outcome: Outcome) -> None:
    say(f"  {paint(outcome.status.ljust(7), sys.stderr)} {outcome.name}: {outcome.summary}")
    if outcome.status == "failed":
        for line in outcome.log.splitlines()[-_LOG_LINES:]:
            say(f"    | {line}")
