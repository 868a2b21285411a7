"""What runs inside a worker process."""

import ctypes
import faulthandler
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from ..errors import BadInput
from ..imports import resolve
from ..measure.evaluation import attempt
from ..store.results import Result

PR_SET_PDEATHSIG = 1

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)


def environment() -> dict[str, str]:
    """One thread per fit, and no GPU unless the user chose one."""
    defaults = {
        "CUDA_VISIBLE_DEVICES": "-1",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "TF_CPP_MIN_LOG_LEVEL": "2",
    }
    chosen = {name: os.environ.get(name, value) for name, value in defaults.items()}
    return chosen | ONE_THREAD


def serve(connection: Connection, output: str, parent: int) -> None:
    """Answer each (function, pickled case) with the function's result, or with bad input."""
    _start(output, parent)
    with suppress(EOFError):
        while True:
            work, case = connection.recv()
            try:
                answer = work(case)
            except BadInput as error:
                answer = error
            sys.stdout.flush()
            connection.send(answer)


def _start(output: str, parent: int) -> None:
    """Send all output to the file that the parent watches, and tie this process to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    with suppress(PermissionError):  # Windows keeps a file that is open
        os.unlink(output)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    faulthandler.enable(descriptor, all_threads=False)
    if sys.platform == "linux":  # works even while native code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def prepare(pickled_case: bytes) -> None:
    """Import what the case needs. Running it will report whatever fails here."""
    with suppress(BaseException):
        case = pickle.loads(pickled_case)
        if case.model.framework:
            importlib.import_module(case.model.framework.module)
        for path in case.imports:
            resolve(path)
    gc.freeze()  # otherwise every full collection walks all of a framework's objects again


def run(pickled_case: bytes) -> Result:
    return attempt(pickle.loads(pickled_case))
