"""Harmful and harmless changes to models of real tables: the gate beside a fixed 1% threshold.

The folder should hold the public tables that docs/gate-method.md names, as CSV. Each change's truth
comes from scikit-learn's own cross-validation, on other folds and seeds than the gate's.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import model_selection
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import featbench

RUNS = 10
TARGETS = {
    "housing": "median_house_value",
    "concrete": "strength",
    "abalone": "rings",
    "bikes": "bikers",
    "college": "Grad.Rate",
    "phoneme": "oral",
    "credit": "default",
}
CLASSES = ("phoneme", "credit")
Make = Callable[..., Any]  # from random_state


class Reweighted(XGBRegressor):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X, y, sample_weight=(np.median(y) / y) ** 3)


def after(change: Callable[[Any], Any], make: Make) -> Make:
    return lambda **seed: make_pipeline(FunctionTransformer(change), make(**seed))


def scaled(make: Make) -> Make:
    return lambda **seed: make_pipeline(StandardScaler(), make(**seed))


def blanked(X: Any) -> Any:
    return X.assign(median_income=X.median_income.mask(X.latitude >= 39))


boost = partial(XGBRegressor, subsample=0.8, learning_rate=0.15, n_jobs=1)
booster = partial(XGBClassifier, subsample=0.8, max_depth=4, learning_rate=0.1, n_jobs=1)
forest = partial(RandomForestRegressor, 40, max_features=0.5)
voters = partial(RandomForestClassifier, 60, min_samples_leaf=3)
logistic, network = (
    partial(LogisticRegression, max_iter=500),
    partial(MLPClassifier, (20,), max_iter=15, learning_rate_init=0.01),
)

CHANGES: list[tuple[str, str, Make, Make]] = [
    ("housing", "longitude dropped", boost, after(lambda X: X.drop(columns="longitude"), boost)),
    ("housing", "depth 6 → 4", boost, partial(boost, max_depth=4)),
    ("housing", "wrong weights", boost, partial(Reweighted, **boost.keywords)),
    (
        "housing",
        "coordinates rounded to 0.5°",
        boost,
        after(
            lambda X: X.assign(
                latitude=(X.latitude * 2).round(), longitude=(X.longitude * 2).round()
            ),
            boost,
        ),
    ),
    ("housing", "income blank north of 39°", boost, after(blanked, boost)),
    ("concrete", "leaves of 3 rows", forest, partial(forest, min_samples_leaf=3)),
    (
        "concrete",
        "age capped at 28 days",
        boost,
        after(lambda X: X.assign(age=X.age.clip(upper=28)), boost),
    ),
    ("abalone", "depth 3 → 12", partial(boost, max_depth=3), partial(boost, max_depth=12)),
    (
        "bikes",
        "a timestamp added, in time order",
        after(lambda X: X.drop(columns=["day", "time"]), boost),
        boost,
    ),
    ("college", "learning rate 0.15 → 0.6", boost, partial(boost, learning_rate=0.6)),
    ("phoneme", "100 trees → 50", booster, partial(booster, n_estimators=50)),
    ("phoneme", "classes weighted 3 to 1", booster, partial(booster, scale_pos_weight=3)),
    ("credit", "first column dropped", voters, after(lambda X: X.iloc[:, 1:], voters)),
    ("credit", "C 1 → 0.002", scaled(logistic), scaled(partial(logistic, C=0.002))),
    ("housing", "a new seed", boost, boost),
    ("housing", "columns reversed", boost, after(lambda X: X.iloc[:, ::-1], boost)),
    ("concrete", "a new seed, forest", forest, forest),
    ("concrete", "inputs scaled", boost, scaled(boost)),
    ("abalone", "single precision", boost, after(lambda X: X.astype("f4"), boost)),
    ("bikes", "256 bins → 255", boost, partial(boost, max_bin=255)),
    ("college", "40 trees → 60", forest, partial(RandomForestRegressor, 60, max_features=0.5)),
    ("phoneme", "a new seed, network", scaled(network), scaled(network)),
    ("phoneme", "columns reversed", booster, after(lambda X: X.iloc[:, ::-1], booster)),
    ("credit", "a new seed, forest", voters, voters),
    ("credit", "another solver", scaled(logistic), scaled(partial(logistic, solver="newton-cg"))),
]


def table(path: Path) -> tuple[Any, Any]:
    X = pd.read_csv(path)
    for name in X.columns.difference(X.select_dtypes("number").columns):
        X[name] = X[name].astype("category").cat.codes
    y = X.pop(TARGETS[path.stem])
    y = y.astype("category").cat.codes if path.stem in CLASSES else y
    return X.assign(time=X.index) if path.stem == "bikes" else X, y


def judged(folder: Path, name: str, label: str, old: Make, new: Make) -> str:
    warnings.simplefilter("ignore")
    X, y = table(folder / f"{name}.csv")
    scoring = "neg_log_loss" if name in CLASSES else "neg_root_mean_squared_error"
    forward = model_selection.TimeSeriesSplit() if name == "bikes" else None

    def losses(seed: int, cv: Any) -> Any:
        models = old(random_state=seed), new(random_state=seed + 1)
        return [
            model_selection.cross_val_score(m, X, y, cv=cv, scoring=scoring).mean() for m in models
        ]

    folds = partial(model_selection.KFold, shuffle=True)
    before, then = np.mean(
        [losses(s, forward or folds(random_state=s)) for s in range(100, 112, 2)], 0
    )
    gate = threshold = 0
    for run in range(RUNS):
        rows = np.arange(len(y)) if forward else np.random.default_rng(run).permutation(len(y))
        models = old(random_state=2 * run), new(random_state=2 * run + 1)
        gate += not featbench.compare(*models, X.iloc[rows], y.iloc[rows], cv=forward, jobs=0)
        one = losses(2 * run, [np.split(rows, [len(rows) * 4 // 5])])
        threshold += one[1] / one[0] > 1.01
    return f"| {name} | {label} | {then / before - 1:+.1%} | {gate} | {threshold} |"


if __name__ == "__main__":
    print(f"| table | change | truth | the gate fails, of {RUNS} | the threshold fails |")
    work = (delayed(judged)(Path(sys.argv[1]), *change) for change in CHANGES)
    for line in Parallel(-1, return_as="generator")(work):
        print(line, flush=True)
