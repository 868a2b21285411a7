"""A native XGBoost booster.

From 3.1 it saves the levels of each category. Before that it saves only their codes, and no table
can show what those stood for, so the user must state them in the attribute `categories`.
"""

import json
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core import frames
from ...core.errors import BadInput
from ...core.links import Link
from ...core.objectives import LINKS
from ...core.types import Array, Floats, Inputs
from .inputs import Column, Levels, as_numbers, columns_of, in_order
from .xgboost_levels import SavedLevels, read_levels

if TYPE_CHECKING:
    import xgboost

HOW_TO_STATE_LEVELS = (
    "state them once, in the order of its training, before you save it or in load = "
    '"module:function": booster.set_attr(categories=json.dumps({{{}: [...]}})), where a '
    "scikit-learn model's booster is model.get_booster()"
)


class XGBoostBooster:
    """Predicts from any table. Only `objective` is public, as a baseline stores what is."""

    rewrites_spaces = False

    def __init__(self, booster: "xgboost.Booster") -> None:
        learner = json.loads(booster.save_config())["learner"]
        self.objective: str = learner["objective"]["name"]
        self._booster = booster
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        self._base_score = learner["learner_model_param"]["base_score"].strip("[]")
        self._types = booster.feature_types or ["q"] * booster.num_features()
        self._wrapper_settings = json.loads(booster.attr("scikit_learn") or "{}")
        self._stated_levels = _stated_levels(booster)

    @property
    def names(self) -> list[str]:
        return list(self._booster.feature_names or map("f{}".format, range(len(self._types))))

    @property
    def featbench_link_(self) -> Link:
        # The user's own objective is saved as the default one, with no intercept fitted.
        is_default = (self.objective, self._base_score) == ("reg:squarederror", "5E-1")
        if is_default and not self._wrapper_settings:
            return Link.UNKNOWN
        return LINKS.get(self.objective, Link.NUMBER)

    @property
    def lacks_levels(self) -> bool:
        """Whether it has categories, and takes their codes from whichever frame it is given."""
        return "c" in self._types and not self._saved_levels

    def predict(self, X: Inputs) -> Array:
        import xgboost

        # Stop where early stopping did, as the scikit-learn wrapper would. 0 means all rounds.
        best_round = self._booster.attr("best_iteration")
        rounds = int(best_round) + 1 if best_round and not self._is_linear else 0
        output = self._booster.predict(
            xgboost.DMatrix(self.encoded(X), missing=self._wrapper_settings.get("missing", np.nan)),
            output_margin=self.featbench_link_ in (Link.LOGIT, Link.MARGIN),
            iteration_range=(0, rounds),
            validate_features=False,
        )
        return np.asarray(output)

    def encoded(self, X: Inputs) -> Inputs:
        """Return the table as the numbers that the trees split on."""
        if frames.is_sparse(X):
            return X
        names = self.names
        columns = columns_of(X, in_order(X, names, self.rewrites_spaces))
        return np.column_stack(
            [
                self._codes(place, names[place], column) if kind == "c" else as_numbers(column)
                for place, (kind, column) in enumerate(zip(self._types, columns, strict=True))
            ]
        )

    def _codes(self, place: int, name: str, column: Column) -> Floats:
        if name in self._stated_levels:
            return self._stated_levels[name].codes(column)
        if name not in self._split_names:
            return np.zeros(len(column.values))
        if self._saved_levels:
            if (levels := read_levels(self._saved_levels[place], column)) is not None:
                return Levels(levels).codes(column)
            cause = "XGBoost cuts short the levels that it saves if some are not ASCII"
        elif self._booster.feature_names:
            cause = "XGBoost saves them only from 3.1, and only from a DataFrame"
        else:
            return as_numbers(column)  # it was trained on an array, which can hold only codes
        raise BadInput(
            f"the model does not hold the levels of its category {name!r}, as {cause}; "
            + HOW_TO_STATE_LEVELS.format(json.dumps(name, ensure_ascii=False))
        )

    @cached_property
    def _split_names(self) -> set[str]:
        return set(self._booster.get_score())

    @cached_property
    def _saved_levels(self) -> list[SavedLevels]:
        # Reading them by `get_categories` would need pyarrow.
        trees = json.loads(self._booster.save_raw("json"))["learner"]["gradient_booster"]
        return list(trees.get("gbtree", trees)["model"].get("cats", {}).get("enc", ()))


def _stated_levels(booster: "xgboost.Booster") -> dict[str, Levels]:
    try:
        stated = json.loads(booster.attr("categories") or "{}")
    except ValueError:
        stated = None
    if not (isinstance(stated, dict) and all(isinstance(v, list) for v in stated.values())):
        raise BadInput(
            "the booster's attribute `categories` should be JSON that maps each column's name to "
            "the list of its levels"
        )
    return {name: Levels(levels) for name, levels in stated.items()}
