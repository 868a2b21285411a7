"""The paper's grid: each of its models on each feature, with the bands from expectations.toml."""

from pathlib import Path

from ..core.case import Case
from ..core.scope import Scope
from ..data.formulas import Formula
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS, TRAINING_ROWS
from ..store import bands
from .band_check import BandCheck
from .paths import BENCHMARKS, EXPECTATIONS


def paper_cases(seed: int = 0, repeats: int = 1) -> list[Case]:
    """Return one case for each cell of the grid."""
    return [
        Case("paper", feature, Formula(feature), model, TRAINING_ROWS, seed, repeats=repeats)
        for feature in FEATURES
        for model in PAPER_MODELS.values()
    ]


def protocol(case: Case) -> str:
    """Describe how a case is measured. A band holds only for the protocol that it came from."""
    return f"{case.rows} training rows, {case.test_rows} test rows, recipe {case.model.revision}"


def band_check(scope: Scope, path: Path | None, repeats: int) -> BandCheck:
    """Return the grid's cases with the bands in `path`, or by default with the shipped bands."""
    from_clone = BENCHMARKS.is_relative_to(scope.folder) and "site-packages" not in BENCHMARKS.parts
    rerun_command = ["pytest", scope.shown(BENCHMARKS)] if from_clone else ["featbench", "run"]
    if path:
        rerun_command.append(f"--featbench-expectations={scope.shown(path)}")
    expectations = bands.read(path or EXPECTATIONS, FEATURES, PAPER_MODELS)
    return BandCheck(
        {case.key: case for case in paper_cases(scope.seed or 0, repeats)},
        lambda case: expectations.band((case.feature, case.model.name), protocol(case)),
        rerun_command,
    )
