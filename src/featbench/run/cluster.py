"""Sending cases to a Dask cluster, where each thread supervises a worker as a local run does."""

import platform
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from ..core import provenance
from ..core.case import Case
from ..core.errors import BadInput, Unavailable
from ..core.frames import digest
from ..core.result import Result
from .pool import WorkerPool, WorkerSetup

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
IDLE_SECONDS = 60


class Cluster:
    def __init__(self, address: str, orders: WorkerSetup) -> None:
        try:
            from distributed import Client
        except ModuleNotFoundError:
            raise BadInput('a scheduler needs Dask: pip install "dask[distributed]"') from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._orders, self._run, self._order = orders, uuid.uuid4().hex, count()
        self._pending: dict[Any, tuple[Future[Any], Any]] = {}
        self._closed = threading.Event()
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            for engine in self._client.run(_engine).values():
                _require_same(_engine(), engine)
            self.slots = 4 * sum(self._client.nthreads().values())
        except BaseException as error:
            self._client.close()
            if isinstance(error, TimeoutError):
                raise Unavailable(f"the Dask scheduler at {address} has no workers") from None
            if isinstance(error, ImportError | AttributeError):
                raise Unavailable(f"every Dask worker needs this featbench: {error}") from None
            raise
        self._installed = provenance.installed()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, work: Any) -> Future[Any]:
        orders, engine = self._orders, _engine()
        task = self._client.submit(
            _do,
            self._run,
            lambda: (orders, engine, work),  # opaque, or Dask would search them for futures
            key=f"featbench-{uuid.uuid4().hex}",
            priority=-next(self._order),
        )
        future: Future[Any] = Future()
        self._pending[task] = future, work
        task.add_done_callback(self._deliver)
        return future

    def _deliver(self, task: Any) -> None:
        try:
            answer = task.result()
            if isinstance(answer, Result):
                self._require_clients_stack(self._pending[task][1], answer)
            self._settle(task, answer)
        except BadInput as error:
            self._settle(task, error)
        except BaseException as error:
            self._settle(task, Unavailable(f"the Dask cluster lost a case: {error!r}"))

    def _require_clients_stack(self, case: Case, result: Result) -> None:
        """Whatever the worker imported must be what this process would have."""
        here = {name: package.version for name, package in self._installed.items()}
        theirs = {name: version for name, version in result.versions.items() if name in here}
        _require_same({name: here[name] for name in theirs}, theirs)
        named = {path.name: path for path in (case.model.file, *case.source.files) if path}
        for name, found in result.files.items():
            places = [Path(folder, name) for folder in self._orders.stack.path()]
            file = named.get(name) or next((path for path in places if path.is_file()), None)
            if file is None or provenance.file_digest(file) != found:
                raise Unavailable(f"a Dask worker has another {name} than this client; update it")

    def _settle(self, task: Any, outcome: Any) -> None:
        if pending := self._pending.pop(task, None):
            failed = isinstance(outcome, BadInput)
            (pending[0].set_exception if failed else pending[0].set_result)(outcome)

    def _watch(self) -> None:
        """Dask would wait for ever for a worker to come back."""
        while not self._closed.wait(1):
            try:
                self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except Exception:
                for task in list(self._pending):
                    self._settle(task, Unavailable("the Dask cluster has no workers left"))

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # the cluster may be gone; idle workers then end by themselves
            self._client.cancel(list(self._pending))
            self._client.run(_dismiss, self._run)
        self._client.close()


# The rest runs on the cluster.

_crews: dict[str, WorkerPool] = {}
_idle_timers: dict[tuple[str, int], threading.Timer] = {}


@cache
def _engine() -> dict[str, str]:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = digest("".join(map(provenance.file_digest, sources)).encode())
    return {
        "python": platform.python_version(),
        "featbench": f"{provenance.own_version()} ({code})",
    }


def _require_same(clients: dict[str, str], workers: dict[str, str]) -> None:
    for name, version in clients.items():
        with suppress(InvalidVersion):  # a module may state less than its metadata does
            if Version(version).base_version == Version(workers[name]).base_version:
                continue
        if version != workers[name]:
            raise Unavailable(
                f"a Dask worker has {name} {workers[name]}, but this client has {version}; "
                "install the same packages on both"
            )


def _do(run: str, parcel: Any) -> Any:
    orders, engine, work = parcel()
    _require_same(engine, _engine())  # it may have joined later
    if not (orders.stack.folder and orders.stack.folder.is_dir()):  # it is another machine
        orders = replace(orders, stack=replace(orders.stack, folder=None))
    thread = threading.get_ident()
    if timer := _idle_timers.pop((run, thread), None):
        timer.cancel()
        timer.join()
    crew = _crews.setdefault(run, WorkerPool(orders))
    try:
        return crew.do(work)
    finally:
        # A client that was killed never says that it is done.
        timer = _idle_timers[run, thread] = threading.Timer(IDLE_SECONDS, crew.release, [thread])
        timer.daemon = True
        timer.start()


def _dismiss(run: str) -> None:
    if crew := _crews.pop(run, None):
        crew.dismiss()
