"""The paper's four models, and XGBoost with the GBM's settings. docs/paper.md gives the reasons."""

from ..core.model import MAX_SVR_ROWS, SKLEARN, TENSORFLOW, XGBOOST, Model
from ..core.types import Fittable

TRAINING_ROWS = 10_000
BOOSTING = {"n_estimators": 100, "max_depth": 10, "learning_rate": 0.1}
FAMILIES = {"svr": "smooth", "neural": "smooth", "forest": "tree", "gbm": "tree", "xgboost": "tree"}


def _svr(seed: int) -> Fittable:
    from .svr import TunedSVR

    return TunedSVR()


def _forest(seed: int) -> Fittable:
    from sklearn.ensemble import RandomForestRegressor

    model: Fittable = RandomForestRegressor(n_estimators=100, random_state=seed)
    return model


def _gbm(seed: int) -> Fittable:
    from sklearn.ensemble import GradientBoostingRegressor

    model: Fittable = GradientBoostingRegressor(**BOOSTING, random_state=seed)
    return model


def _xgboost(seed: int) -> Fittable:
    from xgboost import XGBRegressor

    model: Fittable = XGBRegressor(**BOOSTING, random_state=seed, n_jobs=1)
    return model


def _neural(seed: int) -> Fittable:
    from .networks import PaperNetwork

    return PaperNetwork(seed)


def _tree_seconds(columns: int) -> float:
    """Estimate the time of one fit, so that the slowest cases can be started first."""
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
