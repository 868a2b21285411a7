"""What a table's own changes mean for a verdict: added and dropped rows, leaks, and seen rows."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..comparison.decide import Verdict, decide
from ..comparison.effect import Effect
from ..core.losses import WRONG_LABELS
from ..core.result import UNKNOWN_FILE, Key, Result
from ..core.table_record import TARGET, DataEffect, NewRows, RowChange
from ..data.matching import MOST_DROPPED
from ..report.wording import counted, listed, percent
from ..store.results import Criteria
from . import limits
from .changes import REGRESSIONS, Change, ColumnDrift

FAULTS = {
    "gaps": "has more gaps",
    "levels": "has new levels",
    "constant": "is stuck on one value",
    "scramble": "looks scrambled",
    "units": "may have other units",
    "shift": "has shifted",
}
MOST_COLUMNS = 5  # in a line
NO_OLD_FILE = (
    "git does not hold its saved file, so the old one is unknown. Use a baseline, or "
    "featbench compare OLD NEW --table NAME"
)
SEEN_ROWS = (
    "the saved file was replaced, and either version may have been trained on these rows. Give the "
    "table a test file, since = DATE or held_out = true"
)


def hold_to_data(
    changes: Sequence[Change],
    before: Mapping[Key, Sequence[Result]],
    after: Mapping[Key, Sequence[Result]],
    criteria: Criteria,
    runs: int = 1,
) -> None:
    """Go on from each case's verdict on its code to one on its data."""
    firsts = {
        c: (before[c.key][0], after[c.key][0])
        for c in changes
        if c.key in before.keys() & after.keys()
    }
    new_rows = (new.new_rows for _, new in firsts.values() if new.new_rows)
    # Effects on the rows as a whole share one error rate, and those of columns share another.
    among = Counter(e.column is None for found in new_rows for e in found.effects if e.effect)
    for change, (old, new) in firsts.items():
        if old.data != new.data:
            continue
        tolerance = criteria.tolerance_of(change.model, new.main_metric)
        _refuse_a_leak(change, before[change.key], after[change.key])
        if old.saved == UNKNOWN_FILE:
            _withhold_a_pass(change, Verdict.NOT_MEASURED, NO_OLD_FILE)
        elif change.moved and is_replaced(old, new) and not new.unseen:
            _withhold_a_pass(change, Verdict.NOT_MEASURED, SEEN_ROWS)
        if new.row_change:
            _note_rows(change, new.row_change)
        if new.row_change and not new.row_change.same and change.moved:
            _refuse_hidden_harm(change, before[change.key], after[change.key], tolerance)
        if new.new_rows:
            _judge_added_rows(change, new.new_rows, tolerance, {k: runs * among[k] for k in among})


def is_replaced(old: Result, new: Result) -> bool:
    """Tell whether a saved model's file is another one than before, whatever its name."""
    return bool(new.saved) and new.saved not in ([old.saved] if old.saved else old.files.values())


def _withhold_a_pass(change: Change, verdict: Verdict, reason: str) -> None:
    if change.verdict not in (*REGRESSIONS, Verdict.NOT_MEASURED):
        change.verdict, change.needs_more_fits = verdict, False
    change.note(reason)


def _refuse_a_leak(change: Change, old: Sequence[Result], new: Sequence[Result]) -> None:
    """A gain counts for nothing if it comes from a new or changed column that holds the answer."""
    if change.verdict is not Verdict.BETTER:
        return
    leaks, importance = list(new[0].leaks), new[0].importance
    # Several columns may give the target away together, which only the model's gain shows.
    if not (leaks or new[0].saved) and _error(new) < (1 - limits.TOO_GOOD) * _error(old):
        was = old[0].importance
        risen = [name for name in importance if importance[name] > 2 * max(was.get(name, 0), 0)]
        leaks = sorted(risen, key=lambda name: -importance[name])[:1]
    if leaks:
        reason = (
            f"{listed(leaks, MOST_COLUMNS)} may leak the target; accept it if it is known in time"
        )
        _withhold_a_pass(change, Verdict.INCONCLUSIVE, reason)


def _error(fits: Sequence[Result]) -> float:
    """Return the mean NRMSD or share of wrong labels, whatever the user's metrics are."""
    scored = [fit for fit in fits if fit.measured and not fit.stream]
    wrong = [fit.other_scores.get(WRONG_LABELS.name) for fit in scored]
    errors = (
        labels.value if labels else fit.nrmsd or 0
        for fit, labels in zip(scored, wrong, strict=True)
    )
    return sum(errors) / len(scored)


def _refuse_hidden_harm(
    change: Change, old: Sequence[Result], new: Sequence[Result], tolerance: float
) -> None:
    """The old score still counts the rows that have gone, which may have been the hardest."""
    was, now = (
        [fit.losses for fit in fits if fit.losses and not fit.stream] for fits in (old, new)
    )
    if not (was and now) or change.verdict in REGRESSIONS:
        return
    (_, trimmed_before), (whole, trimmed) = np.mean(was, axis=0), np.mean(now, axis=0)
    if trimmed - trimmed_before > max(limits.TYPICAL_ROWS, tolerance) * whole:
        reason = "it is worse on typical rows, which the changed rows may hide; change those first"
        _withhold_a_pass(change, Verdict.INCONCLUSIVE, reason)


def _note_rows(change: Change, rows: RowChange) -> None:
    change.rows_added, change.rows_dropped = rows.added, rows.dropped
    counts = {"added": rows.added, "dropped": rows.dropped}
    change.note(" and ".join(f"{counted(n, 'row')} {what}" for what, n in counts.items() if n))
    if rows.target_changed:
        change.note("the target has other values in some rows")
    if not rows.found:
        change.note(
            "the old rows could not all be found, so this is less exact; key = COLUMN finds them"
        )
    if rows.dropped_share > MOST_DROPPED:
        reason = f"with {rows.dropped_share:.0%} of its rows gone, it cannot pass as the same table"
        _withhold_a_pass(change, Verdict.NOT_MEASURED, reason)


def _judge_added_rows(
    change: Change, found: NewRows, tolerance: float, among: Mapping[bool, int]
) -> None:
    def fails(measured: DataEffect) -> bool:
        is_whole = measured.column is None
        limit = limits.for_safeguard(limits.NEW_ROWS if is_whole else limits.COLUMN, tolerance)
        effect = measured.effect and Effect(*measured.effect)
        return bool(effect and decide(effect, limit, among[is_whole]) is Verdict.WORSE)

    worst_first = sorted(found.effects, key=lambda e: (not fails(e), -(e.effect or [0])[0]))
    # A column with new levels has also shifted, but the first says more.
    telling_first = sorted(worst_first, key=lambda e: (not fails(e), e.fault == "shift"))
    by_column = {effect.column: effect for effect in reversed(telling_first)}
    target = found.target or "the target"
    change.drift = [
        ColumnDrift(e.column or target, FAULTS[e.fault], e.effect and e.effect[0], fails(e))
        for e in worst_first
        if e.column is not None and by_column[e.column] is e
    ]
    harms = {e.fault: e.effect[0] for e in reversed(worst_first) if e.effect and fails(e)}
    on_old_rows = change.verdict
    if found.failure:
        if found.is_broken:
            change.verdict = Verdict.BROKEN
        elif change.verdict not in REGRESSIONS:
            change.verdict = Verdict.NOT_MEASURED
        change.note(f"on the added rows: {found.failure}")
    elif harms and change.verdict is not Verdict.BROKEN:
        change.verdict = Verdict.WORSE
    elif not found.judged:
        reason = "the old rows are too few to judge them by; record it again"
        _withhold_a_pass(change, Verdict.NOT_MEASURED, reason)
    elif any((e.column, e.fault) == (TARGET, "constant") for e in found.effects):
        _withhold_a_pass(change, Verdict.INCONCLUSIVE, "their labels may not have arrived")
    if "new rows" in harms:
        change.note(f"the loss on the added rows is {percent(harms['new rows'])} beside the usual")
    if "training" in harms:
        change.note(f"training on them costs {percent(harms['training'])}")
    change.data_fails = bool(harms or found.is_broken)
    change.needs_more_fits &= not change.data_fails
    if change.data_fails and on_old_rows not in REGRESSIONS:
        change.note(f"the data did the harm: on the old rows it is {on_old_rows}")
    blamed = [d for d in change.drift if d.fails or (change.data_fails and d.change is None)]
    if blamed:
        change.note(f"in the added rows, {_in_words(blamed)}")
    if others := [drift for drift in change.drift if drift not in blamed]:
        change.note(f"drift with no sure harm: {_in_words(others, with_harm=False)}")


def _in_words(drifts: Sequence[ColumnDrift], with_harm: bool = True) -> str:
    def words(drift: ColumnDrift) -> str:
        harm = f" (harm {percent(drift.change)})" if with_harm and drift.change is not None else ""
        return f"{drift.column} {drift.fault}{harm}"

    return listed(map(words, drifts), MOST_COLUMNS)
