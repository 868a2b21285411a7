"""The steps of a feature search, from a model and a table to proven features.

In each fold, on its training rows alone:

1. Fit the model as it is, and probe what kind it is (`model_kind`).
2. Ask the `families` for `proposals`, and choose a few that suit the model (`choosing`).
3. Refit the model with them, and compare the two on the fold's held-out rows (`proof`).

If that proves a gain, the features are learnt from all the rows. docs/search.md explains more.
"""

from dataclasses import replace

import numpy as np

from ..comparison.effect import Effect
from ..comparison.splits import Fold
from ..core import frames
from ..core.estimators import is_classifier
from ..core.model import Model
from ..core.types import Array, Columns, Integers
from ..data.rows import Rows
from ..report.wording import listed
from ..run.progress import Progress
from .choosing import Chooser
from .formulas.bounds import with_bounds
from .formulas.notation import named
from .formulas.terms import Term
from .pipelines import column_picker
from .proof import ENOUGH_ROWS, LEAST_GAIN, SEEDS, Attempt, Proof, on_fresh_rows
from .result import MIN_ROWS, Outcome, SearchResult
from .selection.judging import pruned
from .timeline import Timeline
from .training import Training, sampled
from .trends import as_target, trend
from .trial import Trial

MAX_FEATURES = 100  # the most that a user may ask for
MAX_FOLDS = 5


def search(
    model: Model,
    rows: Rows,
    max_features: int,
    seed: int,
    timeline: Timeline | None = None,
    each: bool = False,
    progress: Progress | None = None,
) -> SearchResult:
    """Find up to `max_features` features that lower the model's loss on held-out rows.

    With `each`, also measure what each feature adds to those before it, at one fit for each.
    """
    table, holdouts = frames.as_columns(rows.X), rows.splitter().holdouts
    folds = [fold for fold in holdouts.parts if _has_enough_rows(fold)][:MAX_FOLDS]
    if not folds:
        return SearchResult(Outcome.TOO_FEW_ROWS)
    progress = progress or Progress()
    chooser, proof = Chooser(model, max_features, timeline, seed), Proof(holdouts.in_time_order)
    for number, fold in enumerate(folds):
        progress.update(number, len(folds) + 2, f"searching fold {number + 1}")
        trial = _outer_trial(model, rows, fold, holdouts.units, seed)
        terms = chooser.choose(trial.training, trial.fitted)
        proof.attempts.append(Attempt(trial, terms, trial.result(terms)))
        if proof.is_settled():
            break

    first = proof.attempts[0].trial
    found = SearchResult(
        Outcome.NOTHING_PROPOSED,
        # The time foretells any series that moves slowly, if the rows around it are known.
        leaks=[name for name in chooser.leaks or () if name != rows.rule.column],
        model_kind=chooser.kind,
        n_folds=len(proof.attempts),
        n_held_out_rows=proof.n_rows,
        split=holdouts.about,
        lacks_horizon=rows.rule.times is not None and not (timeline and timeline.horizon),
        has_many_copies=first.training.learner.distinct_share < 0.5,
        picks_columns=column_picker(first.fitted) is not None,
    )
    if not (tried := [attempt for attempt in proof.attempts if attempt.terms]):
        return found
    found.scores = tuple(
        [fit.without_rows() for fit in fits]
        for fits in zip(*((a.trial.base, a.result) for a in proof.attempts), strict=True)
    )
    found.gain, found.candidates = proof.effect(), list(tried[0].terms)
    if all(a.result.predicts_as(a.trial.base) for a in tried):
        return replace(found, outcome=Outcome.COLUMNS_IGNORED)
    if chooser.kind == "smooth" and proof.is_gain(found.gain) and _has_seeds(first):
        found.gain = proof.effect(SEEDS)
    if not proof.is_gain(found.gain):
        may_gain = first.is_worth(found.gain.change, LEAST_GAIN)
        return replace(found, outcome=Outcome.NOT_PROVEN if may_gain else Outcome.NO_GAIN)

    progress.update(len(folds), len(folds) + 2, "learning from all the rows")
    every_row = np.arange(rows.rule.first_test_row or len(rows.y))
    training = Training(rows, every_row, holdouts.units, np.random.default_rng(seed))
    terms = _final_terms(chooser, proof, training)
    found.features = named(terms, frames.labels(table))
    found.learnt = training.learner.learnt_for(terms)
    target, found.counted_class = as_target(
        rows.y[training.fitted_rows], is_classifier(first.fitted)
    )
    found.trends = [trend(training(term), target) for term in terms]
    if each:
        progress.update(len(folds) + 1, len(folds) + 2, "measuring each feature")
        found.cumulative_gains = _cumulative_gains(proof, terms)
    return replace(found, outcome=Outcome.PROVEN, gain=on_fresh_rows(found.gain))


def _has_enough_rows(fold: Fold) -> bool:
    return len(fold.train) >= MIN_ROWS // 2 and len(fold.test) >= MIN_ROWS // 6


def _outer_trial(model: Model, rows: Rows, fold: Fold, units: Integers, seed: int) -> Trial:
    """Fit the model as it is on a fold. Features will learn from its training rows alone."""
    rng = np.random.default_rng(seed)
    training, held_out = Training(rows, fold.train, units, rng), np.sort(fold.test)
    scored, evaluate = sampled(rows, held_out, rng), training.evaluator_of(held_out)

    def values(term: Term) -> tuple[Array, Array]:
        return training(term), evaluate(term)[held_out.searchsorted(scored)]

    try:
        return Trial(model, training, Fold(training.fitted_rows, scored), values, seed)
    except (ValueError, TypeError) as error:
        _add_likely_cause(error, frames.as_columns(rows.X))
        raise


def _final_terms(chooser: Chooser, proof: Proof, training: Training) -> list[Term]:
    """One fold proves its own features. Several prove the search, which is then run again."""
    trials = [attempt.trial for attempt in proof.attempts]
    terms = chooser.choose(training, trials[0].fitted) if len(trials) > 1 else []
    if not terms:
        chosen = next(attempt.terms for attempt in proof.attempts if attempt.terms)
        terms = [with_bounds(term, training(term)) for term in (one.args[0] for one in chosen)]
    return pruned(trials, terms) if chooser.is_unjudged else terms


def _has_seeds(trial: Trial) -> bool:
    """One lucky seed can improve a network as much as a feature does."""
    settings = getattr(trial.fitted, "get_params", lambda: ["random_state"])()
    return any(name.endswith("random_state") for name in settings)


def _cumulative_gains(proof: Proof, terms: list[Term]) -> list[Effect]:
    """Measure the first feature, the first two and so on, on as many folds as give enough rows."""
    trials: list[Trial] = []
    for attempt in proof.attempts:
        if sum(trial.n_held_out_rows for trial in trials) < ENOUGH_ROWS:
            trials.append(attempt.trial)
    if len(proof.attempts) == 1:
        terms = list(proof.attempts[0].terms[: len(terms)])
    before = [trial.base for trial in trials]
    return [
        trials[0].effect(before, [trial.result(terms[:count]) for trial in trials], by_fit=False)
        for count in range(1, len(terms) + 1)
    ]


def _add_likely_cause(error: Exception, X: Columns) -> None:
    """Name the columns that are the likeliest reason why the model failed to fit."""
    columns = frames.columns(X)
    infinite = [
        n for n, values in columns.items() if values.dtype.kind == "f" and np.isinf(values).any()
    ]
    others = [name for name, values in columns.items() if values.dtype.kind != "f"]
    if infinite:
        error.add_note(f"The table has infinite values in {listed(infinite)}.")
    elif others:
        error.add_note(
            f"The model must take the table as it is, with the text or dates in {listed(others)}."
        )
