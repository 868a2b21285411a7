"""A formula as a source of rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.case import Case, Source
from ..core.errors import BadInput
from ..core.imports import resolve
from ..core.split import Split
from ..generators import FEATURES, Feature
from .checks import checked_table


@dataclass(frozen=True)
class Formula(Source):
    feature: Feature | str  # a built-in name, an import path, or the feature itself

    @property
    def own(self) -> bool:
        return isinstance(self.feature, str) and self.feature not in FEATURES

    @property
    def width(self) -> int:
        return _width(self.feature) if self.feature in FEATURES else super().width

    def resolved(self) -> Feature:
        if isinstance(self.feature, Feature):
            return self.feature
        found = FEATURES.get(self.feature) or resolve(self.feature)
        if not isinstance(found, Feature):
            raise BadInput(f"{self.feature} is a {type(found).__name__}, should be a Feature")
        return found

    def split(self, case: Case) -> Split:
        feature, held_out = self.resolved(), case.validation_rows + case.test_rows
        label = f"feature {feature.formula}"
        # Separate streams: the test rows stay the same whatever the number of training rows.
        X, y = checked_table(label, *feature.sample(case.rows, (case.seed, 0)))
        X_test, y_test = checked_table(label, *feature.sample(held_out, (case.seed, 1)))
        return Split(X, y.astype(float), X_test, y_test.astype(float), formula=feature.target)


@cache
def _width(name: str) -> int:
    return int(FEATURES[name].sample(1)[0].shape[1])


def sum_of(first: str, second: str) -> Feature:
    """Two features' inputs side by side, with their targets added at equal spread."""
    one, other, cut = FEATURES[first], FEATURES[second], _width(first)
    one_spread, other_spread = (part.sample(10_000)[1].std() for part in (one, other))
    return Feature(
        f"{first} + {second}",
        lambda rng, rows: np.hstack([one.inputs(rng, rows), other.inputs(rng, rows)]),
        lambda *x: one.target(*x[:cut]) / one_spread + other.target(*x[cut:]) / other_spread,
    )
