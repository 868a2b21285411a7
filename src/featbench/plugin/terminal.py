"""Behaving well during long fits: showing progress, and stopping cleanly when asked to."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from ..run.progress import Progress


def progress_of(config: pytest.Config) -> Progress:
    """Return a Progress that writes to pytest's terminal, even while output is being captured."""

    def write(line: str) -> None:
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        capture = config.pluginmanager.get_plugin("capturemanager")
        if terminal and capture:
            with capture.global_and_fixture_disabled():
                terminal.write_line(line)
                terminal.flush()

    return Progress(write)


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that a run that CI cancels still reports its finished cases."""
    if threading.current_thread() is not threading.main_thread():  # which alone can set handlers
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
