"""What a study's results say about engineering, data, extrapolation, scaling and blending."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Literal, TypeAlias

import numpy as np

from ..comparison.effect import Effect, effect_over_seeds
from ..core.result import NEGLIGIBLE, Result
from ..models.paper import FAMILIES
from ..report.scores import typical

LEARNT = 0.1  # an NRMSD under this explains 99% of the variance
WORTHWHILE = 0.02  # the least relative drop in error that repays a new column

Remedy: TypeAlias = Literal["scale", "engineer", "skip"]


class Study:
    """A study's scores, and the effects that they show.

    An effect is the logarithm of a ratio of errors, averaged over seeds, so a negative effect is an
    improvement. Where a case was measured at several sizes, the largest is used.
    """

    def __init__(self, results: Iterable[Result]) -> None:
        # By feature, model and condition; then by training rows; then by seed.
        self._scores: dict[tuple[str, str, str], dict[int, dict[int, float]]] = {}
        self.blend_members: dict[str, tuple[str, str]] = {}  # by the name of the blend
        for result in results:
            if result.measured and not result.probe:
                sizes = self._scores.setdefault(
                    (result.feature, result.model, result.condition), {}
                )
                sizes.setdefault(result.rows, {})[result.seed] = result.score
                if result.condition == "blend" and {"first", "second"} <= result.parameters.keys():
                    self.blend_members[result.model] = (
                        result.parameters["first"],
                        result.parameters["second"],
                    )
        self.features = sorted({feature for feature, _, _ in self._scores})
        self.models = sorted(
            {model for _, model, condition in self._scores if condition != "blend"}
        )

    def curve(self, feature: str, model: str, condition: str = "clean") -> dict[int, float]:
        """Return the learning curve: the typical score for each number of training rows."""
        sizes = self._scores.get((feature, model, condition), {})
        return {rows: typical(list(sizes[rows].values())) for rows in sorted(sizes)}

    def curve_with_range(self, feature: str, model: str) -> dict[int, tuple[float, float, float]]:
        """Return the learning curve with each score between the lowest and highest of its seeds."""
        sizes = self._scores.get((feature, model, "clean"), {})
        curve = self.curve(feature, model)
        return {
            rows: (min(sizes[rows].values()), score, max(sizes[rows].values()))
            for rows, score in curve.items()
        }

    def score(self, feature: str, model: str, condition: str = "clean") -> float | None:
        """Return the typical score at the largest size, or None if the case was not measured."""
        curve = self.curve(feature, model, condition)
        return curve[max(curve)] if curve else None

    def rows_needed(self, feature: str, model: str) -> int | None:
        """Return the fewest rows tried from which the model learns the feature, if it ever does."""
        curve = self.curve(feature, model)
        return next((rows for rows, score in curve.items() if score < LEARNT), None)

    def _ratios(
        self, first: tuple[str, str, str], second: tuple[str, str, str]
    ) -> dict[int, float]:
        """Return, by seed, the log ratio of the second case's error to the first's."""
        before, after = self._scores.get(first, {}), self._scores.get(second, {})
        if not (rows := max(before.keys() & after.keys(), default=0)):
            return {}
        seeds = sorted(before[rows].keys() & after[rows].keys())
        return {seed: _log_ratio(before[rows][seed], after[rows][seed]) for seed in seeds}

    def gain(self, feature: str, model: str) -> Effect | None:
        """Return the effect of supplying the formula, where it is one part of a noisy target."""
        return _effect(self._ratios((feature, model, "diluted"), (feature, model, "supplied")))

    def scaling(self, feature: str, model: str) -> Effect | None:
        """Return the effect of standardising the inputs and the target."""
        return _effect(self._ratios((feature, model, "clean"), (feature, model, "scaled")))

    def remedy(self, feature: str, model: str) -> Remedy | None:
        """Recommend scaling, engineering the feature or skipping it. None means not measured."""
        if self.is_cured_by_scaling(feature, model):
            return "scale"
        if not (gain := self.gain(feature, model)):
            return None
        return "engineer" if gain.high < 0 and gain.change <= -WORTHWHILE else "skip"

    def is_cured_by_scaling(self, feature: str, model: str) -> bool:
        """Whether ordinary scaling turns a failure into a success."""
        raw, scaled = self.score(feature, model), self.score(feature, model, "scaled")
        if raw is None or scaled is None:
            return False
        return scaled < LEARNT <= raw and scaled < raw / 2

    def _blend_ratios(self, feature: str, blend: str) -> dict[int, float]:
        """Return, by seed, the log ratio of a blend's error to that of its better member."""
        members = [
            model for model in self.blend_members[blend] if self.score(feature, model) is not None
        ]
        if len(members) < 2:
            return {}
        better = min(members, key=lambda member: self.score(feature, member) or 0)
        return self._ratios((feature, better, "clean"), (feature, blend, "blend"))

    def _blend_means(self, blends: Iterable[str], features: Iterable[str]) -> dict[int, float]:
        """Return, by seed, the mean of those log ratios over some blends and features."""
        by_seed = defaultdict(list)
        for blend in blends:
            for feature in features:
                for seed, ratio in self._blend_ratios(feature, blend).items():
                    by_seed[seed].append(ratio)
        return {seed: fmean(ratios) for seed, ratios in by_seed.items()}

    def blend_effect(self, blends: list[str], features: list[str]) -> Effect | None:
        """Return the mean effect of these blends, each against its better member."""
        return _effect(self._blend_means(blends, features))

    def blends_across_and_within(self) -> tuple[list[str], list[str]]:
        """Split the blends of the paper's models into those across its families and within one."""
        families = {
            blend: {FAMILIES[member] for member in pair}
            for blend, pair in self.blend_members.items()
            if set(pair) <= FAMILIES.keys()
        }
        across = [blend for blend in families if len(families[blend]) == 2]
        return across, [blend for blend in families if blend not in across]

    def across_versus_within(self, features: list[str]) -> Effect | None:
        """Return an effect that is negative if blends across families gain more than the rest."""
        across, within = (
            self._blend_means(blends, features) for blends in self.blends_across_and_within()
        )
        return _effect({seed: across[seed] - within[seed] for seed in across if seed in within})


def _log_ratio(before: float, after: float) -> float:
    if abs(after - before) < NEGLIGIBLE:
        return 0.0
    return float(np.log(max(after, NEGLIGIBLE) / max(before, NEGLIGIBLE)))


def _effect(by_seed: Mapping[int, float]) -> Effect | None:
    return effect_over_seeds(np.array(list(by_seed.values()))) if by_seed else None
