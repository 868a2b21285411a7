"""`featbench calibrate`: run cells of the grid on many seeds, and rewrite their bands."""

from collections.abc import Iterable
from pathlib import Path

from ..core.case import Case
from ..core.errors import BadInput, Exit, require_known
from ..core.model import Model
from ..core.result import Result, by_case
from ..core.scope import Scope
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..report import scores
from ..report.document import Table, Text
from ..report.outcome import Outcome, rulings_of
from ..report.wording import counted
from ..run.runner import Runner, on_seeds
from ..run.stack import Stack
from ..store import bands, baseline, files
from ..store.results import Run
from . import band_rule
from .entrants import entrants
from .grid import protocol
from .paths import EXPECTATIONS, own_expectations

FIRST_SEED = 1_000  # far from the seeds that people pick to check the bands
SEEDS = 12
MIN_SEEDS = 8


def chosen_models(scope: Scope) -> tuple[list[Model], Stack]:
    """Return the models that the options name, or else the paper's, with their stack."""
    scope.require_no_added_data()
    added, chosen = entrants(scope), scope.chosen["model"]
    require_known("model", chosen, sorted({*PAPER_MODELS, *added.on_offer}))
    papers = [m for m in PAPER_MODELS.values() if m.name in scope.named or not added.models]
    return [*papers, *added.models.values()], added.stack


def paths(scope: Scope, chosen: Path | None) -> tuple[Path, Path]:
    """Return the path of the bands, and that of the scores from which they were derived."""
    path = chosen or _default_path(scope)
    return path, path.with_suffix(".scores.json")


def _default_path(scope: Scope) -> Path:
    """The paper's models have the shipped file, and all others the project's own."""
    is_papers = {model.name in PAPER_MODELS for model in chosen_models(scope)[0]}
    if is_papers == {False}:
        return own_expectations(scope.folder)
    if False in is_papers:
        raise BadInput(
            "the paper's models and yours keep their bands in different files; "
            "calibrate them one after the other, or name one file with --expectations"
        )
    if "site-packages" in EXPECTATIONS.parts:
        raise BadInput(
            f"copy {EXPECTATIONS} into your project and name it with --expectations; "
            "the installed bands are not changed"
        )
    return EXPECTATIONS


def calibrate(
    scope: Scope, cases: list[Case], runner: Runner, path: Path, scores_path: Path
) -> Outcome:
    """Derive new bands for these cases, and store them with their scores. Other cells are kept."""
    expectations = bands.Expectations(path, {}, {})
    if path.exists() or any(case.model.name in PAPER_MODELS for case in cases):
        expectations = bands.read(path, FEATURES, PAPER_MODELS)
    files.require_writable([path, scores_path])
    if scores_path.exists():
        baseline.read(scores_path, "paper")  # to refuse a damaged file before the fits, not after
    seeds = scope.seed_range(FIRST_SEED, SEEDS)
    if len(seeds) < MIN_SEEDS:
        raise BadInput(f"calibration needs at least {MIN_SEEDS} seeds, not {len(seeds)}")
    protocols = {case.model.name: protocol(case) for case in cases}
    # The file states one protocol for each model, which must hold for its unselected cells too.
    unselected = expectations.bands.keys() - {(case.feature, case.model.name) for case in cases}
    for _, model in unselected:
        if model in protocols and expectations.protocols.get(model) != protocols[model]:
            raise BadInput(f"{path}: protocol.{model}: it changed, so select every feature")

    results = list(on_seeds(cases, seeds, runner))
    run, rulings = Run(results), rulings_of(results)
    attempted = [result for result in results if result.status not in ("skipped", "unsupported")]
    if not attempted or not all(result.measured for result in attempted):
        refusal = Text("Some cases have no score, so no band was changed.")
        return Outcome(Exit.NOT_MEASURED, [refusal, *scores.unmeasured(results)], run, rulings)

    # A band draws on the variance of similar cells, so the rule needs every stored score.
    all_bands = _derive_bands(baseline.update(scores_path, attempted), expectations)
    cells = sorted({(result.feature, result.model) for result in attempted})
    new_bands = {cell: all_bands[cell] for cell in cells}
    bands.update(path, new_bands, {model: protocols[model] for _, model in cells})
    rows = [[*cell, str(expectations.bands.get(cell, "")), str(new_bands[cell])] for cell in cells]
    written = Text(f"Wrote {counted(len(cells), 'band')} to {scope.shown(path)}.")
    table = Table(["feature", "model", "was", "is"], rows)
    return Outcome(Exit.OK, [table, *scores.unmeasured(results), written], run, rulings)


def _derive_bands(
    stored: Iterable[Result], expectations: bands.Expectations
) -> dict[bands.Cell, bands.Band]:
    scores_by_cell = {
        (key.feature, key.model): [result.score for result in results]
        for key, results in by_case(stored).items()
    }
    paper_scores = {cell: band.paper for cell, band in expectations.bands.items()}
    return band_rule.derive(scores_by_cell, paper_scores)
