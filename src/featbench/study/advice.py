"""Writing up what a study found, as plain sentences and tables."""

from collections.abc import Callable

from ..comparison.effect import Effect
from ..report import wording
from ..report.document import Block, Bullets, Curves, Heading, Interval, Intervals, Table, Text
from ..report.scores import in_paper_order
from ..report.wording import listed, number
from .effects import LEARNT, Remedy, Study

MAX_MODELS, MAX_CHARTS = 30, 24
MAX_NAMES = 20  # in one sentence
NOTABLE_HARM = 0.01  # a smaller rise in NRMSD is not worth a warning, however sure it is


def summary(study: Study) -> list[Block]:
    """Return the advice, followed by the measurements behind it."""
    return [
        *advice(study),
        *_gain_section(study),
        *_data_needed_section(study),
        *_extrapolation_section(study),
        *_scaling_section(study),
        *_blends_section(study),
    ]


def advice(study: Study) -> list[Block]:
    """Return a list of recommendations for each model about which there is something to say."""
    blocks: list[Block] = []
    for model in in_paper_order(study.models)[:MAX_MODELS]:
        if sentences := _sentences(study, model):
            blocks += [Heading(model, 3), Bullets(sentences)]
    return [Heading("Advice"), *blocks] if blocks else []


def _sentences(study: Study, model: str) -> list[str]:
    names_by_opening = {
        "Engineer": _features_needing(study, model, "engineer"),
        "Scale the inputs and target for": _features_needing(study, model, "scale"),
        "Supplying the feature brings no sure gain for": _features_needing(study, model, "skip"),
        "It does not learn these unaided:": _not_learnt(study, model),
        "Scaling harms": _harmed_by_scaling(study, model),
        "It holds only inside the training range on": _not_extrapolated(study, model),
        "A blend beats both of its members with": _blend_partners(study, model),
    }
    return [
        f"{opening} {listed(names, MAX_NAMES)}."
        for opening, names in names_by_opening.items()
        if names
    ]


def _is_sum(feature: str) -> bool:
    """Whether this is one of the sums of two formulas, which are there to try blends on."""
    return "+" in feature


def _features_needing(study: Study, model: str, remedy: Remedy | None) -> list[str]:
    return [feature for feature in study.features if study.remedy(feature, model) == remedy]


def _not_learnt(study: Study, model: str) -> list[str]:
    """Return the features that the model fails on, and for which no remedy was measured."""
    return [
        feature
        for feature in _features_needing(study, model, None)
        if not _is_sum(feature) and (study.score(feature, model) or 0) >= LEARNT
    ]


def _not_extrapolated(study: Study, model: str) -> list[str]:
    """Return the features that the model learns inside the training range, but not outside it."""
    return [
        feature
        for feature in study.features
        if (inside := study.score(feature, model)) is not None
        and inside < LEARNT <= (study.score(feature, model, "outside") or 0)
    ]


def _harmed_by_scaling(study: Study, model: str) -> list[str]:
    """Return the features on which scaling surely, and notably, raises the model's error."""
    return [
        feature
        for feature in study.features
        if (effect := study.scaling(feature, model))
        and effect.low > 0
        and (study.score(feature, model, "scaled") or 0)
        > (study.score(feature, model) or 0) + NOTABLE_HARM
    ]


def _blend_partners(study: Study, model: str) -> list[str]:
    """Return the models whose blend with this one is surely better than either of them alone."""
    return [
        second if first == model else first
        for blend, (first, second) in study.blend_members.items()
        if model in (first, second)
        and (effect := study.blend_effect([blend], study.features))
        and effect.high < 0
    ]


def _effect(effect: Effect | None) -> str:
    return wording.interval(*effect[:3]) if effect else ""


def _table(study: Study, cell: Callable[[str, str], str]) -> Table:
    """Make a table of `cell(feature, model)`, without the rows that would be empty."""
    models = in_paper_order(study.models)
    rows = [[feature, *(cell(feature, model) for model in models)] for feature in study.features]
    return Table(["feature", *models], [row for row in rows if any(row[1:])])


def _gain_section(study: Study) -> list[Block]:
    table = _table(study, lambda feature, model: _effect(study.gain(feature, model)))
    if not table.rows:
        return []
    bars = [
        Interval(f"{model}, {feature}: {_effect(gain)}", *gain[:3])
        for model in table.header[1:]
        for feature in study.features
        if (gain := study.gain(feature, model))
    ]
    explanation = (
        "The change in error from supplying the formula, where it is one part of a noisy target "
        "among other columns, with 95% intervals over seeds."
    )
    return [Heading("Gain"), Text(explanation), Intervals("change in error", bars, table)]


def _data_needed_section(study: Study) -> list[Block]:
    def cell(feature: str, model: str) -> str:
        curve = study.curve(feature, model)
        if len(curve) < 2:
            return ""
        rows = study.rows_needed(feature, model)
        return f"{rows:,}" if rows else f"over {max(curve):,}"

    table = _table(study, cell)
    if not table.rows:
        return []
    charts = {
        feature: {model: study.curve_with_range(feature, model) for model in table.header[1:]}
        for feature, *_ in table.rows[:MAX_CHARTS]
    }
    explanation = (
        f"The fewest training rows tried at which NRMSD is under {LEARNT}, where the formula is "
        "the whole target. On a page, bands span the seeds."
    )
    return [Heading("Data needed"), Text(explanation), table, Curves(charts)]


def _extrapolation_section(study: Study) -> list[Block]:
    explanation = (
        "NRMSD inside the training range → with one input up to a quarter of the range above it."
    )
    return _condition_section(study, "outside", "Extrapolation", explanation)


def _scaling_section(study: Study) -> list[Block]:
    explanation = "NRMSD from raw data → with inputs and target standardised."
    return _condition_section(study, "scaled", "Scaling", explanation)


def _condition_section(study: Study, condition: str, title: str, explanation: str) -> list[Block]:
    """Show each score on clean data beside the score under another condition."""

    def cell(feature: str, model: str) -> str:
        clean, changed = study.score(feature, model), study.score(feature, model, condition)
        return "" if changed is None else f"{number(clean)} → {number(changed)}"

    table = _table(study, cell)
    return [Heading(title), Text(explanation), table] if table.rows else []


def _blends_section(study: Study) -> list[Block]:
    if not study.blend_members:
        return []
    columns = {}
    if singles := [feature for feature in study.features if not _is_sum(feature)]:
        columns["single features"] = singles
    if sums := [feature for feature in study.features if _is_sum(feature)]:
        columns["sums"] = sums

    def row(label: str, blends: list[str]) -> list[str]:
        effects = [study.blend_effect(blends, features) for features in columns.values()]
        return [label, *map(_effect, effects)]

    rows = [row(blend, [blend]) for blend in sorted(study.blend_members)]
    across, within = study.blends_across_and_within()
    if across and within:
        gaps = [study.across_versus_within(features) for features in columns.values()]
        rows.append(row("all pairs across families", across))
        rows.append(row("all pairs within one", within))
        rows.append(["across, against within", *map(_effect, gaps)])
    explanation = (
        "The change in error against the better of the two members, with 95% intervals over seeds. "
        "Weights are fitted on validation rows. The families are svr with neural, and the trees."
    )
    return [Heading("Blends"), Text(explanation), Table(["blend", *columns], rows)]
