"""A search's result in words, for a report or a warning."""

import math
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ..comparison.effect import Effect
from ..report import wording
from ..report.document import Block, Bullets, Card, Cards, Heading, Table, Text
from ..report.scores import shown_score
from ..report.wording import counted, number
from .formulas.notation import formula
from .formulas.words import in_words
from .result import Outcome, SearchResult

MODEL_KIND_IN_WORDS = {
    "trees": "Probing shows a model of trees",
    "linear": "Probing shows a linear model",
    "smooth": "Probing shows neither trees nor a linear model",
    "unknown": "The table has no numbers to probe the model with",
}
HEADINGS = {
    Outcome.NOT_PROVEN: "Not proven",
    Outcome.NO_GAIN: "Nothing worth building",
    Outcome.NOTHING_PROPOSED: "Nothing worth building",
    Outcome.COLUMNS_IGNORED: "Nothing could be tried",
    Outcome.TOO_FEW_ROWS: "Nothing could be tried",
}
NEEDS_HORIZON = (
    "No feature looked back at the target. A horizon, which says how far ahead you predict, could "
    'help: --time COLUMN --horizon 7d, or time= and horizon="7d".'
)
LOOKS_BACK = (
    "Some features look back at earlier rows. Give new rows together with all those since "
    "training, and with the targets that are known by then."
)
STALE_HISTORY = (
    "Some rows are more than the horizon after the last known target, so their history is stale "
    "and the measured gain does not hold. Pass the later targets, as transform(X, y), or refit."
)
MANY_COPIES = (
    "Most rows equal another in every column. Such rows are never shown each other's targets, so "
    "means by level can say little here. A column that tells rows apart, such as an id, would help."
)
PICKS_COLUMNS = (
    "The model picks its columns by name, so it will not get the new ones until you add them to "
    "its ColumnTransformer. They were measured there behind a StandardScaler, as in estimator_."
)


def warnings(found: SearchResult) -> list[str]:
    """Return what a user should be told even if they never read the summary."""
    lines = _cautions(found)
    if found.outcome is Outcome.COLUMNS_IGNORED:
        lines.append(f"Nothing was added: {found.outcome.value}.")
    return lines


class Subject(NamedTuple):
    """What was searched, by the names that the user knows."""

    model: str
    table: str
    target: str
    n_rows: int


def summary(found: SearchResult, subject: Subject) -> list[Block]:
    """Return the report of a search."""
    about = f"Predicting {subject.target} in {subject.table}, which has {subject.n_rows:,} rows."
    if not (found.features and found.gain):
        return _summary_without_features(found, subject.model, about)
    (metric, before), (_, after) = map(shown_score, found.scores)
    figures = [metric, number(before), number(after), _change(found, found.gain)]
    return [
        Heading(
            f"Build {counted(len(found.features), 'feature')} for {subject.model}", tone="good"
        ),
        Text(about),
        Bullets(_cautions(found)),
        Table(["metric", "without", "with", "change (95% interval)"], [figures], compact=True),
        Cards(list(_feature_cards(found, subject.target))),
        *_method(found),
    ]


def _change(found: SearchResult, effect: Effect) -> str:
    return wording.change_of_score(*effect[:3], maximise=found.scores[0][0].maximise)


def _summary_without_features(found: SearchResult, model: str, about: str) -> list[Block]:
    reason = f"{found.outcome.value.capitalize()}."
    if found.gain:
        reason += (
            f" They changed {shown_score(found.scores[0])[0]} by {_change(found, found.gain)}."
        )
    candidates = found.candidates if found.outcome is Outcome.NOT_PROVEN else []
    return [
        Heading(f"{HEADINGS[found.outcome]} for {model}"),
        Text(about),
        Bullets(_cautions(found)),
        Text(reason),
        Cards([Card(in_words(term), formula(term)) for term in candidates]),
        *_method(found),
    ]


def _cautions(found: SearchResult) -> list[str]:
    leaks = [
        f"{name} gives the target away: it predicts it almost exactly. Drop it, unless it is known "
        "when you predict."
        for name in found.leaks
    ]
    return [*leaks, PICKS_COLUMNS] if found.picks_columns and found.features else leaks


def _feature_cards(found: SearchResult, target: str) -> Iterator[Card]:
    """Give each feature in words, with what it adds to those above it and how the target moves."""
    metric, before = shown_score(found.scores[0])
    # These are in units of the score without features, which may be negative.
    start, sign = math.copysign(1, before or 1), -1 if found.scores[0][0].maximise else 1
    scores = [start, *(start + sign * effect.change for effect in found.cumulative_gains)]
    gains = [
        f"It changes {metric} by {wording.percent((score - previous) / abs(previous or 1))}."
        for previous, score in pairwise(scores)
    ]
    plotted = f"mean of {target}"
    if found.counted_class is not None:
        plotted = f"share of {target} = {found.counted_class}"
    for (name, term), points, gain in zip_longest(found.features.items(), found.trends, gains):
        heights = [height for _, height in points]
        span = f"{number(min(heights))} to {number(max(heights))}"
        caption = f"{plotted} as the feature rises (range {span})"
        yield Card(in_words(term), name, gain or "", points if len(points) > 1 else (), caption)


def _method(found: SearchResult) -> list[Block]:
    """Say how the search went about it, if it got as far as fitting the model."""
    if not found.model_kind:
        return []
    method = (
        f"{MODEL_KIND_IN_WORDS[found.model_kind]}. The search was measured on "
        f"{found.n_held_out_rows:,} rows that it had not seen, in {counted(found.n_folds, 'fold')} "
        f"({found.split})."
    )
    if found.n_folds > 1 and found.features:
        method += " It then chose these features on all the rows"
        method += ", which flatters what each one adds." if found.cumulative_gains else "."
    if len(found.cumulative_gains) > 1:
        method += " Each feature's change is what it adds to those above it."
    elif len(found.features) > 1:
        method += " With each=True, it also measures what each feature adds."
    looks_back = any(term.op.looks_back for term in found.learnt.tables)
    notes = {
        method: True,
        LOOKS_BACK: looks_back,
        NEEDS_HORIZON: found.lacks_horizon,
        MANY_COPIES: found.has_many_copies,
    }
    return [Text(note) for note, applies in notes.items() if applies]
