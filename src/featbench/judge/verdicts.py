"""What happened to each case between two runs. docs/gate-method.md explains the tests."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean

from ..errors import BadInput
from ..store.results import Key, Result
from .paired import NEGLIGIBLE, Estimate, estimate, log_ratio, typical

MIN_SEEDS = 3


class Verdict(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    WORSE = "worse"
    NOT_MEASURED = "not measured"
    BETTER = "better"
    FIXED = "fixed"
    NOISE = "changed within noise"
    NEW = "new"
    IDENTICAL = "identical"


REGRESSIONS = (Verdict.BROKEN, Verdict.WORSE)


@dataclass
class Change:
    key: Key
    verdict: Verdict
    detail: str = ""
    traceback: str = ""
    before: float | None = None
    after: float | None = None
    effect: Estimate | None = None  # of the log of after / before
    log_ratios: dict[int, float] = field(default_factory=dict)  # by seed; set if a test is due


def same_predictions(before: Result, after: Result) -> bool:
    return (
        before.measured
        and after.measured
        and before.predictions == after.predictions
        and abs(before.score - after.score) < NEGLIGIBLE
    )


def require_same_data(before: Result, after: Result) -> None:
    if before.data and after.data and before.data != after.data:
        raise BadInput(
            f"{before.key.id} was measured on other data (digest {before.data}, now {after.data}): "
            "its table or feature changed, or numpy's random streams did"
        )


def triage(key: Key, before: Sequence[Result], after: Sequence[Result]) -> Change:
    """The verdict as far as one case can tell. `settle` tests those left with log ratios."""
    ran = [result for result in after if result.status != "skipped"]
    if not ran:
        return Change(key, Verdict.NOT_MEASURED, after[0].message if after else "it did not run")
    if not before:
        if failures := [result for result in ran if result.status == "broken"]:
            return Change(key, Verdict.BROKEN, failures[0].message, failures[0].traceback)
        return Change(key, Verdict.NEW, ran[0].message)

    earlier = {result.seed: result for result in before}
    pairs = [(earlier[result.seed], result) for result in ran if result.seed in earlier]
    if not pairs:
        raise BadInput(f"{key.id} was measured on other seeds: {before[0].seed} and {ran[0].seed}")
    for old, new in pairs:
        require_same_data(old, new)
        if old.measured and not new.measured and not _sampling_was_given_up(old, new):
            lost = "no longer supported: " if new.status == "unsupported" else ""
            return Change(key, Verdict.BROKEN, lost + new.message, new.traceback, old.score)

    fixed = any(new.measured and not old.measured for old, new in pairs)
    scored = [(old, new) for old, new in pairs if old.measured and new.measured]
    change = Change(key, Verdict.FIXED if fixed else Verdict.IDENTICAL)
    if known := [new for _, new in pairs if new.status == "broken"]:
        change.detail = f"no score, as before: {known[0].message}"
    if key.probe or not scored:
        return change
    change.before = typical([old.score for old, _ in scored])
    change.after = typical([new.score for _, new in scored])
    if not all(same_predictions(*pair) for pair in scored):
        _weigh(change, scored)
    return change


def _sampling_was_given_up(old: Result, new: Result) -> bool:
    """A user may swap their model for one that draws no samples."""
    return (
        new.probe == "reseed" and new.status == "unsupported" and old.parameters != new.parameters
    )


def _weigh(change: Change, scored: list[tuple[Result, Result]]) -> None:
    log_ratios = {new.seed: log_ratio(old.score, new.score) for old, new in scored}
    old, new = scored[0]
    if change.verdict is Verdict.IDENTICAL:
        change.verdict = Verdict.NOISE
    if not any(log_ratios.values()):
        return
    if len(scored) >= MIN_SEEDS:
        change.log_ratios = log_ratios
    elif not (old.band and new.band):
        change.verdict, change.detail = Verdict.NOT_MEASURED, "changed, with too few seeds to judge"
    elif new.status == "failed":
        change.verdict = Verdict.WORSE if new.score > old.score else Verdict.BETTER
        change.detail = "outside its band"
    elif old.status == "failed":
        change.verdict, change.detail = Verdict.FIXED, "back inside its band"


Pools = Callable[[Key], Iterable[tuple[Hashable, ...]]]

# Each stage gets a share of a 5% error rate, and looks only at what earlier stages left open.
STAGES: tuple[tuple[float, Pools], ...] = (
    (0.02, lambda key: [key]),
    (
        0.01,
        lambda key: [(key.suite, key.model, key.condition), (key.suite, key.model, key.feature)],
    ),
    (0.02, lambda key: [(key.suite, key.model)]),
)


def settle(changes: Iterable[Change]) -> None:
    """Turn "changed within noise" into better or worse wherever the evidence allows."""
    undecided = [change for change in changes if change.log_ratios]
    for change in undecided:
        change.effect = estimate(list(change.log_ratios.values()))
    for error_rate, pools_of in STAGES:
        pools = defaultdict(list)
        for change in undecided:
            for name in pools_of(change.key):
                pools[name].append(change)
        for name, members in pools.items():
            pooled = pooled_effect(members)
            if pooled.p < error_rate / len(pools):
                _decide(members, pooled, " × ".join(map(str, name[1:])))
        undecided = [c for c in undecided if c.verdict not in (Verdict.BETTER, Verdict.WORSE)]


def pooled_effect(members: Iterable[Change]) -> Estimate:
    """One value per seed, because cases on one seed share data and are not independent."""
    by_seed = defaultdict(list)
    for change in members:
        for seed, value in change.log_ratios.items():
            by_seed[seed].append(value)
    return estimate([_trimmed_mean(values) for values in by_seed.values()])


def _trimmed_mean(values: list[float]) -> float:
    """Without its outer tenths, so that one erratic case does not drown the rest."""
    cut = len(values) // 10
    return fmean(sorted(values)[cut : len(values) - cut])


def _decide(members: list[Change], pooled: Estimate, pool: str) -> None:
    for change in members:
        if change.effect and change.effect.mean * pooled.mean > 0:
            change.verdict = Verdict.WORSE if pooled.mean > 0 else Verdict.BETTER
            change.detail = f"with the other cases of {pool}" if len(members) > 1 else ""


def judge(before: Mapping[Key, list[Result]], after: Mapping[Key, list[Result]]) -> list[Change]:
    """A verdict for every case of either run, worst first."""
    keys = sorted(before.keys() | after.keys())
    changes = [triage(key, before.get(key, []), after.get(key, [])) for key in keys]
    settle(changes)
    rank = {verdict: place for place, verdict in enumerate(Verdict)}
    return sorted(changes, key=lambda change: (rank[change.verdict], -_size(change)))


def _size(change: Change) -> float:
    if change.before is None or change.after is None:
        return 0.0
    return abs(log_ratio(change.before, change.after))
