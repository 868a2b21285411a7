"""The parent's handle on one worker process, and on whatever a model starts inside it."""

import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from ..core.errors import BadInput, Unavailable
from . import child
from .stack import Stack

KEPT_OUTPUT_BYTES = 20_000


class WorkerFailure(Exception):
    """A worker process died, hung or went over a limit, and must be replaced."""


class WorkerTimeout(WorkerFailure):
    """A worker process did not reply within its time limit."""


class Worker:
    """A process that makes one call at a time: `send` it, `wait` for it, and read the `reply`.

    The standard library's pools cannot do this job, since they cannot time out, measure or replace
    just one of their processes.
    """

    def __init__(self, stack: Stack) -> None:
        self.is_initialised = False  # whether it has the current run's data
        self.memory_bytes = 0  # as of the last `measure_memory`
        self.baseline_bytes = 0  # the memory that it needs anyway, against which a leak shows
        self.resting_bytes = 0  # what it held when it first waited between two runs
        self.output = b""  # the end of what it has printed during the current call
        self.output_bytes = 0  # how much it has printed during the current call
        self.preloaded: set[tuple[str, str | None]] = set()  # pairs of a model and a user's data
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reply: bytes | None = None
        try:
            self._process = psutil.Popen(
                [sys.executable, "-P", child.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=stack.folder,
                env=os.environ | stack.environment(),
                start_new_session=True,  # so that Ctrl-C reaches the parent alone
            )
        except OSError as error:
            raise Unavailable(f"a worker process could not start: {error}") from None
        self._output_reader = threading.Thread(
            target=self._read_output, args=[self._process.stderr], daemon=True
        )
        self._output_reader.start()
        reply_reader = threading.Thread(
            target=self._read_replies, args=[self._process.stdout], daemon=True
        )
        reply_reader.start()
        self.send(stack.path())

    def _read_output(self, stream: io.BufferedReader) -> None:
        with stream:
            while chunk := stream.read1():
                self.output_bytes += len(chunk)
                self.output = (self.output + chunk)[-KEPT_OUTPUT_BYTES:]

    def _read_replies(self, stream: io.BufferedReader) -> None:
        """Queue each reply as it arrives, and then None once the pipe has closed."""
        with stream, suppress(Exception):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def send(self, message: bytes | list[str]) -> None:
        """Send a pickled call or, as the first message, the import path."""
        self.output, self.output_bytes, self._reply = b"", 0, None
        with suppress(OSError):  # if the process has died, `reply` says how
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def wait(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return whether the process has replied or died."""
        try:
            self._reply = self._replies.get(timeout=seconds)
        except queue.Empty:
            return not self.is_alive() and self._replies.empty()
        return True

    def reply(self) -> object:
        """Return the result of the call, or raise an error that says why there is none."""
        if self._reply is None:
            with suppress(psutil.TimeoutExpired):
                self._process.wait(5)
            cause = _describe_exit(self._process.returncode or 0)
            raise WorkerFailure(f"the worker process died with {cause}")
        reply = pickle.loads(self._reply)
        if isinstance(reply, BadInput):
            raise reply
        if isinstance(reply, Exception):
            raise Unavailable(f"in a worker: {reply}")
        return reply

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def _process_tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def measure_memory(self, with_children: bool) -> None:
        """Update `memory_bytes` with the resident memory of the process."""
        total = 0
        for process in self._process_tree() if with_children else [self._process]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        self.memory_bytes = total

    def stop(self) -> None:
        """Kill the process and its descendants.

        joblib's resource tracker is spared, since it frees the shared memory and then ends itself.
        """
        for process in self._process_tree():
            with suppress(psutil.Error):
                if "resource_tracker" not in " ".join(process.cmdline()):
                    process.kill()
        if os.name == "posix":
            # The children of a crashed process have left its tree, but not its process group.
            # The resource tracker ignores this signal.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        self._output_reader.join(2)  # it ends once no process is left to write


def _describe_exit(code: int) -> str:
    """Put a process's return code into words. A negative code is the signal that killed it."""
    if code >= 0:
        return f"exit code {code}"
    name = signal.Signals(-code).name
    return f"{name}, which often means that memory ran out" if name == "SIGKILL" else name
