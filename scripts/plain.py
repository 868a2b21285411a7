"""One pass of the paper's 64 cells written the obvious way: the yardstick for speed.py."""

import json
import time
from typing import Any

import keras
import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

from featbench.generators import FEATURES

PAPER_FEATURES = [name for name in FEATURES if f"{name}_published" not in FEATURES]


def svr(X: Any, y: Any, X_test: Any) -> Any:
    search = GridSearchCV(SVR(), {"C": [0.001, 1, 100], "gamma": [0.1, 1, 10]}, cv=5, n_jobs=-1)
    return make_pipeline(MinMaxScaler(), search).fit(X, y).predict(X_test)


def forest(X: Any, y: Any, X_test: Any) -> Any:
    return RandomForestRegressor(100, random_state=0).fit(X, y).predict(X_test)


def gbm(X: Any, y: Any, X_test: Any) -> Any:
    return GradientBoostingRegressor(max_depth=10, random_state=0).fit(X, y).predict(X_test)


def neural(X: Any, y: Any, X_test: Any) -> Any:
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(width, "relu") for width in (400, 200, 100, 50, 25)]
    network = keras.Sequential([keras.Input(X.shape[1:]), *hidden, keras.layers.Dense(1)])
    network.compile("adam", "mse")
    stop = keras.callbacks.EarlyStopping(patience=20, min_delta=0.001)
    network.fit(X, y, 32, epochs=1000, validation_split=0.2, callbacks=[stop], verbose=0)
    return network.predict(X_test, verbose=0).ravel()


if __name__ == "__main__":
    for model in (svr, forest, gbm, neural):
        for name in PAPER_FEATURES:
            started = time.perf_counter()
            X, y = FEATURES[name].sample(10_000, seed=(0, 0))
            X_test, y_test = FEATURES[name].sample(5_000, seed=(0, 1))
            nrmsd = np.sqrt(np.mean((model(X, y, X_test) - y_test) ** 2)) / y_test.std()
            seconds = time.perf_counter() - started
            cell = {"feature": name, "model": model.__name__, "nrmsd": nrmsd, "seconds": seconds}
            print(json.dumps(cell), flush=True)
