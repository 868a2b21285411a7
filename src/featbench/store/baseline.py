"""A results file that later runs are held to, and that updates change only case by case."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import BadInput
from ..core.result import Result
from . import files, results


def read(path: Path, suite: str, rows: int | None = None) -> list[Result]:
    """Return the stored results, provided that they all come from `suite` at one size."""
    if not path.exists():
        raise BadInput(f"{path}: there is no such file; make it with featbench record")
    run = results.read(path)
    if not run.cases:
        raise BadInput(f"{path}: holds no cases; record it again")
    if not run.complete:
        raise BadInput(f"{path}: is from a run that was stopped early; record it again")
    for result in run.cases:
        rows = rows or result.rows
        if result.suite != suite:
            raise BadInput(f"{path}: holds {result.suite} results, should hold {suite} results")
        if result.rows and result.rows != rows:
            raise BadInput(
                f"{path}: was made with {result.rows:,} training rows, not {rows:,}; "
                "record a new file to change them"
            )
    return [result for result in run.cases if result.ran and not result.stream]


def seeds_of(found: Sequence[Result]) -> list[int]:
    """Return the seeds of the sampled cases. Probes and cases with no score have only the first."""
    return sorted({result.seed for result in found if result.rows})


def require_seeds(path: Path, recorded: list[int], asked: list[int]) -> None:
    """Refuse to mix seeds in one file, since cases are pooled seed by seed."""
    if not (recorded and asked) or asked == recorded:
        return
    if asked[0] != recorded[0] or min(len(asked), len(recorded)) > 1:
        raise BadInput(
            f"{path}: was made on seeds {recorded[0]} to {recorded[-1]}, not {asked[0]} to "
            f"{asked[-1]}; record a new file to change them"
        )


def update(path: Path, fresh: Sequence[Result]) -> list[Result]:
    """Replace the cases that ran, keep all others, and return what the file now holds."""
    replaced, suite = {result.key for result in fresh}, fresh[0].suite
    with files.locked(path):
        stored = read(path, suite, max(result.rows for result in fresh)) if path.exists() else []
        if suite == "gate":  # another process may have made the file since this one looked
            require_seeds(path, seeds_of(stored), seeds_of(fresh))
        merged = [result for result in stored if result.key not in replaced]
        merged += map(_fit_to_commit, fresh)
        results.write(path, results.Run(merged, baseline=True))
    return merged


def _fit_to_commit(result: Result) -> Result:
    """Leave out the traceback, which holds local paths, and whatever quotes the table."""
    return result.but(traceback="", table=result.table and result.table.without_values())
