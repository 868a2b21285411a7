"""What runs inside a worker process."""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
import time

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


def start(output: str, parent: int) -> int:
    """Send all output to the file that the parent watches, and tie this process to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    faulthandler.enable(descriptor, all_threads=False)
    if sys.platform == "linux":  # works even while native code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    return os.getpid()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def run(pickled_case: bytes) -> Result:
    from ..measure.evaluation import attempt

    modules = len(sys.modules)
    result = attempt(pickle.loads(pickled_case))
    if len(sys.modules) > modules + 100:
        gc.freeze()  # otherwise every full collection walks all of a framework's objects again
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    return result
