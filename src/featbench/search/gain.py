"""`featbench.gain`: which candidate features help which models on a user's own table."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from ..comparison.decide import Limit, Verdict, decide
from ..comparison.effect import NO_CHANGE, Effect, effect_between
from ..comparison.scores import HeldOut
from ..comparison.splits import SplitRule
from ..core import frames
from ..core.case import MAX_SEED, Case
from ..core.errors import BadInput, require_between
from ..core.metrics import one_metric
from ..core.model import Model
from ..core.result import Result, Scores, by_case
from ..core.types import Columns, CrossValidation, EstimatorLike, Scorer, Vector
from ..data.rows import Rows, given_rows
from ..models import own
from ..report.scores import shown_score
from ..run.progress import Progress
from ..run.runner import Runner, Workers, on_seeds
from .candidates.checks import problem_with
from .candidates.columns import Candidate, is_transformer
from .candidates.source import TARGET_PROBE, WithCandidates
from .families import operations
from .formulas.parsing import parse
from .gains import Gain, Gains

ALL = "all together"
MAX_CANDIDATES = 1_000
WORTHWHILE = 0.02  # "no gain" is said only if the interval rules out a gain of this size
NOT_SEEN = 'the model never sees the new column; a pipeline needs remainder="passthrough"'

Names = tuple[str, ...]  # the candidates that are added in one trial


def gain(
    estimators: EstimatorLike | Sequence[EstimatorLike] | Mapping[str, EstimatorLike],
    X: Columns,
    y: Vector,
    candidates: Mapping[str, str | Candidate] | Sequence[str | Candidate],
    *,
    cv: CrossValidation | None = None,
    groups: Vector | None = None,
    scoring: Scorer | None = None,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = 3_600,
) -> Gains:
    """Measure how each candidate feature, and all together, change each model's loss.

    It uses the folds, the interval and the rule of `compare`.

    Parameters
    ----------
    estimators : estimator, list or dict
        The models, or functions that make them. A dict gives their names.
    X : array or DataFrame
        The inputs. In a formula, an array's columns are x1, x2 and so on.
    y : array-like
        The target.
    candidates : list or dict
        Formulas such as "water / cement", functions of rows of X, or transformers. A dict gives
        their names.
    cv : int, "shuffle", splitter or iterable of splits, optional
        How to divide the rows. The default is 5 shuffled folds, but a table with dates is shuffled
        only with "shuffle".
    groups : array-like, optional
        Each row's group. No group is divided between training and test rows.
    scoring : str or callable, optional
        A scorer's name, a scorer, or a function of the truth and the predictions. The default is
        RMSE, or log loss for classes.
    seed : int, default=0
        Seeds the folds.
    jobs : int, optional
        The number of worker processes; 0 fits in this one. The default is one for each core.
    timeout : float, default=3600
        The limit in seconds for one fit.

    Returns
    -------
    Gains
        `gains[model, candidate]` has the `verdict`, and the `change` with its `low` and `high`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import Ridge
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(1, 9, size=(500, 2))
    >>> y = X[:, 0] / X[:, 1] + rng.normal(0, 0.3, 500)
    >>> gain(Ridge(), X, y, ["x1 / x2"], jobs=0)["Ridge", "x1 / x2"].verdict
    'build it'
    """
    models = [replace(model, metrics=one_metric(scoring)) for model in own.from_objects(estimators)]
    require_between("the seed", seed, 0, MAX_SEED)
    rows = given_rows("gain", X, y, SplitRule.from_cv(cv, groups, seed))
    table = frames.as_columns(rows.X)
    rows.require_splittable()
    offered = _parsed(candidates, table)
    problems = {name: problem_with(name, candidate, rows) for name, candidate in offered.items()}
    usable = {name: offered[name] for name in offered if not problems[name]}
    trials: dict[str, Names] = {name: (name,) for name in usable}
    if usable:
        trials[ALL] = tuple(usable)

    token = uuid.uuid4().hex
    shared = {token: rows, f"{token} candidates": usable}
    workers = Workers(jobs, timeout, progress=Progress.on_stderr())
    with Runner(workers, shared=shared, keeps_workers=True) as runner:
        measured = _Trials(token, rows, runner).run(models, list(dict.fromkeys(trials.values())))
    return Gains(
        [
            replace(measured[model.name, trials[name]], candidate=name)
            if name in trials
            else Gain(model.name, name, "not measured", problems[name])
            for model in models
            for name in dict.fromkeys([*offered, *trials])
        ]
    )


def _parsed(candidates: object, X: Columns) -> dict[str, Candidate]:
    """Name and check the candidates, and parse those that are formulas."""
    if isinstance(candidates, str | list | tuple):
        listed = [candidates] if isinstance(candidates, str) else candidates
        candidates = {c if isinstance(c, str) else own.name_of(c): c for c in listed}
        if len(candidates) < len(listed):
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
    return {
        str(name): parse(c, X, operations()) if isinstance(c, str) else c
        for name, c in candidates.items()
    }


class _Trials:
    """Cross-validates each model without any candidate, and with each set of them."""

    def __init__(self, token: str, rows: Rows, runner: Runner) -> None:
        self.token, self.rows, self.runner = token, rows, runner
        self.folds = rows.splitter().folds

    def run(self, models: list[Model], sets: list[Names]) -> dict[tuple[str, Names], Gain]:
        if not sets:
            return {}
        cases = [self._case(model, names) for model in models for names in [(), *sets]]
        fits = by_case(on_seeds(cases, list(range(len(self.folds.parts))), self.runner))
        gains: dict[tuple[str, Names], Gain] = {}
        for model in models:
            without = fits[self._case(model, ()).key]
            added = {names: fits[self._case(model, names).key] for names in sets}
            judged = self._judge(model, without, added, among=len(models) * len(sets))
            gains |= {(model.name, names): row for names, row in judged.items()}
        return gains

    def _case(self, model: Model, names: Names) -> Case:
        source = WithCandidates(self.token, names)
        return Case("gain", repr(names), source, model, moves_fixed_seeds=True)

    def _judge(
        self, model: Model, without: list[Result], added: dict[Names, list[Result]], among: int
    ) -> dict[Names, Gain]:
        if cause := _failure(without):
            note = f"without any candidate: {cause}"
            return dict.fromkeys(added, Gain(model.name, "", "not measured", note))
        if not without[0].held_out:
            raise BadInput(f"gain: {model.name} is a transformer, and should predict")
        before, (metric, score) = self._scores(model, without), shown_score(without)
        rmse = fmean(math.nan if fit.rmse is None else fit.rmse for fit in without)
        unmoved = [n for n, fits in added.items() if all(map(Result.predicts_as, without, fits))]
        is_blind = bool(unmoved) and self._ignores_new_columns(model, without[0])
        gains = {}
        for names, fits in added.items():
            if cause := _failure(fits):
                gains[names] = Gain(model.name, "", "not measured", f"with it: {cause}")
                continue
            moved = names not in unmoved
            effect = effect_between(before, self._scores(model, fits)) if moved else NO_CHANGE
            unseen = is_blind and not moved
            verdict, note = ("not seen", NOT_SEEN) if unseen else (_verdict(effect, among), "")
            gains[names] = Gain(
                model.name, "", verdict, note, rmse, *effect[:3], metric, score or 0
            )
        return gains

    def _scores(self, model: Model, fits: list[Result]) -> Scores:
        held_out = HeldOut(fits, model.metrics, self.rows.X, self.folds.units)
        return held_out.whole(held_out.metrics[0])

    def _ignores_new_columns(self, model: Model, without: Result) -> bool:
        """Tell whether even a copy of the target leaves the model's predictions as they were."""
        return next(self.runner.run([self._case(model, (TARGET_PROBE,))])).predicts_as(without)


def _failure(fits: list[Result]) -> str:
    return next((fit.message or fit.status for fit in fits if not fit.measured), "")


def _verdict(effect: Effect, among: int) -> str:
    """Put the gate's verdict, with no tolerance for harm, in the words that suit a feature."""
    verdict = decide(effect, Limit(), among)
    if verdict is Verdict.NOISE:
        return "no gain" if effect.low > -WORTHWHILE else "inconclusive"
    return "build it" if verdict is Verdict.BETTER else "harmful"
