"""Cases held to bands: the paper's grid, and users' own estimators in their own tests."""

import math
import shlex
from collections.abc import Mapping
from typing import Any

from ..errors import BadInput, require_known
from ..generators import FEATURES, Feature
from ..measure.case import Case
from ..measure.sources import Formula
from ..models import own
from ..models.paper import PAPER_MODELS, TRAINING_ROWS
from ..paths import BENCHMARKS, EXPECTATIONS
from ..report.scores import versions_line
from ..store import bands
from ..store.bands import Band, Cell
from ..store.results import Key, Result
from .request import Request
from .suite import Outcome, Suite, Wait


def paper_cases(repeats: int = 1) -> list[Case]:
    return [
        Case("paper", feature, Formula(feature), model, TRAINING_ROWS, 0, repeats=repeats)
        for feature in FEATURES
        for model in PAPER_MODELS.values()
    ]


class Banded(Suite):
    def __init__(self, request: Request, command: list[str]) -> None:
        super().__init__(request)
        self.command = command
        self.bands: dict[Cell, Band] = {}

    def hold(self, case: Case, band: Band) -> None:
        self.bands[case.feature, case.model.name] = band
        self.add(case, [self.request.seed or 0])

    def receive(self, result: Result) -> Result:
        band = self.bands[result.feature, result.model]
        high = None if band.high == math.inf else band.high
        result = super().receive(result).but(band=(band.low, high), paper=band.paper)
        if not result.measured:
            return result
        return result.but(status="passed" if result.score in band else "failed")

    def decide(self, key: Key, wait: Wait) -> Outcome:
        result, band = self.tasks[key].results[0], self.bands[key.feature, key.model]
        outcome = super().decide(key, wait)
        if result.status == "failed":
            side = "above" if result.score > band.high else "below"
            outcome = Outcome(
                "fail", f"NRMSD is {result.score:.4g}, {side} its band {band} [{key.id}]"
            )
        if outcome.kind != "fail":
            return outcome
        selectors = "--featbench-feature", key.feature, "--featbench-model", key.model
        rerun = shlex.join([*self.command, *selectors, "--featbench-seed", str(result.seed)])
        lines = [
            outcome.message.rstrip(),
            f"paper:    {band.paper or 'no score for this cell'}",
            f"seed:     {result.seed}",
            f"versions: {versions_line([result]) or 'unknown'}",
            f"rerun:    {rerun}",
        ]
        return Outcome("fail", "\n".join(lines))


def grid(request: Request) -> Banded:
    from_clone = (
        BENCHMARKS.is_relative_to(request.folder) and "site-packages" not in BENCHMARKS.parts
    )
    command = ["pytest", request.shown(BENCHMARKS)] if from_clone else ["featbench", "run"]
    if request.expectations:
        command.append(f"--featbench-expectations={request.shown(request.expectations)}")
    suite = Banded(request, command)
    expectations = bands.read(request.expectations or EXPECTATIONS, FEATURES, PAPER_MODELS)
    for case in paper_cases(request.repeats or 1):
        suite.hold(case, expectations.band((case.feature, case.model.name), case.protocol))
    return suite


def own_test(
    request: Request,
    test: str,
    estimators: Any,
    bands: Mapping[str, Any],
    features: Mapping[str, Feature],
    rows: int,
) -> Banded:
    suite = Banded(request, ["pytest", test])
    models = {model.name: model for model in own.from_objects(estimators)}
    if not bands:
        raise BadInput(f"{test}: bands is empty, so nothing would be checked")
    require_known("feature", bands, [*FEATURES, *features])
    for feature, stated in bands.items():
        by_model = stated if isinstance(stated, Mapping) else dict.fromkeys(models, stated)
        require_known("model", by_model, models)
        for name, model in models.items():
            source = Formula(features.get(feature, feature))
            case = Case(test, feature, source, model, rows, 0, repeats=request.repeats or 1)
            try:
                low, high = by_model[name]
                suite.hold(case, Band(float(low), float(high)))
            except (LookupError, TypeError, ValueError):
                raise BadInput(
                    f"{test}: the band for {name} on {feature} is {by_model.get(name, 'missing')}, "
                    "should be (low, high) with 0 <= low < high, and able to fail"
                ) from None
    return suite
