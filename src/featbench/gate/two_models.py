"""Two models given in Python, side by side on the same rows."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from ..core.case import Case
from ..core.errors import BadInput
from ..core.metrics import Metric
from ..core.model import Model
from ..core.result import by_case
from ..core.scope import Scope
from ..core.types import EstimatorLike
from ..data.rows import Rows, SharedRows
from ..models import own, saved
from ..run.runner import Runner, Workers
from ..store.results import Criteria
from .check import Verdicts, check
from .fitting import Fitting
from .plan import Plan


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

    old_plan, new_plan = plan_for(old), plan_for(new)
    with Runner(workers, shared={token: rows}) as runner:
        return one_after_the_other(old_plan, new_plan, runner)


def one_after_the_other(old: Plan, new: Plan, runner: Runner) -> Verdicts:
    """Run the old plan, and hold the new one to its results."""
    before = Fitting(old, runner).on_every_seed()
    if failed := next((result for result in before if not result.measured), None):
        raise BadInput(f"the old model has no score to compare with: {failed.message}")
    return check(replace(new, stored=by_case(before)), runner)
