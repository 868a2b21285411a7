"""The commands that show what is built in, and write its data."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..core.errors import BadInput, require_between, require_known
from ..core.scope import Scope
from ..data.conditions import CONDITIONS
from ..data.formulas import Formula
from ..data.samples import SAMPLES
from ..generators import FEATURES
from ..models.general import GENERAL
from ..models.paper import PAPER_MODELS
from ..models.presets import PRESETS
from ..report.document import Block, Table, Text, as_text
from ..store import files, results, settings
from ..store.project import Project

CHUNK_ROWS = 20_000


def show(arguments: Namespace) -> int:
    project = Project(Scope(), {})
    kinds: dict[str, Any] = {
        "model": project.models,
        "feature": project.features,
        "table": project.tables,
    }
    blocks: list[Block] = [
        Table(["feature", "formula"], [[name, f.formula] for name, f in FEATURES.items()]),
        Table(
            ["sample", "what it holds"],
            [[name, s.draw.__doc__ or ""] for name, s in SAMPLES.items()],
        ),
        Table(
            ["condition", "change to the data"], [[name, c.about] for name, c in CONDITIONS.items()]
        ),
        Text(f"The paper's models (run, study): {', '.join(PAPER_MODELS)}"),
        Text(f"The gate's presets (record, check): {', '.join(PRESETS)}"),
        Text(f"Models for any table (suggest): {', '.join(GENERAL)}"),
        *(Text(f"Your {kind}s: {', '.join(names)}") for kind, names in kinds.items() if names),
    ]
    print(as_text(blocks))
    return 0


def generate(arguments: Namespace) -> int:
    name, source = arguments.feature, Formula(arguments.feature)
    if name not in FEATURES:
        project = Project(Scope(), {})
        require_known("feature", [name], [*FEATURES, *project.features])
        sys.path[:0], source = map(str, project.import_path), project.features[name]
    require_between("--seed", arguments.seed, 0, 2**32)
    results.require_outputs(others=[arguments.output], inputs=settings.files_named(Path()))
    feature = source.resolved()
    try:
        X, y = feature.sample(arguments.rows, arguments.seed)
    except ValueError as error:
        raise BadInput(str(error)) from None
    except MemoryError:
        raise BadInput(
            f"{arguments.rows:,} rows of {name} do not fit in memory; lower --rows"
        ) from None
    with files.replacing(arguments.output) if arguments.output else nullcontext(sys.stdout) as file:
        file.write(",".join([*(f"x{column + 1}" for column in range(X.shape[1])), "y"]) + "\n")
        for start in range(0, len(y), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            # JSON arrays are CSV rows in brackets: exact floats, several times faster than savetxt.
            rows = msgspec.json.encode(np.column_stack([X[chunk], y[chunk]]).tolist())
            file.write(rows[2:-2].replace(b"],[", b"\n").decode() + "\n")
    return 0
