"""`featbench run`: run the paper's grid. This is the only command that starts pytest."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import pytest

from ..core.errors import Exit
from ..options import SETTINGS
from ..paper.paths import BENCHMARKS

CACHE = Path(".pytest_cache", "featbench")
# pytest's exit codes that differ from ours.
EXIT_CODES: dict[int, int] = {
    pytest.ExitCode.INTERRUPTED: 130,
    pytest.ExitCode.INTERNAL_ERROR: Exit.NOT_MEASURED,
    pytest.ExitCode.USAGE_ERROR: Exit.BAD_USAGE,
    pytest.ExitCode.NO_TESTS_COLLECTED: Exit.NOT_MEASURED,
}


def run(arguments: Namespace) -> int:
    """Run the installed benchmarks, without the user's own pytest settings and plugins."""
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    try:
        status = pytest.main([*_isolated_run(), *_plugin_options(arguments), *arguments.for_pytest])
    except Exception as error:
        if type(error).__name__ != "PerformanceRegression":
            raise
        return Exit.REGRESSION  # pytest-benchmark has already printed the details
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print("No case matches the selection; `featbench list` shows the names.")
    return EXIT_CODES.get(status, status)


def _isolated_run() -> list[str]:
    """Return pytest's arguments for a run with no settings, conftest files or other plugins."""
    words = [str(BENCHMARKS), "-c", os.devnull, f"--rootdir={BENCHMARKS}", "--noconftest"]
    words += ["--import-mode=importlib", "-o", f"cache_dir={Path.cwd() / CACHE}"]
    words += ["--disable-plugin-autoload", "-p", "featbench.plugin.hooks"]
    words += ["-p", "pytest_benchmark.plugin", "--benchmark-columns=mean"]
    if find_spec("xdist"):
        words += ["-p", "xdist.plugin"]
    return words


def _plugin_options(arguments: Namespace) -> list[str]:
    """Turn each of the command's options into the plugin's, as --seed into --featbench-seed."""
    words = []
    for name, option in SETTINGS.items():
        given = getattr(arguments, name, None)
        if given is None:
            continue
        if option.is_flag:
            words.append(f"--featbench-{name}")
        else:
            values = given if option.repeatable else [given]
            words += [f"--featbench-{name}={value}" for value in values]
    return words
