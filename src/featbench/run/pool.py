"""Workers under shared limits. Whatever a model does to its worker costs only its own case."""

import gc
import importlib
import itertools
import pickle
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from ..core import privacy, provenance
from ..core.case import SHARED, Case
from ..core.errors import Unavailable
from ..core.imports import resolve
from ..core.measure import attempt
from ..core.result import Result
from .pickling import dumps
from .stack import Stack
from .worker import Fault, Worker

GB = 2**30
MAX_OUTPUT = 16 * 2**20
MAX_LEAK = GB / 2
POLL_SECONDS, POLLS_PER_CENSUS = 0.1, 5
FIT_SECONDS, TABLE_SECONDS, LOADING_SECONDS = 300, 3_600, 900
MOST_TIMEOUTS = 3
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class WorkerSetup:
    """What every worker of a run is given."""

    stack: Stack
    seconds: float | None  # for one fit
    memory: float | None  # bytes, for all of a machine's workers together
    shared: bytes  # pickled, for `SHARED`


def usable_memory() -> float:
    """Most of what is free now, within a container's limit."""
    memory = psutil.virtual_memory()
    amounts = [max(memory.available, memory.total / 2)]  # some systems report little as free
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            amounts.append(int(Path(path).read_text()))
    return 0.8 * min(amounts)


def _receive(shared: bytes) -> None:
    provenance.watch_opened_files()
    SHARED.update(pickle.loads(shared))


def _prepare(case: Case) -> None:
    """Import and load what the case needs. Running it will report whatever fails here."""
    with suppress(BaseException):
        case.source.private()
        if case.model.framework:
            importlib.import_module(case.model.framework.module)
        if case.model.path:
            resolve(case.model.path)
    gc.freeze()  # otherwise every full collection walks all of a framework's objects again


class WorkerPool:
    """A worker for each thread that calls it."""

    def __init__(self, orders: WorkerSetup) -> None:
        self.orders, self.memory = orders, orders.memory or usable_memory()
        self.workers: dict[int, Worker] = {}
        self.dismissed = False
        self._timeouts: Counter[str] = Counter()
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def do(self, work: Case | Callable[[], Any]) -> Any:
        with self._locks[threading.get_ident()]:
            if isinstance(work, Case):
                return self._measure(work)
            try:
                return self._call(self._worker(), work, LOADING_SECONDS)
            except Fault as fault:
                self.release(threading.get_ident())
                raise Unavailable(f"reading the table failed: {fault}") from None

    def _worker(self) -> Worker:
        thread = threading.get_ident()
        if self.dismissed:
            raise Unavailable("the run was stopped")
        if thread not in self.workers:
            worker = self.workers[thread] = Worker(self.orders.stack)
            try:
                self._call(worker, partial(_receive, self.orders.shared), LOADING_SECONDS)
            except (Fault, Unavailable) as fault:
                self.release(thread)
                last = worker.output.decode(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(f"a worker process could not start: {fault}. {last}") from None
        return self.workers[thread]

    def _measure(self, case: Case) -> Result:
        if self._timeouts[case.model.name] >= MOST_TIMEOUTS:
            return case.result("broken", message=f"given up after {MOST_TIMEOUTS} timeouts")
        worker, needs = self._worker(), (case.model.name, case.source.own and case.feature)
        first_of_its_kind = needs not in worker.prepared
        default = FIT_SECONDS if case.rows else TABLE_SECONDS
        seconds = (self.orders.seconds or default) * len(case.model_seeds)
        try:
            if first_of_its_kind:  # imports and loading do not count against the fit's time
                worker.prepared.add(needs)
                self._call(worker, partial(_prepare, case), max(seconds, LOADING_SECONDS))
            result: Result = self._call(worker, partial(attempt, case), seconds)
        except Fault as fault:
            self._timeouts[case.model.name] += str(fault).startswith("timed out")
            self.release(threading.get_ident())
            # Only the crash's own frames: what the model printed may hold rows or secrets.
            lines = worker.output.decode(errors="replace").splitlines()
            frames = [line for line in lines if line.startswith('  File "')][:12]
            trace = privacy.without_secrets("\n".join(frames))
            return case.result("broken", message=str(fault), traceback=trace)
        worker.weigh(with_children=False)
        if first_of_its_kind:
            worker.settled_size = worker.size
        if worker.size > worker.settled_size + max(MAX_LEAK, worker.settled_size / 2):
            # So that a leak, such as Keras's, is not blamed on a later case.
            self.release(threading.get_ident())
        return result

    def _call(self, worker: Worker, call: Callable[[], Any], seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        worker.ask(dumps(call))
        for poll in itertools.count(1):
            answered = worker.wait(POLL_SECONDS)
            if worker.output_size > MAX_OUTPUT:
                raise Fault(f"flooded its output with more than {MAX_OUTPUT // 2**20} MB")
            if self.dismissed:
                raise Fault("the run was stopped")
            if answered:
                return worker.answer()
            if time.monotonic() > deadline:
                raise Fault(f"timed out after {seconds:g} s; --timeout sets the limit")
            worker.weigh(with_children=poll % POLLS_PER_CENSUS == 0)
            sizes = [other.size for other in list(self.workers.values())]
            if sum(sizes) > self.memory and worker.size == max(sizes):
                raise Fault(
                    f"ran out of memory: it held {worker.size / GB:.1f} GB of the "
                    f"{self.memory / GB:.1f} GB for all workers; --memory sets the limit"
                )

    def release(self, thread: int) -> None:
        with self._locks[thread]:
            if worker := self.workers.pop(thread, None):
                worker.stop()

    def dismiss(self) -> None:
        """A busy worker is stopped by its own thread, within one poll."""
        self.dismissed = True
        for thread in list(self._locks):
            self.release(thread)
