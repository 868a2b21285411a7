"""The gate and `evaluate`, for Python callers."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

from .comparison.splits import SplitRule
from .core.case import Case
from .core.errors import BadInput, require_known
from .core.estimators import is_classifier
from .core.measure import measure
from .core.metrics import metrics_of
from .core.model import Model
from .core.result import Result
from .core.scope import Names
from .core.types import CrossValidation, Estimator, EstimatorLike, Inputs, Scoring, Vector
from .data.conditions import CONDITIONS
from .data.formulas import Formula
from .data.rows import SliceLike, given_rows
from .gate.check import Verdicts
from .gate.two_models import compare_models
from .generators import FEATURES, Feature
from .jobs import run_request
from .models import own
from .models.paper import TRAINING_ROWS
from .report.outcome import Outcome
from .request import PathLike, Request
from .run.progress import Progress
from .run.runner import Workers
from .store.results import Criteria


def record(
    baseline: PathLike,
    *,
    models: Names = None,
    features: Names = None,
    tables: Names = None,
    conditions: Names = None,
    k: str | None = None,
    reason: str | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    rows: int | None = None,
    folder: PathLike | None = None,
    json: PathLike | None = None,
    markdown: PathLike | None = None,
    html: PathLike | None = None,
    require: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Fit the gate's cases and store them in a baseline, as `featbench record` does.

    Parameters
    ----------
    baseline : str or Path
        The file to write. In one that exists, only the cases that run are replaced.
    models, features, tables, conditions : str or list of str, optional
        The names to select. `models` and `features` may also map names to your own objects.
    k : str, optional
        Selects cases by id, as pytest's `-k` does.
    reason : str, optional
        Accepts the selected cases of an existing baseline, and stores this reason with them.
    seed, seeds, rows : int, optional
        The first seed (0), the number of seeds (8) and the training rows (2,000) of a formula.
        Given `rows`, a table is sampled too.
    folder : str or Path, optional
        The project's folder, which all paths are relative to. The default is the current one.
    json, markdown, html : str or Path, optional
        Files for the results, and for the summary.
    require : bool, default=False
        Whether to raise, and not skip, where a preset's framework is missing.
    jobs : int, optional
        The number of worker processes; 0 fits in this one. The default is one for each core.
    timeout, memory : float, optional
        The limit in seconds for one fit, and in GB for all workers together.
    scheduler : str, optional
        The address of a Dask scheduler to fit on.

    Returns
    -------
    Outcome
        It has `ok`, `exit` and `assert_ok()`, and prints as the summary.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import Ridge
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     few = {"k": "summation and clean", "folder": folder, "jobs": 0}
    ...     record("base.json", models={"ridge": Ridge()}, **few).ok
    True
    """
    return run_request(_request("record" if reason is None else "accept", locals()))


def check(
    baseline: PathLike | None = None,
    *,
    against: str | None = None,
    models: Names = None,
    features: Names = None,
    tables: Names = None,
    conditions: Names = None,
    k: str | None = None,
    tolerance: float | None = None,
    exact: bool = False,
    max_slowdown: float | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    rows: int | None = None,
    folder: PathLike | None = None,
    json: PathLike | None = None,
    markdown: PathLike | None = None,
    html: PathLike | None = None,
    require: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
) -> Verdicts:
    """Judge each case against a baseline or a git revision, as `featbench check` does.

    Parameters
    ----------
    baseline : str or Path, optional
        The file that `record` wrote.
    against : str, optional
        A git revision to hold the working tree to, in place of a baseline.
    tolerance : float, optional
        The relative harm that passes. It overrides every tolerance in the settings.
    exact : bool, default=False
        Whether any change of predictions beyond rounding fails.
    max_slowdown : float, optional
        Fails a model that takes this many times as long to fit or to predict.
    models, features, tables, conditions, k, seed, seeds, rows, folder, json, markdown, html, \
require, jobs, timeout, memory, scheduler
        As for `record`.

    Returns
    -------
    Verdicts
        An outcome that also lists a `Change` for each case, worst first, and finds one by its id.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import Ridge
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     few = {"k": "summation and clean", "folder": folder, "jobs": 0}
    ...     record("base.json", models={"ridge": Ridge()}, **few).assert_ok()
    ...     verdicts = check("base.json", models={"ridge": Ridge(alpha=100)}, **few)
    >>> print(verdicts["summation-ridge-clean"].verdict)
    worse
    """
    return cast(Verdicts, run_request(_request("check", locals())))


def _request(command: str, arguments: Mapping[str, object]) -> Request:
    """Turn the arguments of `record` or `check` into the options of their command."""
    folder = Path(str(arguments["folder"] or ".")).resolve()
    options = {kind: arguments[f"{kind}s"] for kind in ("model", "feature", "table", "condition")}
    options["file"] = folder / str(arguments["baseline"]) if arguments["baseline"] else None
    return Request.of(
        {**arguments, **options, "command": command, "folder": folder}, Progress.on_stderr()
    )


def compare(
    old: EstimatorLike,
    new: EstimatorLike,
    X: Inputs,
    y: Vector,
    *,
    cv: CrossValidation | None = None,
    groups: Vector | None = None,
    scoring: Scoring | None = None,
    sample_weight: Vector | None = None,
    slices: Mapping[str, SliceLike] | None = None,
    tolerance: float | None = None,
    exact: bool = False,
    max_slowdown: float | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
) -> Verdicts:
    """Judge a new model against an old one, on the same folds of one table.

    Parameters
    ----------
    old, new : estimator or callable
        The models, or functions that make them. Copies are fitted, unless both arrive fitted and
        neither `cv` nor `groups` is given: then they are scored as they are.
    X : array, DataFrame, sparse matrix or list of str
        The inputs, as the models take them.
    y : array-like
        The target.
    cv : int, "shuffle", "prefit", splitter or iterable of splits, optional
        How to divide the rows. The default is 5 shuffled folds, but a table with dates is shuffled
        only with "shuffle". With "prefit", the models are scored as they are.
    groups : array-like, optional
        Each row's group. No group is divided between training and test rows.
    scoring : str, callable, dict or list of those, optional
        The metrics, with the main one first: scorers' names, scorers, or functions of the truth
        and the predictions. A dict gives one as `name`, with any of `min`, `max`, `tolerance` and
        `greater_is_better`. The default is RMSE, or log loss for classes.
    sample_weight : array-like, optional
        Weights the scores, and the fit of a model that takes `sample_weight`.
    slices : dict, optional
        Rows that are held to the tolerance whatever the total does. Each name maps to a condition
        such as "age >= 65", to a true or false for each row, or to a function of X for those.
    tolerance : float, default=0.01
        The relative harm that passes, for each metric that has no tolerance of its own.
    exact : bool, default=False
        Whether any change of predictions beyond rounding fails.
    max_slowdown : float, optional
        Fails a new model that takes this many times as long to fit or to predict.
    jobs : int, optional
        The number of worker processes; 0 fits in this one. The default is one for each core.
    timeout : float, optional
        The limit in seconds for one fit.

    Returns
    -------
    Verdicts
        An outcome with `ok`, `exit` and `assert_ok()`. `verdicts[0]` is the `Change`, with its
        `verdict`, its harm as `change`, `low` and `high`, and its `slices`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> (change,) = compare(Ridge(alpha=0.1), Ridge(alpha=10), X, y, jobs=0)
    >>> print(f"{change.verdict}: {change.metric} {change.before:.0f} to {change.after:.0f}")
    worse: RMSE 55 to 71
    """
    metrics = metrics_of(scoring)
    criteria = Criteria().overridden(tolerance, exact, max_slowdown)
    workers = Workers(jobs, timeout, progress=Progress.on_stderr())
    fitted = [own.is_fitted(model) for model in (old, new)]
    unsplit = cv is None and groups is None
    as_they_are = (isinstance(cv, str) and cv == "prefit") or (unsplit and any(fitted))
    if as_they_are and fitted[0] != fitted[1]:
        raise BadInput("only one of the models is fitted; pass cv= to fit copies of both")
    rule = SplitRule.from_cv(None if as_they_are else cv, groups)
    rows = given_rows("compare", X, y, rule, sample_weight, slices)
    if not as_they_are:
        rows.require_splittable()
    return compare_models(old, new, rows, metrics, criteria, workers, as_they_are=as_they_are)


def evaluate(
    estimator: EstimatorLike,
    feature: str | Feature,
    *,
    rows: int = TRAINING_ROWS,
    seed: int = 0,
    condition: str = "clean",
) -> Result:
    """Train one regressor on one formula, and score it on fresh rows.

    Parameters
    ----------
    estimator : estimator or callable
        Anything with `fit` and `predict`, or a function that makes one. A scikit-learn estimator is
        cloned first, and any other object is fitted in place. Its exceptions reach the caller.
    feature : str or Feature
        The name of a built-in formula, or one of your own.
    rows : int, default=10000
        The number of training rows.
    seed : int, default=0
        Seeds the data and the model.
    condition : str, default="clean"
        A change to the data, such as "noise". `featbench list` describes each.

    Returns
    -------
    Result
        Its `nrmsd` is the error over the target's standard deviation.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> evaluate(LinearRegression(), "difference").nrmsd < 1e-9
    True
    """
    if isinstance(feature, str):
        require_known("feature", [feature], FEATURES)
    elif not isinstance(feature, Feature):
        raise BadInput(f"the feature is a {type(feature).__name__}, should be a name or a Feature")
    require_known("condition", [condition], CONDITIONS)
    name = own.name_of(estimator)
    is_copied = isinstance(estimator, type) or hasattr(estimator, "get_params")

    def build(seed: int) -> Estimator:
        built = own.build(name, estimator, seed)
        if is_classifier(built):
            raise BadInput(f"{name} is a classifier, and a formula needs a regressor")
        return built if is_copied or not hasattr(estimator, "fit") else cast(Estimator, estimator)

    label = feature if isinstance(feature, str) else feature.formula
    model = Model(name, build)
    return measure(Case("own", label, Formula(feature), model, rows, seed, CONDITIONS[condition]))
