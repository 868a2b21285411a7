"""Scoring all the folds of a case together: by block of rows, by class and by slice.

The work is done in a worker, which holds the table and can import the user's metrics.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from ..comparison.scores import FEWEST_IN_BLOCK, HeldOut
from ..core import frames
from ..core.bins import FEWEST_ROWS
from ..core.case import Case
from ..core.errors import BadInput
from ..core.losses import WRONG_LABELS
from ..core.result import Result, Scores, TableScores
from ..core.types import Mask
from ..data.rows import Rows, TableSource
from ..run.runner import Runner
from . import slices, table_findings
from .binning import BinnedTable, binned

MOST_PARTS = 8  # that one case's slices are shared out in, since each worker needs all predictions
MOST_RECALLS = 100  # of the commonest classes


def can_be_scored(fits: Sequence[Result]) -> bool:
    """Tell whether these are all the folds of a whole table, with their predictions."""
    return bool(fits) and len(fits) >= fits[0].folds and all(fit.held_out for fit in fits)


class TableScorer:
    """Adds a table's scores to the first of a case's fits. It bins each table only once.

    Two sides that share a scorer share their slices, even if one has lost a column.
    """

    def __init__(self) -> None:
        self._binned: dict[tuple[str, bool, str], BinnedTable] = {}

    def bins_of(self, case: Case, first: Result, runner: Runner) -> BinnedTable:
        """Bin the rows that the case's first fit was measured on."""
        rows = first.table_record.target if first.table_record else ""
        if (place := (case.feature, case.model.fitted, rows)) not in self._binned:
            self._binned[place] = runner.call(partial(_bin, case))
        return self._binned[place]

    def score_for_baseline(
        self, cases: Sequence[tuple[Case, list[Result]]], runner: Runner
    ) -> None:
        """Score every slice by block, since a later check may need any of them."""
        for case, fits in cases:
            side = _Side(case, fits, self.bins_of(case, fits[0], runner))
            table = runner.call(side.table_scores)
            keys, parts = list(table.found), min(runner.parallelism, MOST_PARTS)
            calls = [partial(side.slices_by_block, keys[part::parts]) for part in range(parts)]
            side.attach(table, *runner.call_all(calls))

    def score_pair(self, case: Case, old: list[Result], new: list[Result], runner: Runner) -> None:
        """Score the sides that still have predictions, by block only where a slice looks worse."""
        bins = self.bins_of(case, new[0], runner)
        sides = [_Side(case, fits, bins) for fits in (old, new) if can_be_scored(fits)]
        tables = runner.call_all([side.table_scores for side in sides])
        for side, table in zip(sides, tables, strict=True):
            side.attach(table)
        if not (old and old[0].measured and old[0].metric == new[0].metric):
            return
        if keys := [rise.key for rise in slices.shortlist(table_findings.slice_rises(old, new))]:
            details = runner.call_all([partial(side.slices_by_block, keys) for side in sides])
            for side, table, by_block in zip(sides, tables, details, strict=True):
                side.attach(table, by_block)


def _rows_of(case: Case) -> Rows:
    assert isinstance(case.source, TableSource)
    return case.source.rows_for(case)


def _bin(case: Case) -> BinnedTable:
    rows = _rows_of(case)
    return binned(rows, rows.folds_for(case).in_time_order)


@dataclass(frozen=True)
class _Side:
    """What a worker needs in order to score one side of one case."""

    case: Case
    fits: list[Result]
    binned: BinnedTable

    def _held_out(self) -> HeldOut:
        rows, model = _rows_of(self.case), self.case.model
        units = rows.folds_for(self.case).units
        return HeldOut(self.fits, model.metrics, rows.X, units, model.fitted)

    def attach(self, table: TableScores, *by_block: dict[str, Scores]) -> None:
        """Put the scores on the first fit, with these slices' scores by block among them."""
        found = {key: part[key] for part in (table.found, *by_block) for key in part}
        self.fits[0] = self.fits[0].but(table=msgspec.structs.replace(table, found=found))

    def table_scores(self) -> TableScores:
        """Score the table, its classes and all its slices. Our own slices get no blocks yet."""
        held_out, rows = self._held_out(), _rows_of(self.case)
        is_classifier = held_out.classes is not None
        metrics = [*held_out.metrics, WRONG_LABELS] if is_classifier else held_out.metrics
        classes, class_names = _recalls(held_out, rows) if is_classifier else ({}, {})
        tried = slices.candidates(self.binned.bins, held_out.most_slices(held_out.metrics[0]))
        whole = {metric.name: held_out.whole(metric) for metric in metrics}
        if not rows.folds_for(self.case).as_recorded:  # so only the blocks can be paired
            whole = {name: _without_fits(scores) for name, scores in whole.items()}
        return TableScores(
            whole=whole,
            named=dict(_named_slice(held_out, *named) for named in rows.slices.items()),
            classes=classes,
            found=self._found(held_out, tried, by_block=False),
            bins=self.binned.bins,
            class_names=class_names,
        )

    def slices_by_block(self, keys: Collection[str]) -> dict[str, Scores]:
        return self._found(self._held_out(), keys, by_block=True)

    def _found(self, held_out: HeldOut, keys: Collection[str], by_block: bool) -> dict[str, Scores]:
        metric, candidates = held_out.metrics[0], slices.candidates(self.binned.bins)
        found = {}
        for key in keys if held_out.can_resample(metric) else ():
            digest, (start, stop) = candidates[key]
            codes = self.binned.codes[digest]
            scores = held_out.slice(
                metric, (start <= codes) & (codes < stop), by_block=by_block, asked_for=False
            )
            if scores and scores.rows >= FEWEST_ROWS:
                found[key] = scores
        return found


def _without_fits(scores: Scores) -> Scores:
    return msgspec.structs.replace(scores, by_fit=()) if scores.packed_shifts else scores


def _named_slice(held_out: HeldOut, name: str, rows: Mask) -> tuple[str, dict[str, Scores | None]]:
    """Score a user's slice by each metric. Its key changes if its rows do."""
    scores = {
        metric.name: held_out.slice(metric, rows) if held_out.can_resample(metric) else None
        for metric in held_out.metrics
    }
    if not any(scores.values()):
        raise BadInput(
            f"the slice {name} cannot be scored by {' or '.join(scores)}: none of its rows is held "
            "out, they lack a class, or the metric needs more of the model than its predictions"
        )
    if max(score.rows for score in scores.values() if score) < 2 * FEWEST_IN_BLOCK:
        raise BadInput(f"the slice {name} needs at least {2 * FEWEST_IN_BLOCK} held-out rows")
    return f"{name}@{frames.digest(np.packbits(rows).tobytes())[:8]}", scores


def _recalls(held_out: HeldOut, rows: Rows) -> tuple[dict[str, Scores], dict[str, str]]:
    """Return each class's share of wrong labels, and the names that enough rows share to show."""
    labels, codes = frames.coded(rows.y)
    counts, scores, names = np.bincount(codes), {}, {}
    for code in sorted(np.argsort(-counts, kind="stable")[:MOST_RECALLS]):
        if wrong := held_out.slice(WRONG_LABELS, codes == code):
            scores[str(code + 1)] = wrong
            if counts[code] >= FEWEST_ROWS:
                names[str(code + 1)] = frames.as_text(labels[code])
    return scores, names
