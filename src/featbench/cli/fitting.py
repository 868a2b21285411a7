"""The commands that fit cases without pytest: record, check, accept, scan, study and calibrate."""

from argparse import Namespace

from ..options import path
from ..report.document import as_text
from ..run.progress import Progress


def progress_of(arguments: Namespace) -> Progress:
    """Return a Progress that writes to standard error, unless --quiet was given."""
    return Progress() if arguments.quiet else Progress.on_stderr()


def job(arguments: Namespace) -> int:
    """Run the job that the command names, print its summary, and return its exit code."""
    from ..jobs import run_request
    from ..request import Request

    outcome = run_request(Request.of(vars(arguments), progress_of(arguments)))
    print(as_text(outcome.blocks))
    return outcome.exit


def scan(arguments: Namespace) -> int:
    """Find the package behind a failed check or, given a package's releases, try each of them."""
    from ..gate.revisions.scan import find_cause, over_releases
    from ..jobs import plan_to_judge
    from ..request import Request

    baseline_or_package, *releases = arguments.operands
    baseline = None if releases else path(baseline_or_package)
    request = Request.of(vars(arguments) | {"file": baseline}, progress_of(arguments))
    with request.outputs.guarding([baseline]):
        plan = plan_to_judge(request)
        plan = plan.only(request.scope.selected(plan.keys))
        if releases:
            outcome = over_releases(plan, request.workers, baseline_or_package, releases)
        else:
            outcome = find_cause(plan, request.workers)
    request.outputs.write(outcome.blocks)
    print(as_text(outcome.blocks))
    return outcome.exit
