"""Users' own models: estimators, classes and factories, given directly or by import path."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ..core.errors import BadInput
from ..core.imports import resolve
from ..core.measure import set_random_states
from ..core.model import Model
from ..core.task import offers


def from_path(name: str, path: str, **more: Any) -> Model:
    return Model(name, lambda seed: build(name, resolve(path), seed, True), path=path, **more)


def from_objects(estimators: Any, **more: Any) -> list[Model]:
    """Models for one estimator, a list of them (named by class) or a mapping from names."""
    if not isinstance(estimators, Mapping):
        listed = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        estimators = dict(zip(_unique(map(name_of, listed)), listed, strict=True))
    if not estimators:
        raise BadInput("no estimators were given")
    for name, given in estimators.items():
        if not _is_factory(given):
            _require_model(name, given)
    return [Model(str(n), partial(build, n, given), **more) for n, given in estimators.items()]


def name_of(given: Any) -> str:
    return getattr(given, "__name__", type(given).__name__)


def _unique(names: Iterable[str]) -> list[str]:
    listed = list(names)
    return [
        f"{name}_{listed[: place + 1].count(name)}" if listed.count(name) > 1 else name
        for place, name in enumerate(listed)
    ]


def build(name: str, given: Any, seed: int, refuse_fitted: bool = False) -> Any:
    """An unfitted estimator of its own, with `seed` wherever the user left a random state open."""
    made = _is_factory(given)
    estimator = _call_factory(name, given, seed) if made else given
    _require_model(name, estimator)
    if (made or refuse_fitted) and is_fitted(estimator):
        raise BadInput(
            f"model {name} arrives fitted, and fitting it again would hide what it learnt. To "
            f'score it as it is, write models.{name} = {{ saved = "FILE", tables = [...] }}'
        )
    if not made and hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        from sklearn.base import clone

        estimator = clone(estimator)
    elif not made or not (inspect.isclass(given) or hasattr(estimator, "layers")):
        with suppress(Exception):  # a factory may hand out one shared object; not all can be copied
            estimator = copy.deepcopy(estimator)
    set_random_states(estimator, lambda state: seed if state is None else state)
    return estimator


def is_fitted(estimator: Any) -> bool:
    """Some estimators have nothing to learn, and call themselves fitted even when new."""
    if hasattr(estimator, "layers"):
        return bool(int(getattr(getattr(estimator, "optimizer", None), "iterations", 0)))
    if not hasattr(estimator, "get_params"):
        return False
    from sklearn.base import clone
    from sklearn.utils.validation import check_is_fitted

    def looks_fitted(candidate: Any) -> bool:
        with suppress(Exception):
            check_is_fitted(candidate)
            return True
        return False

    with suppress(Exception):
        return looks_fitted(estimator) and not looks_fitted(clone(estimator))
    return False


def _is_factory(given: Any) -> bool:
    return inspect.isclass(given) or (callable(given) and not hasattr(given, "fit"))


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


def _require_model(name: str, estimator: Any) -> None:
    if not (
        hasattr(estimator, "fit") and any(offers(estimator, m) for m in ("predict", "transform"))
    ):
        kind = type(estimator).__name__
        raise BadInput(f"model {name}: is a {kind}, should have fit and predict, or transform")
