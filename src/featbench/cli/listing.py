"""`featbench list`: show the names that the other commands accept."""

from argparse import Namespace

from ..core.errors import Exit
from ..core.scope import Scope
from ..data.conditions import CONDITIONS
from ..data.samples import SAMPLES
from ..generators import FEATURES
from ..models.general import GENERAL
from ..models.paper import PAPER_MODELS
from ..models.presets import PRESETS
from ..report.document import Block, Table, Text, as_text
from ..store.project import Project


def list_names(arguments: Namespace) -> int:
    """Print what is built in, and then whatever the project's settings add."""
    project = Project(Scope(), {})
    features = [[name, feature.formula] for name, feature in FEATURES.items()]
    samples = [[name, sample.draw.__doc__ or ""] for name, sample in SAMPLES.items()]
    conditions = [[name, condition.about] for name, condition in CONDITIONS.items()]
    blocks: list[Block] = [
        Table(["feature", "formula"], features),
        Table(["sample", "what it holds"], samples),
        Table(["condition", "change to the data"], conditions),
        Text(f"The paper's models (run, study): {', '.join(PAPER_MODELS)}"),
        Text(f"The gate's presets (record, check, run): {', '.join(PRESETS)}"),
        Text(f"Models for any table (suggest): {', '.join(GENERAL)}"),
    ]
    own = {
        "models": list(project.models),
        "features": list(project.features),
        "tables": list(project.tables),
    }
    blocks += [Text(f"Your {kind}: {', '.join(names)}") for kind, names in own.items() if names]
    print(as_text(blocks))
    return Exit.OK
