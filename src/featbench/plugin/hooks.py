"""The entry point. It adds options and a marker, and loads the rest only for runs that use them."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from ..options import JOBS, SETTINGS

if TYPE_CHECKING:
    from .session import Session

SESSION = "featbench-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("featbench")
    for name, option in (SETTINGS | JOBS).items():
        group.addoption(f"--featbench-{name}", **option.details)


def _has_job(config: pytest.Config) -> bool:
    return any(config.getoption(f"--featbench-{name}") for name in JOBS)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    """Verdicts and baselines need all cases in one process, so there -n means worker count."""
    if _has_job(config) and (workers := config.getoption("numprocesses", None)):
        config.option.numprocesses = 0
        if isinstance(workers, int) and config.option.featbench_jobs is None:
            config.option.featbench_jobs = workers
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "featbench(suite): parametrise a test with featbench cases")
    if any(config.getoption(f"--featbench-{name}") is not None for name in SETTINGS | JOBS):
        _session(config)
    if config.getoption("dist", "no") != "no" and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_XdistListener(config))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("featbench"):
        _session(metafunc.config).parametrize(metafunc, marker)


def _session(config: pytest.Config) -> Session:
    session: Session | None = config.pluginmanager.get_plugin(SESSION)
    if session is None:
        from .session import Session

        session = Session(config)
        config.pluginmanager.register(session, SESSION)
    return session


class _XdistListener:
    """pytest-xdist's controller collects nothing, so it learns of cases from their reports."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if results := getattr(report, "featbench_results", None):
            _session(self.config).receive(results)
