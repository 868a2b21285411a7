"""What a study's results say about engineering, data, extrapolation, scaling and blending."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from ..core.result import Result
from ..models.paper import FAMILIES
from ..stats.paired import Estimate, estimate, log_ratio, typical

LEARNT = 0.1  # an NRMSD under this explains 99% of the variance
WORTHWHILE = 0.02  # the least relative drop in error that repays a new column

Pair = tuple[str, str]


class Study:
    """Scores by feature, model, condition, rows and seed. Rows default to the most measured."""

    def __init__(self, results: Iterable[Result]) -> None:
        self._scores: dict[tuple[str, str, str], dict[int, dict[int, float]]] = {}
        self.pairs: dict[str, Pair] = {}
        for result in results:
            if result.measured and not result.probe:
                sizes = self._scores.setdefault(result.key[1:4], {})
                sizes.setdefault(result.rows, {})[result.seed] = result.score
                if result.condition == "blend" and {"first", "second"} <= result.parameters.keys():
                    self.pairs[result.model] = (
                        result.parameters["first"],
                        result.parameters["second"],
                    )
        self.features = sorted({feature for feature, _, _ in self._scores})
        self.models = sorted({model for _, model, kind in self._scores if kind != "blend"})

    def curve(self, feature: str, model: str, condition: str = "clean") -> dict[int, float]:
        sizes = self._scores.get((feature, model, condition), {})
        return {rows: typical(list(sizes[rows].values())) for rows in sorted(sizes)}

    def spread(self, feature: str, model: str) -> dict[int, tuple[float, float, float]]:
        """The learning curve, between its lowest and highest seeds."""
        sizes = self._scores.get((feature, model, "clean"), {})
        curve = self.curve(feature, model)
        return {n: (min(sizes[n].values()), curve[n], max(sizes[n].values())) for n in curve}

    def score(self, feature: str, model: str, condition: str = "clean") -> float | None:
        curve = self.curve(feature, model, condition)
        return curve[max(curve)] if curve else None

    def rows_needed(self, feature: str, model: str) -> int | None:
        curve = self.curve(feature, model)
        return next((rows for rows, score in curve.items() if score < LEARNT), None)

    def _ratios(
        self, first: tuple[str, str, str], second: tuple[str, str, str]
    ) -> dict[int, float]:
        """Log ratios by seed, at the largest size that both were measured at."""
        before, after = self._scores.get(first, {}), self._scores.get(second, {})
        if not (rows := max(before.keys() & after.keys(), default=0)):
            return {}
        seeds = sorted(before[rows].keys() & after[rows].keys())
        return {seed: log_ratio(before[rows][seed], after[rows][seed]) for seed in seeds}

    def gain(self, feature: str, model: str) -> Estimate | None:
        """From supplying the formula, where it is one part of a noisy target."""
        return _estimate(self._ratios((feature, model, "diluted"), (feature, model, "supplied")))

    def scaling(self, feature: str, model: str) -> Estimate | None:
        return _estimate(self._ratios((feature, model, "clean"), (feature, model, "scaled")))

    def remedy(self, feature: str, model: str) -> str:
        """The one recommendation: "scale", "engineer", "skip", or none if it was not measured."""
        if self.is_artefact(feature, model):
            return "scale"
        if not (gain := self.gain(feature, model)):
            return ""
        return "engineer" if gain.high < 0 and gain.mean <= -WORTHWHILE else "skip"

    def is_artefact(self, feature: str, model: str) -> bool:
        """Whether ordinary scaling turns a failure into a success."""
        raw, scaled = self.score(feature, model), self.score(feature, model, "scaled")
        return (
            raw is not None and scaled is not None and scaled < LEARNT <= raw and scaled < raw / 2
        )

    def blend_ratios(self, feature: str, blend: str) -> dict[int, float]:
        """Log ratios by seed against the better of the blend's two members."""
        members = [m for m in self.pairs[blend] if self.score(feature, m) is not None]
        if len(members) < 2:
            return {}
        better = min(members, key=lambda member: self.score(feature, member) or 0)
        return self._ratios((feature, better, "clean"), (feature, blend, "blend"))

    def _blend_means(self, blends: Iterable[str], features: Iterable[str]) -> dict[int, float]:
        by_seed = defaultdict(list)
        for blend in blends:
            for feature in features:
                for seed, ratio in self.blend_ratios(feature, blend).items():
                    by_seed[seed].append(ratio)
        return {seed: fmean(ratios) for seed, ratios in by_seed.items()}

    def blend_effect(self, blends: list[str], features: list[str]) -> Estimate | None:
        return _estimate(self._blend_means(blends, features))

    def blends_by_kind(self) -> tuple[list[str], list[str]]:
        """The paper's models' blends: across its two families, and within one."""
        families = {
            blend: {FAMILIES[member] for member in pair}
            for blend, pair in self.pairs.items()
            if set(pair) <= FAMILIES.keys()
        }
        across = [blend for blend in families if len(families[blend]) == 2]
        return across, [blend for blend in families if blend not in across]

    def across_versus_within(self, features: list[str]) -> Estimate | None:
        """Negative if blending across families gains more than blending within one."""
        across, within = (self._blend_means(kind, features) for kind in self.blends_by_kind())
        return _estimate({seed: across[seed] - within[seed] for seed in across if seed in within})


def _estimate(by_seed: Mapping[int, float]) -> Estimate | None:
    return estimate(list(by_seed.values())) if by_seed else None
