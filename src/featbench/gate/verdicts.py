"""What happened to one case between two runs, as far as it can tell without the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ..core.result import OUTPUT, Key, Result
from ..core.scope import MIN_SEEDS
from ..report.scores import shown_score
from ..stats.paired import Pairs
from .causes import ABSENT, Causes
from .slices import Slice, Slices

OTHER_DATA = "measured on other data"


class Verdict(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    NOT_MEASURED = "not measured"
    TOLERATED = "worse within tolerance"
    CHANGED = "changed"
    BETTER = "better"
    FIXED = "fixed"
    NOISE = "changed within noise"
    NEW = "new"
    IDENTICAL = "identical"


REGRESSIONS = (Verdict.BROKEN, Verdict.WORSE)
UNDECIDED = (Verdict.INCONCLUSIVE, Verdict.NOT_MEASURED)


@dataclass(eq=False)
class Change:
    """One case's verdict. `change`, `low` and `high` are harm: 0.05 is 5% worse."""

    key: Key
    verdict: Verdict
    detail: str = ""
    metric: str = ""
    before: float | None = None
    after: float | None = None
    change: float = math.nan
    low: float = math.nan
    high: float = math.nan
    slices: list[Slice] = field(default_factory=list)
    causes: Causes = field(default_factory=Causes, repr=False)
    split: str = field(default="", repr=False)
    traceback: str = field(default="", repr=False)
    moved: bool = field(default=False, repr=False)  # whether its predictions changed
    pairs: Pairs | None = field(default=None, repr=False)  # set if a test is due
    seeds: list[int] = field(default_factory=list, repr=False)
    mislabelled: float = field(default=0.0, repr=False)  # the least rise, over its seeds
    noise: float = field(default=0.0, repr=False)
    tried: Slices | None = field(default=None, repr=False)

    @property
    def model(self) -> str:
        return self.key.model


def noise_bound(stored: Sequence[Result]) -> float:
    """Seeds differ in their data as well as their streams, so a new stream moves a score less."""
    scored = [result for result in stored if result.measured]
    return math.sqrt(2) * float(Pairs.of(scored, scored).before.std(ddof=1))


def triage(key: Key, before: Sequence[Result], after: Sequence[Result]) -> Change:
    """`evidence.settle` then tests those that are left with `pairs`."""
    earlier = {result.seed: result for result in before if not result.stream}
    ran = [result for result in after if result.ran and not result.stream]
    pairs = [(earlier[result.seed], result) for result in ran if result.seed in earlier]
    change = Change(key, Verdict.IDENTICAL, split=ran[0].split if ran else "")
    change.causes = Causes.between(*pairs[0]) if pairs else Causes()
    if any(old.data and new.data and old.data != new.data for old, new in pairs):
        why = (
            "its rows, target or split changed"
            if change.split
            else "its table or feature changed, or numpy's random streams did"
        )
        return _as(change, Verdict.NOT_MEASURED, f"{OTHER_DATA}: {why}")
    for new in ran:
        if lost := _loss(earlier.get(new.seed), new, change.causes, bool(before)):
            change.traceback = new.traceback
            change.metric, change.before = shown_score(before)
            return _as(change, Verdict.BROKEN, lost)
    if not ran or any(not result.ran for result in after):
        cause = next((result.message for result in after if not result.ran), "it did not run")
        return _as(change, Verdict.NOT_MEASURED, cause)
    if not before:
        change.metric, change.after = shown_score(ran)
        return _as(change, Verdict.NEW, ran[0].message)
    if not pairs:
        return _as(change, Verdict.NOT_MEASURED, "the two runs share no seed")
    if any(new.measured and not old.measured for old, new in pairs):
        change.verdict = Verdict.FIXED
    if known := [new for _, new in pairs if new.status == "broken"]:
        change.detail = f"no score, as before: {known[0].message}"
    scored = [(old, new) for old, new in pairs if old.measured and new.measured]
    if scored and not key.probe:
        _weigh(change, before, scored, [result for result in after if result.stream])
    return change


def _as(change: Change, verdict: Verdict, detail: str = "") -> Change:
    change.verdict, change.detail = verdict, detail
    return change


def _loss(old: Result | None, new: Result, causes: Causes, stored: bool) -> str:
    """What the new model can no longer do, if anything."""
    if old is None:
        return new.message or "no score" if new.status == "broken" and not stored else ""
    if old.measured and new.measured:
        if (old.metric, new.metric) == ("log_loss", "error_rate"):
            return "it no longer gives probabilities"
        return "it can no longer predict one row" * bool(old.row_seconds and not new.row_seconds)
    if not old.measured:
        return ""
    if new.status != "unsupported":
        return new.message or "no score"
    # The user may have chosen a model, or a setting, that draws no samples.
    chosen = not causes.versions and any(ABSENT not in pair for pair in causes.parameters.values())
    return "" if new.probe == "reseed" and chosen else f"no longer supported: {new.message}"


def _weigh(
    change: Change,
    stored: Sequence[Result],
    scored: list[tuple[Result, Result]],
    extra: list[Result],
) -> None:
    olds, news = map(list, zip(*scored, strict=True))
    old, new = scored[0]
    if (old.metric, old.maximise) != (new.metric, new.maximise):
        was, now = (result.metric or "RMSE" for result in scored[0])
        _as(change, Verdict.NOT_MEASURED, f"it was judged by {was}, now by {now}; record it again")
        return
    (change.metric, change.before), (_, change.after) = shown_score(olds), shown_score(news)
    change.moved = not all(old.predicts_as(new) for old, new in scored)
    if not change.moved:
        change.before = change.after = shown_score(stored)[1]
        return
    if change.verdict is Verdict.IDENTICAL:
        change.verdict = Verdict.NOISE
    if new.metric == OUTPUT:
        _as(change, Verdict.CHANGED, "its output changed")
        return
    by_place = {(result.stream, result.seed): result for result in extra if result.measured}
    streams = [[by_place.get((n, r.seed)) for r in news] for n in sorted({n for n, _ in by_place})]
    whole: list[list[Result]] = [news, *filter(all, streams)]
    pairs = Pairs.of(olds, *whole)
    if new.metric == "log_loss":
        change.mislabelled = min(now.mislabelled - max(was.mislabelled, 0) for was, now in scored)
    change.change, change.low, change.high = pairs.figures(pairs.paired())
    change.after = shown_score([result for stream in whole for result in stream])[1]
    if len(scored) >= MIN_SEEDS:
        change.tried = Slices(olds, *whole) if new.bins else None
        change.pairs, change.seeds = pairs, [result.seed for result in news]
        change.noise = noise_bound(stored)
    elif not pairs.harms.any():
        return
    elif not (old.band and new.band):
        _as(change, Verdict.INCONCLUSIVE, "changed, with too few seeds to judge")
    elif new.status == "failed":
        _as(change, Verdict.WORSE if new.score > old.score else Verdict.BETTER, "outside its band")
    elif old.status == "failed":
        _as(change, Verdict.FIXED, "back inside its band")
