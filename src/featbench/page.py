"""`featbench report`: whatever a set of results files holds, the answer first."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from .core.errors import BadInput
from .core.result import Result, by_case
from .gate.check import between
from .report import scores
from .report.document import Block, Bullets, Heading, Text
from .report.wording import counted, number
from .store.results import Criteria, Run
from .study import advice
from .study.effects import Study

TITLES = {"paper": "The paper's grid", "study": "The study's scores", "gate": "The gate's cases"}
Runs = Sequence[tuple[str, Run]]


def report(runs: Runs) -> list[Block]:
    """Return the report on some runs, each with its file's name."""
    suites = _suites(runs)
    blocks = _changes(runs)
    if "study" in suites:
        blocks += advice.summary(Study(suites["study"]))
    elif "paper" in suites:
        blocks += advice.advice(Study(suites["paper"]))
    for suite, results in suites.items():
        blocks += _scores(TITLES.get(suite, suite), results)
    return [*blocks, Heading("Sources"), Bullets([_source(name, run) for name, run in runs])]


def heat_map(runs: Runs) -> str:
    """Draw the report's first heat map, as SVG."""
    if not (shown := _headline(next(iter(_suites(runs).values())))):
        raise BadInput("the results files hold no scores to draw")
    return scores.heat_map(shown)


def _suites(runs: Runs) -> dict[str, list[Result]]:
    """Group by suite each case's results from the last run that tried it."""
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


def _headline(results: list[Result]) -> list[Result]:
    """Choose what a suite's heat map shows. Of a study, that is raw inputs at the most rows."""
    cases = [result for result in results if not (result.probe or result.stream)]
    clean = [result for result in cases if result.condition == "clean"]
    if results[0].suite != "study" or not clean:
        return cases
    most = max(result.rows for result in clean)
    return [result for result in clean if result.rows == most]


def _changes(runs: Runs) -> list[Block]:
    """Give a check's own verdicts, and then those from each other run to the next."""
    blocks: list[Block] = []
    for _, run in runs:
        if run.before and run.criteria:
            blocks += between(Run(run.before), run, run.criteria).blocks
    for suite in sorted({result.suite for _, run in runs for result in run.cases}):
        parts = [
            (name, Run([result for result in run.cases if result.suite == suite], run.complete))
            for name, run in runs
            if not run.before
        ]
        for (first, before), (second, after) in pairwise(part for part in parts if part[1].cases):
            try:
                opening, *rest = between(before, after, Criteria()).blocks
                blocks += [opening, Text(f"From {first} to {second}."), *rest]
            except BadInput as reason:
                blocks.append(Text(f"{first} and {second} cannot be compared: {reason}."))
    return blocks


def _scores(title: str, results: list[Result]) -> list[Block]:
    blocks: list[Block] = [Heading(title)]
    if shown := _headline(results):
        blocks += scores.score_table(shown)
    if measured := [result for result in shown if result.measured]:
        times = scores.by_feature_and_model(
            measured, lambda cell: number(median(r.fit_seconds for r in cell))
        )
        times.folded_as, times.shades = (
            "Show them",
            [[None] * (len(times.header) - 1)] * len(times.rows),
        )
        blocks += [Heading("Median seconds to fit, on one core", 3), times]
    if without := scores.unmeasured(results):
        blocks += [Heading("Cases without a score", 3), *without]
    return blocks


def _source(name: str, run: Run) -> str:
    size = counted(len({result.key for result in run.cases}), "case")
    stopped = "" if run.complete else " from an incomplete run"
    return f"{name}: {size}{stopped}. {scores.versions_line(run.cases)}"
