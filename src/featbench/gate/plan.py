"""Which cases the gate runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.case import CLEAN, REPEAT, RESEED, Case, Source
from ..core.model import Model
from ..core.result import WHOLE_TABLE, Key, Result, by_case
from ..core.scope import Scope
from ..data.conditions import GATE_CONDITIONS
from ..data.formulas import Formula
from ..data.samples import SAMPLES
from ..generators import FEATURES
from ..models.presets import PRESETS
from ..run.stack import Stack
from ..store import baseline
from ..store.project import Project
from ..store.results import TOLERANCE, Criteria

# One smooth input, a heavy-tailed ratio, an interaction, and a linear sum of many.
DEFAULT_FEATURES = ("logarithm", "product_ratio_published", "distance", "summation")
PROBED_FEATURE = "distance"  # column sampling needs several columns to show
PROBES = {probe.name: probe for probe in (REPEAT, RESEED)}
ROWS = TEST_ROWS = 2_000
SEEDS = 8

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


@dataclass(frozen=True)
class Plan:
    scope: Scope
    cases: dict[Key, Case]
    stored: dict[Key, list[Result]] = field(default_factory=dict)
    lacking: dict[Key, str] = field(default_factory=dict)  # stored, but not defined here: why
    seeds: tuple[int, ...] = tuple(range(SEEDS))
    stack: Stack = field(default_factory=Stack)
    criteria: Criteria = field(default_factory=Criteria)
    path: Path | None = None
    trusts_one_seed: bool = True  # False where the code behind the models leaves no record

    @property
    def keys(self) -> list[Key]:
        return [*self.cases, *self.lacking]

    @property
    def before(self) -> list[Result]:
        return [result for found in self.stored.values() for result in found]

    def only(self, keys: Iterable[Key]) -> "Plan":
        kept = set(keys)
        cases = {key: case for key, case in self.cases.items() if key in kept}
        for case in cases.values():
            case.require_feasible()
        return replace(
            self,
            cases=cases,
            stored={key: found for key, found in self.stored.items() if key in kept},
            lacking={key: cause for key, cause in self.lacking.items() if key in kept},
        )


def plan(scope: Scope, path: Path | None, *, from_baseline: bool) -> Plan:
    """`from_baseline` keeps to what the file holds, and to what the user has added or named."""
    project = Project(scope, PRESETS)
    found = (
        baseline.read(path, "gate", scope.rows) if path and (from_baseline or path.exists()) else []
    )
    stored, recorded = by_case(found), baseline.seeds_of(found)
    seeds = scope.seed_range(min(recorded, default=0), len(recorded) if recorded[1:] else SEEDS)
    if recorded[1:] and scope.seed is None and not scope.seeds:
        seeds = recorded
    if path:
        baseline.require_seeds(path, recorded, seeds)
    offer = _Offer(scope, project, stored)
    keys = list(offer.keys())
    scope.require_known([*keys, *stored, *offer.on_request()])
    if from_baseline:
        known = {name for key in stored for name in key[1:4]}
        added = {*project.models, *project.features, *project.tables, *scope.named} - known
        pairs = {key[1:3] for key in stored}
        fresh = [
            key
            for key in keys
            if (
                added & set(key[1:4])
                and (known | added >= set(key[1:4]) or offer.models[key.model].tables)
            )
            or (key[1:3] not in pairs and project.has_own_pairs and key.model in project.models)
        ]
        keys = [*stored, *fresh]
    else:  # an existing file's cases are renewed too, even those that are no longer the default
        keys += [key for key in stored if not offer.lacks(key)]
    lacking = {key: cause for key in keys if (cause := offer.lacks(key))}
    stated = project.settings.tolerance
    return Plan(
        scope,
        {key: offer.case(key) for key in keys if key not in lacking},
        stored,
        lacking,
        tuple(seeds),
        Stack(scope.folder, project.import_path),
        Criteria(TOLERANCE if stated is None else stated, project.tolerances),
        path,
        all(model.path or model.file for model in project.models.values()),
    )


class _Offer:
    """The cases that this project defines today."""

    def __init__(self, scope: Scope, project: Project, stored: dict[Key, list[Result]]) -> None:
        self.scope, self.project, self.stored, self.named = scope, project, stored, scope.named
        self.rows = max((key.rows for key in stored), default=0) or scope.rows or ROWS
        self.models = PRESETS | project.models
        self.sources: dict[str, Source] = {name: Formula(name) for name in FEATURES}
        self.sources |= SAMPLES | project.features | project.tables

    def on_request(self) -> Iterator[Key]:
        for model in self.models:
            yield from (Key("gate", name, model, "clean", 0) for name in self.sources)
        yield from (Key("gate", "distance", "linear", name, 0) for name in GATE_CONDITIONS)

    def keys(self) -> Iterator[Key]:
        own = [*self.project.tables, *self.project.features]
        named = [name for name in self.scope.chosen.get("feature", ()) if name in self.sources]
        for model in self.models.values():
            if model.framework and self.project.has_own_pairs and model.name not in self.named:
                continue
            features = dict.fromkeys(model.tables or [*DEFAULT_FEATURES, *own, *named])
            if model.framework and model.tables:  # a sample that one of the user's names hides
                features = {name: None for name in features if name not in own}
                features |= {
                    name: None
                    for name in named
                    if name in self.project.tables and model.name in self.named
                }
            for feature in features:
                for condition in self._conditions(model, feature):
                    yield Key("gate", feature, model.name, condition, self._rows(feature, model))
            sampled = [name for name in features if self._rows(name, model)]
            if sampled and not model.fitted:
                probed = PROBED_FEATURE if PROBED_FEATURE in sampled else sampled[0]
                for probe in list(PROBES)[: 1 + (model.samples is not False)]:
                    yield Key("gate", probed, model.name, "clean", self.rows, probe)

    def _rows(self, feature: str, model: Model) -> int:
        """A table is used whole, unless it was sampled in the baseline or --rows asks for that."""
        if (table := self.project.tables.get(feature)) is None:
            return self.rows
        before = [key.rows for key in self.stored if key.feature == feature]
        sampled = any(before) if before else self.scope.rows
        return self.rows if sampled and not (table.ordered or model.fitted) else WHOLE_TABLE

    def _conditions(self, model: Model, feature: str) -> Iterator[str]:
        formula = isinstance(self.sources[feature], Formula)
        whole = formula and (
            not model.framework
            or model.name in THOROUGH
            or feature in self.named
            or feature in self.project.features
        )
        for name, condition in GATE_CONDITIONS.items():
            asked = name in self.named and (formula or condition.suits_tables)
            if condition is CLEAN or whole or asked or feature in TELLING[name]:
                yield name

    def lacks(self, key: Key) -> str:
        """A baseline is data: it names a user's code, but never makes us import it."""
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
