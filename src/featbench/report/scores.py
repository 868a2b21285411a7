"""One run's scores, and the cases that have none."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..core.model import FOUNDATIONS, LIBRARIES
from ..core.result import OUTPUT, Result, package_versions
from ..models.paper import PAPER_MODELS
from ..stats.paired import typical
from ..store.bands import PAPER_CAP
from .document import Block, Code, Table, Text, rendered
from .wording import counted, listed, number

LIGHTEST = 1e-4  # the NRMSD at which a heat map's scale starts
MOST_ROWS, MOST_COLUMNS = 48, 16


def in_paper_order(models: Iterable[str]) -> list[str]:
    order = {name: place for place, name in enumerate(PAPER_MODELS)}
    return sorted(models, key=lambda model: (order.get(model, len(order)), model))


def shown_score(results: Sequence[Result]) -> tuple[str, float | None]:
    """A case's metric and typical score. A table's error is in the target's own units."""
    scored = [result for result in results if result.measured and result.metric != OUTPUT]
    if not scored:
        return "", None
    if scored[0].metric:
        return scored[0].metric, typical([result.value for result in scored])
    if scored[0].split:
        return "RMSE", typical([result.rmse or 0.0 for result in scored])
    return "NRMSD", typical([result.nrmsd or 0.0 for result in scored])


def by_feature_and_model(
    results: Iterable[Result], show: Callable[[list[Result]], str], shaded: bool = False
) -> Table:
    """A row for each feature, with its condition if they vary."""
    cases = [result for result in results if not (result.probe or result.stream)]
    varied = len({result.condition for result in cases}) > 1
    cells = defaultdict(list)
    for result in cases:
        row = f"{result.feature}, {result.condition}" if varied else result.feature
        cells[row, result.model].append(result)
    names, models = sorted({row for row, _ in cells}), in_paper_order({m for _, m in cells})
    grid = [[cells.get((name, model)) for model in models] for name in names]
    rows = [
        [name, *(show(c) if c else "" for c in row)] for name, row in zip(names, grid, strict=True)
    ]
    shades = [[_shade(cell or []) for cell in row] for row in grid] if shaded else []
    return Table(["feature", *models], rows, shades=shades)


def _shade(results: list[Result]) -> float | None:
    metric, score = shown_score(results)
    if metric != "NRMSD" or score is None:
        return None
    return min(1, math.log(max(score, LIGHTEST) / LIGHTEST, PAPER_CAP / LIGHTEST))


def _beside_paper(results: list[Result]) -> str:
    (metric, score), paper = shown_score(results), results[0].paper
    if score is None:
        return "n/a" if results[0].status == "unsupported" else results[0].status
    mark = " !" if any(result.status == "failed" for result in results) else ""
    if paper is None:
        return f"{metric} " * (metric != "NRMSD") + number(score) + mark
    return f"{_capped(score)} ({_capped(paper)}){mark}"


def _capped(score: float) -> str:
    return f"{PAPER_CAP}+" if score >= PAPER_CAP else number(score)


def score_table(results: Sequence[Result]) -> list[Block]:
    named = any(shown_score([result])[0] not in ("", "NRMSD") for result in results)
    legend = "NRMSD on held-out rows" + ", or the score that is named" * named
    if repeats := max(len(result.runs) for result in results):
        legend += f", best of {repeats}"
    if any(result.paper for result in results):
        legend += f", with the paper's in brackets (there, both are capped at {PAPER_CAP})"
    if any(result.status == "failed" for result in results):
        legend += "; ! is outside its band"
    return [Text(legend + "."), by_feature_and_model(results, _beside_paper, shaded=True)]


def heat_map(results: Sequence[Result]) -> str:
    """As an SVG file. A grid too large to read is cut to its highest rows, and says so."""
    table = by_feature_and_model(
        results, lambda cell: _beside_paper([r.but(paper=None) for r in cell]), True
    )
    rows = sorted(
        zip(table.rows, table.shades, strict=True), key=lambda row: -max(s or 0 for s in row[1])
    )
    models = table.header[1 : MOST_COLUMNS + 1]
    cut = len(rows) > MOST_ROWS or len(models) < len(table.header) - 1
    return rendered(
        "heat_map.jinja",
        rows=sorted(rows[:MOST_ROWS], key=lambda row: row[0][0]),
        models=models,
        cut=cut,
    )


def versions_line(results: Iterable[Result]) -> str:
    versions = package_versions(results)
    return ", ".join(
        f"{name} {versions[name]}" for name in versions if name in LIBRARIES + FOUNDATIONS
    )


def unmeasured(results: Sequence[Result], tracebacks: int = 0) -> list[Block]:
    """Cases without a score, grouped by cause."""
    groups = defaultdict(set)
    traces: dict[tuple[str, str], str] = {}
    for result in results:
        if not result.measured:
            cause = result.status, result.message.split("\n")[0][:160]
            groups[cause].add(result.key.id)
            if result.traceback:
                traces.setdefault(cause, result.traceback)
    rows = [
        [status, counted(len(ids), "case"), listed(sorted(ids), 3), message]
        for (status, message), ids in sorted(groups.items())
    ]
    shown = [Code(trace) for trace in list(dict.fromkeys(traces.values()))[:tracebacks]]
    return [Table(["status", "count", "cases", "cause"], rows), *shown] if rows else []


def run_summary(results: Sequence[Result]) -> list[Block]:
    """A table for each suite, since the same name may mean another model in each."""
    suites = defaultdict(list)
    for result in results:
        suites[result.suite].append(result)
    blocks: list[Block] = []
    for suite, found in suites.items():
        blocks += [Text(suite)] * (len(suites) > 1) + score_table(found)
    seeds = listed(map(str, sorted({result.seed for result in results})))
    return [*blocks, *unmeasured(results), Text(f"Seed {seeds}. {versions_line(results)}")]
