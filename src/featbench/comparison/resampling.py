"""Scoring any rows of one set of predictions, many times over, by one metric."""

import math
import warnings
from contextlib import suppress
from itertools import pairwise

import numpy as np

from ..core import frames
from ..core.losses import Loss
from ..core.metrics import Metric
from ..core.predictions import Predictions
from ..core.scorers import UserScorer
from ..core.types import Floats, Inputs, Integers


class Resampler:
    """Scores the predictions at any positions. A score that is undefined there is NaN."""

    most_slices: int  # how many of our own slices can be scored by block in a few seconds
    most_rows: float = 20_000  # one of our own slices is sampled down to this

    def score(self, positions: Integers) -> float:
        raise NotImplementedError

    def scores_without(self, positions: Integers, edges: Integers) -> Floats:
        """Score them with each block left out in turn. Blocks lie between neighbouring edges."""
        kept = (np.delete(positions, slice(start, stop)) for start, stop in pairwise(edges))
        return np.array([self.score(rest) if len(rest) else math.nan for rest in kept])


def resampler(metric: Metric | Loss, predictions: Predictions, X: Inputs) -> Resampler:
    """Choose the quickest way that gives the metric's own score. `X` is the whole table."""
    if isinstance(metric, Loss):
        return _MeanLoss(metric, predictions)
    if (
        metric.scorer == "roc_auc"
        and predictions.classes is not None
        and len(predictions.classes) == 2
    ):
        return _AreaUnderCurve(predictions)
    return _AnyMetric(metric, predictions, X)


class _AnyMetric(Resampler):
    """Calls the user's scorer or function on the rows."""

    most_slices = 200

    def __init__(self, metric: Metric, predictions: Predictions, X: Inputs) -> None:
        self.scorer, self.predictions, self.X = UserScorer(metric), predictions, X

    def score(self, positions: Integers) -> float:
        chosen = self.predictions.take(positions)
        X = frames.take(self.X, np.asarray(chosen.rows)) if self.scorer.needs_model else None
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            if math.isfinite(score := self.scorer(chosen, X)):
                return score
        return math.nan


class _MeanLoss(Resampler):
    """Adds up the losses of the rows, so that leaving a block out is one subtraction."""

    most_slices, most_rows = 1_000, math.inf

    def __init__(self, loss: Loss, predictions: Predictions) -> None:
        losses, weights = loss.by_row(predictions), predictions.weights
        self.weights = np.ones(len(losses)) if weights is None else weights
        self.losses, self.root = losses * self.weights, 1 / loss.power

    def score(self, positions: Integers) -> float:
        weight = self.weights[positions].sum()
        return float((self.losses[positions].sum() / weight) ** self.root) if weight else math.nan

    def scores_without(self, positions: Integers, edges: Integers) -> Floats:
        def sums_of_the_rest(values: Floats) -> Floats:
            blocks = np.array([block.sum() for block in np.split(values[positions], edges[1:-1])])
            return np.asarray((1 - np.eye(len(blocks))) @ blocks)

        with np.errstate(invalid="ignore"):
            means = sums_of_the_rest(self.losses) / sums_of_the_rest(self.weights)
        return np.asarray(means**self.root)


class _AreaUnderCurve(Resampler):
    """ROC AUC from ranks, since scikit-learn spends most of each call on checking its input."""

    most_slices = 600

    def __init__(self, predictions: Predictions) -> None:
        scores = predictions.margins
        if scores is None:
            scores = np.asarray(predictions.probabilities)[:, 1]
        weights = np.ones(len(scores)) if predictions.weights is None else predictions.weights
        self.scores = scores
        self.positive = np.where(predictions.truth == 1, weights, 0)
        self.negative = weights - self.positive

    def score(self, positions: Integers) -> float:
        ranks = np.unique(self.scores[positions], return_inverse=True)[1]
        return _area(ranks, self.positive[positions], self.negative[positions])

    def scores_without(self, positions: Integers, edges: Integers) -> Floats:
        ranks = np.unique(self.scores[positions], return_inverse=True)[1]
        positive, negative = self.positive[positions], self.negative[positions]
        everything = np.arange(len(ranks))
        kept = (np.delete(everything, slice(start, stop)) for start, stop in pairwise(edges))
        return np.array([_area(ranks[rest], positive[rest], negative[rest]) for rest in kept])


def _area(ranks: Integers, positive: Floats, negative: Floats) -> float:
    """Return the chance that a positive row ranks above a negative one, with ties as half."""
    positives, negatives = np.bincount(ranks, positive), np.bincount(ranks, negative)
    pairs = positives.sum() * negatives.sum()
    negatives_below = np.cumsum(negatives) - negatives / 2
    return float(positives @ negatives_below / pairs) if pairs else math.nan
