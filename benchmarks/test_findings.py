"""The paper's conclusions, over the scores that test_bands.py has already measured.

The paper's own numbers pass each of these. docs/paper.md lists the claims that they do not support.
"""

from collections.abc import Mapping, Sequence
from statistics import correlation
from typing import TypeAlias

import pytest

from featbench.generators import FEATURES

Scores: TypeAlias = Mapping[str, Mapping[str, float]]  # NRMSD, by model and then by feature

MODELS = ["svr", "forest", "gbm", "neural"]
# Where a feature has two versions, the paper's scores are for the one named *_published.
DATA_SETS = [name for name in FEATURES if f"{name}_published" not in FEATURES]

LEARNT = 0.1
EASY = 0.2  # the paper's SVR scores fall below 0.08 or above 0.28
UNLEARNT = 0.5


def finding(models: Sequence[str], features: Sequence[str] = DATA_SETS) -> pytest.MarkDecorator:
    """Mark a test that takes these cells' scores. It runs only if they are all selected."""
    return pytest.mark.featbench("finding", models=models, features=features)


def ranked(scores: Mapping[str, float]) -> list[str]:
    """Return the features from the easiest to the hardest."""
    return sorted(scores, key=scores.__getitem__)


@finding(MODELS, ["logarithm", "polynomial", "square", "sqrt"])
def test_every_model_learns_the_smooth_curves(scores: Scores) -> None:
    for model in MODELS:
        assert max(scores[model].values()) < LEARNT, (model, scores[model])


@finding(MODELS, ["rational_diff"])
def test_no_model_learns_rational_diff(scores: Scores) -> None:
    for model in MODELS:
        assert scores[model]["rational_diff"] > UNLEARNT, model


@finding(["svr"])
def test_svr_finds_five_features_hard_and_the_rest_easy(scores: Scores) -> None:
    hard = {"maximum", "quad_roots_published", "rational_diff", "rational_poly", "ratio_published"}
    assert {feature for feature, score in scores["svr"].items() if score > EASY} == hard


@finding(["forest"])
def test_forest_finds_three_features_hardest(scores: Scores) -> None:
    assert set(ranked(scores["forest"])[-3:]) == {"stddev", "rational_diff", "summation"}


@finding(["gbm"])
def test_gbm_finds_three_features_hardest(scores: Scores) -> None:
    assert set(ranked(scores["gbm"])[-3:]) == {"stddev", "rational_diff", "summation"}


@finding(["neural"])
def test_neural_does_well_on_all_but_one_feature(scores: Scores) -> None:
    hard = {feature for feature, score in scores["neural"].items() if score > EASY}
    assert hard == {"rational_diff"}


@finding(["forest", "gbm"])
def test_forest_and_gbm_rank_the_features_alike(scores: Scores) -> None:
    forest, gbm = (ranked(scores[model]) for model in ("forest", "gbm"))
    spearman = correlation([forest.index(f) for f in DATA_SETS], [gbm.index(f) for f in DATA_SETS])
    assert spearman > 0.9
