"""The search as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state, estimator_html_repr, validation

from ..comparison.splits import SplitRule
from ..core import frames
from ..core.dates import first_timeline, timeline
from ..core.errors import BadInput, require_between, require_known
from ..core.metrics import one_metric
from ..core.types import Array, Columns, CrossValidation, EstimatorLike, Scorer, Vector
from ..data.rows import given_rows
from ..models import own
from ..report.document import as_html, as_text
from . import findings
from .formulas.evaluation import Evaluator
from .formulas.export import Export
from .formulas.notation import formula, named
from .pipelines import new_labels, taking_columns
from .result import MIN_ROWS, Outcome, SearchResult
from .search import MAX_FEATURES, search
from .timeline import Horizon, stale_period, timeline_of

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FeatureSearch(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Add the features that an estimator cannot learn unaided, if they prove their worth.

    `fit` tries ratios and other formulas, the history of each series, what other rows with the same
    level say, what lies inside strings, and the nearest rows. It keeps a few only if the
    search surely lowers the estimator's loss on rows that it has not seen, so it may add nothing.

    Parameters
    ----------
    estimator : estimator or callable
        The model that the features are for, or a function that makes one. It must take X as it is.
        Only copies of it are fitted.
    max_features : int, default=10
        The most columns to add, from 1 to 100.
    scoring : str or callable, default=None
        The metric by which the features must gain: a scorer's name, a scorer, or a function of the
        truth and the predictions. The default is RMSE for regression and log loss for classes.
    cv : int, "shuffle", splitter or iterable of splits, default=None
        Which rows to hold out. The default is the latest rows if X has dates, and otherwise random
        quarters. Up to five folds are used, and fewer if those settle the matter.
    time : str, default=None
        The column of dates or numbers that puts the rows in order. Features may then look back.
    horizon : str, timedelta or float, default=None
        How far ahead rows are predicted, such as "28d" or "6h", or a number if `time` is one.
        A row sees only targets that are at least this much older. With None it sees no past target.
    series : str or list of str, default=None
        The columns that name a series, such as a shop and a product. By default they are found.
    each : bool, default=False
        Whether `summary` also gives what each formula adds, which costs one more fit for each.
    random_state : int, RandomState instance or None, default=None
        Seeds the division of the rows, the search and the estimator.

    Attributes
    ----------
    formulas_ : list of str
        The formula of each new column, which is also its name. An array's columns are x1, x2 and so
        on, here and in `get_feature_names_out`.
    unproven_ : list of str
        If nothing was added, the formulas that may gain but could not be proven on so few rows.
    estimator_ : estimator
        An unfitted copy of the estimator that takes the new columns, even if it picks its own by
        name.
    gain_ : Effect or None
        The relative `change` in held-out loss from all the formulas, with the `low` and `high` ends
        of its 95% interval. -0.1 is a tenth better. It is None if nothing was added.
    leaks_ : list of str
        The columns that alone predict the target almost exactly. `fit` warns about each.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        The names of those columns, if X had names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import Ridge
    >>> from featbench import FeatureSearch
    >>> X = np.random.default_rng(0).uniform(1, 9, size=(1000, 3))
    >>> y = X[:, 0] / X[:, 1]
    >>> search = FeatureSearch(Ridge(), max_features=1, random_state=0).fit(X, y)
    >>> search.formulas_
    ['x1 / x2']
    >>> search.transform([[6.0, 2.0, 5.0]])
    array([[6., 2., 5., 3.]])
    """

    _required_parameters = ["estimator"]  # noqa: RUF012 (read by scikit-learn before 1.6)

    def __init__(
        self,
        estimator: EstimatorLike,
        *,
        max_features: int = 10,
        scoring: Scorer | None = None,
        cv: CrossValidation | None = None,
        time: str | None = None,
        horizon: Horizon | None = None,
        series: str | Sequence[str] | None = None,
        each: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.time = time
        self.horizon = horizon
        self.series = series
        self.each = each
        self.random_state = random_state

    def fit(self, X: Columns, y: Vector, groups: Vector | None = None) -> Self:
        """Search for formulas, and prove them on held-out rows.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            Numbers, text and dates, which may be missing. Fewer than 60 rows are not searched.
        y : array-like of shape (n_samples,)
            The target.
        groups : array-like of shape (n_samples,), default=None
            Each row's group. Whole groups are then held out.

        Returns
        -------
        self : FeatureSearch
            The fitted transformer.
        """
        if y is None:
            raise BadInput("FeatureSearch requires y to be passed, but the target y is None")
        require_between("max_features", self.max_features, 1, MAX_FEATURES)
        (model,) = own.from_objects([self.estimator])
        model = replace(model, metrics=one_metric(self.scoring))
        X = self._validate_table(X, reset=True)
        validation.check_consistent_length(X, y)
        self._columns = list(frames.labels(X))
        looks_back = timeline_of(X, self.time, self.horizon, self.series)
        seed = int(check_random_state(self.random_state).randint(2**30))
        found = SearchResult(Outcome.TOO_FEW_ROWS)
        if X.shape[0] >= MIN_ROWS:
            rows = given_rows("FeatureSearch", X, y, self._split_rule(X, groups, seed))
            found = search(model, rows, self.max_features, seed, looks_back, self.each)
        self._result, self.formulas_ = found, list(found.features)
        target = str(getattr(y, "name", None) or "y")
        self._subject = findings.Subject(model.name, "X", target, X.shape[0])
        self._stale = stale_period(looks_back, found.learnt)
        is_open = found.outcome is Outcome.NOT_PROVEN
        self.unproven_ = [formula(term) for term in found.candidates] if is_open else []
        self.estimator_ = taking_columns(model.build(seed), new_labels(X, self.formulas_))
        self.gain_ = self._result.gain if self.formulas_ else None
        self.leaks_ = self._result.leaks
        for line in findings.warnings(self._result):
            warnings.warn(line, stacklevel=2)
        return self

    def transform(self, X: Columns, y: Vector | None = None) -> Columns:
        """Add a column for each formula.

        Each new column is its training median where the formula is undefined. No row's values
        depend on its own target, even if it was a training row. A row gets the same values alone as
        in a batch, except that it may look back at earlier rows of the batch if `time` is set.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            Rows with the columns that `fit` saw.
        y : array-like of shape (n_samples,), default=None
            The targets that are known, with NaN for the others. With a `horizon`, they add to the
            history from training. Otherwise they are not used.

        Returns
        -------
        X_new : array or DataFrame of shape (n_samples, n_features + len(formulas_))
            X's own columns, then the new ones. A DataFrame stays one of the same library.
        """
        validation.check_is_fitted(self, "formulas_")
        X = self._validate_table(X, reset=False)
        evaluate = Evaluator(X, y, self._result.learnt, self._columns)
        if y is None and self._stale and (evaluate(self._stale.time) >= self._stale.start).any():
            warnings.warn(findings.STALE_HISTORY, stacklevel=2)
        added = {name: evaluate(term) for name, term in self._result.features.items()}
        widened: Columns = frames.with_columns(X, added)
        return widened

    def get_feature_names_out(self, input_features: Sequence[str] | Array | None = None) -> Array:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Names for X's own columns. They must match `feature_names_in_`, if there is one.

        Returns
        -------
        names : ndarray of str
            The names of X's own columns, then those of the new ones.
        """
        validation.check_is_fitted(self, "formulas_")
        own_names = list(validation._check_feature_names_in(self, input_features))
        if input_features is None and not hasattr(self, "feature_names_in_"):
            own_names = self._columns
        renamed = dict(zip(self._columns, own_names, strict=True))
        new_names = named(self._result.features.values(), own_names, renamed)
        return np.array([*own_names, *new_names], object)

    def summary(self) -> str:
        """Describe what was found, as `featbench suggest` does.

        Returns
        -------
        text : str
            The formulas with their gain, or the reason why there are none.
        """
        validation.check_is_fitted(self, "formulas_")
        return as_text(findings.summary(self._result, self._subject))

    def _repr_html_(self) -> str:
        """Show what was found in a notebook or, before `fit`, scikit-learn's usual diagram."""
        if not hasattr(self, "formulas_"):
            return str(estimator_html_repr(self))
        return as_html(findings.summary(self._result, self._subject), whole_page=False)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """A notebook asks for this first, and scikit-learn's own would give only the diagram."""
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def to_python(self) -> str:
        """Write the features as code that runs without featbench.

        Returns
        -------
        source : str
            A module that needs only numpy. Its `add_features(table, target=None)` does what
            `transform` does. It ends with any learnt tables, and says if those hold training rows.
        """
        validation.check_is_fitted(self, "formulas_")
        return Export(self._result.features, self._result.learnt).source()

    def _split_rule(self, X: Columns, groups: Vector | None, seed: int) -> SplitRule:
        """Read `cv` and `groups`. Without a splitter, a table's dates decide what is held out."""
        rule = SplitRule.from_cv(self.cv, groups, seed)
        if self.time:
            if groups is not None or rule.shuffle:
                raise BadInput("with time, the latest rows are held out; pass no groups or shuffle")
            require_known("column", [self.time], columns := frames.with_index(X))
            return replace(rule, column=self.time, times=timeline(columns[self.time], self.time))
        if rule.cv is not None or groups is not None or rule.shuffle:
            return rule
        if dates := first_timeline(X):
            return replace(rule, column=dates[0], times=dates[1])
        return replace(rule, shuffle=True)

    def _validate_table(self, X: Columns, reset: bool) -> Columns:
        """Return X as a frame or an array, and record (if `reset`) or check its columns."""
        has_new_api = hasattr(validation, "validate_data")  # since scikit-learn 1.6
        if not frames.is_frame(X):
            finite_option = "ensure_all_finite" if has_new_api else "force_all_finite"
            X = validation.check_array(X, dtype=None, **{finite_option: False})
        if has_new_api:
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            self._check_feature_names(X, reset=reset)
            self._check_n_features(X, reset=reset)
        return X

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _more_tags(self) -> dict[str, object]:
        """Give the same tags to scikit-learn before 1.6."""
        return {"requires_y": True, "allow_nan": True, "X_types": ["2darray", "string"]}
