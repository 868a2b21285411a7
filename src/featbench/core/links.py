"""What the numbers that a network or a booster gives stand for, and how they become classes."""

from enum import Enum, auto

import numpy as np

from .types import Array, Floats, Integers


class Link(Enum):
    """How a model's output relates to the target."""

    NUMBER = auto()  # it is the target's own value
    ORDER = auto()  # it ranks the rows, on no known scale
    PROBABILITY = auto()  # of each class, or of the second of two
    ONE_VS_REST = auto()  # each class has a probability of its own, and they need not sum to 1
    LOGIT = auto()  # a sigmoid or a softmax makes it a probability
    MARGIN = auto()  # the largest wins, or for two classes its sign does; it has no probability
    FRACTION = auto()  # it lies from 0 to 1, and may be a number or a probability
    UNKNOWN = auto()  # the loss was the user's own, or was not saved

    def on(self, classes: Array | None) -> "Link":
        """Settle what the model leaves open by the table's classes, if it has any."""
        is_binary = classes is not None and len(classes) == 2
        if self is Link.FRACTION:
            return Link.PROBABILITY if is_binary else Link.NUMBER
        if self is Link.UNKNOWN:
            return Link.ORDER if is_binary else Link.NUMBER
        return self

    def probabilities(self, scores: Floats) -> Floats:
        """Turn scores, which have a column for each class or one for two, into probabilities."""
        from scipy.special import expit, softmax

        if scores.shape[1] == 1:
            second = expit(scores) if self is Link.LOGIT else scores
            return np.column_stack([1 - second, second])
        # Real logits never sum to 1 in every row, so those have been through a softmax already.
        if self is Link.LOGIT and not are_probabilities(scores):
            return np.asarray(softmax(scores, axis=1))
        if self is Link.ONE_VS_REST:
            positive = np.maximum(scores, np.finfo(float).tiny)
            return np.asarray(positive / positive.sum(axis=1, keepdims=True))
        return scores


def are_probabilities(scores: Floats) -> bool:
    """Tell whether no score is negative and each row's sum to 1, apart from rounding."""
    return bool(scores.min() >= -1e-6 and np.abs(scores.sum(axis=1) - 1).max() <= 1e-3)


def winners(margins: Floats) -> Integers:
    """Return the code of the class that each row's margins choose."""
    return (margins[:, 0] > 0).astype(int) if margins.shape[1] == 1 else margins.argmax(axis=1)
