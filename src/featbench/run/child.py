"""What runs inside a worker process. It starts as a script, before the import path is known."""

import ctypes
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

PR_SET_PDEATHSIG = 1


def serve() -> None:
    """Answer each pickled call with its pickled result, or with the exception that it raised."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what models print goes to the parent's log, not into the answers
    faulthandler.enable(all_threads=False)
    if sys.platform == "linux":  # works even while native code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.name == "posix":  # however this process ends, the shell then ends what a model started
        watchdog = subprocess.Popen(["/bin/sh", "-c", "read _; kill 0"], stdin=subprocess.PIPE)  # noqa: F841
    sys.path[:] = pickle.load(requests)
    with suppress(EOFError):
        while True:
            call = pickle.load(requests)
            try:
                answer: Any = pickle.loads(call)()
            except Exception as error:
                answer = (
                    error
                    if type(error).__module__.startswith("featbench")
                    else Exception(f"{type(error).__name__}: {error}")
                )
            sys.stdout.flush()
            pickle.dump(pickle.dumps(answer, 5), answers)
            answers.flush()


if __name__ == "__main__":
    serve()
