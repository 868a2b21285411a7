"""The commands that train. Each is a pytest run of the installed benchmarks."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import pytest

from ..judge.comparison import Exit
from ..paths import BENCHMARKS

JOB_OPTIONS = {"record": "record", "check": "baseline", "accept": "accept"}
EXIT_CODES: dict[int, int] = {
    pytest.ExitCode.INTERRUPTED: 130,
    pytest.ExitCode.USAGE_ERROR: Exit.BAD_USAGE,
    pytest.ExitCode.INTERNAL_ERROR: Exit.NOT_MEASURED,
    pytest.ExitCode.NO_TESTS_COLLECTED: Exit.NOT_MEASURED,
}


def train(arguments: Namespace) -> int:
    # The user's own pytest settings, conftest files and plugins stay out of it.
    options = [
        *(str(BENCHMARKS), "-c", os.devnull, f"--rootdir={BENCHMARKS}", "--noconftest"),
        *("--import-mode=importlib", "--disable-plugin-autoload", "-p", "featbench.plugin.hooks"),
        *("-o", f"cache_dir={Path.cwd() / '.pytest_cache' / 'featbench'}"),
        *("-p", "pytest_benchmark.plugin", "--benchmark-columns=mean"),
        *(("-p", "xdist.plugin") if find_spec("xdist") else ()),
    ]
    if arguments.command != "run":
        job = JOB_OPTIONS.get(arguments.command)
        options.append(
            f"--featbench-{job}={arguments.file}" if job else f"--featbench-{arguments.command}"
        )
        options += ["-q", "--tb=no", "-rN"]  # the summary groups the failures by cause
    try:
        status = pytest.main([*options, *arguments.forwarded])
    except Exception as error:
        if type(error).__name__ != "PerformanceRegression":  # pytest-benchmark has printed it
            raise
        return Exit.REGRESSION
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print("No case matches the selection; `featbench list` shows the names.")
    return EXIT_CODES.get(status, status)
