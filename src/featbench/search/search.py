"""The steps of a feature search, from a model and a table to proven formulas.

1. Fit the model as it is, and probe what kind it is (`model_kind`).
2. On a `sample` of the training rows, grow a `pool` of formulas from the `families`.
3. Choose a few in the way that suits the model (`selection`).
4. Refit the model with them, and keep them if they gain on the held-out rows (`proof`).

docs/search.md explains the method.
"""

from dataclasses import replace

import numpy as np

from ..comparison.splits import Fold
from ..core import frames
from ..core.estimators import is_classifier
from ..core.model import Model
from ..core.types import Columns, Estimator, Floats, Integers
from ..data.rows import Rows
from ..report.wording import listed
from ..run.progress import Progress
from .formulas.bounds import with_bounds
from .leaks import leaking_columns
from .model_kind import model_kind, model_outputs
from .pool import FormulaPool
from .proof import HoldoutTest, named
from .result import (
    MIN_ROWS,
    NEW_COLUMNS_IGNORED,
    NO_SURE_GAIN,
    NOTHING_PROPOSED,
    TOO_FEW_ROWS,
    SearchResult,
)
from .sample import Sample
from .selection.forward import forward_selection
from .selection.refitting import select_by_refitting
from .selection.trees import select_for_trees

# Limits that keep a search fast on a large table.
MAX_ROWS, MAX_CELLS = 30_000, 5_000_000  # to fit the model on, and as many again to prove on
SAMPLE_ROWS = 12_000  # to choose formulas on
REFITTING_ROWS = 4_000  # to refit the model on once for each formula
MAX_FEATURES = 100  # the most that a user may ask for

N_STEPS = 4  # on the progress bar, before each feature is measured


def search(
    model: Model,
    rows: Rows,
    max_features: int,
    seed: int,
    each: bool = False,
    progress: Progress | None = None,
) -> SearchResult:
    """Find up to `max_features` formulas that lower the model's loss on the held-out rows.

    With `each`, also measure what each formula adds to those before it, at one fit for each.
    """
    table, holdout = frames.as_columns(rows.X), rows.splitter().holdout
    ((choosing, proving),) = holdout.parts
    if len(choosing) < MIN_ROWS // 2 or len(proving) < MIN_ROWS // 6:
        return SearchResult(why_none=TOO_FEW_ROWS)
    progress = progress or Progress()
    n_steps = N_STEPS + max_features if each else N_STEPS
    rng, units = np.random.default_rng(seed), holdout.units

    progress.update(0, n_steps, "fitting the model as it is")
    max_rows = min(MAX_ROWS, max(REFITTING_ROWS, MAX_CELLS // table.shape[1]))
    train = np.sort(rng.permutation(choosing)[:max_rows])
    test = np.sort(rng.permutation(proving)[:max_rows])
    try:
        trial = HoldoutTest(model, rows, Fold(train, test), units, seed)
    except (ValueError, TypeError) as error:
        _add_note_about_text(error, table)
        raise
    found = SearchResult(
        scores=(trial.base.without_rows(),),
        n_training_rows=len(train),
        n_held_out_rows=len(test),
        split=holdout.about,
    )

    progress.update(1, n_steps, "trying formulas")
    sampled = rng.permutation(train)[:SAMPLE_ROWS]
    X = frames.take(table, sampled)
    with np.errstate(all="ignore"):  # many formulas overflow or divide by zero somewhere
        sample = Sample(X, rows.y[sampled], is_classifier(trial.fitted), units[sampled])
        found.model_kind = kind = model_kind(trial.fitted, X)
        found.leaks = leaking_columns(sample)
        pool = FormulaPool(sample, _training_residuals(trial.fitted, X, sample), rng)
        for_linear = [] if kind == "trees" else forward_selection(pool, max_features)
        for_trees = [] if kind == "linear" else select_for_trees(pool, max_features, rng)
        formulas = with_bounds(dict.fromkeys(for_linear + for_trees), X)
    features = named(formulas, list(frames.labels(table)))
    if kind == "smooth" and features:
        progress.update(2, n_steps, "choosing with the model")
        inner = HoldoutTest(model, rows, _inner_split(sampled[:REFITTING_ROWS], units), units, seed)
        features = select_by_refitting(inner, features, len(for_linear), max_features)
    if not features:
        return replace(found, why_none=NOTHING_PROPOSED)

    progress.update(3, n_steps, "proving them on other rows")
    result = trial.result(features)
    found.gain = trial.effect(result)
    found.scores += (result.without_rows(),)
    if result.predicts_as(trial.base):
        return replace(found, why_none=NEW_COLUMNS_IGNORED)
    if kind == "smooth" and trial.is_gain(found.gain):
        found.gain = trial.effect_over_seeds(features, result)
    if not trial.is_gain(found.gain):
        return replace(found, why_none=NO_SURE_GAIN)

    if each:
        for count in range(1, len(features) + 1):
            progress.update(N_STEPS + count - 1, n_steps, "measuring each formula")
            if count < len(features):
                first_few = dict(list(features.items())[:count])
                found.cumulative_gains.append(trial.effect(trial.result(first_few)))
        found.cumulative_gains.append(found.gain)
    return replace(found, features=features)


def _add_note_about_text(error: Exception, X: Columns) -> None:
    """Name any columns that are not numbers, the likeliest reason why the model failed to fit."""
    names = [
        name
        for name, label in frames.labels(X).items()
        if not frames.is_numeric(frames.plain(X[label]))
    ]
    if names:
        error.add_note(
            f"The model must take the table as it is, with the text or dates in {listed(names)}."
        )


def _training_residuals(fitted: Estimator, X: Columns, sample: Sample) -> Floats:
    """Return the model's errors on the sample, whose rows it was fitted on."""
    outputs = model_outputs(fitted, X)
    if sample.class_codes is None:
        return sample.targets - outputs
    if outputs.shape[1] == sample.class_codes.max() + 1:
        return sample.targets - outputs[:, sample.target_classes]
    return sample.targets  # the model gives no probabilities that match the sample's classes


def _inner_split(row_numbers: Integers, units: Integers) -> Fold:
    """Hold out the last third of these rows by unit, which keeps groups and times together."""
    ordered = row_numbers[np.argsort(units[row_numbers], kind="stable")]
    n_train = len(ordered) * 2 // 3
    return Fold(ordered[:n_train], ordered[n_train:])
