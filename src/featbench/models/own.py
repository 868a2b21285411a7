"""Users' own models: estimators, classes and factories, given directly or by import path."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ..errors import BadInput
from ..imports import resolve
from .model import Model


def from_path(name: str, path: str) -> Model:
    return Model(name, lambda seed: build(name, resolve(path), seed), source=path)


def from_objects(estimators: Any) -> list[Model]:
    """Models for one estimator, a list of them (named by class) or a mapping from names."""
    if not isinstance(estimators, Mapping):
        listed = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        estimators = dict(zip(_unique(map(name_of, listed)), listed, strict=True))
    if not estimators:
        raise BadInput("no estimators were given")
    for name, given in estimators.items():
        if _is_estimator(given) or not callable(given):
            _require_regressor(name, given)
    return [Model(str(name), partial(build, name, given)) for name, given in estimators.items()]


def name_of(given: Any) -> str:
    return getattr(given, "__name__", type(given).__name__)


def _unique(names: Iterable[str]) -> list[str]:
    listed = list(names)
    return [
        f"{name}_{listed[: place + 1].count(name)}" if listed.count(name) > 1 else name
        for place, name in enumerate(listed)
    ]


def build(name: str, given: Any, seed: int, copy_plain: bool = True) -> Any:
    """An unfitted estimator, with `seed` wherever the user left a random state open."""
    made = callable(given) and not _is_estimator(given)
    estimator = _call_factory(name, given, seed) if made else given
    _require_regressor(name, estimator)
    if not (hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        return copy.deepcopy(estimator) if copy_plain and not made else estimator
    if not made:
        from sklearn.base import clone

        estimator = clone(estimator)
    unset = {
        key: seed
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    }
    if unset:
        estimator.set_params(**unset)
    return estimator


def _is_estimator(given: Any) -> bool:
    return hasattr(given, "fit") and not inspect.isclass(given)


def _call_factory(name: str, factory: Any, seed: int) -> Any:
    signature = inspect.signature(factory)
    seeds = {key: seed for key in ("seed", "random_state") if key in signature.parameters}
    try:
        signature.bind(**seeds)
    except TypeError as error:
        raise BadInput(
            f"model {name}: its factory should need no argument but seed or random_state: {error}"
        ) from None
    return factory(**seeds)


def _require_regressor(name: str, estimator: Any) -> None:
    kind = type(estimator).__name__
    if not all(callable(getattr(estimator, method, None)) for method in ("fit", "predict")):
        raise BadInput(f"model {name}: is a {kind}, should be an object with fit and predict")
    classifies = hasattr(estimator, "predict_proba")
    if hasattr(estimator, "get_params"):
        from sklearn.base import is_classifier

        with suppress(AttributeError):  # get_params without scikit-learn's tags
            classifies = is_classifier(estimator)
    if classifies:
        raise BadInput(f"model {name}: {kind} is a classifier; featbench measures regressors")
