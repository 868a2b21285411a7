"""Prints each model's RMSE on rows that the gate never sees. It does not use featbench.

It runs in the team's folder, and is given the folder that holds the rows to train and score on.
"""

import json
import sys
from pathlib import Path

import acme
import joblib
import numpy as np
import pandas as pd

PRICE, SEEDS, WEEK = "median_house_value", 3, pd.Timedelta(days=7)


def squared_errors(make, train, test, target):
    """Return each test row's squared error, as a mean over several seeds."""
    errors = []
    for seed in range(SEEDS):
        model = make()
        model[-1].set_params(random_state=seed)
        model.fit(train.drop(columns=target), train[target])
        errors.append((model.predict(test.drop(columns=target)) - test[target]) ** 2)
    return np.mean(errors, axis=0)


def demand_errors(folder):
    """Score each week to come as it is fed, by a model that was trained on all before it."""
    known, fed = acme.rides(folder / "rides.csv"), acme.rides(folder / "rides_fed.csv")
    today = pd.Timestamp((folder / "today.txt").read_text())
    for start in pd.date_range(today, fed["time"].max() - WEEK, freq=WEEK):
        week = fed[fed["time"].between(start, start + WEEK, inclusive="left")]
        yield from squared_errors(acme.demand, known[known["time"] < start], week, "bikers")


rows = Path(sys.argv[1])
homes, future = pd.read_csv(rows / "homes.csv"), pd.read_csv(rows / "homes_fed.csv")
clean = pd.read_csv(rows / "homes_clean.csv")
by_model = {
    "price": lambda: squared_errors(acme.price, homes, future, PRICE),
    "demand": lambda: list(demand_errors(rows)),
    "live": lambda: (joblib.load("live.joblib").predict(clean) - clean[PRICE]) ** 2,
    "pilot": lambda: (joblib.load("pilot.joblib").predict(clean) - clean[PRICE]) ** 2,
}
print(json.dumps({name: float(np.mean(by_model[name]()) ** 0.5) for name in sys.argv[2:]}))
