"""The main loop of a worker process. `worker.py` is the parent's side of it.

This file is started as a script, before the import path is known, so it imports only the standard
library.
"""

import ctypes
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

PR_SET_PDEATHSIG = 1  # Linux's request for a signal when the parent process dies
STDIN, STDOUT, STDERR = 0, 1, 2


def serve() -> None:
    """Read the import path from the parent, and then answer its calls until it closes the pipe."""
    # The pipes move to private descriptors, so that a model that reads or prints cannot corrupt
    # the messages. What it prints goes to standard error, which the parent logs.
    requests, replies = os.fdopen(os.dup(STDIN), "rb"), os.fdopen(os.dup(STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
    os.dup2(STDERR, STDOUT)
    faulthandler.enable(all_threads=False)
    if sys.platform == "linux":  # the kernel's signal works even while native code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.name == "posix":
        # However this process ends, the pipe closes, and the shell then stops the process group,
        # with whatever a model started. The variable keeps the pipe open until then.
        watchdog = subprocess.Popen(["/bin/sh", "-c", "read _; kill 0"], stdin=subprocess.PIPE)  # noqa: F841
    sys.path[:] = pickle.load(requests)
    with suppress(EOFError):
        while True:
            reply = _reply_to(pickle.load(requests))
            sys.stdout.flush()
            # The outer pickle only frames the message, so reading the pipe never imports anything.
            pickle.dump(pickle.dumps(reply, protocol=5), replies)
            replies.flush()


def _reply_to(pickled_call: bytes) -> object:
    """Make the call, and return either its result or the exception that it raised."""
    try:
        return pickle.loads(pickled_call)()
    except Exception as error:
        if type(error).__module__.startswith("featbench"):
            return error
        # The parent may be unable to unpickle another library's exception, so send its text.
        return Exception(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    serve()
