"""Keeping a finished call's workers for a little while, so that the next need not import again.

Workers are reused only in the same surroundings, and only if they have loaded none of the user's
own modules, which may have been edited since.
"""

import atexit
import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from ..core.provenance import site_folders
from .executors import ProcessExecutor
from .pool import WorkerSetup

IDLE_SECONDS = 60


class _Waiting(NamedTuple):
    executor: ProcessExecutor
    surroundings: object
    timer: threading.Timer


# By the id of the process that started them, so that a forked child never takes its parent's.
_waiting: dict[int, _Waiting] = {}


def surroundings(jobs: int, setup: WorkerSetup) -> object:
    """Return all that workers would start with, if they started now."""
    folder = Path.cwd(), os.stat(".").st_ino  # it may have been deleted and made again
    last_installs = [os.path.getmtime(path) for path in site_folders() if os.path.isdir(path)]
    return jobs, setup.stack, setup.memory_bytes, folder, [*sys.path], {**os.environ}, last_installs


def take(jobs: int, setup: WorkerSetup) -> ProcessExecutor:
    """Return the workers that are waiting if they suit, and otherwise new ones."""
    if waiting := _waiting.pop(os.getpid(), None):
        waiting.timer.cancel()
        if waiting.surroundings == surroundings(jobs, setup):
            waiting.executor.resume(setup)
            return waiting.executor
        waiting.executor.close()
    return ProcessExecutor(jobs, setup)


def keep(executor: ProcessExecutor, started_in: object) -> None:
    """Let these workers wait for another call, without their data."""
    executor.pause()
    dismiss()
    timer = threading.Timer(IDLE_SECONDS, dismiss)
    timer.daemon = True
    _waiting[os.getpid()] = _Waiting(executor, started_in, timer)
    timer.start()


@atexit.register
def dismiss() -> None:
    """Stop any workers that are waiting."""
    if waiting := _waiting.pop(os.getpid(), None):
        waiting.timer.cancel()
        waiting.executor.close()
