"""`featbench.gain`: which candidate features help which models on a user's own table."""

import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from ..core import frames
from ..core.case import MAX_SEED, Case
from ..core.errors import BadInput, require_between
from ..core.model import Model
from ..core.result import Result, by_case
from ..data import tables
from ..models import own
from ..report.document import Table, as_html, as_text
from ..report.wording import listed, number, percent
from ..run.progress import Progress
from ..run.runner import Runner, Workers, on_seeds
from ..stats.paired import Pairs, holm
from .candidates.checks import problem_with
from .candidates.columns import is_transformer
from .candidates.source import TARGET_PROBE, WithCandidates
from .formulas.parsing import parse

ALL = "all together"
MAX_CANDIDATES = 1_000
REPEATS = 3
ERROR_RATE = 0.05
WORTHWHILE = 0.02
NOT_SEEN = 'the model never sees the new column; a pipeline needs remainder="passthrough"'


@dataclass(frozen=True)
class Gain:
    """`change`, `low` and `high` are fractions of `score`, and negative where the model gains."""

    model: str
    candidate: str
    verdict: str  # "build it", "no gain", "inconclusive", "harmful", "not seen" or "not measured"
    note: str = ""
    rmse: float = math.nan
    change: float = math.nan
    low: float = math.nan
    high: float = math.nan
    metric: str = ""
    score: float = math.nan  # without any candidate


@dataclass(frozen=True, repr=False)
class Gains:
    """Look one up as `gains[model, candidate]`. `pandas.DataFrame(gains.rows)` works too."""

    rows: list[Gain]

    def __getitem__(self, key: tuple[str, str]) -> Gain:
        rows = {(row.model, row.candidate): row for row in self.rows}
        if key not in rows:
            raise KeyError(f"{key!r} should be one of {listed(map(repr, rows))}")
        return rows[key]

    def __iter__(self) -> Iterator[Gain]:
        return iter(self.rows)

    def _table(self) -> list[Table]:
        header = ["model", "candidate", "without", "change", "95% interval", "verdict", "note"]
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
    return [
        f"{row.metric} {number(row.score)}",
        percent(row.change),
        f"{percent(row.low)} to {percent(row.high)}",
    ]


def gain(
    estimators: Any,
    X: Any,
    y: Any,
    candidates: Mapping[str, Any] | Iterable[str],
    *,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = 3_600,
) -> Gains:
    """The change in each estimator's cross-validated loss from each candidate, and from them all.

    `estimators` is one estimator, a list, or a mapping from names. A candidate is a formula, a
    function of rows of `X`, or a transformer. `cv` is a number of folds or a scikit-learn splitter.
    `jobs=0` fits in this process, and `timeout` is the limit in seconds for one fit.

        featbench.gain(Ridge(), X, y, ["water / cement", "log(age)"])
    """
    models = own.from_objects(estimators, metric=scoring)
    require_between("the seed", seed, 0, MAX_SEED)
    rows = tables.given("gain", X, y, cv, groups, seed, REPEATS)
    if not frames.labels(rows.X):
        raise BadInput("gain: X is sparse or text, and should be an array or a DataFrame")
    offered = _offered(candidates, rows.X)
    problems = {name: problem_with(name, candidate, rows) for name, candidate in offered.items()}
    usable = {name: offered[name] for name in offered if not problems[name]}
    trials = {name: (name,) for name in usable} | ({ALL: tuple(usable)} if usable else {})
    token, parts = uuid.uuid4().hex, rows.folds.parts

    def case(model: Model, names: tuple[str, ...]) -> Case:
        return Case("gain", repr(names), WithCandidates(token, names), model)

    shared = {token: rows, f"{token} candidates": usable}
    overlap = fmean(len(test) / len(train) for train, test in parts)
    judged: dict[tuple[str, tuple[str, ...]], Gain] = {}
    chances: dict[tuple[str, tuple[str, ...]], float] = {}
    with Runner(Workers(jobs, timeout, progress=Progress.on_stderr()), shared=shared) as runner:
        sets = list(dict.fromkeys(trials.values()))
        cases = [case(model, names) for model in models for names in [(), *sets] if sets]
        found = by_case(on_seeds(cases, list(range(len(parts))), runner))
        for model in models:
            sees = None
            for names in sets:
                without, supplied = (found[case(model, given).key] for given in ((), names))
                judged[model.name, names], chance = _judged(model.name, without, supplied, overlap)
                chances |= {} if chance is None else {(model.name, names): chance}
                if chance is not None and all(map(Result.predicts_as, without, supplied)):
                    sees = sees or next(runner.run([case(model, (TARGET_PROBE,))]))
                    if sees.predicts_as(without[0]):
                        note = NOT_SEEN
                        judged[model.name, names] = replace(
                            judged[model.name, names], verdict="not seen", note=note
                        )
    for place in holm(chances, ERROR_RATE):
        judged[place] = replace(
            judged[place], verdict="build it" if judged[place].change < 0 else "harmful"
        )
    return Gains(
        [
            replace(judged[model.name, trials[name]], candidate=name)
            if name in trials
            else Gain(model.name, name, "not measured", problems[name])
            for model in models
            for name in dict.fromkeys([*offered, *trials])
        ]
    )


def _offered(candidates: Any, X: Any) -> dict[str, Any]:
    if isinstance(candidates, str | list | tuple):
        formulas = [candidates] if isinstance(candidates, str) else candidates
        candidates = {
            text if isinstance(text, str) else own.name_of(text): text for text in formulas
        }
        if len(candidates) < len(formulas):
            raise BadInput("two candidates have the same name; pass a mapping from names")
    if not isinstance(candidates, Mapping) or not all(
        isinstance(c, str) or callable(c) or is_transformer(c) for c in candidates.values()
    ):
        raise BadInput(
            "candidates should map each name to a formula, a function of X, or a transformer"
        )
    require_between("the number of candidates", len(candidates), 1, MAX_CANDIDATES)
    if taken := {ALL, TARGET_PROBE} & candidates.keys():
        raise BadInput(f"the name {min(taken)!r} is already taken; give your candidate another")
    return {str(name): parse(c, X) if isinstance(c, str) else c for name, c in candidates.items()}


def _judged(
    model: str, without: Sequence[Result], supplied: Sequence[Result], overlap: float
) -> tuple[Gain, float | None]:
    """Its verdict unless the change proves sure, and the chance of such a change from nothing."""
    for results, when in ((without, "without any candidate"), (supplied, "with it")):
        if failed := next((result for result in results if not result.measured), None):
            return Gain(model, "", "not measured", f"{when}: {failed.message}"), None
    pairs = Pairs.of(without, supplied)
    found = pairs.paired(overlap)
    change, low, high = pairs.figures(found)
    rmse = fmean(math.nan if result.rmse is None else result.rmse for result in without)
    score = fmean(result.score for result in without) if without[0].metric else rmse
    verdict = "no gain" if low > -WORTHWHILE else "inconclusive"
    row = Gain(model, "", verdict, "", rmse, change, low, high, without[0].metric or "RMSE", score)
    return row, 2 * float(min(found.p(1), found.p(-1)))
