"""What a `Runner` hands its work to, and the two ways of doing that work on this machine."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

from ..core import usage
from ..core.case import SHARED, Case
from ..core.measure import attempt
from ..core.result import Result
from .pool import WorkerPool, WorkerSetup
from .stack import Stack

T = TypeVar("T")
ErrorHandler: TypeAlias = Callable[[BaseException], None]


class Executor(Protocol):
    """A place where cases are fitted."""

    slots: int  # how many cases to keep submitted at once

    def submit(self, case: Case) -> Future[Result]:
        """Start fitting and scoring a case."""

    def call(self, function: Callable[[], T]) -> T:
        """Call a function where the cases run, and wait for its result."""

    def close(self) -> None:
        """Drop any unfinished work, and stop the workers."""


class ProcessExecutor:
    """Fits in local worker processes, each of which is supervised by a thread."""

    def __init__(self, jobs: int, setup: WorkerSetup) -> None:
        self.slots = jobs + 1  # one case waits, so that a worker that finishes is never idle
        self._pool = WorkerPool(setup)
        self._latest: Case | None = None
        # A new thread prepares before it takes any work, so that no fit waits for a cold worker.
        self._threads = ThreadPoolExecutor(jobs, "featbench", self._prepare_for_latest)

    def submit(self, case: Case) -> Future[Result]:
        self._latest = case
        return self._threads.submit(self._pool.measure, case)

    def prepare(self, case: Case) -> None:
        """Have an idle worker load what this case needs, without waiting for it."""
        self._latest = case
        self._threads.submit(self._pool.prepare, case)

    def _prepare_for_latest(self) -> None:
        if case := self._latest:
            self._pool.prepare(case)

    def pause(self) -> None:
        self._latest = None
        self._pool.pause()

    def resume(self, setup: WorkerSetup) -> None:
        self._pool.resume(setup)

    def call(self, function: Callable[[], T]) -> T:
        return self._threads.submit(lambda: self._pool.call(function)).result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()
        self._threads.shutdown()


class InlineExecutor:
    """Fits in the calling process, for debuggers and for pytest-xdist's own workers."""

    slots = 1

    def __init__(
        self, stack: Stack, shared: Mapping[str, object], on_error: ErrorHandler | None
    ) -> None:
        self._stack, self._shared, self._on_error = stack, shared, on_error
        SHARED.update(shared)

    def submit(self, case: Case) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(self.call(partial(attempt, case, self._on_error)))
        return future

    def call(self, function: Callable[[], T]) -> T:
        with self._stack.activated(), usage.charged_to(usage.NOBODY):
            return function()

    def close(self) -> None:
        for token in self._shared:
            del SHARED[token]
