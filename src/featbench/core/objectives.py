"""What XGBoost and LightGBM predict under each of their objectives."""

from collections.abc import Mapping
from typing import NamedTuple

from .links import Link
from .types import Array, Estimator

CUSTOM = "custom"
# The objectives that do not predict the target's own value, by the names that a booster saves.
LINKS = {
    "binary:logistic": Link.PROBABILITY,
    "binary:logitraw": Link.LOGIT,
    "binary:hinge": Link.MARGIN,
    "multi:softprob": Link.PROBABILITY,
    "multi:softmax": Link.LOGIT,
    "reg:logistic": Link.FRACTION,
    "rank:map": Link.ORDER,
    "rank:ndcg": Link.ORDER,
    "rank:pairwise": Link.ORDER,
    "survival:cox": Link.ORDER,
    "binary": Link.PROBABILITY,
    "multiclass": Link.PROBABILITY,
    "multiclassova": Link.ONE_VS_REST,
    "cross_entropy": Link.FRACTION,
    "cross_entropy_lambda": Link.FRACTION,
    "lambdarank": Link.ORDER,
    "rank_xendcg": Link.ORDER,
    CUSTOM: Link.UNKNOWN,
}


class Scoring(NamedTuple):
    """The call that gets a classifier's scores, and what they stand for."""

    link: Link
    method: str
    options: Mapping[str, bool] = {}


# Under these objectives, what the scikit-learn classifiers call probabilities are not.
XGBOOST_SCORING = {
    "binary:logitraw": Scoring(Link.LOGIT, "predict", {"output_margin": True}),
    "binary:hinge": Scoring(Link.MARGIN, "predict", {"output_margin": True}),
}
LIGHTGBM_SCORING = {
    **dict.fromkeys(
        ("multiclassova", "multiclass_ova", "ova", "ovr"),
        Scoring(Link.ONE_VS_REST, "predict_proba"),
    ),
    **dict.fromkeys(
        ("cross_entropy_lambda", "xentlambda"), Scoring(Link.LOGIT, "predict", {"raw_score": True})
    ),
    CUSTOM: Scoring(Link.MARGIN, "predict", {"raw_score": True}),
}


def scoring_of(estimator: Estimator) -> Scoring | None:
    """Say how to read a library's classifier whose `predict_proba` cannot be taken at its word."""
    # A subclass with a method of its own may have put that right.
    module = getattr(getattr(estimator, "predict_proba", None), "__module__", None) or ""
    by_objective = {"xgboost.sklearn": XGBOOST_SCORING, "lightgbm.sklearn": LIGHTGBM_SCORING}
    if module not in by_objective:
        return None
    return by_objective[module].get(
        CUSTOM if callable(estimator.objective) else estimator.objective
    )


def link_of(estimator: Estimator, classes: Array | None) -> Link | None:
    """Say what a booster's output stands for, or return None if its methods can be trusted."""
    if scoring := scoring_of(estimator):
        return scoring.link
    link: Link | None = getattr(estimator, "featbench_link_", None)
    return link and link.on(classes)
