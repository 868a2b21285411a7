"""How each kind of model is fitted and read: a regressor, a classifier or a transformer."""

import zlib
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np

from . import frames, keras_models, objectives
from .errors import BadInput, Unsupported
from .estimators import final_step, is_classifier, offers
from .links import Link, are_probabilities, winners
from .predictions import Predictions
from .split import Split
from .types import Array, Estimator, Floats, Inputs, Integers

MISSING = -np.pi  # stands for NaN in a transformer's output
# Classes count as misnumbered if, over this many rows, another numbering adds this much accuracy.
MISNUMBERED_ROWS, MISNUMBERED_ACCURACY = 50, 0.4
NO_SCALE = (
    "the model's scores are not known to be on the target's scale, as its loss ranks rows, is your "
    "own or was not saved; give it a numeric target and a metric of (y_true, y_pred) that suits "
    "them, or make it give probabilities, by a sigmoid layer or your own class with predict_proba"
)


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
        if isinstance(output, dict):  # as from a network whose output has a name
            return cast(Array, keras_models.only_one(output))
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        """Check and convert what `predict` returned for the test rows."""
        raise NotImplementedError


def task_for(estimator: Estimator, data: Split) -> Task:
    """Choose how to fit and read this model on these rows."""
    if not offers(estimator, "predict"):
        return Transformation(estimator, data)
    final, _ = final_step(estimator)
    if keras_models.is_network(final):
        link: Link | None = keras_models.link_of(final, data.classes)
    else:
        link = objectives.link_of(final, data.classes)
    if link is None:
        kind = Classification if is_classifier(estimator) else Regression
        return kind(estimator, data)
    if link is Link.NUMBER:
        return Regression(estimator, data)
    if link is Link.ORDER:
        return Ranking(estimator, data)
    return LinkedClassification(estimator, data, link)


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


class Ranking(Regression):
    """The model's scores put the rows in order, but are not on the target's scale."""

    def __init__(self, estimator: Estimator, data: Split) -> None:
        if data.y.dtype.kind not in "biuf":
            raise BadInput(NO_SCALE)
        super().__init__(estimator, data)

    def read(self, raw: Array, with_margins: bool) -> Output:
        if not with_margins:  # only the user's own metrics ask for them
            raise BadInput(NO_SCALE)
        return super().read(raw, with_margins)


class Classification(Task):
    """The model predicts a class, and perhaps each class's probability."""

    def __init__(self, estimator: Estimator, data: Split) -> None:
        super().__init__(estimator, data)
        if data.classes is None:
            raise Unsupported("a classifier needs a table whose target is classes")
        self.classes = data.classes
        final, _ = final_step(estimator)
        # Keras and XGBoost take only the codes 0, 1, 2 and so on as labels.
        is_xgboost = hasattr(getattr(final, "estimator", final), "get_booster")
        self.takes_codes = keras_models.is_network(final) or is_xgboost

    def targets(self) -> Array:
        return self.classes.searchsorted(self.data.y) if self.takes_codes else self.data.y.copy()

    def predict(self, X: Inputs) -> Array:
        if not hasattr(self.estimator, "predict_proba"):
            return super().predict(X)
        output: Array = self.estimator.predict_proba(X)
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self._by_class(Link.PROBABILITY.probabilities(self._scores(raw)))
            labels = self.estimator.predict(self.data.X_test)
            predicted = self._codes(labels, likeliest=probabilities.argmax(axis=1))
        else:
            probabilities, predicted = None, self._codes(raw)
        return self._output(predicted, probabilities, self._margins() if with_margins else None)

    def _output(
        self, predicted: Integers, probabilities: Floats | None, margins: Floats | None
    ) -> Output:
        data = self.data
        truth = self.classes.searchsorted(data.y_test)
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
            margins=margins,
            rows=data.test_rows,
        )
        return Output(numbers, predictions)

    def _margins(self) -> Floats | None:
        """Return the decision function, if the model has one that covers every class."""
        with suppress(AttributeError, NotImplementedError):
            return self._if_complete(self.estimator.decision_function(self.data.X_test))
        return None

    def _if_complete(self, margins: Array) -> Floats | None:
        """Return the margins if there is one for each class, or a single one for two."""
        margins = np.asarray(margins, float)
        expected = () if len(self.classes) == 2 else self.classes.shape
        return margins if margins.shape[1:] == expected else None

    def _require_matching_codes(self, truth: Integers, predicted: Integers) -> None:
        """Refuse a model whose numbered classes are plainly not the table's labels in order."""
        has_names = np.asarray(getattr(self.estimator, "classes_", [0])).dtype.kind in "OUS"
        # The order is assumed for text, and for other numbers than a saved model's own.
        are_positions = self.classes.tolist() == list(range(len(self.classes)))
        is_renumbered = not (self.uses_own_labels or are_positions)
        is_assumed = self.classes.dtype.kind == "O" or (is_renumbered and not len(self.data.y))
        if has_names or not is_assumed or len(truth) < MISNUMBERED_ROWS:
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

    def _codes(self, given: Array, likeliest: Integers | None = None) -> Integers:
        """Return each label's position among the table's classes. Some models know only those.

        `likeliest` is the position of each row's largest probability. It tells positions from
        labels where a model does not list its classes, and these rows' could be either.
        """
        labels, positions = np.ravel(given).tolist(), range(len(self.classes))
        known = set(np.ravel(getattr(self.estimator, "classes_", labels)).tolist())
        codes = {label: code for code, label in enumerate(self.classes.tolist())}
        gives_positions = not codes.keys() >= known and known <= set(positions)
        if likeliest is not None and not hasattr(self.estimator, "classes_"):
            gives_positions |= labels == likeliest.tolist() and list(codes) != list(positions)
        if gives_positions:
            codes, self.uses_own_labels = dict(zip(positions, positions, strict=True)), False
        if not codes.keys() >= set(labels):
            raise BadPredictions("it predicts a class that the table does not have")
        return np.array([codes[label] for label in labels])

    def _scores(self, raw: Array) -> Floats:
        """Return the output as finite columns, however many the model gives."""
        scores = np.asarray(raw, float)
        width = scores.shape[1] if scores.ndim > 1 else 1
        return _checked(scores, len(self.data.y_test), width).reshape(-1, width)

    def _by_class(self, given: Floats) -> Floats:
        """Return a column for each of the table's classes, even one that the fit never met."""
        if not are_probabilities(given):
            raise BadPredictions(
                "its probabilities are not probabilities: they should lie from 0 to 1 and sum to 1"
            )
        if (kept := self._without_spare_codes(given)).shape != given.shape:
            given = Link.ONE_VS_REST.probabilities(kept)
        known = getattr(self.estimator, "classes_", None)
        columns = np.arange(len(self.classes)) if known is None else self._codes(known)
        given = _checked(given, len(self.data.y_test), len(columns))
        full = np.zeros((len(given), len(self.classes)))
        full[:, columns] = given
        return full

    def _without_spare_codes(self, scores: Floats) -> Floats:
        """Keep the columns that the labels number, as for a model given 1 to 3 among 4 classes."""
        count, labels = max(scores.shape[1], 2), self.classes.tolist()
        if count == len(labels) or hasattr(self.estimator, "classes_"):
            return scores
        is_fitted_here = bool(len(self.data.y))  # and so on positions, whatever the labels are
        codes = list(range(len(labels))) if is_fitted_here else labels
        if set(codes) <= set(range(count)) and set(winners(scores).tolist()) <= set(codes):
            return scores[:, np.array(codes, int)]
        mismatch = f"the model has {count} classes, and the table's target has {len(labels)}"
        if is_fitted_here:
            raise BadPredictions(mismatch)
        raise BadInput(f"{mismatch}; score it on a table that has each of its classes and no other")


class LinkedClassification(Classification):
    """The model gives scores, from which a link gets the classes: a network, or a booster."""

    uses_own_labels = False

    def __init__(self, estimator: Estimator, data: Split, link: Link) -> None:
        super().__init__(estimator, data)
        self.link = link

    def targets(self) -> Array:
        final, _ = final_step(self.estimator)
        if keras_models.is_network(final) and keras_models.takes_one_hot(final):
            return np.eye(len(self.classes), dtype=np.float32)[super().targets()]
        return super().targets()

    def predict(self, X: Inputs) -> Array:
        final, _ = final_step(self.estimator)
        if (scoring := objectives.scoring_of(final)) is None:
            return Task.predict(self, X)
        output: Array = getattr(self.estimator, scoring.method)(X, **scoring.options)
        return output

    def read(self, raw: Array, with_margins: bool) -> Output:
        scores = self._scores(raw)
        if self.link is Link.MARGIN:
            margins = self._without_spare_codes(scores)
            chosen, known = winners(margins), getattr(self.estimator, "classes_", None)
            predicted = chosen if known is None else self._codes(known)[chosen]
            if margins.shape[1] == 2:
                margins = np.diff(margins)
            complete = self._if_complete(margins[:, 0] if margins.shape[1] == 1 else margins)
            self._require_matching_codes(self.classes.searchsorted(self.data.y_test), predicted)
            return self._output(predicted, None, complete if with_margins else None)
        probabilities = self._by_class(self.link.probabilities(scores))
        return self._output(probabilities.argmax(axis=1), probabilities, None)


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
