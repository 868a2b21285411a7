"""One supervised process. Whatever a model does to it costs only that model's case."""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil
from loky.backend import get_context

from ..errors import BadInput
from ..measure.case import Case
from ..store.results import Result
from . import child, pickling

GB = 2**30
MAX_OUTPUT = 16 * 2**20
MAX_LEAK = GB / 2
POLL_SECONDS = 0.1
IMPORT_SECONDS = 120
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    seconds: float = 300  # for one fit
    memory: float | None = None  # bytes, for all of a machine's workers together


def usable_memory() -> float:
    """Most of what is free now, within a container's limit."""
    memory = psutil.virtual_memory()
    amounts = [max(memory.available, memory.total / 2)]  # some systems report little as free
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            amounts.append(int(Path(path).read_text()))
    return 0.8 * min(amounts)


class Fault(Exception):
    pass


class Crew:
    """A worker for each thread that calls `run`, all sharing one memory budget."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.memory = limits.memory or usable_memory()
        self.workers: dict[int, Worker] = {}
        self.dismissed = False
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def run(self, case: Case) -> Result:
        thread = threading.get_ident()
        with self._locks[thread]:
            return self._run(case, thread)

    def _run(self, case: Case, thread: int) -> Result:
        try:
            pickled = pickling.dumps(case)
        except Exception as error:
            raise BadInput(f"{case.key.id} cannot be sent to a worker: {error}") from None
        if self.dismissed:
            return case.result("broken", message="the run was stopped")
        worker = self.workers[thread] = self.workers.get(thread) or Worker()
        seconds = self.limits.seconds * len(case.model_seeds)
        try:
            needs = (case.model.name, *case.imports)
            first_of_its_kind = needs not in worker.prepared
            if first_of_its_kind:  # imports do not count against the fit's time
                worker.prepared.add(needs)
                self._supervise(worker, child.prepare, pickled, max(seconds, IMPORT_SECONDS))
            result = self._supervise(worker, child.run, pickled, seconds)
        except Fault as fault:
            output = worker.last_output()
            self.release(thread)
            return case.result("broken", message=str(fault), traceback=output)
        worker.weigh()
        if first_of_its_kind:
            worker.settled_size = worker.size
        if worker.size > worker.settled_size + MAX_LEAK:
            self.release(thread)  # so that a leak, such as Keras's, is not blamed on a later case
        return result

    def _supervise(
        self, worker: "Worker", work: Callable[[bytes], T], case: bytes, seconds: float
    ) -> T:
        deadline = time.monotonic() + seconds
        worker.ask(work, case)
        while True:
            answered = worker.wait(POLL_SECONDS)
            if worker.output_size() > MAX_OUTPUT:
                raise Fault(f"flooded its output with more than {MAX_OUTPUT // 2**20} MB")
            if self.dismissed:
                raise Fault("the run was stopped")
            if answered:
                answer: T = worker.answer()
                return answer
            if time.monotonic() > deadline:
                raise Fault(f"timed out after {seconds:g} s (--featbench-timeout)")
            worker.weigh()
            sizes = [other.size for other in list(self.workers.values())]
            if sum(sizes) > self.memory and worker.size == max(sizes):
                raise Fault(
                    f"ran out of memory: it held {worker.size / GB:.1f} GB of the "
                    f"{self.memory / GB:.1f} GB for all workers (--featbench-memory)"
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


class Worker:
    """A bare process, not a pool: a pool cannot time out, weigh or replace just one member.

    loky's start method is spawn without importing `__main__`, so users need no main guard.
    """

    def __init__(self) -> None:
        self.size = 0  # in bytes, when last weighed
        self.settled_size = 0
        self.prepared: set[tuple[str, ...]] = set()
        descriptor, output = tempfile.mkstemp(prefix="featbench-")
        self._output = os.fdopen(descriptor, "r+b", buffering=0)
        self._connection, theirs = multiprocessing.Pipe()
        self._process = get_context("loky").Process(
            target=child.serve, args=(theirs, output, os.getpid()), env=child.environment()
        )
        self._process.start()
        theirs.close()
        self._status = psutil.Process(self._process.pid)

    def ask(self, work: Callable[[bytes], object], case: bytes) -> None:
        self._output.truncate(0)
        with suppress(OSError):  # if it has died, `answer` says how
            self._connection.send((work, case))

    def wait(self, seconds: float) -> bool:
        return self._connection.poll(seconds) or not self._process.is_alive()

    def answer(self) -> Any:
        with suppress(EOFError, OSError):
            if self._connection.poll():
                if isinstance(answer := self._connection.recv(), BadInput):
                    raise answer
                return answer
        self._process.join(5)
        raise Fault(f"the worker process died with {_ending(self._process.exitcode or 0)}")

    def weigh(self) -> None:
        with suppress(psutil.Error):
            self.size = self._status.memory_info().rss

    def output_size(self) -> int:
        return os.fstat(self._output.fileno()).st_size

    def last_output(self) -> str:
        self._output.seek(max(0, self.output_size() - 20_000))
        text = self._output.read(20_000).decode(errors="replace")
        return text.partition("\nExtension modules:")[0][-4_000:]

    def stop(self) -> None:
        family = [self._status]
        with suppress(psutil.Error):
            family += self._status.children(recursive=True)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self._process.join()
        self._connection.close()
        self._output.close()


def _ending(code: int) -> str:
    if code >= 0:
        return f"exit code {code}"
    name = signal.Signals(-code).name
    return f"{name}, which often means that memory ran out" if name == "SIGKILL" else name
