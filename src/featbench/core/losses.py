"""The losses that need no setting. Each is a mean over rows, so any rows are quick to score."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .predictions import Predictions
from .types import Floats, Integers

LEAST_PROBABILITY = 1e-4  # or one row that a forest rules out would outweigh a hundred others
TRIMMED = 0.1  # of the rows


@dataclass(frozen=True)
class Loss:
    """The weighted mean of a loss by row, or with `power=2` its square root."""

    name: str
    by_row: Callable[[Predictions], Floats]
    power: int = 1

    def __call__(self, predictions: Predictions) -> float:
        mean = np.average(self.by_row(predictions), weights=predictions.weights)
        return float(np.sqrt(mean) if self.power == 2 else mean)


def _squared_errors(predictions: Predictions) -> Floats:
    with np.errstate(over="ignore"):
        squares: Floats = ((predictions.predicted - predictions.truth) / predictions.spread) ** 2
    return squares


def _log_losses(predictions: Predictions) -> Floats:
    truth = predictions.truth
    of_true_class = np.asarray(predictions.probabilities)[np.arange(len(truth)), truth]
    losses: Floats = -np.log(np.clip(of_true_class, LEAST_PROBABILITY, 1))
    return losses


def _wrong_labels(predictions: Predictions) -> Floats:
    return np.asarray(predictions.predicted != predictions.truth, float)


NRMSD = Loss("NRMSD", _squared_errors, power=2)
LOG_LOSS = Loss("log_loss", _log_losses)
ERROR_RATE = Loss("error_rate", _wrong_labels)
# Measured for every classifier beside its metrics, under a name that no function can have.
WRONG_LABELS = Loss("share of wrong labels", _wrong_labels)


def default_loss(predictions: Predictions) -> Loss:
    if predictions.classes is None:
        return NRMSD
    return ERROR_RATE if predictions.probabilities is None else LOG_LOSS


def trimmed(loss: Loss, predictions: Predictions) -> float:
    """Return the loss without the worst rows, which hardly moves if a few rows are taken away."""
    by_row = np.sort(loss.by_row(predictions))
    kept = by_row[: max(1, round(len(by_row) * (1 - TRIMMED)))]
    return float(f"{kept.mean() ** (1 / loss.power):.4g}")


def loss_of_a_constant(loss: Loss, predictions: Predictions) -> float:
    """Return the loss on these rows of their own mean, or of their own shares of the classes."""
    truth = predictions.truth
    if predictions.classes is None:
        return loss(replace(predictions, predicted=np.full(len(truth), truth.mean())))
    shares = np.bincount(truth, minlength=len(predictions.classes)) / len(truth)
    labels, probabilities = np.full(len(truth), shares.argmax()), np.tile(shares, (len(truth), 1))
    return loss(replace(predictions, predicted=labels, probabilities=probabilities))


def mislabelled(predictions: Predictions) -> float:
    """Return how far the mean recall of the labels lies below that of the likeliest classes."""
    if predictions.probabilities is None:
        return 0.0
    truth, sizes = predictions.truth, np.bincount(predictions.truth)

    def mean_recall(labels: Integers) -> float:
        return float(np.mean(np.bincount(truth, labels == truth)[sizes > 0] / sizes[sizes > 0]))

    likeliest = predictions.probabilities.argmax(axis=1)
    return round(mean_recall(likeliest) - mean_recall(predictions.predicted), 4)
