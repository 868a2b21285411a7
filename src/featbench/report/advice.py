"""A study's findings in plain sentences and tables."""

from collections.abc import Callable

from ..judge.study import LEARNT, WORTHWHILE, Study
from . import wording
from .document import Block, Bullets, Heading, Table, Text
from .scores import in_paper_order
from .wording import listed, number

MOST_MODELS = 30


def advice(study: Study) -> list[Block]:
    blocks: list[Block] = []
    for model in in_paper_order(study.models)[:MOST_MODELS]:
        sentences = _engineering(study, model) + _limits(study, model) + _partner(study, model)
        if sentences:
            blocks += [Heading(model, 3), Bullets(sentences)]
    return blocks


def _say(opening: str, names: list[str]) -> list[str]:
    return [f"{opening} {listed(names, 20)}."] if names else []


def _engineering(study: Study, model: str) -> list[str]:
    gains = {feature: gain for feature in study.features if (gain := study.gain(feature, model))}
    if not gains:
        scores = {f: s for f in study.features if (s := study.score(f, model)) is not None}
        hard = sorted((f for f in scores if scores[f] >= LEARNT), key=lambda f: -scores[f])
        return _say(
            "Consider engineering what it does not learn unaided:",
            [f"{feature} ({number(scores[feature])})" for feature in hard],
        ) + _say(f"It learns these to under {LEARNT}:", [f for f in scores if f not in hard])
    helpful = sorted((f for f in gains if gains[f].helps), key=lambda f: -gains[f].raw)
    rest = [feature for feature in gains if feature not in helpful]
    return [
        *_say(
            "Engineer",
            [f"{f} ({number(gains[f].raw)} → {number(gains[f].supplied)})" for f in helpful],
        ),
        *_say("Skip what it learns unaided:", [f for f in rest if gains[f].raw < LEARNT]),
        *_say(
            "Skip where supplying the feature brings no sure gain:",
            [feature for feature in rest if gains[feature].raw >= LEARNT],
        ),
    ]


def _limits(study: Study, model: str) -> list[str]:
    memorised = [
        feature
        for feature in study.features
        if (inside := study.score(feature, model)) is not None
        and inside < LEARNT <= (study.score(feature, model, "outside") or 0)
    ]
    artefacts = [feature for feature in study.features if study.is_artefact(feature, model)]
    return _say("Scaling the inputs and target is enough for", artefacts) + _say(
        "It holds only inside the training range on", memorised
    )


def _partner(study: Study, model: str) -> list[str]:
    effects = [
        (effect, pair[pair[0] == model])
        for blend, pair in study.pairs.items()
        if model in pair and (effect := study.blend_effect([blend], study.features))
    ]
    if not effects:
        return []
    best, partner = min(effects, key=lambda item: item[0].mean)
    if best.high >= 0:
        return ["No blend reliably beats the better of its two members."]
    return [f"Blend with {partner}: error {wording.effect(best)} against the better of the two."]


def _table(study: Study, cell: Callable[[str, str], str]) -> list[Table]:
    models = in_paper_order(study.models)
    rows = [[feature, *(cell(feature, model) for model in models)] for feature in study.features]
    rows = [row for row in rows if any(row[1:])]
    return [Table(["feature", *models], rows)] if rows else []


def _section(title: str, explanation: str, tables: list[Table]) -> list[Block]:
    return [Heading(title), Text(explanation), *tables] if tables else []


def _from_clean(study: Study, condition: str, marked: Callable[[str, str], bool]) -> list[Table]:
    def cell(feature: str, model: str) -> str:
        if (score := study.score(feature, model, condition)) is None:
            return ""
        mark = " ✓" if marked(feature, model) else ""
        return f"{number(study.score(feature, model))} → {number(score)}{mark}"

    return _table(study, cell)


def gains(study: Study) -> list[Block]:
    return _section(
        "Gain",
        "NRMSD from raw inputs → with the feature supplied beside them. ✓ marks a drop of at least "
        f"{WORTHWHILE} whose 95% interval over seeds excludes zero.",
        _from_clean(
            study, "engineered", lambda *at: bool((gain := study.gain(*at)) and gain.helps)
        ),
    )


def data_needed(study: Study) -> list[Block]:
    def cell(feature: str, model: str) -> str:
        curve, rows = study.curve(feature, model), study.rows_needed(feature, model)
        if len(curve) < 2:
            return ""
        return f"{rows:,}" if rows else f"over {max(curve):,}"

    explanation = f"The fewest training rows tried at which NRMSD is under {LEARNT}."
    return _section("Data needed", explanation, _table(study, cell))


def extrapolation(study: Study) -> list[Block]:
    def holds(feature: str, model: str) -> bool:
        return all((study.score(feature, model, c) or 0) < LEARNT for c in ("clean", "outside"))

    return _section(
        "Extrapolation",
        "NRMSD inside the training range → with one input up to a quarter of the range above it. "
        f"✓ stays under {LEARNT}.",
        _from_clean(study, "outside", holds),
    )


def artefacts(study: Study) -> list[Block]:
    return _section(
        "Artefacts of scale",
        "NRMSD from raw data → with inputs and target standardised. ✓ marks a failure that this "
        f"cures: the error halves and falls under {LEARNT}.",
        _from_clean(study, "scaled", study.is_artefact),
    )


def blends(study: Study) -> list[Block]:
    sums = [feature for feature in study.features if "+" in feature]
    kinds = {"single features": [f for f in study.features if f not in sums], "sums": sums}
    kinds = {name: features for name, features in kinds.items() if features}
    across, within = study.blends_by_kind()
    groups = {blend: [blend] for blend in sorted(study.pairs)}
    if across and within:
        groups |= {"all pairs across families": across, "all pairs within one": within}
    rows = [
        [name, *(wording.effect(study.blend_effect(group, kind)) for kind in kinds.values())]
        for name, group in groups.items()
    ]
    blocks = _section(
        "Blends",
        "Change in error against the better of the two members, with 95% intervals over seeds. "
        "Weights are fitted on validation rows and scored on test rows.",
        [Table(["blend", *kinds], rows)] if rows else [],
    )
    for name, features in kinds.items():
        if gap := study.across_versus_within(features):
            verdict = (
                "more than" if gap.high < 0 else "less than" if gap.low > 0 else "about as much as"
            )
            blocks.append(
                Text(
                    f"On {name}, pairs across the families (svr and neural; the trees) gain "
                    f"{verdict} pairs within one: {wording.effect(gap)}."
                )
            )
    return blocks


def summary(study: Study) -> list[Block]:
    sections = gains, data_needed, extrapolation, artefacts, blends
    return [*(block for section in sections for block in section(study)), *advice(study)]
