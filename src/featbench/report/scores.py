"""One run's scores, and the cases that have none."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..judge.paired import typical
from ..models.paper import PAPER_MODELS
from ..store.bands import PAPER_CAP
from ..store.results import Result, package_versions
from .document import Block, Code, Table, Text
from .wording import counted, listed, number


@dataclass
class Grid:
    """Results by row (a feature, with its condition if they vary) and model."""

    rows: list[str]
    models: list[str]
    cells: dict[tuple[str, str], list[Result]]

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Grid":
        cases = [result for result in results if not result.probe]
        varied = len({result.condition for result in cases}) > 1
        cells = defaultdict(list)
        for result in cases:
            row = f"{result.feature}, {result.condition}" if varied else result.feature
            cells[row, result.model].append(result)
        rows, models = ({cell[axis] for cell in cells} for axis in (0, 1))
        return cls(sorted(rows), in_paper_order(models), dict(cells))

    def table(self, show: Callable[[list[Result]], str], folded_as: str = "") -> Table:
        def cell(row: str, model: str) -> str:
            return show(self.cells[row, model]) if (row, model) in self.cells else ""

        rows = [[row, *(cell(row, model) for model in self.models)] for row in self.rows]
        return Table(["feature", *self.models], rows, folded_as)


def in_paper_order(models: Iterable[str]) -> list[str]:
    order = {name: place for place, name in enumerate(PAPER_MODELS)}
    return sorted(models, key=lambda model: (order.get(model, len(order)), model))


def typical_score(results: Iterable[Result]) -> float | None:
    scores = [result.nrmsd for result in results if result.nrmsd is not None]
    return typical(scores) if scores else None


def beside_paper(results: list[Result]) -> str:
    score, paper = typical_score(results), results[0].paper
    if score is None:
        return results[0].status
    mark = " !" if any(result.status == "failed" for result in results) else ""
    if paper is None:
        return number(score) + mark
    return f"{_capped(score)} ({_capped(paper)}){mark}"


def _capped(score: float) -> str:
    return f"{PAPER_CAP}+" if score >= PAPER_CAP else number(score)


def score_table(results: Sequence[Result]) -> tuple[Text, Table]:
    legend = "NRMSD on held-out rows"
    if repeats := max(len(result.runs) for result in results):
        legend += f", best of {repeats}"
    if any(result.paper for result in results):
        legend += f", with the paper's in brackets (there, both are capped at {PAPER_CAP})"
    if any(result.status == "failed" for result in results):
        legend += "; ! is outside its band"
    return Text(legend + "."), Grid.of(results).table(beside_paper)


def versions_line(results: Iterable[Result]) -> str:
    return ", ".join(f"{name} {release}" for name, release in package_versions(results).items())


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
    shown = [Code(trace) for trace in list(traces.values())[:tracebacks]]
    return [Table(["status", "count", "cases", "cause"], rows), *shown] if rows else []


def run_summary(results: Sequence[Result]) -> list[Block]:
    """A table for each suite, since the same name may mean another model in each."""
    suites = defaultdict(list)
    for result in results:
        suites[result.suite].append(result)
    blocks: list[Block] = []
    for suite, found in suites.items():
        blocks += [Text(suite)] * (len(suites) > 1) + list(score_table(found))
    seeds = listed(map(str, sorted({result.seed for result in results})))
    return [*blocks, *unmeasured(results), Text(f"Seed {seeds}. {versions_line(results)}")]
