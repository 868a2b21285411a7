"""What can be asked of any estimator, whichever library it comes from."""

import inspect
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from . import keras_models
from .links import Link
from .types import Estimator


def final_step(estimator: Estimator) -> tuple[Estimator, str]:
    """Return the model that ends a pipeline, and the prefix that routes fit arguments to it."""
    route = ""
    while hasattr(estimator, "named_steps"):
        step, estimator = estimator.steps[-1]
        route += f"{step}__"
    return estimator, route


def weight_argument(estimator: Estimator) -> str | None:
    """Name the argument of `fit` that takes sample weights to the model, if there may be one."""
    final, route = final_step(estimator)
    taken = inspect.signature(final.fit).parameters
    if "sample_weight" not in taken and all(p.kind is not p.VAR_KEYWORD for p in taken.values()):
        return None
    if "sklearn" in sys.modules and sys.modules["sklearn"].get_config().get(
        "enable_metadata_routing"
    ):
        return "sample_weight"
    # A wrapper such as GridSearchCV hands its arguments on, and may hold a pipeline in turn.
    inner = getattr(final, "estimator", getattr(final, "regressor", None))
    if "sample_weight" not in taken and inner is not None and hasattr(inner, "named_steps"):
        return (further := weight_argument(inner)) and route + further
    return f"{route}sample_weight"


def offers(estimator: Estimator, method: str) -> bool:
    """Tell whether the estimator has this method, or will have it once it is fitted."""
    # A stack of models hides `predict` until it is fitted, so its class is asked too.
    final, _ = final_step(estimator)
    return hasattr(estimator, method) or (method == "predict" and hasattr(type(final), method))


def is_classifier(estimator: Estimator) -> bool:
    """Tell whether the estimator predicts classes.

    What it says of itself comes first: its loss, its scikit-learn tags, or the attribute that came
    before tags. Only a model that says nothing is judged by what it offers.
    """
    final, _ = final_step(estimator)
    if keras_models.is_network(final):
        return keras_models.link_of(final, classes=None) is not Link.NUMBER
    if hasattr(final, "get_params"):
        import sklearn.base

        # A newer scikit-learn cannot read the tags of a library that was written for an older one.
        with suppress(AttributeError, TypeError), warnings.catch_warnings(action="ignore"):
            if sklearn.base.is_classifier(final) or sklearn.base.is_regressor(final):
                return bool(sklearn.base.is_classifier(final))
    if (kind := getattr(final, "_estimator_type", None)) in ("classifier", "regressor"):
        return bool(kind == "classifier")
    # Some regressors have `classes_` too, but leave it empty.
    return hasattr(estimator, "predict_proba") or np.size(getattr(estimator, "classes_", ())) > 1


def set_random_states(estimator: Estimator, change: Callable[[object], object]) -> None:
    """Replace each `random_state` in the estimator, however deeply nested, by `change` of it."""
    if not (hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        return
    settings = estimator.get_params()
    names = [name for name in settings if name.rpartition("__")[2] == "random_state"]
    states = {name: change(settings[name]) for name in names}
    if changed := {name: state for name, state in states.items() if state is not settings[name]}:
        estimator.set_params(**changed)
