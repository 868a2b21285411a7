"""An estimator's effective parameters, and the versions of the libraries that it came from."""

import json
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ..models.model import Framework

# Results get committed, so nothing that looks like a credential goes in.
SECRET = re.compile(
    r"secret|passw|token$|credential|(api|access|private)_?key|auth$", re.IGNORECASE
)
VARIES_BY_FIT = re.compile(r"(^|\.)(name|seed|num_trees)$")
ALSO_USED = {"sklearn": "scipy", "keras": "tensorflow", "tensorflow": "keras"}


def parameters(estimator: Any, seed: int) -> dict[str, str]:
    """Call it before fitting, so that a plain object's attributes are its settings."""
    if hasattr(estimator, "get_params"):
        stated = estimator.get_params()
    elif hasattr(estimator, "layers"):
        stated = {"layers": [getattr(layer, "units", layer) for layer in estimator.layers]}
    else:
        stated = {key: value for key, value in _attributes(estimator).items() if key[0] != "_"}
    return {"class": type(estimator).__name__} | {
        key: "(hidden)" if SECRET.search(key) else _show(value)
        for key, value in sorted(stated.items())
        if not (key.endswith(("random_state", "seed")) and _show(value) == str(seed))
    }


def final_step(estimator: Any) -> tuple[Any, str]:
    """The model at the end of a pipeline, and the prefix that routes a fit argument to it."""
    route = ""
    while hasattr(estimator, "named_steps"):
        step, estimator = estimator.steps[-1]
        route += f"{step}__"
    return estimator, route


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
        found = getattr(final, "chosen_", {})
    return {key: _show(value) for key, value in _flat(found) if not VARIES_BY_FIT.search(key)}


def versions(framework: Framework | None, estimator: Any) -> dict[str, str]:
    """Read from the imported modules, since installed metadata may describe another copy."""
    parts = [estimator, *_attributes(estimator).values()]
    if hasattr(estimator, "get_params"):
        parts += estimator.get_params().values()
    used = {str(kind.__module__).split(".")[0] for part in parts for kind in type(part).__mro__}
    used |= {"numpy", framework.module if framework else ""}
    used |= {ALSO_USED[name] for name in used & ALSO_USED.keys()}
    found = {"python": platform.python_version()}
    for name in used - sys.stdlib_module_names:
        if isinstance(release := getattr(sys.modules.get(name), "__version__", None), str):
            found["scikit-learn" if name == "sklearn" else name] = release
    return dict(sorted(found.items()))


def _attributes(estimator: Any) -> dict[str, Any]:
    return getattr(estimator, "__dict__", {})


def _flat(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _show(value: Any) -> str:
    """Stable text: a default repr would hold a memory address."""
    if value is None or isinstance(value, str | int | float) or getattr(value, "ndim", 1) == 0:
        return str(value)[:200]
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_show, value[:20]))}]"
    if isinstance(value, Mapping):
        return _show([f"{k}: {_show(v)}" for k, v in value.items() if not SECRET.search(str(k))])
    return str(getattr(value, "__name__", type(value).__name__))
