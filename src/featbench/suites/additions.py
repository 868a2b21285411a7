"""The user's own models, features and tables, beside the built-in ones."""

import sys
from collections.abc import Iterable, Mapping

from ..errors import BadInput, require_known
from ..generators import FEATURES
from ..measure.conditions import NOT_FOR_TABLES
from ..measure.sources import Formula, Source, Table
from ..models import own
from ..models.model import Model
from ..store import settings
from ..store.settings import parse_entries
from .request import Request


class Additions:
    def __init__(self, request: Request, built_in: Mapping[str, Model]) -> None:
        root, stated = settings.nearest(request.folder)
        models = stated.models | parse_entries(request.add_model or ())
        features = stated.features | parse_entries(request.add_feature or ())
        tables = stated.tables | parse_entries(request.add_table or ())
        _require_free(models, built_in)
        _require_free(features, FEATURES)
        _require_free(tables, [*FEATURES, *features])
        self.models = {name: own.from_path(name, path) for name, path in models.items()}
        self.features: dict[str, Source] = {name: Formula(path) for name, path in features.items()}
        self.tables: dict[str, Source] = {name: Table(path) for name, path in tables.items()}
        self.only = stated.only
        for names in self.only.values():
            require_known("feature", names, [*FEATURES, *features, *tables])
        if models or features or tables:
            sys.path[:0] = dict.fromkeys(map(str, (request.folder, root)))  # workers inherit it
        self.options = [
            f"--{kind}={entry}"
            for kind in ("model", "feature", "table")
            for entry in getattr(request, f"add_{kind}") or ()
        ]

    def suits(self, model: str, feature: str, condition: str = "clean") -> bool:
        if feature in self.tables and condition in NOT_FOR_TABLES:
            return False
        return feature in self.only.get(model, [feature])


def _require_free(names: Iterable[str], taken: Iterable[str]) -> None:
    if clash := set(names) & set(taken):
        raise BadInput(f"the name {min(clash)!r} is already taken; give yours another")
