"""Two runs side by side: verdicts, the likely causes, times, and the exit code they add up to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ..errors import BadInput
from ..store.results import Result, by_case, package_versions
from .verdicts import REGRESSIONS, Change, Verdict, judge

TIMER_NOISE_SECONDS = 0.1


class Exit(IntEnum):
    """The codes that `git bisect run` reads."""

    OK = 0
    REGRESSION = 1
    BAD_USAGE = 2
    NOT_MEASURED = 125


@dataclass
class Seconds:
    """Totals over the fits that both runs made: before, then after."""

    fit: list[float] = field(default_factory=lambda: [0.0, 0.0])
    predict: list[float] = field(default_factory=lambda: [0.0, 0.0])

    @property
    def slowdown(self) -> float:
        return (self.fit[1] + self.predict[1]) / (self.fit[0] + self.predict[0] or 1e-9)

    def exceeds(self, max_slowdown: float) -> bool:
        added = self.fit[1] + self.predict[1] - self.fit[0] - self.predict[0]
        return self.slowdown > max_slowdown and added > TIMER_NOISE_SECONDS


@dataclass
class Comparison:
    changes: list[Change]
    versions: dict[str, tuple[str, str]]
    parameters: dict[tuple[str, str, str], list[str]]  # (name, before, after) -> models
    seconds: dict[str, Seconds]
    too_slow: list[str]
    compared_scores: bool
    complete: bool = True

    def having(self, *verdicts: Verdict) -> list[Change]:
        return [change for change in self.changes if change.verdict in verdicts]

    @property
    def exit(self) -> Exit:
        if self.having(*REGRESSIONS) or self.too_slow:
            return Exit.REGRESSION
        if self.having(Verdict.NOT_MEASURED) or not (self.compared_scores and self.complete):
            return Exit.NOT_MEASURED
        return Exit.OK


def compare(
    before: Iterable[Result], after: Iterable[Result], max_slowdown: float | None = None
) -> Comparison:
    old = by_case(result for result in before if result.status != "skipped")
    new = {key: rows for key, rows in by_case(after).items() if key in old or _ran(rows)}
    earlier = {(result.key, result.seed): result for rows in old.values() for result in rows}
    pairs = [
        (earlier[result.key, result.seed], result)
        for rows in new.values()
        for result in rows
        if (result.key, result.seed) in earlier and result.status != "skipped"
    ]
    seconds = _seconds(pairs)
    return Comparison(
        judge(old, new),
        _versions(pairs),
        _parameters(pairs),
        seconds,
        [model for model in seconds if max_slowdown and seconds[model].exceeds(max_slowdown)],
        any(result.measured for _, result in pairs),
    )


def require_comparable(before: Sequence[Result], after: Sequence[Result]) -> None:
    kinds = [
        sorted({f"{result.suite} results at {result.rows:,} rows" for result in run})
        for run in (before, after)
    ]
    if not set(kinds[0]) & set(kinds[1]):
        first, second = (", ".join(kind) or "no cases" for kind in kinds)
        raise BadInput(f"the runs were made with other settings: {first}, against {second}")


def _ran(rows: list[Result]) -> bool:
    return any(result.status != "skipped" for result in rows)


def _versions(pairs: list[tuple[Result, Result]]) -> dict[str, tuple[str, str]]:
    """Pair by pair, since a baseline that was accepted in parts holds several versions."""
    moves = defaultdict(list)
    for old, new in pairs:
        if old.versions != new.versions:
            for name, release in old.versions.items():
                if new.versions.get(name, release) != release:
                    moves[name].append((old, new))
    changed = {}
    for name in sorted(moves):
        before, after = (package_versions(side)[name] for side in zip(*moves[name], strict=True))
        changed[name] = before, after
    return changed


def _parameters(pairs: list[tuple[Result, Result]]) -> dict[tuple[str, str, str], list[str]]:
    changed = defaultdict(set)
    for old, new in pairs:
        if old.parameters == new.parameters or not new.parameters:
            continue
        # A failed fit reveals fewer settings, which is no change of settings.
        names = old.parameters.keys() & new.parameters.keys()
        if old.measured and new.measured:
            names = old.parameters.keys() | new.parameters.keys()
        for name in names:
            values = old.parameters.get(name, "(absent)"), new.parameters.get(name, "(absent)")
            if values[0] != values[1]:
                changed[name, *values].add(new.model)
    # A value that changed is a likelier cause than a name that came or went.
    order = sorted(changed, key=lambda change: ("(absent)" in change, change))
    return {change: sorted(changed[change]) for change in order}


def _seconds(pairs: list[tuple[Result, Result]]) -> dict[str, Seconds]:
    totals: dict[str, Seconds] = defaultdict(Seconds)
    for pair in pairs:
        if all(result.measured for result in pair):
            for side, result in enumerate(pair):
                totals[result.model].fit[side] += result.fit_seconds
                totals[result.model].predict[side] += result.predict_seconds
    return dict(sorted(totals.items()))
