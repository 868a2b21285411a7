"""A search's answer in words."""

from itertools import pairwise

from ..report import wording
from ..report.document import Block, Bullets, Heading, Interval, Intervals, Table, Text
from ..report.scores import shown_score
from ..report.wording import counted, number
from .search import IGNORED, Found

KINDS = {
    "trees": "a model of trees",
    "linear": "a linear model",
    "smooth": "neither trees nor a linear model",
}


def warnings(found: Found) -> list[str]:
    leaks = [
        f"{name} gives the target away: it predicts it almost exactly. Drop it, unless it is known "
        "when you predict."
        for name in found.leaks
    ]
    return leaks + [f"Nothing was added: {IGNORED}."] * (found.why_none == IGNORED)


def summary(found: Found, model: str) -> list[Block]:
    leaks = Bullets(warnings(found)[: len(found.leaks)])
    if not (found.features and found.gain):
        tried = (
            f" Their change in loss was {wording.interval(*found.gain[:3])}." if found.gain else ""
        )
        opening = (
            "Nothing could be tried"
            if found.why_none == IGNORED or not found.kind
            else "Nothing worth building"
        )
        why = Text(f"{found.why_none[0].upper()}{found.why_none[1:]}.{tried}")
        return [Heading(f"{opening} for {model}"), leaks, why, *_method(found)]
    (metric, before), (_, after) = (shown_score([result]) for result in found.scores)
    formulas = [str(term) for term in found.features.values()]
    left = [1.0, *(1 + effect.change for effect in found.so_far)]
    adds = [wording.percent(now / (was or 1) - 1) for was, now in pairwise(left)]
    rows = [
        [add, wording.percent(e.change), formula]
        for add, e, formula in zip(adds, found.so_far, formulas, strict=False)
    ]
    bars = [
        Interval(f"{row[2]}: adds {row[0]}, {row[1]} so far", *e[:3])
        for row, e in zip(rows, found.so_far, strict=True)
    ]
    chart = Intervals(
        "change in loss so far, with its 95% interval",
        bars,
        Table(["adds", "so far", "formula"], rows),
    )
    together = f"All together: {wording.interval(*found.gain[:3])}, with its 95% interval."
    return [
        Heading(
            f"Build {counted(len(found.features), 'feature')} for {model}: "
            f"{metric} {number(before)} → {number(after)}"
        ),
        leaks,
        chart if rows else Bullets(formulas),
        Text(together),
        *_method(found),
    ]


def _method(found: Found) -> list[Block]:
    if not found.kind:
        return []
    chose, proved = found.rows
    return [
        Text(
            f"Probing shows {KINDS[found.kind]}. Formulas were chosen on "
            f"{chose:,} rows, and "
            f"measured on {proved:,} others ({found.split})."
        )
    ]
