"""The commands that show what is built in, and write its data."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

import msgspec
import numpy as np

from ..errors import BadInput, require_known
from ..generators import FEATURES
from ..measure.conditions import CONDITIONS
from ..measure.sources import Formula
from ..models.paper import PAPER_MODELS
from ..models.presets import PRESETS
from ..report.document import Block, Table, Text, as_text
from ..store import files, results, settings

CHUNK_ROWS = 20_000


def show(arguments: Namespace) -> int:
    _, stated = settings.nearest(Path.cwd())
    kinds = {"model": stated.models, "feature": stated.features, "table": stated.tables}
    own = [[kind, name, path] for kind in kinds for name, path in kinds[kind].items()]
    blocks: list[Block] = [
        Table(["feature", "formula"], [[name, f.formula] for name, f in FEATURES.items()]),
        Text(f"The paper's models (run, study): {', '.join(PAPER_MODELS)}"),
        Text(f"The gate's presets (record, check): {', '.join(PRESETS)}"),
        Table(["condition", ""], [[name, c.__doc__ or ""] for name, c in CONDITIONS.items()]),
    ]
    print(as_text([*blocks, Table(["your own", "name", "import path"], own)] if own else blocks))
    return 0


def generate(arguments: Namespace) -> int:
    name, own = arguments.feature, {}
    if name not in FEATURES:
        root, stated = settings.nearest(Path.cwd())
        sys.path[:0], own = [str(Path.cwd()), str(root)], stated.features
    require_known("feature", [name], [*FEATURES, *own])
    files.require_writable([arguments.output])
    results.require_not_results(arguments.output)
    feature = Formula(own.get(name, name)).resolved()
    try:
        X, y = feature.sample(arguments.rows, arguments.seed)
    except ValueError as error:
        raise BadInput(str(error)) from None
    with files.replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        file.write(",".join([*(f"x{column + 1}" for column in range(X.shape[1])), "y"]) + "\n")
        for start in range(0, len(y), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            # JSON arrays are CSV rows in brackets: exact floats, several times faster than savetxt.
            rows = msgspec.json.encode(np.column_stack([X[chunk], y[chunk]]).tolist())
            file.write(rows[2:-2].replace(b"],[", b"\n").decode() + "\n")
    return 0
