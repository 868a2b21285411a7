"""The generators agree with the paper's formulas, ranges and tables, and with their seeds."""

import hashlib
import math
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featbench.generators import FEATURES

seeds = st.integers(0, 2**32)
sizes = st.integers(1, 60)
every_feature = pytest.mark.parametrize("name", FEATURES)


def root_gap(a, b, c):
    if a == 0 or b * b - 4 * a * c <= 0:
        return 0
    root = math.sqrt(b * b - 4 * a * c)
    return abs((-b + root) / (2 * a) - (-b - root) / (2 * a))


# Each feature's formula for one row, and its inputs' ranges. They are written from the paper, and
# share no code with the generators.
DEFINITIONS = {
    "counts": (lambda *x: len([v for v in x if v > 0]), [(0, 1)] * 50),
    "difference": (lambda a, b: a - b, [(0, 1)] * 2),
    "distance": (lambda a, b, c, d: math.dist((a, c), (b, d)), [(0, 10)] * 4),
    "logarithm": (math.log, [(1, 100)]),
    "maximum": (max, [(1, 100)] * 10),
    "polynomial": (lambda x: (8 * x + 5) * x + 1, [(0, 2)]),
    "power_ratio": (lambda a, b: a / b / b, [(0, 1), (0.1, 1)]),
    "power_ratio_published": (lambda a, b: a / b / b, [(25, 200), (1.5, 2)]),
    "product_ratio": (lambda a, b, c: (a / c) * (b / c), [(0, 1), (0, 1), (0.1, 1)]),
    "product_ratio_published": (lambda a, b, c: (a / c) * (b / c), [(1, 10)] * 3),
    "quad_roots": (root_gap, [(-10, 10)] * 3),
    "quad_roots_published": (root_gap, [(-10, 9)] * 3),
    "ratio": (lambda a, b: a / b, [(0, 1), (0.1, 1)]),
    "ratio_published": (lambda a, b: a / b, [(0, 1), (0.01, 1)]),
    "rational_diff": (lambda a, b, c, d: (b - a) / (d - c), [(1, 10)] * 4),
    "rational_poly": (lambda x: 1 / x / (5 + 8 * x), [(1, 10)]),
    "sqrt": (math.sqrt, [(1, 100)]),
    "square": (lambda x: x * x, [(1, 10)]),
    "stddev": (lambda *x: statistics.pstdev(x), [(0, 100)] * 10),
    "summation": (lambda *x: math.fsum(x), [(0, 10)] * 10),
}


def test_all_twenty_features_are_defined():
    assert FEATURES.keys() == DEFINITIONS.keys()


@every_feature
@settings(max_examples=settings().max_examples // 4)
@given(seed=seeds, rows=sizes)
def test_shape_range_and_formula(name, seed, rows):
    formula, ranges = DEFINITIONS[name]
    X, y = FEATURES[name].sample(rows, seed=seed)
    low, high = np.array(ranges).T
    assert (X.shape, y.shape) == ((rows, len(ranges)), (rows,))
    assert np.isfinite(y).all()
    assert ((low <= X) & (high >= X)).all()
    np.testing.assert_allclose(y, [formula(*row) for row in X.tolist()], rtol=1e-7, atol=1e-12)


@every_feature
def test_inputs_fill_their_ranges(name):
    low, high = np.array(DEFINITIONS[name][1]).T
    X, _ = FEATURES[name].sample(20_000)
    assert (X.min(axis=0) - low < (high - low) / 500).all()
    assert (high - X.max(axis=0) < (high - low) / 500).all()


@every_feature
@settings(max_examples=settings().max_examples // 4)
@given(pair=st.lists(seeds, min_size=2, max_size=2, unique=True), rows=st.integers(8, 60))
def test_a_seed_repeats_and_another_differs(name, pair, rows):
    first, again, other = (FEATURES[name].sample(rows, seed) for seed in (pair[0], *pair))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first[0], other[0])


@given(seed=seeds, rows=sizes)
def test_counts_sum_to_the_target(seed, rows):
    X, y = FEATURES["counts"].sample(rows, seed)
    assert set(X.ravel()) <= {0, 1}
    assert (X.sum(axis=1) == y).all()
    assert y.min() >= 1


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("ratio", 0.1),
        ("ratio_published", 0.01),
        ("power_ratio", 0.1),
        ("power_ratio_published", 1.5),
        ("product_ratio", 0.1),
        ("product_ratio_published", 1),
        ("rational_poly", 1),
    ],
)
@given(seed=seeds, rows=st.integers(1, 2_000))
def test_denominators_stay_away_from_zero(name, least, seed, rows):
    assert FEATURES[name].sample(rows, seed)[0][:, -1].min() >= least


@given(seed=seeds, rows=st.integers(1, 20))
def test_quad_roots_solve_their_equation_and_lie_the_target_apart(seed, rows):
    for coefficients, gap in zip(*FEATURES["quad_roots"].sample(rows, seed), strict=True):
        roots = np.roots(coefficients)
        assert len(roots) == 2
        assert np.isrealobj(roots)
        size = np.polyval(np.abs(coefficients), np.abs(roots))
        assert (np.abs(np.polyval(coefficients, roots)) <= 1e-9 * size).all()
        assert gap == pytest.approx(np.ptp(roots), rel=1e-6)
        assert gap > 0


# Mean and standard deviation from the paper's Table II, itself a sample of the same distribution.
# It implies other ranges for counts and distance; rational_diff has no finite variance.
TABLE_II = {
    "difference": (-0.007, 0.40),
    "logarithm": (3.66, 0.87),
    "maximum": (90.87, 8.38),
    "polynomial": (16.79, 12.37),
    "power_ratio_published": (37.22, 18.22),
    "product_ratio_published": (3.15, 6.63),
    "quad_roots_published": (1.59, 2.03),
    "ratio_published": (2.33, 5.32),
    "rational_poly": (0.009, 0.01),
    "sqrt": (6.75, 2.28),
    "square": (37.29, 29.25),
    "stddev": (27.01, 4.57),
    "summation": (49.95, 9.16),
}


@pytest.mark.parametrize("name", TABLE_II)
def test_targets_match_table_ii(name):
    mean, spread = TABLE_II[name]
    _, y = FEATURES[name].sample(400_000)
    truncation = 0.01 if name == "rational_poly" else 0  # the table prints 0.01 for 0.013
    assert y.mean() == pytest.approx(mean, abs=0.04 * spread + truncation / 10)
    assert y.std() == pytest.approx(spread, abs=0.04 * spread + truncation)


def test_the_random_streams_are_those_that_stored_baselines_used():
    digest = hashlib.sha256()
    for feature in FEATURES.values():
        digest.update(feature.sample(50, seed=0)[0].astype("<f4").tobytes())
    assert digest.hexdigest()[:16] == "e609b9c5980fd1d4"


@pytest.mark.parametrize("rows", [0, -1, 2.5, "10", 10**12])
def test_impossible_sizes_are_refused(rows):
    with pytest.raises(ValueError, match="rows is"):
        FEATURES["ratio"].sample(rows)
