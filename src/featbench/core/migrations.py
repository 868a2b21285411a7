"""Everything that is known about the older formats of results, which always keep opening.

Format 1 has no sketches, and holds parameters as they were given. Format 2 holds each fold's loss
summed by bin, where format 3 has the scores of a table by block and by slice.
"""

import re
from collections.abc import Mapping

import msgspec
import numpy as np

from .bins import Bins
from .losses import ERROR_RATE, LOG_LOSS, NRMSD
from .parameters import HIDDEN
from .result import Result, Scores, TableScores, by_case
from .split import Split
from .table_record import Part, TableRecord
from .types import Floats

GAP_SPELLINGS = "None", "<NA>", "NaT"
PLAIN_SETTING = re.compile(r"None|True|False|auto|warn|deprecated|-?\d{1,7}(\.\d+)?(e-?\d+)?")
LOWEST_LOG, STEPS_PER_LOG = -30, 1_000  # format 2 stores a sum as its logarithm, in 16 bits
# Format 2 does not say how many of a slice's rows were scored. Its slices get this count, which no
# real slice has, and their total loss in place of the mean.
UNCOUNTED = 1


class Format2Slices(msgspec.Struct):
    """The fields of a format 2 result that format 3 does not have."""

    slices: dict[str, bytes] = {}
    bins: dict[str, Bins] = {}


def upgraded(results: list[Result], stored: list[dict[str, object]]) -> list[Result]:
    """Bring results of format 1 or 2 up to date. `stored` is how the file gave each of them."""
    sums = {
        id(result): msgspec.convert(fields, Format2Slices)
        for result, fields in zip(results, stored, strict=True)
    }
    tables = {}
    for fits in by_case(result for result in results if not result.stream).values():
        if fits[0].split and len(fits) == fits[0].folds:
            tables[id(fits[0])] = _table_scores(fits[0], [sums[id(fit)] for fit in fits])
    return [r.but(passes=_passes(r), table=tables.get(id(r))) for r in results]


def may_be_baseline(results: list[Result]) -> bool:
    """Tell whether a format 1 file, which does not say, must be protected as a baseline."""
    return any(result.suite in ("gate", "paper") and not result.band for result in results)


def _passes(result: Result) -> int:
    """Read from a split's description how many times each row was held out."""
    if repeats := re.search(r", ([1-9]) times over$", result.split):
        return int(repeats[1])
    return max(1, result.folds) if "fits scored on the" in result.split else 1


def _table_scores(first: Result, folds: list[Format2Slices]) -> TableScores | None:
    """Add up each fold's sums by bin into each slice's total loss."""
    if first.metric not in ("", LOG_LOSS.name, ERROR_RATE.name):
        return None  # the sums are in the default loss, and not in the user's metric
    power, bins, found = 1 if first.metric else NRMSD.power, folds[0].bins, {}
    for digest, column in bins.items():
        packed = [fold.slices.get(digest, b"") for fold in folds]
        if all(len(sums) == 2 * len(column.counts) for sums in packed):
            totals = np.sum([_unpacked(sums) for sums in packed], axis=0) / _passes(first)
            for rows in column.slices():
                total = float(totals[rows.start : rows.stop].sum())
                found[rows.key(digest)] = Scores(total ** (1 / power), rows=UNCOUNTED)
    return TableScores(found=found, bins=bins)


def _unpacked(sums: bytes) -> Floats:
    steps = np.frombuffer(sums, "<u2")
    return np.where(steps > 0, np.exp(steps / STEPS_PER_LOG + LOWEST_LOG), 0.0)


def as_mean_loss(scores: Scores, rows: int, power: int) -> Scores:
    """Divide a format 2 slice's total loss by its rows, which the new side has counted."""
    if scores.rows != UNCOUNTED:
        return scores
    return Scores(scores.value / max(rows, 1) ** (1 / power), rows=rows)


def table_record(result: Result) -> TableRecord | None:
    """Return the record of a result's table. Of that, format 2 has only the number of rows."""
    size = re.match(r"([1-9][\d,]{0,9}) rows, ", result.split)
    if result.table_record or not size or "test file" in result.split:
        return result.table_record
    return TableRecord((Part(int(size[1].replace(",", ""))),))


def data_digest(data: Split, recorded: Result | None) -> str:
    """Return the data's digest. Format 1 spelt missing text however pandas happened to print it."""
    digest = data.digest()
    if recorded and recorded.data != digest and recorded.data in map(data.digest, GAP_SPELLINGS):
        return recorded.data
    return digest


def without_free_text(old: Result, new: Result | None) -> Result:
    """Hide the text that format 1 kept, which may be a secret and must not reach other files."""
    if old.sketch:
        return old
    shown_today: Mapping[str, str] = new.parameters if new else {}

    def is_safe(name: str, text: str) -> bool:
        from_library = "." in name or name == "class"
        return from_library or bool(PLAIN_SETTING.fullmatch(text)) or shown_today.get(name) == text

    safe = {name: text if is_safe(name, text) else HIDDEN for name, text in old.parameters.items()}
    return old.but(parameters=safe, message="")


def comparable_parameters(old: Result, new: Result) -> dict[str, str]:
    """Return the old parameters. What format 1 spelt out and is now hidden counts as unchanged."""
    parameters = without_free_text(old, new).parameters
    if old.sketch:
        return parameters
    hidden_today = {name: text for name, text in new.parameters.items() if HIDDEN in text}
    return {
        name: text if text == "None" else hidden_today.get(name, text)
        for name, text in parameters.items()
    }
