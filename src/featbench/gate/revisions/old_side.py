"""Planning and fitting the gate's cases as a git revision had them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import normpath, relpath
from pathlib import Path

from ...core.case import Case
from ...core.errors import Unavailable
from ...core.provenance import file_digest
from ...core.result import UNKNOWN_FILE, Key, Result, by_case
from ...data.tables import Table
from ...models.presets import PRESETS
from ...run.runner import Runner, Workers
from ...run.stack import Stack
from ...store import settings
from ...store.project import Project
from ..fitting import Fitting
from ..plan import Plan
from ..table_scoring import TableScorer, can_be_scored
from . import checkout


@dataclass
class OldSide:
    """A revision that has been written to `tree`, beside the working tree at `top`."""

    name: str
    plan: Plan  # today's
    top: Path
    tree: Path
    borrowed: list[Path]  # today's files, which git does not hold
    packages: list[Path]  # the folders that its own releases are installed in

    def _in_tree(self, path: Path) -> Path:
        return self.tree / path.relative_to(self.top) if path.is_relative_to(self.top) else path

    @cached_property
    def _today(self) -> Project:
        return Project(self.plan.scope, PRESETS)

    @cached_property
    def _then(self) -> Project:
        root, folder = self._in_tree(self._today.root), self._in_tree(self.plan.scope.folder)
        folder.mkdir(parents=True, exist_ok=True)
        stated = settings.read(root / "pyproject.toml")
        stated = stated if stated.models or stated.tables else self._today.settings
        return Project(replace(self.plan.scope, folder=folder), PRESETS, root, stated)

    def cases(self, with_todays_files: bool = False) -> dict[Key, Case]:
        """Return today's cases with the revision's models and tables.

        Splits, metrics, slices and the weights of the scores stay today's.
        """
        cases = {}
        for key, case in self.plan.cases.items():
            if model := (PRESETS | self._then.models).get(key.model):
                source = self._then.features.get(key.feature, case.source)
                if isinstance(source, Table) and (then := self._table_then(key)):
                    source = self._as_then(source, then, with_todays_files)
                model = replace(model, metrics=case.model.metrics)
                cases[key] = replace(case, source=source, model=model)
        return cases

    def _lost_tables(self, model: str) -> list[str]:
        """Name the tables that a model had, and that the settings no longer have."""
        had = self._then.models[model].tables if model in self._then.models else ()
        return [
            name for name in had if name in self._then.tables.keys() - self._today.tables.keys()
        ]

    def _table_then(self, key: Key) -> Table | None:
        """Find a table by its name or, if it is the model's one renamed table, by the old name."""
        if key.feature in self._then.tables:
            return self._then.tables[key.feature]
        lost = self._lost_tables(key.model)
        gained = set(self.plan.cases[key].model.tables) - self._then.tables.keys()
        return self._then.tables[lost[0]] if len(lost) == len(gained) == 1 else None

    def _as_then(self, today: Table, then: Table, with_todays_files: bool) -> Table:
        table = replace(
            today,
            make=today.make and (then.make or today.make),
            drop=then.drop,
            text=then.text,
            weight=then.weight,
            scored_by=today.weight,
            slices=(),
        )
        then = replace(then, file=self._found(then.file), test=self._found(then.test))
        is_same_file = bool(today.file) and _digests(then.files) == _digests(today.files)
        if with_todays_files or is_same_file or (today.make and then.make == today.make):
            return table
        files = {"make": then.make, "file": then.file, "test": then.test}
        return replace(table, **files, target=then.target, key=then.key)  # type: ignore[arg-type]

    def _found(self, path: Path | None) -> Path | None:
        """A relative path that leads out of the repository starts from the working tree."""
        if path and path.is_relative_to(self.tree) and relpath(path, self.tree).startswith(".."):
            return Path(normpath(self.top / relpath(path, self.tree)))
        return path

    def unmatched(self) -> Iterator[tuple[Key, str]]:
        """Yield the cases that cannot be paired across the two sides, each with the reason."""
        scope, why = self.plan.scope, "leave it out with --model, if that is meant"
        for name in self._then.models.keys() - self._today.models.keys():
            for table in self._then.models[name].tables or ["any data"]:
                key = Key("gate", table, name, "clean", 0)
                if scope.selects(key) and scope.matches(key):
                    yield key, f"the settings no longer have this model; {why}"
        for key, case in self.plan.cases.items():
            lost = self._lost_tables(key.model)
            if lost and isinstance(case.source, Table) and not self._table_then(key):
                yield (
                    key,
                    f"it is unclear which table at {self.name} this was; rename one at a time",
                )

    def fit(self, cases: dict[Key, Case], workers: Workers, scorer: TableScorer) -> list[Result]:
        """Fit these cases with the revision's code and packages."""
        today = [Path(place) for place in self.plan.stack.path() if "-packages" not in place]
        inside = [self._in_tree(place) for place in today if place.is_relative_to(self.top)]
        first = *self._then.import_path, *inside, *self.packages
        stack = Stack(self._in_tree(self.plan.scope.folder), first, leave_no_trace=True)
        with (
            checkout.watching_links(self.top, self.tree, self.borrowed) as links,
            Runner(workers, replace(stack, links=links)) as runner,
        ):
            fitting = Fitting(replace(self.plan, cases=cases), runner)
            results = fitting.on_every_seed(start_all_workers=False)  # today's side is starting too
            for key, fits in by_case(results).items():
                if can_be_scored(fits):  # so that a column that has gone since can name a slice
                    scorer.bins_of(cases[key], fits[0], runner)
        self._require_old_imports(results)
        return [
            fit.but(saved=UNKNOWN_FILE) if self._is_todays_model(cases[fit.key]) else fit
            for fit in results
        ]

    def _is_todays_model(self, old: Case) -> bool:
        """Tell whether the old side had to load the very file that today's side loads."""
        today = self.plan.cases[old.key].model.file
        if today is None or old.model.file != self._in_tree(today):
            return False
        is_borrowed = any(file.is_relative_to(normpath(today)) for file in self.borrowed)
        return is_borrowed or not today.resolve().is_relative_to(self.top)

    def _require_old_imports(self, results: list[Result]) -> None:
        """Refuse an old side that imported one of the project's modules from outside it."""
        tracked = checkout.tracked_files(self.top)
        files = (path for path in self.tree.rglob("*.py") if path.is_file())
        old = [path.relative_to(self.tree).as_posix() for path in files]
        modules = {pair for fit in results for pair in fit.files.items() if pair[0].endswith(".py")}
        for file, digest in modules:
            today, then = (
                [p for p in paths if f"/{p}".endswith(f"/{file}")] for paths in (tracked, old)
            )
            if (today or then) and digest not in (file_digest(self.tree / path) for path in then):
                raise Unavailable(
                    f"{self.name} imported today's {file}, and not its own; "
                    "add its folder to PYTHONPATH"
                )


def _digests(paths: list[Path]) -> list[str]:
    return [file_digest(path) if path.exists() else "" for path in paths]
