"""Which cases one run of the gate fits, and what it holds them to."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.case import Case
from ..core.result import Key, Result, by_case
from ..core.scope import Scope
from ..models.presets import PRESETS
from ..run.stack import Stack
from ..store import baseline
from ..store.project import Project
from ..store.results import Criteria
from .catalogue import Catalogue

SEEDS = 8


@dataclass(frozen=True)
class Plan:
    """The cases to run, with the stored results and the criteria that they are held to."""

    scope: Scope
    cases: dict[Key, Case]
    stored: dict[Key, list[Result]] = field(default_factory=dict)
    lacking: dict[Key, str] = field(default_factory=dict)  # stored, but not defined here: why
    seeds: tuple[int, ...] = tuple(range(SEEDS))
    stack: Stack = field(default_factory=Stack)
    criteria: Criteria = field(default_factory=Criteria)
    path: Path | None = None

    @property
    def keys(self) -> list[Key]:
        return [*self.cases, *self.lacking]

    @property
    def before(self) -> list[Result]:
        """Every stored result."""
        return [result for found in self.stored.values() for result in found]

    def only(self, keys: Iterable[Key]) -> "Plan":
        """Keep these cases, and refuse any that is past a limit."""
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
    """Plan the gate's cases for the baseline at `path`, which need not exist yet.

    With `from_baseline` they are those that the file holds, and those that the user has added or
    named since. Otherwise they are all that the project defines.
    """
    project, results = Project(scope, PRESETS), []
    if path and (from_baseline or path.exists()):
        results = baseline.read(path, "gate", scope.rows)
    stored = by_case(results)
    seeds = _seeds(scope, path, baseline.seeds_of(results))
    catalogue = Catalogue(scope, project, stored)
    keys = list(catalogue.default_keys())
    scope.require_known([*keys, *stored, *catalogue.selectable_keys()])
    if from_baseline:
        keys = [*stored, *catalogue.added_since_recording(keys)]
    else:  # an existing file's cases are renewed too, even those that are no longer the default
        keys += [key for key in stored if not catalogue.why_undefined(key)]
    lacking = {key: cause for key in keys if (cause := catalogue.why_undefined(key))}
    return Plan(
        scope,
        {key: catalogue.case(key) for key in keys if key not in lacking},
        stored,
        lacking,
        tuple(seeds),
        Stack(scope.folder, project.import_path),
        project.criteria(),
        path,
    )


def _seeds(scope: Scope, path: Path | None, recorded: list[int]) -> list[int]:
    """Return the seeds that were asked for, or else those of the baseline, or else the default."""
    has_several = len(recorded) > 1
    if has_several and scope.seed is None and not scope.seeds:
        return recorded
    seeds = scope.seed_range(min(recorded, default=0), len(recorded) if has_several else SEEDS)
    if path:
        baseline.require_seeds(path, recorded, seeds)
    return seeds
