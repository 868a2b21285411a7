"""Which collected tests stay, and what pytest-benchmark needs on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest

from .marks import Trial

UNUSED = object()  # parametrises the tests of suites that this run leaves out


@dataclass(eq=False)
class Finding:
    """A test over other tests' scores. It reads as `scores[model][feature]`."""

    models: Sequence[str]
    features: Sequence[str]
    trials: dict[tuple[str, str], Trial] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "scores"

    def bind(self, cells: Mapping[tuple[str, str], Trial]) -> bool:
        """Whether all its cells are selected."""
        wanted = [(feature, model) for feature in self.features for model in self.models]
        self.trials = {cell: cells[cell] for cell in wanted if cell in cells}
        return len(self.trials) == len(wanted)

    def __getitem__(self, model: str) -> dict[str, float]:
        return {feature: self.trials[feature, model].score() for feature in self.features}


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


def prepare(item: pytest.Item, trial: Trial) -> None:
    item.extra_keyword_matches.add(trial.key.id)  # pytest escapes non-ASCII names in ids
    if "benchmark" in getattr(item, "fixturenames", ()):
        own = item.get_closest_marker("benchmark")
        settings = {"group": trial.key.model, **(own.kwargs if own else {}), "timer": trial.timer}
        item.add_marker(pytest.mark.benchmark(**settings), append=False)
        item.add_marker(pytest.mark.filterwarnings("ignore:Benchmark fixture was not used"))
