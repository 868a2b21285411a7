"""What a pytest run was asked for, and how it shows that fits are under way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from ..core.errors import BadInput
from ..options import JOBS, SETTINGS
from ..run.progress import Progress


def is_xdist_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def options_of(config: pytest.Config) -> dict[str, Any]:
    """As the command's parser would give them."""
    given = {name: config.getoption(f"--featbench-{name}") for name in SETTINGS | JOBS}
    if len(asked := [name for name in JOBS if given[name]]) > 1:
        raise BadInput(f"choose one of --featbench-{' and --featbench-'.join(asked)}")
    command = JOBS[asked[0]].commands if asked else "run"
    for name, option in SETTINGS.items():
        if given[name] is not None and command not in option.commands.split():
            why = "; the grid's bands hold for its own protocol alone" * (not asked)
            raise BadInput(f"--featbench-{name} is for {option.commands.replace(' ', ', ')}{why}")
    if is_xdist_worker(config) and given["scheduler"]:
        raise BadInput("--featbench-scheduler already runs in parallel; leave out -n")
    if is_xdist_worker(config) or any(config.getoption(n, False) for n in ("usepdb", "trace")):
        given["jobs"] = 0
    return {name.replace("-", "_"): value for name, value in given.items()} | {
        "command": command,
        "file": given["baseline"] or given["record"] or given["accept"],
        "k": config.option.keyword,
        "exitfirst": config.option.maxfail == 1,
    }


def progress_of(config: pytest.Config) -> Progress:
    def write(line: str) -> None:
        terminal, capture = map(
            config.pluginmanager.get_plugin, ("terminalreporter", "capturemanager")
        )
        if terminal and capture:
            with capture.global_and_fixture_disabled():
                terminal.write_line(line)
                terminal.flush()

    return Progress(write)


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """So that a CI system's polite stop keeps the finished cases, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
