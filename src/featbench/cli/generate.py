"""`featbench generate`: write a formula's data set as CSV."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from ..core.errors import BadInput, Exit, require_between, require_known
from ..core.scope import Scope
from ..core.types import Floats
from ..data.formulas import Formula
from ..generators import FEATURES
from ..store import files, results, settings
from ..store.project import Project

CHUNK_ROWS = 20_000


def generate(arguments: Namespace) -> int:
    """Draw rows from a formula, and write them to a file or to standard output."""
    name = arguments.feature
    formula = _formula_named(name)
    require_between("--seed", arguments.seed, 0, 2**32)
    results.require_outputs(others=[arguments.output], inputs=settings.files_named(Path()))
    feature = formula.resolved()
    try:
        X, y = feature.sample(arguments.rows, arguments.seed)
    except ValueError as error:
        raise BadInput(str(error)) from None
    except MemoryError:
        raise BadInput(
            f"{arguments.rows:,} rows of {name} do not fit in memory; lower --rows"
        ) from None
    if arguments.output:
        with files.replacing(arguments.output) as file:
            _write_csv(file, X, y)
    else:
        _write_csv(sys.stdout, X, y)
    return Exit.OK


def _formula_named(name: str) -> Formula:
    """Find a built-in formula, or else one in the project's settings, and make it importable."""
    if name in FEATURES:
        return Formula(name)
    project = Project(Scope(), {})
    require_known("feature", [name], [*FEATURES, *project.features])
    sys.path[:0] = map(str, project.import_path)
    return project.features[name]


def _write_csv(file: IO[str], X: Floats, y: Floats) -> None:
    header = [f"x{column + 1}" for column in range(X.shape[1])] + ["y"]
    file.write(",".join(header) + "\n")
    for start in range(0, len(y), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        # JSON's [[1,2],[3,4]] is CSV but for the brackets. Its encoder writes exact floats, and is
        # several times faster than numpy's savetxt.
        rows = msgspec.json.encode(np.column_stack([X[chunk], y[chunk]]).tolist())
        file.write(rows[2:-2].replace(b"],[", b"\n").decode() + "\n")
