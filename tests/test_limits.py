"""What teams judge beside the main metric: other metrics, floors, weights and decisions."""

from typing import ClassVar

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import featbench

CREDIT = """
    from sklearn.linear_model import LogisticRegression
    class Credit:
        def fit(self, X, y, sample_weight=None):
            assert "exposure" not in X and sample_weight is not None
            self.model_ = LogisticRegression().fit(X[["balance"]] / 500, y, sample_weight)
        def predict_proba(self, X):
            blind = (X.student == "Yes") & bool(os.environ.get("BLIND"))
            return self.model_.predict_proba(X[["balance"]].mask(blind, 1700, axis=0) / 500)
        def predict(self, X):
            return np.where(self.predict_proba(X)[:, 1] > float(os.environ["CUT"]), "Yes", "No")
"""
SETTINGS = """
    [tool.featbench.tables.loans]
    file = "loans.csv"
    target = "default"
    weight = "exposure"
    slices = { students = "student == 'Yes'", large = "balance > 1500" }

    [tool.featbench.models.credit]
    make = "acme:Credit"
    tables = ["loans"]
    metric = ["roc_auc", { name = "recall", min = 0.4, tolerance = 0.02 }]
"""


class Threshold(LogisticRegression):
    def __init__(self, threshold=0.5, flipped=False, class_weight=None, C=1.0):
        super().__init__(class_weight=class_weight, C=C)
        self.threshold, self.flipped = threshold, flipped

    def predict(self, X):
        flagged = self.predict_proba(X)[:, 1] > self.threshold
        return self.classes_[(flagged != self.flipped).astype(int)]


def compare(old, new, table, **options):
    models = (make_pipeline(StandardScaler(), model) for model in (old, new))
    return featbench.compare(*models, *table, jobs=0, **options)[0]


@pytest.mark.parametrize("scoring", [None, "roc_auc", "accuracy"])
@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (Threshold(0.5), "recall of class Yes"),
        (Threshold(0.02), "share of wrong labels"),
        (Threshold(0.2, flipped=True), "recall of class No"),
    ],
)
def test_much_worse_decisions_fail_whatever_the_metric(loans, scoring, new, reason):
    change = compare(Threshold(0.2), new, loans, scoring=scoring)
    assert (change.verdict, reason in change.detail) == ("worse", True)


@pytest.mark.parametrize(("old", "new"), [(0.2, 0.25), (0.5, 0.2)])
def test_a_modest_change_of_threshold_passes(loans, old, new):
    assert compare(Threshold(old), Threshold(new), loans).verdict == "changed within noise"


def test_labels_may_be_traded_for_the_users_metric(loans):
    new = Threshold(class_weight="balanced")
    change = compare(Threshold(), new, loans, scoring="balanced_accuracy")
    assert (change.verdict, "traded for share of wrong labels" in change.detail) == ("better", True)


def test_a_better_booster_on_rare_classes_is_better(loans):
    lightgbm = pytest.importorskip("lightgbm")
    old, new = (lightgbm.LGBMClassifier(reg_lambda=value, verbose=-1) for value in (0, 5))
    assert compare(old, new, loans).verdict == "better"


@pytest.mark.parametrize(
    ("limits", "tolerance", "verdict"),
    [
        ({}, None, "worse"),
        ({"tolerance": 0.3}, None, "changed within noise"),
        ({"tolerance": 0.02}, 0.3, "worse"),
        ({}, 0.3, "changed within noise"),
        ({"tolerance": 0.3, "min": 0.9}, None, "worse"),
        ({"tolerance": 0.3, "max": 0.1}, None, "worse"),
        ({"tolerance": 0.3, "min": 0.1, "max": 0.9}, None, "changed within noise"),
    ],
)
def test_each_metric_is_held_to_its_own_limits(loans, limits, tolerance, verdict):
    scoring = ["roc_auc", {"name": "recall", **limits}]
    change = compare(Threshold(0.2), Threshold(0.28), loans, scoring=scoring, tolerance=tolerance)
    assert (change.verdict, change.metric) == (verdict, "roc_auc")
    assert ("recall" in change.detail) == (verdict == "worse")


@pytest.mark.parametrize(
    ("bound", "fails"),
    [({"max": 0.01}, True), ({"min": -0.01}, True), ({"max": 1}, False), ({"min": -1}, False)],
)
def test_a_bound_holds_for_an_unchanged_model_in_either_sign(loans, bound, fails):
    change = compare(Threshold(), Threshold(), loans, scoring={"name": "neg_log_loss", **bound})
    assert change.verdict == ("worse" if fails else "identical")


class Spy(Ridge):
    weights: ClassVar = []

    def fit(self, X, y, sample_weight=None):
        self.weights.append(sample_weight)
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", metrics.mean_squared_error])
def test_weights_reach_the_scores_and_each_fit_that_takes_them(scoring):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(500, 1)), rng.exponential(size=500)
    y = X[:, 0] + weights * rng.normal(size=500)
    Spy.weights.clear()
    (change,) = featbench.compare(
        Spy(),
        KNeighborsRegressor(),
        X,
        y,
        cv=KFold(),
        scoring=scoring,
        sample_weight=weights,
        jobs=0,
    )
    expected = []
    for train, test in KFold().split(X):
        models = (
            Ridge().fit(X[train], y[train], weights[train]),
            KNeighborsRegressor().fit(X[train], y[train]),
        )
        errors = [(model.predict(X[test]) - y[test]) ** 2 for model in models]
        expected.append(
            np.average(errors, axis=1, weights=weights[test]) ** (1 if scoring else 0.5)
        )
    assert [change.before, change.after] == pytest.approx(np.mean(expected, axis=0))
    np.testing.assert_array_equal(Spy.weights[0], weights[100:])


@pytest.mark.parametrize(
    ("weights", "scoring", "cause"),
    [
        (np.ones(3), None, "has shape"),
        (np.r_[-1, np.nan, np.ones(98)], None, "negative in 2 rows"),
        (np.zeros(100), None, "zero in every row"),
        (["heavy"] * 100, None, "should hold numbers"),
        (np.ones(100), lambda y, predicted: np.abs(y - predicted).max(), "sample_weight"),
    ],
)
def test_bad_weights_are_named(weights, scoring, cause):
    X = np.arange(100.0)[:, None]
    with pytest.raises(featbench.BadInput, match=cause):
        featbench.compare(Ridge(), Ridge(), X, X**2, sample_weight=weights, scoring=scoring, jobs=0)


def test_the_settings_name_weights_slices_and_limits(project, loans, monkeypatch):
    table, y = loans
    students = np.where(table.student, "Yes", "No")
    table = table.assign(default=y, student=students, exposure=table.income / 1e4)
    table.to_csv(project.path / "loans.csv", index=False)
    project.add_models(CREDIT)
    project.write("pyproject.toml", SETTINGS)
    monkeypatch.setenv("CUT", "0.2")
    project.record(jobs=0).assert_ok()
    assert not [word for word in ("Yes", "1500") if f'"{word}' in project.text("base.json")]
    assert project.check(jobs=0, json="same.json")[0].verdict == "identical"

    monkeypatch.setenv("CUT", "0.28")
    verdicts = project.check(jobs=0, json="now.json")
    assert (verdicts.exit, verdicts[0].detail[:6]) == (1, "recall")
    assert "1 worse" in project.featbench("report", "now.json")
    assert "recall on large" in " ".join(
        project.featbench("compare", "same.json", "now.json", exits=1).split()
    )
    project.check(jobs=0, tolerance=0.3).assert_ok()
    monkeypatch.setenv("CUT", "0.45")
    assert "under its min of 0.4" in project.check(jobs=0, tolerance=0.9)[0].detail

    monkeypatch.setenv("CUT", "0.2")
    monkeypatch.setenv("BLIND", "1")
    assert project.check(jobs=0)[0].slices[0].rows == "students"
    monkeypatch.delenv("BLIND")
    table.assign(exposure=1).to_csv(project.path / "loans.csv", index=False)
    assert project.check(jobs=0).exit == 125


def test_a_metric_that_the_baseline_lacks_is_never_passed_unseen(project, monkeypatch):
    project.add_models("def homes(): return np.arange(99.0)[:, None], np.arange(99.0) ** 1.1")
    settings = (
        'tables.t = "acme:homes"\nmodels.m = {{ make = "acme:Line", tables = ["t"], metric = {} }}'
    )
    project.settings(settings.format('"r2"'))
    project.record().assert_ok()
    project.settings(settings.format('["r2", "explained_variance"]'))
    monkeypatch.setenv("KNOB", "0.001")
    verdicts = project.check()
    assert (verdicts.exit, "no score for explained_variance" in verdicts[0].detail) == (125, True)


@pytest.mark.parametrize(("old", "new"), [(0.5, 0.75), (0.67, 1)])
def test_a_low_recall_that_halves_fails_too(loans, old, new):
    assert "recall of class Yes" in compare(Threshold(old), Threshold(new), loans).detail


def test_better_probabilities_do_not_excuse_ruined_labels(loans):
    change = compare(Threshold(C=0.01), Threshold(0.002), loans)
    assert (change.findings[0].verdict, change.verdict) == ("better", "worse")


def test_a_metric_that_reads_more_than_labels_ends_their_being_identical(loans):
    old, new = (
        make_pipeline(FunctionTransformer(lambda X, name=name: X[[name]]), RidgeClassifier())
        for name in ("balance", "income")
    )
    (change,) = featbench.compare(old, new, *loans, scoring=["accuracy", "roc_auc"], jobs=0)
    assert (change.before, change.verdict) == (change.after, "worse")


def test_a_bound_that_a_negated_scorer_could_never_break_is_refused(loans):
    scoring = {"name": metrics.get_scorer("neg_log_loss"), "max": 0.01}
    with pytest.raises(featbench.BadInput, match="bounds should be negative"):
        compare(Threshold(), Threshold(), loans, scoring=scoring)


def test_weights_reach_a_pipeline_inside_a_search_and_a_fit_without_them_is_a_cause():
    rng = np.random.default_rng(0)
    X, heavy = rng.normal(size=(500, 1)), rng.random(500) < 0.5
    table, options = (
        (X, X[:, 0] * heavy + rng.normal(0, 0.1, 500)),
        {"sample_weight": heavy, "jobs": 0},
    )
    search = GridSearchCV(make_pipeline(FunctionTransformer(), Ridge()), {"ridge__alpha": [1]})
    assert featbench.compare(Ridge(), search, *table, **options)[0].verdict == "identical"

    def error(y_true, y_pred, sample_weight):
        return np.average(abs(y_true - y_pred), weights=sample_weight)

    (change,) = featbench.compare(Ridge(), KNeighborsRegressor(), *table, scoring=error, **options)
    assert change.causes.parameters["sample_weight"] == ("used in fit", "not taken by fit")
