"""Deciding the changed cases together, so that the error rate holds for the whole run.

docs/gate-method.md gives the reasons, and scripts/gate_errors.py measures the rates.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..core.result import Key
from ..stats.paired import Estimate, Pairs, estimate
from ..store.results import Criteria
from .verdicts import Change, Verdict

SURE, LIKELY = 0.03, 0.02  # the run's chance of a false "worse", and of a false "inconclusive"
LARGE = 0.25  # as a log ratio: the moves that get a share of that chance to themselves
WORTH_DOUBT, MISLABELLED = 0.10, 0.02
FAR, DOUBTFUL, BEYOND_NOISE = math.log(3), math.log(1.25), 6
LEAST_DOUBT = math.log(1.1)
FLATTER = 4  # a score such as AUC moves about this many times less than a loss does
PROMISING, MOST_LONG_SHOTS = 0.02, 4

# Each test's share of the error rate, which it divides among the cases or pools that it tries.
PAIRED, PAIRED_IF_LARGE, UNPAIRED, STREAMS = 0.10, 0.15, 0.10, 0.20
POOLS: tuple[tuple[float, Callable[[Key], tuple[Hashable, ...]]], ...] = (
    (0.05, lambda key: (key.suite, key.model, key.condition)),
    (0.05, lambda key: (key.suite, key.model, key.feature)),
    (0.35, lambda key: (key.suite, key.model)),
)


def settle(changes: Sequence[Change], criteria: Criteria) -> None:
    """Turn "changed within noise" into a firmer verdict wherever the evidence allows."""
    tested = {c: c.pairs for c in changes if c.pairs and c.pairs.harms.any()}
    large = sum(map(_moved_far, tested.values()))
    for change, pairs in tested.items():
        _decide_alone(change, pairs, len(tested), large, _tolerance(change, criteria))
    for share, name_of in POOLS:
        pools = defaultdict(list)
        for change in tested:
            pools[name_of(change.key)].append(change)
        for name, members in pools.items():
            if undecided := [
                c for c in members if c.verdict not in (Verdict.WORSE, Verdict.BETTER)
            ]:
                label = " × ".join(map(str, name[1:]))
                _decide_pool(undecided, SURE * share / len(pools), label, criteria)
    tried = _slices_tried(changes)
    for change in changes:
        if change.mislabelled > MISLABELLED:
            change.verdict = Verdict.WORSE
            change.detail = (
                f"predict gets {change.mislabelled:.0%} more of each class wrong "
                "than its probabilities explain"
            )
        if change.tried:
            change.slices = change.tried.found(tried, _tolerance(change, criteria))
            if any(found.fails for found in change.slices):
                change.verdict = Verdict.WORSE


def _tolerance(change: Change, criteria: Criteria) -> float:
    return criteria.tolerances.get(change.model, criteria.tolerance)


def _slices_tried(changes: Sequence[Change]) -> int:
    return sum(len(change.tried.names) for change in changes if change.tried)


def _moved_far(pairs: Pairs) -> bool:
    """By size alone, which chance sets apart from the t statistic, so the filter costs nothing."""
    return bool(np.mean(pairs.harms**2) >= LARGE**2)


def _decide_alone(change: Change, pairs: Pairs, cases: int, large: int, tolerance: float) -> None:
    paired, side = pairs.paired(), 1 if change.change > 0 else -1
    tests = [(paired, PAIRED / cases), (pairs.unpaired(), UNPAIRED / cases)]
    tests += [(paired, PAIRED_IF_LARGE / large)] if _moved_far(pairs) else []
    # These rows alone may favour one model a little, so a change must be clear to count on them.
    if (streams := pairs.streams()) and abs(change.change) > 2 * tolerance:
        tests.append((streams, STREAMS / cases))
    chance = min(found.p(side) / share for found, share in tests)
    worst = float(pairs.relative((pairs.after[0] - pairs.before).max()))
    if count := far_worse(pairs, FAR, change.noise):
        change.verdict = Verdict.WORSE
        if count < len(pairs.before):
            change.detail = f"up to ×{1 + worst:.3g} on {count} of {len(pairs.before)} seeds"
    elif chance < SURE and (side > 0 or not _erratic(pairs, change.noise)):
        change.verdict = _reliable(change.change, tolerance)
    elif _erratic(pairs, change.noise) and worst > tolerance:
        change.verdict = Verdict.INCONCLUSIVE
        change.detail = f"×{1 + worst:.3g} on one seed, more than its noise explains"
    elif (
        _moved_far(pairs)
        and paired.p() < LIKELY / large
        and change.change > max(WORTH_DOUBT, tolerance)
    ):
        change.verdict, change.detail = (
            Verdict.INCONCLUSIVE,
            "a large rise, too noisy to be sure of",
        )


def _reliable(harm: float, tolerance: float) -> Verdict:
    return Verdict.BETTER if harm < 0 else Verdict.WORSE if harm > tolerance else Verdict.TOLERATED


def far_worse(pairs: Pairs, least: float, noise: float) -> int:
    """On how many seeds. A seed is held to the old model's noise, never to the new one's."""
    least /= 1 if pairs.logarithmic else FLATTER
    return int(np.sum(pairs.after[0] - pairs.before > max(least, BEYOND_NOISE * noise)))


def _erratic(pairs: Pairs, noise: float) -> bool:
    """If half of the seeds barely moved, the streams did not change, and explain nothing."""
    moves = np.sort(np.abs(pairs.after[0] - pairs.before))
    steady = moves[(len(moves) - 1) // 2] < 0.002
    # A few seeds may agree by chance, so the quieter seeds' moves may double the noise.
    noise = np.clip(3 * moves[(len(moves) - 1) // 4], noise, 2 * noise)
    return bool(far_worse(pairs, LEAST_DOUBT, 0) if steady else far_worse(pairs, DOUBTFUL, noise))


def pooled(members: Sequence[Change]) -> Estimate:
    """One value per seed, because cases on one seed share data and are not independent."""
    by_seed = defaultdict(list)
    for change in members:
        for seed, harm in zip(
            change.seeds, change.pairs.harms if change.pairs else (), strict=True
        ):
            by_seed[seed].append(harm)
    return estimate([_trimmed_mean(harms) for harms in by_seed.values()])


def _trimmed_mean(values: list[float]) -> float:
    """Without its outer tenths, so that one erratic case does not drown the rest."""
    cut = len(values) // 10
    return math.fsum(sorted(values)[cut : len(values) - cut]) / (len(values) - 2 * cut)


def _decide_pool(members: list[Change], error_rate: float, label: str, criteria: Criteria) -> None:
    found = pooled(members)
    if found.p(1 if found.mean > 0 else -1) >= error_rate:
        return
    for change in members:
        harm = (
            min(change.change, math.expm1(found.mean), key=abs)
            if len(members) > 1
            else change.change
        )
        verdict = _reliable(harm, _tolerance(change, criteria))
        in_doubt = change.verdict is Verdict.INCONCLUSIVE and verdict is not Verdict.WORSE
        if change.change * found.mean > 0 and not in_doubt:
            change.verdict = verdict
            change.detail = f"with the other cases of {label}" * (len(members) > 1)


def still_open(changes: Sequence[Change], criteria: Criteria) -> list[Change]:
    """The cases for which fits on other streams could change the answer."""
    chances = {
        change: (change.pairs.streams() or change.pairs.paired()).p()
        for change in changes
        if change.pairs
        and change.verdict is not Verdict.WORSE
        and change.change > _tolerance(change, criteria)
    }
    ranked = sorted(chances, key=chances.__getitem__)
    long_shots = [c for c in ranked[:MOST_LONG_SHOTS] if chances[c] < 0.3]
    tried = _slices_tried(changes)
    return [
        change
        for change in changes
        if chances.get(change, 1) < PROMISING
        or change in long_shots
        or (change.tried and change.tried.is_open(tried))
    ]
