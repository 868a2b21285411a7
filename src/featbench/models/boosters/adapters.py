"""Finding the booster in a fitted model, and putting its inputs right before each prediction."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from typing import cast

import numpy as np

from ...core import frames
from ...core.errors import BadInput
from ...core.links import Link
from ...core.types import Array, Estimator, Inputs
from .inputs import in_order, matches
from .lightgbm_booster import LightGBMBooster
from .xgboost_booster import XGBoostBooster

Booster = XGBoostBooster | LightGBMBooster
PREDICTING = "predict", "predict_proba", "predict_log_proba", "decision_function", "score"
DEEPEST_BOOSTER = 4  # a calibrated classifier holds it in an object, in a list, in an attribute


def adapted(model: Estimator) -> Estimator:
    """Return the model, made to take any table rightly if it is a booster or holds one."""
    inner, steps = _opened(model)
    booster = _native(inner)
    if booster and type(model).__name__ == "Booster":
        gives_probabilities = booster.featbench_link_ is Link.PROBABILITY
        return cast(Estimator, BoosterOfClasses(booster) if gives_probabilities else booster)
    if booster and _predicts_as_its_library(inner):
        prepare = partial(_through_steps, steps, booster) if steps else booster.encoded
        # The names have been matched, and an array has none for XGBoost to check.
        options = {"validate_features": False} if isinstance(booster, XGBoostBooster) else {}
        is_ranker = booster.featbench_link_ is Link.ORDER and not hasattr(inner, "predict_proba")
        return cast(Estimator, Adapter(model, inner, prepare, options, is_ranker))
    if (booster or _is_scikit_learns(model)) and (held := _first_booster(model, DEEPEST_BOOSTER)):
        return cast(Estimator, Adapter(model, model, partial(_for_holder, model, held), {}, False))
    return model


class BoosterOfClasses:
    """Gives a native classifier the methods that scorers call. It knows its classes by code."""

    def __init__(self, booster: Booster) -> None:
        self.objective, self._booster = booster.objective, booster

    def predict_proba(self, X: Inputs) -> Array:
        output = self._booster.predict(X)
        # For two classes, only the second one's probability is given.
        return np.column_stack([1 - output, output]) if output.ndim == 1 else output

    def predict(self, X: Inputs) -> Array:
        return np.asarray(self.predict_proba(X).argmax(axis=1))


class Adapter:
    """Stands for a scikit-learn model, whose inputs go through `prepare` when it predicts."""

    def __init__(
        self,
        given: Estimator,
        predictor: Estimator,
        prepare: Callable[[Inputs], Inputs],
        options: Mapping[str, bool],
        is_ranker: bool,
    ) -> None:
        self.featbench_given_ = given
        self.featbench_link_ = Link.ORDER if is_ranker else None
        self._predictor, self._prepare, self._options = predictor, prepare, options

    def __getattr__(self, name: str) -> object:
        # Any step that came before the predictor is now part of `prepare`.
        if name in ("_predictor", "named_steps"):
            raise AttributeError(name)
        if not hasattr(self._predictor, name):
            return getattr(self.featbench_given_, name)
        attribute = getattr(self._predictor, name)
        if name not in PREDICTING:
            return attribute
        fixed = {} if name == "score" else self._options

        @wraps(attribute)
        def on_prepared(X: Inputs, *arguments: object, **options: object) -> object:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X does not have valid feature names")
                return attribute(self._prepare(X), *arguments, **{**fixed, **options})

        return on_prepared


def _library(owner: object) -> str:
    """Name the booster library that a class or a method comes from, or return "" for any other."""
    package = getattr(owner, "__module__", "").partition(".")[0]
    return package if package in ("xgboost", "lightgbm") else ""


def _predicts_as_its_library(wrapper: Estimator) -> bool:
    """Tell a library's wrapper from a subclass that may do anything to its inputs first."""
    methods = wrapper.predict, getattr(wrapper, "predict_proba", wrapper.predict)
    return all(map(_library, methods))


def _is_scikit_learns(model: Estimator) -> bool:
    return type(model).__module__.startswith("sklearn.")


def _native(model: Estimator) -> Booster | None:
    """Return the booster that this model is, or that it is the library's fitted wrapper of."""
    libraries = set(map(_library, type(model).__mro__))
    if "xgboost" in libraries and hasattr(model, "save_config"):
        return XGBoostBooster(model)
    if "lightgbm" in libraries and hasattr(model, "dump_model"):
        return LightGBMBooster(model)
    booster = vars(model).get("_Booster") if libraries - {""} else None
    return None if booster is None else _native(booster)


def _opened(model: Estimator) -> tuple[Estimator, list[Estimator]]:
    """Return the model that predicts for a search or a pipeline, and the steps that come first."""
    if _is_scikit_learns(model):
        if hasattr(model, "best_estimator_"):
            return _opened(model.best_estimator_)
        if hasattr(model, "named_steps"):
            *first, last = (step for _, step in model.steps)
            inner, later = _opened(last)
            return inner, [step for step in first if step not in (None, "passthrough")] + later
    return model, []


def _first_booster(holder: object, depth: int) -> Booster | None:
    """Find a fitted booster among the attributes of a model that is made of others."""
    if booster := _native(cast(Estimator, holder)):
        return booster
    parts = holder if isinstance(holder, list | tuple) else getattr(holder, "__dict__", {}).values()
    found = (_first_booster(part, depth - 1) for part in parts if depth)
    return next(filter(None, found), None)


def _for_holder(holder: Estimator, booster: Booster, X: Inputs) -> Inputs:
    """Order the columns for a model that passes them to a booster in a way of its own."""
    if _is_scikit_learns(holder) and hasattr(holder, "feature_names_in_"):
        return _reordered(holder.feature_names_in_, X)
    # It may use columns that the booster never sees, so none is left out.
    return _reordered(booster.names, X) if len(frames.labels(X)) == len(booster.names) else X


def _reordered(names: Sequence[str], X: Inputs) -> Inputs:
    """Select these columns, if the table has them all. Any other table is left to the model."""
    if frames.is_frame(X):
        for rewrites_spaces in (False, True):
            found = matches(X, names, rewrites_spaces).values()
            if all(len(fits) == 1 for fits in found):
                return _selected(X, [fits[0] for fits in found])
    return X


def _selected(X: Inputs, names: Sequence[str]) -> Inputs:
    labels = frames.labels(X)
    return cast(Inputs, frames.as_columns(X)[[labels[name] for name in names]])


def _through_steps(steps: Sequence[Estimator], booster: Booster, X: Inputs) -> Inputs:
    """Run a pipeline's steps, which make the booster's columns as they did in training."""
    first_row = frames.take(X, np.arange(1))  # before a step can change X
    made = _transformed(steps, X)
    if not frames.is_frame(made):
        return made
    if isinstance(booster, LightGBMBooster) or not booster.lacks_levels:
        return booster.encoded(made)
    if _categories(made) != _categories(_transformed(steps, first_row)):
        raise BadInput(
            "the pipeline numbers each category's levels by the rows in hand, and XGBoost saves "
            "them only from 3.1; have its step give the levels, by pandas.CategoricalDtype([...])"
        )
    return _selected(made, in_order(made, booster.names, booster.rewrites_spaces))


def _transformed(steps: Sequence[Estimator], X: Inputs) -> Inputs:
    if hasattr(steps[0], "feature_names_in_"):
        X = _reordered(steps[0].feature_names_in_, X)
    for step in steps:
        X = step.transform(X)
    return X


def _categories(X: Inputs) -> list[list[object]]:
    dtypes = X.dtypes if frames.is_pandas(X) else ()
    return [list(dtype.categories) for dtype in dtypes if str(dtype) == "category"]
