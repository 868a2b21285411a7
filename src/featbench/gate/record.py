"""Recording a baseline, and accepting changes to one."""

from collections.abc import Sequence
from pathlib import Path

from ..core.case import CLEAN
from ..core.errors import Exit
from ..core.result import Key, Result, by_case
from ..data.rows import TableSource
from ..report import scores, wording
from ..report.document import Block, Bullets, Heading, Table, Text
from ..report.outcome import Outcome, Ruling
from ..report.wording import counted, number
from ..run.runner import Runner
from ..store import baseline
from ..store.results import Run
from .fitting import Fitting
from .plan import Plan

EXITS = {"refused": Exit.BAD_USAGE, "unavailable": Exit.NOT_MEASURED, "unsupported": Exit.BAD_USAGE}


def record(plan: Plan, runner: Runner, path: Path, reason: str = "") -> Outcome:
    """Fit the plan's cases and store them. With a reason it accepts, and then all must run."""
    results = Fitting(plan, runner).for_baseline()
    fits, name = by_case(results), plan.scope.shown(path)
    faults = {key: fault for key in fits if (fault := _fault(plan, key, fits, bool(reason)))}
    kept = {key: rows for key, rows in fits.items() if key not in faults and rows[0].ran}
    rulings = {key: _ruling(rows, faults.get(key)) for key, rows in fits.items()}
    rulings |= {key: Ruling("fail", cause) for key, cause in plan.lacking.items()}
    problems = _problems(plan, results, faults)
    codes = [EXITS.get(fault.status, Exit.REGRESSION) for fault in faults.values()]

    def not_written(heading: str) -> Outcome:
        code = min(codes, default=Exit.NOT_MEASURED)
        return Outcome(code, [Heading(heading), *problems], Run(results), rulings)

    if reason and plan.stored.keys() - kept.keys():
        return not_written(f"Some selected cases did not run, so {name} was left as it was")
    if not any(rows[0].measured or reason for rows in kept.values()):
        return not_written(f"Nothing was measured, so {name} was not written")
    fresh = [_with_reason(plan, result, reason) for rows in kept.values() for result in rows]
    others = {result.key for result in baseline.update(path, fresh)} - kept.keys()
    heading = f"{'Accepted' if reason else 'Recorded'} {counted(len(kept), 'case')} in {name}"
    if others:
        heading += f"; kept {counted(len(others), 'other case')}"
    if faults:
        heading += f". Not recorded: {wording.listed(sorted({key.model for key in faults}))}"
    blocks = [Heading(heading), *_what_was_recorded(plan, kept), *_replaced(plan, kept), *problems]
    blocks.append(Text(scores.versions_line(fresh)))
    return Outcome(min(codes, default=Exit.OK), blocks, Run(results), rulings)


def _problems(plan: Plan, results: list[Result], faults: dict[Key, Result]) -> list[Block]:
    """List the cases without a score. Only the user's own models get a traceback."""
    notable = [
        result.but(traceback="") if plan.cases[result.key].model.framework else result
        for result in results
        if result.status != "unsupported" or result.key in faults
    ]
    return [Bullets(sorted(set(plan.lacking.values()))), *scores.unmeasured(notable, tracebacks=3)]


def _fault(plan: Plan, key: Key, found: dict[Key, list[Result]], accepting: bool) -> Result | None:
    """Return any result that would leave one of the user's models unguarded, if it were stored."""
    case, failures = plan.cases[key], [r for r in found[key] if not r.measured]
    if stopped := next((r for r in failures if r.prevented), None):
        return stopped
    if accepting or case.model.framework or not failures:
        return None
    meant = case.model.tables and isinstance(case.source, TableSource)
    if meant and case.condition is CLEAN and not case.probe:
        return failures[0]
    scored = any(rows[0].measured for other, rows in found.items() if other.model == key.model)
    return None if scored else failures[0]


def _ruling(rows: list[Result], fault: Result | None) -> Ruling:
    """Decide what becomes of a case's test under pytest."""
    if fault:
        return Ruling("fail", f"{fault.message} [{fault.key.id}]\n{fault.traceback}")
    if failure := next((result for result in rows if not result.measured), None):
        return Ruling("xfail" if failure.status == "broken" else "skip", failure.message)
    return Ruling()


def _with_reason(plan: Plan, result: Result, reason: str) -> Result:
    """Add the reason. An earlier one stays for as long as the result that it explains."""
    for old in plan.stored.get(result.key, ()):
        same = old.predicts_as(result) if old.measured else old.status == result.status
        if old.seed == result.seed and same:
            reason = reason or old.accepted
    return result.but(accepted=reason)


def _score(rows: Sequence[Result]) -> str:
    metric, score = scores.shown_score(rows)
    return (
        f"{metric} {number(score)}" if metric else "output" if rows[0].measured else rows[0].status
    )


def _what_was_recorded(plan: Plan, kept: dict[Key, list[Result]]) -> list[Block]:
    lines = [
        f"{key.model} on {key.feature} ({rows[0].split}): {_score(rows)}"
        for key, rows in sorted(kept.items())
        if rows[0].split and rows[0].measured and key.condition == CLEAN.name
    ]
    if sampled := [key for key in kept if key.rows]:
        unsupported = sum(kept[key][0].status == "unsupported" for key in sampled)
        sizes = f"{len(plan.seeds)} seeds of up to {sampled[0].rows:,} training rows"
        lines.append(f"{counted(len(sampled), 'case')} on {sizes} ({unsupported} unsupported)")
    return [Bullets(lines)]


def _replaced(plan: Plan, kept: dict[Key, list[Result]]) -> list[Block]:
    """Show before and after for every score that was replaced by another."""
    pairs = {key: (plan.stored[key], kept[key]) for key in sorted(plan.stored.keys() & kept.keys())}
    rows = []
    for key, (old, new) in pairs.items():
        states = [[(result.status, result.predictions) for result in side] for side in (old, new)]
        if states[0] != states[1] or _score(old) != _score(new):
            (was, before), (now, after) = scores.shown_score(old), scores.shown_score(new)
            change = wording.percent(after / before - 1) if before and after and was == now else ""
            rows.append([key.id, _score(old), _score(new), change])
    blocks: list[Block] = [Table(["replaced", "before", "after", "change"], rows)] if rows else []
    if unchanged := len(pairs) - len(rows):
        blocks.append(Text(f"{counted(unchanged, 'case')} predicted as before."))
    return blocks
