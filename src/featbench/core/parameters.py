"""An estimator's effective parameters. They get committed, so only what is known safe is shown."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from numbers import Real
from typing import Any

from .task import final_step

HIDDEN = "(hidden)"
LIBRARIES = ("sklearn", "xgboost", "lightgbm", "keras", "catboost")
CREDENTIAL = re.compile(
    r"secret|passw|token$|credential|(^|_)(key|pin|auth)$|apikey", re.IGNORECASE
)
LARGEST_SETTING = 10**7  # a larger whole number may be an account or a key
VARIES_BY_FIT = re.compile(r"(^|\.)(name|seed|num_trees)$")


def stated(estimator: Any) -> dict[str, Any]:
    """Call it before fitting, so that a plain object's attributes are its settings."""
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params())
    if hasattr(estimator, "layers"):
        return {"layers": [getattr(layer, "units", layer) for layer in estimator.layers]}
    return {k: v for k, v in getattr(estimator, "__dict__", {}).items() if not k.startswith("_")}


def parameters(estimator: Any, seed: int) -> dict[str, str]:
    settings = stated(estimator)
    shown = {"class": type(estimator).__name__}
    for key, value in sorted(settings.items()):
        owner: type = type(settings.get(key.rpartition("__")[0], estimator))
        text = HIDDEN if CREDENTIAL.search(key) else _show(value, _documented(owner))
        if not (
            key.endswith(("random_state", "seed")) and isinstance(value, int) and value == seed
        ):
            shown[key] = text
    return shown


def fitted_parameters(estimator: Any) -> dict[str, str]:
    """Settings that only a fitted model reveals, such as the defaults that XGBoost resolved."""
    final, _ = final_step(estimator)
    network = getattr(final, "network_", final)
    if hasattr(final, "get_booster"):
        learner = json.loads(final.get_booster().save_config())["learner"]
        found = {"booster": learner["gradient_booster"], "objective": learner["objective"]}
    elif hasattr(network, "layers") and hasattr(getattr(network, "optimizer", None), "get_config"):
        found = {"optimizer": network.optimizer.get_config()}
    else:
        found = getattr(final, "featbench_chosen_", {})
    return {key: _show(value, None) for key, value in _flat(found) if not VARIES_BY_FIT.search(key)}


def texts(value: Any, depth: int = 4) -> Iterator[str]:
    """All the text in some settings, so that messages can be kept clear of it."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, Mapping | list | tuple):
        for part in list(value.values() if isinstance(value, Mapping) else value)[:1_000]:
            yield from texts(part, depth - 1)


@cache
def _documented(kind: type) -> frozenset[str]:
    """The words in a library's own documentation of a class, such as "auto" and "gini"."""
    known = [base for base in kind.__mro__ if base.__module__.split(".")[0] in LIBRARIES]
    docs = " ".join(f"{base.__doc__} {base.__init__.__doc__}" for base in known)  # type: ignore[misc]
    return frozenset(re.findall(r"[\w:+-]+", docs))


def _flat(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _show(value: Any, safe: frozenset[str] | None) -> str:
    """Stable text: a default repr would hold a memory address. None trusts all text."""
    if getattr(value, "ndim", 1) == 0 and not isinstance(value, Real | str):
        value = value.item()
    if isinstance(value, str):
        return value[:200] if safe is None or value in safe else HIDDEN
    if value is None or isinstance(value, Real):
        return HIDDEN if isinstance(value, int) and abs(value) > LARGEST_SETTING else str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(_show(part, safe) for part in value[:20])}]"
    if isinstance(value, Mapping):
        pairs = [(_show(key, safe), _show(part, safe)) for key, part in list(value.items())[:20]]
        return f"[{', '.join(key if key == HIDDEN else f'{key}: {part}' for key, part in pairs)}]"
    return str(getattr(value, "__name__", type(value).__name__))
