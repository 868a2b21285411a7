"""Two models given in Python, side by side on the same rows."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from ..core.case import Case
from ..core.errors import BadInput
from ..core.metrics import Metric
from ..core.model import Model
from ..core.result import Result, by_case
from ..core.scope import Scope
from ..core.types import EstimatorLike
from ..data.rows import Rows, SharedRows
from ..models import own, saved
from ..run.runner import Runner, Workers
from ..store.results import Criteria
from .check import Checked, Verdicts
from .fitting import Fitting
from .plan import Plan

OLD_SIDE = "old side"  # as a suite's name, it keeps the two sides' cases apart in one run


def compare_models(
    old: EstimatorLike,
    new: EstimatorLike,
    rows: Rows,
    metrics: Sequence[Metric],
    criteria: Criteria,
    workers: Workers,
    *,
    as_they_are: bool,
) -> Verdicts:
    """Hold the new model to the old one's results. With `as_they_are`, neither is fitted."""
    token, name = uuid.uuid4().hex, own.name_of(new)
    criteria = criteria.with_metrics(name, metrics)

    def plan_for(given: EstimatorLike) -> Plan:
        model: Model = (
            saved.from_object(name, given) if as_they_are else own.from_objects({name: given})[0]
        )
        model = replace(model, metrics=tuple(metrics))
        source = SharedRows(token)
        case = Case("gate", "table", source, model, time_one_row=True, moves_fixed_seeds=True)
        return Plan(Scope(), {case.key: case}, criteria=criteria)

    with Runner(workers, shared={token: rows}, keeps_workers=True) as runner:
        return side_by_side(plan_for(old), plan_for(new), runner)


def side_by_side(old: Plan, new: Plan, runner: Runner) -> Verdicts:
    """Fit both plans in one queue, so that no worker waits, and hold the new one to the old."""
    old_cases = [replace(case, suite=OLD_SIDE) for case in old.cases.values()]
    both = replace(new, cases={case.key: case for case in old_cases} | new.cases)
    fits = Fitting(both, runner).on_every_seed()
    before = [fit.but(suite="gate") for fit in fits if fit.suite == OLD_SIDE]
    require_scores(before)
    fitting = Fitting(replace(new, stored=by_case(before)), runner)
    fitting.fits |= by_case(fit for fit in fits if fit.suite != OLD_SIDE)
    return Checked.of(fitting, fitting.against_stored()).verdicts()


def require_scores(before: Sequence[Result]) -> None:
    if failed := next((result for result in before if not result.measured), None):
        raise BadInput(f"the old model has no score to compare with: {failed.message}")
