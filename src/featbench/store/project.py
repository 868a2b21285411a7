"""The user's own models, features and tables, from the settings and the command line."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..core.errors import BadInput, require_known
from ..core.metrics import metrics_of
from ..core.model import Model
from ..core.scope import Scope
from ..core.types import EstimatorLike
from ..data.formulas import Formula
from ..data.samples import SAMPLES
from ..data.tables import Table
from ..generators import FEATURES, Feature
from ..models import own, saved
from . import settings
from .results import TOLERANCE, Criteria
from .settings import ModelEntry, Settings, TableEntry


class Project:
    """What the user has defined: in the settings, on the command line, or in a Python call."""

    def __init__(
        self,
        scope: Scope,
        built_in: Mapping[str, Model],
        root: Path | None = None,
        stated: Settings | None = None,
    ) -> None:
        self.root = root or settings.root_of(scope.folder)
        self.settings = stated = stated or settings.read(self.root / "pyproject.toml")
        models = {**stated.models, **scope.added.get("model", {})}
        features = {**stated.features, **scope.added.get("feature", {})}
        tables = {**stated.tables, **scope.added.get("table", {})}
        _require_free(models, [name for name, model in built_in.items() if not model.tables])
        _require_free(features, FEATURES)
        _require_free(tables, [*FEATURES, *features])
        self.features = {n: _feature(n, f) for n, f in features.items()}
        self.tables = {name: self._table(name, entry) for name, entry in tables.items()}
        self.models = {name: self._model(name, entry) for name, entry in models.items()}
        for model in self.models.values():
            require_known("table", model.tables, [*tables, *features, *FEATURES, *SAMPLES])
        entries = {name: entry for name, entry in models.items() if isinstance(entry, ModelEntry)}
        self._tolerances = {n: e.tolerance for n, e in entries.items() if e.tolerance is not None}
        # Once a model names its tables, the presets run only if they are asked for.
        self.has_own_pairs = any(entry.tables for entry in entries.values())
        places = scope.folder, self.root, self.root / "src"
        self.import_path = tuple(places) if models or features or tables else ()

    def criteria(self) -> Criteria:
        """Return the tolerances and bounds that the settings state."""
        stated = self.settings.tolerance
        criteria = Criteria(TOLERANCE if stated is None else stated, self._tolerances)
        for model in self.models.values():
            criteria = criteria.with_metrics(model.name, model.metrics)
        return criteria

    def _model(self, name: str, entry: object) -> Model:
        only = tuple(self.settings.only.get(name, ()))
        if not isinstance(entry, str | ModelEntry):
            return replace(own.from_objects({name: cast(EstimatorLike, entry)})[0], tables=only)
        entry = ModelEntry(make=entry) if isinstance(entry, str) else entry
        if entry.saved:
            loader = entry.load and _path(name, entry.load)
            model = saved.from_file(name, self._file(entry.saved), loader)
        else:
            model = own.from_path(name, _path(name, entry.make))
            model = replace(model, fit_path=entry.fit and _path(name, entry.fit))
        return replace(model, tables=tuple(entry.tables) or only, metrics=metrics_of(entry.metric))

    def _table(self, name: str, entry: object) -> Table:
        if not isinstance(entry, TableEntry):
            if not isinstance(entry, str):
                raise BadInput(f"table {name} should be like 'acme.data:load'")
            entry = TableEntry(make=entry)
        table = Table(
            name,
            entry.make and _path(name, entry.make),
            target=entry.target,
            time=entry.time,
            group=entry.group,
            since=str(entry.since),
            held_out=entry.held_out,
            key=(entry.key,) if isinstance(entry.key, str) else tuple(entry.key),
            shuffle=bool(entry.split),
            drop=tuple(entry.drop),
            text=tuple(entry.text),
            weight=entry.weight,
            slices=tuple(entry.slices.items()),
        )
        file, test = (self._file(path) if path else None for path in (entry.file, entry.test))
        return replace(table, file=file, test=test)

    def _file(self, path: str) -> Path:
        return self.root / Path(path).expanduser()


def _feature(name: str, entry: object) -> Formula:
    return Formula(_path(name, entry) if isinstance(entry, str) else cast(Feature, entry))


def _path(name: str, target: str) -> str:
    """Return an import path, provided that it looks like one."""
    module, _, attribute = target.partition(":")
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        raise BadInput(f"{name} is {target!r}, should be like 'acme.models:make_regressor'")
    return target


def _require_free(names: Iterable[str], taken: Iterable[str]) -> None:
    for name in names:
        if not name or not name.isprintable() or "," in name:
            raise BadInput(f"the name {name!r} should be printable text without commas")
    if clash := set(names) & set(taken):
        raise BadInput(f"the name {min(clash)!r} is already taken; give yours another")
