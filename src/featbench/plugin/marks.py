"""What test authors use: the `parametrize` decorator and the `Trial` that it passes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..core.result import Key, Result
    from ..generators import Feature
    from .suites import Suite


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

    def __init__(self, key: Key, suite: Suite) -> None:
        self.key, self.suite = key, suite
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
        results = self.suite.wait(self.key)
        if benchmark is not None and results and results[0].measured:
            benchmark.extra_info["nrmsd"] = results[0].nrmsd
            benchmark.pedantic(self._replay, [results[0].fit_seconds], rounds=1)
        self.suite.conclude(self.key)
        return results[0]

    def score(self) -> float:
        result = self.suite.wait(self.key)[0]
        if not result.measured:
            self.suite.conclude(self.key)
        return result.score

    def timer(self) -> float:
        return self._clock

    def _replay(self, seconds: float) -> None:
        self._clock += seconds
