from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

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


def test_the_change_is_scikit_learns_with_an_interval_widened_for_overlap():
    def errors(table):
        scoring = "neg_root_mean_squared_error"
        return -cross_val_score(LinearRegression(), table, Y, cv=KFold(5), scoring=scoring)

    without, change = errors(X), errors(X.assign(**RATIO)) - errors(X)
    margin = 2.7764 * np.sqrt(change.var(ddof=1) * (1 / 5 + 1 / 4))
    row = featbench.gain(LinearRegression(), X, Y, RATIO, cv=KFold(5), jobs=0).rows[0]
    expected = without.mean(), change.mean(), change.mean() + margin
    assert (row.rmse, row.change * row.rmse, row.high * row.rmse) == pytest.approx(expected, 1e-4)


def test_at_most_one_in_twenty_noise_candidates_is_recommended():
    candidates = {f"noise {k}": noise(k) for k in range(40)}
    gains = featbench.gain(LinearRegression(), X, Y, candidates, cv=5, jobs=0)
    assert sum(row.verdict == "build it" for row in gains) <= 2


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
    assert len(Spy.seen) == 10
    assert all(set(train.group).isdisjoint(test.group) for train, test in Spy.seen)
    assert max(abs(train.centred.mean()) for train, _ in Spy.seen if "centred" in train) < 1e-12
    assert "does the model see the new column" in gains.rows[0].note


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_that_ignores_groups_is_refused():
    with pytest.raises(featbench.BadInput, match="same group"):
        featbench.gain(LinearRegression(), X, Y, RATIO, cv=KFold(), groups=np.arange(300) % 7)


def test_misuse_is_named():
    with pytest.raises(featbench.BadInput, match="seed is None"):
        featbench.gain(LinearRegression(), X, Y, RATIO, seed=None)
    with pytest.raises(featbench.BadInput, match="is sparse"):
        featbench.gain(LinearRegression(), csr_array(X.to_numpy()), Y, RATIO)
    with pytest.raises(KeyError, match=r"one of .*'m', 'ratio'"):
        featbench.gain({"m": LinearRegression()}, X, Y, RATIO, cv=2, jobs=-1)["ratio"]


def test_faulty_candidates_are_explained_and_the_others_still_judged():
    faulty = {
        "divides by zero": lambda d: d.a / (d.b > 0.2),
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
    models = {"<b>": LinearRegression(), "forest": RandomForestRegressor(5)}
    gains = featbench.gain(models, X.mask(X > 1.9), Y, RATIO, cv=3, jobs=0)
    assert "cannot take missing values" in gains["<b>", "ratio"].note
    assert gains["forest", "ratio"].rmse > 0
    assert "<b>" not in gains._repr_html_()
