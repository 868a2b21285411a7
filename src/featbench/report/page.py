"""The report: whatever a set of results files holds, advice first."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from ..errors import BadInput
from ..judge.comparison import compare
from ..judge.study import Study
from ..judge.verdicts import Verdict
from ..store.results import Result, Run, by_case
from . import advice, changes, scores
from .document import Block, Bullets, Figures, Heading, Table, Text
from .scores import Grid
from .wording import counted, number

TITLES = {"paper": "The paper's grid", "study": "The study's scores", "gate": "The gate's cases"}
MOST_CHARTS = 12


def suites_of(runs: Sequence[tuple[str, Run]]) -> dict[str, list[Result]]:
    """Each case from the last run that tried it, by suite. Suites never share a table."""
    latest: dict[object, list[Result]] = {}
    for _, run in runs:
        for key, results in by_case(run.cases).items():
            if key not in latest or results[0].status != "skipped":
                latest[key] = results
    suites: dict[str, list[Result]] = defaultdict(list)
    for results in latest.values():
        suites[results[0].suite] += results
    order = {suite: place for place, suite in enumerate(TITLES)}
    return {name: suites[name] for name in sorted(suites, key=lambda s: order.get(s, len(order)))}


def headline(results: list[Result]) -> list[Result]:
    """What a suite's heat map shows: of a study, only raw inputs at the most rows."""
    cases = [result for result in results if not result.probe]
    clean = [result for result in cases if result.condition == "clean"]
    if results[0].suite != "study" or not clean:
        return cases
    most = max(result.rows for result in clean)
    return [result for result in clean if result.rows == most]


def report(runs: Sequence[tuple[str, Run]], charts: bool) -> list[Block]:
    suites = suites_of(runs)
    study = Study(suites.get("study", []))
    blocks: list[Block] = [Heading("featbench report", 1), *_advice(suites, study)]
    blocks += _changes(runs)
    for suite, results in suites.items():
        blocks += _scores(TITLES.get(suite, suite), results, charts)
    blocks += _study(study, suites.get("study", []), charts)
    for suite, results in suites.items():
        blocks += _times(TITLES.get(suite, suite), headline(results), charts)
    return [*blocks, Heading("Sources"), Bullets([_source(name, run) for name, run in runs])]


def heat_map(runs: Sequence[tuple[str, Run]]) -> str:
    """The report's first heat map, as SVG."""
    from . import figures

    shown = headline(next(iter(suites_of(runs).values())))
    if not shown:
        raise BadInput("the results files hold no scores to draw")
    return figures.heat_map(Grid.of(shown)).svg


def _advice(suites: dict[str, list[Result]], study: Study) -> list[Block]:
    basis = "study" if study.models else next(iter(suites), "")
    sentences = advice.advice(study if study.models else Study(suites.get(basis, [])))
    if not sentences:
        return []
    rows = max(result.rows for result in suites[basis])
    note = (
        f"From {TITLES.get(basis, basis).lower()} at {rows:,} training rows. Scores are NRMSD: the "
        "error over the target's spread, so 1 is no better than predicting the mean."
    )
    if not study.models:
        note += " featbench study measures whether supplying a feature helps, and what to blend."
    return [Heading("Advice"), Text(note), *sentences]


def _changes(runs: Sequence[tuple[str, Run]]) -> list[Block]:
    blocks: list[Block] = []
    for suite in sorted({result.suite for _, run in runs for result in run.cases}):
        parts = [(name, [r for r in run.cases if r.suite == suite]) for name, run in runs]
        for (first, before), (second, after) in pairwise(part for part in parts if part[1]):
            blocks.append(Heading(f"What changed from {first} to {second}"))
            try:
                comparison = compare(before, after)
            except BadInput as reason:
                blocks.append(Text(f"These runs cannot be compared: {reason}."))
                continue
            blocks += changes.summary(comparison, level=3)
            moved = [c for c in comparison.changes if c.verdict is not Verdict.IDENTICAL]
            if len(moved) > 3:
                rows = [changes.case_row(change) for change in moved]
                blocks.append(Table(changes.CASE_HEADER, rows, "Every case that is not identical"))
    return blocks


def _scores(title: str, results: list[Result], charts: bool) -> list[Block]:
    blocks: list[Block] = [Heading(title)]
    if shown := headline(results):
        legend, table = scores.score_table(shown)
        if charts:
            from . import figures

            grid = Grid.of(shown)
            published: dict[str, dict[str, list[Result]]] = defaultdict(dict)
            for (feature, model), cell in grid.cells.items():
                if cell[0].paper:
                    published[model][feature] = cell
            models = scores.in_paper_order(published)[:MOST_CHARTS]
            blocks.append(Figures([figures.heat_map(grid)]))
            if models:
                beside = Figures([figures.beside_paper(m, published[m]) for m in models])
                blocks += [Heading("Ours beside the paper's", 3), beside]
            table.folded_as = f"As a table: {legend.text}"
        blocks += [table] if charts else [legend, table]
    if without := scores.unmeasured(results):
        blocks += [Heading("Cases without a score", 3), *without]
    return blocks


def _study(study: Study, results: list[Result], charts: bool) -> list[Block]:
    curves, outside = advice.data_needed(study), advice.extrapolation(study)
    blends = advice.blends(study)
    if charts:
        from . import figures

        models = scores.in_paper_order(study.models)[: len(figures.MARKERS)]
        drawn = {f: {m: study.curve(f, m) for m in models} for f in study.features}
        varied = [f for f in drawn if any(len(curve) > 1 for curve in drawn[f].values())]
        if varied:
            curves.append(Figures([figures.learning_curves(f, drawn[f]) for f in varied[:24]]))
        if outside:
            grid = Grid.of(result for result in results if result.condition == "outside")
            outside.append(Figures([figures.heat_map(grid)]))
        effects = {b: e for b in study.pairs if (e := study.blend_effect([b], study.features))}
        if effects:
            blends.append(Figures([figures.blend_effects(effects)]))
    return [*advice.gains(study), *curves, *outside, *advice.artefacts(study), *blends]


def _fit_seconds(results: list[Result]) -> float | None:
    seconds = [result.fit_seconds for result in results if result.measured]
    return median(seconds) if seconds else None


def _times(title: str, results: list[Result], charts: bool) -> list[Block]:
    if not any(result.measured for result in results):
        return []
    grid = Grid.of(results)
    blocks: list[Block] = [Heading(f"{title}: fit times"), Text("Median seconds on one core.")]
    if charts:
        from . import figures

        blocks.append(Figures([figures.heat_map(grid, "seconds", _fit_seconds)]))
    return [*blocks, grid.table(lambda cell: number(_fit_seconds(cell)), "The times as a table")]


def _source(name: str, run: Run) -> str:
    size = counted(len({result.key for result in run.cases}), "case")
    stopped = "" if run.complete else " from an incomplete run"
    return f"{name}: {size}{stopped}. {scores.versions_line(run.cases)}"
