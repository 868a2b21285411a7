"""One supervised process, and whatever a model starts inside it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

import psutil

from ..core.errors import BadInput, Unavailable
from . import child
from .stack import Stack

KEPT_OUTPUT = 20_000


class Fault(Exception):
    """The process died, hung or overran a limit."""


class Worker:
    """A bare process, not a pool: a pool cannot time out, weigh or replace just one member."""

    def __init__(self, stack: Stack) -> None:
        self.size = self.settled_size = self.output_size = 0  # in bytes
        self.output = b""
        self.prepared: set[object] = set()
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answer: bytes | None = None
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
        self._logger = threading.Thread(target=self._log, args=[self._process.stderr], daemon=True)
        self._logger.start()
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()
        self.ask(stack.path())

    def _log(self, stream: Any) -> None:
        with stream:
            while chunk := stream.read1():
                self.output_size += len(chunk)
                self.output = (self.output + chunk)[-KEPT_OUTPUT:]

    def _listen(self, stream: IO[bytes]) -> None:
        with stream, suppress(Exception):
            while True:
                self._answers.put(pickle.load(stream))
        self._answers.put(None)

    def ask(self, call: object) -> None:
        self.output, self.output_size, self._answer = b"", 0, None
        with suppress(OSError):  # if it has died, `answer` says how
            pickle.dump(call, self._process.stdin)
            self._process.stdin.flush()

    def wait(self, seconds: float) -> bool:
        try:
            self._answer = self._answers.get(timeout=seconds)
        except queue.Empty:
            return self._process.poll() is not None and self._answers.empty()
        return True

    def answer(self) -> Any:
        if self._answer is None:
            with suppress(psutil.TimeoutExpired):
                self._process.wait(5)
            raise Fault(f"the worker process died with {_ending(self._process.returncode or 0)}")
        if isinstance(answer := pickle.loads(self._answer), Exception):
            raise answer if isinstance(answer, BadInput) else Unavailable(f"in a worker: {answer}")
        return answer

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def weigh(self, with_children: bool) -> None:
        size = 0
        for process in self._family() if with_children else [self._process]:
            with suppress(psutil.Error):
                size += process.memory_info().rss
        self.size = size

    def stop(self) -> None:
        """joblib's resource tracker is spared: it frees the shared memory, and then ends itself."""
        for process in self._family():
            with suppress(psutil.Error):
                if "resource_tracker" not in " ".join(process.cmdline()):
                    process.kill()
        if os.name == "posix":  # the children of a process that crashed; the tracker ignores this
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        self._logger.join(2)  # it ends once no process is left to write


def _ending(code: int) -> str:
    if code >= 0:
        return f"exit code {code}"
    name = signal.Signals(-code).name
    return f"{name}, which often means that memory ran out" if name == "SIGKILL" else name
