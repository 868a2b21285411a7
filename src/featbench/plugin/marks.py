"""What test authors use: the `parametrize` decorator and the `Trial` that it passes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_benchmark.fixture import BenchmarkFixture

    from ..core.result import Key, Result
    from ..core.types import EstimatorLike
    from ..generators import Feature
    from .suites import Suite


def parametrize(
    estimators: EstimatorLike | Sequence[EstimatorLike] | Mapping[str, EstimatorLike],
    bands: Mapping[str, tuple[float, float] | Mapping[str, tuple[float, float]]],
    *,
    features: Mapping[str, Feature] | None = None,
    rows: int = 2_000,
) -> pytest.MarkDecorator:
    """Run a test once for each estimator on each feature, and hold each score to a band.

    Each estimator learns a feature's formula from its inputs, and is scored on held-out rows by
    NRMSD: the root mean squared error, divided by the target's standard deviation. The test takes
    an argument named `trial`, which is a `Trial`.

    Parameters
    ----------
    estimators : estimator, list of estimators, or mapping from names to estimators
        Unfitted regressors, or functions that make them. Without a mapping, each is named after
        its class or function.
    bands : mapping
        For each feature to test, the `(low, high)` range in which the NRMSD must lie, or a mapping
        from every estimator's name to such a range.
    features : mapping from names to Feature, optional
        Your own formulas, which `bands` may then name beside the built-in ones.
    rows : int, default 2000
        The number of training rows.

    Returns
    -------
    pytest.MarkDecorator
        A mark for a test function.

    Examples
    --------
    pytest collects four tests from this function:

    >>> import featbench
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> @featbench.parametrize(
    ...     {"ridge": Ridge(), "knn": KNeighborsRegressor()},
    ...     bands={"difference": (0, 0.05), "ratio": {"ridge": (0.4, 0.7), "knn": (0, 0.1)}},
    ... )
    ... def test_learns(trial):
    ...     trial.check()
    """
    return pytest.mark.featbench(
        "own", estimators=estimators, bands=bands, features=features or {}, rows=rows
    )


class Trial:
    """One model on one feature, as it is passed to a test that `parametrize` has marked.

    The plugin makes trials. If a test does not call `check`, it is called when the test returns.

    Attributes
    ----------
    key : Key
        Which case this is. It has the names `key.feature` and `key.model`, and the test's `key.id`.
    checked : bool
        Whether `check` has been called.

    Examples
    --------
    >>> import featbench
    >>> from sklearn.linear_model import Ridge
    >>> @featbench.parametrize(Ridge(), bands={"difference": (0, 0.05)})
    ... def test_learns_quickly(trial: featbench.Trial):
    ...     result = trial.check()
    ...     assert result.fit_seconds < 1, f"{trial.key.model} is too slow"
    """

    def __init__(self, key: Key, suite: Suite) -> None:
        self.key, self.suite = key, suite
        self.checked = False
        self._clock = 0.0

    def __repr__(self) -> str:
        return self.key.id

    def check(self, benchmark: BenchmarkFixture | None = None) -> Result:
        """Wait for the fit, and fail the test if the model breaks or scores outside its band.

        The test is skipped if the model's framework is missing, or it cannot take the data.

        Parameters
        ----------
        benchmark : BenchmarkFixture, optional
            pytest-benchmark's fixture, to which the fit's time and its NRMSD are reported.

        Returns
        -------
        Result
            The measurement, with `nrmsd`, `fit_seconds` and the other fields in docs/results.md.
        """
        __tracebackhide__ = True
        self.checked = True
        results = self.suite.wait(self.key)
        if benchmark is not None and results and results[0].measured:
            benchmark.extra_info["nrmsd"] = results[0].nrmsd
            seconds = results[0].fit_seconds
            benchmark.pedantic(self._advance_clock, (seconds,), rounds=1)  # type: ignore[no-untyped-call]
        self.suite.apply_ruling(self.key)
        return results[0]

    def score(self) -> float:
        """Wait for the fit, and return its score, whether or not that is within the band.

        If there is no score, the test fails or is skipped, as with `check`.
        """
        result = self.suite.wait(self.key)[0]
        if not result.measured:
            self.suite.apply_ruling(self.key)
        return result.score

    def timer(self) -> float:
        """Return the time on the clock that pytest-benchmark reads for this trial.

        The fit happens in a worker, often before its test starts, so a real clock would miss it.
        `check` moves this one forward by the time that the worker measured.
        """
        return self._clock

    def _advance_clock(self, seconds: float) -> None:
        self._clock += seconds
