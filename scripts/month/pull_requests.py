"""The month's pull requests, week by week. None says whether it does harm: that is measured."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

Fault = Callable[[pd.Series], object]


@dataclass(frozen=True)
class PullRequest:
    """One change to the team's repository."""

    kind: str
    title: str
    model: str  # the one that it touches
    cause: str = ""  # what a failure should name
    edits: dict[str, str] = field(default_factory=dict)  # old and new text of acme.py
    grows: bool = False  # whether the model's table gets another week
    new_rows: dict[str, Fault] = field(default_factory=dict)  # by column
    all_rows: dict[str, Fault] = field(default_factory=dict)
    xgboost: str = ""  # the release to move to
    retrain: dict[str, float] | None = None  # the parameters of the saved model's trees
    leaks: bool = False  # no held-out score can show this, so it is stated
    merged: bool = False


def scrambled(column):
    return np.random.default_rng(0).permutation(column)


def blank(column):
    return np.nan


def refresh(model):
    return PullRequest("refresh", "append a week", model, grows=True, merged=True)


def bad_week(model, title, column, fault, **more):
    return PullRequest(
        "refresh", title, model, column, grows=True, new_rows={column: fault}, **more
    )


def code(kind, model, title, old, new, **more):
    return PullRequest(kind, title, model, "acme.py", {old: new}, **more)


OVERFIT = {"n_estimators": 400, "max_depth": 14, "learning_rate": 0.9}
LAST_LINE = '    return table.dropna(subset=["earlier"])'

WEEKS = [
    [
        code("refactor", "price", "rename a variable", "levels", "encoder", merged=True),
        code("bug", "price", "lose latitude", '"latitude", ', ""),
        refresh("price"),
        refresh("demand"),
        code("refactor", "demand", "add a comment", "\nLAG =", "\n# In hours.\nLAG =", merged=True),
        code("bug", "demand", "lose the hour", '"hr", ', ""),
        PullRequest("bump", "xgboost 3.0.5", "price", "xgboost", xgboost="3.0.5", merged=True),
        PullRequest("retrain", "more trees", "live", "live", retrain={"n_estimators": 300}),
        bad_week("price", "income in dollars", "median_income", lambda column: column * 10_000),
    ],
    [
        bad_week("demand", "the hour is scrambled", "hr", scrambled),
        bad_week("price", "income is blank", "median_income", blank),
        refresh("price"),
        refresh("demand"),
        code("refactor", "demand", "a lag of a week", "LAG = 24", "LAG = 168"),
        code("bug", "price", "stumps", "max_depth=5", "max_depth=1"),
        PullRequest("retrain", "overfit", "pilot", "pilot", retrain=OVERFIT),
        PullRequest("retrain", "overfit", "live", "live", retrain=OVERFIT),
        code("bug", "demand", "a lag of nothing", "shift(LAG)", "shift(0)", leaks=True),
    ],
    [
        bad_week("price", "the coast is renamed", "ocean_proximity", lambda c: c.str.title()),
        bad_week("price", "longitude is scrambled", "longitude", scrambled),
        bad_week("demand", "the hour in minutes", "hr", lambda column: column * 60),
        bad_week("demand", "an unused column in percent", "atemp", lambda column: column * 100),
        refresh("price"),
        refresh("demand"),
        code(
            "refactor", "price", "more trees", "n_estimators=120", "n_estimators=200", merged=True
        ),
        PullRequest("bump", "xgboost 3.2.0", "demand", "xgboost", xgboost="3.2.0", merged=True),
        PullRequest("retrain", "on this week's rows", "live", "live", retrain={}, merged=True),
    ],
    [
        PullRequest(
            "refresh",
            "a new export scrambles latitude",
            "price",
            "latitude",
            grows=True,
            all_rows={"latitude": scrambled},
        ),
        PullRequest(
            "refresh",
            "a new export has rooms in tens",
            "price",
            "total_rooms",
            grows=True,
            all_rows={"total_rooms": lambda column: column / 10},
        ),
        bad_week("demand", "working days are all 0", "workingday", lambda column: 0),
        bad_week("price", "prices in thousands", "median_house_value", lambda c: c / 1_000),
        code("bug", "demand", "a week, and slow learning", "0.1, subs", "0.01, subs", grows=True),
        bad_week(
            "price",
            "a refactor, and latitude is 0",
            "latitude",
            lambda column: 0.0,
            edits={"trees": "booster"},
        ),
        code("refactor", "demand", "skip a day", LAST_LINE, f"{LAST_LINE}.iloc[24:]"),
        PullRequest("retrain", "too few trees", "live", "live", retrain={"n_estimators": 12}),
        refresh("price"),
        refresh("demand"),
    ],
]
