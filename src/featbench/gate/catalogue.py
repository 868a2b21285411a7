"""The cases that the gate offers: each model on the data and conditions that suit it."""

from collections.abc import Iterator

from ..core.case import CLEAN, REPEAT, RESEED, Case, Source
from ..core.model import Model
from ..core.result import WHOLE_TABLE, Key, Result
from ..core.scope import Scope
from ..data.conditions import GATE_CONDITIONS
from ..data.formulas import Formula
from ..data.samples import SAMPLES
from ..generators import FEATURES
from ..models.presets import PRESETS
from ..store.project import Project

# One smooth input, a heavy-tailed ratio, an interaction, and a linear sum of many.
DEFAULT_FEATURES = ("logarithm", "product_ratio_published", "distance", "summation")
PROBED_FEATURE = "distance"  # column sampling needs several columns to show
PROBES = {probe.name: probe for probe in (REPEAT, RESEED)}
ROWS = TEST_ROWS = 2_000

# These meet every condition on every feature. The others meet each where it tells most.
THOROUGH = ("linear", "xgboost")
TELLING = {
    "noise": ("distance", "product_ratio_published"),
    "irrelevant": ("logarithm",),
    "missing": ("distance",),
    "weights": ("product_ratio_published",),
    "ties": ("distance",),
    "float32": ("product_ratio_published",),
    "tiny_inputs": ("logarithm",),
    "huge_targets": ("logarithm",),
}


class Catalogue:
    """The cases that this project defines today."""

    def __init__(self, scope: Scope, project: Project, stored: dict[Key, list[Result]]) -> None:
        self.scope, self.project, self.stored, self.named = scope, project, stored, scope.named
        self.rows = max((key.rows for key in stored), default=0) or scope.rows or ROWS
        self.models = PRESETS | project.models
        self.sources: dict[str, Source] = {name: Formula(name) for name in FEATURES}
        self.sources |= SAMPLES | project.features | project.tables

    def selectable_keys(self) -> Iterator[Key]:
        """Yield keys that between them hold every name that a user may select."""
        for model in self.models:
            yield from (Key("gate", name, model, "clean", 0) for name in self.sources)
        yield from (Key("gate", "distance", "linear", name, 0) for name in GATE_CONDITIONS)

    def default_keys(self) -> Iterator[Key]:
        """Yield the cases of a new baseline, with those that the selection asks for by name."""
        for model in self.models.values():
            if model.framework and self.project.has_own_pairs and model.name not in self.named:
                continue
            features = self._features(model)
            for feature in features:
                for condition in self._conditions(model, feature):
                    yield Key("gate", feature, model.name, condition, self._rows(feature, model))
            sampled = [name for name in features if self._rows(name, model)]
            if sampled and not model.fitted:
                probed = PROBED_FEATURE if PROBED_FEATURE in sampled else sampled[0]
                for probe in [REPEAT] if model.samples is False else [REPEAT, RESEED]:
                    yield Key("gate", probed, model.name, "clean", self.rows, probe.name)

    def added_since_recording(self, keys: list[Key]) -> Iterator[Key]:
        """Yield the keys with a name, or a pair of model and table, that the baseline lacks."""
        project = self.project
        known = {name for key in self.stored for name in (key.feature, key.model, key.condition)}
        added = {*project.models, *project.features, *project.tables, *self.named} - known
        pairs = {(key.feature, key.model) for key in self.stored}
        for key in keys:
            names = {key.feature, key.model, key.condition}
            # A new model meets only the data and conditions on record, unless it names its own.
            is_wanted = names <= known | added or self.models[key.model].tables
            is_own_pair = project.has_own_pairs and key.model in project.models
            if (names & added and is_wanted) or (
                is_own_pair and (key.feature, key.model) not in pairs
            ):
                yield key

    def _features(self, model: Model) -> list[str]:
        """Name the formulas, samples and tables that a model is run on."""
        own = [*self.project.tables, *self.project.features]
        named = [name for name in self.scope.chosen.get("feature", ()) if name in self.sources]
        if not model.tables:
            names = [*DEFAULT_FEATURES, *own, *named]
        elif not model.framework:
            names = list(model.tables)
        else:  # a preset's sample may be hidden by one of the user's names
            names = [name for name in model.tables if name not in own]
            if model.name in self.named:
                names += [name for name in named if name in self.project.tables]
        return list(dict.fromkeys(names))

    def _rows(self, feature: str, model: Model) -> int:
        """Return the training rows. A table is whole, unless the baseline or --rows samples it."""
        if (table := self.project.tables.get(feature)) is None:
            return self.rows
        before = [key.rows for key in self.stored if key.feature == feature]
        sampled = any(before) if before else self.scope.rows
        return self.rows if sampled and not (table.must_stay_whole or model.fitted) else WHOLE_TABLE

    def _conditions(self, model: Model, feature: str) -> Iterator[str]:
        """Name the conditions that a model meets on this data. A table has those asked for."""
        formula = isinstance(self.sources[feature], Formula)
        meets_all = formula and (
            not model.framework
            or model.name in THOROUGH
            or feature in self.named
            or feature in self.project.features
        )
        for name, condition in GATE_CONDITIONS.items():
            asked = name in self.named and (formula or condition.suits_tables)
            if condition is CLEAN or meets_all or asked or feature in TELLING[name]:
                yield name

    def why_undefined(self, key: Key) -> str:
        """Say what a stored case needs that the project no longer defines, if anything.

        A baseline is data: it names a user's code, but never makes us import it.
        """
        if key.model not in self.models:
            return f"no model named {key.model!r}: add it with --model or [tool.featbench]"
        if key.feature not in self.sources:
            return (
                f"no data named {key.feature!r}: add it with --table, --feature or [tool.featbench]"
            )
        if not key.rows and key.feature not in self.project.tables:
            return f"{key.feature!r} was a table, and is not one now"
        known = key.condition in GATE_CONDITIONS and key.probe in ("", *PROBES)
        return "" if known else f"no condition named {key.condition!r}; upgrade featbench"

    def case(self, key: Key) -> Case:
        return Case(
            "gate",
            key.feature,
            self.sources[key.feature],
            self.models[key.model],
            key.rows,
            condition=GATE_CONDITIONS[key.condition],
            test_rows=TEST_ROWS,
            probe=PROBES.get(key.probe),
            moves_fixed_seeds=key.rows == WHOLE_TABLE,
            time_one_row=key.condition == CLEAN.name and not key.probe,
        )
