"""Reading pytest's command line as the options of a featbench command."""

import pytest

from ..core.errors import BadInput
from ..options import JOBS, SETTINGS


def is_xdist_worker(config: pytest.Config) -> bool:
    """Whether this process is one of pytest-xdist's workers."""
    return hasattr(config, "workerinput")


def options_of(config: pytest.Config) -> dict[str, object]:
    """Return the --featbench-* options by the names that the command's own parser gives them."""
    given = {name: config.getoption(f"--featbench-{name}") for name in SETTINGS | JOBS}
    jobs = [name for name in JOBS if given[name]]
    if len(jobs) > 1:
        raise BadInput(f"choose one of --featbench-{' and --featbench-'.join(jobs)}")
    command = JOBS[jobs[0]].commands if jobs else "run"
    for name in SETTINGS:
        if given[name] is not None:
            _require_applicable(name, command)
    if is_xdist_worker(config) and given["scheduler"]:
        raise BadInput("--featbench-scheduler already runs in parallel; leave out -n")
    debugging = config.getoption("usepdb", False) or config.getoption("trace", False)
    if is_xdist_worker(config) or debugging:
        given["jobs"] = 0  # xdist is parallel already, and a debugger cannot enter a worker
    return {name.replace("-", "_"): value for name, value in given.items()} | {
        "command": command,
        "folder": config.invocation_params.dir,
        "file": given["baseline"] or given["record"] or given["accept"],
        "k": config.option.keyword,
        "exitfirst": config.option.maxfail == 1,
    }


def _require_applicable(option: str, command: str) -> None:
    commands = SETTINGS[option].commands.split()
    if command not in commands:
        message = f"--featbench-{option} is for {', '.join(commands)}"
        if command == "run":
            message += "; the grid's bands hold for its own protocol alone"
        raise BadInput(message)
