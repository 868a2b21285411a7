"""Users' own models: estimators, classes and factories, given directly or by import path."""

import copy
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeGuard, cast

from ..core.errors import BadInput
from ..core.estimators import offers, set_random_states
from ..core.imports import resolve
from ..core.keras_models import is_compiled, is_network
from ..core.model import Model
from ..core.types import Estimator


def from_path(name: str, path: str) -> Model:
    """Make a model from a `module:attribute` path, which is imported only when it is built."""

    def import_and_build(seed: int) -> Estimator:
        return build(name, resolve(path), seed, refuse_fitted=True)

    return Model(name, import_and_build, path=path)


def from_objects(estimators: object) -> list[Model]:
    """Make models from one estimator, a list of them (named by class) or a mapping from names."""
    if isinstance(estimators, Mapping):
        by_name = estimators
    else:
        listed = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        by_name = dict(zip(_number_duplicates(map(name_of, listed)), listed, strict=True))
    if not by_name:
        raise BadInput("no estimators were given")
    for name, given in by_name.items():
        if not _is_factory(given):
            _checked_estimator(name, given)
    return [Model(str(name), partial(build, name, given)) for name, given in by_name.items()]


def name_of(given: object) -> str:
    """Name a class or a function after itself, and any other object after its class."""
    return getattr(given, "__name__", type(given).__name__)


def _number_duplicates(names: Iterable[str]) -> list[str]:
    """Tell equal names apart: Ridge, SVR, Ridge become Ridge_1, SVR, Ridge_2."""
    listed = list(names)
    seen: Counter[str] = Counter()
    unique = []
    for name in listed:
        seen[name] += 1
        unique.append(f"{name}_{seen[name]}" if listed.count(name) > 1 else name)
    return unique


def build(name: str, given: object, seed: int, refuse_fitted: bool = False) -> Estimator:
    """Make an estimator that is safe to fit, with `seed` for each random state left at None.

    `given` is an estimator, which is copied, or a class or function that makes one. What that makes
    must be unfitted. With `refuse_fitted`, so must an estimator that is given directly.
    """
    from_factory = _is_factory(given)
    made = _call_factory(name, given, seed) if _is_factory(given) else given
    estimator = _checked_estimator(name, made)
    if is_network(estimator) and not is_compiled(estimator):
        raise BadInput(f"model {name} cannot be fitted until it is compiled; call its compile()")
    if (from_factory or refuse_fitted) and is_fitted(estimator):
        raise BadInput(
            f"model {name} arrives fitted, and fitting it again would hide what it learnt. To "
            f'score it as it is, write models.{name} = {{ saved = "FILE", tables = [...] }}'
        )
    # A class makes a new object each time, but a function may hand out one that is shared.
    is_new = from_factory and (inspect.isclass(given) or is_network(estimator))
    if not from_factory and hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        from sklearn.base import clone

        estimator = clone(estimator)
    elif not is_new:
        with suppress(Exception):  # not every object can be copied
            estimator = copy.deepcopy(estimator)
    set_random_states(estimator, lambda state: seed if state is None else state)
    return estimator


def is_fitted(estimator: object) -> bool:
    """Tell whether a model has been trained. One that does not say counts as unfitted.

    A model that can predict and cannot be fitted must have been: a native booster, or a Keras model
    that was loaded without its optimizer.
    """
    if is_network(estimator):
        if not is_compiled(estimator):
            return bool(estimator.built)
        return bool(estimator.optimizer.iterations.numpy())
    if hasattr(estimator, "predict") and not hasattr(estimator, "fit"):
        return True
    if not hasattr(estimator, "get_params"):
        return False
    from sklearn.base import clone
    from sklearn.utils.validation import check_is_fitted

    def looks_fitted(candidate: object) -> bool:
        with suppress(Exception):
            check_is_fitted(candidate)
            return True
        return False

    # Some estimators have nothing to learn, and call themselves fitted even when new.
    with suppress(Exception):
        return looks_fitted(estimator) and not looks_fitted(clone(estimator))
    return False


def _is_factory(given: object) -> TypeGuard[Callable[..., object]]:
    """Tell a class or function that makes a model from a model, which may be callable too."""
    return inspect.isclass(given) or (callable(given) and not hasattr(given, "fit"))


def _call_factory(name: str, factory: Callable[..., object], seed: int) -> object:
    """Call the factory, passing the seed if it has a parameter `seed` or `random_state`."""
    signature = inspect.signature(factory)
    seeds = {key: seed for key in ("seed", "random_state") if key in signature.parameters}
    try:
        signature.bind(**seeds)
    except TypeError as error:
        raise BadInput(
            f"model {name}: its factory should need no argument but seed or random_state: {error}"
        ) from None
    return factory(**seeds)


def _checked_estimator(name: str, candidate: object) -> Estimator:
    """Return the object as an estimator, or raise `BadInput` if it lacks the methods of one."""
    estimator = cast(Estimator, candidate)
    if hasattr(candidate, "fit") and (
        offers(estimator, "predict") or offers(estimator, "transform")
    ):
        return estimator
    kind = type(candidate).__name__
    raise BadInput(f"model {name}: is a {kind}, should have fit and predict, or transform")
