"""The commands that read results or saved models, and never fit."""

from argparse import Namespace
from pathlib import Path

from .. import page
from ..core.errors import BadInput, Exit
from ..gate.check import Verdicts, between
from ..gate.two_files import compare_files
from ..models.saved import LOADERS
from ..report.document import as_text
from ..request import Request
from ..store import files, results
from ..store.project import Project
from .fitting import progress_of


def compare(arguments: Namespace) -> int:
    """Judge the changes from one results file to another, or from one saved model to another."""
    request = Request.of(vars(arguments), progress_of(arguments))
    paths, outputs = [arguments.before, arguments.after], request.outputs
    with outputs.guarding(paths):
        outcome = (_compare_models if request.table else _compare_runs)(request, *paths)
    outputs.write(outcome.blocks, outcome.run)
    print(as_text(outcome.blocks))
    return outcome.exit


def _compare_models(request: Request, old: Path, new: Path) -> Verdicts:
    project = Project(request.scope, {})
    criteria = request.criteria(project.criteria())
    return compare_files(old, new, request.scope, project, criteria, request.workers)


def _compare_runs(request: Request, *paths: Path) -> Verdicts:
    is_model = any(path.suffix.lower() in LOADERS.keys() - {".json", ".txt"} for path in paths)
    if is_model or request.model or request.json:
        raise BadInput("to compare two saved models, name the table to score them on: --table NAME")
    before, after = map(results.read, paths)
    stated = after.criteria or Project(request.scope, {}).criteria()
    return between(before, after, request.criteria(stated))


def report(arguments: Namespace) -> int:
    """Write a report on some results files, or print it if no output file was named."""
    paths, outputs = arguments.results, Request.of(vars(arguments)).outputs
    with outputs.guarding(paths, [arguments.heat_map]):
        names_differ = len({path.name for path in paths}) == len(paths)
        runs = [(path.name if names_differ else str(path), results.read(path)) for path in paths]
        if not any(run.cases for _, run in runs):
            raise BadInput("the results files hold no cases")
        if arguments.heat_map:
            files.write_text(arguments.heat_map, page.heat_map(runs))
        blocks = page.report(runs)
    outputs.write(blocks)
    if not (outputs.html or outputs.markdown or arguments.heat_map):
        print(as_text(blocks))
    return Exit.OK
