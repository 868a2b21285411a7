"""Two saved models, a champion and its challenger, side by side on one of the project's tables."""

from dataclasses import replace
from pathlib import Path

from ..core.case import Case
from ..core.errors import BadInput, require_known
from ..core.model import Model
from ..core.result import by_case
from ..core.scope import Scope
from ..models import saved
from ..run.runner import Runner, Workers
from ..run.stack import Stack
from ..store.project import Project
from ..store.results import Criteria
from .check import Verdicts, check
from .fitting import Fitting
from .plan import Plan
from .two_models import require_scores


def compare_files(
    old: Path, new: Path, scope: Scope, project: Project, criteria: Criteria, workers: Workers
) -> Verdicts:
    """Score both files on the selected tables, and hold the new one to the old."""
    tables = scope.chosen["feature"] or list(scope.added["table"])
    require_known("table", tables, project.tables)
    for file in (old, new):
        if not file.exists():
            raise BadInput(f"{file}: there is no such file")
    named = _model_in_settings(scope, project, tables, {old.resolve(), new.resolve()})

    def plan_for(file: Path) -> Plan:
        loader = named.path if named and named.fitted else ""
        model = saved.from_file(named.name if named else new.stem, file, loader)
        model = replace(model, metrics=named.metrics if named else ())
        cases = [Case("gate", t, project.tables[t], model, time_one_row=True) for t in tables]
        return Plan(scope, {case.key: case for case in cases}, criteria=criteria)

    with Runner(workers, Stack(scope.folder, project.import_path)) as runner:
        require_scores(before := Fitting(plan_for(old), runner).on_every_seed())
        return check(replace(plan_for(new), stored=by_case(before)), runner)


def _model_in_settings(
    scope: Scope, project: Project, tables: list[str], files: set[Path]
) -> Model | None:
    """Return the model whose metrics, limits and loader the two files get, if there is one."""
    if chosen := scope.chosen["model"]:
        require_known("model", chosen, project.models)
        likeliest = [project.models[name] for name in chosen]
    else:
        on_table = [model for model in project.models.values() if set(tables) & set(model.tables)]
        same_file = [m for m in project.models.values() if m.file and m.file.resolve() in files]
        likeliest = same_file or [model for model in on_table if model.fitted] or on_table
    criteria = project.criteria()
    ways = {
        (repr(m.metrics), m.fitted and m.path, criteria.tolerances.get(m.name)) for m in likeliest
    }
    if len(ways) > 1:
        names = ", ".join(model.name for model in likeliest)
        raise BadInput(f"{names} are judged in different ways; choose one with --model")
    return likeliest[0] if likeliest else None
