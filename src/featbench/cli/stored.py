"""The commands that read results files and never fit."""

from argparse import Namespace

from .. import page
from ..core.errors import BadInput, Exit
from ..gate.check import between
from ..report.document import as_text
from ..request import Request
from ..store import files, results
from ..store.project import Project


def compare(arguments: Namespace) -> int:
    """Judge the changes from one results file to another, as `check` would."""
    request = Request.of(vars(arguments))
    paths, outputs = [arguments.before, arguments.after], request.outputs
    with outputs.guarding(paths):
        before, after = map(results.read, paths)
        stated = after.criteria or Project(request.scope, {}).criteria()
        outcome = between(before, after, request.criteria(stated))
    outputs.write(outcome.blocks)
    print(as_text(outcome.blocks))
    return outcome.exit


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
