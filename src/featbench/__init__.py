"""Which formulas can a model learn unaided? PYTEST_DONT_REWRITE"""

# pytest imports this package in every run, so the public names load on first use.
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import check, compare, evaluate, record
    from .core.errors import BadInput
    from .plugin.marks import Trial, parametrize
    from .search.gain import gain
    from .search.transformer import FeatureSearch

__all__ = [
    "BadInput",
    "FeatureSearch",
    "Trial",
    "check",
    "compare",
    "evaluate",
    "gain",
    "parametrize",
    "record",
]

_HOMES = {
    "BadInput": ".core.errors",
    "FeatureSearch": ".search.transformer",
    "Trial": ".plugin.marks",
    "gain": ".search.gain",
    "parametrize": ".plugin.marks",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'featbench' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, ".api"), __name__), name)
