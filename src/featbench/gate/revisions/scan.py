"""Finding the package and the release behind a failure, by running the gate on other stacks."""

import platform
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_version

from ...comparison.decide import Verdict
from ...core.errors import BadInput, Exit
from ...core.provenance import installed, package_name
from ...core.result import Key, Result, by_case, package_versions
from ...report.document import Block, Bullets, Heading, Table, Text
from ...report.outcome import Outcome
from ...report.wording import listed, number
from ...run.runner import Runner, Workers
from ...store import settings
from .. import summary
from ..causes import Causes
from ..changes import REGRESSIONS, Change
from ..fitting import Fitting
from ..judging import Comparison
from ..plan import Plan
from .releases import ReleaseCache, same_release
from .uv import Unusable, Uv

CASES_PER_MODEL = 4
IMPROVEMENTS = (Verdict.BETTER, Verdict.FIXED)
Pins = Mapping[str, str]


def _release_cache(plan: Plan, scratch: Path) -> ReleaseCache:
    folder = plan.scope.folder
    repositories = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return ReleaseCache(Uv(folder, next(repositories, settings.root_of(folder)), scratch))


def _runner(plan: Plan, workers: Workers, cache: ReleaseCache, pins: Pins) -> Runner:
    """Return a runner whose workers import these releases in place of the installed ones."""
    workers.progress.say(f"Trying {listed(map(' '.join, pins.items()), 5) or 'this stack'}")
    folders = cache.with_dependencies(pins) if pins else ()
    first = *plan.stack.first, *folders
    return Runner(workers, replace(plan.stack, first=first, leave_no_trace=True))


def _require_imported(pins: Pins, results: Sequence[Result]) -> None:
    imported = package_versions(results)
    for name, release in pins.items():
        if not same_release(imported.get(name, release), release):
            raise Unusable(f"was installed, but the workers imported {name} {imported[name]}")


def _failing(comparison: Comparison) -> list[Change]:
    slow = {timing.model for timing in comparison.too_slow}
    return [
        change
        for change in comparison.changes
        if comparison.fails(change)
        or change.verdict is Verdict.INCONCLUSIVE
        or change.model in slow
    ]


class _Bisection:
    """Reruns failing cases on other releases, to find the first one that fails them."""

    def __init__(self, plan: Plan, workers: Workers, cache: ReleaseCache) -> None:
        self.plan, self.workers, self.cache = plan, workers, cache
        self.passed_over: list[str] = []

    def check(self, pins: Pins, keys: Sequence[Key]) -> Comparison:
        with _runner(self.plan, self.workers, self.cache, pins) as runner:
            fitting = Fitting(self.plan.only(keys), runner)
            comparison = fitting.until_decided()
        _require_imported(pins, fitting.results)
        return comparison

    def failing(self, pins: Pins, keys: Sequence[Key]) -> set[Key] | None:
        """Return the cases that fail on these releases, or None if they cannot be judged."""
        try:
            comparison = self.check(pins, keys)
            if absent := comparison.having(Verdict.NOT_MEASURED):
                raise Unusable(absent[0].detail)
        except Unusable as reason:
            self.passed_over.append(f"{listed(map(' '.join, pins.items()), 3)}: {reason}")
            return None
        return {change.key for change in _failing(comparison)}

    def blame(self, keys: list[Key], causes: Causes) -> list[str]:
        """Put each moved package back in turn, and return a line for each cause that is found."""
        moved = {name: causes.versions[name] for name in causes.packages if name != "python"}
        old, lines = {name: was for name, (was, _) in moved.items()}, []
        unexplained = set(keys)
        for name in moved:  # each is tried on every case, since more than one may cure it
            still = self.failing({name: old[name]}, keys)
            if still is not None and (cured := [key for key in keys if key not in still]):
                lines.append(self.bisect(name, *moved[name], {}, cured))
                unexplained -= set(cured)
        keys = [key for key in keys if key in unexplained]
        if not keys:
            return lines
        if (still := self.failing(old, keys) if moved else set(keys)) is None:
            return lines
        if still:
            others = listed(replace(causes, versions={}).lines(), 6, "; ")
            cause = f"Changed: {others}" if others else "Look at Python, your code and the machine"
            lines.append(
                f"No package explains {_named(still)}, which fails on the old ones too. {cause}"
            )
        keys = [key for key in keys if key not in still]
        unexplained = set(keys)
        for name in moved:  # where an old release cannot live beside the new others
            if keys and (harmed := self.failing(old | {name: moved[name][1]}, keys)):
                lines.append(self.bisect(name, *moved[name], old, sorted(harmed)))
                unexplained -= harmed
        if unexplained:
            lines.append(
                f"No single package explains {_named(unexplained)}; it takes several together"
            )
        return lines

    def bisect(self, name: str, good: str, bad: str, others: Pins, keys: list[Key]) -> str:
        """Name a package's first bad release, with the `others` held as they are pinned."""
        untried, skipped = self.cache.between(name, good, bad), []
        order = list(untried)
        while untried:
            middle = len(untried) // 2
            failing = self.failing({**others, name: untried[middle]}, keys)
            if failing is None:
                skipped.append(untried.pop(middle))
            elif failing:
                bad, untried, keys = untried[middle], untried[:middle], sorted(failing)
            else:
                good, untried = untried[middle], untried[middle + 1 :]
        start, end = (
            order.index(r) if r in order else edge for r, edge in ((good, 0), (bad, None))
        )
        unsure = [release for release in order[start:end] if release in skipped]
        doubt = f" (or {listed(unsure)}, which could not be tried)" if unsure else ""
        found = f"{name} {bad} is the first bad release{doubt} for {_named(keys)}"
        return f"{found}; {good} is the last good one"


def _named(keys: Sequence[Key] | set[Key]) -> str:
    return listed(sorted(key.id for key in keys), 3)


def _has_a_package_moved(plan: Plan) -> bool:
    """Tell, without a fit, whether Python or a package has another version than was recorded."""
    now = {name: package.version for name, package in installed(plan.stack.path()).items()}
    now["python"] = platform.python_version()
    recorded = {pair for result in plan.before for pair in result.versions.items()}
    return any(
        canonicalize_version(now[name]) != canonicalize_version(version)
        for name, version in recorded
        if name in now
    )


def find_cause(plan: Plan, workers: Workers) -> Outcome:
    """Find which of the packages that moved since the baseline are to blame, and their releases."""
    if not _has_a_package_moved(plan):
        reason = "No package has moved since the baseline, so scan has no cause to find."
        return Outcome(Exit.OK, [Text(f"{reason} It fitted nothing: `check` judges the models.")])
    with tempfile.TemporaryDirectory(prefix="featbench-") as folder:
        bisection = _Bisection(plan, workers, _release_cache(plan, Path(folder)))
        comparison = bisection.check({}, plan.keys)
        if not (failing := _failing(comparison)):
            opening = Text("No case fails, so there is no cause to find.")
            return Outcome(comparison.exit, [opening, *summary.summary(comparison)])
        by_model = defaultdict(list)
        for change in failing:
            by_model[change.model].append(change.key)
        keys = [key for worst in by_model.values() for key in worst[:CASES_PER_MODEL]]
        lines = bisection.blame(keys, Causes.joined(change.causes for change in failing))
    blocks: list[Block] = [
        Heading("The cause" if lines else "The cause could not be found"),
        Bullets(lines),
    ]
    if bisection.passed_over:
        blocks += [Text("Passed over:"), Bullets(bisection.passed_over)]
    return Outcome(Exit.REGRESSION if lines else Exit.NOT_MEASURED, blocks)


def over_releases(plan: Plan, workers: Workers, package: str, releases: Sequence[str]) -> Outcome:
    """Show when each case changed, from each of these releases to the next."""
    name = package_name("scikit-learn" if package == "sklearn" else package)
    if len(releases) < 2:
        raise BadInput("give a baseline, or a package and at least two of its releases")
    of_package = {
        k for k, c in plan.cases.items() if c.model.framework and name in c.model.framework.packages
    }
    if of_package and not plan.scope.chosen.get("model"):
        plan = plan.only(
            k for k, c in plan.cases.items() if k in of_package or not c.model.framework
        )
    steps, unusable, last = [], [], ""
    with tempfile.TemporaryDirectory(prefix="featbench-") as folder:
        cache = _release_cache(plan, Path(folder))
        cache.require_same_origin(name)
        for release in releases:
            try:
                with _runner(plan, workers, cache, {name: release}) as runner:
                    fitting = Fitting(plan, runner)
                    found = fitting.on_every_seed()
                    _require_imported({name: release}, found)
                    if stopped := [result for result in found if result.prevented]:
                        raise Unusable(f"could not be measured: {stopped[0].message}")
                    if last:
                        steps.append((f"{last} → {release}", fitting.against_stored()))
                plan, last = replace(plan, stored=by_case(r for r in found if r.ran)), release
            except Unusable as reason:
                unusable.append(f"{name} {release} {reason}")
    exits = {comparison.exit for _, comparison in steps}
    code = Exit.OK if exits == {Exit.OK} and not unusable else Exit.NOT_MEASURED
    blocks = _history(name, steps)
    if unusable:
        blocks += [Heading("Left out"), Bullets(unusable)]
    return Outcome(Exit.REGRESSION if Exit.REGRESSION in exits else code, blocks)


def _history(package: str, steps: Sequence[tuple[str, Comparison]]) -> list[Block]:
    blocks: list[Block] = []
    stories: dict[Key, list[Change | None]] = {}
    for place, (step, comparison) in enumerate(steps):
        blocks += [
            Heading(f"{package} {step}: {summary.tally(comparison)}"),
            *summary.overview(comparison),
        ]
        for change in comparison.having(*REGRESSIONS, *IMPROVEMENTS):
            stories.setdefault(change.key, [None] * len(steps))[place] = change
    rows = [[key.id, *map(_cell, story), _ending(story)] for key, story in sorted(stories.items())]
    table = Table(["case", *(step for step, _ in steps), "note"], rows)
    return [*blocks, Heading("When each case changed"), table] if rows else blocks


def _cell(change: Change | None) -> str:
    if change is None:
        return ""
    scores = f" {number(change.before)} → {number(change.after)}"
    return change.verdict if change.after is None else change.verdict + scores


def _ending(story: Sequence[Change | None]) -> str:
    """Say whether a case's first change was later undone."""
    first, *later = [change for change in story if change]
    if not later or (first.verdict in REGRESSIONS) == (later[-1].verdict in REGRESSIONS):
        return ""
    start, end = first.before, later[-1].after
    back = start is None or end is None or abs(end - start) <= 0.05 * start
    return "later undone" if back else "later reversed, to another level"
