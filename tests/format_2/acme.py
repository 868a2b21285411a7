"""The project behind a format 2 baseline. KNOB makes each model worse in another way."""

import os

import numpy as np


def _inputs(rows):
    rng = np.random.RandomState(0)
    return rng.uniform(-2, 2, (rows, 2)), rng.normal(size=rows)


def homes():
    X, noise = _inputs(6000)
    return X, 2 * X[:, 0] + noise


def twice():
    X, noise = _inputs(200)
    return np.repeat(X, 2, axis=0), np.repeat(2 * X[:, 0] + noise, 2)


def loans():
    X, noise = _inputs(1000)
    return X, (X[:, 0] + noise > 0).astype(int)


class Line:
    def fit(self, X, y):
        self.slopes_ = np.linalg.lstsq(X, y, rcond=None)[0]

    def predict(self, X):
        knob = os.environ.get("KNOB")
        return X @ self.slopes_ * (0.7 if knob == "whole" else 1) + (X[:, 1] > 1.75) * (
            knob == "slice"
        )


class Vote:
    def fit(self, X, y):
        self.classes_ = np.unique(y)

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-1.7 * X[:, 0]))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return ((X[:, 0] > 0) != (os.environ.get("KNOB") == "labels")).astype(int)
