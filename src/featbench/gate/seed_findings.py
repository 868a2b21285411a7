"""The effects that cases on formulas and samples are judged by. Their seeds are independent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..comparison.effect import Effect, Variance, effect_of_one_seed, effect_over_seeds
from ..comparison.scores import metric_by_fit
from ..core.losses import NRMSD
from ..core.result import NEGLIGIBLE
from ..core.types import Floats
from ..store.results import Criteria
from . import limits
from .changes import Change, Finding, Kind

TRIMMED = 0.1  # of a pool's cases at each end, so that one erratic case does not drown the rest


class SeedScores(NamedTuple):
    """One case's scores on a scale where a rise is relative harm: a loss's logarithm, if it can."""

    before: Floats  # by seed
    after: Floats  # by random stream, and then by seed
    logarithmic: bool

    @classmethod
    def of(cls, change: Change, metric: str) -> "SeedScores":
        old, new = (metric_by_fit(fits, metric) for fits in (change.old_fits, change.new_fits))
        before, after = np.array(old.by_fit[0]), np.array(new.by_fit)
        if metric == NRMSD.name:
            after = np.where(np.abs(after - before) < NEGLIGIBLE, before, after)
            before, after = before.clip(NEGLIGIBLE), after.clip(NEGLIGIBLE)
        if not old.maximise and min(before.min(), after.min()) > 0:
            return cls(np.log(before), np.log(after), True)
        scale = (abs(old.value) or abs(new.value) or 1) * (-1 if old.maximise else 1)
        return cls(before / scale, after / scale, False)

    @property
    def harms(self) -> Floats:
        """The harm by random stream, and then by seed."""
        harms: Floats = self.after - self.before
        return harms


def case_findings(change: Change, metrics: Sequence[str], criteria: Criteria) -> Iterator[Finding]:
    """Yield each metric over all the seeds, and then the main one on its worst seed."""
    by_metric = {metric: SeedScores.of(change, metric) for metric in metrics}
    for metric, scores in by_metric.items():
        limit = limits.for_formula(criteria.tolerance_of(change.model, metric))
        before, after = (metric_by_fit(f, metric).value for f in (change.old_fits, change.new_fits))
        effect = effect_over_seeds(scores.harms, scores.logarithmic)
        maximise = change.new_fits[0].scores[metric].maximise
        yield Finding(Kind.CASE, metric, effect, limit, before, after, maximise=maximise)
    main, scores = metrics[0], by_metric[metrics[0]]
    worst = int(np.argmax(scores.harms[0]))
    old, new = change.old_fits[worst], change.new_fits[worst]
    limit = limits.for_safeguard(limits.SLICE_RISE, criteria.tolerance_of(change.model, main))
    change.passed_over[Kind.SEED] = len(scores.before) - 1
    effect = _effect_on_seed(scores, worst)
    yield Finding(
        Kind.SEED,
        main,
        effect,
        limit,
        old.score,
        new.score,
        f"seed {new.seed}",
        maximise=new.maximise,
    )


def _effect_on_seed(scores: SeedScores, seed: int) -> Effect:
    """Hold one seed's harm to the luck that a seed can have, which is bounded in two ways.

    The old model's seeds differ in their data as well as in their luck. And the other seeds have
    moved by their luck, and by any harm of their own.
    """
    harms = scores.harms[0]
    between_seeds = 2 * float(scores.before.var(ddof=1))
    of_other_seeds = float(np.mean(np.delete(harms, seed) ** 2))
    luck = Variance(min(between_seeds, of_other_seeds), len(harms) - 1)
    return effect_of_one_seed(float(harms[seed]), luck, scores.logarithmic)


def pools(changes: Sequence[Change]) -> dict[tuple[Kind, str], list[Change]]:
    """Group cases by model, and each model's by feature and by condition, under their names."""
    groups: dict[tuple[Kind, str], list[Change]] = defaultdict(list)
    for change in changes:
        groups[Kind.MODEL, change.model].append(change)
        for part in (change.key.feature, change.key.condition):
            groups[Kind.GROUP, f"{change.model} × {part}"].append(change)
    return {
        (kind, name): members
        for (kind, name), members in groups.items()
        if len(members) > 1
        and (kind is Kind.MODEL or len(members) < len(groups[Kind.MODEL, members[0].model]))
    }


def pooled_effect(members: Sequence[Change]) -> Effect:
    """Average several cases into one harm for each seed, since cases on one seed share data."""
    cases = [SeedScores.of(change, change.new_fits[0].main_metric) for change in members]
    streams = min(len(case.after) for case in cases)
    by_seed = defaultdict(list)
    for change, case in zip(members, cases, strict=True):
        for fit, harms in zip(change.old_fits, case.harms[:streams].T, strict=True):
            by_seed[fit.seed].append(harms)
    # A seed that only some cases have would give those cases all of its weight.
    shared = [harms for harms in by_seed.values() if len(harms) == len(members)]
    pooled = np.transpose([_average(np.array(harms)) for harms in shared or by_seed.values()])
    return effect_over_seeds(pooled, all(case.logarithmic for case in cases))


def _average(harms: Floats) -> Floats:
    """Average over cases, which lie along the first axis."""
    if len(harms) * TRIMMED < 1:  # nothing would be trimmed, and scipy.stats is slow to import
        return np.asarray(harms.mean(axis=0))
    from scipy.stats import trim_mean

    return np.asarray(trim_mean(harms, TRIMMED))
