"""Which rows a search keeps back for its proof."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..core import frames
from ..core.errors import BadInput
from ..data import folds
from ..data.tables import Rows, Table, date_columns

HELD_OUT = 4  # one row in this many


class Division(NamedTuple):
    about: str
    choosing: Any
    proving: Any
    units: Any  # a number for each row: those with the same, or near ones, may move together


def held_out(rows: Rows, cv: Any, groups: Any, seed: int) -> Division:
    """With `cv` and `groups` as scikit-learn takes them. Dates are not shuffled unasked."""
    shuffle = isinstance(cv, str) and cv == "shuffle"
    if cv is None and groups is None:
        labels = frames.labels(rows.X)
        for name in date_columns(rows.X):
            with suppress(BadInput):  # a date with gaps is no timeline
                return _latest(rows.X[labels[name]] if name in labels else rows.X.index, name)
    if groups is not None and len(groups) != len(rows.y):
        raise BadInput(f"groups has {len(groups):,} values for {len(rows.y):,} rows")
    if (cv is None or shuffle) and groups is None:
        order = folds.shuffled_order(rows.y, rows.classes, np.random.RandomState(seed))
        proving = np.arange(len(order)) % HELD_OUT == HELD_OUT - 1
        return Division(
            "shuffled",
            order[~proving],
            order[proving],
            np.random.RandomState(seed).permutation(order),
        )
    divided = folds.from_splitter(
        HELD_OUT if cv is None or shuffle else cv,
        rows.X,
        rows.y,
        rows.classes,
        groups,
        seed,
        fewest=1,
    )
    choosing, proving = max(divided.parts[::-1], key=lambda part: len(part[0]))
    units = np.arange(len(rows.y)) if groups is None else frames.coded(frames.plain(groups))[1]
    return Division("by cv" if groups is None else "whole groups", choosing, proving, units)


def held_out_of_table(table: Table, rows: Rows, seed: int) -> Division:
    _ = rows.folds  # which refuses to shuffle dates unasked
    if table.test:
        every = np.arange(len(rows.y))
        return Division("the test file", *np.split(every, [rows.first_test_row]), every)  # type: ignore[call-arg]
    if table.time:
        return _latest(rows.keys, table.time)
    return held_out(rows, "shuffle", rows.keys, seed)


def _latest(times: Any, name: str) -> Division:
    (choosing, last), (earlier, before), *_ = folds.forward(times, name).parts
    order = np.concatenate([choosing, last])
    return Division(
        f"the latest by {name}", earlier, np.concatenate([before, last]), order.argsort()
    )
