"""Models for any table, as regressors or classifiers. `suggest` offers them by name."""

import pkgutil
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ..core import frames
from ..core.types import Array, Estimator, Floats, Inputs

MOST_LEVELS = 50


class Recipe(NamedTuple):
    """How to make one of the models."""

    regressor: str  # an import path
    classifier: str  # a class in the same module
    settings: Mapping[str, object] = {}
    scaled: bool = False  # whether it needs standardised inputs, with text as one-hot columns


GENERAL = {
    "boosting": Recipe(
        "sklearn.ensemble:HistGradientBoostingRegressor", "HistGradientBoostingClassifier"
    ),
    "xgboost": Recipe("xgboost:XGBRegressor", "XGBClassifier"),
    "lightgbm": Recipe("lightgbm:LGBMRegressor", "LGBMClassifier", {"verbose": -1}),
    "forest": Recipe(
        "sklearn.ensemble:RandomForestRegressor", "RandomForestClassifier", {"n_jobs": -1}
    ),
    "linear": Recipe(
        "sklearn.linear_model:Ridge", "LogisticRegression", {"max_iter": 2_000}, scaled=True
    ),
    "knn": Recipe(
        "sklearn.neighbors:KNeighborsRegressor",
        "KNeighborsClassifier",
        {"n_neighbors": 10},
        scaled=True,
    ),
    "svr": Recipe("sklearn.svm:SVR", "SVC", scaled=True),
    "mlp": Recipe(
        "sklearn.neural_network:MLPRegressor",
        "MLPClassifier",
        {"early_stopping": True},
        scaled=True,
    ),
}


def general(name: str, classes: bool) -> Estimator:
    """Make the named model, in a pipeline that prepares text, dates and missing values for it.

    It is a classifier if `classes` is true, and a regressor otherwise.
    """
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    recipe = GENERAL[name]
    module = recipe.regressor.partition(":")[0]
    path = f"{module}:{recipe.classifier}" if classes else recipe.regressor
    model = pkgutil.resolve_name(path)(**recipe.settings)
    if recipe.scaled and not classes:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())

    steps: list[object] = [AsNumbers(one_hot=recipe.scaled)]
    if recipe.scaled or name == "forest":  # only the boosted trees always take missing values
        steps.append(SimpleImputer(strategy="median"))
    if recipe.scaled:
        steps.append(StandardScaler())
    pipeline: Estimator = make_pipeline(*steps, model)
    return pipeline


class AsNumbers:
    """A transformer that turns every column into numbers.

    Dates become days. A text column becomes the codes of its commonest levels, with -1 for any
    other, or with `one_hot` an indicator column for each of those levels.
    """

    def __init__(self, one_hot: bool) -> None:
        self.one_hot = one_hot

    def fit(self, X: Inputs, y: object = None) -> Self:
        self.levels_: dict[str, dict[str, int]] = {}
        for name, values in frames.columns(X).items():
            if values.dtype.kind == "O":
                common = frames.commonest(values, MOST_LEVELS)
                self.levels_[name] = {level: code for code, level in enumerate(common)}
        return self

    def transform(self, X: Inputs) -> Floats:
        columns: list[Array] = []
        for name, values in frames.columns(X).items():
            if name not in self.levels_:
                columns.append(frames.as_floats(values))
                continue
            code_of = self.levels_[name]
            codes = np.array([code_of.get(value, -1) for value in values], float)
            if self.one_hot:
                columns += [codes == code for code in code_of.values()]
            else:
                columns.append(codes)
        return np.column_stack(columns)
