"""Blends of two models. A blend needs no fit, since its errors are a mean of its members'."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from ..core.result import Result
from ..core.types import Floats

VALIDATION_ROWS = 500  # the first of a case's held-out rows, on which the weights are chosen


def blends(results: Iterable[Result]) -> list[Result]:
    """Blend every pair of results that were measured on the same rows and kept their errors."""
    on_same_data = defaultdict(list)
    for result in sorted(results, key=lambda result: result.model):
        if result.errors is not None:
            on_same_data[result.feature, result.rows, result.seed].append(result)
    return [blend(*pair) for group in on_same_data.values() for pair in combinations(group, 2)]


def blend(first: Result, second: Result) -> Result:
    """Find the weighted mean that is best on the validation rows, and score it on the test rows."""
    first_validation, first_test = np.split(np.asarray(first.errors), [VALIDATION_ROWS])
    second_validation, second_test = np.split(np.asarray(second.errors), [VALIDATION_ROWS])
    weight = _best_weight(first_validation, second_validation)
    test_errors = weight * first_test + (1 - weight) * second_test
    return first.but(
        model=f"{first.model}+{second.model}",
        condition="blend",
        nrmsd=float(np.sqrt(np.mean(test_errors**2))),
        fit_seconds=first.fit_seconds + second.fit_seconds,
        predict_seconds=first.predict_seconds + second.predict_seconds,
        predictions="",
        sketch=(),
        rmse=None,
        versions=first.versions | second.versions,
        parameters={"first": first.model, "second": second.model, "weight": f"{weight:.2f}"},
        errors=None,
    )


def _best_weight(first_errors: Floats, second_errors: Floats) -> float:
    """Return the first model's weight, from 0 to 1, that gives the least squared error."""
    gap = second_errors - first_errors
    if not gap.any():
        return 0.5
    return float(np.clip(second_errors @ gap / (gap @ gap), 0, 1))
