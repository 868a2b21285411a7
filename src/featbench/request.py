"""What a job was asked to do, whether by the command, by pytest or by a Python call."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from .core.scope import Names, Scope
from .outputs import Outputs
from .run.progress import Progress
from .run.runner import Workers
from .store.results import Criteria

PathLike = str | Path


@dataclass(frozen=True)
class Request:
    """A command with its options. Each has the name that it has on the command line."""

    command: str = ""
    file: Path | None = None  # the baseline
    folder: Path = field(default_factory=Path.cwd)
    progress: Progress = field(default_factory=Progress)
    # Which cases to run.
    model: Names = None
    feature: Names = None
    table: Names = None
    condition: Names = None
    k: str = ""
    seed: int | None = None
    seeds: int | None = None
    rows: int | None = None
    repeats: int = 1
    # What to hold them to.
    expectations: Path | None = None
    against: str | None = None
    reason: str = ""
    tolerance: float | None = None
    exact: bool = False
    max_slowdown: float | None = None
    exitfirst: bool = False
    # Where to run them.
    jobs: int | None = None
    timeout: float | None = None
    memory: float | None = None
    scheduler: str | None = None
    require: bool = False
    debug: bool = False
    # What to write.
    json: PathLike | None = None
    markdown: PathLike | None = None
    html: PathLike | None = None

    @classmethod
    def of(cls, parsed: Mapping[str, object], progress: Progress | None = None) -> Self:
        """Take the options that a parser found. It gives None for those that were left out."""
        given = {f.name: parsed[f.name] for f in fields(cls) if parsed.get(f.name) is not None}
        return replace(cls(progress=progress or Progress()), **given)  # type: ignore[arg-type]

    @cached_property
    def scope(self) -> Scope:
        """The cases that were selected, and the models and data that were added."""
        scope = Scope.of(
            models=self.model,
            features=self.feature,
            tables=self.table,
            conditions=self.condition,
            folder=self.folder,
            k=self.k,
            seed=self.seed,
            seeds=self.seeds,
            rows=self.rows,
        )
        # To calibrate a model is the only reason to add it, so that selects it too.
        return scope.choosing_added_models() if self.command == "calibrate" else scope

    @cached_property
    def workers(self) -> Workers:
        """Where to fit, and under what limits."""
        limits = self.jobs, self.timeout, self.memory
        return Workers(*limits, self.scheduler, self.require, self.debug, self.progress)

    @cached_property
    def outputs(self) -> Outputs:
        """The files to write, with their paths taken from the project's folder."""
        paths = (
            self.folder / path if path else None for path in (self.json, self.markdown, self.html)
        )
        json, markdown, html = paths
        return Outputs(json, markdown, html, self.folder)

    def criteria(self, stated: Criteria | None = None) -> Criteria:
        """Return the criteria in the settings, as far as the options leave them."""
        return (stated or Criteria()).overridden(self.tolerance, self.exact, self.max_slowdown)
