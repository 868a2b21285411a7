"""Running the fits that judge a case's added rows, and keeping what they show."""

from dataclasses import replace
from functools import partial

from ...core.case import Case
from ...core.predictions import Predictions
from ...core.result import Result
from ...core.table_record import NewRows
from ...run.runner import Runner
from .design import design
from .trials import EARLIER, TODAY, WITH_ADDED


def measure_added_rows(case: Case, runner: Runner) -> NewRows:
    """Measure the rows that the case's table has gained since its recorded result."""
    experiment = runner.call(partial(design, case))
    if experiment is None:
        return NewRows()
    # The user's metrics may be undefined on a few rows, so these fits have the default loss.
    blank = replace(case, model=replace(case.model, metrics=()), recorded=None, time_one_row=False)
    results: dict[str, Result] = {}

    def run(*trials: str) -> dict[str, Predictions]:
        names = {f"{case.feature}, {name}": name for name in trials}
        cases = [replace(blank, feature=f, source=sources[name]) for f, name in names.items()]
        results.update({names[result.feature]: result for result in runner.run(cases)})
        return {name: result.held_out for name, result in results.items() if result.held_out}

    sources = experiment.trials
    predictions = run(TODAY, EARLIER)
    if WITH_ADDED in sources and experiment.has_risen(predictions):
        predictions = run(WITH_ADDED)
    found = partial(NewRows, tuple(experiment.effects(predictions)), sources[TODAY].table.target)
    # The earlier rows alone may lack a level or a class, which is no fault of the added ones.
    telling = results.values() if results[EARLIER].measured else [results[TODAY]]
    if failed := next((result for result in telling if not result.measured), None):
        return found(failure=failed.message, is_broken=not failed.prevented)
    return found(judged=experiment.has_enough_rows)
