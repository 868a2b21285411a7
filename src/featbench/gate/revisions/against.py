"""Two versions side by side, with no baseline: two revisions, or two models in Python."""

import tempfile
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core import frames
from ...core.case import Case
from ...core.errors import BadInput, Unavailable
from ...core.provenance import file_digest, installed, package_name
from ...core.result import Key, by_case
from ...core.scope import Scope
from ...data import tables
from ...data.tables import Given, Table
from ...models import own, saved
from ...models.presets import PRESETS
from ...report.document import Text
from ...run.runner import Runner, Workers
from ...run.stack import Stack
from ...store import settings
from ...store.project import Project
from ...store.results import Criteria
from ..check import Verdicts, check
from ..fitting import Binner, Fitting
from ..plan import Plan
from . import checkout
from .pins import pins
from .releases import ReleaseCache


def against(plan: Plan, workers: Workers, name: str, stop_at_failure: bool = False) -> Verdicts:
    """The working tree's cases, held to what this git revision gives on the same rows."""
    if workers.scheduler or workers.jobs == 0 or workers.debug:
        raise BadInput("--against needs local workers; leave out --scheduler, --pdb and --jobs 0")
    top, binner = Path(checkout.git(plan.scope.folder, "rev-parse", "--show-toplevel")), Binner()
    plan = replace(plan, stack=replace(plan.stack, leave_no_trace=True), trusts_one_seed=False)
    with tempfile.TemporaryDirectory(prefix="featbench-") as folder:
        tree = Path(folder, "tree")
        borrowed = checkout.export(top, name, tree)
        old = _at_revision(plan, top, tree, ReleaseCache(Path(folder)))
        with Runner(workers, old.stack) as runner:
            before = Fitting(old, runner, binner).on_every_seed()
        tracked = checkout.git(top, "ls-files", "-z", "*.py").split("\0")
        for file in {file for result in before for file in result.files if file.endswith(".py")}:
            ours = any(f"/{path}".endswith(f"/{file}") for path in tracked)
            if ours and not any((place / file).exists() for place in old.stack.first):
                raise Unavailable(
                    f"{name} imported the working tree's {file}; add its folder to PYTHONPATH"
                )
    own_models = {case.model.name for case in plan.cases.values() if not case.model.framework}
    unscored = own_models - {result.model for result in before if result.measured}
    failed = [result for result in before if result.prevented or result.model in unscored]
    lacking = old.lacking | {result.key: f"at {name}: {result.message}" for result in failed}
    cases = {key: case for key, case in plan.cases.items() if key not in lacking}
    stored = by_case(result for result in before if result.status != "skipped")
    with Runner(workers, plan.stack) as runner:
        verdicts = check(
            replace(plan, cases=cases, stored=stored, lacking=lacking),
            runner,
            stop_at_failure,
            binner,
        )
    loaded = {case.model.file for case in cases.values() if case.model.file}
    if same := sorted(f.name for f in loaded if f in borrowed or not f.is_relative_to(top)):
        told = (
            f"git does not hold {', '.join(same)}, so both sides loaded today's. "
            "Only a baseline can tell if it was replaced."
        )
        verdicts.blocks.insert(2, Text(told))
    return verdicts


def _at_revision(plan: Plan, top: Path, tree: Path, cache: ReleaseCache) -> Plan:
    """The same cases with the revision's code and pins. Rows, splits and metrics stay today's."""

    def moved(path: Path) -> Path:
        return tree / path.relative_to(top) if path.is_relative_to(top) else path

    today = Project(plan.scope, PRESETS)
    root, folder = moved(today.root), moved(plan.scope.folder)
    folder.mkdir(parents=True, exist_ok=True)
    stated = settings.read(root / "pyproject.toml")
    stated = stated if stated.models or stated.tables else today.settings
    then = Project(replace(plan.scope, folder=folder), PRESETS, root, stated)
    cases = {}
    for key, case in plan.cases.items():
        if model := (PRESETS | then.models).get(key.model):
            source = then.features.get(key.feature, case.source)
            if isinstance(source, Table) and key.feature in then.tables:
                source = _as_then(source, then.tables[key.feature])
            cases[key] = replace(
                case, source=source, model=replace(model, metric=case.model.metric)
            )

    now, present = pins(today.root) | pins(top), installed()
    differing = {
        name: version
        for name, version in (pins(tree) | pins(root)).items()
        if now.get(name) != version
        and name != "featbench"
        # A lock also lists what is for other platforms, or for extras that are not installed.
        and (name not in now or package_name(name) in present)
    }
    inside = [
        Path(p) for p in plan.stack.path() if "-packages" not in p and Path(p).is_relative_to(top)
    ]
    first = *then.import_path, *map(moved, inside), *cache.exactly(differing)
    gone = [
        Key("gate", table, name, "clean", 0)
        for name in then.models.keys() - today.models.keys()
        for table in then.models[name].tables or ["any data"]
    ]
    why = "the settings no longer have this model; leave it out with --model, if that is meant"
    lacking = {key: why for key in gone if plan.scope.selects(key) and plan.scope.matches(key)}
    return replace(
        plan, cases=cases, lacking=lacking, stack=Stack(folder, first, leave_no_trace=True)
    )


def _as_then(today: Table, then: Table) -> Table:
    """With the revision's loader and columns, and its own files if they hold the same rows."""
    table = replace(
        today, make=today.make and (then.make or today.make), drop=then.drop, text=then.text
    )
    if today.file and then.file and all(file.is_file() for file in (*today.files, *then.files)):
        older = replace(table, file=then.file, test=today.test and then.test)
        with suppress(BadInput):
            if [*map(file_digest, older.files)] != [*map(file_digest, today.files)]:
                return older if _identity(older) == _identity(today) else table
    return table


def _identity(table: Table) -> tuple[Any, ...]:
    rows = table.rows()
    return (
        rows.digests[0],
        rows.first_test_row,
        rows.keys is not None and frames.as_bytes(frames.plain(rows.keys)),
    )


def of_models(
    old: Any,
    new: Any,
    X: Any,
    y: Any,
    cv: Any,
    groups: Any,
    scoring: Any,
    criteria: Criteria,
    workers: Workers,
) -> Verdicts:
    fitted = {own.is_fitted(model) for model in (old, new)}
    prefit = (isinstance(cv, str) and cv == "prefit") or (
        cv is None and groups is None and True in fitted
    )
    if prefit and len(fitted) > 1:
        raise BadInput("only one of the models is fitted; pass cv= to fit copies of both")
    rows = tables.given("compare", X, y, None if prefit else cv, groups)
    if cv is None and groups is None and not prefit and (dates := tables.date_columns(rows.X)):
        raise BadInput(
            f"the table has dates in {dates[0]}, and shuffling them could leak the future; "
            'pass cv=TimeSeriesSplit(), groups=, or cv="shuffle"'
        )
    token, name, binner = uuid.uuid4().hex, own.name_of(new), Binner()
    models = [
        saved.from_object(name, given, metric=scoring)
        if prefit
        else own.from_objects({name: given}, metric=scoring)[0]
        for given in (old, new)
    ]
    cases = [
        Case("gate", "table", Given(token), model, time_one_row=True, moves_fixed_seeds=True)
        for model in models
    ]
    first, second = (Plan(Scope(), {case.key: case}, criteria=criteria) for case in cases)
    with Runner(workers, shared={token: rows}) as runner:
        before = Fitting(first, runner, binner).on_every_seed()
        if failed := next((result for result in before if not result.measured), None):
            raise BadInput(f"the old model has no score to compare with: {failed.message}")
        return check(
            replace(second, stored=by_case(before), trusts_one_seed=False), runner, binner=binner
        )
