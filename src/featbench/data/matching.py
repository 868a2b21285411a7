"""Matching today's rows to those that a result was measured on, by key or by their order.

The recorded table is rebuilt from today's rows, each in the place that it had. So it falls into the
same folds and blocks, and the two sides are compared on the same rows. A row that has gone leaves
an empty place, which a neighbour fills only while the table is being split.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..comparison.splits import Fold, Folds, RowSplitter
from ..core import frames
from ..core.case import Case
from ..core.table_record import KEY_BYTES, TARGET, Part, RowChange, TableRecord
from ..core.types import Integers, Mask
from . import landmarks, recording
from .profiles import difference, profile_of
from .rows import Rows

MOST_DROPPED = 0.1  # of the recorded rows; with more gone, the folds are no longer the same


class Match(NamedTuple):
    """Today's table, divided into the rows that were recorded and those that were added."""

    shared: Rows
    added: Integers  # their numbers in today's table
    change: RowChange | None = None  # None if the table cannot be compared, or has not changed


@dataclass(eq=False)
class _Places:
    """For each recorded row of one part of a table, the row of today's that takes its place."""

    rows: Integers
    is_present: Mask  # false where the recorded row has gone
    by: str | None  # the column that told, or None if none did
    is_rough: bool = False  # whether rows were added among them, which cannot be told apart


@dataclass(eq=False)
class _ChangedRows(Rows):
    """A rebuilt table that is not quite the recorded one."""

    is_present: Mask = field(kw_only=True)

    def splitter_for(self, case: Case) -> RowSplitter:
        """The recorded copies may no longer be in their places, so they are looked for again."""
        return self.splitter()

    def folds_for(self, case: Case) -> Folds:
        folds, kept = super().folds_for(case), self.is_present
        parts = [Fold(train[kept[train]], test[kept[test]]) for train, test in folds.parts]
        # Folds that are dealt by class or by the size of groups move with any row that changes.
        are_dealt = self.rule.groups is not None or self.splitter().strata is not None
        are_fixed = not case.model.fitted and (folds.in_time_order or self.rule.first_test_row)
        return replace(folds, parts=parts, as_recorded=bool(are_fixed or not are_dealt))


def match(rows: Rows, record: TableRecord, fitted: bool) -> Match:
    """Find the recorded rows in today's table."""
    unchanged = Match(rows, np.empty(0, int))
    is_same_rule = record.rule in ("", recording.rule_digest(rows, fitted))
    if not is_same_rule or len(rows.parts) != len(record.parts):
        return unchanged
    parts = _places_in_parts(rows, record)
    places = np.concatenate([part.rows for part in parts])
    is_present = np.concatenate([part.is_present for part in parts])
    added = np.setdiff1d(np.arange(len(rows.y)), places[is_present])
    shared = rows.taken(places, first_test_row=len(parts[0].rows) if len(parts) > 1 else 0)
    # An old baseline has only a digest of each fold, which will show whether these are its rows.
    if is_present.all() and record.target in ("", recording.target_digest(shared.y)):
        if np.array_equal(places, np.arange(len(rows.y))):
            return unchanged
        return Match(shared, added, RowChange(len(added), same=True))
    if not record.target or _has_another_target(shared, record, parts):
        return unchanged
    found = all(part.by is not None and not part.is_rough for part in parts)
    change = RowChange(
        len(added),
        dropped=int((~is_present).sum()),
        dropped_share=round(max(float(1 - part.is_present.mean()) for part in parts), 3),
        found=found,
        target_changed=found and bool(is_present.all()),
    )
    return Match(_ChangedRows(**shared.fields(), is_present=is_present), added, change)


def _has_another_target(shared: Rows, record: TableRecord, parts: list[_Places]) -> bool:
    """Tell whether the target means something else now, so that no score can be compared."""
    if TARGET not in record.profiles or all(part.by == TARGET for part in parts):
        return False
    return bool(difference(record.profiles[TARGET], profile_of(frames.plain(shared.y))))


def _places_in_parts(rows: Rows, record: TableRecord) -> list[_Places]:
    pairs = list(zip(rows.parts, record.parts, strict=True))
    by_key = bool(rows.keys) and all(part.keys for part in record.parts)
    if not by_key:  # rows are nearly always added at the end, whatever their times
        firsts = [np.sort(order)[: part.rows] for order, part in pairs]
        if recording.target_digest(rows.y[np.concatenate(firsts)]) == record.target:
            return [_Places(first, np.ones(len(first), bool), TARGET) for first in firsts]
    parts = []
    for order, part in pairs:
        places = _by_key(rows, order, part) if by_key else None
        places = places or _by_landmarks(rows, order, part)
        if places is None:
            places = _standing_in(order, part.rows, None)
        elif 1 - places.is_present.mean() > MOST_DROPPED:  # a whole fold may have gone
            left = order[np.isin(order, places.rows[places.is_present])]
            places = _standing_in(left, part.rows, places.by)
        parts.append(places)
    return parts


def _by_key(rows: Rows, order: Integers, part: Part) -> _Places | None:
    row_of = dict(zip(recording.key_digests(rows.keys, order), order.tolist(), strict=True))
    starts = range(0, len(part.keys), KEY_BYTES)
    places = np.array([row_of.get(part.keys[at : at + KEY_BYTES], -1) for at in starts])
    if not (present := np.flatnonzero(places >= 0)).size:
        return None
    neighbours = present[np.minimum(present.searchsorted(np.arange(part.rows)), len(present) - 1)]
    return _Places(places[neighbours], places >= 0, by="the key")


def _by_landmarks(rows: Rows, order: Integers, part: Part) -> _Places | None:
    """Between two landmarks that have moved apart or together, the rows are spread evenly."""
    columns = {TARGET, *frames.labels(rows.X)}
    for marks in (marks for marks in part.landmarks if marks.column in columns):
        values = recording.column_or_target(rows, marks.column)[order]
        old, new = landmarks.find(marks, part.rows, values)
        if len(old):
            recorded = np.arange(part.rows)
            moves = np.interp(recorded, old, new - old).round().astype(int)
            places = _in_table_order(order, recorded + moves, marks.column)
            return replace(places, is_rough=bool((np.diff(moves) > 0).any()))
    return None


def _standing_in(order: Integers, recorded_rows: int, by: str | None) -> _Places:
    """Let the first of these rows take the places, spread evenly if they are too few."""
    count = min(len(order), recorded_rows)
    return _in_table_order(order, np.arange(recorded_rows) * count // recorded_rows, by)


def _in_table_order(order: Integers, positions: Integers, by: str | None) -> _Places:
    """Turn rising positions in `order` into rows. One outside it, or a repeat, stays empty."""
    inside = np.clip(positions, 0, len(order) - 1)
    is_present = (inside == positions) & (np.diff(positions, prepend=positions[0] - 1) > 0)
    as_in_table = np.argsort(order[inside], kind="stable")
    return _Places(order[inside][as_in_table], is_present[as_in_table], by)
