"""Sending cases to a Dask cluster. `cluster_node.py` is what then runs there."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..core import provenance
from ..core.case import Case
from ..core.errors import BadInput, Unavailable
from ..core.result import Result
from .cluster_node import Task, close_pool, require_same_versions, run_task, runtime_versions
from .pool import WorkerPool, WorkerSetup
from .stack import Stack

if TYPE_CHECKING:
    from distributed import Future as DaskFuture

CONNECT_SECONDS = 5
WAIT_FOR_WORKER_SECONDS = 30
SLOTS_PER_THREAD = 4  # enough cases wait on the scheduler that no thread waits for the client

T = TypeVar("T")


class DaskExecutor:
    """Fits on a Dask cluster, and refuses workers whose packages or code are not the client's."""

    def __init__(self, address: str, setup: WorkerSetup) -> None:
        try:
            from distributed import Client
        except ModuleNotFoundError:
            raise BadInput('a scheduler needs Dask: pip install "dask[distributed]"') from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._setup = setup
        self._run_id = uuid.uuid4().hex
        self._submitted = count()
        # For each unfinished task: the future that our caller holds, and its case if it has one.
        self._pending: dict[DaskFuture, tuple[Future[Any], Case | None]] = {}
        self._closed = threading.Event()
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
            for worker_versions in self._client.run(runtime_versions).values():
                require_same_versions(runtime_versions(), worker_versions)
            self.slots: int = SLOTS_PER_THREAD * sum(self._client.nthreads().values())
        except BaseException as error:
            self._client.close()
            if isinstance(error, TimeoutError):
                raise Unavailable(f"the Dask scheduler at {address} has no workers") from None
            if isinstance(error, ImportError | AttributeError):
                raise Unavailable(f"every Dask worker needs this featbench: {error}") from None
            raise
        self._installed = provenance.installed()
        threading.Thread(target=self._watch_workers, daemon=True).start()

    def submit(self, case: Case) -> Future[Result]:
        return self._send(lambda pool: pool.measure(case), case)

    def call(self, function: Callable[[], T]) -> T:
        return self._send(lambda pool: pool.call(function)).result()

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # the cluster may be gone; idle workers then end by themselves
            self._client.cancel(list(self._pending))
            self._client.run(close_pool, self._run_id)
        self._client.close()

    def _send(self, work: Callable[[WorkerPool], T], case: Case | None = None) -> Future[T]:
        task = Task(self._run_id, self._setup, runtime_versions(), work)
        remote = self._client.submit(
            run_task,
            lambda: task,  # hidden in a function, or Dask would search all of it for futures
            key=f"featbench-{uuid.uuid4().hex}",
            priority=-next(self._submitted),  # so that tasks start in the order of submission
        )
        future: Future[T] = Future()
        self._pending[remote] = future, case
        remote.add_done_callback(self._on_done)
        return future

    def _on_done(self, remote: DaskFuture) -> None:
        """Pass a finished task's result or error on to the future that our caller holds."""
        try:
            result = remote.result()
            if isinstance(result, Result) and (case := self._pending[remote][1]):
                require_clients_stack(case, result, self._installed, self._setup.stack)
            if pending := self._pending.pop(remote, None):
                pending[0].set_result(result)
        except BadInput as error:
            self._fail(remote, error)
        except BaseException as error:
            self._fail(remote, Unavailable(f"the Dask cluster lost a case: {error!r}"))

    def _fail(self, remote: DaskFuture, error: BadInput) -> None:
        if pending := self._pending.pop(remote, None):
            pending[0].set_exception(error)

    def _watch_workers(self) -> None:
        """Fail the unfinished tasks if every worker has gone, since Dask would wait for ever."""
        while not self._closed.wait(1):
            try:
                self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
            except Exception:
                for remote in list(self._pending):
                    self._fail(remote, Unavailable("the Dask cluster has no workers left"))


def require_clients_stack(
    case: Case, result: Result, installed: Mapping[str, provenance.Package], stack: Stack
) -> None:
    """Raise Unavailable unless a result came from the packages and files that the client has."""
    client_versions = {
        name: installed[name].version for name in result.versions if name in installed
    }
    require_same_versions(client_versions, result.versions)
    case_files = {path.name: path for path in (case.model.file, *case.source.files) if path}
    for name, worker_digest in result.files.items():
        candidates = [Path(folder, name) for folder in stack.path()]
        file = case_files.get(name) or next((path for path in candidates if path.is_file()), None)
        if file is None or provenance.file_digest(file) != worker_digest:
            raise Unavailable(f"a Dask worker has another {name} than this client; update it")
