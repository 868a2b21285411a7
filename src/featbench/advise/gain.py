"""`featbench.gain`: which candidate features help which models on a user's own table."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from .errors import BadInput, require_between
from .execution import pickling
from .execution.executors import Inline, Local
from .execution.worker import Limits
from .judge.paired import NEGLIGIBLE, estimate
from .measure.case import MAX_SEED, Case
from .measure.folds import Candidate, Fold, Folded, problem_with
from .measure.split import checked_table
from .models import own
from .report.document import Table, as_html, as_text
from .report.wording import listed, number
from .store.results import Result

ALL = "all together"
MAX_FOLDS = 200
MAX_CANDIDATES = 1_000


@dataclass(frozen=True)
class Gain:
    """`change`, `low` and `high` are fractions of `rmse`, the error without any candidate."""

    model: str
    candidate: str
    verdict: str  # "build it", "no gain", "harmful" or "not measured"
    note: str = ""
    rmse: float = math.nan
    change: float = math.nan
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True, repr=False)
class Gains:
    """Look one up as `gains[model, candidate]`. `pandas.DataFrame(gains.rows)` works too."""

    rows: list[Gain]

    def __getitem__(self, key: tuple[str, str]) -> Gain:
        rows = {(row.model, row.candidate): row for row in self.rows}
        if key not in rows:
            raise KeyError(f"{key!r} should be one of {listed(map(repr, rows))}")
        return rows[key]

    def __iter__(self) -> Any:
        return iter(self.rows)

    def _table(self) -> list[Table]:
        header = ["model", "candidate", "RMSE without", "change", "95% interval", "verdict", "note"]
        rows = [[row.model, row.candidate, *_figures(row), row.verdict, row.note] for row in self]
        width = len(header) - (not any(row.note for row in self))
        return [Table(header[:width], [row[:width] for row in rows])]

    def __repr__(self) -> str:
        return as_text(self._table())

    def _repr_html_(self) -> str:
        return as_html(self._table(), whole_page=False)


def _figures(row: Gain) -> list[str]:
    if math.isnan(row.change):
        return ["", "", ""]
    return [number(row.rmse), f"{row.change:+.1%}", f"{row.low:+.1%} to {row.high:+.1%}"]


def gain(
    estimators: Any,
    X: Any,
    y: Any,
    candidates: Mapping[str, Candidate],
    *,
    cv: Any = None,
    groups: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = 3_600,
) -> Gains:
    """The change in each estimator's cross-validated RMSE from each candidate, and from them all.

    `estimators` is one estimator, a list, or a mapping from names. Each candidate takes rows of
    `X` and returns one number per row. `cv` is a number of folds or any scikit-learn splitter; the
    default is 5 folds repeated 3 times, or 5 folds that keep `groups` whole. `jobs=0` fits in this
    process. `timeout` is the limit in seconds for one fit.
    """
    models = own.from_objects(estimators)
    X, y = checked_table("gain", X, y)
    if not isinstance(candidates, Mapping) or not all(map(callable, candidates.values())):
        raise BadInput("candidates should map each name to a function of X")
    require_between("the number of candidates", len(candidates), 1, MAX_CANDIDATES)
    require_between("the seed", seed, 0, MAX_SEED - MAX_FOLDS)
    if ALL in candidates:
        raise BadInput(f"the name {ALL!r} is already taken; give your candidate another")
    folds = _folds(X, y, cv, groups, seed)
    problems = {name: problem_with(name, candidate, X, y) for name, candidate in candidates.items()}
    usable = {name: candidates[name] for name in candidates if not problems[name]}
    trials = {name: (name,) for name in usable} | ({ALL: tuple(usable)} if usable else {})
    distinct = list(dict.fromkeys([*trials.values(), ()])) if usable else []
    workers = None if jobs == -1 else jobs  # as in scikit-learn

    with (
        tempfile.TemporaryDirectory(prefix="featbench-") as folder,
        closing(Inline() if jobs == 0 else Local(workers, Limits(timeout))) as executor,
    ):
        file = Path(folder, "table.pickle")
        file.write_bytes(pickling.dumps(Folded(X, y, folds, usable)))
        futures = {
            (model.name, names): [
                executor.submit(
                    Case("gain", "table", Fold(file, i, names), model, len(y), seed + i)
                )
                for i in range(len(folds))
            ]
            for model, names in product(models, distinct)
        }
        found = {key: [future.result() for future in futures[key]] for key in futures}

    overlap = fmean(len(test) / len(train) for train, test in folds)
    return Gains(
        [
            Gain(model, name, "not measured", problems[name])
            if problems.get(name)
            else _judged(
                model, name, found[model, ()], found[model, trials[name]], y.std(), overlap
            )
            for model in (model.name for model in models)
            for name in dict.fromkeys([*candidates, *trials])
        ]
    )


def _folds(X: Any, y: Any, cv: Any, groups: Any, seed: int) -> list[tuple[Any, Any]]:
    from sklearn.model_selection import GroupKFold, RepeatedKFold, check_cv

    try:
        if cv is None or isinstance(cv, int):
            count, repeats = (5, 3) if cv is None else (cv, 1)
            plain = RepeatedKFold(n_splits=count, n_repeats=repeats, random_state=seed)
            cv = plain if groups is None else GroupKFold(count)
        splits = islice(check_cv(cv).split(X, y, groups), MAX_FOLDS + 1)
        rows = np.arange(len(y))
        folds = [(rows[train], rows[test]) for train, test in splits]
    except (ValueError, IndexError) as error:
        raise BadInput(f"the table cannot be split: {error}") from None
    if not 2 <= len(folds) <= MAX_FOLDS:
        raise BadInput(f"cv should give from 2 to {MAX_FOLDS} folds")
    labels = rows if groups is None else np.unique(np.asarray(groups, str), return_inverse=True)[1]
    for train, test in folds:
        if not len(train) or not len(test):
            raise BadInput("cv gives a fold with no training rows or no test rows")
        if np.isin(labels[test], labels[train]).any():
            shared = "row" if groups is None else "group"
            raise BadInput(f"cv puts the same {shared} in training and test rows, which leaks")
    return folds


def _judged(
    model: str,
    name: str,
    without: Sequence[Result],
    supplied: Sequence[Result],
    spread: float,
    overlap: float,
) -> Gain:
    for results, when in ((without, "without any candidate"), (supplied, "with it")):
        if failed := next((result for result in results if not result.measured), None):
            return Gain(model, name, "not measured", f"{when}: {failed.message}")
    pairs = list(zip(without, supplied, strict=True))
    error = fmean(result.score for result in without)
    found = estimate([new.score - old.score for old, new in pairs], overlap)
    verdict = "no gain"
    if abs(found.mean) >= NEGLIGIBLE and found.p < 0.05:
        verdict = "build it" if found.mean < 0 else "harmful"
    ignored = all(old.predictions == new.predictions for old, new in pairs)
    note = "the predictions did not change: does the model see the new column?" * ignored
    change, low, high = (x / max(error, NEGLIGIBLE) for x in (found.mean, found.low, found.high))
    return Gain(model, name, verdict, note, float(error * spread), change, low, high)
