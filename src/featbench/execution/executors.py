"""Executors take a case and give a future of its result."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import loky

from ..errors import require_between
from ..measure.case import Case
from ..measure.evaluation import attempt
from ..store import files, results
from ..store.results import Key, Result
from . import child
from .worker import GB, Crew, Limits, usable_memory

MAX_JOBS = 512
WORKER_BYTES = 1.5 * GB  # a TensorFlow worker, with room to spare


class Executor(Protocol):
    def submit(self, case: Case) -> Future[Result]: ...
    def close(self) -> None: ...


def default_jobs(memory: float | None = None) -> int:
    """One worker per core that this process may use, as far as memory allows."""
    return max(1, min(int(loky.cpu_count()), int((memory or usable_memory()) // WORKER_BYTES)))


class Local:
    """Worker processes on this machine. Cases start in the order of submission."""

    def __init__(self, jobs: int | None, limits: Limits) -> None:
        self.jobs = default_jobs(limits.memory) if jobs is None else jobs
        require_between("the number of jobs", self.jobs, 1, MAX_JOBS)
        self._crew = Crew(limits)
        self._threads = ThreadPoolExecutor(self.jobs, "featbench")

    def submit(self, case: Case) -> Future[Result]:
        return self._threads.submit(self._crew.run, case)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._crew.dismiss()
        self._threads.shutdown()


class Inline:
    """Fits in the calling process, for debuggers and for pytest-xdist's own workers.

    Processes that name the same `shared` folder fit each case once between them.
    """

    def __init__(self, shared: Path | None = None) -> None:
        self.errors: dict[Key, BaseException] = {}
        self._shared = shared
        self._outer_environment = {name: os.environ.get(name) for name in child.environment()}
        os.environ.update(child.environment())

    def submit(self, case: Case) -> Future[Result]:
        future: Future[Result] = Future()
        if self._shared is None or case.suite != "paper":
            future.set_result(self._fit(case))
            return future
        path = self._shared / f"featbench-{case.key.id}.json"
        with files.locked(path):
            if not path.exists():
                results.write(path, [self._fit(case)])
        future.set_result(results.read(path).cases[0])
        return future

    def _fit(self, case: Case) -> Result:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            return attempt(case, lambda error: self.errors.update({case.key: error}))

    def close(self) -> None:
        for name, value in self._outer_environment.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
