"""Inspecting, marking and deselecting the test items that pytest has collected."""

from collections.abc import Callable

import pytest

from .marks import Trial

# A marked test must be parametrised with something, even in a run that has no cases for it.
# It gets this value, and is then dropped.
UNUSED = object()


def parameter_of(item: pytest.Item | pytest.Collector) -> object:
    """Return the Trial, FindingScores or UNUSED that we gave a test, or None for any other test."""
    if not item.get_closest_marker("featbench") or not hasattr(item, "callspec"):
        return None
    parameters = item.callspec.params
    return parameters.get("trial", parameters.get("scores"))


def trial_of(item: pytest.Item) -> Trial | None:
    """Return the test's Trial, if it has one."""
    parameter = parameter_of(item)
    return parameter if isinstance(parameter, Trial) else None


def deselect(
    config: pytest.Config, items: list[pytest.Item], unwanted: Callable[[object], bool]
) -> None:
    """Remove from `items`, in place, the tests whose parameter is unwanted, and tell pytest."""
    kept, dropped = [], []
    for item in items:
        if unwanted(parameter_of(item)):
            dropped.append(item)
        else:
            kept.append(item)
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = kept


def add_marks(item: pytest.Item, trial: Trial) -> None:
    """Let -k match the case's id, and have pytest-benchmark read the trial's clock."""
    item.extra_keyword_matches.add(trial.key.id)  # pytest escapes non-ASCII names in its own ids
    if "benchmark" in getattr(item, "fixturenames", ()):
        users_mark = item.get_closest_marker("benchmark")
        users_settings = users_mark.kwargs if users_mark else {}
        settings = {"group": trial.key.model, **users_settings, "timer": trial.timer}
        item.add_marker(pytest.mark.benchmark(**settings), append=False)
        item.add_marker(pytest.mark.filterwarnings("ignore:Benchmark fixture was not used"))
