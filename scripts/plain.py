"""Runs the paper's 64 cells in the obvious way, without featbench, for speed.py to compare.

Each model is a function that fits the training rows and returns its predictions for the test rows.
"""

import json
import time

import keras
import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

from featbench.core.types import Floats
from featbench.generators import FEATURES

# Where a feature has a `_published` twin, the twin is the one in the paper's tables.
PAPER_FEATURES = [name for name in FEATURES if f"{name}_published" not in FEATURES]


def svr(X: Floats, y: Floats, X_test: Floats) -> Floats:
    search = GridSearchCV(SVR(), {"C": [0.001, 1, 100], "gamma": [0.1, 1, 10]}, cv=5, n_jobs=-1)
    return np.asarray(make_pipeline(MinMaxScaler(), search).fit(X, y).predict(X_test))


def forest(X: Floats, y: Floats, X_test: Floats) -> Floats:
    return np.asarray(RandomForestRegressor(100, random_state=0).fit(X, y).predict(X_test))


def gbm(X: Floats, y: Floats, X_test: Floats) -> Floats:
    return np.asarray(
        GradientBoostingRegressor(max_depth=10, random_state=0).fit(X, y).predict(X_test)
    )


def neural(X: Floats, y: Floats, X_test: Floats) -> Floats:
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(width, "relu") for width in (400, 200, 100, 50, 25)]
    network = keras.Sequential([keras.Input(X.shape[1:]), *hidden, keras.layers.Dense(1)])
    network.compile("adam", "mse")
    stop = keras.callbacks.EarlyStopping(patience=20, min_delta=0.001)
    network.fit(X, y, 32, epochs=1000, validation_split=0.2, callbacks=[stop], verbose=0)
    return np.asarray(network.predict(X_test, verbose=0).ravel())


def main() -> None:
    """Print each cell's score and time as a line of JSON."""
    for model in (svr, forest, gbm, neural):
        for name in PAPER_FEATURES:
            started = time.perf_counter()
            X, y = FEATURES[name].sample(10_000, seed=(0, 0))
            X_test, y_test = FEATURES[name].sample(5_000, seed=(0, 1))
            errors = model(X, y, X_test) - y_test
            nrmsd = np.sqrt(np.mean(errors**2)) / y_test.std()
            seconds = time.perf_counter() - started
            cell = {"feature": name, "model": model.__name__, "nrmsd": nrmsd, "seconds": seconds}
            print(json.dumps(cell), flush=True)


if __name__ == "__main__":
    main()
