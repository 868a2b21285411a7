"""A named way to get an estimator from a seed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .metrics import Metric
from .types import Fittable


class Framework(NamedTuple):
    """The module that a built-in model needs, and the packages whose versions decide it."""

    module: str
    packages: tuple[str, ...]


SKLEARN = Framework("sklearn", ("scikit-learn",))
XGBOOST = Framework("xgboost", ("xgboost",))
LIGHTGBM = Framework("lightgbm", ("lightgbm",))
TENSORFLOW = Framework("tensorflow", ("tensorflow", "keras"))


def with_pandas(framework: Framework) -> Framework:
    return Framework(framework.module, (*framework.packages, "pandas"))


LIBRARIES = ("xgboost", "lightgbm", "keras", "tensorflow", "scikit-learn")
FOUNDATIONS = ("pandas", "polars", "scipy", "numpy", "python")

MAX_ROWS = 10_000_000
MAX_SVR_ROWS = 50_000  # libsvm's time grows with at least the square of the rows


@dataclass(frozen=True)
class Model:
    """A recipe for an estimator, with what featbench needs to know to run it."""

    name: str
    build: Callable[[int], Fittable]  # from a seed
    framework: Framework | None = None  # None for a user's model
    samples: bool | None = None  # whether its seed changes it; None if unknown
    deterministic: bool = False  # whether a second fit is sure to repeat the first
    seconds: Callable[[int], float] = lambda columns: 10.0  # rough fit time, for scheduling only
    cheapest_rows: int = 200  # fewer save no time
    revision: int = 1  # raise it when a change of recipe calls for new bands
    lowest_target: float = -math.inf
    max_rows: int = MAX_ROWS
    tables: tuple[str, ...] = ()  # the only data that it is meant for
    metrics: tuple[Metric, ...] = ()  # with none, it has the default loss
    fitted: bool = False  # whether it is scored as it arrives
    path: str = ""  # a user's import path
    fit_path: str = ""  # that of a function that fits it
    file: Path | None = None  # where it is saved
