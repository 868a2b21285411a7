"""What runs on the workers of a Dask cluster. `cluster.py` is the client's side of it.

A Dask thread does not fit a case itself. It supervises a worker process, as a local run does, so
the same limits hold and a crash does not take the Dask worker with it.
"""

import platform
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from packaging.version import InvalidVersion, Version

from ..core import provenance
from ..core.errors import Unavailable
from ..core.frames import digest
from .pool import WorkerPool, WorkerSetup

IDLE_SECONDS = 60

T = TypeVar("T")

_pools: dict[str, WorkerPool] = {}  # by run
_idle_timers: dict[tuple[str, int], threading.Timer] = {}  # by run and thread


@dataclass(frozen=True)
class Task(Generic[T]):
    """One piece of work, with all that a Dask worker needs to do it."""

    run_id: str
    setup: WorkerSetup
    client_versions: Mapping[str, str]
    work: Callable[[WorkerPool], T]


@cache
def runtime_versions() -> dict[str, str]:
    """Return this process's versions of Python and featbench, with a digest of our source."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = digest("".join(map(provenance.file_digest, sources)).encode())
    return {
        "python": platform.python_version(),
        "featbench": f"{provenance.own_version()} ({code})",
    }


def require_same_versions(client: Mapping[str, str], worker: Mapping[str, str]) -> None:
    """Raise Unavailable unless the worker has each of the client's versions."""
    for name, version in client.items():
        with suppress(InvalidVersion):  # a module may state less than its metadata does
            if Version(version).base_version == Version(worker[name]).base_version:
                continue
        if version != worker[name]:
            raise Unavailable(
                f"a Dask worker has {name} {worker[name]}, but this client has {version}; "
                "install the same packages on both"
            )


def run_task(get_task: Callable[[], Task[T]]) -> T:
    """Do a task with the pool that this Dask worker keeps for the task's run."""
    task = get_task()
    # The client checked the workers when it connected, but this one may have joined since.
    require_same_versions(task.client_versions, runtime_versions())
    setup = task.setup
    if not (setup.stack.folder and setup.stack.folder.is_dir()):  # the client is another machine
        setup = replace(setup, stack=replace(setup.stack, folder=None))
    thread = threading.get_ident()
    if timer := _idle_timers.pop((task.run_id, thread), None):
        timer.cancel()
        timer.join()
    pool = _pools.setdefault(task.run_id, WorkerPool(setup))
    try:
        return task.work(pool)
    finally:
        # A client that was killed never calls `close_pool`, so idle processes stop by themselves.
        timer = threading.Timer(IDLE_SECONDS, pool.stop_worker, [thread])
        timer.daemon = True
        _idle_timers[task.run_id, thread] = timer
        timer.start()


def close_pool(run_id: str) -> None:
    """Stop the processes that this Dask worker started for a run."""
    if pool := _pools.pop(run_id, None):
        pool.close()
