"""A native LightGBM booster.

It saves the levels of each pandas category in order, but not which columns those were. They need
not be its categorical features: an ordered category is a numeric feature, and plain integers can be
declared categorical.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import frames
from ...core.errors import BadInput
from ...core.links import Link
from ...core.objectives import CUSTOM, LINKS
from ...core.types import Array, Floats, Inputs
from .inputs import Column, Levels, as_numbers, columns_of, in_order

if TYPE_CHECKING:
    import lightgbm

TIE_BREAK = 1e-6  # less than the share of one value among a column's


class Feature(NamedTuple):
    """What the booster remembers of one column's numbers, which for a category are its codes."""

    lowest: float = 0
    highest: float = 0
    is_categorical: bool = False
    is_used: bool = False  # nothing is saved of one that could not be split

    def may_have(self, levels: Levels) -> bool:
        """Tell whether its numbers can have been the codes of these levels."""
        if not self.is_used:
            return True
        is_whole = self.lowest % 1 == self.highest % 1 == 0
        return (
            is_whole and (self.is_categorical or self.lowest >= 0) and self.highest < levels.count
        )


class LightGBMBooster:
    """Predicts from any table. Only `objective` is public, as a baseline stores what is."""

    rewrites_spaces = True

    def __init__(self, booster: "lightgbm.Booster") -> None:
        saved = booster.dump_model(num_iteration=1)
        self.objective: str = saved.get("objective", CUSTOM).partition(" ")[0]
        self._booster = booster
        self._has_class_columns = saved["num_class"] > 1
        self._levels = [Levels(levels) for levels in booster.pandas_categorical or ()]
        known = {
            name: Feature(info["min_value"], info["max_value"], bool(info["values"]), is_used=True)
            for name, info in saved["feature_infos"].items()
        }
        self._features = [known.get(name, Feature()) for name in self.names]

    @property
    def names(self) -> list[str]:
        return list(self._booster.feature_name())

    @property
    def featbench_link_(self) -> Link:
        if self.objective == CUSTOM and self._has_class_columns:
            return Link.MARGIN
        return LINKS.get(self.objective, Link.NUMBER)

    def predict(self, X: Inputs) -> Array:
        output = np.asarray(self._booster.predict(self.encoded(X)))
        if self.objective == "cross_entropy_lambda":  # it predicts a rate, and not a probability
            return np.asarray(-np.expm1(-output))
        return output

    def encoded(self, X: Inputs) -> Inputs:
        """Return the table as the numbers that the trees split on."""
        if frames.is_sparse(X):
            return X
        columns = columns_of(X, in_order(X, self.names, self.rewrites_spaces))
        readings = [self._read(columns, places) for places in self._placements(columns)]
        if not readings or not all(np.array_equal(readings[0], r, True) for r in readings[1:]):
            raise BadInput(
                f"the model was trained on {len(self._levels)} columns of pandas' category type, "
                "and does not say which; give that type to those columns of the table and no others"
            )
        return readings[0]

    def _read(self, columns: Sequence[Column], places: Sequence[int]) -> Floats:
        levels = dict(zip(places, self._levels, strict=True))
        numbers = np.zeros((len(columns[0].values), len(columns)))
        for place, column in enumerate(columns):
            if self._features[place].is_used:
                read = levels[place].codes if place in levels else as_numbers
                numbers[:, place] = read(column)
        return numbers

    def _placements(self, columns: Sequence[Column]) -> set[tuple[int, ...]]:
        """Return each likely choice of the columns that the saved levels belong to."""
        if not self._levels:
            return {()}
        typed = tuple(i for i, c in enumerate(columns) if c.categories or not c.is_numeric)
        if self._is_possible(typed):
            return {typed}
        misfits = np.column_stack(list(map(self._misfits, self._features, columns)))
        # The leftmost and the rightmost of the best choices, which differ only in a tie.
        first, mirrored = _cheapest_in_order(misfits), _cheapest_in_order(misfits[::-1, ::-1])
        if first is None or mirrored is None:
            return set()
        likely = {first, tuple(len(columns) - 1 - place for place in reversed(mirrored))}
        # Odd values may bring a refusal, but must not overrule what the model itself suggests.
        declared = tuple(i for i, feature in enumerate(self._features) if feature.is_categorical)
        texts = {i for i, column in enumerate(columns) if _holds_text(column)}
        if self._is_possible(declared) and texts <= {*declared}:
            likely.add(declared)
        return likely

    def _is_possible(self, places: Sequence[int]) -> bool:
        return len(places) == len(self._levels) and all(
            self._features[place].may_have(levels)
            for place, levels in zip(places, self._levels, strict=True)
        )

    def _misfits(self, feature: Feature, column: Column) -> list[float]:
        """For each list of levels, say how much worse it fits the column than no list does."""
        possible = [feature.may_have(levels) for levels in self._levels]
        values = column.distinct() if any(possible) else []
        if _holds_text(column):
            without = len(self._levels) + 1.0  # more than any other choice could save
        elif values and feature.is_used:
            numbers = np.array(values, float)
            without = float(np.mean((numbers < feature.lowest) | (numbers > feature.highest)))
        else:
            without = 0.0
        without += TIE_BREAK * feature.is_categorical
        return [
            sum(levels.code(value) is None for value in values) / max(len(values), 1) - without
            if may_have
            else np.inf
            for levels, may_have in zip(self._levels, possible, strict=True)
        ]


def _holds_text(column: Column) -> bool:
    return not column.is_numeric and not frames.is_missing(column.values).all()


def _cheapest_in_order(costs: Floats) -> tuple[int, ...] | None:
    """Give each row a column, from left to right, at the least total cost. Ties go to the left."""
    totals = []  # for each row and column, the least cost so far if the row takes that column
    before = np.zeros(costs.shape[1])
    for row in costs:
        totals.append(np.round(before + row, 9))
        before = np.concatenate([[np.inf], np.minimum.accumulate(totals[-1])[:-1]])
    if np.isinf(totals[-1]).all():
        return None
    places = [costs.shape[1]]
    for total in reversed(totals):
        places.append(int(total[: places[-1]].argmin()))
    return tuple(places[:0:-1])
