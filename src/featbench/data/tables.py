"""A user's table as a source of rows: from a file, from a function, or given in Python."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core import frames, privacy
from ..core.case import SHARED, Case, Source
from ..core.errors import BadInput, Unavailable, require_known
from ..core.imports import resolve
from ..core.split import Split
from . import folds
from .checks import checked_table, classes_of
from .folds import Folds

DATE_AS_TEXT = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d.*)?")


@dataclass
class Rows:
    """A table in memory. `divide` runs only once a model needs folds."""

    X: Any
    y: Any
    divide: Callable[["Rows"], Folds]
    first_test_row: int = 0  # where a fixed test file starts
    keys: Any = None  # each row's time or group

    @cached_property
    def classes(self) -> Any:
        return classes_of(self.y)

    @cached_property
    def spread(self) -> float | None:
        return float(self.y.astype(float).std()) if self.y.dtype.kind in "biuf" else None

    @cached_property
    def folds(self) -> Folds:
        return self.divide(self)

    @cached_property
    def blocks(self) -> Folds:
        return folds.unfitted(self.y, self.classes, self.first_test_row)

    @cached_property
    def digests(self) -> tuple[str, dict[str, str]]:
        """The target's, which says that these are the same rows, and each column's."""
        columns = {name: frames.plain(self.X[at]) for name, at in frames.labels(self.X).items()}
        parts = sorted((columns or {"X": self.X}).items(), key=lambda part: part[0])
        digests = {name: frames.digest(frames.as_bytes(part))[:8] for name, part in parts}
        return frames.digest(frames.as_bytes(self.y)), digests

    def select(self, train: Any, test: Any, **more: Any) -> Split:
        X, X_test = frames.take(self.X, train), frames.take(self.X, test)
        return Split(
            X, self.y[train], X_test, self.y[test], None, self.spread, None, self.classes, **more
        )


def date_columns(X: Any) -> list[str]:
    def holds_dates(values: Any) -> bool:
        known = values[~frames.is_missing(values)]
        written = (
            values.dtype.kind == "O" and len(known) and all(map(DATE_AS_TEXT.fullmatch, known))
        )
        return bool(values.dtype.kind == "M" or written)

    head = frames.take(X, np.arange(min(200, frames.row_count(X))))
    names = [
        name for name, at in frames.labels(head).items() if holds_dates(frames.plain(head[at]))
    ]
    return names + ["its index"] * (frames.is_pandas(X) and X.index.dtype.kind == "M")


class Folded(Source):
    @property
    def own(self) -> bool:
        return True

    def rows(self) -> Rows:
        raise NotImplementedError

    def private(self) -> Any:
        try:
            return self.rows().X, self.rows().y
        except BadInput:
            return ()

    def split(self, case: Case) -> Split:
        rows = self.rows()
        if case.rows:
            return self._sample(rows, case)
        divided = rows.blocks if case.model.fitted else rows.folds
        train, test = divided.parts[case.seed % len(divided.parts)]
        target, columns = rows.digests
        facts = {
            "data": frames.digest(target.encode() + test.astype("<i4").tobytes()),
            "split": f"{len(rows.y):,} rows, {divided.about}",
            "folds": len(divided.parts),
            "columns": columns,
            "tested": test,
        }
        return rows.select(train, test, facts=facts)

    def _sample(self, rows: Rows, case: Case) -> Split:
        """A seeded sample, of which a third at most is held out."""
        if not case.expected_data:  # so that a table with dates is not shuffled unasked
            _ = rows.folds
        count = min(len(rows.y), case.rows + case.test_rows)
        chosen = np.random.default_rng(case.seed).choice(len(rows.y), count, False)
        test, train = np.split(chosen, [min(case.test_rows, count // 3)])
        return rows.select(train[: case.rows], test)


@dataclass(frozen=True)
class Table(Folded):
    """A table named in the settings. Each process loads it once."""

    name: str
    make: str = ""
    file: Path | None = None
    target: str = ""
    time: str = ""
    group: str = ""
    test: Path | None = None
    shuffle: bool = False
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    run: str = field(default_factory=lambda: uuid.uuid4().hex)  # a later run reads it afresh

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.file, self.test) if path]

    @property
    def ordered(self) -> bool:
        """Whether sampling its rows at random would leak."""
        return bool(self.time or self.group or self.test)

    def rows(self) -> Rows:
        if isinstance(loaded := _loaded(self), BadInput):
            raise loaded
        return loaded

    def load(self) -> Rows:
        X, y, training = self._from_file() if self.file else (*self._from_function(), 0)
        X, y = checked_table(f"table {self.name}", X, y)
        labels = frames.labels(X)
        if self.target in self.drop:
            raise BadInput(
                f"table {self.name}: {self.target!r} is its target, and cannot be dropped"
            )
        require_known("column", filter(None, [self.time, self.group, *self.drop]), labels)
        keys = X[labels[self.time or self.group]] if self.time or self.group else None
        if self.drop and frames.is_frame(X):
            X = X[[label for name, label in labels.items() if name not in self.drop]]
        return Rows(X, y, lambda rows: self._divide(rows, keys), training, keys)

    def _divide(self, rows: Rows, keys: Any) -> Folds:
        if self.test:
            return folds.fixed(rows.first_test_row, len(rows.y))
        if self.time:
            return folds.forward(keys, self.time)
        if self.group:
            return folds.grouped(keys, self.group)
        if not self.shuffle and (dates := date_columns(rows.X)):
            raise BadInput(
                f"table {self.name} has dates in {dates[0]}, and shuffling them could leak the "
                f'future. Name its split in [tool.featbench]: time = "{dates[0]}", group = COLUMN, '
                'or split = "shuffle" (suggest: --time, --group or --split)'
            )
        return folds.shuffled(rows.y, rows.classes)

    def _from_function(self) -> tuple[Any, Any]:
        load = resolve(self.make)
        loaded = load() if callable(load) else None
        if self.target and frames.is_frame(loaded):
            return _without_target(loaded, self.target)
        if not isinstance(loaded, tuple | list) or len(loaded) != 2:
            raise BadInput(f"table {self.name}: {self.make} should be a function that returns X, y")
        return loaded[0], loaded[1]

    def _from_file(self) -> tuple[Any, Any, int]:
        from . import reading

        table, training = reading.joined(self.files, self.text)
        X, y = _without_target(table, self.target)
        return reading.for_models(X), y.to_numpy(), training


def _without_target(table: Any, target: str) -> tuple[Any, Any]:
    labels = frames.labels(table)
    if all(re.fullmatch(r"[-+.\d]+", name) for name in list(labels)[-2:]) and target not in labels:
        raise BadInput(f"no column named {target!r}: the first line should name the columns")
    require_known("column", [target], labels)
    return table[[label for name, label in labels.items() if name != target]], table[labels[target]]


@lru_cache(maxsize=2)
def _loaded(table: Table) -> Rows | BadInput:
    """A failure is kept too, so that a slow loader fails once."""
    try:
        return table.load()
    except BadInput as error:
        return error
    except Exception as error:
        cause = privacy.explained(error, (), ())["message"]
        return Unavailable(f"table {table.name} could not be loaded: {cause}")


@dataclass(frozen=True)
class Given(Folded):
    """Rows that the runner has handed to each of its workers."""

    token: str

    def rows(self) -> Rows:
        rows: Rows = SHARED[self.token]
        return rows


def given(
    label: str, X: Any, y: Any, cv: Any, groups: Any, seed: int = 0, repeats: int = 0
) -> Rows:
    """A table from a Python call, with `cv` and `groups` as scikit-learn takes them."""
    X, y = checked_table(label, X, y)
    if groups is not None and len(groups) != len(y):
        raise BadInput(f"{label}: groups has {len(groups):,} values for {len(y):,} rows")
    if cv is not None and not (isinstance(cv, str) and cv == "shuffle"):
        divided = folds.from_splitter(cv, X, y, classes_of(y), groups, seed)
    elif groups is not None:
        divided = folds.grouped(groups, "the groups", seed)
    else:
        divided = folds.shuffled(y, classes_of(y), seed, repeats)
    return Rows(X, y, lambda rows: divided)
