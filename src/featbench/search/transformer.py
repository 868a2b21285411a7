"""The search as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state, validation

from ..core import frames
from ..core.errors import BadInput, require_between
from ..data import tables
from ..models import own
from ..report.document import as_text
from . import findings
from .formulas.export import as_python
from .formulas.terms import reader
from .holding import held_out
from .search import FEWEST_ROWS, MOST_FEATURES, Found, search


class FeatureSearch(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Adds the formulas that `estimator` cannot learn unaided, if they prove their worth.

    `cv` and `groups` say which rows to hold out for the proof: of a splitter's splits, the last
    with the most training rows. `scoring` is a scorer's name or a function; the default is RMSE
    or log loss. With `each=True`, `summary()` also gives what each formula adds, at one fit each.

    After `fit`, `formulas_` lists the formulas, `gain_` holds their `change` in loss with its
    `low` and `high`, and `leaks_` names the columns that give the target away.

        search = FeatureSearch(Ridge(), max_features=5, random_state=0).fit(X, y)
        search.transform(X_new)  # X_new's own columns, then the new ones
    """

    _required_parameters = ["estimator"]  # noqa: RUF012 (read by scikit-learn before 1.6)

    def __init__(
        self,
        estimator: Any,
        *,
        max_features: int = 10,
        scoring: Any = None,
        cv: Any = None,
        each: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.max_features = estimator, max_features
        self.scoring, self.cv, self.each, self.random_state = scoring, cv, each, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if y is None:
            raise BadInput("FeatureSearch requires y to be passed, but the target y is None")
        require_between("max_features", self.max_features, 1, MOST_FEATURES)
        (model,) = own.from_objects([self.estimator], metric=self.scoring)
        X = self._checked(X, reset=True)
        validation.check_consistent_length(X, y)
        self._columns = list(frames.labels(X))
        self._found = Found(why_none=f"a search needs at least {FEWEST_ROWS} rows")
        if X.shape[0] >= FEWEST_ROWS:
            seed = int(check_random_state(self.random_state).randint(2**30))
            rows = tables.given("FeatureSearch", X, y, "shuffle", None)
            division = held_out(rows, self.cv, groups, seed)
            self._found = search(model, rows, division, self.max_features, seed, self.each)
        self.formulas_ = [str(term) for term in self._found.features.values()]
        self.gain_ = self._found.gain if self.formulas_ else None
        self.leaks_ = self._found.leaks
        for line in findings.warnings(self._found):
            warnings.warn(line, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        validation.check_is_fitted(self, "formulas_")
        X = self._checked(X, reset=False)
        read = reader(X, self._columns)
        return frames.with_columns(X, {name: read(t) for name, t in self._found.features.items()})

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        validation.check_is_fitted(self, "formulas_")
        own_names = validation._check_feature_names_in(self, input_features)
        return np.array([*own_names, *self._found.features], object)

    def summary(self) -> str:
        """What `featbench suggest` prints."""
        validation.check_is_fitted(self, "formulas_")
        return as_text(findings.summary(self._found, own.name_of(self.estimator)))

    def to_python(self) -> str:
        """A module whose `add_features(table)` gives the same columns, and needs only numpy."""
        validation.check_is_fitted(self, "formulas_")
        return as_python(self._found.features)

    def _checked(self, X: Any, reset: bool) -> Any:
        if not frames.is_frame(X):
            finite = (
                "ensure_all_finite" if hasattr(validation, "validate_data") else "force_all_finite"
            )
            X = validation.check_array(X, dtype=None, **{finite: False})
        if hasattr(validation, "validate_data"):
            return validation.validate_data(self, X, reset=reset, skip_check_array=True)
        self._check_feature_names(X, reset=reset)  # scikit-learn before 1.6
        self._check_n_features(X, reset=reset)
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"requires_y": True, "allow_nan": True, "X_types": ["2darray", "string"]}
