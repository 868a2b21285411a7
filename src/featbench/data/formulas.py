"""Draws a case's rows from a formula, such as x1 / x2."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.case import Case, Source
from ..core.errors import BadInput
from ..core.imports import resolve
from ..core.split import Split
from ..core.types import Floats
from ..generators import FEATURES, Feature
from .checks import checked_table


@dataclass(frozen=True)
class Formula(Source):
    """A source that draws fresh training and test rows from a `Feature` for each seed."""

    feature: Feature | str  # a built-in name, an import path, or the feature itself

    @property
    def own(self) -> bool:
        return isinstance(self.feature, str) and self.feature not in FEATURES

    @property
    def width(self) -> int:
        return _column_count(self.feature) if self.feature in FEATURES else super().width

    def resolved(self) -> Feature:
        """Return the feature itself, importing it if it was given by path."""
        if isinstance(self.feature, Feature):
            return self.feature
        found = FEATURES.get(self.feature) or resolve(self.feature)
        if not isinstance(found, Feature):
            raise BadInput(f"{self.feature} is a {type(found).__name__}, should be a Feature")
        return found

    def split(self, case: Case) -> Split:
        feature = self.resolved()
        held_out = case.validation_rows + case.test_rows
        label = f"feature {feature.formula}"
        # Separate random streams keep the test rows the same for any number of training rows.
        X, y = checked_table(label, *feature.sample(case.rows, (case.seed, 0)))
        X_test, y_test = checked_table(label, *feature.sample(held_out, (case.seed, 1)))
        return Split(X, y.astype(float), X_test, y_test.astype(float), formula=feature.target)


@cache
def _column_count(name: str) -> int:
    return int(FEATURES[name].sample(1)[0].shape[1])


def sum_of(first: str, second: str) -> Feature:
    """Make a feature with two built-in features' inputs, whose target is the sum of theirs.

    Each target is divided by its standard deviation, so that both matter equally.
    """
    left, right = FEATURES[first], FEATURES[second]
    left_columns = _column_count(first)
    left_spread, right_spread = (part.sample(10_000)[1].std() for part in (left, right))

    def inputs(rng: np.random.Generator, rows: int) -> Floats:
        return np.hstack([left.inputs(rng, rows), right.inputs(rng, rows)])

    def target(*columns: Floats) -> Floats:
        left_part: Floats = left.target(*columns[:left_columns]) / left_spread
        right_part: Floats = right.target(*columns[left_columns:]) / right_spread
        return left_part + right_part

    return Feature(f"{first} + {second}", inputs, target)
