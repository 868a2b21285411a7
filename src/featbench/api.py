"""The gate and `evaluate`, for Python callers."""

from pathlib import Path
from typing import Any, cast

from .core.case import Case
from .core.errors import BadInput, require_known
from .core.measure import measure
from .core.model import Model
from .core.result import Result
from .core.scope import Names
from .core.task import is_classifier
from .data.conditions import CONDITIONS
from .data.formulas import Formula
from .gate.check import Verdicts
from .generators import FEATURES, Feature
from .jobs import criteria_of, do
from .models import own
from .models.paper import TRAINING_ROWS
from .options import SETTINGS
from .report.outcome import Outcome
from .run.progress import Progress
from .run.runner import Workers

SELECTORS = ("model", "feature", "table", "condition")


def _do(command: str, baseline: Any, selectors: list[Names], options: dict[str, Any]) -> Outcome:
    allowed = [n.replace("-", "_") for n, o in SETTINGS.items() if command in o.commands.split()]
    extra = ["k", "folder", *["against"] * (command == "check")]
    require_known("option", options, [name for name in allowed + extra if name not in SELECTORS])
    folder = Path(options.get("folder") or ".").resolve()
    options |= dict(zip(SELECTORS, selectors, strict=True))
    return do(command, baseline and folder / baseline, options, Progress.on_stderr(), folder)


def record(
    baseline: str | Path,
    *,
    models: Names = None,
    features: Names = None,
    tables: Names = None,
    conditions: Names = None,
    **options: Any,
) -> Outcome:
    """Fit the gate's cases and store them in a baseline. With `reason=`, accept them.

    `models` takes names, or maps names to your own estimators. `options` are the command's, such
    as `k`, `rows` and `jobs`, and `folder` for the project's.

        featbench.record("baseline.json", models={"mine": Ridge()}).assert_ok()
    """
    command = "accept" if "reason" in options else "record"
    return _do(command, baseline, [models, features, tables, conditions], options)


def check(
    baseline: str | Path | None = None,
    *,
    models: Names = None,
    features: Names = None,
    tables: Names = None,
    conditions: Names = None,
    **options: Any,
) -> Verdicts:
    """Judge each case against a baseline, or against the git revision `against=`.

    It takes what `record` takes, and `tolerance`, `exact` and `max_slowdown`.

        featbench.check("baseline.json", models={"mine": Ridge()}).assert_ok()
    """
    return cast(Verdicts, _do("check", baseline, [models, features, tables, conditions], options))


def compare(
    old: Any,
    new: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    tolerance: float | None = None,
    exact: bool = False,
    max_slowdown: float | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
) -> Verdicts:
    """Judge `new` against `old` on the same folds. Two fitted models are scored as they are.

    featbench.compare(Ridge(), Ridge(alpha=10), X, y, cv=TimeSeriesSplit()).assert_ok()
    """
    from .gate.revisions.against import of_models

    criteria = criteria_of({"tolerance": tolerance, "exact": exact, "max_slowdown": max_slowdown})
    workers = Workers(jobs, timeout, progress=Progress.on_stderr())
    return of_models(old, new, X, y, cv, groups, scoring, criteria, workers)


def evaluate(
    estimator: Any,
    feature: str | Feature,
    *,
    rows: int = TRAINING_ROWS,
    seed: int = 0,
    condition: str = "clean",
) -> Result:
    """Train anything with `fit` and `predict` on a feature; the result's `.nrmsd` is its score.

    A scikit-learn estimator is cloned first; any other object is fitted in place. Its exceptions
    reach the caller.
    """
    if isinstance(feature, str):
        require_known("feature", [feature], FEATURES)
    elif not isinstance(feature, Feature):
        raise BadInput(f"the feature is a {type(feature).__name__}, should be a name or a Feature")
    require_known("condition", [condition], CONDITIONS)
    name = own.name_of(estimator)
    in_place = not (isinstance(estimator, type) or hasattr(estimator, "get_params"))

    def build(seed: int) -> Any:
        built = own.build(name, estimator, seed)
        if is_classifier(built):
            raise BadInput(f"{name} is a classifier, and a formula needs a regressor")
        return estimator if in_place and hasattr(estimator, "fit") else built

    label = feature if isinstance(feature, str) else feature.formula
    model = Model(name, build)
    return measure(
        Case("own", label, Formula(feature), model, rows, seed, CONDITIONS[condition]), {}
    )
