"""Each job's plan, run and outputs, put together once for the command, pytest and Python."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .core.case import Case
from .core.errors import BadInput
from .core.result import Key
from .core.scope import Scope
from .gate import check, plan, record
from .models.paper import PAPER_MODELS
from .paper import calibration, grid
from .paper.paths import own_expectations
from .report.document import Heading
from .report.outcome import Outcome
from .request import Request
from .run.executors import ErrorHandler
from .run.runner import Runner, in_order
from .run.stack import Stack
from .store import files
from .store.project import Project
from .store.results import Run
from .study import cases as study


@dataclass(eq=False)
class Job:
    """The cases on offer, how to run a selection of them, and the stack to run them on."""

    keys: list[Key]
    run: Callable[[list[Key], Runner], Outcome]
    stack: Stack


def run_request(request: Request) -> Outcome:
    """Do the whole of a command. pytest, which selects cases itself, takes the steps one by one."""
    with request.outputs.guarding(inputs_of(request)):
        job = job_for(request)
        return perform(job, request, request.scope.selected(job.keys))


def inputs_of(request: Request) -> list[Path | None]:
    """List the files that the command reads, which none of its outputs may replace."""
    if request.command == "calibrate":
        return [*calibration.paths(request.scope, request.expectations)]
    return [request.file, request.expectations, own_expectations(request.folder)]


def job_for(request: Request) -> Job:
    planners = {
        "record": _recording,
        "accept": _accepting,
        "check": _checking,
        "study": _studying,
        "calibrate": _calibrating,
    }
    return planners[request.command](request)


def perform(
    job: Job, request: Request, keys: list[Key], on_error: ErrorHandler | None = None
) -> Outcome:
    """Run the selected cases and write the outputs. An interrupt still writes what has finished."""
    with Runner(request.workers, job.stack, on_error=on_error) as runner:
        try:
            outcome = job.run(keys, runner)
        except KeyboardInterrupt:
            stopped = Heading("Stopped early, so no baseline or band was changed")
            request.outputs.write([stopped], Run(runner.results, complete=False))
            raise
    request.outputs.write(outcome.blocks, outcome.run)
    return outcome


def plan_to_judge(request: Request) -> plan.Plan:
    """Plan the gate's cases with their criteria: those of the baseline, if there is one."""
    planned = plan.plan(request.scope, request.file, from_baseline=bool(request.file))
    return replace(planned, criteria=request.criteria(planned.criteria))


def _recording(request: Request) -> Job:
    if (path := request.file) is None:
        raise BadInput("name the baseline file to write")
    files.require_writable([path])
    planned = plan.plan(request.scope, path, from_baseline=bool(request.reason))

    def run(keys: list[Key], runner: Runner) -> Outcome:
        return record.record(planned.only(keys), runner, path, request.reason)

    return Job(planned.keys, run, planned.stack)


def _accepting(request: Request) -> Job:
    if not request.reason.strip():
        raise BadInput("accepting a change needs a reason: --reason TEXT")
    return _recording(request)


def _checking(request: Request) -> Job:
    if bool(request.file) == bool(request.against):
        raise BadInput("check needs a baseline file, or --against REVISION, but not both")
    planned = plan_to_judge(request)

    def run(keys: list[Key], runner: Runner) -> Outcome:
        if not request.against:
            return check.check(planned.only(keys), runner, request.exitfirst)
        from .gate.revisions.against import against

        return against(planned.only(keys), runner.workers, request.against, request.exitfirst)

    return Job(planned.keys, run, planned.stack)


def _studying(request: Request) -> Job:
    scope = request.scope
    project = Project(scope, PAPER_MODELS)
    return _job_of_cases(
        scope,
        study.study_cases(scope, project),
        lambda cases, runner: study.study(scope, cases, runner),
        Stack(scope.folder, project.import_path),
    )


def _calibrating(request: Request) -> Job:
    scope = request.scope
    models, stack = calibration.chosen_models(scope)
    bands, scores = calibration.paths(scope, request.expectations)
    return _job_of_cases(
        scope,
        grid.paper_cases(models=models),
        lambda cases, runner: calibration.calibrate(scope, cases, runner, bands, scores),
        stack,
    )


def _job_of_cases(
    scope: Scope, cases: list[Case], run: Callable[[list[Case], Runner], Outcome], stack: Stack
) -> Job:
    """Make a job that hands the selected cases themselves to `run`."""
    scope.require_known(case.key for case in cases)
    by_key = {case.key: case for case in in_order(cases)}

    def run_selected(keys: list[Key], runner: Runner) -> Outcome:
        for key in keys:
            by_key[key].require_feasible()
        return run([by_key[key] for key in keys], runner)

    return Job(list(by_key), run_selected, stack)
