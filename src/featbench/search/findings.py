"""A search's result in words, for a report or a warning."""

from ..report import wording
from ..report.document import Block, Bullets, Heading, Interval, Intervals, Table, Text
from ..report.scores import shown_score
from ..report.wording import counted, number
from .result import NEW_COLUMNS_IGNORED, SearchResult

MODEL_KIND_IN_WORDS = {
    "trees": "a model of trees",
    "linear": "a linear model",
    "smooth": "neither trees nor a linear model",
}


def warnings(found: SearchResult) -> list[str]:
    """Return what a user should be told even if they never read the summary."""
    lines = _leak_warnings(found)
    if found.why_none == NEW_COLUMNS_IGNORED:
        lines.append(f"Nothing was added: {NEW_COLUMNS_IGNORED}.")
    return lines


def summary(found: SearchResult, model: str) -> list[Block]:
    """Return the report of a search for the model with this name."""
    if not (found.features and found.gain):
        return _summary_without_features(found, model)
    (metric, before), (_, after) = (shown_score([result]) for result in found.scores)
    formulas = [str(term) for term in found.features.values()]
    return [
        Heading(
            f"Build {counted(len(found.features), 'feature')} for {model}: "
            f"{metric} {number(before)} → {number(after)}"
        ),
        Bullets(_leak_warnings(found)),
        _gains_chart(found, formulas) if found.cumulative_gains else Bullets(formulas),
        Text(f"All together: {wording.interval(*found.gain[:3])}, with its 95% interval."),
        *_method(found),
    ]


def _summary_without_features(found: SearchResult, model: str) -> list[Block]:
    if found.why_none == NEW_COLUMNS_IGNORED or not found.model_kind:
        heading = f"Nothing could be tried for {model}"
    else:
        heading = f"Nothing worth building for {model}"
    reason = f"{found.why_none[0].upper()}{found.why_none[1:]}."
    if found.gain:
        reason += f" Their change in loss was {wording.interval(*found.gain[:3])}."
    return [Heading(heading), Bullets(_leak_warnings(found)), Text(reason), *_method(found)]


def _leak_warnings(found: SearchResult) -> list[str]:
    return [
        f"{name} gives the target away: it predicts it almost exactly. Drop it, unless it is known "
        "when you predict."
        for name in found.leaks
    ]


def _gains_chart(found: SearchResult, formulas: list[str]) -> Intervals:
    """Chart what each formula adds to those before it, and the change in loss so far."""
    rows, bars = [], []
    loss_before = 1.0  # relative to the model's loss with no formula
    for formula, effect in zip(formulas, found.cumulative_gains, strict=True):
        loss = 1 + effect.change
        adds = wording.percent(loss / (loss_before or 1) - 1)
        so_far = wording.percent(effect.change)
        rows.append([adds, so_far, formula])
        label = f"{formula}: adds {adds}, {so_far} so far"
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
    return [
        Text(
            f"Probing shows {MODEL_KIND_IN_WORDS[found.model_kind]}. Formulas were chosen on "
            f"{found.n_training_rows:,} rows, and measured on {found.n_held_out_rows:,} others "
            f"({found.split})."
        )
    ]
