"""`tox -e changes` gives each cell that moved as many seeds as its verdict needs."""

from collections import Counter

import numpy as np
import pytest
from stack_changes import ROUNDS, StackRun, settled

from featbench.gate.model_tables import main_figures
from featbench.generators import FEATURES


@pytest.fixture
def stack(result):
    """Makes a stack whose network varies by `luck` from fit to fit, and whose SVR never does."""

    def make(stream, luck=0.3, **factors):
        rng = np.random.default_rng(stream)

        def fit(cell, seed):
            feature, model, _ = cell.split("-")
            factor = factors.get(feature, 1) * rng.lognormal(0, luck) if model == "neural" else 1
            place = {"suite": "paper", "feature": feature, "model": model, "seed": seed}
            return result(0.1 * factor, **place, band=(0.001, 100), status="passed")

        cells = [f"{feature}-{model}-clean" for feature in FEATURES for model in ("svr", "neural")]
        return StackRun([fit(c, 0) for c in cells], lambda fits: [fit(*each) for each in fits])

    return make


@pytest.mark.parametrize("stream", range(5))
def test_a_cell_that_is_half_as_bad_again_shows_among_cells_that_vary_as_much(stack, stream):
    before, after = stack((stream, 0)), stack((stream, 1), ratio=1.5)
    comparison = settled(before, after)
    assert [change.key.id for change in comparison.having("worse")] == ["ratio-neural-clean"]
    assert all(change.high <= 0.5 for change in comparison.having("changed within noise"))
    seeds = Counter(fit.key.id for fit in after.fits)
    assert seeds == Counter(fit.key.id for fit in before.fits)
    assert seeds["ratio-svr-clean"] == 1


def test_a_models_scores_and_their_change_come_from_the_same_seeds(stack):
    cases = settled(stack(0), stack(1)).having("changed within noise")[:6]
    assert len({len(case.old_fits) for case in cases}) > 1
    _, before, after, change = main_figures(cases)
    shown = float(change.partition("%")[0]) / 100
    assert shown == pytest.approx(float(after) / float(before) - 1, abs=0.01)


def test_a_cell_that_no_number_of_seeds_settles_does_not_pass(stack):
    comparison = settled(stack(0, luck=3), after := stack(1, luck=3))
    assert comparison.exit == 125
    assert max(fit.seed for fit in after.fits) == ROUNDS[-1] - 1
