"""The commands that train. Each is a pytest run of the installed benchmarks."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import pytest

from ..judge.comparison import Exit
from ..paths import BENCHMARKS

CACHE = Path(".pytest_cache", "featbench")
FILE_OPTIONS = {"record": "record", "check": "baseline", "accept": "accept"}
EXIT_CODES: dict[int, int] = {
    pytest.ExitCode.INTERRUPTED: 130,
    pytest.ExitCode.USAGE_ERROR: Exit.BAD_USAGE,
    pytest.ExitCode.INTERNAL_ERROR: Exit.NOT_MEASURED,
    pytest.ExitCode.NO_TESTS_COLLECTED: Exit.NOT_MEASURED,
}


def train(arguments: Namespace) -> int:
    command = arguments.command
    # The user's own pytest settings, conftest files and plugins stay out of it.
    options = [str(BENCHMARKS), "-c", os.devnull, f"--rootdir={BENCHMARKS}", "--noconftest"]
    options += ["--import-mode=importlib", "-o", f"cache_dir={Path.cwd() / CACHE}"]
    options += ["--disable-plugin-autoload", "-p", "featbench.plugin.hooks"]
    if find_spec("xdist"):
        options += ["-p", "xdist.plugin"]
    if command in ("run", "calibrate"):
        options += ["-p", "pytest_benchmark.plugin", "--benchmark-columns=mean"]
    if command in FILE_OPTIONS:
        options.append(f"--featbench-{FILE_OPTIONS[command]}={arguments.file}")
    elif command != "run":
        options.append(f"--featbench-{command}")
    if command != "run":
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
