"""A fit on chosen rows of a table, whose test rows may have faults put in or taken out."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...core.case import Case, Source
from ...core.split import Split
from ...core.swapping import with_swapped_cells
from ...core.types import Array, Inputs, Integers
from ...data.tables import Table

# The trials, named after the rows that they train on. The earlier rows end some stretches ago.
TODAY, EARLIER, WITH_ADDED = "old rows", "earlier rows", "earlier and added rows"


class Batch(NamedTuple):
    """Rows to predict, in which one column may take its cells from other rows."""

    rows: Integers
    column: str = ""
    donors: Integers | None = None


@dataclass(eq=False)
class Trial(Source):
    """One fit on chosen rows of a table, which is scored on several batches at once."""

    table: Table
    train: Integers
    batches: list[Batch] = field(default_factory=list)

    @property
    def own(self) -> bool:
        return True

    def private(self) -> tuple[Inputs, Array] | tuple[()]:
        return self.table.private()

    def add(self, batch: Batch) -> Integers:
        """Add a batch, and return the positions that its predictions will have."""
        start = sum(len(earlier.rows) for earlier in self.batches)
        self.batches.append(batch)
        return np.arange(start, start + len(batch.rows))

    def split(self, case: Case) -> Split:
        rows, test = self.table.rows(), np.concatenate([batch.rows for batch in self.batches])
        donors: dict[str, Integers] = defaultdict(test.copy)
        start = 0
        for batch in self.batches:
            if batch.donors is not None:
                donors[batch.column][start : start + len(batch.rows)] = batch.donors
            start += len(batch.rows)
        data = rows.select(self.train, test, data="trial")
        return replace(data, X_test=with_swapped_cells(rows.X, test, donors))
