"""Each way of spoiling a model takes a named cell out of its band."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

from featbench.core.measure import measure
from featbench.data.formulas import Formula
from featbench.generators import FEATURES
from featbench.models import paper, svr
from featbench.paper.grid import paper_cases
from featbench.paper.paths import EXPECTATIONS
from featbench.store import bands

BANDS = bands.read(EXPECTATIONS, FEATURES, paper.PAPER_MODELS).bands
CASES = {(case.feature, case.model.name): case for case in paper_cases()}


class Shuffled(Formula):
    def split(self, *sizes):
        data = super().split(*sizes)
        return replace(data, y=np.random.default_rng(0).permutation(data.y))


class Leaked(Formula):
    def split(self, *sizes):
        data = super().split(*sizes)
        return replace(data, X=np.r_[data.X, data.X_test], y=np.r_[data.y, data.y_test])


def score(cell, source=Formula):
    return measure(replace(CASES[cell], source=source(cell[0])), {}).nrmsd


UNSCALED, SHALLOW, SLOW = (
    ("power_ratio_published", "svr"),
    ("polynomial", "gbm"),
    ("polynomial", "gbm"),
)
SHUFFLED, LEAKED = ("sqrt", "xgboost"), ("difference", "forest")


@pytest.mark.parametrize("cell", sorted({UNSCALED, SHALLOW, SHUFFLED, LEAKED}), ids="-".join)
def test_the_cell_passes_when_left_alone(cell):
    assert score(cell) in BANDS[cell]


def test_unscaled_svr(monkeypatch):
    monkeypatch.setattr(svr, "MinMaxScaler", FunctionTransformer)
    assert score(UNSCALED) > BANDS[UNSCALED].high


def test_depth_3_gbm(monkeypatch):
    monkeypatch.setitem(paper.BOOSTING, "max_depth", 3)
    assert score(SHALLOW) > BANDS[SHALLOW].high


def test_halved_learning_rate(monkeypatch):
    monkeypatch.setitem(paper.BOOSTING, "learning_rate", 0.05)
    assert score(SLOW) > BANDS[SLOW].high


def test_shuffled_targets():
    assert score(SHUFFLED, Shuffled) > BANDS[SHUFFLED].high


def test_test_rows_leaked_into_a_forests_training():
    assert score(LEAKED, Leaked) < BANDS[LEAKED].low
