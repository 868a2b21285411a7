"""Which collected tests stay, and what pytest-benchmark needs on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest

from ..errors import require_known
from ..store.results import Key
from ..suites.request import AXES, Request
from ..suites.suite import Suite
from .marks import Trial

UNUSED = object()  # parametrises the tests of suites that this run leaves out


@dataclass(eq=False)
class Finding:
    """A test over other tests' scores. It reads as `scores[model][feature]`."""

    models: Sequence[str]
    features: Sequence[str]
    score_of: Callable[[Trial], float]
    trials: dict[tuple[str, str], Trial] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "scores"

    def bind(self, cells: Mapping[tuple[str, str], Trial]) -> bool:
        """Whether all its cells are selected."""
        wanted = [(feature, model) for feature in self.features for model in self.models]
        self.trials = {cell: cells[cell] for cell in wanted if cell in cells}
        return len(self.trials) == len(wanted)

    def __getitem__(self, model: str) -> dict[str, float]:
        return {feature: self.score_of(self.trials[feature, model]) for feature in self.features}


def subject(item: pytest.Item) -> Any:
    """The Trial, Finding or UNUSED that featbench parametrised this test with, or None."""
    if not item.get_closest_marker("featbench") or not hasattr(item, "callspec"):
        return None
    parameters = item.callspec.params
    return parameters.get("trial", parameters.get("scores"))


def trial_of(item: pytest.Item) -> Trial | None:
    found = subject(item)
    return found if isinstance(found, Trial) else None


def keep(config: pytest.Config, items: list[pytest.Item], wanted: Callable[[Any], bool]) -> None:
    verdicts = [wanted(subject(item)) for item in items]
    if not all(verdicts):
        dropped = [item for item, stays in zip(items, verdicts, strict=True) if not stays]
        config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item, stays in zip(items, verdicts, strict=True) if stays]


def require_known_selectors(request: Request, suites: Iterable[Suite]) -> None:
    keys: list[Key] = [key for suite in suites for key in suite.tasks]
    for axis in AXES:
        choices = {getattr(key, axis) for key in keys}
        choices |= {name for suite in suites if axis == "feature" for name in suite.on_request}
        require_known(axis, getattr(request, axis) or (), sorted(choices))


def prepare(item: pytest.Item, trial: Trial) -> None:
    item.extra_keyword_matches.add(trial.key.id)  # pytest escapes non-ASCII names in ids
    if "benchmark" in getattr(item, "fixturenames", ()):
        own = item.get_closest_marker("benchmark")
        settings = {"group": trial.key.model, **(own.kwargs if own else {}), "timer": trial.timer}
        item.add_marker(pytest.mark.benchmark(**settings), append=False)
        item.add_marker(pytest.mark.filterwarnings("ignore:Benchmark fixture was not used"))
