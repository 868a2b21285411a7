"""The cases behind the advice: gain, learning curves, extrapolation, scaling and blends."""

from itertools import product

from ..core.case import CLEAN, Case, Source
from ..core.errors import Exit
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
# In the paper, the first of each suits the SVR and the network, and the second suits the trees.
SUMS = (
    ("distance", "rational_poly"),
    ("summation", "quad_roots_published"),
    ("stddev", "maximum"),
)
ROWS = 2_000
TEST_ROWS = 2_000
CURVE_STEPS = (16, 8, 4, 2)  # the curve's other sizes, as divisors of the rows
FEWEST_ROWS = 50
SEEDS = 5


def study_cases(scope: Scope, project: Project) -> list[Case]:
    names = [*DEFAULT_FEATURES, *(n for n in scope.chosen.get("feature", ()) if n in FEATURES)]
    singles: dict[str, Source] = {name: Formula(name) for name in names}
    sums = {"+".join(pair): Formula(sum_of(*pair)) for pair in SUMS}
    rows = scope.rows or ROWS
    variants = [(condition, rows) for condition in STUDY_CONDITIONS.values()]
    variants += [(CLEAN, rows // step) for step in CURVE_STEPS if rows // step >= FEWEST_ROWS]
    sources, models = singles | project.features | sums, PAPER_MODELS | project.models
    return [
        Case("study", name, source, model, size, 0, condition, TEST_ROWS, VALIDATION_ROWS)
        for (name, source), model in product(sources.items(), models.values())
        if name in (model.tables or [name])
        for condition, size in (variants[:1] if name in sums else variants)
    ]


def study(scope: Scope, cases: list[Case], runner: Runner) -> Outcome:
    blended = CLEAN.name, scope.rows or ROWS
    found = [
        result if (result.condition, result.rows) == blended else result.but(errors=None)
        for result in on_seeds(cases, scope.seed_range(0, SEEDS), runner)
    ]
    run, without = Run(found + blends(found)), scores.unmeasured(found, tracebacks=3)
    if not any(result.measured for result in found):
        blocks = [Text("Nothing was measured."), *without]
        return Outcome(Exit.NOT_MEASURED, blocks, run, rulings_of(found))
    code = Exit.NOT_MEASURED if any(r.status == "unavailable" for r in found) else Exit.OK
    code = Exit.REGRESSION if any(result.status == "broken" for result in found) else code
    return Outcome(code, [*advice.summary(Study(run.cases)), *without], run, rulings_of(found))
