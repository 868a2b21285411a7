"""How each kind of model is fitted and read: a regressor, a classifier or a transformer."""

import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import frames
from .errors import BadInput, Unsupported
from .estimators import final_step, is_classifier, offers
from .predictions import Predictions
from .split import Split
from .types import Array, Estimator, Floats, Inputs, Integers

MISSING = -np.pi  # stands for NaN in a transformer's output
# Classes count as misnumbered if, over this many rows, another numbering adds this much accuracy.
MISNUMBERED_ROWS, MISNUMBERED_ACCURACY = 50, 0.4


class BadPredictions(ValueError):
    """The model's output cannot be right, so the model is broken."""


class Output(NamedTuple):
    """A model's output for the test rows, once it has been checked."""

    numbers: Array  # all of it, for telling whether it has changed
    predictions: Predictions | None  # a transformer has none to score


class Task:
    """Stands between a model and the rows of one fit, whose forms may differ."""

    uses_own_labels = True  # whether the model's predictions can be held to the target as it is

    def __init__(self, estimator: Estimator, data: Split) -> None:
        self.estimator, self.data = estimator, data

    def targets(self) -> Array:
        """Return the training targets, as the model takes them."""
        return self.data.y.copy()

    def predict(self, X: Inputs) -> Array:
        """Make the one call that is timed."""
        output: Array = self.estimator.predict(X)
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        """Check and convert what `predict` returned for the test rows."""
        raise NotImplementedError


def task_for(estimator: Estimator, data: Split) -> Task:
    if not offers(estimator, "predict"):
        return Transformation(estimator, data)
    kind = Classification if is_classifier(estimator) else Regression
    return kind(estimator, data)


class Regression(Task):
    """The model predicts a number."""

    def __init__(self, estimator: Estimator, data: Split) -> None:
        super().__init__(estimator, data)
        if data.y.dtype.kind not in "biuf":
            raise Unsupported("the target is not numeric, so it needs a classifier")

    def targets(self) -> Array:
        return self.data.y.astype(self.data.y.dtype if self.data.y.dtype.kind == "f" else float)

    def read(self, raw: Array, with_margins: bool) -> Output:
        data = self.data
        predicted = _checked(raw, len(data.y_test), 1).ravel()
        spread = float(data.spread or data.y_test[data.validation_rows :].std(dtype=float))
        predictions = Predictions(
            data.y_test, predicted, data.test_weights, spread, rows=data.test_rows
        )
        return Output(predicted, predictions)


class Classification(Task):
    """The model predicts a class, and perhaps each class's probability."""

    def __init__(self, estimator: Estimator, data: Split) -> None:
        super().__init__(estimator, data)
        if data.classes is None:
            raise Unsupported("a classifier needs a table whose target is classes")
        self.classes = data.classes
        final, _ = final_step(estimator)
        self.is_network = hasattr(final, "layers")
        # Keras and XGBoost take only the codes 0, 1, 2 and so on as labels.
        is_xgboost = hasattr(getattr(final, "estimator", final), "get_booster")
        self.takes_codes = self.is_network or is_xgboost

    def targets(self) -> Array:
        return self.classes.searchsorted(self.data.y) if self.takes_codes else self.data.y.copy()

    def predict(self, X: Inputs) -> Array:
        if not hasattr(self.estimator, "predict_proba"):
            return super().predict(X)
        output: Array = self.estimator.predict_proba(X)
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        data, probabilities = self.data, None
        truth = self.classes.searchsorted(data.y_test)
        if self.is_network:
            probabilities = self._probabilities(raw)
            predicted, self.uses_own_labels = probabilities.argmax(axis=1), False
        elif hasattr(self.estimator, "predict_proba"):
            probabilities = self._probabilities(raw)
            predicted = self._codes(self.estimator.predict(data.X_test))
        else:
            predicted = self._codes(raw)
        if predicted.shape != truth.shape:
            raise BadPredictions(f"it predicts {len(predicted):,} of {len(truth):,} rows")
        numbers: Array = predicted
        if probabilities is not None:
            self._require_matching_codes(truth, probabilities.argmax(axis=1))
            numbers = np.column_stack([probabilities, predicted])
        predictions = Predictions(
            truth,
            predicted,
            data.test_weights,
            classes=self.classes,
            probabilities=probabilities,
            margins=self._margins() if with_margins else None,
            rows=data.test_rows,
        )
        return Output(numbers, predictions)

    def _margins(self) -> Floats | None:
        """Return the decision function, if the model has one that covers every class."""
        with suppress(AttributeError, NotImplementedError):
            margins = np.asarray(self.estimator.decision_function(self.data.X_test), float)
            if margins.shape[1:] == (() if len(self.classes) == 2 else self.classes.shape):
                return margins
        return None

    def _require_matching_codes(self, truth: Integers, predicted: Integers) -> None:
        """Refuse a model whose numbered classes are plainly not the table's labels in order."""
        has_names = np.asarray(getattr(self.estimator, "classes_", [0])).dtype.kind in "OUS"
        if has_names or self.classes.dtype.kind != "O" or len(truth) < MISNUMBERED_ROWS:
            return
        from scipy.optimize import linear_sum_assignment

        confusion = np.zeros((len(self.classes),) * 2)
        np.add.at(confusion, (truth, predicted), 1 / len(truth))
        best_accuracy = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
        if best_accuracy > confusion.trace() + MISNUMBERED_ACCURACY:
            raise BadInput(
                "the model numbers its classes, and not in the alphabetical order of the table's "
                "labels; give the table a target with the model's numbers"
            )

    def _codes(self, given: Array) -> Integers:
        """Return each label's position among the table's classes. Some models know only those."""
        labels, positions = np.ravel(given).tolist(), range(len(self.classes))
        known = set(np.ravel(getattr(self.estimator, "classes_", labels)).tolist())
        codes = {label: code for code, label in enumerate(self.classes.tolist())}
        if not codes.keys() >= known and known <= set(positions):
            codes, self.uses_own_labels = dict(zip(positions, positions, strict=True)), False
        if not codes.keys() >= set(labels):
            raise BadPredictions("it predicts a class that the table does not have")
        return np.array([codes[label] for label in labels])

    def _probabilities(self, raw: Array) -> Floats:
        """Return a column for each of the table's classes, even one that the fit never met."""
        given = np.asarray(raw, float)
        if given.ndim == 1 or given.shape[1:] == (1,):
            given = np.column_stack([1 - given, given])
        known = getattr(self.estimator, "classes_", None)
        columns = np.arange(len(self.classes)) if known is None else self._codes(known)
        given = _checked(given, len(self.data.y_test), len(columns))
        if given.min() < -1e-6 or np.abs(given.sum(axis=1) - 1).max() > 1e-3:
            raise BadPredictions(
                "its probabilities are not probabilities: they should lie from 0 to 1 and sum to 1"
            )
        full = np.zeros((len(given), len(self.classes)))
        full[:, columns] = given
        return full


class Transformation(Task):
    """The model transforms its input, so it has no score: its output can only change."""

    def predict(self, X: Inputs) -> Array:
        output: Array = self.estimator.transform(X)
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        rows = len(self.data.y_test)
        if frames.row_count(raw) != rows:
            raise BadPredictions(f"it returns {frames.row_count(raw):,} of {rows:,} rows")
        if frames.is_sparse(raw):
            return Output(raw @ np.random.RandomState(0).uniform(1, 2, raw.shape[1]), None)
        table = raw if frames.is_frame(raw) else np.asarray(raw).reshape(rows, -1)
        columns = frames.columns(table).values()
        numbers = np.column_stack([_on_common_scale(column) for column in columns])
        if (numbers == MISSING).all():
            raise BadPredictions("all of its output is NaN")
        return Output(numbers, None)


def _on_common_scale(values: Array) -> Floats:
    """Squash a column, so that a large one cannot hide a change in a small one."""
    if values.dtype.kind != "f":
        return np.array([zlib.crc32(str(value).encode()) / 2**32 for value in values])
    squashed: Floats = np.nan_to_num(np.arcsinh(values), nan=MISSING, posinf=999, neginf=-999)
    return squashed


def _checked(raw: Array, rows: int, width: int) -> Array:
    """Return the predictions as floats, provided that they are finite and of the right shape."""
    output = np.asarray(raw, dtype=float)
    if output.shape != (rows, width) and (width > 1 or output.shape != (rows,)):
        expected = (rows,) if width == 1 else (rows, width)
        raise BadPredictions(f"predictions have shape {output.shape}, should be {expected}")
    if count := np.count_nonzero(~np.isfinite(output)):
        raise BadPredictions(f"{count:,} of {output.size:,} predictions are NaN or infinite")
    return output
