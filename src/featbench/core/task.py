"""What to ask of a fitted model and how to score it: regression, classes or a transformation."""

import copy
import inspect
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from . import frames
from .errors import BadInput, Unsupported, require_known
from .imports import resolve
from .result import OUTPUT
from .split import Split

LEAST_PROBABILITY = 1e-4  # or one row that a forest rules out would outweigh a hundred others
MISSING = -np.pi  # stands for NaN in a transformer's output
FEWEST_TO_TELL, PLAINLY_SWAPPED = 50, 0.4  # rows, and the accuracy that other numbering would add


class BadPredictions(ValueError):
    pass


class BadMetric(Exception):
    pass


def final_step(estimator: Any) -> tuple[Any, str]:
    """The model at the end of a pipeline, and the prefix that routes a fit argument to it."""
    route = ""
    while hasattr(estimator, "named_steps"):
        step, estimator = estimator.steps[-1]
        route += f"{step}__"
    return estimator, route


def offers(estimator: Any, method: str) -> bool:
    """A stack of models hides `predict` until it is fitted, so its class is asked too."""
    final = final_step(estimator)[0]
    return hasattr(estimator, method) or (method == "predict" and hasattr(type(final), method))


def is_classifier(estimator: Any) -> bool:
    final = final_step(estimator)[0]
    if hasattr(final, "layers"):  # Keras
        loss = getattr(final, "loss", "")
        return "crossentropy" in str(getattr(loss, "name", getattr(loss, "__name__", loss)))
    if hasattr(final, "get_params"):
        import sklearn.base

        with suppress(AttributeError), warnings.catch_warnings(action="ignore"):  # no tags
            if sklearn.base.is_classifier(final) or sklearn.base.is_regressor(final):
                return bool(sklearn.base.is_classifier(final))
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "classes_")


def task_for(estimator: Any, data: Split) -> "Regression":
    if not offers(estimator, "predict"):
        return Transformation(estimator, data)
    return Classes(estimator, data) if is_classifier(estimator) else Regression(estimator, data)


class Regression:
    def __init__(self, estimator: Any, data: Split) -> None:
        self.estimator, self.data = estimator, data
        self.require_suitable()

    def require_suitable(self) -> None:
        if self.data.y.dtype.kind not in "biuf":
            raise Unsupported("the target is not numeric, so it needs a classifier")

    def targets(self) -> Any:
        """The training targets, as the model takes them."""
        return self.data.y.astype(self.data.y.dtype if self.data.y.dtype.kind == "f" else float)

    def predict(self, X: Any) -> Any:
        return self.estimator.predict(X)

    def assess(self, raw: Any, scored: slice = slice(None)) -> tuple[Any, dict[str, Any]]:
        """The output as numbers, and the result's fields."""
        y = self.data.y_test
        self.output = _checked(raw, len(y), 1).ravel()
        spread = float(self.data.spread or y[scored].std(dtype=float))
        errors = (self.output - y) / spread
        with np.errstate(over="ignore"):
            nrmsd = float(np.sqrt(np.mean(errors[scored] ** 2)))
        if not np.isfinite(nrmsd):
            raise BadPredictions("the predictions are so large that the error overflows")
        return self.output, {"nrmsd": nrmsd, "rmse": nrmsd * spread, "errors": errors}

    def part(self, rows: Any) -> Self:
        """As `assess` would have left it, had these been all the test rows."""
        part, X_test = copy.copy(self), frames.take(self.data.X_test, rows)
        part.data = replace(self.data, X_test=X_test, y_test=self.data.y_test[rows])
        for name in ("output", "truth", "chosen"):
            if (values := getattr(self, name, None)) is not None:
                setattr(part, name, values[rows])
        return part

    def by_metric(self, metric: Any) -> dict[str, Any]:
        """Call it after `assess`. A scorer's sign is undone, so that a loss reads as a loss."""
        from sklearn.metrics import get_scorer, get_scorer_names

        name = metric if isinstance(metric, str) else getattr(metric, "__name__", "score")
        if isinstance(metric, str) and ":" not in metric:
            require_known("metric", [metric], get_scorer_names())
        try:
            if isinstance(metric, str) and ":" not in metric:
                value, maximise = get_scorer(metric)(*self._replayed()), True
            else:
                value, maximise = self._own_metric(resolve(metric) if name is metric else metric)
            value = float(value)
        except BadInput:
            raise
        except Exception as error:
            raise BadMetric(f"the metric {name} cannot score this model: {error}") from error
        if not np.isfinite(value):
            raise BadMetric(f"the metric {name} is {value}; a fold may lack a class")
        if name.startswith("neg_"):
            name, value, maximise = name.removeprefix("neg_"), -value, False
        return {"metric": name, "value": value, "maximise": maximise}

    def _own_metric(self, function: Callable[..., Any]) -> tuple[Any, bool]:
        parameters = inspect.signature(function).parameters.values()
        needed = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        y = self.data.y_test
        if len(needed) != 2:
            return function(self.estimator, self.data.X_test, y), True
        given, perfect = self._predictions(needed[1])
        # Perfect predictions, against the same out of order, show which way is better.
        astray = perfect[np.random.RandomState(0).permutation(len(y))]
        return function(y, given), bool(function(y, perfect) > function(y, astray))

    def _predictions(self, argument: str) -> tuple[Any, Any]:
        return self.output, self.data.y_test.astype(float)

    def _replayed(self) -> tuple[Any, Any, Any]:
        """A scorer's arguments, with a stand-in that repeats the predictions already made."""
        from sklearn.base import BaseEstimator, RegressorMixin

        def predict(_: Any, X: Any) -> Any:
            return self.output

        stand_in = type("Replay", (RegressorMixin, BaseEstimator), {"predict": predict})()
        return stand_in, self.data.X_test, self.data.y_test


class Classes(Regression):
    def require_suitable(self) -> None:
        if self.data.classes is None:
            raise Unsupported("a classifier needs a table whose target is classes")
        self.classes = self.data.classes
        final = final_step(self.estimator)[0]
        self.network = hasattr(final, "layers")
        inner = getattr(final, "estimator", final)
        self.takes_codes = self.network or hasattr(inner, "get_booster")

    def targets(self) -> Any:
        return self.classes.searchsorted(self.data.y) if self.takes_codes else self.data.y.copy()

    def predict(self, X: Any) -> Any:
        has_own = hasattr(self.estimator, "predict_proba")
        return self.estimator.predict_proba(X) if has_own else self.estimator.predict(X)

    def assess(self, raw: Any, scored: slice = slice(None)) -> tuple[Any, dict[str, Any]]:
        self.truth = self.classes.searchsorted(self.data.y_test)
        has_own = hasattr(self.estimator, "predict_proba")
        if has_own or self.network:
            self.output = self._probabilities(raw)
            chance = self.output[np.arange(len(self.truth)), self.truth]
            losses = -np.log(np.clip(chance, LEAST_PROBABILITY, 1))
        if self.network:
            self.chosen = self.output.argmax(axis=1)
        else:
            self.chosen = self._codes(self.estimator.predict(self.data.X_test) if has_own else raw)
        if self.chosen.shape != self.truth.shape:
            raise BadPredictions(f"it predicts {len(self.chosen):,} of {len(self.truth):,} rows")
        if not (has_own or self.network):
            self.output, losses = None, (self.chosen != self.truth).astype(float)
            return self.chosen, {
                "metric": "error_rate",
                "value": losses.mean().item(),
                "errors": losses,
            }
        likeliest = self.output.argmax(axis=1)
        self._require_matching_codes(likeliest)
        fields = {"metric": "log_loss", "value": losses.mean().item(), "errors": losses}
        fields["mislabelled"] = round(self._recall(likeliest) - self._recall(self.chosen), 4)
        return np.column_stack([self.output, self.chosen]), fields

    def _recall(self, chosen: Any) -> float:
        """Of the average class."""
        sizes = np.bincount(self.truth)
        return float(
            np.mean(np.bincount(self.truth, chosen == self.truth)[sizes > 0] / sizes[sizes > 0])
        )

    def _require_matching_codes(self, chosen: Any) -> None:
        """Numbered classes are taken to be the table's labels in order, unless plainly not."""
        named = np.asarray(getattr(self.estimator, "classes_", [0])).dtype.kind in "OUS"
        if named or self.classes.dtype.kind != "O" or len(chosen) < FEWEST_TO_TELL:
            return
        from scipy.optimize import linear_sum_assignment

        counts = np.zeros((len(self.classes),) * 2)
        np.add.at(counts, (self.truth, chosen), 1 / len(chosen))
        if (
            counts[linear_sum_assignment(counts, maximize=True)].sum()
            > counts.trace() + PLAINLY_SWAPPED
        ):
            raise BadInput(
                "the model numbers its classes, and not in the alphabetical order of the table's "
                "labels; give the table a target with the model's numbers"
            )

    def _codes(self, labels: Any) -> Any:
        """Each label's place among the table's classes. Some models know only those places."""
        labels, places = np.ravel(labels).tolist(), range(len(self.classes))
        own = np.ravel(getattr(self.estimator, "classes_", labels)).tolist()
        names = {label: place for place, label in enumerate(self.classes.tolist())}
        if not names.keys() >= set(own) and set(own) <= set(places):
            names = dict(zip(places, places, strict=True))
        if not names.keys() >= set(labels):
            raise BadPredictions("it predicts a class that the table does not have")
        return np.array([names[label] for label in labels])

    def _probabilities(self, raw: Any) -> Any:
        given = np.asarray(raw, float)
        if given.ndim == 1 or given.shape[1:] == (1,):
            given = np.column_stack([1 - given, given])
        known = getattr(self.estimator, "classes_", None)
        places = np.arange(len(self.classes)) if known is None else self._codes(known)
        given = _checked(given, len(self.truth), len(places))
        if given.min() < -1e-6 or np.abs(given.sum(axis=1) - 1).max() > 1e-3:
            raise BadPredictions(
                "its probabilities are not probabilities: they should lie from 0 to 1 and sum to 1"
            )
        full = np.zeros((len(given), len(self.classes)))
        full[:, places] = given
        return full

    def _predictions(self, argument: str) -> tuple[Any, Any]:
        if self.output is None or not any(word in argument for word in ("prob", "score")):
            return self.classes[self.chosen], self.data.y_test
        wanted = 1 if len(self.classes) == 2 else slice(None)
        return self.output[:, wanted], np.eye(len(self.classes))[self.truth][:, wanted]

    def _replayed(self) -> tuple[Any, Any, Any]:
        """In codes, so that scorers such as f1 take any labels; the last is the positive one."""
        from sklearn.base import BaseEstimator, ClassifierMixin

        def predict_proba(_: Any, X: Any) -> Any:
            return self.output / self.output.sum(axis=1, keepdims=True)

        def predict(_: Any, X: Any) -> Any:
            return self.chosen

        def decision_function(_: Any, X: Any) -> Any:
            return self.estimator.decision_function(X)

        scores = decision_function if self.output is None else predict_proba
        members = {
            scores.__name__: scores,
            "predict": predict,
            "classes_": np.arange(len(self.classes)),
        }
        return type("Replay", (ClassifierMixin, BaseEstimator), members)(), None, self.truth


class Transformation(Regression):
    def require_suitable(self) -> None:
        """Any target will do."""

    def targets(self) -> Any:
        return self.data.y.copy()

    def predict(self, X: Any) -> Any:
        return self.estimator.transform(X)

    def assess(self, raw: Any, scored: slice = slice(None)) -> tuple[Any, dict[str, Any]]:
        rows = len(self.data.y_test)
        if frames.row_count(raw) != rows:
            raise BadPredictions(f"it returns {frames.row_count(raw):,} of {rows:,} rows")
        if frames.is_sparse(raw):
            output = raw @ np.random.RandomState(0).uniform(1, 2, raw.shape[1])
        else:
            table = raw if frames.is_frame(raw) else np.asarray(raw).reshape(rows, -1)
            columns = [_numbers(frames.plain(table[at])) for at in frames.labels(table).values()]
            output = np.column_stack(columns)
            if (output == MISSING).all():
                raise BadPredictions("all of its output is NaN")
        return output, {"metric": OUTPUT}

    def by_metric(self, metric: Any) -> dict[str, Any]:
        raise BadInput("a transformer takes no metric: it is judged on whether its output changed")


def _numbers(values: Any) -> Any:
    """On a common scale, so that a large column cannot hide a change in a small one."""
    if values.dtype.kind != "f":
        return np.array([zlib.crc32(str(value).encode()) / 2**32 for value in values])
    return np.nan_to_num(np.arcsinh(values), nan=MISSING, posinf=999, neginf=-999)


def _checked(raw: Any, rows: int, width: int) -> Any:
    output = np.asarray(raw, dtype=float)
    if output.shape != (rows, width) and (width > 1 or output.shape != (rows,)):
        expected = (rows,) if width == 1 else (rows, width)
        raise BadPredictions(f"predictions have shape {output.shape}, should be {expected}")
    if count := np.count_nonzero(~np.isfinite(output)):
        raise BadPredictions(f"{count:,} of {output.size:,} predictions are NaN or infinite")
    return output


def fingerprint(output: Any, single: bool) -> dict[str, Any]:
    """A digest, and a sketch: how far rounding may move it, then three projections and the mean."""
    flat = np.asarray(output, float).ravel()
    rounding = 1e-6 * flat.std() + (1e-6 if single else 1e-13) * np.sqrt(np.mean(flat**2))
    projections = np.random.RandomState(0).uniform(-1, 1, (3, len(flat))) @ (flat - flat.mean())
    sketch = [*projections / np.sqrt(len(flat)), flat.mean()]
    digits = int(np.clip(2 - np.floor(np.log10(rounding or 1e-300)), -300, 300))
    return {
        "predictions": frames.digest(flat.tobytes()),
        "sketch": tuple(round(float(value), digits) for value in (rounding, *sketch)),
    }
