"""The metrics that a user asks for, and the limits that each is held to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from .errors import BadInput, require_known
from .types import Scorer, Scoring


class MetricLimits(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one metric is held to. Without a tolerance of its own, it has its model's."""

    tolerance: float | None = None
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        if self.tolerance is not None:
            require_tolerance(self.tolerance)
        floor = -math.inf if self.min is None else self.min
        if not floor <= (math.inf if self.max is None else self.max):
            raise BadInput("a metric's min and max should be numbers, with min at most max")


@dataclass(frozen=True)
class Metric:
    """One of the user's metrics, as it was asked for. `core.scorers` computes it."""

    name: str
    scorer: Scorer
    greater_is_better: bool | None = None  # None leaves it to be found out
    limits: MetricLimits = field(default_factory=MetricLimits)

    @property
    def is_named_scorer(self) -> bool:
        """Whether it is one of scikit-learn's names, and not an import path or a function."""
        return isinstance(self.scorer, str) and ":" not in self.scorer

    @property
    def is_negated(self) -> bool:
        """Whether it is a loss that scikit-learn negates. We show those as the losses they are."""
        return self.is_named_scorer and str(self.scorer).startswith("neg_")


def require_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise BadInput("a tolerance should be a fraction from 0 to under 1: 0.01 is 1%")


def metrics_of(scoring: Scoring | None) -> tuple[Metric, ...]:
    """Read the `metric` setting or the `scoring` argument: one metric, or a list of them."""
    if not scoring:
        return ()
    metrics: dict[str, Metric] = {}
    for entry in scoring if isinstance(scoring, list | tuple) else [scoring]:
        metric = _with_limits(entry) if isinstance(entry, Mapping) else _plain(entry)
        if metric.name in metrics:
            if isinstance(metric.scorer, str):
                raise BadInput(f"the metric {metric.scorer} is given twice")
            metric = replace(metric, name=f"{metric.name}_{len(metrics) + 1}")
        metrics[metric.name] = metric
    return tuple(metrics.values())


def one_metric(scoring: Scoring | None) -> tuple[Metric, ...]:
    """Read the `scoring` of a job that chooses by one metric. Empty means the default loss."""
    if len(metrics := metrics_of(scoring)) > 1:
        raise BadInput("features are judged by one metric, so scoring should not list several")
    return metrics


def _plain(scorer: object) -> Metric:
    if isinstance(scorer, str):
        return Metric(scorer if ":" in scorer else scorer.removeprefix("neg_"), scorer)
    if not callable(scorer):
        raise BadInput(f"a metric is {scorer!r}, should be a scorer's name or a function")
    # `make_scorer` and `partial` give objects with no name, which wrap a function that has one.
    function = getattr(scorer, "_score_func", scorer)
    function = function.func if isinstance(function, partial) else function
    return Metric(getattr(function, "__name__", "score").strip("<>"), scorer)


def _with_limits(entry: Mapping[str, object]) -> Metric:
    """Read an entry such as `{"name": "recall", "min": 0.6, "tolerance": 0.02}`."""
    require_known("key", entry, ["name", "greater_is_better", *MetricLimits.__struct_fields__])
    if "name" not in entry:
        raise BadInput('a metric with limits needs its name, as in { name = "recall", min = 0.6 }')
    metric = _plain(entry["name"])
    numbers = {
        key: float(value) if isinstance(value, float) else value for key, value in entry.items()
    }
    try:
        limits = msgspec.convert(numbers, MetricLimits)
        direction = msgspec.convert(entry.get("greater_is_better"), bool | None)
    except msgspec.ValidationError as error:
        raise BadInput(f"the metric {metric.name}: {error}") from None
    if direction is not None and metric.is_named_scorer:
        raise BadInput(f"{metric.scorer} knows which way is better; leave out greater_is_better")
    # No loss is negative, so a negative bound can only be meant in the negated scorer's own sign.
    if metric.is_negated and min(limits.min or 0, limits.max or 0) < 0:
        floor, ceiling = (None if bound is None else -bound for bound in (limits.max, limits.min))
        limits = MetricLimits(limits.tolerance, floor, ceiling)
    return replace(metric, greater_is_better=direction, limits=limits)
