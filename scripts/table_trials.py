"""How often the gate is right about random changes to models of real tables.

The folder should hold the public tables that docs/gate-method.md names, as CSV. The gate sees a
sample of a table. The truth is the change in loss on all the other rows, of models that are fitted
on parts of that sample. Every trial that is drawn is counted.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, log_loss
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import featbench
from featbench.core.types import Array, Estimator

TARGETS = {
    "housing": "median_house_value",
    "abalone": "rings",
    "bikes": "bikers",
    "weather": "humid",
    "phoneme": "oral",
}
SAMPLE_SIZES = (400, 1_200, 2_500)
TRUTH_FITS = 8
# Each band of true harm starts at the one before it.
BANDS = {"0.3% or less": 0.003, "0.3% to 2%": 0.02, "2% to 5%": 0.05, "5% or more": np.inf}


class Family(NamedTuple):
    """A kind of model, with its usual settings. A change scales one of them."""

    regressor: Callable[..., Estimator]
    classifier: Callable[..., Estimator]
    settings: dict[str, float]


FAMILIES = [
    Family(
        partial(XGBRegressor, subsample=0.8, n_jobs=1),
        partial(XGBClassifier, subsample=0.8, n_jobs=1),
        {"n_estimators": 60, "max_depth": 4, "learning_rate": 0.15, "max_bin": 128},
    ),
    Family(ExtraTreesRegressor, ExtraTreesClassifier, {"n_estimators": 24, "min_samples_leaf": 3}),
    Family(KNeighborsRegressor, KNeighborsClassifier, {"n_neighbors": 20}),
    Family(Ridge, lambda alpha: LogisticRegression(C=1 / alpha), {"alpha": 10.0}),
]


class Trial(NamedTuple):
    truth: float
    exit: int
    holds_truth: bool


def load(path: Path, rng: np.random.Generator) -> tuple[Array, Array, bool]:
    """Return a table as numbers, in random order, and whether its target is classes.

    Half of the numeric targets become a rare class: whether a row is in their top tenth.
    """
    table = pd.read_csv(path)
    for name in table.columns.difference(table.select_dtypes("number").columns):
        table[name] = table[name].astype("category").cat.codes
    table = table.fillna(table.median()).iloc[rng.permutation(len(table))]
    y = table.pop(TARGETS[path.stem]).to_numpy()
    if len(np.unique(y)) == 2 or rng.random() < 0.5:
        y = (y >= np.quantile(y, 0.9)).astype(int)
    return table.to_numpy(float), y, len(np.unique(y)) == 2


def old_and_new(columns: int, classes: bool, rng: np.random.Generator) -> list[Estimator]:
    """Draw a model and a change to it: a setting, a column lost or rounded, or only its seed."""
    family = FAMILIES[rng.integers(len(FAMILIES))]
    settings, column = dict(family.settings), rng.integers(columns)
    kind = rng.choice(["setting", "lost", "rounded", "seed"], p=[0.55, 0.15, 0.15, 0.15])
    if kind == "setting":
        name = rng.choice(list(settings))
        scaled = settings[name] * rng.choice([0.25, 0.5, 0.8, 1.25, 2])
        settings[name] = max(1, round(scaled)) if isinstance(settings[name], int) else scaled

    def spoil(X: Array) -> Array:
        X = X.copy()
        if kind in ("lost", "rounded"):
            X[:, column] = 0 if kind == "lost" else np.round(2 * X[:, column]) / 2
        return X

    make = family.classifier if classes else family.regressor
    return [
        make_pipeline(StandardScaler(), FunctionTransformer(step), make(**chosen))
        for step, chosen in ((None, family.settings), (spoil, settings))
    ]


def seeded(model: Estimator, seed: int) -> Estimator:
    names = [name for name in model.get_params() if name.endswith("random_state")]
    copy: Estimator = clone(model).set_params(**dict.fromkeys(names, seed))
    return copy


def score(model: Estimator, X: Array, y: Array, scoring: str | None) -> float:
    """Return scikit-learn's score, in which higher is better."""
    if scoring or not hasattr(model, "predict_proba"):
        return float(get_scorer(scoring or "neg_root_mean_squared_error")(model, X, y))
    return -float(log_loss(y, model.predict_proba(X)[:, 1].clip(1e-4, 1 - 1e-4)))


def trial(folder: Path, seed: int, number: int) -> Trial:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, number])
    X, y, classes = load(folder / f"{rng.choice(list(TARGETS))}.csv", rng)
    size, models = rng.choice(SAMPLE_SIZES), old_and_new(X.shape[1], classes, rng)
    scoring = ("roc_auc" if classes else "neg_mean_absolute_error") if rng.random() < 0.4 else None
    scores = np.zeros(2)
    for fit in range(TRUTH_FITS):
        rows = rng.permutation(size)[: size * 4 // 5]
        for side, model in enumerate(models):
            fitted = seeded(model, 10 + 2 * fit + side)
            fitted.fit(X[rows], y[rows])
            scores[side] += score(fitted, X[size:], y[size:], scoring)
    truth = (scores[0] - scores[1]) / abs(scores[0])
    old, new = (seeded(model, side) for side, model in enumerate(models))
    verdicts = featbench.compare(old, new, X[:size], y[:size], scoring=scoring, jobs=0)
    change = verdicts[0]
    return Trial(truth, verdicts.exit, not (truth < change.low or truth > change.high))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=600)
    given = parser.parse_args()
    work = (delayed(trial)(given.folder, given.seed, number) for number in range(given.count))
    trials = pd.DataFrame(Parallel(-1)(work))
    bands = pd.cut(trials.truth, [-np.inf, *BANDS.values()], labels=list(BANDS))
    exits = trials.exit.map({0: "passes", 125: "inconclusive", 1: "worse"})
    print(pd.crosstab(bands, exits, margins=True))
    print(f"The 95% interval holds the truth in {trials.holds_truth.mean():.1%} of trials.")


if __name__ == "__main__":
    main()
