"""A search's result in words, for a report or a warning."""

from collections.abc import Sequence

from ..report import wording
from ..report.document import Block, Bullets, Heading, Interval, Intervals, Table, Text
from ..report.scores import shown_score
from ..report.wording import counted, number
from .formulas.notation import formula
from .formulas.terms import Term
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


def summary(found: SearchResult, model: str) -> list[Block]:
    """Return the report of a search for the model with this name."""
    if not (found.features and found.gain):
        return _summary_without_features(found, model)
    (metric, before), (_, after) = map(shown_score, found.scores)
    return [
        Heading(
            f"Build {counted(len(found.features), 'feature')} for {model}: "
            f"{metric} {number(before)} → {number(after)}"
        ),
        Bullets(_cautions(found)),
        _meanings(list(found.features.values())),
        *([_gains_chart(found)] if found.cumulative_gains else []),
        Text(f"All together: {wording.interval(*found.gain[:3])}, with its 95% interval."),
        *_method(found),
    ]


def _summary_without_features(found: SearchResult, model: str) -> list[Block]:
    reason = f"{found.outcome.value.capitalize()}."
    if found.gain:
        reason += f" Their change in loss was {wording.interval(*found.gain[:3])}."
    candidates = found.candidates if found.outcome is Outcome.NOT_PROVEN else []
    return [
        Heading(f"{HEADINGS[found.outcome]} for {model}"),
        Bullets(_cautions(found)),
        Text(reason),
        _meanings(candidates),
        *_method(found),
    ]


def _meanings(terms: Sequence[Term]) -> Bullets:
    return Bullets([f"{formula(term)}: {in_words(term)}" for term in terms])


def _cautions(found: SearchResult) -> list[str]:
    leaks = [
        f"{name} gives the target away: it predicts it almost exactly. Drop it, unless it is known "
        "when you predict."
        for name in found.leaks
    ]
    return [*leaks, PICKS_COLUMNS] if found.picks_columns and found.features else leaks


def _gains_chart(found: SearchResult) -> Intervals:
    """Chart what each feature adds to those before it, and the change in loss so far."""
    rows, bars = [], []
    loss_before = 1.0  # relative to the model's loss with no feature
    for name, effect in zip(found.features, found.cumulative_gains, strict=True):
        loss = 1 + effect.change
        adds = wording.percent(loss / (loss_before or 1) - 1)
        so_far = wording.percent(effect.change)
        rows.append([adds, so_far, name])
        label = f"{name}: adds {adds}, {so_far} so far"
        bars.append(Interval(label, effect.change, effect.low, effect.high))
        loss_before = loss
    return Intervals(
        "change in loss so far, with its 95% interval",
        bars,
        Table(["adds", "so far", "formula"], rows),
    )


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
    looks_back = any(term.op.looks_back for term in found.learnt.tables)
    notes = {
        method: True,
        LOOKS_BACK: looks_back,
        NEEDS_HORIZON: found.lacks_horizon,
        MANY_COPIES: found.has_many_copies,
    }
    return [Text(note) for note, applies in notes.items() if applies]
