"""The gate's models. They keep library defaults, because changed defaults are what it looks for."""

import math
import pkgutil
from collections.abc import Callable
from typing import Any

from ..core.measure import set_random_states
from ..core.model import (
    LIGHTGBM,
    MAX_ROWS,
    MAX_SVR_ROWS,
    SKLEARN,
    TENSORFLOW,
    XGBOOST,
    Framework,
    Model,
    with_pandas,
)

Make = Callable[[], Any]


def _new(path: str, *arguments: Any, **settings: Any) -> Any:
    return pkgutil.resolve_name(path)(*arguments, **settings)


def _sklearn(path: str, **settings: Any) -> Make:
    return lambda: _new(f"sklearn.{path}", **settings)


def _xgboost(kind: str = "Regressor", **settings: Any) -> Make:
    return lambda: _new(f"xgboost:XGB{kind}", n_jobs=1, **settings)


def _lightgbm(kind: str) -> Make:
    return lambda: _new(f"lightgbm:LGBM{kind}", n_jobs=1, verbose=-1)


def _pipeline(*steps: Make) -> Make:
    return lambda: _new("sklearn.pipeline:make_pipeline", *(step() for step in steps))


def _search(model: Make, **grid: Any) -> Make:
    return lambda: _new(
        "sklearn.model_selection:GridSearchCV", model(), grid, cv=2, error_score="raise"
    )


def _columns() -> Any:
    encoder = _new("sklearn.preprocessing:OneHotEncoder", handle_unknown="ignore")
    imputer = _new("sklearn.impute:SimpleImputer")
    return _new("sklearn.compose:make_column_transformer", (encoder, ["shop"]), (imputer, ["size"]))


def _as_categories(X: Any) -> Any:
    return X.astype({"shop": "category"})


def _keras(seed: int) -> Any:
    from .networks import DefaultNetwork

    return DefaultNetwork(seed)


def _preset(
    name: str,
    framework: Framework,
    make: Make,
    seconds: float = 0.02,
    *,
    samples: bool = False,
    lowest_target: float = -math.inf,
    max_rows: int = MAX_ROWS,
    tables: tuple[str, ...] = (),
) -> Model:
    def build(seed: int) -> Any:
        estimator = make()
        set_random_states(estimator, lambda state: seed)
        return estimator

    return Model(
        name,
        build,
        with_pandas(framework) if {"multiclass", "categories"} & set(tables) else framework,
        samples,
        seconds=lambda columns: seconds * columns,
        lowest_target=lowest_target,
        max_rows=max_rows,
        tables=tables,
    )


def _on(tables: str, name: str, framework: Framework, make: Make, **more: Any) -> Model:
    return _preset(name, framework, make, tables=tuple(tables.split()), **more)


_logistic = _sklearn("linear_model:LogisticRegression")
_categories = _sklearn("preprocessing:FunctionTransformer", func=_as_categories)
_categorical = _xgboost("Classifier", enable_categorical=True, tree_method="hist")

PRESETS = {
    model.name: model
    for model in (
        _preset("linear", SKLEARN, _sklearn("linear_model:LinearRegression"), 0.001),
        _preset("svr", SKLEARN, _sklearn("svm:SVR"), 0.03, max_rows=MAX_SVR_ROWS),
        _preset("forest", SKLEARN, _sklearn("ensemble:RandomForestRegressor"), 0.1, samples=True),
        _preset("gbm", SKLEARN, _sklearn("ensemble:GradientBoostingRegressor"), 0.05),
        _preset("hist_gbm", SKLEARN, _sklearn("ensemble:HistGradientBoostingRegressor")),
        _preset("xgboost", XGBOOST, _xgboost()),
        _preset("xgboost_poisson", XGBOOST, _xgboost(objective="count:poisson"), lowest_target=0),
        _preset(
            "xgboost_squaredlog",
            XGBOOST,
            _xgboost(objective="reg:squaredlogerror"),
            lowest_target=0,
        ),
        _preset("xgboost_subsample", XGBOOST, _xgboost(subsample=0.5), samples=True),
        _preset("xgboost_bynode", XGBOOST, _xgboost(colsample_bynode=0.5), samples=True),
        _preset("lightgbm", LIGHTGBM, _lightgbm("Regressor"), 0.01),
        Model("keras", _keras, TENSORFLOW, samples=True, seconds=lambda columns: 1.0),
        _on("binary multiclass", "logistic", SKLEARN, _logistic),
        _on("multiclass", "neighbours", SKLEARN, _sklearn("neighbors:KNeighborsClassifier")),
        _on(
            "binary",
            "extra_trees",
            SKLEARN,
            _sklearn("ensemble:ExtraTreesClassifier"),
            samples=True,
        ),
        _on(
            "binary",
            "hist_classifier",
            SKLEARN,
            _sklearn("ensemble:HistGradientBoostingClassifier"),
        ),
        _on("categories", "one_hot", SKLEARN, _pipeline(_columns, _logistic)),
        _on(
            "texts",
            "tf_idf",
            SKLEARN,
            _pipeline(_sklearn("feature_extraction.text:TfidfVectorizer"), _logistic),
        ),
        _on("sparse", "lasso", SKLEARN, _sklearn("linear_model:Lasso")),
        _on("multiclass", "pca", SKLEARN, _sklearn("decomposition:PCA", n_components=6)),
        _on("binary", "search", SKLEARN, _search(_logistic, C=[0.01, 1])),
        _on("binary multiclass", "xgboost_classifier", XGBOOST, _xgboost("Classifier")),
        _on("categories", "xgboost_categories", XGBOOST, _pipeline(_categories, _categorical)),
        _on("binary", "xgboost_search", XGBOOST, _search(_xgboost("Classifier"), max_depth=[2, 3])),
        _on("binary", "lightgbm_classifier", LIGHTGBM, _lightgbm("Classifier")),
    )
}
