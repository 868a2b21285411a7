"""Models for any table, as regressors or classifiers. `suggest` offers them by name."""

import pkgutil
from typing import Any

import numpy as np

from ..core import frames

MOST_LEVELS = 50

# Each one's regressor, classifier and settings, and whether it wants scaled, one-hot columns.
GENERAL: dict[str, tuple[str, str, dict[str, Any], bool]] = {
    "boosting": (
        "sklearn.ensemble:HistGradientBoostingRegressor",
        "HistGradientBoostingClassifier",
        {},
        False,
    ),
    "xgboost": ("xgboost:XGBRegressor", "XGBClassifier", {}, False),
    "lightgbm": ("lightgbm:LGBMRegressor", "LGBMClassifier", {"verbose": -1}, False),
    "forest": (
        "sklearn.ensemble:RandomForestRegressor",
        "RandomForestClassifier",
        {"n_jobs": -1},
        False,
    ),
    "linear": ("sklearn.linear_model:Ridge", "LogisticRegression", {"max_iter": 2_000}, True),
    "knn": (
        "sklearn.neighbors:KNeighborsRegressor",
        "KNeighborsClassifier",
        {"n_neighbors": 10},
        True,
    ),
    "svr": ("sklearn.svm:SVR", "SVC", {}, True),
    "mlp": ("sklearn.neural_network:MLPRegressor", "MLPClassifier", {"early_stopping": True}, True),
}


def general(name: str, classes: bool) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    regressor, classifier, settings, scaled = GENERAL[name]
    path = f"{regressor.partition(':')[0]}:{classifier}" if classes else regressor
    model = pkgutil.resolve_name(path)(**settings)
    if scaled and not classes:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    filled = [SimpleImputer(strategy="median")] * (scaled or name == "forest")
    return make_pipeline(AsNumbers(one_hot=scaled), *filled, *[StandardScaler()] * scaled, model)


class AsNumbers:
    """Dates become days, and text becomes the codes, or indicators, of its commonest levels."""

    def __init__(self, one_hot: bool) -> None:
        self.one_hot = one_hot

    def fit(self, X: Any, y: Any = None) -> "AsNumbers":
        self.levels_ = {}
        for name, label in frames.labels(X).items():
            if (values := frames.plain(X[label])).dtype.kind == "O":
                common = frames.commonest(values, MOST_LEVELS)
                self.levels_[name] = {level: code for code, level in enumerate(common)}
        return self

    def transform(self, X: Any) -> Any:
        columns = []
        for name, label in frames.labels(X).items():
            values, levels = frames.plain(X[label]), self.levels_.get(name)
            if levels is not None:
                codes = np.array([levels.get(value, -1) for value in values], float)
                columns += [codes == code for code in levels.values()] if self.one_hot else [codes]
            else:
                columns.append(frames.as_floats(values))
        return np.column_stack(columns)
