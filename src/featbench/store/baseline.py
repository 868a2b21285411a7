"""A results file that later runs are held to, and that updates change only case by case."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import BadInput
from . import files, results
from .results import Result


def read(path: Path, suite: str, rows: int | None = None) -> list[Result]:
    """The stored results, provided that they all come from `suite` at one size."""
    run = results.read(path)
    if not run.cases:
        raise BadInput(f"{path}: holds no cases")
    if not run.complete:
        raise BadInput(f"{path}: is from a run that was stopped early; record it again")
    rows = rows or run.cases[0].rows
    for result in run.cases:
        if result.suite != suite:
            raise BadInput(f"{path}: holds {result.suite} results, should hold {suite} results")
        if result.rows != rows:
            raise BadInput(f"{path}: was made with {result.rows:,} training rows, not {rows:,}")
    return run.cases


def update(path: Path, fresh: Sequence[Result]) -> list[Result]:
    """Replace the cases that ran, keep all others, and return what the file now holds."""
    replaced = {result.key for result in fresh}
    with files.locked(path):
        stored = read(path, fresh[0].suite, fresh[0].rows) if path.exists() else []
        merged = [result for result in stored if result.key not in replaced]
        # Tracebacks hold local paths, and this file is meant to be committed.
        merged += [result.but(traceback="") for result in fresh]
        results.write(path, merged)
    return merged
