"""Recording a baseline, and accepting changes to one."""

from collections.abc import Sequence
from pathlib import Path

from ..core.case import CLEAN
from ..core.errors import Exit
from ..core.result import Key, Result, by_case
from ..data.tables import Folded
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
    """With a reason it accepts, and then every selected case must run."""
    results = Fitting(plan, runner).on_every_seed()
    found, name = by_case(results), plan.scope.shown(path)
    faults = {key: fault for key in found if (fault := _fault(plan, key, found, bool(reason)))}
    kept = {key: rows for key, rows in found.items() if key not in faults and rows[0].ran}
    absent = [key for key in plan.stored if key not in kept]
    rulings = {key: _ruling(rows, faults.get(key)) for key, rows in found.items()}
    rulings |= {key: Ruling("fail", cause) for key, cause in plan.lacking.items()}
    listed = [r for r in results if r.status != "unsupported" or r.key in faults]
    listed = [r.but(traceback="") if plan.cases[r.key].model.framework else r for r in listed]
    blocks = [Bullets(sorted(set(plan.lacking.values()))), *scores.unmeasured(listed, tracebacks=3)]
    code = min(
        (EXITS.get(fault.status, Exit.REGRESSION) for fault in faults.values()), default=Exit.OK
    )

    if reason and absent:
        opening = f"Some selected cases did not run, so {name} was left as it was"
    elif not any(rows[0].measured or reason for rows in kept.values()):
        opening = f"Nothing was measured, so {name} was not written"
    else:
        fresh = [_with_reason(plan, r, reason) for rows in kept.values() for r in rows]
        others = len({result.key for result in baseline.update(path, fresh)} - kept.keys())
        opening = f"{'Accepted' if reason else 'Recorded'} {counted(len(kept), 'case')} in {name}"
        opening += f"; kept {counted(others, 'other case')}" * bool(others)
        if faults:
            opening += f". Not recorded: {wording.listed(sorted({key.model for key in faults}))}"
        told = [Heading(opening), *_tables(plan, kept), *_replaced(plan, kept)]
        return Outcome(
            code, [*told, *blocks, Text(scores.versions_line(fresh))], Run(results), rulings
        )
    return Outcome(code or Exit.NOT_MEASURED, [Heading(opening), *blocks], Run(results), rulings)


def _fault(plan: Plan, key: Key, found: dict[Key, list[Result]], accepting: bool) -> Result | None:
    """A result that would leave one of the user's models unguarded, if it were stored."""
    case, failures = plan.cases[key], [r for r in found[key] if not r.measured]
    if stopped := next((r for r in failures if r.prevented), None):
        return stopped
    if accepting or case.model.framework or not failures:
        return None
    meant = case.model.tables and isinstance(case.source, Folded)
    if meant and case.condition is CLEAN and not case.probe:
        return failures[0]
    scored = any(rows[0].measured for other, rows in found.items() if other.model == key.model)
    return None if scored else failures[0]


def _ruling(rows: list[Result], fault: Result | None) -> Ruling:
    if fault:
        return Ruling("fail", f"{fault.message} [{fault.key.id}]\n{fault.traceback}")
    if failure := next((result for result in rows if not result.measured), None):
        return Ruling("xfail" if failure.status == "broken" else "skip", failure.message)
    return Ruling()


def _with_reason(plan: Plan, result: Result, reason: str) -> Result:
    """An earlier reason stays for as long as the result that it explains."""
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


def _tables(plan: Plan, kept: dict[Key, list[Result]]) -> list[Block]:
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
    """Before and after for every score that was replaced by another."""
    pairs = {key: (plan.stored[key], kept[key]) for key in sorted(plan.stored.keys() & kept.keys())}
    rows = []
    for key, (old, new) in pairs.items():
        states = [[(result.status, result.predictions) for result in side] for side in (old, new)]
        if states[0] != states[1] or _score(old) != _score(new):
            (was, before), (now, after) = scores.shown_score(old), scores.shown_score(new)
            change = wording.percent(after / before - 1) if before and after and was == now else ""
            rows.append([key.id, _score(old), _score(new), change])
    same = [Text(f"{counted(len(pairs) - len(rows), 'case')} predicted as before.")]
    table = [Table(["replaced", "before", "after", "change"], rows)]
    return [*table * bool(rows), *same * (len(pairs) > len(rows))]
