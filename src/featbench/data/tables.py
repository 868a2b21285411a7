"""A table that the settings name: a file, or a function that loads one."""

import re
import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from ..comparison.splits import SplitRule
from ..core import frames, privacy, usage
from ..core.case import Case
from ..core.errors import BadInput, Unavailable, require_known
from ..core.imports import resolve
from ..core.split import Split
from ..core.types import Floats, Frame, Inputs, Series, Vector
from .checks import checked_table
from .matching import Match, match
from .recording import require_unique
from .rows import Rows, TableSource, checked_weights, named_slice
from .table_facts import with_table_facts

AnyFrame = TypeVar("AnyFrame", bound=Frame)

_matches: dict[tuple["Table", bytes, bool], Match] = {}  # the latest, by table and record


@dataclass(frozen=True)
class Table(TableSource):
    """A table as the settings describe it. Each process loads it once."""

    name: str
    make: str = ""
    file: Path | None = None
    target: str = ""
    time: str = ""
    group: str = ""
    test: Path | None = None
    since: str = ""
    held_out: bool = False
    key: tuple[str, ...] = ()
    shuffle: bool = False
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    weight: str = ""
    scored_by: str | None = None  # the column that weights the scores, where it is not `weight`
    slices: tuple[tuple[str, str], ...] = ()  # each one's name and condition
    run: str = field(default_factory=lambda: uuid.uuid4().hex)  # a later run reads it afresh

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.file, self.test) if path]

    @property
    def must_stay_whole(self) -> bool:
        """Whether a random sample of its rows would leak, or would lose its slices."""
        return bool(self.time or self.group or self.test or self.slices)

    def rows(self) -> Rows:
        if isinstance(loaded := _loaded(self), BadInput):
            raise loaded
        return loaded

    def match_for(self, case: Case) -> Match:
        """Find the rows that the case's recorded result was measured on."""
        rows, record = self.rows(), case.recorded.table_record if case.recorded else None
        if record is None:
            return Match(rows, np.empty(0, int))
        if (place := (self, msgspec.json.encode(record), case.model.fitted)) not in _matches:
            _matches.clear()  # each holds a copy of the table
            _matches[place] = match(rows, record, case.model.fitted)
        return _matches[place]

    def rows_for(self, case: Case) -> Rows:
        return self.match_for(case).shared

    def split(self, case: Case) -> Split:
        data = super().split(case)
        return data if case.rows else with_table_facts(data, case, self.match_for(case))

    def load(self) -> Rows:
        """Read and check the table. The model gets every column but its weight and `drop`."""
        inputs, target, first_test_row = self._from_file() if self.file else self._from_function()
        X, y = checked_table(f"table {self.name}", inputs, target)
        labels, hidden = frames.labels(X), {*self.drop, self.weight} - {""}
        if self.target in hidden:
            role = "its weight" if self.target == self.weight else "dropped"
            raise BadInput(
                f"table {self.name}: {self.target!r} is its target, and cannot be {role}"
            )
        named = frames.with_index(X)
        wanted = [self.time, self.group, *self.key, *sorted(hidden)]
        require_known("column", filter(None, wanted), named)
        rule = SplitRule(
            first_test_row,
            times=named[self.time] if self.time else None,
            groups=named[self.group] if self.group else None,
            since=self.since,
            held_out=self.held_out,
            shuffle=self.shuffle,
            column=self.time or self.group,
            advice='name its split in [tool.featbench]: time = "{}", group = COLUMN, or split = '
            '"shuffle" (suggest: --time, --group or --split)',
            table=f"table {self.name}",
        )
        fit_weights = self._weights(X, self.weight)
        weights = fit_weights if self.scored_by is None else self._weights(X, self.scored_by)
        target_column = {self.target: y} if self.target else {}
        slices = {name: named_slice(name, rows, X, target_column) for name, rows in self.slices}
        keys = tuple(frames.plain(named[name]) for name in self.key)
        if hidden:
            kept = [label for name, label in labels.items() if name not in hidden]
            X = X[kept] if frames.is_frame(X) else np.column_stack([X[at] for at in kept])
        rows = Rows(X, y, rule, weights, fit_weights, slices, keys)
        if keys:
            require_unique(f"table {self.name}: its key {', '.join(self.key)}", keys, rows.parts)
        return rows

    def _weights(self, X: Inputs, name: str) -> Floats | None:
        if not name:
            return None
        require_known("column", [name], frames.with_index(X))
        column = frames.plain(frames.with_index(X)[name])
        return checked_weights(f"table {self.name}: {name}", column, len(column))

    def _from_function(self) -> tuple[Inputs, Vector, int]:
        load = resolve(self.make)
        loaded = load() if callable(load) else None
        if self.target and frames.is_frame(loaded):
            return *_without_target(loaded, self.target), 0
        if not isinstance(loaded, tuple | list) or len(loaded) != 2:
            raise BadInput(f"table {self.name}: {self.make} should be a function that returns X, y")
        return loaded[0], loaded[1], 0

    def _from_file(self) -> tuple[Inputs, Vector, int]:
        from . import reading

        table, first_test_row = reading.read(self.files, self.text, self.target)
        X, y = _without_target(table, self.target)
        return X, y.to_numpy(), first_test_row


def _without_target(table: AnyFrame, target: str) -> tuple[AnyFrame, Series]:
    labels = frames.labels(table)
    if all(re.fullmatch(r"[-+.\d]+", name) for name in list(labels)[-2:]) and target not in labels:
        raise BadInput(f"no column named {target!r}: the first line should name the columns")
    require_known("column", [target], labels)
    return table[[label for name, label in labels.items() if name != target]], table[labels[target]]


@lru_cache(maxsize=2)
def _loaded(table: Table) -> Rows | BadInput:
    """Load a table once. A failure is kept too, so that a slow loader fails only once."""
    try:
        with usage.charged_to(usage.Owner("data", table.name)):
            return table.load()
    except BadInput as error:
        return error
    except Exception as error:
        cause = privacy.explained(error, (), ())["message"]
        return Unavailable(f"table {table.name} could not be loaded: {cause}")
