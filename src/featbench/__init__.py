"""Which formulas can a model learn unaided? PYTEST_DONT_REWRITE"""

# pytest imports this package in every run, so the public names load on first use.
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import BadInput
    from .measure.evaluation import evaluate
    from .own_table import gain
    from .plugin.marks import Trial, parametrize

__all__ = ["BadInput", "Trial", "evaluate", "gain", "parametrize"]

_HOMES = {
    "BadInput": ".errors",
    "Trial": ".plugin.marks",
    "evaluate": ".measure.evaluation",
    "gain": ".own_table",
    "parametrize": ".plugin.marks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'featbench' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
