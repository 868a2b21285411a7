"""What `featbench.gain` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..report.document import Table, as_html, as_text
from ..report.wording import listed, number, percent


@dataclass(frozen=True)
class Gain:
    """What one candidate does for one model.

    Attributes
    ----------
    model, candidate : str
        Their names.
    verdict : str
        "build it", "harmful", "no gain", "inconclusive", "not seen" or "not measured".
    note : str
        Why it was not seen or not measured.
    rmse : float
        A regressor's RMSE without any candidate.
    change, low, high : float
        The relative change in loss, and its 95% interval. -0.1 is a tenth better.
    metric : str
        The metric's name.
    score : float
        Its value without any candidate.
    """

    model: str
    candidate: str
    verdict: str
    note: str = ""
    rmse: float = math.nan
    change: float = math.nan
    low: float = math.nan
    high: float = math.nan
    metric: str = ""
    score: float = math.nan


@dataclass(frozen=True, repr=False)
class Gains:
    """A `Gain` for each model and candidate. It prints as a table.

    Look one up as `gains[model, candidate]`. `pandas.DataFrame(gains.rows)` works too.
    """

    rows: list[Gain]

    def __getitem__(self, key: tuple[str, str]) -> Gain:
        rows = {(row.model, row.candidate): row for row in self.rows}
        if key not in rows:
            raise KeyError(f"{key!r} should be one of {listed(map(repr, rows))}")
        return rows[key]

    def __iter__(self) -> Iterator[Gain]:
        return iter(self.rows)

    def __repr__(self) -> str:
        return as_text([self._table()])

    def _repr_html_(self) -> str:
        return as_html([self._table()], whole_page=False)

    def _table(self) -> Table:
        header = ["model", "candidate", "without", "change", "95% interval", "verdict", "note"]
        rows = [[row.model, row.candidate, *_figures(row), row.verdict, row.note] for row in self]
        width = len(header) if any(row.note for row in self) else len(header) - 1
        return Table(header[:width], [row[:width] for row in rows])


def _figures(row: Gain) -> list[str]:
    if math.isnan(row.change):
        return ["", "", ""]
    ends = f"{percent(row.low)} to {percent(row.high)}"
    return [f"{row.metric} {number(row.score)}", percent(row.change), ends]
