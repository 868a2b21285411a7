"""Tables of one run's scores, and of the cases that have none."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, geometric_mean

from ..core.model import FOUNDATIONS, LIBRARIES
from ..core.result import OUTPUT, Result, package_versions
from ..models.paper import PAPER_MODELS
from ..store.bands import PAPER_CAP
from .document import Block, Code, Table, Text, render_template
from .wording import counted, listed, number

LIGHTEST_NRMSD = 1e-4  # a heat map's scale runs from here to PAPER_CAP
MAX_SVG_ROWS, MAX_SVG_COLUMNS = 48, 16
MAX_CAUSE_LENGTH = 160


def in_paper_order(models: Iterable[str]) -> list[str]:
    """Sort the paper's models as the paper does, and any others after them by name."""
    order = {name: place for place, name in enumerate(PAPER_MODELS)}
    return sorted(models, key=lambda model: (order.get(model, len(order)), model))


def shown_score(results: Sequence[Result]) -> tuple[str, float | None]:
    """Return the name of one case's metric, and its typical score over seeds or folds.

    Where the user chose no metric, a table shows RMSE, in the target's own units, and a formula
    shows NRMSD. A case without a score gives an empty name and None.
    """
    scored = [result for result in results if result.measured and result.metric != OUTPUT]
    if not scored:
        return "", None
    first = scored[0]
    if not first.split:
        return first.main_metric, typical([result.score for result in scored])
    # A model that arrived fitted is scored on all rows at once, and not by the mean of its batches.
    whole = first.table.whole.get(first.main_metric) if first.table else None
    score = whole.first_stream if whole else fmean(result.score for result in scored)
    return (first.metric, score) if first.metric else ("RMSE", score * target_spread(scored))


def target_spread(results: Sequence[Result]) -> float:
    """Return the factor that takes a table's NRMSD to its RMSE."""
    largest = max(results, key=lambda result: result.nrmsd or 0)
    return (largest.rmse or 0) / (largest.nrmsd or 1)


def typical(scores: Sequence[float]) -> float:
    """Average scores over seeds: geometrically where possible, since errors spread by factors."""
    return geometric_mean(scores) if len(scores) > 1 and min(scores) > 0 else fmean(scores)


def by_feature_and_model(
    results: Iterable[Result], show: Callable[[list[Result]], str], shaded: bool = False
) -> Table:
    """Make a table with a row for each feature and a column for each model.

    `show` writes a cell from its results. If the conditions vary, each gets its own row. Probes and
    refits on other random streams are left out.
    """
    plain = [result for result in results if not (result.probe or result.stream)]
    conditions_vary = len({result.condition for result in plain}) > 1
    cells = defaultdict(list)
    for result in plain:
        name = f"{result.feature}, {result.condition}" if conditions_vary else result.feature
        cells[name, result.model].append(result)
    models = in_paper_order({model for _, model in cells})
    rows, shades = [], []
    for name in sorted({name for name, _ in cells}):
        row = [cells.get((name, model), []) for model in models]
        rows.append([name, *(show(cell) if cell else "" for cell in row)])
        if shaded:
            shades.append([_shade(cell) for cell in row])
    return Table(["feature", *models], rows, shades=shades)


def _shade(results: list[Result]) -> float | None:
    """Place an NRMSD from 0 to 1 on a logarithmic scale. Other metrics get no shade."""
    metric, score = shown_score(results)
    if metric != "NRMSD" or score is None:
        return None
    times_lightest = max(score, LIGHTEST_NRMSD) / LIGHTEST_NRMSD
    return min(1, math.log(times_lightest, PAPER_CAP / LIGHTEST_NRMSD))


def _score_cell(results: list[Result]) -> str:
    """Write a case's score, with the paper's in brackets, and "!" if it is outside its band."""
    metric, score = shown_score(results)
    if score is None:
        return "n/a" if results[0].status == "unsupported" else results[0].status
    mark = " !" if any(result.status == "failed" for result in results) else ""
    if (paper := results[0].paper) is not None:
        return f"{_capped(score)} ({_capped(paper)}){mark}"
    if metric == "NRMSD":
        return f"{number(score)}{mark}"
    return f"{metric} {number(score)}{mark}"


def _capped(score: float) -> str:
    """Write a score as the paper does, which shows none above PAPER_CAP."""
    return f"{PAPER_CAP}+" if score >= PAPER_CAP else number(score)


def score_table(results: Sequence[Result]) -> list[Block]:
    """Return a shaded table of scores, after a sentence that says how to read it."""
    legend = "NRMSD on held-out rows"
    if any(shown_score([result])[0] not in ("", "NRMSD") for result in results):
        legend += ", or the score that is named"
    if repeats := max(len(result.runs) for result in results):
        legend += f", best of {repeats}"
    if any(result.paper for result in results):
        legend += f", with the paper's in brackets (there, both are capped at {PAPER_CAP})"
    if any(result.status == "failed" for result in results):
        legend += "; ! is outside its band"
    return [Text(legend + "."), by_feature_and_model(results, _score_cell, shaded=True)]


def heat_map(results: Sequence[Result]) -> str:
    """Draw the scores as an SVG file. If there are too many rows, only the worst are drawn."""
    without_paper = [result.but(paper=None) for result in results]
    table = by_feature_and_model(without_paper, _score_cell, shaded=True)
    darkest = [max(shade or 0 for shade in shades) for shades in table.shades]
    worst_first = sorted(range(len(table.rows)), key=lambda row: -darkest[row])
    rows = [(table.rows[row], table.shades[row]) for row in sorted(worst_first[:MAX_SVG_ROWS])]
    models = table.header[1:]
    return render_template(
        "heat_map.jinja",
        rows=rows,
        models=models[:MAX_SVG_COLUMNS],
        truncated=len(table.rows) > MAX_SVG_ROWS or len(models) > MAX_SVG_COLUMNS,
    )


def versions_line(results: Iterable[Result]) -> str:
    """List the versions of the main libraries behind some results."""
    versions = package_versions(results)
    return ", ".join(
        f"{name} {versions[name]}" for name in versions if name in LIBRARIES + FOUNDATIONS
    )


def unmeasured(results: Sequence[Result], tracebacks: int = 0) -> list[Block]:
    """Return a table of the cases that have no score, by cause, and up to so many tracebacks."""
    ids_by_cause = defaultdict(set)
    traceback_by_cause: dict[tuple[str, str], str] = {}
    for result in results:
        if not result.measured:
            cause = result.status, result.message.split("\n")[0][:MAX_CAUSE_LENGTH]
            ids_by_cause[cause].add(result.key.id)
            if result.traceback:
                traceback_by_cause.setdefault(cause, result.traceback)
    if not ids_by_cause:
        return []
    rows = [
        [status, counted(len(ids), "case"), listed(sorted(ids), 3), message]
        for (status, message), ids in sorted(ids_by_cause.items())
    ]
    distinct = list(dict.fromkeys(traceback_by_cause.values()))
    return [Table(["status", "count", "cases", "cause"], rows), *map(Code, distinct[:tracebacks])]


def run_summary(results: Sequence[Result]) -> list[Block]:
    """Sum up a pytest run. Each suite has its own table, as a name may mean another model there."""
    by_suite = defaultdict(list)
    for result in results:
        by_suite[result.suite].append(result)
    blocks: list[Block] = []
    for suite, suite_results in by_suite.items():
        if len(by_suite) > 1:
            blocks.append(Text(suite))
        blocks += score_table(suite_results)
    seeds = listed(map(str, sorted({result.seed for result in results})))
    return [*blocks, *unmeasured(results), Text(f"Seed {seeds}. {versions_line(results)}")]
