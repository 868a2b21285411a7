"""The entry point of the pytest plugin, which loads in every pytest run.

It adds the options and the marker, and imports the rest of featbench only if a run uses them.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from ..options import JOBS, SETTINGS

if TYPE_CHECKING:
    from .session import Session

SESSION_PLUGIN = "featbench-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("featbench")
    for name, option in (SETTINGS | JOBS).items():
        group.addoption(f"--featbench-{name}", **option.argparse_keywords())


def _has_job(config: pytest.Config) -> bool:
    """Whether this run is to record, check, accept, study or calibrate."""
    return any(config.getoption(f"--featbench-{name}") for name in JOBS)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    """Turn pytest-xdist off for a job, and take its -n as the number of our own workers.

    Verdicts and baselines need all the results in one process.
    """
    if _has_job(config) and (workers := config.getoption("numprocesses", None)):
        config.option.numprocesses = 0
        if isinstance(workers, int) and config.option.featbench_jobs is None:
            config.option.featbench_jobs = workers
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "featbench(suite): parametrise a test with featbench cases")
    if any(config.getoption(f"--featbench-{name}") is not None for name in SETTINGS | JOBS):
        _session(config)
    uses_xdist = config.getoption("dist", "no") != "no"
    if uses_xdist and not hasattr(config, "workerinput"):  # this is its controller
        config.pluginmanager.register(_XdistListener(config))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("featbench"):
        _session(metafunc.config).parametrize(metafunc, marker)


def _session(config: pytest.Config) -> Session:
    """Return this run's Session, making and registering it on first use."""
    session: Session | None = config.pluginmanager.get_plugin(SESSION_PLUGIN)
    if session is None:
        from .session import Session

        session = Session(config)
        config.pluginmanager.register(session, SESSION_PLUGIN)
    return session


class _XdistListener:
    """Gathers results from test reports in pytest-xdist's controller, which runs no test itself."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if results := getattr(report, "featbench_results", None):
            _session(self.config).receive_xdist_results(results)
