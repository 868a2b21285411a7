"""What a reviewer reads: a check's tables and causes, and a search's features."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import featbench
from featbench.core.parameters import parameters
from featbench.gate import summary
from featbench.gate.causes import Causes
from featbench.gate.judging import judge
from featbench.report.document import as_text
from featbench.search.trends import trend

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 9, (1_000, 2)), columns=["a", "b"])
Y = pd.Series(X.a / X.b + RNG.normal(0, 0.1, 1_000), name="speed")


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (Ridge(), scaled(Lasso()), ["estimator: Ridge → Pipeline"]),
        (scaled(Ridge()), scaled(Lasso()), ["estimator: Ridge → Lasso"]),
        (Pipeline([("m", Ridge())]), Pipeline([("m", Lasso())]), ["m: Ridge → Lasso"]),
        (
            make_pipeline(Ridge()),
            scaled(Ridge(2)),
            ["StandardScaler was added", "ridge__alpha: 1.0 → 2"],
        ),
        (make_pipeline(Ridge()), Pipeline([("m", Ridge(2))]), ["m__alpha: 1.0 → 2"]),
    ],
)
def test_a_swapped_estimator_is_one_line(result, old, new, lines):
    sides = (result(parameters=parameters(model, 0), sketch=(0, 0)) for model in (old, new))
    assert Causes.between(*sides).lines() == lines


def test_each_metric_has_a_row_whose_change_and_limit_run_its_own_way():
    scoring = ["r2", {"name": "neg_mean_absolute_error", "tolerance": 0.05}]
    trees = (DecisionTreeRegressor(max_depth=depth) for depth in (8, 2))
    text = str(featbench.compare(*trees, X, Y, scoring=scoring, jobs=0))
    for name, limit in (("r2", "-1.0%"), ("mean_absolute_error", "+5.0%")):
        row = re.search(rf"^{name} +(\S+) +(\S+) +(\S+)% \(.*\) +(\S+) +fails$", text, re.M)
        before, after, change = map(float, row.groups()[:3])
        assert (change / 100, row[4]) == (pytest.approx(after / before - 1, rel=0.02), limit)
    assert re.search(r"fails\n\n.*Why:\n\n- max_depth: 8 → 2\n\nNext: ", text, re.S)


def test_a_bound_has_a_row_and_an_exact_check_says_why_it_fails():
    bounded = featbench.compare(Ridge(), Ridge(), X, Y, scoring={"name": "r2", "min": 0.99}, jobs=0)
    assert re.search(r"^r2 +0\.\d+ +min 0.99 +fails$", str(bounded), re.M)
    exact = featbench.compare(Ridge(), Ridge(2), X, Y, exact=True, jobs=0)
    assert "the check is exact" in str(exact)


def test_a_slice_that_fails_on_another_metric_is_not_shown_under_the_main_one():
    def few_large(y_true, y_pred):
        return 2 - np.mean(y_pred > 3)

    class Raised(Ridge):
        def predict(self, X):
            return super().predict(X) + 0.3 * (X.a > 8)

    scoring = [
        {"name": "neg_mean_squared_error", "tolerance": 0.9},
        make_scorer(few_large),
    ]
    text = str(
        featbench.compare(Ridge(), Raised(), X, Y, scoring=scoring, slices={"top": "a > 8"}, jobs=0)
    )
    assert re.search(r"few_large on top .* -\d.*fails", text)
    assert not re.search("^top ", text, re.M)


def test_many_packages_hide_no_parameter_and_a_group_keeps_its_reason(result):
    def side(release, unlucky):
        versions = {f"package{n}": release for n in range(12)}
        return [
            result(
                0.1 * (unlucky if seed == 3 else 1 + seed / 1_000),
                feature=feature,
                seed=seed,
                versions=versions,
                parameters={"alpha": release},
            )
            for feature in ("ratio", "sqrt")
            for seed in range(10)
        ]

    text = as_text(summary.summary(judge(side("1", 1), side("2", 6))))
    assert "- alpha: 1 → 2" in text
    assert "NRMSD on seed 3 0.1 → 0.6" in text


def test_a_search_shows_its_table_target_and_plots_in_a_notebook():
    search = featbench.FeatureSearch(Ridge(), max_features=1, each=True, random_state=0)
    assert "FeatureSearch" in search._repr_mimebundle_()["text/html"]
    page = search.fit(X, Y)._repr_mimebundle_()["text/html"]
    for words in ("Predicting speed", "a divided by b", "It changes RMSE by -", "<polyline"):
        assert words in page
    assert re.search("▁.*█ mean of speed", search.summary())


def test_each_point_of_a_plot_is_the_mean_of_many_rows():
    feature = np.r_[np.zeros(100), np.ones(100), 2.0]
    np.testing.assert_allclose(trend(feature, 10 * feature), [(0, 0), (102 / 101, 1020 / 101)])
