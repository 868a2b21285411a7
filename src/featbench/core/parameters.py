"""An estimator's parameters as text, so that a report can say which of them changed.

The text goes into baselines, which get committed. So a value is shown only if it is known to be
safe: a small number, a class's name, or a word from the library's own documentation.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from numbers import Real
from typing import TypeVar

import numpy as np

from .estimators import final_step
from .keras_models import is_compiled, is_network
from .types import Estimator

HIDDEN = "(hidden)"
DOCUMENTED_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "keras", "catboost")
CREDENTIAL_NAME = re.compile(
    r"secret|passw|token$|credential|(^|_)(key|pin|auth)$|apikey", re.IGNORECASE
)
VARIES_BY_FIT = re.compile(r"(^|\.)(name|seed|num_trees)$")
LARGEST_SHOWN_INTEGER = 10**7  # a larger one may be an account number or a key
MOST_CHARACTERS_SHOWN = 200
MOST_ITEMS_SHOWN = 20
MOST_ITEMS_SEARCHED = 1_000

T = TypeVar("T")


def stated(estimator: object) -> dict[str, object]:
    """Return the settings that an estimator was made with, hiding nothing.

    Call this before fitting: an object without `get_params` is described by its public attributes,
    and fitting adds to those.
    """
    estimator = _as_given(estimator)
    if hasattr(estimator, "get_params"):
        # A model that an older release pickled may lack a newer setting, and still predict well.
        with suppress(AttributeError):
            return dict(estimator.get_params())
        return {}
    if is_network(estimator):
        return {"layers": [getattr(layer, "units", layer) for layer in estimator.layers]}
    attributes = getattr(estimator, "__dict__", {})
    return {name: value for name, value in attributes.items() if not name.startswith("_")}


def parameters(estimator: object, seed: int) -> dict[str, str]:
    """Describe an unfitted estimator's class and settings in text that is safe to commit.

    A random state that equals `seed` is left out, since featbench changes it from fit to fit.
    """
    estimator = _as_given(estimator)
    settings = stated(estimator)
    shown = {"class": type(estimator).__name__}
    for key, value in sorted(settings.items()):
        if key.endswith(("random_state", "seed")) and isinstance(value, int) and value == seed:
            continue
        if CREDENTIAL_NAME.search(key):
            shown[key] = HIDDEN
        else:
            # In a pipeline, "ridge__solver" is a setting of the step "ridge".
            owner: type = type(settings.get(key.rpartition("__")[0], estimator))
            shown[key] = _describe(value, _documented_words(owner))
    return shown


def fitted_parameters(estimator: Estimator) -> dict[str, str]:
    """Describe what only a fitted model reveals, such as the defaults that XGBoost resolved."""
    final, _ = final_step(_as_given(estimator))
    network = getattr(final, "network_", final)
    if hasattr(final, "get_booster"):
        learner = json.loads(final.get_booster().save_config())["learner"]
        settings = {"booster": learner["gradient_booster"], "objective": learner["objective"]}
    elif is_network(network) and is_compiled(network) and hasattr(network.optimizer, "get_config"):
        # Keras 2 gives as a float32 the rate that Keras 3 gives as a float, and they print apart.
        config = network.optimizer.get_config().items()
        plain = {key: float(v) if isinstance(v, np.floating) else v for key, v in config}
        settings = {"optimizer": plain}
    else:
        settings = getattr(final, "featbench_chosen_", {})
    return {
        key: _describe(value, safe_words=None)
        for key, value in _flatten(settings)
        if not VARIES_BY_FIT.search(key)
    }


def texts(value: object, depth: int = 4) -> Iterator[str]:
    """Yield every string in some nested settings, so that messages can be cleared of them."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, Mapping | list | tuple):
        items = list(value.values() if isinstance(value, Mapping) else value)
        for item in items[:MOST_ITEMS_SEARCHED]:
            yield from texts(item, depth - 1)


def _as_given(estimator: T) -> T:
    """Return the user's own model, where featbench has put an adapter in front of it."""
    return getattr(estimator, "featbench_given_", estimator)


@cache
def _documented_words(cls: type) -> frozenset[str]:
    """Return the words in a library's own documentation of a class, such as "auto" and "gini"."""
    bases = [base for base in cls.__mro__ if base.__module__.split(".")[0] in DOCUMENTED_LIBRARIES]
    docs = " ".join(f"{base.__doc__} {base.__init__.__doc__}" for base in bases)  # type: ignore[misc]
    return frozenset(re.findall(r"[\w:+-]+", docs))


def _flatten(nested: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield the values in nested mappings, with their keys joined by dots."""
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _describe(value: object, safe_words: frozenset[str] | None) -> str:
    """Write a value as text that is the same in every run, unlike a repr with a memory address.

    A string that is not among `safe_words` is hidden. If that is None, every string is shown.
    """
    is_array_scalar = getattr(value, "ndim", 1) == 0 and not isinstance(value, Real | str)
    if is_array_scalar and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, str):
        is_safe = safe_words is None or value in safe_words
        return value[:MOST_CHARACTERS_SHOWN] if is_safe else HIDDEN
    if isinstance(value, int) and abs(value) > LARGEST_SHOWN_INTEGER:
        return HIDDEN
    if value is None or isinstance(value, Real):
        return str(value)
    if isinstance(value, list | tuple):
        items = [_describe(item, safe_words) for item in value[:MOST_ITEMS_SHOWN]]
        return f"[{', '.join(items)}]"
    if isinstance(value, Mapping):
        items = []
        for key, item in list(value.items())[:MOST_ITEMS_SHOWN]:
            name = _describe(key, safe_words)
            items.append(HIDDEN if name == HIDDEN else f"{name}: {_describe(item, safe_words)}")
        return f"[{', '.join(items)}]"
    return str(getattr(value, "__name__", type(value).__name__))
