"""What test authors use: the `parametrize` decorator and the `Trial` that it passes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..execution.schedule import Task
    from ..generators import Feature
    from ..store.results import Key, Result
    from ..suites.suite import Suite
    from .session import Session


def parametrize(
    estimators: Any,
    bands: Mapping[str, tuple[float, float] | Mapping[str, tuple[float, float]]],
    *,
    features: Mapping[str, Feature] | None = None,
    rows: int = 2_000,
) -> pytest.MarkDecorator:
    """Run a test once for each estimator on each feature named in `bands`.

        @featbench.parametrize({"ridge": Ridge()}, bands={"difference": (0, 0.01)})
        def test_learns(trial):
            trial.check()

    A band is (low, high) in NRMSD, or a mapping from estimators' names to such bands.
    `features` names your own features.
    """
    details = {"estimators": estimators, "bands": bands, "features": features or {}, "rows": rows}
    return pytest.mark.featbench("own", **details)


class Trial:
    """One case as a test sees it."""

    def __init__(self, key: Key, task: Task, suite: Suite, session: Session) -> None:
        self.key = key
        self.task, self.suite, self._session = task, suite, session
        self.checked = False
        self._clock = 0.0

    def __repr__(self) -> str:
        return self.key.id

    def check(self, benchmark: Any = None) -> Result:
        """Wait for the fit, pass or fail the test, and return the result.

        Given pytest-benchmark's fixture, it also reports the time that the fit took in its worker.
        """
        __tracebackhide__ = True
        self.checked = True
        self._session.wait([self.task])
        results = self.task.results
        if benchmark is not None and results and results[0].measured:
            benchmark.extra_info["nrmsd"] = results[0].nrmsd
            benchmark.pedantic(self._replay_fit, rounds=1)
        self._session.conclude(self)
        return results[0]

    def timer(self) -> float:
        return self._clock

    def _replay_fit(self) -> None:
        self._clock += self.task.results[0].fit_seconds
