"""Fitting a model on a split's training rows: by its own `fit`, or by a function of the user's."""

import copy
import inspect
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from .errors import BadInput, Unsupported
from .estimators import weight_argument
from .imports import resolve
from .task import Task, task_for
from .types import Estimator

ABOUT_WEIGHTS = re.compile(r"sample.weight", re.IGNORECASE)


def train(task: Task, fit_path: str, settings: dict[str, str]) -> tuple[Task, float]:
    """Fit the model, and return the task of the fitted model with the seconds that it took.

    A table's own weights are only for the models that take them, and `settings` notes which did.
    """
    data = task.data
    if fit_path:
        settings["fit"] = fit_path
    if data.weights is None:
        return _timed_fit(task, fit_path, weighted=False)
    if not data.weights_are_optional:
        return _timed_fit(task, fit_path, weighted=True)
    with suppress(Unsupported):
        settings["sample_weight"] = "used in fit"
        return _timed_fit(task, fit_path, weighted=True)
    settings["sample_weight"] = "not taken by fit"
    return _timed_fit(task, fit_path, weighted=False)


def _timed_fit(task: Task, fit_path: str, weighted: bool) -> tuple[Task, float]:
    fit = _users_fit(task, fit_path, weighted) if fit_path else _own_fit(task, weighted)
    X, y = copy.deepcopy(task.data.X), task.targets()
    started = time.perf_counter()
    try:
        returned = fit(X, y)
    except (TypeError, ValueError) as error:
        if weighted and ABOUT_WEIGHTS.search(str(error)):
            raise Unsupported("fit takes no sample_weight") from error
        raise
    seconds = max(time.perf_counter() - started, 1e-7)
    if fit_path and returned is not task.estimator and hasattr(returned, "predict"):
        task = task_for(cast(Estimator, returned), task.data)
    return task, seconds


def _own_fit(task: Task, weighted: bool) -> Callable[[object, object], object]:
    options = {}
    if weighted:
        if (argument := weight_argument(task.estimator)) is None:
            raise Unsupported("fit takes no sample_weight")
        options[argument] = copy.copy(task.data.weights)
    return lambda X, y: task.estimator.fit(X, y, **options)


def _users_fit(task: Task, path: str, weighted: bool) -> Callable[[object, object], object]:
    """The function gets the rows' weights and groups too, if it has parameters for them."""
    function = resolve(path)
    if not callable(function):
        raise BadInput(f"{path} should be a function of (model, X, y)")
    signature = inspect.signature(function)
    if weighted and "sample_weight" not in signature.parameters:
        raise Unsupported("fit takes no sample_weight")
    on_offer = {
        "sample_weight": task.data.weights if weighted else None,
        "groups": task.data.groups,
    }
    options = {name: copy.copy(on_offer[name]) for name in on_offer if name in signature.parameters}
    try:
        signature.bind("model", "X", "y", **options)
    except TypeError as error:
        raise BadInput(f"{path} should be a function of (model, X, y): {error}") from None
    return lambda X, y: function(task.estimator, X, y, **options)
