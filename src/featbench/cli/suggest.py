"""`featbench suggest`: the search on a file or on a table in the settings."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from ..core import frames, privacy
from ..core.errors import BadInput, Exit, Unavailable, require_between, require_known
from ..core.measure import NotInstalled, require_installed
from ..core.metrics import metrics_of
from ..core.model import Model
from ..core.scope import Scope
from ..core.types import Inputs
from ..data import csv_reading, parquet, writing
from ..data.rows import Rows
from ..data.tables import Table
from ..models import own
from ..models.general import GENERAL, general
from ..options import path
from ..report.document import as_text
from ..request import Request
from ..search import findings
from ..search.formulas.evaluation import Evaluator
from ..search.formulas.export import OPENING, Export
from ..search.result import SearchResult
from ..search.search import MAX_FEATURES, search
from ..search.timeline import timeline_of
from ..store import files
from ..store.project import Project
from .fitting import progress_of

TABLE_ENDINGS = ("", ".csv", ".parquet", ".pq")
ARRAYS_ENDING = ".learnt.npz"  # of the file beside an export


def suggest(arguments: Namespace) -> int:
    """Search the table, print what was found, and write any files that were asked for."""
    project = Project(Scope.of(models=arguments.model), {})
    sys.path[:0] = map(str, project.import_path)
    table, outputs = _table(arguments, project), Request.of(vars(arguments)).outputs
    with outputs.guarding(table.files, [arguments.output, arguments.python]):
        require_between("--max-features", arguments.max_features, 1, MAX_FEATURES)
        require_between("--seed", arguments.seed, 0, 2**30)
        _require_ours(arguments.python)
        if arguments.output and arguments.output.suffix.lower() not in TABLE_ENDINGS:
            raise BadInput(f"{arguments.output.name} should end in .csv or .parquet")
        rows = table.rows()
        X = rows.X if _model_name(arguments) in project.models else _with_local_times(rows.X, table)
        rows = Rows(X, rows.y, replace(rows.rule, seed=arguments.seed), rows.weights, rows.weights)
        model = _model(arguments, project, rows)
        found = _search(model, rows, table, arguments)
        blocks = findings.summary(
            found,
            findings.Subject(model.name, table.name, table.target or "the target", len(rows.y)),
        )
        print(as_text(blocks))
        if arguments.python:
            _write_export(Export(found.features, found.learnt), arguments.python)
        if arguments.output:
            read = Evaluator(frames.as_columns(rows.X), rows.y, found.learnt)
            added = {name: read(term) for name, term in found.features.items()}
            with files.replacing(arguments.output) as file:
                writing.write_widened(table, added, file.buffer, arguments.output)
    outputs.write(blocks)
    return Exit.OK


def _search(model: Model, rows: Rows, table: Table, arguments: Namespace) -> SearchResult:
    """Run the search. Whatever the model raises becomes a message that quotes no cell."""
    X, progress = frames.as_columns(rows.X), progress_of(arguments)
    timeline = timeline_of(X, table.time, arguments.horizon, arguments.series)
    try:
        return search(model, rows, arguments.max_features, arguments.seed, timeline, True, progress)
    except (BadInput, MemoryError):
        raise
    except Exception as error:
        message = privacy.explained(error, (rows.X, rows.y), ())["message"]
        notes = "".join(getattr(error, "__notes__", ()))
        raise BadInput(f"{model.name} failed on this table:\n{message}\n{notes}") from None
    finally:
        progress.close()


def _write_export(export: Export, module: Path) -> None:
    """Write the module, with what it has learnt in a file beside it, unless it goes to a stream."""
    arrays = b"" if files.is_stream(module) else export.arrays()
    beside = module.with_suffix(ARRAYS_ENDING)
    if arrays:
        with files.replacing(beside) as file:
            file.buffer.write(arrays)
    files.write_text(module, export.source(beside.name if arrays else ""))


def _require_ours(module: Path | None) -> None:
    """Refuse to replace a Python file, unless an earlier search wrote it."""
    if module and module.is_file() and OPENING not in files.read_text(module)[:80]:
        raise BadInput(f"{module.name} exists, and featbench did not write it; choose another file")


def _table(arguments: Namespace, project: Project) -> Table:
    """Return the table that is named, from the settings or a file, as the options change it."""
    if sum(map(bool, (arguments.time, arguments.group, arguments.split))) > 1:
        raise BadInput("choose one of --time, --group and --split")
    table = project.tables.get(arguments.table)
    if table is None:
        if not arguments.target:
            raise BadInput("name the column to predict with --target COLUMN")
        table = Table(Path(arguments.table).name, file=path(arguments.table))
    if arguments.time or arguments.group or arguments.split:
        table = replace(
            table, time=arguments.time, group=arguments.group, shuffle=bool(arguments.split)
        )
    return replace(
        table,
        target=arguments.target or table.target,
        drop=(*table.drop, *arguments.drop),
        text=(*table.text, *arguments.text),
    )


def _with_local_times(X: Inputs, table: Table) -> Inputs:
    """Restore the offsets that pandas turned into UTC, so that an hour is the one in the file.

    This is for our own models. A user's must get the column as pandas gives it.
    """
    if table.files and not any(map(parquet.is_parquet, table.files)) and frames.is_pandas(X):
        return cast(Inputs, csv_reading.with_written_offsets(X, table.files))
    return X


def _model_name(arguments: Namespace) -> str:
    return str(arguments.model).partition("=")[0].strip()


def _model(arguments: Namespace, project: Project, rows: Rows) -> Model:
    """Return the user's model or one of ours. Features are judged by its first metric."""
    metrics = metrics_of(arguments.metric)
    name = _model_name(arguments)
    require_known("model", [name], [*GENERAL, *project.models])
    if model := project.models.get(name):
        if model.fitted:
            raise BadInput(f"{name} is a saved model, and a search must fit; give one with `make`")
        return replace(model, metrics=metrics or model.metrics[:1])
    try:
        require_installed(GENERAL[name][0].partition(":")[0])
    except NotInstalled as reason:
        raise Unavailable(str(reason)) from None
    classes = arguments.classes or rows.y.dtype.kind in "Ob" or len(np.unique(rows.y)) == 2
    return replace(own.from_objects({name: general(name, classes)})[0], metrics=metrics)
