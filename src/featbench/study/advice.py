"""A study's findings in plain sentences and tables."""

from collections.abc import Callable

from ..report import wording
from ..report.document import Block, Bullets, Curves, Heading, Interval, Intervals, Table, Text
from ..report.scores import in_paper_order
from ..report.wording import listed, number
from ..stats.paired import Estimate, fraction
from .effects import LEARNT, Study

MOST_MODELS, MOST_CHARTS = 30, 24


def summary(study: Study) -> list[Block]:
    sections = advice, _gains, _data_needed, _other_conditions, _blends
    return [block for section in sections for block in section(study)]


def advice(study: Study) -> list[Block]:
    blocks: list[Block] = []
    for model in in_paper_order(study.models)[:MOST_MODELS]:
        if sentences := _remedies(study, model) + _limits(study, model):
            blocks += [Heading(model, 3), Bullets(sentences)]
    return [Heading("Advice"), *blocks] if blocks else []


def _say(opening: str, names: list[str]) -> list[str]:
    return [f"{opening} {listed(names, 20)}."] if names else []


def _remedies(study: Study, model: str) -> list[str]:
    def needing(remedy: str) -> list[str]:
        return [feature for feature in study.features if study.remedy(feature, model) == remedy]

    hard = [f for f in needing("") if "+" not in f and (study.score(f, model) or 0) >= LEARNT]
    return [
        *_say("Engineer", needing("engineer")),
        *_say("Scale the inputs and target for", needing("scale")),
        *_say("Supplying the feature brings no sure gain for", needing("skip")),
        *_say("It does not learn these unaided:", hard),
    ]


def _limits(study: Study, model: str) -> list[str]:
    memorised = [
        feature
        for feature in study.features
        if (inside := study.score(feature, model)) is not None
        and inside < LEARNT <= (study.score(feature, model, "outside") or 0)
    ]
    harmed = [
        feature
        for feature in study.features
        if (effect := study.scaling(feature, model))
        and effect.low > 0
        and (study.score(feature, model, "scaled") or 0) > (study.score(feature, model) or 0) + 0.01
    ]
    partners = [
        pair[pair[0] == model]
        for blend, pair in study.pairs.items()
        if model in pair
        and (effect := study.blend_effect([blend], study.features))
        and effect.high < 0
    ]
    return [
        *_say("Scaling harms", harmed),
        *_say("It holds only inside the training range on", memorised),
        *_say("A blend beats both of its members with", partners),
    ]


def _figures(effect: Estimate) -> tuple[float, float, float]:
    change, low, high = map(fraction, (effect.mean, *effect.interval()))
    return change, low, high


def _effect(effect: Estimate | None) -> str:
    return wording.interval(*_figures(effect)) if effect else ""


def _table(study: Study, cell: Callable[[str, str], str]) -> Table:
    models = in_paper_order(study.models)
    rows = [[feature, *(cell(feature, model) for model in models)] for feature in study.features]
    return Table(["feature", *models], [row for row in rows if any(row[1:])])


def _section(title: str, explanation: str, table: Table, *shown: Block) -> list[Block]:
    return [Heading(title), Text(explanation), *(shown or [table])] if table.rows else []


def _gains(study: Study) -> list[Block]:
    table = _table(study, lambda *at: _effect(study.gain(*at)))
    bars = [
        Interval(f"{model}, {feature}: {_effect(gain)}", *_figures(gain))
        for model in table.header[1:]
        for feature in study.features
        if (gain := study.gain(feature, model))
    ]
    explanation = (
        "The change in error from supplying the formula, where it is one part of a noisy target "
        "among other columns, with 95% intervals over seeds."
    )
    return _section("Gain", explanation, table, Intervals("change in error", bars, table))


def _data_needed(study: Study) -> list[Block]:
    def cell(feature: str, model: str) -> str:
        curve, rows = study.curve(feature, model), study.rows_needed(feature, model)
        return "" if len(curve) < 2 else f"{rows:,}" if rows else f"over {max(curve):,}"

    table = _table(study, cell)
    charts = {
        row[0]: {model: study.spread(row[0], model) for model in table.header[1:]}
        for row in table.rows[:MOST_CHARTS]
    }
    explanation = (
        f"The fewest training rows tried at which NRMSD is under {LEARNT}, where the formula is "
        "the whole target. On a page, bands span the seeds."
    )
    return _section("Data needed", explanation, table, table, Curves(charts))


def _other_conditions(study: Study) -> list[Block]:
    def from_clean(condition: str) -> Table:
        def cell(feature: str, model: str) -> str:
            score = study.score(feature, model, condition)
            return (
                "" if score is None else f"{number(study.score(feature, model))} → {number(score)}"
            )

        return _table(study, cell)

    sections = {
        "outside": (
            "Extrapolation",
            "inside the training range → with one input up to a quarter of the range above it",
        ),
        "scaled": ("Scaling", "from raw data → with inputs and target standardised"),
    }
    return [
        block
        for condition, (title, explanation) in sections.items()
        for block in _section(title, f"NRMSD {explanation}.", from_clean(condition))
    ]


def _blends(study: Study) -> list[Block]:
    sums = [feature for feature in study.features if "+" in feature]
    kinds = {"single features": [f for f in study.features if f not in sums], "sums": sums}
    kinds = {name: features for name, features in kinds.items() if features}
    across, within = study.blends_by_kind()
    groups = {blend: [blend] for blend in sorted(study.pairs)}
    if across and within:
        groups |= {"all pairs across families": across, "all pairs within one": within}
    rows = [
        [name, *(_effect(study.blend_effect(group, kind)) for kind in kinds.values())]
        for name, group in groups.items()
    ]
    if across and within:
        gaps = map(study.across_versus_within, kinds.values())
        rows.append(["across, against within", *map(_effect, gaps)])
    explanation = (
        "The change in error against the better of the two members, with 95% intervals over seeds. "
        "Weights are fitted on validation rows. The families are svr with neural, and the trees."
    )
    return _section("Blends", explanation, Table(["blend", *kinds], rows))
