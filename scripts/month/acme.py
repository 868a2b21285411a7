"""The team's code at the start of the month. Pull requests edit a copy of this file."""

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

LAG = 24


def rides(path="rides.csv"):
    table = pd.read_csv(path, parse_dates=["time"])
    table["earlier"] = table["bikers"].shift(LAG)
    return table.dropna(subset=["earlier"])


def encoded(text, numbers):
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((levels, text), ("passthrough", numbers))


def price():
    numbers = ["longitude", "latitude", "housing_median_age", "total_rooms", "total_bedrooms"]
    numbers += ["population", "households", "median_income"]
    trees = XGBRegressor(n_estimators=120, max_depth=5, learning_rate=0.1)
    return make_pipeline(encoded(["ocean_proximity"], numbers), trees)


def demand():
    numbers = ["hr", "weekday", "workingday", "temp", "hum", "windspeed", "earlier"]
    trees = XGBRegressor(n_estimators=100, max_depth=4, learning_rate=0.1, subsample=0.9)
    return make_pipeline(encoded(["weathersit"], numbers), trees)
