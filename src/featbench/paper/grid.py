"""Cases held to bands: the paper's grid, and users' own estimators in their own tests."""

import math
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.case import Case
from ..core.errors import BadInput, require_known
from ..core.result import Key, Result
from ..core.scope import Scope
from ..data.formulas import Formula
from ..generators import FEATURES, Feature
from ..models import own
from ..models.paper import PAPER_MODELS, TRAINING_ROWS
from ..report.outcome import Ruling
from ..report.scores import versions_line
from ..store import bands
from ..store.bands import Band
from .paths import BENCHMARKS, EXPECTATIONS


def paper_cases(seed: int = 0, repeats: int = 1) -> list[Case]:
    return [
        Case("paper", feature, Formula(feature), model, TRAINING_ROWS, seed, repeats=repeats)
        for feature in FEATURES
        for model in PAPER_MODELS.values()
    ]


def protocol(case: Case) -> str:
    """What a band is valid for."""
    return f"{case.rows} training rows, {case.test_rows} test rows, recipe {case.model.revision}"


@dataclass(eq=False)
class Banded:
    cases: dict[Key, Case]
    band_of: Callable[[Case], Band]  # asked only of selected cases
    command: list[str]

    def judged(self, result: Result) -> Result:
        if result.status == "refused":
            raise BadInput(result.message)
        band = self.band_of(self.cases[result.key])
        result = result.but(
            band=(band.low, None if band.high == math.inf else band.high), paper=band.paper
        )
        if not result.measured:
            return result
        return result.but(status="passed" if result.score in band else "failed")

    def ruling(self, result: Result) -> Ruling:
        key, band = result.key, self.band_of(self.cases[result.key])
        if result.status in ("passed", "skipped", "unsupported"):
            return Ruling("pass" if result.measured else "skip", result.message)
        opening = f"{result.message} [{key.id}]\n{result.traceback}".rstrip()
        if result.measured:
            side = "above" if result.score > band.high else "below"
            opening = f"NRMSD is {result.score:.4g}, {side} its band {band} [{key.id}]"
        selectors = "--featbench-feature", key.feature, "--featbench-model", key.model
        rerun = shlex.join([*self.command, *selectors, "--featbench-seed", str(result.seed)])
        lines = [
            opening,
            f"paper:    {band.paper or 'no score for this cell'}",
            f"seed:     {result.seed}",
            f"versions: {versions_line([result]) or 'unknown'}",
            f"rerun:    {rerun}",
        ]
        return Ruling("fail", "\n".join(lines))


def grid(scope: Scope, path: Path | None, repeats: int) -> Banded:
    from_clone = BENCHMARKS.is_relative_to(scope.folder) and "site-packages" not in BENCHMARKS.parts
    command = ["pytest", scope.shown(BENCHMARKS)] if from_clone else ["featbench", "run"]
    if path:
        command.append(f"--featbench-expectations={scope.shown(path)}")
    expectations = bands.read(path or EXPECTATIONS, FEATURES, PAPER_MODELS)
    return Banded(
        {case.key: case for case in paper_cases(scope.seed or 0, repeats)},
        lambda case: expectations.band((case.feature, case.model.name), protocol(case)),
        command,
    )


def own_test(
    scope: Scope,
    repeats: int,
    test: str,
    estimators: Any,
    bands: Mapping[str, Any],
    features: Mapping[str, Feature],
    rows: int,
) -> Banded:
    models, held = {model.name: model for model in own.from_objects(estimators)}, {}
    if not bands:
        raise BadInput(f"{test}: bands is empty, so nothing would be checked")
    require_known("feature", bands, [*FEATURES, *features])
    for feature, stated in bands.items():
        by_model = stated if isinstance(stated, Mapping) else dict.fromkeys(models, stated)
        require_known("model", by_model, models)
        for name, model in models.items():
            source = Formula(features.get(feature, feature))
            case = Case(test, feature, source, model, rows, scope.seed or 0, repeats=repeats)
            try:
                low, high = by_model[name]
                held[case] = Band(float(low), float(high))
            except (LookupError, TypeError, ValueError):
                raise BadInput(
                    f"{test}: the band for {name} on {feature} is {by_model.get(name, 'missing')}, "
                    "should be (low, high) with 0 <= low < high, and able to fail"
                ) from None
    return Banded({case.key: case for case in held}, held.__getitem__, ["pytest", test])
