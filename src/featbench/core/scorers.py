"""Computing the user's metrics. The user's own scorer or function gives every score."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from .errors import BadInput, require_known
from .imports import resolve
from .metrics import Metric
from .predictions import Predictions
from .types import Array, Estimator, Inputs

# Up to scikit-learn 1.7, these call the probabilities that they need `y_pred`.
TAKE_PROBABILITIES = ("log_loss", "d2_log_loss_score")
NEARLY_SURE = 1 - 1e-9  # a probability that is as good as 1, but leaves every logarithm finite


class BadMetric(Exception):
    """A metric raised on a model's predictions. Only `subject` is sure not to quote the table."""

    def __init__(self, metric: str, cause: Exception) -> None:
        self.subject = f"the metric {metric} cannot score this model"
        super().__init__(f"{self.subject}: {cause}")


class UserScorer:
    """Calls one of the user's metrics with the arguments that its signature asks for."""

    def __init__(self, metric: Metric) -> None:
        self.metric, self.function = metric, _function_of(metric)
        positional = [
            parameter
            for parameter in inspect.signature(self.function).parameters.values()
            if parameter.kind < parameter.VAR_POSITIONAL and parameter.name != "sample_weight"
        ]
        required = [parameter for parameter in positional if parameter.default is parameter.empty]
        # A scorer takes (estimator, X, y), and any other function takes (y_true, y_pred).
        self.is_scorer = len(required) > 2 or len(positional) < 2
        self.prediction_name = "" if self.is_scorer else positional[1].name
        # scikit-learn's scorers only ask the model to predict. Any other may want more of it, or X.
        self.needs_model = self.is_scorer and not hasattr(self.function, "_score_func")
        bounds = metric.limits.min or 0, metric.limits.max or 0
        if getattr(self.function, "_sign", 1) < 0 and not metric.is_negated and max(bounds) > 0:
            raise BadInput(
                f"the scorer {metric.name} negates its loss, so its bounds should be negative: "
                "for a loss of at most 5, write min = -5"
            )

    def __call__(
        self, predictions: Predictions, X: Inputs | None = None, model: Estimator | None = None
    ) -> float:
        """Return the score. Without the fitted `model`, a scorer gets its predictions replayed."""
        weights = {} if predictions.weights is None else {"sample_weight": predictions.weights}
        labels = self._labels(predictions)
        truth = predictions.truth if labels is None else labels[predictions.truth]
        if not self.is_scorer:
            return float(self.function(truth, self._requested(predictions), **weights))
        from .replay import ReplayedClassifier, ReplayedRegressor

        if model is None or not self.needs_model:
            model = (
                ReplayedRegressor(predictions)
                if labels is None
                else ReplayedClassifier(predictions, labels)
            )
        score = float(self.function(model, X, truth, **weights))
        return -score if self.metric.is_negated else score

    def _labels(self, predictions: Predictions) -> Array | None:
        """Return the labels that the metric sees for the classes."""
        classes = predictions.classes
        # Scorers such as "f1" take 1 for the positive class. Failing that, it is the last one.
        named = self.metric.is_named_scorer
        if classes is not None and named and 1 not in classes.tolist():
            return np.arange(len(classes))
        return classes

    def _requested(self, predictions: Predictions) -> Array:
        """Return labels, probabilities or margins: whichever the function's argument names."""
        if predictions.classes is None:
            return predictions.predicted
        name, function = self.prediction_name, self.function
        inner = function.func if isinstance(function, partial) else function
        needs_probabilities = "prob" in name or getattr(inner, "__name__", "") in TAKE_PROBABILITIES
        if "decision" in name and predictions.margins is not None:
            return predictions.margins
        if (needs_probabilities or "score" in name) and predictions.probabilities is not None:
            two_classes = len(predictions.classes) == 2
            return predictions.probabilities[:, 1] if two_classes else predictions.probabilities
        if needs_probabilities:
            raise ValueError("it needs probabilities, and the model gives none")
        if "score" in name and predictions.margins is not None:
            return predictions.margins
        return predictions.classes[predictions.predicted]

    def is_maximised(self, predictions: Predictions) -> bool:
        """Tell whether a higher score is better, or ask the user if that cannot be proved.

        Perfect predictions must score at least as well as every kind of wrong ones.
        """
        if self.metric.greater_is_better is not None:
            return self.metric.greater_is_better
        if self.is_scorer:
            return not self.metric.is_negated
        perfect, *wrong = map(self._score_or_nan, _perfect_then_wrong(predictions))
        shortfalls = np.array([perfect - score for score in wrong if not np.isnan(perfect - score)])
        rounding = 1e-6 * np.abs(shortfalls[np.isfinite(shortfalls)]).max(initial=0)
        lower, higher = (shortfalls > rounding).any(), (shortfalls < -rounding).any()
        if lower == higher:
            raise BadInput(
                f"cannot tell whether a higher {self.metric.name} is better or worse; give the "
                "metric as { name = ..., greater_is_better = true } (or false), or use make_scorer"
            )
        return bool(lower)

    def reads_labels(self, predictions: Predictions, X: Inputs) -> bool:
        """Tell whether right and wrong labels get different scores, all else being the same."""
        truth = predictions.truth
        right, wrong = (
            self._score_or_nan(replace(predictions, predicted=labels), X)
            for labels in (truth, (truth + 1) % (truth.max() + 1))
        )
        return abs(right - wrong) > 0  # and not if either is NaN

    def _score_or_nan(self, predictions: Predictions, X: Inputs | None = None) -> float:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return self(predictions, X)
        return np.nan


def _function_of(metric: Metric) -> Callable[..., float]:
    function: object = metric.scorer
    if metric.is_named_scorer:
        from sklearn.metrics import get_scorer, get_scorer_names

        require_known("metric", [str(metric.scorer)], get_scorer_names())
        function = get_scorer(metric.scorer)
    elif isinstance(metric.scorer, str):
        function = resolve(metric.scorer)
    if not callable(function):
        raise BadInput(f"the metric {metric.name} should be a function or a scorer")
    return function


def _perfect_then_wrong(predictions: Predictions) -> Iterator[Predictions]:
    """Yield perfect predictions, and then ones that are out of order, too high and too low."""
    truth = predictions.truth
    shuffled = np.random.RandomState(0).permutation(truth)
    if predictions.classes is None:
        truth = truth.astype(float)
        shift = truth.std()
        for guess in (truth, shuffled * 1.0, truth + shift, truth - shift, truth * 2, truth / 2):
            yield replace(predictions, predicted=guess)
        return
    count = len(predictions.classes)
    all_first, all_last = np.zeros_like(truth), np.full_like(truth, count - 1)
    for labels in (truth, shuffled, (truth + 1) % count, all_first, all_last):
        chosen = labels[:, None] == np.arange(count)
        sure = np.where(chosen, NEARLY_SURE, (1 - NEARLY_SURE) / (count - 1))
        margins = np.where(chosen[:, 1] if count == 2 else chosen, 20.0, -20.0)
        yield replace(predictions, predicted=labels, probabilities=sure, margins=margins)
