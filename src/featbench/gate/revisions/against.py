"""`check --against`: the working tree beside a git revision, with no baseline."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...core import frames
from ...core.errors import BadInput, Unavailable
from ...core.provenance import file_digest
from ...core.result import Key, Result, by_case
from ...data.tables import Table
from ...models.presets import PRESETS
from ...report.document import Text
from ...run.runner import Runner, Workers
from ...run.stack import Stack
from ...store import settings
from ...store.project import Project
from ..check import Verdicts, check
from ..fitting import Fitting
from ..plan import Plan
from ..table_scoring import TableScorer, can_be_scored
from . import checkout
from .old_packages import old_packages


def against(plan: Plan, workers: Workers, name: str, stop_at_failure: bool = False) -> Verdicts:
    """Hold the working tree's cases to what the git revision `name` gives on the same rows."""
    if workers.scheduler or workers.jobs == 0 or workers.debug:
        raise BadInput("--against needs local workers; leave out --scheduler, --pdb and --jobs 0")
    top = Path(checkout.git(plan.scope.folder, "rev-parse", "--show-toplevel"))
    plan, scorer = replace(plan, stack=replace(plan.stack, leave_no_trace=True)), TableScorer()
    with tempfile.TemporaryDirectory(prefix="featbench-") as folder:
        tree = Path(folder, "tree").resolve()
        borrowed = checkout.export(top, name, tree)
        packages = old_packages(plan.scope.folder, top, tree, borrowed, name)
        old = _at_revision(plan, top, tree, packages)
        with (
            checkout.watching_links(top, tree, borrowed) as links,
            Runner(workers, replace(old.stack, links=links)) as runner,
        ):
            before = Fitting(old, runner).on_every_seed()
            for key, fits in by_case(before).items():
                if can_be_scored(fits):  # so that a column that has gone since can name a slice
                    scorer.bins_of(old.cases[key], fits[0], runner)
        _require_old_imports(before, top, tree, name)
    own_models = {case.model.name for case in plan.cases.values() if not case.model.framework}
    unscored = own_models - {result.model for result in before if result.measured}
    failed = [result for result in before if result.prevented or result.model in unscored]
    lacking = old.lacking | {result.key: f"at {name}: {result.message}" for result in failed}
    cases = {key: case for key, case in plan.cases.items() if key not in lacking}
    stored = by_case(result for result in before if result.status != "skipped")
    plan = replace(plan, cases=cases, stored=stored, lacking=lacking)
    with Runner(workers, plan.stack) as runner:
        verdicts = check(plan, runner, stop_at_failure, scorer)
    loaded = {case.model.file for case in cases.values() if case.model.file}
    if same := sorted(f.name for f in loaded if f in borrowed or not f.is_relative_to(top)):
        caveat = (
            f"git does not hold {', '.join(same)}, so both sides loaded today's. "
            "Only a baseline can tell if it was replaced."
        )
        verdicts.blocks.insert(2, Text(caveat))
    return verdicts


def _require_old_imports(before: list[Result], top: Path, tree: Path, revision: str) -> None:
    """Refuse an old side that imported one of the project's modules from outside the revision."""
    tracked = checkout.git(top, "ls-files", "-z", "--recurse-submodules", "*.py").split("\0")
    old = [path.relative_to(tree).as_posix() for path in tree.rglob("*.py") if path.is_file()]
    for file, digest in {pair for result in before for pair in result.files.items()}:
        today, then = (
            [p for p in paths if f"/{p}".endswith(f"/{file}")] for paths in (tracked, old)
        )
        if (today or then) and digest not in (file_digest(tree / path) for path in then):
            raise Unavailable(
                f"{revision} imported today's {file}, and not its own; add its folder to PYTHONPATH"
            )


def _at_revision(plan: Plan, top: Path, tree: Path, packages: list[Path]) -> Plan:
    """Plan the same cases with the revision's code, and its packages from these folders.

    Rows, splits, metrics and the weights of the scores stay today's.
    """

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
                case, source=source, model=replace(model, metrics=case.model.metrics)
            )

    inside = [
        Path(p) for p in plan.stack.path() if "-packages" not in p and Path(p).is_relative_to(top)
    ]
    first = *then.import_path, *map(moved, inside), *packages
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
    """Give a table the revision's loader and columns, and its files if they hold the same rows."""
    table = replace(
        today,
        make=today.make and (then.make or today.make),
        drop=then.drop,
        text=then.text,
        weight=then.weight,
        scored_by=today.weight,
        slices=(),
    )
    if today.file and then.file and all(file.is_file() for file in (*today.files, *then.files)):
        older = replace(table, file=then.file, test=today.test and then.test)
        with suppress(BadInput):
            if [*map(file_digest, older.files)] != [*map(file_digest, today.files)]:
                return older if _identity(older) == _identity(today) else table
    return table


def _identity(table: Table) -> tuple[str, int, list[bytes]]:
    """Return what must be equal for two tables to have the same rows and the same folds."""
    rows = table.rows()
    keys = [column for column in (rows.rule.times, rows.rule.groups) if column is not None]
    return rows.identity, rows.rule.first_test_row, [frames.as_bytes(frames.plain(k)) for k in keys]
