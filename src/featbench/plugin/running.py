"""Where a pytest run's fits happen, and how it shows that they are happening."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from ..errors import BadInput
from ..execution.executors import Executor, Inline, Local
from ..execution.schedule import Task
from ..execution.worker import GB, Limits
from ..suites.request import Request

QUIET_SECONDS = 15


def is_xdist_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def executor_for(config: pytest.Config, request: Request) -> Executor:
    limits = Limits(request.timeout or Limits.seconds, request.memory and request.memory * GB)
    if request.scheduler:
        from ..execution.cluster import Cluster

        if is_xdist_worker(config):
            raise BadInput("--featbench-scheduler already runs in parallel; leave out -n")
        return Cluster(request.scheduler, limits)
    if is_xdist_worker(config):
        own_folder = config.option.basetemp  # xdist's local workers share its parent
        return Inline(Path(own_folder).parent if own_folder else None)
    if request.jobs == 0 or config.getoption("usepdb", False) or config.getoption("trace", False):
        return Inline()
    return Local(request.jobs, limits)


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """So that a CI system's polite stop keeps the finished cases, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


class Heartbeat:
    """Prints a count of fits when pytest's own progress has stood still for a while."""

    def __init__(self, config: pytest.Config, tasks: Sequence[Task]) -> None:
        self._plugins, self._tasks = config.pluginmanager, tasks
        self._started = self._last = time.monotonic()

    def reset(self) -> None:
        self._last = time.monotonic()

    def tick(self) -> None:
        if time.monotonic() - self._last < QUIET_SECONDS:
            return
        self.reset()
        terminal, capture = map(self._plugins.get_plugin, ("terminalreporter", "capturemanager"))
        if terminal and capture:
            done = sum(len(task.results) for task in self._tasks)
            due = sum(task.submitted for task in self._tasks)
            with capture.global_and_fixture_disabled():
                elapsed = self._last - self._started
                terminal.write_line(f"[{done:,} of {due:,} queued fits done after {elapsed:.0f} s]")
                terminal.flush()
