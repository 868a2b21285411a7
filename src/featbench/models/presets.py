"""The gate's models. They keep library defaults, because changed defaults are what it looks for."""

import math
import pkgutil
from functools import partial
from typing import Any

from .model import (
    LIGHTGBM,
    MAX_ROWS,
    MAX_SVR_ROWS,
    SKLEARN,
    TENSORFLOW,
    XGBOOST,
    Framework,
    Model,
)


def _build(path: str, settings: dict[str, Any], seed: int) -> Any:
    estimator = pkgutil.resolve_name(path)(**settings)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def _keras(seed: int) -> Any:
    from .networks import DefaultNetwork

    return DefaultNetwork(seed)


def _preset(
    name: str,
    framework: Framework,
    path: str,
    seconds: float,
    samples: bool = False,
    lowest_target: float = -math.inf,
    max_rows: int = MAX_ROWS,
    **settings: Any,
) -> Model:
    return Model(
        name,
        partial(_build, f"{framework.module}{path}", settings),
        framework,
        samples,
        seconds=lambda columns: seconds * columns,
        lowest_target=lowest_target,
        max_rows=max_rows,
    )


_xgboost = partial(_preset, framework=XGBOOST, path=":XGBRegressor", seconds=0.02, n_jobs=1)

PRESETS = {
    model.name: model
    for model in (
        _preset("linear", SKLEARN, ".linear_model:LinearRegression", 0.001),
        _preset("svr", SKLEARN, ".svm:SVR", 0.03, max_rows=MAX_SVR_ROWS),
        _preset("forest", SKLEARN, ".ensemble:RandomForestRegressor", 0.1, samples=True),
        _preset("gbm", SKLEARN, ".ensemble:GradientBoostingRegressor", 0.05),
        _preset("hist_gbm", SKLEARN, ".ensemble:HistGradientBoostingRegressor", 0.02),
        _xgboost("xgboost"),
        _xgboost("xgboost_poisson", lowest_target=0, objective="count:poisson"),
        _xgboost("xgboost_squaredlog", lowest_target=0, objective="reg:squaredlogerror"),
        _xgboost("xgboost_subsample", samples=True, subsample=0.5),
        _xgboost("xgboost_bynode", samples=True, colsample_bynode=0.5),
        _preset("lightgbm", LIGHTGBM, ":LGBMRegressor", 0.01, n_jobs=1, verbose=-1),
        Model("keras", _keras, TENSORFLOW, samples=True, seconds=lambda columns: 1.0),
    )
}
