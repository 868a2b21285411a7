"""Where a case's rows come from: a formula, a user's formula or a user's table."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np

from ..errors import BadInput
from ..generators import FEATURES, Feature
from ..imports import resolve
from .split import Split, checked_table, take


class Source(Protocol):
    @property
    def path(self) -> str:
        """The user's import path, if there is one."""

    def split(self, rows: int, held_out: int, seed: int) -> Split: ...


@dataclass(frozen=True)
class Formula:
    feature: Feature | str  # a built-in name, an import path, or the feature itself

    @property
    def path(self) -> str:
        return self.feature if isinstance(self.feature, str) and ":" in self.feature else ""

    def resolved(self) -> Feature:
        if isinstance(self.feature, Feature):
            return self.feature
        found = FEATURES.get(self.feature) or resolve(self.feature)
        if not isinstance(found, Feature):
            raise BadInput(f"{self.feature} is a {type(found).__name__}, should be a Feature")
        return found

    def split(self, rows: int, held_out: int, seed: int) -> Split:
        feature = self.resolved()
        label = f"feature {feature.formula}"
        # Separate streams: the test rows stay the same whatever the number of training rows.
        X, y = checked_table(label, *feature.sample(rows, (seed, 0)))
        X_test, y_test = checked_table(label, *feature.sample(held_out, (seed, 1)))
        return Split(X, y, X_test, y_test, formula=feature.target)


@dataclass(frozen=True)
class Table:
    path: str

    def split(self, rows: int, held_out: int, seed: int) -> Split:
        """A seeded sample of the table: a third at most is held out."""
        X, y, spread = _load_table(self.path)
        chosen = np.random.default_rng(seed).choice(len(y), min(len(y), rows + held_out), False)
        test, train = np.split(chosen, [min(held_out, len(chosen) // 3)])
        train = train[:rows]
        return Split(take(X, train), y[train], take(X, test), y[test], spread=spread)


@lru_cache(maxsize=8)  # once per worker, not once per case
def _load_table(path: str) -> tuple[Any, Any, float]:
    load = resolve(path)
    loaded = load() if callable(load) else None
    if not isinstance(loaded, tuple | list) or len(loaded) != 2:
        raise BadInput(f"table {path}: should be a function that returns X, y")
    X, y = checked_table(f"table {path}", *loaded)
    return X, y, float(y.std())


@cache
def columns_of(name: str) -> int:
    """How many inputs a built-in feature has; a guess for other data."""
    return FEATURES[name].sample(1)[0].shape[1] if name in FEATURES else 10


def sum_of(first: str, second: str) -> Feature:
    """Two features' inputs side by side, with their targets added at equal spread."""
    one, other, cut = FEATURES[first], FEATURES[second], columns_of(first)
    one_spread, other_spread = (part.sample(10_000)[1].std() for part in (one, other))
    return Feature(
        f"{first} + {second}",
        lambda rng, rows: np.hstack([one.inputs(rng, rows), other.inputs(rng, rows)]),
        lambda *x: one.target(*x[:cut]) / one_spread + other.target(*x[cut:]) / other_spread,
    )
