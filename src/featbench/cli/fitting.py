"""The commands that fit cases. Only `run` starts pytest."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import Exit
from ..options import SETTINGS, path
from ..paper.paths import BENCHMARKS
from ..report.document import as_text
from ..run.progress import Progress

CACHE = Path(".pytest_cache", "featbench")
# For pytest's interrupt, internal error, usage error and empty selection.
EXIT_CODES = {2: 130, 3: Exit.NOT_MEASURED, 4: Exit.BAD_USAGE, 5: Exit.NOT_MEASURED}


def progress_of(arguments: Namespace) -> Progress:
    return Progress() if arguments.quiet else Progress.on_stderr()


def job(arguments: Namespace) -> int:
    from .. import jobs

    options = vars(arguments)
    outcome = jobs.do(arguments.command, options.get("file"), options, progress_of(arguments))
    print(as_text(outcome.blocks))
    return outcome.exit


def scan(arguments: Namespace) -> int:
    from .. import jobs
    from ..gate.revisions.scan import find_cause, over_releases

    (subject, *releases), options = arguments.subject, vars(arguments)
    baseline = None if releases else path(subject)
    with jobs.outputs_of(options).guarding([baseline]):
        request = jobs.Request.of(options, progress_of(arguments))
        plan = jobs.gate_plan(request.scope, baseline, options)
        plan = plan.only(request.scope.selected(plan.keys))
        workers = request.workers
        outcome = (
            over_releases(plan, workers, subject, releases)
            if releases
            else find_cause(plan, workers)
        )
    request.outputs.write(outcome.blocks)
    print(as_text(outcome.blocks))
    return outcome.exit


def run(arguments: Namespace) -> int:
    import pytest

    # The user's own pytest settings, conftest files and plugins stay out of it.
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    words = [str(BENCHMARKS), "-c", os.devnull, f"--rootdir={BENCHMARKS}", "--noconftest"]
    words += ["--import-mode=importlib", "-o", f"cache_dir={Path.cwd() / CACHE}"]
    words += ["--disable-plugin-autoload", "-p", "featbench.plugin.hooks"]
    words += ["-p", "pytest_benchmark.plugin", "--benchmark-columns=mean"]
    words += ["-p", "xdist.plugin"] * bool(find_spec("xdist"))
    for name, option in SETTINGS.items():
        if (given := getattr(arguments, name, None)) is not None:
            values = given if option.repeats else [given]
            words += [
                f"--featbench-{name}" + f"={value}" * bool(option.metavar) for value in values
            ]
    try:
        status = pytest.main([*words, *arguments.rest])
    except Exception as error:
        if type(error).__name__ != "PerformanceRegression":  # pytest-benchmark has printed it
            raise
        return Exit.REGRESSION
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print("No case matches the selection; `featbench list` shows the names.")
    return EXIT_CODES.get(status, status)
