"""One supervised process. Whatever a model does to it costs only that model's case."""

import os
import re
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from loky import ProcessPoolExecutor

from ..errors import BadInput
from ..measure.case import Case
from ..store.results import Result
from . import child, pickling

GB = 2**30
MAX_OUTPUT = 16 * 2**20
POLL_SECONDS = 0.1
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Limits:
    seconds: float = 300  # for one fit
    memory: float | None = None  # bytes, for all of a machine's workers together


def usable_memory() -> float:
    """Most of what is free now, within a container's limit."""
    amounts = [psutil.virtual_memory().available]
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

    def run(self, case: Case) -> Result:
        thread = threading.get_ident()
        try:
            pickled = pickling.dumps(case)
        except Exception as error:
            raise BadInput(f"{case.key.id} cannot be sent to a worker: {error}") from None
        if self.dismissed:
            return case.result("broken", message="the run was stopped")
        worker = self.workers[thread] = self.workers.get(thread) or Worker()
        seconds = self.limits.seconds * len(case.model_seeds)
        try:
            return self._supervise(worker, worker.submit(pickled), seconds)
        except BadInput:
            raise
        except Exception as error:
            output = worker.last_output()
            self.workers.pop(thread, None)
            worker.stop()
            return case.result("broken", message=_cause(error), traceback=output)

    def _supervise(self, worker: "Worker", future: Future[Result], seconds: float) -> Result:
        deadline = time.monotonic() + seconds
        while True:
            done = wait([future], POLL_SECONDS).done
            if worker.output_size() > MAX_OUTPUT:
                raise Fault(f"flooded its output with more than {MAX_OUTPUT // 2**20} MB")
            if done:
                return future.result()
            if self.dismissed:
                raise Fault("the run was stopped")
            if time.monotonic() > deadline:
                raise Fault(f"timed out after {seconds:g} s (--featbench-timeout)")
            worker.weigh()
            sizes = [other.bytes for other in list(self.workers.values())]
            if sum(sizes) > self.memory and worker.bytes == max(sizes):
                raise Fault(
                    f"ran out of memory: it held {worker.bytes / GB:.1f} GB of the "
                    f"{self.memory / GB:.1f} GB for all workers (--featbench-memory)"
                )

    def release(self, thread: int) -> None:
        if worker := self.workers.pop(thread, None):
            worker.stop()

    def dismiss(self) -> None:
        self.dismissed = True
        for thread in list(self.workers):
            self.release(thread)


class Worker:
    """A pool of one: a crash breaks a whole pool, and only a whole pool can be killed."""

    def __init__(self) -> None:
        self.bytes = 0
        self._stopping = threading.Lock()
        self._pool = ProcessPoolExecutor(1, env=child.environment())
        descriptor, name = tempfile.mkstemp(prefix="featbench-")
        self._output = os.fdopen(descriptor, "r+b", buffering=0)
        try:
            pid = self._pool.submit(child.start, name, os.getpid()).result()
        finally:
            with suppress(PermissionError):  # Windows keeps a file that is open
                os.unlink(name)
        self._process = psutil.Process(pid)

    def submit(self, pickled_case: bytes) -> Future[Result]:
        self._output.truncate(0)
        return self._pool.submit(child.run, pickled_case)  # type: ignore[no-any-return]

    def weigh(self) -> None:
        with suppress(psutil.Error):
            self.bytes = self._process.memory_info().rss

    def output_size(self) -> int:
        return os.fstat(self._output.fileno()).st_size

    def last_output(self) -> str:
        with self._stopping:
            if self._output.closed:
                return ""
            self._output.seek(max(0, self.output_size() - 20_000))
            text = self._output.read(20_000).decode(errors="replace")
        return text.partition("\nExtension modules:")[0][-4_000:]

    def stop(self) -> None:
        with self._stopping:
            if not self._output.closed:
                self._pool.shutdown(kill_workers=True)
                self._output.close()


def _cause(error: Exception) -> str:
    if isinstance(error, Fault):
        return str(error)
    if ending := re.search(r"exit codes of the workers are \{(.*?)\}", str(error)):
        hint = ", which often means it ran out of memory" if "SIGKILL" in ending[1] else ""
        return f"the worker process died with {ending[1]}{hint}"
    return f"the worker failed: {type(error).__name__}: {error}"
