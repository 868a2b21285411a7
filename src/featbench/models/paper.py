"""The paper's four models, and XGBoost with the GBM's settings. docs/paper.md gives the reasons."""

from typing import Any

from ..core.model import MAX_SVR_ROWS, SKLEARN, TENSORFLOW, XGBOOST, Model

TRAINING_ROWS = 10_000
BOOSTING = {"n_estimators": 100, "max_depth": 10, "learning_rate": 0.1}
FAMILIES = {"svr": "smooth", "neural": "smooth", "forest": "tree", "gbm": "tree", "xgboost": "tree"}


def _svr(seed: int) -> Any:
    from .svr import TunedSVR

    return TunedSVR()


def _forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(n_estimators=100, random_state=seed)


def _gbm(seed: int) -> Any:
    from sklearn.ensemble import GradientBoostingRegressor

    return GradientBoostingRegressor(**BOOSTING, random_state=seed)


def _xgboost(seed: int) -> Any:
    from xgboost import XGBRegressor

    return XGBRegressor(**BOOSTING, random_state=seed, n_jobs=1)


def _neural(seed: int) -> Any:
    from .networks import PaperNetwork

    return PaperNetwork(seed)


def _tree_seconds(columns: int) -> float:
    return 0.3 + 0.5 * min(columns, 10)


PAPER_MODELS = {
    model.name: model
    for model in (
        Model(
            "svr",
            _svr,
            SKLEARN,
            deterministic=True,
            seconds=lambda columns: min(0.9 * columns, 6),
            max_rows=MAX_SVR_ROWS,
        ),
        Model("forest", _forest, SKLEARN, seconds=_tree_seconds),
        Model("gbm", _gbm, SKLEARN, seconds=_tree_seconds),
        Model("xgboost", _xgboost, XGBOOST, deterministic=True, seconds=lambda columns: 0.5),
        Model("neural", _neural, TENSORFLOW, seconds=lambda columns: 3.0, cheapest_rows=6_000),
    )
}
