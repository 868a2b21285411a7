"""The gate's built-in models. They keep their libraries' defaults, to show when those change."""

import math
import pkgutil
from collections.abc import Callable

from ..core.estimators import set_random_states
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
from ..core.types import Estimator, Fittable, Pandas

# Makes a new estimator. Its library is imported only then, as it may not be installed.
Factory = Callable[[], Estimator]


def _instantiate(path: str, *arguments: object, **settings: object) -> Estimator:
    """Import the class or function at a `module:attribute` path, and call it."""
    estimator: Estimator = pkgutil.resolve_name(path)(*arguments, **settings)
    return estimator


def _sklearn(path: str, **settings: object) -> Factory:
    return lambda: _instantiate(f"sklearn.{path}", **settings)


def _xgboost(kind: str = "Regressor", **settings: object) -> Factory:
    return lambda: _instantiate(f"xgboost:XGB{kind}", n_jobs=1, **settings)


def _lightgbm(kind: str) -> Factory:
    return lambda: _instantiate(f"lightgbm:LGBM{kind}", n_jobs=1, verbose=-1)


def _pipeline(*steps: Factory) -> Factory:
    return lambda: _instantiate("sklearn.pipeline:make_pipeline", *(step() for step in steps))


def _grid_search(model: Factory, **grid: object) -> Factory:
    return lambda: _instantiate(
        "sklearn.model_selection:GridSearchCV", model(), grid, cv=2, error_score="raise"
    )


def _encode_and_impute() -> Estimator:
    """Make the preprocessing for the two columns of the "categories" sample."""
    encoder = _instantiate("sklearn.preprocessing:OneHotEncoder", handle_unknown="ignore")
    imputer = _instantiate("sklearn.impute:SimpleImputer")
    return _instantiate(
        "sklearn.compose:make_column_transformer", (encoder, ["shop"]), (imputer, ["size"])
    )


def _as_categories(X: Pandas) -> object:
    return X.astype({"shop": "category"})


def _keras(seed: int) -> Fittable:
    from .networks import DefaultNetwork

    return DefaultNetwork(seed)


def _preset(
    name: str,
    framework: Framework,
    make: Factory,
    seconds: float = 0.02,
    *,
    samples: bool = False,
    lowest_target: float = -math.inf,
    max_rows: int = MAX_ROWS,
    tables: tuple[str, ...] = (),
) -> Model:
    """Describe a model whose every random state is set to the case's seed.

    `seconds` is the rough time of a fit for each column, and `samples` says whether the seed
    changes the model. A preset with `tables` runs on those made-up tables and not on formulas.
    """

    def build(seed: int) -> Estimator:
        estimator = make()
        set_random_states(estimator, lambda state: seed)
        return estimator

    needs_pandas = "multiclass" in tables or "categories" in tables
    return Model(
        name,
        build,
        with_pandas(framework) if needs_pandas else framework,
        samples=samples,
        seconds=lambda columns: seconds * columns,
        lowest_target=lowest_target,
        max_rows=max_rows,
        tables=tables,
    )


_logistic = _sklearn("linear_model:LogisticRegression")
_to_categories = _sklearn("preprocessing:FunctionTransformer", func=_as_categories)
_categorical_xgboost = _xgboost("Classifier", enable_categorical=True, tree_method="hist")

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
        _preset("logistic", SKLEARN, _logistic, tables=("binary", "multiclass")),
        _preset(
            "neighbours",
            SKLEARN,
            _sklearn("neighbors:KNeighborsClassifier"),
            tables=("multiclass",),
        ),
        _preset(
            "extra_trees",
            SKLEARN,
            _sklearn("ensemble:ExtraTreesClassifier"),
            samples=True,
            tables=("binary",),
        ),
        _preset(
            "hist_classifier",
            SKLEARN,
            _sklearn("ensemble:HistGradientBoostingClassifier"),
            tables=("binary",),
        ),
        _preset(
            "one_hot", SKLEARN, _pipeline(_encode_and_impute, _logistic), tables=("categories",)
        ),
        _preset(
            "tf_idf",
            SKLEARN,
            _pipeline(_sklearn("feature_extraction.text:TfidfVectorizer"), _logistic),
            tables=("texts",),
        ),
        _preset("lasso", SKLEARN, _sklearn("linear_model:Lasso"), tables=("sparse",)),
        _preset(
            "pca", SKLEARN, _sklearn("decomposition:PCA", n_components=6), tables=("multiclass",)
        ),
        _preset("search", SKLEARN, _grid_search(_logistic, C=[0.01, 1]), tables=("binary",)),
        _preset(
            "xgboost_classifier", XGBOOST, _xgboost("Classifier"), tables=("binary", "multiclass")
        ),
        _preset(
            "xgboost_categories",
            XGBOOST,
            _pipeline(_to_categories, _categorical_xgboost),
            tables=("categories",),
        ),
        _preset(
            "xgboost_search",
            XGBOOST,
            _grid_search(_xgboost("Classifier"), max_depth=[2, 3]),
            tables=("binary",),
        ),
        _preset("lightgbm_classifier", LIGHTGBM, _lightgbm("Classifier"), tables=("binary",)),
    )
}
