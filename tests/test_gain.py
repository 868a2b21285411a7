from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import featbench

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"a": RNG.uniform(1, 2, 300), "b": RNG.uniform(0.1, 1, 300)}, index=range(900, 600, -1)
)
Y = X.a / X.b + RNG.normal(0, 0.3, 300)
RATIO = {"ratio": lambda d: d.a / d.b}


def noise(k):
    return lambda d: np.sin(d.a * (1e6 + 977 * k))


def test_verdicts_in_parallel_equal_those_inline():
    models = [LinearRegression(), KNeighborsRegressor()]
    candidates = RATIO | {"loud noise": lambda d: 100 * noise(0)(d)}
    gains = featbench.gain(models, X, Y, candidates, jobs=2)
    assert gains["LinearRegression", "ratio"].verdict == "build it"
    assert gains["LinearRegression", "all together"].verdict == "build it"
    assert gains["KNeighborsRegressor", "loud noise"].verdict == "harmful"
    assert repr(gains) == repr(featbench.gain(models, X, Y, candidates, jobs=0))


def test_the_change_is_scikit_learns():
    def error(table):
        scoring = "neg_root_mean_squared_error"
        return -cross_val_score(LinearRegression(), table, Y, cv=KFold(5), scoring=scoring).mean()

    row = featbench.gain(LinearRegression(), X, Y, RATIO, cv=KFold(5), jobs=0).rows[0]
    expected = error(X), error(X.assign(**RATIO)) / error(X) - 1
    assert (row.rmse, row.change) == pytest.approx(expected)
    assert row.change - 0.1 < row.low < row.change < row.high < row.change + 0.1


def test_the_error_rate_holds_for_the_whole_call():
    """Some gains would count if they were the only candidate, and do not beside 60 others."""

    def verdicts(others):
        candidates = {"slight": "sqrt(b)"} | {f"noise {k}": noise(k) for k in range(others)}
        error = np.random.default_rng(1).normal(0, 0.04, 300)
        targets = (X.a + size * np.log(X.b) + error for size in (0.05, 0.075, 0.1, 0.15, 0.5))
        rows = (featbench.gain(LinearRegression(), X, y, candidates, cv=5, jobs=0) for y in targets)
        return [gains.rows[0].verdict for gains in rows]

    alone, in_a_crowd = verdicts(0), verdicts(60)
    assert alone.count("build it") > in_a_crowd.count("build it") > 0


def test_no_gain_too_noisy_and_unseen_are_three_verdicts():
    blind = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), LinearRegression())
    models = {"blind": blind, "tree": DecisionTreeRegressor(max_depth=3)}
    gains = featbench.gain(models, X, Y, ["a * 0 + b * 2"], jobs=0)
    assert [row.verdict for row in gains][::2] == ["not seen", "no gain"]
    few = featbench.gain(KNeighborsRegressor(), X[:30], Y[:30], ["a * b"], cv=3, jobs=0)
    assert few.rows[0].verdict == "inconclusive"


def test_counts_and_ranks_are_on_one_scale_in_training_and_test_rows():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(100))
    table = pd.DataFrame({"shop": rng.choice(100, 2_000, p=shares), "a": rng.random(2_000)})
    candidates = {
        "count": lambda d: d.groupby("shop").a.transform("size"),
        "rank": lambda d: d.a.rank(),
    }
    target = np.log(candidates["count"](table)) + table.a + rng.normal(0, 0.2, 2_000)
    count, rank, _ = featbench.gain(
        DecisionTreeRegressor(max_depth=6), table, target, candidates, cv=5, jobs=0
    )
    assert (count.verdict, count.change < -0.3) == ("build it", True)
    assert abs(rank.change) < 0.02


def test_a_candidate_that_reads_the_target_is_caught():
    table = X.assign(postcode=np.arange(300) % 60)
    target = pd.Series(np.random.default_rng(1).normal(size=300), X.index)
    means = target.groupby(table.postcode).mean()
    candidates = {
        "matches the target's group means": lambda d: d.postcode.map(means) * 0.8 + 1,
        "follows the row index": lambda d: (target + X.a)[d.index],
    }
    for row in featbench.gain(LinearRegression(), table, target, candidates, jobs=0):
        assert row.note.startswith(row.candidate)


@pytest.mark.parametrize(
    "candidate",
    [
        "a / b",
        "`a` ÷ b^1 + 0",
        lambda d: (d.a / d.b).mask(d.b == X.b.min(), np.inf),
        lambda d: (np.sin(3 * d.b), np.cos(3 * d.b)),
        lambda d: pd.cut(d.b, 8),
        lambda d: np.where(d.b < 0.2, "small", "large"),
        PolynomialFeatures(3),
    ],
)
def test_every_form_of_candidate_works(candidate):
    gains = featbench.gain(LinearRegression(), X, Y, {"c": candidate}, cv=10, jobs=0)
    assert gains.rows[0].verdict == "build it", gains


def test_polars_classes_and_scoring_work():
    table, labels = (
        pl.DataFrame(X.to_dict("list")),
        np.where((X.b - 0.55).abs() > 0.2, "far", "near"),
    )
    candidates = {"bend": lambda d: (d["b"] - 0.55).abs() * 10}
    for scoring, metric in ((None, "log_loss"), ("roc_auc", "roc_auc")):
        row = featbench.gain(
            LogisticRegression(), table, labels, candidates, scoring=scoring, jobs=0
        ).rows[0]
        assert (row.verdict, row.metric) == ("build it", metric)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('os').getcwd()", "cannot read"),
        ("a / c", "no column named 'c'"),
        ("a +", "cannot read"),
        ("open(a)", "no function named"),
    ],
)
def test_a_formula_is_parsed_and_never_run(formula, cause):
    with pytest.raises(featbench.BadInput, match=cause):
        featbench.gain(LinearRegression(), X, Y, [formula])


def test_arrays_and_other_splitters_work():
    candidates = {"ratio": lambda X: X[:, 0] / X[:, 1]}
    gains = featbench.gain(
        LinearRegression, X.to_numpy(), list(Y), candidates, cv=TimeSeriesSplit(), jobs=0
    )
    assert gains["LinearRegression", "ratio"].verdict == "build it"


class Spy:
    seen: ClassVar = []

    def fit(self, X, y):
        self.train = X

    def predict(self, X):
        self.seen.append((self.train, X))
        return np.zeros(len(X))


def test_neither_groups_nor_column_statistics_cross_folds():
    table = X.assign(group=np.arange(300) // 10)
    centred = {"centred": lambda d: d.a - d.a.mean()}
    gains = featbench.gain(Spy(), table, Y, centred, groups=table.group, jobs=0)
    assert len(Spy.seen) >= 10
    assert all(set(train.group).isdisjoint(test.group) for train, test in Spy.seen)
    assert max(abs(train.centred.mean()) for train, _ in Spy.seen if "centred" in train) < 1e-12
    assert gains.rows[0].verdict == "not seen"


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_that_ignores_groups_is_refused():
    with pytest.raises(featbench.BadInput, match="same group"):
        featbench.gain(LinearRegression(), X, Y, RATIO, cv=KFold(), groups=np.arange(300) % 7)


def test_the_table_is_never_put_in_a_temporary_file(tmp_path, monkeypatch):
    class Nosy(LinearRegression):
        def fit(self, X, y):
            assert not list(tmp_path.iterdir())
            return super().fit(X, y)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert featbench.gain(Nosy(), X, Y, RATIO, jobs=1).rows[0].verdict == "build it"


def test_misuse_is_named():
    with pytest.raises(featbench.BadInput, match="seed is None"):
        featbench.gain(LinearRegression(), X, Y, RATIO, seed=None)
    with pytest.raises(featbench.BadInput, match="is sparse"):
        featbench.gain(LinearRegression(), csr_array(X.to_numpy()), Y, RATIO)
    with pytest.raises(KeyError, match=r"one of .*'m', 'ratio'"):
        featbench.gain({"m": LinearRegression()}, X, Y, RATIO, cv=2, jobs=-1)["ratio"]


def test_faulty_candidates_are_explained_and_the_others_still_judged():
    faulty = {
        "divides by zero": lambda d: d.a / (d.b > 0.5),
        "divides zero by zero": lambda d: (d.a * 0) / 0,
        "raises AttributeError": lambda d: d.typo,
        "copies the target": lambda d: np.exp(Y[d.index]),
        "is constant": lambda d: d.a * 0,
        "must be computed from the rows": lambda d: Y + X.a,
    }
    gains = featbench.gain({"m": LinearRegression()}, X, Y, faulty | RATIO, cv=5, jobs=0)
    for cause in faulty:
        assert gains["m", cause].verdict == "not measured"
        assert gains["m", cause].note.startswith(cause)
    assert gains["m", "ratio"].verdict == "build it"


def test_a_model_that_cannot_fit_says_so_and_names_stay_text():
    models = {"<b>": LinearRegression(), "boosting": HistGradientBoostingRegressor(max_iter=5)}
    gains = featbench.gain(models, X.mask(X > 1.9), Y, RATIO, cv=3, jobs=0)
    assert "cannot take missing values" in gains["<b>", "ratio"].note
    assert gains["boosting", "ratio"].rmse > 0
    assert "<b>" not in gains._repr_html_()
