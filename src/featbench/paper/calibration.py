"""The grid on many seeds, turned into bands."""

from pathlib import Path

from ..core.case import Case
from ..core.errors import BadInput, Exit
from ..core.result import by_case
from ..core.scope import Scope
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..report import scores
from ..report.document import Table, Text
from ..report.outcome import Outcome, rulings_of
from ..report.wording import counted
from ..run.runner import Runner, on_seeds
from ..store import bands, baseline, files
from ..store.results import Run
from . import band_rule
from .grid import protocol
from .paths import EXPECTATIONS

FIRST_SEED = 1_000  # far from the seeds that people pick to check the bands
SEEDS = 12
MIN_SEEDS = 8


def paths(chosen: Path | None) -> tuple[Path, Path]:
    """Of the bands, and of the scores behind them."""
    if not chosen and "site-packages" in EXPECTATIONS.parts:
        raise BadInput(
            f"copy {EXPECTATIONS} into your project and name it with --featbench-expectations; "
            "the installed bands are not changed"
        )
    path = chosen or EXPECTATIONS
    return path, path.with_suffix(".scores.json")


def calibrate(
    scope: Scope, cases: list[Case], runner: Runner, path: Path, scores_path: Path
) -> Outcome:
    expectations = bands.read(path, FEATURES, PAPER_MODELS)
    files.require_writable([path, scores_path])
    if scores_path.exists():
        baseline.read(scores_path, "paper")
    if len(seeds := scope.seed_range(FIRST_SEED, SEEDS)) < MIN_SEEDS:
        raise BadInput(f"calibration needs at least {MIN_SEEDS} seeds, not {len(seeds)}")
    protocols = {case.model.name: protocol(case) for case in cases}
    for _, model in expectations.bands.keys() - {case.key[1:3] for case in cases}:
        if model in protocols and expectations.protocols.get(model) != protocols[model]:
            raise BadInput(f"{path}: protocol.{model}: it changed, so select every feature")

    results = list(on_seeds(cases, seeds, runner))
    found, run = [result for result in results if result.status != "skipped"], Run(results)
    if not found or not all(result.measured for result in found):
        refusal = Text("Some cases have no score, so no band was changed.")
        return Outcome(
            Exit.NOT_MEASURED, [refusal, *scores.unmeasured(results)], run, rulings_of(results)
        )
    stored = by_case(baseline.update(scores_path, found))
    papers = {cell: band.paper for cell, band in expectations.bands.items()}
    derived = band_rule.derive({key[1:3]: [r.score for r in stored[key]] for key in stored}, papers)
    fresh = {cell: derived[cell] for cell in sorted({result.key[1:3] for result in found})}
    bands.update(path, fresh, {model: protocols[model] for _, model in fresh})
    rows = [[*cell, str(expectations.bands.get(cell, "")), str(fresh[cell])] for cell in fresh]
    written = Text(f"Wrote {counted(len(fresh), 'band')} to {scope.shown(path)}.")
    return Outcome(
        Exit.OK, [Table(["feature", "model", "was", "is"], rows), written], run, rulings_of(results)
    )
