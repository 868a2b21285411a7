"""Estimators that repeat predictions already made, so that a scorer can be run on any of them."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from .predictions import Predictions
from .types import Array, Floats


def _has(output: str) -> Callable[["ReplayedClassifier"], bool]:
    return lambda replay: getattr(replay.predictions, output) is not None


class ReplayedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions

    def predict(self, X: object) -> Array:
        return self.predictions.predicted


class ReplayedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """It offers the same methods as the model did, since a scorer chooses among them."""

    def __init__(self, predictions: Predictions, labels: Array) -> None:
        self.predictions, self.labels = predictions, labels
        self.classes_ = labels

    def predict(self, X: object) -> Array:
        return self.classes_[self.predictions.predicted]

    @available_if(_has("probabilities"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: object) -> Floats:
        # In double precision, a single-precision model's rows do not quite sum to 1.
        probabilities = np.asarray(self.predictions.probabilities)
        normalised: Floats = probabilities / probabilities.sum(axis=1, keepdims=True)
        return normalised

    @available_if(_has("margins"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: object) -> Floats | None:
        return self.predictions.margins
