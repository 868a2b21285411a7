"""What a result says of a table that can change: its record, and how it differs from the last."""

from dataclasses import replace

import numpy as np

from ..core import frames
from ..core.case import CLEAN, Case
from ..core.split import Split
from . import recording
from .leaks import gives_away
from .matching import Match
from .rows import Rows

LEAK_ROWS, LEAK_CLASSES = 20_000, 20  # a sample, and the commonest


def with_table_facts(data: Split, case: Case, match: Match) -> Split:
    """Add those facts to one fold. Most of them are needed on the first fold alone."""
    rows, recorded, facts = match.shared, case.recorded, dict(data.facts)
    is_rebuilt = match.change is not None and not match.change.same
    if recorded and is_rebuilt:  # its rows differ, but have been found fit to compare
        facts["data"] = recorded.data
        if recorded.nrmsd and recorded.rmse:
            data = replace(data, spread=recorded.rmse / recorded.nrmsd)
    if case.seed or case.stream:
        return replace(data, facts=facts)
    facts["table_record"] = recording.record_of(rows, case.model.fitted)
    facts["row_change"] = match.change
    columns = recording.described_columns(rows) if case.condition.name == CLEAN.name else []
    if recorded and recorded.columns:
        columns = [c for c in columns if rows.column_digests[c] != recorded.columns.get(c)]
        facts["leaks"] = _leaks(rows, columns)
    return replace(data, facts=facts, columns_to_weigh=columns)


def _leaks(rows: Rows, columns: list[str]) -> tuple[str, ...]:
    """Name those of these columns that give the target away."""
    if not columns:
        return ()
    sample = np.random.RandomState(0).permutation(len(rows.y))[:LEAK_ROWS]
    _, codes = frames.coded(rows.y[sample])
    if rows.y.dtype.kind == "O":
        target = (codes[:, None] == np.argsort(-np.bincount(codes))[:LEAK_CLASSES]).astype(float)
    else:
        target = np.cumsum(np.bincount(codes))[codes, None].astype(float)  # the ranks
    return tuple(c for c in columns if gives_away(frames.column(rows.X, c)[sample], target))
