"""A pool of worker processes, held to limits on time, memory and output.

Whatever a model does to its worker costs only its own case: that case is marked as broken, and the
next one gets a new worker.
"""

import gc
import importlib
import pickle
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

from ..core import privacy, provenance, usage
from ..core.case import SHARED, Case
from ..core.errors import Unavailable
from ..core.imports import resolve
from ..core.measure import attempt, owners_of
from ..core.result import Result
from .links import copy_on_write
from .memory import GB, usable_memory
from .pickling import dumps
from .stack import Stack
from .worker import Worker, WorkerFailure, WorkerTimeout

MAX_OUTPUT_BYTES = 16 * 2**20  # what one call may print
MAX_LEAK_BYTES = GB / 2
MAX_TIMEOUTS = 3  # after this many, a model's other cases are not tried
MAX_CRASH_FRAMES = 12
POLL_SECONDS = 0.1
POLLS_PER_CHILD_SCAN = 5  # listing a worker's children is too slow to do at every poll
FIT_SECONDS = 300  # the default limit for a fit on drawn or sampled rows
TABLE_SECONDS = 3_600  # the default limit for a fit on a whole table
LOADING_SECONDS = 900  # the limit for imports, and for reading a table

T = TypeVar("T")


@dataclass(frozen=True)
class WorkerSetup:
    """The stack, limits and data that every worker of a run is given."""

    stack: Stack
    fit_seconds: float | None  # the limit for one fit
    memory_bytes: float | None  # the limit for all of a machine's workers together
    shared: bytes  # a pickled mapping, which each worker adds to `SHARED`


class WorkerPool:
    """Gives each thread that calls it a worker process of its own, and supervises that process."""

    def __init__(self, setup: WorkerSetup) -> None:
        self._setup = setup
        self._memory_limit = setup.memory_bytes or usable_memory()
        self._closed = False
        self._timeouts: Counter[tuple[str, str]] = Counter()  # by suite and model
        self._workers: dict[int, Worker] = {}  # by thread
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)  # by thread

    def measure(self, case: Case) -> Result:
        """Fit and score a case in this thread's worker. If the worker fails, the case is broken."""
        thread = threading.get_ident()
        with self._locks[thread]:
            if self._timeouts[case.suite, case.model.name] >= MAX_TIMEOUTS:
                return case.result("broken", message=f"given up after {MAX_TIMEOUTS} timeouts")
            worker = self._worker()
            try:
                result = self._fit(worker, case)
            except WorkerFailure as failure:
                if isinstance(failure, WorkerTimeout):
                    self._timeouts[case.suite, case.model.name] += 1
                self.stop_worker(thread)
                return case.result("broken", message=str(failure), traceback=_crash_frames(worker))
            if _has_leaked(worker, worker.baseline_bytes):  # so that no later case is blamed
                self.stop_worker(thread)
            return result

    def prepare(self, case: Case) -> None:
        """Have this thread's worker load what a case needs. A fit of it will report any failure."""
        thread = threading.get_ident()
        with self._locks[thread], suppress(Exception):
            try:
                self._load(self._worker(), case)
            except WorkerFailure:
                self.stop_worker(thread)

    def call(self, function: Callable[[], T]) -> T:
        """Call a function on a table in this thread's worker, and return its result."""
        thread = threading.get_ident()
        with self._locks[thread]:
            try:
                call = partial(_call, dumps(function))
                return cast(T, self._supervise(self._worker(), call, LOADING_SECONDS))
            except WorkerFailure as failure:
                self.stop_worker(thread)
                raise Unavailable(f"reading or scoring the table failed: {failure}") from None

    def stop_worker(self, thread: int) -> None:
        """Stop this thread's worker, if it has one. Its next call starts another."""
        with self._locks[thread]:
            if worker := self._workers.pop(thread, None):
                worker.stop()

    def pause(self) -> None:
        """Drop the run's data, and stop each worker that a later run could not trust."""
        self._setup = replace(self._setup, shared=b"")
        for thread in list(self._locks):
            with self._locks[thread]:
                if (worker := self._workers.get(thread)) and not self._can_rest(worker):
                    self.stop_worker(thread)

    def _can_rest(self, worker: Worker) -> bool:
        """Have a worker forget the run. It may stay unless it has grown from rest to rest."""
        worker.is_initialised, worker.preloaded = False, set()
        try:
            has_only_installed_code = self._supervise(worker, _forget_the_run, LOADING_SECONDS)
        except WorkerFailure:
            return False
        worker.measure_memory(with_children=False)
        worker.resting_bytes = worker.resting_bytes or worker.memory_bytes
        return has_only_installed_code and not _has_leaked(worker, worker.resting_bytes)

    def resume(self, setup: WorkerSetup) -> None:
        """Begin another run with the workers that are still alive."""
        self._setup, self._timeouts = setup, Counter()
        for thread, worker in list(self._workers.items()):
            if not worker.is_alive():
                self.stop_worker(thread)

    def close(self) -> None:
        """Stop every worker. A busy one is stopped by its own thread, within one poll."""
        self._closed = True
        for thread in list(self._locks):
            self.stop_worker(thread)

    def _worker(self) -> Worker:
        """Return this thread's worker, starting it if need be."""
        thread = threading.get_ident()
        if self._closed:
            raise Unavailable("the run was stopped")
        if thread not in self._workers:
            self._workers[thread] = Worker(self._setup.stack)
        if not (worker := self._workers[thread]).is_initialised:
            try:
                self._supervise(worker, partial(_initialise, self._setup), LOADING_SECONDS)
                worker.is_initialised = True
            except (WorkerFailure, Unavailable) as error:
                self.stop_worker(thread)
                last_line = worker.output.decode(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(
                    f"a worker process could not start: {error}. {last_line}"
                ) from None
        return worker

    def _fit(self, worker: Worker, case: Case) -> Result:
        """Run a case within its time limit, and note how much memory the worker holds after it."""
        self._load(worker, case)
        result = self._supervise(worker, partial(attempt, case), self._time_limit(case))
        worker.measure_memory(with_children=False)
        if not worker.baseline_bytes:
            worker.baseline_bytes = worker.memory_bytes
        return result

    def _load(self, worker: Worker, case: Case) -> None:
        """Load in a call of its own, so that this does not count against the fit's time."""
        needs = (case.model.name, case.feature if case.source.own else None)
        if needs not in worker.preloaded:
            worker.preloaded.add(needs)
            worker.baseline_bytes = 0  # to be measured again after the next fit
            preload = partial(_preload, owners_of(case), dumps(case))
            self._supervise(worker, preload, max(self._time_limit(case), LOADING_SECONDS))

    def _time_limit(self, case: Case) -> float:
        default_seconds = FIT_SECONDS if case.rows else TABLE_SECONDS
        return (self._setup.fit_seconds or default_seconds) * len(case.model_seeds)

    def _supervise(self, worker: Worker, call: Callable[[], T], seconds: float) -> T:
        """Make a call in a worker, and raise WorkerFailure as soon as it breaks a limit."""
        deadline = time.monotonic() + seconds
        worker.send(dumps(call))
        polls = 0
        while True:
            finished = worker.wait(POLL_SECONDS)
            polls += 1
            if worker.output_bytes > MAX_OUTPUT_BYTES:
                megabytes = MAX_OUTPUT_BYTES // 2**20
                raise WorkerFailure(f"flooded its output with more than {megabytes} MB")
            if self._closed:
                raise WorkerFailure("the run was stopped")
            if finished:
                return cast(T, worker.reply())
            if time.monotonic() > deadline:
                raise WorkerTimeout(f"timed out after {seconds:g} s; --timeout sets the limit")
            worker.measure_memory(with_children=polls % POLLS_PER_CHILD_SCAN == 0)
            self._enforce_memory_limit(worker)

    def _enforce_memory_limit(self, worker: Worker) -> None:
        """Fail this worker if the pool is over its limit and this worker is the largest."""
        sizes = [other.memory_bytes for other in list(self._workers.values())]
        if sum(sizes) > self._memory_limit and worker.memory_bytes == max(sizes):
            raise WorkerFailure(
                f"ran out of memory: it held {worker.memory_bytes / GB:.1f} GB of the "
                f"{self._memory_limit / GB:.1f} GB for all workers; --memory sets the limit"
            )


def _has_leaked(worker: Worker, usual_bytes: int) -> bool:
    """Whether a worker has grown far beyond its usual size, as it does under Keras."""
    return worker.memory_bytes - usual_bytes > max(MAX_LEAK_BYTES, usual_bytes / 2)


def _crash_frames(worker: Worker) -> str:
    """Return only the stack frames in a worker's output. The rest may hold rows or secrets."""
    lines = worker.output.decode(errors="replace").splitlines()
    frames = [line for line in lines if line.startswith('  File "')]
    return privacy.without_secrets("\n".join(frames[:MAX_CRASH_FRAMES]))


def _initialise(setup: WorkerSetup) -> None:
    """Inside a new worker, protect the user's files, and load the shared data."""
    copy_on_write(setup.stack.links)
    with usage.charged_to(usage.EVERYONE):
        SHARED.update(pickle.loads(setup.shared))


def _forget_the_run() -> bool:
    """Inside a worker, drop the shared data, and tell whether it holds only installed code."""
    SHARED.clear()
    gc.unfreeze()
    return provenance.has_only_installed_modules()


def _call(pickled: bytes) -> object:
    """Inside a worker, call a function. What it imports is no part of any model's fit."""
    with usage.charged_to(usage.NOBODY):
        return pickle.loads(pickled)()


def _preload(owners: tuple[usage.Owner, usage.Owner], pickled: bytes) -> None:
    """Inside a worker, import and load what a case needs. Running it reports what fails here."""
    model, data = owners
    # The case is unpickled here, since that imports the classes of a model given as an object.
    with suppress(BaseException), usage.charged_to(model):
        case: Case = pickle.loads(pickled)
        with usage.charged_to(data):
            case.source.private()
        if case.model.framework:
            importlib.import_module(case.model.framework.module)
        if case.model.path:
            resolve(case.model.path)
    gc.freeze()  # otherwise every full collection walks all of a framework's objects again
