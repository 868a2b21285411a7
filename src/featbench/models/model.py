"""A named way to build an estimator from a seed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


class Estimator(Protocol):
    def fit(self, X: Any, y: Any, /) -> object: ...
    def predict(self, X: Any, /) -> Any: ...


class Framework(NamedTuple):
    module: str
    extra: str
    distributions: tuple[str, ...]


SKLEARN = Framework("sklearn", "all", ("scikit-learn",))
XGBOOST = Framework("xgboost", "xgboost", ("xgboost", "xgboost-cpu"))
LIGHTGBM = Framework("lightgbm", "lightgbm", ("lightgbm",))
TENSORFLOW = Framework("tensorflow", "tensorflow", ("tensorflow", "tensorflow-cpu", "keras"))
FRAMEWORKS = (SKLEARN, XGBOOST, LIGHTGBM, TENSORFLOW)

MAX_ROWS = 10_000_000
MAX_SVR_ROWS = 50_000  # libsvm's time grows with at least the square of the rows


@dataclass(frozen=True)
class Model:
    name: str
    build: Callable[[int], Estimator]
    framework: Framework | None = None  # None for a user's model
    samples: bool | None = None  # whether its seed changes it; None if unknown
    deterministic: bool = False  # whether a second fit is sure to repeat the first
    seconds: Callable[[int], float] = lambda columns: 10.0  # rough fit time, for scheduling only
    revision: int = 1  # raise it when a change of recipe calls for new bands
    lowest_target: float = -math.inf
    max_rows: int = MAX_ROWS
    source: str = ""  # a user's import path
