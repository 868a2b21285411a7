"""The user's model with and without some features, on rows that did not choose them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core import frames
from ..core.case import Case, Source
from ..core.errors import BadInput, Unsupported
from ..core.measure import measure
from ..core.model import Model
from ..core.result import Result
from ..core.split import Split
from ..core.task import BadMetric
from ..stats.paired import estimate, fraction
from .formulas.evaluation import evaluator
from .formulas.terms import Term

BLOCKS, BLOCKS_FOR_A_METRIC = 40, 10
LEAST_GAIN = 0.005


class Effect(NamedTuple):
    """The relative change in loss, with its 95% interval. -0.1 is a tenth better."""

    change: float
    low: float
    high: float
    p: float  # the chance of a gain this large from nothing


@dataclass(frozen=True)
class _Ready(Source):
    data: Split

    def split(self, case: Case) -> Split:
        return self.data


class Trial:
    """One division of the rows, on which any set of features can be tried."""

    def __init__(self, model: Model, data: Split, units: Any, seed: int) -> None:
        """`units` numbers the test rows; those with one number, or near ones, may move together."""
        count = BLOCKS_FOR_A_METRIC if model.metric else BLOCKS
        places = np.unique(units, return_inverse=True)[1]
        self.blocks = places * min(count, places.max() + 1) // (places.max() + 1)
        parts = [np.flatnonzero(self.blocks == block) for block in range(self.blocks.max() + 1)]
        self.data = replace(
            data, blocks=parts, facts={"data": "", "tested": units, "split": "held out"}
        )
        self.model, self.seed = model, seed
        self._readers = evaluator(data.X), evaluator(data.X_test)
        self.base, self.fitted = self._fit({})

    def _fit(self, features: Mapping[str, Term], stream: int = 0) -> tuple[Result, Any]:
        built = []

        def build(seed: int) -> Any:
            built.append(self.model.build(seed))
            return built[-1]

        X, X_test = (
            frames.with_columns(rows, {name: read(term) for name, term in features.items()})
            for rows, read in zip((self.data.X, self.data.X_test), self._readers, strict=True)
        )
        source = _Ready(replace(self.data, X=X, X_test=X_test))
        try:
            result = measure(
                Case(
                    "search",
                    "table",
                    source,
                    replace(self.model, build=build),
                    seed=self.seed,
                    stream=stream,
                ),
                {},
            )
        except (Unsupported, BadMetric) as error:
            raise BadInput(f"{self.model.name}: {error}") from None
        return result, built[-1]

    def result(self, features: Mapping[str, Term]) -> Result:
        return self._fit(features)[0]

    def _losses(self, result: Result) -> Any:
        """By block."""
        if self.model.metric:
            return result.errors * (-1 if result.maximise else 1)
        losses = result.errors if result.metric else result.errors**2
        return np.bincount(self.blocks, losses)

    def effect(self, result: Result, before: Result | None = None) -> Effect:
        before = before or self.base
        old, new = self._losses(before), self._losses(result)
        scale = abs(old.mean()) or math.inf
        if self.model.metric:  # the whole's own score, with the blocks' spread
            harm = (result.score - before.score) * (-1 if result.maximise else 1)
            found = replace(
                estimate((new - old) / scale), mean=harm / (abs(before.score) or math.inf)
            )
            return Effect(found.mean, *found.interval(), float(found.p(-1)))
        # On the log of the ratio, so that a large gain has an interval on its own scale.
        found = estimate(new / (new.mean() or math.inf) - old / scale)
        root = 1 if result.metric else 0.5
        found = replace(
            found,
            mean=root * math.log((new.mean() + 1e-300) / (old.mean() + 1e-300)),
            error=root * found.error,
        )
        change, low, high = map(fraction, (found.mean, *found.interval()))
        # That is too sure of itself if the same few rows hold most of both losses.
        plain = estimate((new**root - old**root) / (np.mean(old**root) or math.inf))
        margin = plain.high - plain.mean
        p = float(max(found.p(-1), plain.p(-1)))
        return Effect(change, max(-1, min(low, change - margin)), max(high, change + margin), p)

    def over_seeds(self, features: Mapping[str, Term], first: Effect) -> Effect:
        """The mean of three pairs of fits, for a model such as a network, whose luck is large."""
        settings = (
            self.fitted.get_params() if hasattr(self.fitted, "get_params") else ["random_state"]
        )
        if not any(name.endswith("random_state") for name in settings):
            return first
        others = [self.effect(self._fit(features, n)[0], self._fit({}, n)[0]) for n in (1, 2)]
        _, low, high, p = np.mean([first, *others], axis=0).tolist()
        seeds = estimate([effect.change for effect in (first, *others)])
        change, luck = float(seeds.mean), float(seeds.high - seeds.mean)
        below, above = math.hypot(change - low, luck), math.hypot(high - change, luck)
        return Effect(change, max(-1, change - below), change + above, max(p, float(seeds.p(-1))))

    def worthwhile(self, effect: Effect) -> bool:
        """A score such as R² is held to what it still lacks of 1."""
        score = self.base.score
        room = min(1, (1 - score) / score) if self.base.maximise and 0 < score <= 1 else 1
        return bool(effect.change < -LEAST_GAIN * room)


def named(terms: Sequence[Term], taken: Sequence[str]) -> dict[str, Term]:
    """Each formula as its column's name."""
    names: dict[str, Term] = {}
    for term in terms:
        name = frames.safe_name(str(term))
        while name in names or name in taken:
            name += "_"
        names[name] = term
    return names
