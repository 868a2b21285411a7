"""Counts the search's false claims, and how often its interval holds the gain on fresh rows.

    python scripts/search_errors.py [--runs N] [--seed N] [KIND...]

Each run draws a table of its own, of a random size. Boosted trees and ridge take turns.
"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.pipeline import make_pipeline

from featbench import FeatureSearch
from featbench.core.types import Columns, Estimator, Floats
from featbench.models.general import AsNumbers, general

Table = tuple[pd.DataFrame, Floats]
SIZES = (300, 1_000, 3_000, 6_000)
FRESH_ROWS = 20_000


def noise(rows: int, rng: np.random.Generator) -> Table:
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "lat", "lon"])
    shops = rng.integers(rows // 10, size=rows)
    return X.assign(code=shops, name=[f"shop {n % 50} east" for n in shops]), rng.normal(size=rows)


def copied_rows(rows: int, rng: np.random.Generator) -> Table:
    X, y = noise(rows // 5, rng)
    copies = rng.permutation(len(y) * 5) // 5
    return X.iloc[copies].reset_index(drop=True), y[copies]


def random_walks(rows: int, rng: np.random.Generator) -> Table:
    walks = rng.normal(size=(rows, 6)).cumsum(axis=0)
    X = pd.DataFrame(walks[:, 1:]).add_prefix("walk")
    return X.assign(day=pd.date_range("2010-01-01", periods=rows)), walks[:, 0]


def with_signal(rows: int, rng: np.random.Generator) -> Table:
    """A margin between two large numbers, a ratio, many shops and a map, each of random weight."""
    cost, margin = rng.uniform(10, 100, rows), rng.normal(0, 3, rows)
    size, lat, lon = rng.uniform(1, 5, (3, rows))
    shop = rng.integers(100, size=rows)
    X = pd.DataFrame({"cost": cost, "price": cost + margin, "size": size, "lat": lat, "lon": lon})
    parts = margin / 3, cost / size / 15, rng.normal(size=100)[shop], np.sin(3 * lat * lon)
    return X.assign(shop=shop), rng.random(4) @ np.array(parts) + rng.normal(size=rows)


NO_SIGNAL: dict[str, Callable[[int, np.random.Generator], Table]] = {
    "noise": noise,
    "copies": copied_rows,
    "walks": random_walks,
}


def model(run: int) -> Estimator:
    if run % 2:
        return general("linear", False)
    trees = LGBMRegressor(n_estimators=60, num_leaves=15, verbose=-1, n_jobs=1)
    pipeline: Estimator = make_pipeline(AsNumbers(one_hot=False), trees)
    return pipeline


def false_claims(kind: str, runs: int, rng: np.random.Generator) -> str:
    claims = 0
    for run in range(runs):
        X, y = NO_SIGNAL[kind](int(rng.choice(SIZES)), rng)
        time = "day" if "day" in X else None
        claims += bool(FeatureSearch(model(run), time=time, random_state=run).fit(X, y).formulas_)
    return f"{kind}: a gain is claimed in {claims} of {runs} runs"


def error(run: int, X: Columns, y: Floats, rows: int) -> float:
    """Fit on the first rows, and return the RMSE on the others."""
    (fitted := model(run)).fit(X[:rows], y[:rows])
    return float(np.sqrt(np.mean((fitted.predict(X[rows:]) - y[rows:]) ** 2)))


def coverage(runs: int, rng: np.random.Generator) -> str:
    places = []
    for run in range(runs):
        rows = int(rng.choice(SIZES))
        X, y = with_signal(rows + FRESH_ROWS, rng)
        search = FeatureSearch(model(run), random_state=run).fit(X[:rows], y[:rows])
        if search.gain_:
            change = error(run, search.transform(X), y, rows) / error(run, X, y, rows) - 1
            places.append(int(change > search.gain_.high) - int(change < search.gain_.low))
    return (
        f"signal: a gain is claimed in {len(places)} of {runs} runs. "
        f"On fresh rows it is within the interval in {places.count(0)}, "
        f"larger in {places.count(-1)} and smaller in {places.count(1)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("kinds", nargs="*", default=[*NO_SIGNAL, "signal"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for kind in arguments.kinds:
        runs, rng = arguments.runs, np.random.default_rng(arguments.seed)
        print(
            coverage(runs, rng) if kind == "signal" else false_claims(kind, runs, rng), flush=True
        )


if __name__ == "__main__":
    main()
