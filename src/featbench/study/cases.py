"""`featbench study`: choose the cases behind the advice, run them, and sum them up."""

from itertools import product

from ..core.case import CLEAN, Case, Source
from ..core.errors import Exit
from ..core.result import Result
from ..core.scope import Scope
from ..data.conditions import STUDY_CONDITIONS
from ..data.formulas import Formula, sum_of
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..report import scores
from ..report.document import Text
from ..report.outcome import Outcome, rulings_of
from ..run.runner import Runner, on_seeds
from ..store.project import Project
from ..store.results import Run
from . import advice
from .blends import VALIDATION_ROWS, blends
from .effects import Study

DEFAULT_FEATURES = (
    "distance",
    "logarithm",
    "maximum",
    "product_ratio",
    "ratio",
    "rational_diff",
    "rational_poly",
    "stddev",
)
# Sums of two formulas, where a blend should help: in the paper, the first of each pair suits the
# SVR and the network, and the second suits the trees.
SUMS = (
    ("distance", "rational_poly"),
    ("summation", "quad_roots_published"),
    ("stddev", "maximum"),
)
ROWS = 2_000
TEST_ROWS = 2_000
CURVE_DIVISORS = (16, 8, 4, 2)  # a learning curve also tries the rows divided by each of these
MIN_CURVE_ROWS = 50
SEEDS = 5


def study_cases(scope: Scope, project: Project) -> list[Case]:
    """Return every case that a study offers, before any selection.

    A single formula is tried under each of the study's conditions, and on fewer rows for its
    learning curve. A sum is there only for the blends, so it gets only the clean condition.
    """
    requested = [name for name in scope.chosen.get("feature", ()) if name in FEATURES]
    singles: dict[str, Source] = {name: Formula(name) for name in [*DEFAULT_FEATURES, *requested]}
    sums = {"+".join(pair): Formula(sum_of(*pair)) for pair in SUMS}
    sources, models = singles | project.features | sums, PAPER_MODELS | project.models

    rows = scope.rows or ROWS
    curve_sizes = [rows // divisor for divisor in CURVE_DIVISORS]
    variants = [(condition, rows) for condition in STUDY_CONDITIONS.values()]
    variants += [(CLEAN, size) for size in curve_sizes if size >= MIN_CURVE_ROWS]

    cases = []
    for (name, source), model in product(sources.items(), models.values()):
        if model.tables and name not in model.tables:
            continue
        cases += [
            Case("study", name, source, model, size, 0, condition, TEST_ROWS, VALIDATION_ROWS)
            for condition, size in ([(CLEAN, rows)] if name in sums else variants)
        ]
    return cases


def study(scope: Scope, cases: list[Case], runner: Runner) -> Outcome:
    """Run the cases on several seeds, blend the models, and return the advice."""
    # Only the cases with clean data and all the rows are blended, so only they keep their errors.
    blended = CLEAN.name, scope.rows or ROWS
    results = [
        result if (result.condition, result.rows) == blended else result.but(errors=None)
        for result in on_seeds(cases, scope.seed_range(0, SEEDS), runner)
    ]
    run, rulings = Run(results + blends(results)), rulings_of(results)
    unmeasured = scores.unmeasured(results, tracebacks=3)
    if not any(result.measured for result in results):
        blocks = [Text("Nothing was measured."), *unmeasured]
        return Outcome(Exit.NOT_MEASURED, blocks, run, rulings)
    blocks = [*advice.summary(Study(run.cases)), *unmeasured]
    return Outcome(_exit_code(results), blocks, run, rulings)


def _exit_code(results: list[Result]) -> Exit:
    statuses = {result.status for result in results}
    if "broken" in statuses:
        return Exit.REGRESSION
    if "unavailable" in statuses:
        return Exit.NOT_MEASURED
    return Exit.OK
