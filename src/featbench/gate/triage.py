"""What can be said of a case without statistics: it is identical, broken, new or not comparable."""

from collections.abc import Sequence

from ..comparison.decide import Verdict
from ..core.losses import ERROR_RATE, LOG_LOSS
from ..core.result import NEGLIGIBLE, OUTPUT, Key, Result
from ..core.scope import MIN_SEEDS
from ..models.presets import PRESETS
from ..report.scores import shown_score
from .causes import Causes
from .changes import Change
from .parameter_changes import ABSENT

OTHER_DATA = "measured on other data"

Pair = tuple[Result, Result]  # the old fit and the new, on one seed or fold


def triage(key: Key, before: Sequence[Result], after: Sequence[Result]) -> Change:
    """Compare one case's results. If its scores need judging, the change holds the fits."""
    earlier = {result.seed: result for result in before if not result.stream}
    ran = [result for result in after if result.ran and not result.stream]
    pairs = [(earlier[result.seed], result) for result in ran if result.seed in earlier]
    change = Change(key, Verdict.IDENTICAL, split=ran[0].split if ran else "")
    change.causes = Causes.between(*pairs[0]) if pairs else Causes()
    if any(old.data and new.data and old.data != new.data for old, new in pairs):
        why = (
            "its target, weights or split changed"
            if change.split
            else "its table or feature changed, or numpy's random streams did"
        )
        if ran[0].saved:
            why += ", or `since` did; featbench compare OLD NEW --table NAME judges two files"
        return change.conclude(Verdict.NOT_MEASURED, f"{OTHER_DATA}: {why}")
    for new in ran:
        if breakage := _breakage(earlier.get(new.seed), new, change.causes, bool(before)):
            change.traceback = new.traceback
            change.metric, change.before = shown_score(before)
            return change.conclude(Verdict.BROKEN, breakage)
    if not ran or any(not result.ran for result in after):
        cause = next((result.message for result in after if not result.ran), "it did not run")
        return change.conclude(Verdict.NOT_MEASURED, cause)
    if not before:
        change.metric, change.after = shown_score(ran)
        return change.conclude(Verdict.NEW, ran[0].message)
    if not pairs:
        return change.conclude(Verdict.NOT_MEASURED, "the two runs share no seed")
    if any(new.measured and not old.measured for old, new in pairs):
        change.verdict = Verdict.FIXED
    if still_broken := [new for _, new in pairs if new.status == "broken"]:
        change.detail = f"no score, as before: {still_broken[0].message}"
    scored = [(old, new) for old, new in pairs if old.measured and new.measured]
    if scored and not key.probe:
        _compare_scored(change, before, scored, [result for result in after if result.stream])
    return change


def _breakage(old: Result | None, new: Result, causes: Causes, stored: bool) -> str:
    """Say what the new model can no longer do, if anything."""
    if old is None:
        return (new.message or "no score") if new.status == "broken" and not stored else ""
    if not old.measured:
        return ""
    if new.measured:
        if (old.metric, new.metric) == (LOG_LOSS.name, ERROR_RATE.name):
            return "it no longer gives probabilities"
        return "it can no longer predict one row" if old.row_seconds and not new.row_seconds else ""
    if new.status != "unsupported":
        return new.message or "no score"
    # The user may have chosen a model, or a setting, that draws no samples.
    chosen = not causes.versions and any(ABSENT not in pair for pair in causes.parameters.values())
    return "" if new.probe == "reseed" and chosen else f"no longer supported: {new.message}"


def _compare_scored(
    change: Change, stored: Sequence[Result], pairs: list[Pair], further: list[Result]
) -> None:
    """Go on with a case that has scores on both sides. `further` are fits on other streams."""
    olds, news = map(list, zip(*pairs, strict=True))
    old, new = pairs[0]
    if (old.metric, old.maximise) != (new.metric, new.maximise):
        was, now = (result.metric or "RMSE" for result in pairs[0])
        change.conclude(
            Verdict.NOT_MEASURED, f"it was judged by {was}, now by {now}; record it again"
        )
        return
    (change.metric, change.before), (_, change.after) = shown_score(olds), shown_score(news)
    change.maximise = new.maximise
    change.moved = not all(old.predicts_as(new) for old, new in pairs)
    if not change.moved:
        change.before = change.after = shown_score(stored if len(pairs) < len(stored) else news)[1]
        if len(pairs) < sum(fit.measured for fit in stored) and not one_fit_is_enough(new):
            change.conclude(Verdict.NOT_MEASURED, "only some of its folds or seeds were run")
        return
    if change.verdict is Verdict.IDENTICAL:
        change.verdict = Verdict.NOISE
    if new.metric == OUTPUT:
        change.conclude(Verdict.CHANGED, "its output changed")
    elif not new.metric and all(abs(was.score - now.score) < NEGLIGIBLE for was, now in pairs):
        change.change = change.low = change.high = 0.0
    elif len(pairs) == new.folds or (len(pairs) >= MIN_SEEDS and not new.split):
        change.old_fits, change.new_fits = olds, news + complete_streams(further, news)
    else:
        change.change = _plain_harm(old, new)
        change.conclude(*_by_bands(old, new))


def one_fit_is_enough(result: Result) -> bool:
    """Tell whether a first fit that predicts as before can speak for the other seeds.

    It can for our presets on our own data, where nothing but the recorded packages has a say. A
    user's code may read anything, such as an environment variable, and on any of its rows.
    """
    return result.model in PRESETS and not result.files


def complete_streams(further: list[Result], first: list[Result]) -> list[Result]:
    """Keep the further streams that have a score on every seed of the first."""
    scored = {(fit.stream, fit.seed): fit for fit in further if fit.stream and fit.measured}
    streams = sorted({stream for stream, _ in scored})
    complete = [s for s in streams if all((s, fit.seed) in scored for fit in first)]
    return [scored[stream, fit.seed] for stream in complete for fit in first]


def _plain_harm(old: Result, new: Result) -> float:
    rise = (new.score - old.score) / max(abs(old.score), NEGLIGIBLE)
    return -rise if new.maximise else rise


def _by_bands(old: Result, new: Result) -> tuple[Verdict, str]:
    """Judge a case with too few seeds for an interval. Those of the grid have bands instead."""
    if not (old.band and new.band):
        return Verdict.INCONCLUSIVE, "changed, with too few seeds to judge"
    if new.status == "failed":
        return Verdict.WORSE if new.score > old.score else Verdict.BETTER, "outside its band"
    if old.status == "failed":
        return Verdict.FIXED, "back inside its band"
    return Verdict.CHANGED, "still inside its band, and one seed cannot tell more"
