"""The paper's grid: each of its models on each feature, with the bands from expectations.toml."""

import shlex
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from ..core.case import Case
from ..core.model import Model
from ..core.result import Result
from ..core.scope import Scope
from ..data.formulas import Formula
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS, TRAINING_ROWS
from ..report.document import Block, Code, Text
from ..report.wording import listed
from ..store import bands
from .band_check import BandCheck
from .entrants import entrants
from .paths import BENCHMARKS, EXPECTATIONS, own_expectations


def paper_cases(
    seed: int = 0, repeats: int = 1, models: Collection[Model] = PAPER_MODELS.values()
) -> list[Case]:
    """Return one case for each feature and model."""
    return [
        Case("paper", feature, Formula(feature), model, TRAINING_ROWS, seed, repeats=repeats)
        for feature in FEATURES
        for model in models
    ]


def protocol(case: Case) -> str:
    """Describe how a case is measured. A band holds only for the protocol that it came from."""
    return f"{case.rows} training rows, {case.test_rows} test rows, recipe {case.model.revision}"


def band_check(scope: Scope, path: Path | None, repeats: int) -> BandCheck:
    """Return the grid's cases, with those of any added models.

    A model is held to the bands in `path`, or in the project's own file. Any of the paper's that
    the file does not speak of is held to the shipped bands.
    """
    from_clone = BENCHMARKS.is_relative_to(scope.folder) and "site-packages" not in BENCHMARKS.parts
    rerun_command = ["pytest", scope.shown(BENCHMARKS)] if from_clone else ["featbench", "run"]
    if path:
        rerun_command.append(f"--featbench-expectations={scope.shown(path)}")
    users = shipped = bands.read(EXPECTATIONS, FEATURES, PAPER_MODELS)
    if path or own_expectations(scope.folder).exists():
        users = bands.read(path or own_expectations(scope.folder), FEATURES, PAPER_MODELS)
    added = entrants(scope, users.models)

    def band_of(case: Case) -> bands.Band | None:
        name = case.model.name
        stated = users if name in users.models else shipped
        if name not in PAPER_MODELS and (case.feature, name) not in stated.bands:
            return None
        return stated.band((case.feature, name), protocol(case))

    cases = paper_cases(scope.seed or 0, repeats, (PAPER_MODELS | added.models).values())
    return BandCheck(
        {case.key: case for case in cases},
        band_of,
        rerun_command,
        _selecting(scope, added.models),
        added,
    )


def _selecting(scope: Scope, added: Collection[str]) -> Scope:
    """Let added models join the paper's, which are narrowed only by their own names."""
    chosen = scope.chosen.get("model", [])
    if not added:
        return scope
    narrowed = [name for name in chosen if name in PAPER_MODELS] or PAPER_MODELS
    return replace(scope, chosen={**scope.chosen, "model": [*narrowed, *added]})


def without_bands(results: Iterable[Result], scope: Scope, path: Path | None) -> list[Block]:
    """Say which scores were held to no band, and give the command that makes theirs."""
    if not (models := sorted({result.model for result in results if result.status == "measured"})):
        return []
    command = ["featbench", "calibrate", *(f"--model={scope.model_option(m)}" for m in models)]
    if path:
        command.append(f"--expectations={scope.shown(path)}")
    return [
        Text(f"Scores of {listed(models)} have no band, so they pass no test. To make bands:"),
        Code(shlex.join(command)),
    ]
