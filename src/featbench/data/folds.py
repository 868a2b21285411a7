"""Dividing a table's rows into folds.

scikit-learn is under test, and its splitters have changed between releases. A baseline needs the
same rows every time, so the built-in splits use numpy's frozen RandomState instead.
"""

from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from ..core import frames
from ..core.errors import BadInput

FOLDS = 5
MAX_FOLDS = 200
MOST_STRATA = 20
ROWS_TO_SCORE, MOST_REPEATS = 6_000, 3  # a small table is split several times over
BLOCK_ROWS, MOST_BLOCKS = 100, 20


@dataclass(frozen=True)
class Folds:
    about: str
    parts: list[tuple[Any, Any]]  # training rows and test rows


def _dealt(order: Any, count: int = FOLDS) -> Any:
    """Each place's fold, when they are dealt out in this order."""
    folds = np.empty(len(order), np.int32)
    folds[order] = np.arange(len(order)) % count
    return folds


def _parts(folds: Any) -> list[tuple[Any, Any]]:
    rows = np.arange(len(folds), dtype=np.int32)
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]


def _repeated(about: str, rows: int, assign: Any, seed: int, repeats: int = 0) -> Folds:
    repeats = repeats or int(np.clip(ROWS_TO_SCORE // rows, 1, MOST_REPEATS))
    rng = np.random.RandomState(seed)
    parts = [part for _ in range(repeats) for part in _parts(assign(rng))]
    return Folds(about + f", {repeats} times over" * (repeats > 1), parts)


def _strata(y: Any, classes: Any) -> Any:
    few = classes is not None and (len(classes) <= MOST_STRATA or y.dtype.kind == "O")
    return frames.coded(y)[1] if few else None


def _shuffled_order(rows: int, strata: Any, rng: Any) -> Any:
    order = rng.permutation(rows)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def shuffled_order(y: Any, classes: Any, rng: Any) -> Any:
    """The rows at random, but class by class, so that dealing them out stratifies."""
    return _shuffled_order(len(y), _strata(y, classes), rng)


def shuffled(y: Any, classes: Any, seed: int = 0, repeats: int = 0) -> Folds:
    strata = _strata(y, classes)
    about = f"{FOLDS} {'shuffled' if strata is None else 'stratified'} folds"
    return _repeated(
        about, len(y), lambda rng: _dealt(_shuffled_order(len(y), strata, rng)), seed, repeats
    )


def grouped(groups: Any, name: str, seed: int = 0) -> Folds:
    levels, codes = frames.coded(frames.plain(groups))
    if (codes < 0).any() or len(levels) < FOLDS:
        raise BadInput(f"{name} should have no missing values and at least {FOLDS} groups")
    sizes = -np.bincount(codes)
    about = f"{FOLDS} folds that keep each of {name} whole"
    return _repeated(
        about, len(codes), lambda rng: _dealt(_shuffled_order(len(sizes), sizes, rng))[codes], seed
    )


def forward(times: Any, name: str) -> Folds:
    """Each fold trains on all that came before it. The latest is first, as it sees every row."""
    times = frames.plain(times)
    if times.dtype.kind == "O":
        try:
            times = np.array([time and time.removesuffix("Z") for time in times], "M8[us]")
        except ValueError:
            raise BadInput(f"{name} should hold numbers, or dates like 2024-01-31") from None
    if frames.is_missing(times).any():
        raise BadInput(f"{name} is missing in some rows, so they cannot be put in order")
    order = np.argsort(times, kind="stable").astype(np.int32)
    ordered = times[order]
    starts = ordered.searchsorted(ordered[np.arange(1, FOLDS + 1) * len(order) // (FOLDS + 1)])
    edges = sorted({*starts.tolist(), len(order)} - {0})
    if len(edges) < 4:
        raise BadInput(f"{name} has too few distinct values to split by")
    parts = [(order[:start], order[start:end]) for start, end in pairwise(edges)]
    return Folds(f"{len(parts)} folds, forward in {name}", parts[::-1])


def fixed(training: int, rows: int) -> Folds:
    """The later fits leave a few rows out, or an unseeded model would look free of chance."""
    train, test = np.arange(training), np.arange(training, rows)
    rng, few = np.random.RandomState(0), max(1, training // 200)
    others = [np.delete(train, rng.choice(training, few, False)) for _ in range(FOLDS - 1)]
    about = f"{FOLDS} fits scored on the {len(test):,} rows of the test file"
    return Folds(about, [(part, test) for part in (train, *others)])


def unfitted(y: Any, classes: Any, first: int) -> Folds:
    """Blocks of the rows from `first` on, for a model that arrives fitted."""
    rows = len(y) - first
    count = int(np.clip(rows // BLOCK_ROWS, FOLDS, MOST_BLOCKS))
    blocks = _dealt(
        _shuffled_order(rows, _strata(y[first:], classes), np.random.RandomState(0)), count
    )
    about = f"{'its test file ' * bool(first)}scored in {count} blocks, without fitting"
    return Folds(about, [(test[:0], test + first) for _, test in _parts(blocks)])


def from_splitter(
    cv: Any, X: Any, y: Any, classes: Any, groups: Any, seed: int, fewest: int = 2
) -> Folds:
    """`cv` is a number of folds, a scikit-learn splitter, or pairs of row numbers."""
    from sklearn import model_selection

    rows = np.arange(len(y), dtype=np.int32)
    try:
        if isinstance(cv, int):
            plain = (
                model_selection.KFold
                if _strata(y, classes) is None
                else model_selection.StratifiedKFold
            )
            cv = (
                plain(cv, shuffle=True, random_state=seed)
                if groups is None
                else model_selection.GroupKFold(cv)
            )
        splits = islice(model_selection.check_cv(cv).split(X, y, groups), MAX_FOLDS + 1)
        parts = [(rows[train], rows[test]) for train, test in splits]
    except (ValueError, IndexError, TypeError) as error:
        raise BadInput(f"the table cannot be split: {error}") from None
    if not fewest <= len(parts) <= MAX_FOLDS:
        raise BadInput(f"cv should give from {fewest} to {MAX_FOLDS} folds")
    owners = rows if groups is None else frames.coded(frames.plain(groups))[1]
    for train, test in parts:
        if not len(train) or not len(test):
            raise BadInput("cv gives a fold with no training rows or no test rows")
        if np.isin(owners[test], owners[train]).any():
            shared = "row" if groups is None else "group"
            raise BadInput(f"cv puts the same {shared} in training and test rows, which leaks")
    return Folds(f"{len(parts)} folds of {type(cv).__name__}", parts)
