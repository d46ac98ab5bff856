"""How builds report what they are doing."""

from dataclasses import dataclass, replace
from typing import Protocol

from builder.results import Result


class Progress(Protocol):
    def say(self, text: str) -> None:
        """Shows a remark."""

    def stage(self, cell_id: str, stage: str) -> None:
        """Shows that a build has reached a stage."""

    def line(self, cell_id: str, line: str) -> None:
        """Takes a line of a build's log."""

    def done(self, result: Result) -> None:
        """Shows that a build has ended."""


@dataclass(frozen=True)
class NamedProgress:
    """Shows a build under its package's name, to tell it from others that are for the same stack."""

    progress: Progress
    name: str

    def say(self, text: str) -> None:
        self.progress.say(text)

    def stage(self, cell_id: str, stage: str) -> None:
        self.progress.stage(self.name, stage)

    def line(self, cell_id: str, line: str) -> None:
        self.progress.line(self.name, line)

    def done(self, result: Result) -> None:
        self.progress.done(replace(result, id=self.name))
