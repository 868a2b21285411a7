"""Any scorer gives scikit-learn's score, and the user's metric is the loss everywhere."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import LinearSVC

import featbench

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(600, 2)), columns=["a", "b"])
Y = 10 + 2 * X.a + RNG.normal(size=600)
YES = pd.Series(np.where(Y > 11, "yes", "no"))
ONE_TO_THREE = pd.Series(np.digitize(Y, [9, 11]) + 1)


def compare(old, new, y, X=X, **options):
    return featbench.compare(old, new, X, y, jobs=0, **options)[0]


class Scaled(Ridge):
    def __init__(self, factor=1.0):
        super().__init__()
        self.factor = factor

    def predict(self, X):
        return self.factor * super().predict(X)


def on_positive_a(model, X, y):
    return -metrics.mean_absolute_error(y[X.a > 0], model.predict(X[X.a > 0]))


@pytest.mark.parametrize(
    ("model", "y", "scoring", "theirs"),
    [
        (LinearSVC(), YES, "roc_auc", None),
        (LinearSVC(), YES, metrics.roc_auc_score, "roc_auc"),
        (LogisticRegression(), YES, metrics.log_loss, "neg_log_loss"),
        (LogisticRegression(), YES, "sklearn.metrics:log_loss", "neg_log_loss"),
        (LogisticRegression(), YES, partial(metrics.log_loss, normalize=True), "neg_log_loss"),
        (
            LogisticRegression(),
            YES,
            metrics.make_scorer(metrics.recall_score, pos_label="no"),
            None,
        ),
        (LogisticRegression(), ONE_TO_THREE.clip(1, 2), "recall", None),
        (LogisticRegression(), ONE_TO_THREE, "roc_auc_ovr", None),
        (LogisticRegression(), ONE_TO_THREE, "neg_log_loss", None),
        (Ridge(), Y, "neg_median_absolute_error", None),
        (Ridge(), Y, lambda model, X, y: model.score(X, y), None),
        (Ridge(), Y, lambda model, X, y: model.coef_[0], None),
        (Ridge(), Y, on_positive_a, None),
    ],
)
def test_the_score_is_scikit_learns(model, y, scoring, theirs):
    other = type(model)(**{"alpha" if isinstance(model, Ridge) else "C": 0.01})
    change = compare(model, other, y, scoring=scoring, cv=KFold())
    expected = [
        cross_val_score(m, X, y, scoring=theirs or scoring, cv=KFold()) for m in (model, other)
    ]
    assert np.abs([change.before, change.after]) == pytest.approx(np.abs(np.mean(expected, axis=1)))


def test_a_fitted_model_is_scored_on_all_rows_at_once_however_rare_a_class():
    rare = Y.nlargest(5).min() < Y
    old, new = (LogisticRegression(C=C).fit(X, rare) for C in (1, 0.01))
    for model in (old, new):
        change = compare(old, model, rare, scoring="average_precision")
        assert change.after == pytest.approx(
            metrics.get_scorer("average_precision")(model, X, rare)
        )


def test_a_scorer_that_needs_the_model_is_judged_on_its_folds():
    assert compare(Scaled(), Scaled(1.1), Y, scoring=on_positive_a).verdict == "worse"


def test_a_scorer_gets_labels_from_a_model_that_takes_codes():
    from xgboost import XGBClassifier

    old, new = (XGBClassifier(n_estimators=5, max_depth=2, gamma=gamma) for gamma in (1e6, 0))
    for scoring in (
        metrics.make_scorer(metrics.accuracy_score),
        lambda model, X, y: np.mean(model.predict(X) == y),
    ):
        change = compare(old, new, ONE_TO_THREE, scoring=scoring)
        assert (change.verdict, change.after > 0.6) == ("better", True)


@pytest.mark.parametrize(
    "function",
    [
        lambda y, predicted: 1 - abs(predicted.sum() / y.sum() - 1),
        lambda y, predicted: abs(predicted.sum() / y.sum() - 1),
        metrics.mean_squared_log_error,
        metrics.r2_score,
        partial(metrics.mean_pinball_loss, alpha=0.9),
    ],
)
def test_a_functions_direction_is_proved(function):
    assert compare(Scaled(0.97), Scaled(0.88), Y, scoring=function).verdict == "worse"


def test_a_direction_that_cannot_be_proved_is_asked_for():
    def bias(y, predicted):
        return np.mean(predicted - y)

    with pytest.raises(featbench.BadInput, match="greater_is_better"):
        compare(Scaled(1.1), Scaled(1.2), Y, scoring=bias)
    verdicts = [
        compare(
            Scaled(1.1), Scaled(1.2), Y, scoring={"name": bias, "greater_is_better": up}
        ).verdict
        for up in (True, False)
    ]
    assert verdicts == ["better", "worse"]


@pytest.mark.parametrize(
    ("loss", "scoring"),
    [
        ({"loss": "absolute_error"}, "neg_mean_absolute_error"),
        ({"loss": "quantile", "quantile": 0.9}, partial(metrics.mean_pinball_loss, alpha=0.9)),
    ],
)
def test_a_model_that_is_better_by_the_users_metric_is_not_failed_by_another(loss, scoring):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((4_000, 2)), columns=["a", "b"])
    y = table.a + rng.exponential(size=4_000) ** 2 * (table.b > 0.7)
    old, new = (HistGradientBoostingRegressor(max_iter=40, max_depth=3, **s) for s in ({}, loss))
    change = compare(old, new, y, table, scoring=scoring)
    assert (change.verdict, compare(old, new, y, table).verdict) == ("better", "worse")


@pytest.mark.parametrize(
    "traits",
    [
        {"classes_": np.array([])},
        {"classes_": None},
        {"_estimator_type": "regressor", "predict_proba": None},
    ],
)
def test_a_regressor_without_tags_is_a_regressor(traits):
    class Untagged:
        def get_params(self, deep=True):
            return {}

        def fit(self, X, y):
            self.mean_ = y.mean()

        def predict(self, X):
            return np.full(len(X), self.mean_)

    change = compare(Ridge(), type("Bare", (Untagged,), traits)(), Y)
    assert (change.verdict, change.metric) == ("worse", "RMSE")


@pytest.mark.parametrize(
    ("scoring", "cause"),
    [
        ("roc_acu", "Did you mean 'roc_auc'"),
        ([{"name": "r2", "minimum": 0.5}], "no key named 'minimum'"),
        ([{"min": 0.5}], "needs its name"),
        ([{"name": "r2", "min": "high"}], "Expected `float"),
        ([{"name": "r2", "min": 0.9, "max": 0.1}], "min at most max"),
        ([{"name": "r2", "tolerance": 2}], "a tolerance should be a fraction"),
        (["r2", "r2"], "given twice"),
        ("neg_log_loss", "cannot score this model"),
    ],
)
def test_a_bad_metric_is_named(scoring, cause):
    with pytest.raises(featbench.BadInput, match=cause):
        compare(Ridge(), Ridge(), Y, scoring=scoring)
