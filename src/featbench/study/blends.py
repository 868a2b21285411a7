"""Blends of every pair of models, from the errors that their own cases left behind."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from ..core.result import Result

VALIDATION_ROWS = 500


def blends(results: Iterable[Result]) -> list[Result]:
    on_same_data = defaultdict(list)
    for result in sorted(results, key=lambda result: result.model):
        if result.errors is not None:
            on_same_data[result.feature, result.rows, result.seed].append(result)
    return [blend(*pair) for group in on_same_data.values() for pair in combinations(group, 2)]


def blend(first: Result, second: Result) -> Result:
    """The weighted mean that is best on the validation rows, scored on the test rows."""
    (first_validation, first_test), (second_validation, second_test) = (
        np.split(member.errors, [VALIDATION_ROWS]) for member in (first, second)
    )
    gap = second_validation - first_validation
    weight = float(np.clip(second_validation @ gap / (gap @ gap), 0, 1)) if gap.any() else 0.5
    return first.but(
        model=f"{first.model}+{second.model}",
        condition="blend",
        nrmsd=float(np.sqrt(np.mean((weight * first_test + (1 - weight) * second_test) ** 2))),
        fit_seconds=first.fit_seconds + second.fit_seconds,
        predict_seconds=first.predict_seconds + second.predict_seconds,
        predictions="",
        sketch=(),
        rmse=None,
        versions=first.versions | second.versions,
        parameters={"first": first.model, "second": second.model, "weight": f"{weight:.2f}"},
        errors=None,
    )
