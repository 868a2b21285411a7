"""The models that a user adds to the grid beside the paper's: presets, and their own."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from ..core.errors import BadInput
from ..core.estimators import is_classifier, offers
from ..core.model import Model
from ..core.scope import Scope
from ..core.types import Estimator, Fittable
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..models.presets import PRESETS
from ..run.stack import Stack
from ..store.project import Project


@dataclass(frozen=True)
class Entrants:
    """The added models, the names of all that could be added, and the stack to import them on."""

    models: dict[str, Model] = field(default_factory=dict)
    on_offer: Collection[str] = ()
    stack: Stack = field(default_factory=Stack)


def entrants(scope: Scope, with_bands: Collection[str] = ()) -> Entrants:
    """Return the models that the options name. With no --model, add those that have bands."""
    added = scope.added.get("model", {})
    if taken := added.keys() & PAPER_MODELS.keys():
        raise BadInput(f"the name {min(taken)!r} is one of the paper's models; give yours another")
    asked = {*added, *scope.chosen.get("model", ())}
    # These need not name a model, since a word of -k may stand for anything.
    possible = (scope.named - FEATURES.keys()) | set(() if asked else with_bands)
    if (asked | possible) <= PAPER_MODELS.keys():
        return Entrants()

    project = Project(scope, {})
    known = {name: model for name, model in PRESETS.items() if not model.tables} | project.models
    models = {}
    for name in sorted(((asked | possible) & known.keys()) - PAPER_MODELS.keys()):
        if not known[name].fitted:
            models[name] = replace(known[name], build=partial(_regressor, known[name]), metrics=())
        elif name in asked:
            raise BadInput(f"{name} is a saved model, and the grid needs one that it can train")
    return Entrants(
        models, known.keys(), Stack(scope.folder, project.import_path if models else ())
    )


def _regressor(model: Model, seed: int) -> Fittable:
    """Build the model, and refuse one that could have no NRMSD."""
    built = cast(Estimator, model.build(seed))
    if is_classifier(built) or not offers(built, "predict"):
        raise BadInput(f"{model.name} is not a regressor, which the grid's formulas need")
    return built
