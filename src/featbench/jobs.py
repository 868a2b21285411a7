"""Each job's plan, run and outputs, put together once for the command, pytest and Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from .core.case import Case
from .core.errors import BadInput
from .core.result import Key
from .core.scope import Scope
from .gate import check, plan, record
from .models.paper import PAPER_MODELS
from .paper import calibration, grid
from .report.document import Block, Heading, Text, as_html, as_markdown
from .report.outcome import Outcome
from .run.progress import Progress
from .run.runner import Runner, Workers, in_order
from .run.stack import Stack
from .store import files, results, settings
from .store.project import Project
from .store.results import Criteria, Run
from .study import cases as study


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    folder: Path = Path()

    def require(
        self, inputs: Sequence[Path | None] = (), others: Sequence[Path | None] = ()
    ) -> None:
        named = settings.files_named(self.folder)
        results.require_outputs([self.markdown, self.html], self.json, others, [*inputs, *named])

    def write(self, blocks: list[Block], run: Run | None = None) -> None:
        if self.json and run:
            results.write(self.json, run)
        for path, render in ((self.markdown, as_markdown), (self.html, as_html)):
            if path:
                files.write_text(path, render(blocks))

    def withdraw(self) -> None:
        """An earlier run's summary must not outlive this one, however this one ends."""
        pages = [
            p if p and p.is_file() and not files.is_stream(p) else None
            for p in (self.markdown, self.html)
        ]
        replace(self, markdown=pages[0], html=pages[1]).write([Heading("This run did not finish")])

    @contextmanager
    def guarding(
        self, inputs: Sequence[Path | None] = (), others: Sequence[Path | None] = ()
    ) -> Iterator[None]:
        """Check the outputs before any work, and make a refusal the summary."""
        try:
            self.require(inputs, others)
        except BadInput as error:
            with suppress(BadInput):  # unless a page is itself what was refused
                replace(self, json=None).require([*inputs, self.json, *others])
                self.refuse(error)
            raise
        self.withdraw()
        try:
            yield
        except BadInput as error:
            self.refuse(error)
            raise

    def refuse(self, error: BadInput) -> None:
        self.write([Heading("Could not run"), Text(str(error))])


@dataclass(frozen=True)
class Request:
    scope: Scope
    workers: Workers
    outputs: Outputs

    @classmethod
    def of(cls, options: Mapping[str, Any], progress: Progress, folder: Any = None) -> Self:
        """From the options, by their names without a prefix."""
        names = {
            f"{kind}s": options.get(kind) for kind in ("model", "feature", "table", "condition")
        }
        sizes = {name: options.get(name) for name in ("seed", "seeds", "rows")}
        limits = {
            f.name: options[f.name] for f in fields(Workers) if options.get(f.name) is not None
        }
        return cls(
            Scope.of(**names, **sizes, folder=folder, k=options.get("k") or ""),
            Workers(**limits, progress=progress),
            outputs_of(options, Path(folder or ".")),
        )


def outputs_of(options: Mapping[str, Any], folder: Path = Path()) -> Outputs:
    paths = {n: folder / options[n] for n in ("json", "markdown", "html") if options.get(n)}
    return Outputs(**paths, folder=folder)


@dataclass(eq=False)
class Job:
    """The cases on offer, and how to run a selection of them."""

    keys: list[Key]
    run: Callable[[list[Key], Runner], Outcome]
    stack: Stack


def perform(job: Job, request: Request, keys: list[Key], on_error: Any = None) -> Outcome:
    with Runner(request.workers, job.stack, on_error=on_error) as runner:
        try:
            outcome = job.run(keys, runner)
        except KeyboardInterrupt:
            stopped = Heading("Stopped early, so no baseline or band was changed")
            request.outputs.write([stopped], Run(runner.results, complete=False))
            raise
    request.outputs.write(outcome.blocks, outcome.run)
    return outcome


def do(
    command: str,
    path: Path | None,
    options: Mapping[str, Any],
    progress: Progress,
    folder: Any = None,
) -> Outcome:
    """The whole of a command, for callers that leave the selecting to us."""
    with outputs_of(options, Path(folder or ".")).guarding(inputs_of(command, path, options)):
        request = Request.of(options, progress, folder)
        job = PLANNERS[command](request.scope, path, options)
        return perform(job, request, request.scope.selected(job.keys))


def inputs_of(command: str, path: Path | None, options: Mapping[str, Any]) -> list[Path | None]:
    if command == "calibrate":
        return [*calibration.paths(options.get("expectations"))]
    return [path, options.get("expectations")]


def criteria_of(options: Mapping[str, Any], stated: Criteria | None = None) -> Criteria:
    """A tolerance given for this run holds for every model."""
    given = {
        name: options[name]
        for name in ("tolerance", "exact", "max_slowdown")
        if options.get(name) is not None
    }
    merged: Any = msgspec.structs.asdict(stated or Criteria()) | given
    if "tolerance" in given:
        merged["tolerances"] = {}
    return Criteria(**merged)


def gate_plan(scope: Scope, path: Path | None, options: Mapping[str, Any]) -> plan.Plan:
    made = plan.plan(scope, path, from_baseline=bool(path))
    return replace(made, criteria=criteria_of(options, made.criteria))


def _recording(scope: Scope, path: Any, options: Mapping[str, Any]) -> Job:
    files.require_writable([path])
    reason = options.get("reason") or ""
    made = plan.plan(scope, path, from_baseline=bool(reason))
    return Job(
        made.keys,
        lambda keys, runner: record.record(made.only(keys), runner, path, reason),
        made.stack,
    )


def _accepting(scope: Scope, path: Path | None, options: Mapping[str, Any]) -> Job:
    if not (options.get("reason") or "").strip():
        raise BadInput("accepting a change needs a reason: --reason TEXT")
    return _recording(scope, path, options)


def _checking(scope: Scope, path: Path | None, options: Mapping[str, Any]) -> Job:
    revision, stop = options.get("against"), bool(options.get("exitfirst"))
    if bool(path) == bool(revision):
        raise BadInput("check needs a baseline file, or --against REVISION, but not both")
    made = gate_plan(scope, path, options)

    def run(keys: list[Key], runner: Runner) -> Outcome:
        if not revision:
            return check.check(made.only(keys), runner, stop)
        from .gate.revisions.against import against

        return against(made.only(keys), runner.workers, revision, stop)

    return Job(made.keys, run, made.stack)


def _over(
    scope: Scope, cases: list[Case], run: Callable[[list[Case], Runner], Outcome], stack: Stack
) -> Job:
    scope.require_known(case.key for case in cases)
    by_key = {case.key: case for case in in_order(cases)}

    def selected(keys: list[Key], runner: Runner) -> Outcome:
        for key in keys:
            by_key[key].require_feasible()
        return run([by_key[key] for key in keys], runner)

    return Job(list(by_key), selected, stack)


def _studying(scope: Scope, path: Path | None, options: Mapping[str, Any]) -> Job:
    project = Project(scope, PAPER_MODELS)
    stack = Stack(scope.folder, project.import_path)
    return _over(
        scope, study.study_cases(scope, project), lambda *work: study.study(scope, *work), stack
    )


def _calibrating(scope: Scope, path: Path | None, options: Mapping[str, Any]) -> Job:
    scope.require_no_additions()
    bands, scores = calibration.paths(options.get("expectations"))
    return _over(
        scope,
        grid.paper_cases(),
        lambda cases, runner: calibration.calibrate(scope, cases, runner, bands, scores),
        Stack(),
    )


PLANNERS = {
    "record": _recording,
    "accept": _accepting,
    "check": _checking,
    "study": _studying,
    "calibrate": _calibrating,
}
