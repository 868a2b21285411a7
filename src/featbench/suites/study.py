"""The cases behind the advice: gain, learning curves, extrapolation, scaling and blends."""

from itertools import product

from ..generators import FEATURES
from ..judge.blends import blends
from ..judge.comparison import Exit
from ..judge.study import Study
from ..measure.case import Case
from ..measure.conditions import STUDY_CONDITIONS
from ..measure.sources import Formula, Source, sum_of
from ..models.paper import PAPER_MODELS
from ..report import advice, scores
from ..report.document import Block, Text
from ..store.results import Result
from .additions import Additions
from .request import Request
from .suite import Suite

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
VALIDATION_ROWS = 500
CURVE_STEPS = (16, 8, 4, 2)  # the curve's other sizes, as divisors of the rows
FEWEST_ROWS = 50
SEEDS = 5


class StudySuite(Suite):
    on_request = tuple(FEATURES)

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        additions = Additions(request, PAPER_MODELS)
        names = [*DEFAULT_FEATURES, *(name for name in request.feature or () if name in FEATURES)]
        singles: dict[str, Source] = {name: Formula(name) for name in names} | additions.features
        sums = {"+".join(pair): Formula(sum_of(*pair)) for pair in SUMS}
        rows, seeds = request.rows or ROWS, request.seed_range(0, SEEDS)
        variants = [(condition, rows) for condition in STUDY_CONDITIONS]
        variants += [("clean", rows // step) for step in CURVE_STEPS if rows // step >= FEWEST_ROWS]
        models = (PAPER_MODELS | additions.models).values()
        for (name, source), model in product((singles | sums).items(), models):
            for condition, size in variants[:1] if name in sums else variants:
                if additions.suits(model.name, name):
                    case = Case(
                        "study", name, source, model, size, 0, condition, TEST_ROWS, VALIDATION_ROWS
                    )
                    self.add(case, seeds)
        self.rows = rows

    def receive(self, result: Result) -> Result:
        blended = (result.condition, result.rows) == ("clean", self.rows)
        return super().receive(result if blended else result.but(errors=None))

    def derived(self) -> list[Result]:
        return blends(self.results())

    def finish(self) -> tuple[list[Block], Exit]:
        found = self.results()
        if not any(result.measured for result in found):
            return [Text("Nothing was measured."), *scores.unmeasured(found, 3)], Exit.NOT_MEASURED
        blocks = advice.summary(Study(found + self.derived()))
        return [*blocks, *scores.unmeasured(found, tracebacks=3)], Exit.OK
