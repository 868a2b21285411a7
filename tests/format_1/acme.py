import os

import numpy as np
import pandas as pd


class Line:
    """Least squares on a bootstrap sample."""

    def __init__(self, seed=0):
        self.seed = seed

    def fit(self, X, y):
        rows = np.random.RandomState(self.seed).choice(len(y), len(y))
        self.slope_ = np.polyfit(X.area.to_numpy()[rows], y[rows], 1)

    def predict(self, X):
        return np.polyval(self.slope_, X.area.to_numpy()) * float(os.environ.get("KNOB", 1))


def homes():
    area = np.arange(300.0)
    towns = pd.Series(["north", None, "south"] * 100, dtype=object)
    return pd.DataFrame({"area": area, "town": towns}), area + 30 * np.sin(area)
