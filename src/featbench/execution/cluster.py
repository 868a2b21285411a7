"""Sending cases to a Dask cluster, where each thread supervises a worker as a local run does."""

import importlib.metadata
import multiprocessing
import platform
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any

from ..errors import BadInput
from ..measure.case import Case
from ..models.model import FRAMEWORKS
from ..store.results import Result
from .worker import Crew, Limits

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
IDLE_SECONDS = 60


class Cluster:
    def __init__(self, address: str, limits: Limits) -> None:
        try:
            from distributed import Client
        except ModuleNotFoundError:
            raise BadInput("a scheduler needs Dask: pip install 'featbench[dask]'") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._limits, self._run, self._order = limits, uuid.uuid4().hex, count()
        self._pending: dict[Any, Future[Result]] = {}
        self._closed = threading.Event()
        try:
            self._stack = self._common_stack(address)
        except BaseException:
            self._client.close()
            raise
        threading.Thread(target=self._watch, daemon=True).start()

    def _common_stack(self, address: str) -> dict[str, str]:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            stacks = self._client.run(_stack)
        except TimeoutError:
            raise BadInput(f"the Dask scheduler at {address} has no workers") from None
        except ImportError as error:
            raise BadInput(f"every Dask worker needs featbench installed: {error}") from None
        first: dict[str, str] = next(iter(stacks.values()))
        for worker, stack in stacks.items():
            _require_same(first, stack, f"the Dask worker at {worker}")
        return first

    def submit(self, case: Case) -> Future[Result]:
        task = self._client.submit(
            _run,
            self._run,
            self._limits,
            self._stack,
            lambda: case,  # opaque, or Dask would take the dataclass apart in search of futures
            key=f"featbench-{uuid.uuid4().hex}",
            priority=-next(self._order),
        )
        future: Future[Result] = Future()
        self._pending[task] = future
        task.add_done_callback(self._deliver)
        return future

    def _deliver(self, task: Any) -> None:
        try:
            self._settle(task, task.result())
        except BadInput as error:
            self._settle(task, error)
        except BaseException as error:
            self._settle(task, BadInput(f"the Dask cluster lost a case: {error!r}"))

    def _settle(self, task: Any, outcome: Result | BadInput) -> None:
        if (future := self._pending.pop(task, None)) is None:
            return
        if isinstance(outcome, Result):
            future.set_result(outcome)
        else:
            future.set_exception(outcome)

    def _watch(self) -> None:
        """Dask would wait for ever for a worker to come back."""
        while not self._closed.wait(1):
            try:
                self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except Exception:
                for task in list(self._pending):
                    self._settle(task, BadInput("the Dask cluster has no workers left"))

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # the cluster may be gone; idle workers then end by themselves
            self._client.cancel(list(self._pending))
            self._client.run(_dismiss, self._run)
        self._client.close()


# The rest runs on the cluster.

_crews: dict[str, Crew] = {}
_idle_timers: dict[tuple[str, int], threading.Timer] = {}


@cache
def _stack() -> dict[str, str]:
    stack = {"python": platform.python_version()}
    libraries = [name for framework in FRAMEWORKS for name in framework.distributions]
    for name in ("featbench", "numpy", "scipy", "pandas", *libraries):
        with suppress(importlib.metadata.PackageNotFoundError):
            stack[name] = importlib.metadata.version(name)
    return stack


def _require_same(expected: dict[str, str], found: dict[str, str], who: str) -> None:
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise BadInput(
                f"Dask workers differ: {who} has {name} {found.get(name, 'missing')}, "
                f"another has {expected.get(name, 'none')}"
            )


def _run(run: str, limits: Limits, stack: dict[str, str], case: Any) -> Result:
    _require_same(stack, _stack(), "one that joined later")
    multiprocessing.current_process().daemon = False  # a daemon may not start processes
    thread = threading.get_ident()
    if timer := _idle_timers.pop((run, thread), None):
        timer.cancel()
        timer.join()
    crew = _crews.setdefault(run, Crew(limits))
    try:
        return crew.run(case())
    finally:
        # A client that was killed never says that it is done.
        timer = _idle_timers[run, thread] = threading.Timer(IDLE_SECONDS, crew.release, [thread])
        timer.daemon = True
        timer.start()


def _dismiss(run: str) -> None:
    if crew := _crews.pop(run, None):
        crew.dismiss()
