"""`check --against`: the working tree beside a git revision, with no baseline.

The revision runs on its own data, and stands for a baseline. If both the data and the code have
moved, it runs again on today's data, which shows what the code did alone.
"""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

from ...comparison.decide import Verdict
from ...core.case import Case
from ...core.errors import BadInput
from ...core.result import Key, Result, by_case
from ...data.tables import Table
from ...report.document import Text
from ...report.wording import listed, percent
from ...run.runner import Runner, Workers
from ..changes import REGRESSIONS, Change
from ..check import Checked, Verdicts, checked
from ..data_verdicts import is_replaced
from ..plan import Plan
from ..table_scoring import TableScorer
from . import checkout, data_files
from .old_packages import old_packages
from .old_side import OldSide


def against(plan: Plan, workers: Workers, name: str, stop_at_failure: bool = False) -> Verdicts:
    """Hold the working tree's cases to what the git revision `name` gives."""
    if workers.scheduler or workers.jobs == 0 or workers.debug:
        raise BadInput("--against needs local workers; leave out --scheduler, --pdb and --jobs 0")
    top = Path(checkout.git(plan.scope.folder, "rev-parse", "--show-toplevel"))
    plan = replace(plan, stack=replace(plan.stack, leave_no_trace=True))
    with tempfile.TemporaryDirectory(prefix="featbench-") as folder:
        tree = Path(folder, "tree").resolve()
        borrowed = checkout.export(top, name, tree)
        packages = old_packages(plan.scope.folder, top, tree, borrowed, name)
        old = OldSide(name, plan, top, tree, borrowed, packages)
        as_then, on_todays_data = old.cases(), old.cases(with_todays_files=True)
        whole = _held_to(old, as_then, dict(old.unmatched()), workers, stop_at_failure)
        changed = data_files.changed(top, tree)
        mixed = {
            change.key: case
            for change in whole.comparison.changes
            if (case := on_todays_data.get(change.key)) and isinstance(case.source, Table)
            if case.source != as_then[change.key].source or (changed and case.source.make)
            if _mixes_code_and_data(change, whole, case.source)
        }
        if mixed:
            data_files.bring_up_to_date(changed, top, tree)
            _tell_code_from_data(
                whole, _held_to(replace(old, plan=plan.only(mixed)), mixed, {}, workers)
            )
    verdicts = whole.verdicts()
    if shared := _shared_data(whole, top, borrowed):
        caveat = (
            f"git does not hold {listed(shared)}, so both sides read today's, to judge the code."
        )
        verdicts.blocks.insert(1, Text(f"{caveat} Only a baseline can tell if that data changed."))
    return verdicts


def _held_to(
    old: OldSide,
    cases: dict[Key, Case],
    unmatched: dict[Key, str],
    workers: Workers,
    stop_at_failure: bool = False,
) -> Checked:
    """Fit these cases at the revision, and check today's against them."""
    plan, scorer = old.plan, TableScorer()
    with Runner(workers, plan.stack) as runner:
        runner.prepare([*plan.cases.values()][:1])  # so that both sides import at the same time
        matched = {key: cases[key] for key in cases if key not in unmatched}
        before = old.fit(matched, workers, scorer)
        own_models = {case.model.name for case in plan.cases.values() if not case.model.framework}
        unscored = own_models - {result.model for result in before if result.measured}
        failed = [result for result in before if result.prevented or result.model in unscored]
        lacking = unmatched | {result.key: f"at {old.name}: {result.message}" for result in failed}
        cases = {key: case for key, case in plan.cases.items() if key not in lacking}
        stored = by_case(result for result in before if result.status != "skipped")
        today = replace(plan, cases=cases, stored=stored, lacking=lacking)
        return checked(today, runner, stop_at_failure, scorer)


def _mixes_code_and_data(change: Change, whole: Checked, table: Table) -> bool:
    """Tell whether a case whose data has moved leaves open what its code did."""
    old, new = whole.first_fits(change.key)
    if not (old and new) or old.data != new.data or is_replaced(old, new):
        return True
    causes, own_files = change.causes, {file.name for file in table.files}
    code_files = [
        name for name in causes.files if not (name in own_files or data_files.is_data(name))
    ]
    has_other_rows = new.row_change is not None and not new.row_change.same
    has_new_code = bool(code_files or causes.versions or causes.parameters)
    return has_new_code and (bool(causes.columns) or has_other_rows)


def _tell_code_from_data(whole: Checked, of_code: Checked) -> None:
    """Say which did the harm. Better data may hide worse code, so that must pass alone too."""
    in_all = {change.key: change for change in whole.comparison.changes}
    for code in of_code.comparison.changes:
        change, (old, new) = in_all[code.key], of_code.first_fits(code.key)
        is_challenger = bool(old and new and is_replaced(old, new))
        if not (old and new and old.measured):
            continue  # the old code cannot take today's data, so the two moved as one
        if change.verdict in REGRESSIONS:
            change.note(_blame(change, code))
        elif code.verdict in (*REGRESSIONS, Verdict.INCONCLUSIVE) or is_challenger:
            code.note("both versions were scored on today's data")
            whole.adopt(code.key, of_code)
        elif change.verdict is Verdict.NOT_MEASURED:
            change.note(f"on today's data, the code is {code.verdict}")


def _blame(change: Change, code: Change) -> str:
    if code.verdict not in REGRESSIONS:
        return f"the data did the harm: on today's data, the code is {code.verdict}"
    if math.isnan(of_data := (1 + change.change) / (1 + code.change) - 1):
        return f"the code did the harm: on today's data, it is {code.verdict}"
    return f"the code did harm of {percent(code.change)}, and the data {percent(of_data)}"


def _shared_data(whole: Checked, top: Path, borrowed: list[Path]) -> list[str]:
    """Name the data files that were read, and that git does not hold."""
    results: list[Result] = whole.run.before
    named = {file for case in whole.plan.cases.values() for file in case.source.files}
    read = {Path(name).name for fit in results for name in fit.files if data_files.is_data(name)}
    outside = {file.name for file in named if not file.resolve().is_relative_to(top)}
    return sorted(outside | {file.name for file in borrowed if file in named or file.name in read})
