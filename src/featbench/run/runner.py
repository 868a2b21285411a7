"""From cases to results, wherever the fits happen."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar

from ..core.case import SHARED, Case
from ..core.errors import BadInput, require_between
from ..core.measure import attempt
from ..core.result import Result
from . import pickling
from .pool import GB, WorkerPool, WorkerSetup, usable_memory
from .progress import Progress
from .stack import Stack

MAX_JOBS = 512
WORKER_BYTES = 1.5 * GB  # a TensorFlow worker, with room to spare

T = TypeVar("T")
Work = Case | Callable[[], Any]


@dataclass(frozen=True)
class Workers:
    """Where and under what limits to fit. docs/workers.md explains each."""

    jobs: int | None = None
    timeout: float | None = None
    memory: float | None = None  # in GB
    scheduler: str | None = None
    require: bool = False
    debug: bool = False  # fit in this process, and open the debugger where a model fails
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.jobs is not None:
            require_between("the number of jobs", self.jobs, -1, MAX_JOBS)
        for name, value in (("timeout", self.timeout), ("memory", self.memory)):
            if value is not None and not 0.1 <= value <= 1e6:
                raise BadInput(f"--{name} is {value:g}, should be from 0.1 to 1,000,000")


class Executor(Protocol):
    slots: int  # how much work to have under way

    def submit(self, work: Work) -> Future[Any]: ...
    def close(self) -> None: ...


def default_jobs(memory: float | None = None) -> int:
    """One worker per core that this process may use, as far as memory allows."""
    from joblib import cpu_count

    return max(1, min(int(cpu_count()), int((memory or usable_memory()) // WORKER_BYTES)))


class _Local:
    def __init__(self, jobs: int, orders: WorkerSetup) -> None:
        self.slots = jobs + 1
        self._crew, self._threads = WorkerPool(orders), ThreadPoolExecutor(jobs, "featbench")

    def submit(self, work: Work) -> Future[Any]:
        return self._threads.submit(self._crew.do, work)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._crew.dismiss()
        self._threads.shutdown()


class _Inline:
    """Fits in the calling process, for debuggers and for pytest-xdist's own workers."""

    slots = 1

    def __init__(self, stack: Stack, shared: Mapping[str, Any], on_error: Any) -> None:
        self._stack, self._shared, self._on_error = stack, shared, on_error
        SHARED.update(shared)

    def submit(self, work: Work) -> Future[Any]:
        future: Future[Any] = Future()
        with self._stack.entered():
            future.set_result(attempt(work, self._on_error) if isinstance(work, Case) else work())
        return future

    def close(self) -> None:
        for token in self._shared:
            del SHARED[token]


class Runner:
    """Workers start when first needed, and stop when the `with` block ends."""

    def __init__(
        self,
        workers: Workers,
        stack: Stack = Stack(),  # noqa: B008
        shared: Mapping[str, Any] | None = None,
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        self.workers, self.progress = workers, workers.progress
        self.results: list[Result] = []  # all that have arrived, without their rows' errors
        self._stack, self._shared = stack, shared or {}
        self._on_error = on_error or (_debug if workers.debug else None)
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        executor, self._executor = self._executor, None
        self.progress.close()
        if executor:
            executor.close()

    @property
    def inline(self) -> bool:
        return self.workers.jobs == 0 or self.workers.debug

    def _started(self) -> Executor:
        if self._executor is None:
            workers, memory = self.workers, self.workers.memory and self.workers.memory * GB
            if self.inline and not workers.scheduler:
                self._executor = _Inline(self._stack, self._shared, self._on_error)
                return self._executor
            orders = WorkerSetup(self._stack, workers.timeout, memory, pickling.dumps(self._shared))
            if workers.scheduler:
                from .cluster import Cluster

                self._executor = Cluster(workers.scheduler, orders)
            else:
                jobs = default_jobs(memory) if workers.jobs in (None, -1) else workers.jobs
                self._executor = _Local(jobs, orders)
        return self._executor

    def call(self, function: Callable[[], T]) -> T:
        answer: T = self._started().submit(function).result()
        return answer

    def run(
        self,
        cases: Iterable[Case],
        then: Callable[[Result], Iterable[Case]] = lambda result: (),
        fits_each: int = 1,
    ) -> Iterator[Result]:
        """Results as they arrive. `then` gives the cases that each calls for, which go next.

        `fits_each` is how many fits each of `cases` is expected to lead to, for the progress.
        """
        waiting = deque((case, fits_each) for case in cases)
        running: dict[Future[Result], tuple[Case, int]] = {}
        finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
        done, total = 0, fits_each * len(waiting)
        spent, needed = 0.0, sum(case.cost * expected for case, expected in waiting)
        while waiting or running:
            executor = self._started()
            while waiting and len(running) < executor.slots:
                future = executor.submit(waiting[0][0])
                running[future] = waiting.popleft()
                future.add_done_callback(finished.put)
            self.progress.update(spent, needed, f"{done:,} of {total:,} fits")
            try:
                future = finished.get(timeout=0.5)
            except queue.Empty:
                continue
            result, (case, expected) = future.result(), running.pop(future)
            if result.status == "skipped" and self.workers.require:
                raise BadInput(f"{result.message} (--require)")
            self.results.append(result.but(errors=None, tested=None))
            following = list(then(result))
            waiting.extendleft((more, 1) for more in reversed(following))
            done, total = done + 1, total + len(following) + 1 - expected
            spent += case.cost
            needed += sum(more.cost for more in following) - case.cost * (expected - 1)
            yield result


def on_seeds(cases: Iterable[Case], seeds: list[int], runner: Runner) -> Iterator[Result]:
    """Each case on its first seed, and on the others only if that gives a score."""
    by_key = {case.key: case for case in cases}

    def others(result: Result) -> list[Case]:
        if result.status == "refused":
            raise BadInput(result.message)
        more = result.measured and result.seed == seeds[0]
        return [replace(by_key[result.key], seed=seed) for seed in seeds[1:] if more]

    return runner.run(
        [replace(case, seed=seeds[0]) for case in by_key.values()], others, len(seeds)
    )


def in_order(cases: Iterable[Case]) -> list[Case]:
    """Longest first, after one case of each of the user's own, to find a fault soon."""
    longest = sorted(cases, key=lambda case: -case.cost)
    scouts = {(c.model.name, c.source.own and c.feature): c for c in longest[::-1] if c.own}
    first = set(scouts.values())
    return sorted(longest, key=lambda case: case not in first)


def _debug(error: BaseException) -> None:
    import pdb

    print(f"{type(error).__name__}: {error}")
    pdb.post_mortem(error.__traceback__)
